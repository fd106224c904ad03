// workspace.c: the type Workspace, which runs the array functions without the GIL.
#include "core.h"

enum { STATISTICS = 7 };

typedef struct workspace_object {
    PyObject base;
    wf_workspace *workspace;
    unsigned fork_count;   // when it was made
    PyThreadState *thread; // during a call
    bool raised;
    wf_tuning *tuning;
} workspace_object;

// This is where a long call notices Ctrl-C.
static void on_progress(void *context, uint64_t done, uint64_t total) {
    workspace_object *self = context;
    if (self->raised || done == total) return;
    PyEval_RestoreThread(self->thread);
    self->raised = PyErr_CheckSignals() < 0;
    PyEval_SaveThread();
    if (self->raised) wf_workspace_cancel(self->workspace);
}

static void begin_call(workspace_object *self) {
    self->raised = false;
    self->thread = PyEval_SaveThread();
}

static PyObject *end_call(workspace_object *self, wf_status status, const wf_error *err) {
    PyEval_RestoreThread(self->thread);
    return self->raised ? NULL : none_or_failure(status, err);
}

// A converter for "O&", of a View, one of its offsets or None, and the CUstream that may be writing
// them.
static int to_array(PyObject *parts, void *out) {
    const view_object *view;
    PyObject *offsets;
    unsigned long long stream;
    if (!PyArg_ParseTuple(parts, "O!OK", view_type, &view, &offsets, &stream)) return 0;
    wf_ndarray *array = out;
    *array = (wf_ndarray){.size = sizeof *array,
                          .type = view->type,
                          .memory = view->memory,
                          .values = view->values,
                          .rank = view->rank,
                          .shape = view->shape,
                          .strides = view->strides,
                          .cuda_stream = (void *)stream};
    if (offsets == Py_None) return 1;
    const view_object *ends = (view_object *)offsets;
    if (!Py_IS_TYPE(offsets, view_type) || ends->type != WF_I64 || ends->rank != 1 ||
        !ends->count || ends->strided || ends->memory != view->memory) {
        raise_failure(WF_EUSAGE, &(wf_error){"the offsets of lists must be int64, one more than "
                                             "the lists, and in the same memory as the values"});
        return 0;
    }
    array->offsets = ends->values;
    array->lists = ends->count - 1;
    return 1;
}

// sum(array, axes, out, is_running)
static PyObject *sum(PyObject *opaque, PyObject *arguments) {
    workspace_object *self = (workspace_object *)opaque;
    wf_ndarray array;
    const view_object *out;
    int axes, is_running;
    if (!PyArg_ParseTuple(arguments, "O&iO!p", to_array, &array, &axes, view_type, &out,
                          &is_running))
        return NULL;
    wf_error err;
    begin_call(self);
    wf_status status = (is_running ? wf_array_cumsum : wf_array_sum)(
        self->workspace, &array, axes, out->type, (void *)out->values, &err);
    return end_call(self, status, &err);
}

// stats(array, axes, outs), which are in the order of wf_statistics
static PyObject *stats(PyObject *opaque, PyObject *arguments) {
    workspace_object *self = (workspace_object *)opaque;
    wf_ndarray array;
    PyObject *views;
    int axes;
    if (!PyArg_ParseTuple(arguments, "O&iO!", to_array, &array, &axes, &PyTuple_Type, &views))
        return NULL;
    void *to[STATISTICS];
    for (int i = 0; i < STATISTICS; i++) {
        PyObject *view = PyTuple_GetItem(views, i);
        if (!view || !Py_IS_TYPE(view, view_type))
            return PyErr_Format(PyExc_TypeError, "statistic %d has no View", i);
        to[i] = (void *)((view_object *)view)->values;
    }
    wf_statistics out = {.size = sizeof out,
                         .sum = to[0],
                         .mean = to[1],
                         .variance = to[2],
                         .min = to[3],
                         .max = to[4],
                         .argmin = to[5],
                         .argmax = to[6]};
    wf_error err;
    begin_call(self);
    return end_call(self, wf_array_stats(self->workspace, &array, axes, &out, &err), &err);
}

// quantiles(array, axes, probabilities, method, out), with a View of doubles
static PyObject *quantiles(PyObject *opaque, PyObject *arguments) {
    workspace_object *self = (workspace_object *)opaque;
    wf_ndarray array;
    const view_object *probabilities, *out;
    const char *method;
    int axes;
    if (!PyArg_ParseTuple(arguments, "O&iO!sO!", to_array, &array, &axes, view_type, &probabilities,
                          &method, view_type, &out))
        return NULL;
    wf_error err;
    begin_call(self);
    wf_status status = wf_array_quantiles(self->workspace, &array, axes, probabilities->values,
                                          probabilities->count, method, out->memory, out->type,
                                          (void *)out->values, &err);
    return end_call(self, status, &err);
}

typedef struct room_giver {
    workspace_object *self;
    PyObject *function;
} room_giver;

static wf_status give_room(void *context, size_t count, void **keys, void **sums, wf_error *err) {
    (void)err;
    const room_giver *giver = context;
    const view_object *first, *second;
    PyEval_RestoreThread(giver->self->thread);
    PyObject *views = giver->self->raised
                          ? NULL
                          : PyObject_CallFunction(giver->function, "K", (unsigned long long)count);
    bool has_room = views && PyArg_ParseTuple(views, "O!O!", view_type, &first, view_type, &second);
    if (has_room) *keys = (void *)first->values, *sums = (void *)second->values;
    giver->self->raised = !has_room;
    Py_XDECREF(views);
    PyEval_SaveThread();
    return has_room ? WF_OK : WF_ECANCELLED;
}

// sum_by(array, axes, keys, type, room). room(count) gives Views of two arrays that it keeps.
static PyObject *sum_by(PyObject *opaque, PyObject *arguments) {
    room_giver giver = {.self = (workspace_object *)opaque};
    wf_ndarray array, keys;
    int axes, type;
    if (!PyArg_ParseTuple(arguments, "O&iO&iO", to_array, &array, &axes, to_array, &keys, &type,
                          &giver.function))
        return NULL;
    wf_error err;
    begin_call(giver.self);
    wf_status status = wf_array_sum_by(giver.self->workspace, &array, &keys, (wf_type)type,
                                       give_room, &giver, &err);
    return end_call(giver.self, status, &err);
}

// top(array, axes, largest, values, positions)
static PyObject *top(PyObject *opaque, PyObject *arguments) {
    workspace_object *self = (workspace_object *)opaque;
    wf_ndarray array;
    const view_object *values, *positions;
    int axes, largest;
    if (!PyArg_ParseTuple(arguments, "O&ipO!O!", to_array, &array, &axes, &largest, view_type,
                          &values, view_type, &positions))
        return NULL;
    wf_error err;
    begin_call(self);
    wf_status status = wf_array_top(self->workspace, &array, values->count, largest,
                                    (void *)values->values, (int64_t *)positions->values, &err);
    return end_call(self, status, &err);
}

// tune_next(budget, flags)
static PyObject *tune_next(PyObject *opaque, PyObject *arguments) {
    workspace_object *self = (workspace_object *)opaque;
    double budget;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "dI", &budget, &flags)) return NULL;
    wf_tuning_free(self->tuning);
    wf_workspace_tune_next(self->workspace, budget, flags, &self->tuning);
    Py_RETURN_NONE;
}

// tuning(): the report as text and as JSON, and the winner; or None.
static PyObject *get_tuning(PyObject *opaque, PyObject *unused) {
    (void)unused;
    const wf_tuning *tuning = ((workspace_object *)opaque)->tuning;
    if (!tuning) Py_RETURN_NONE;
    char *text = NULL, *json = NULL;
    wf_error err;
    wf_status status = wf_tuning_describe(tuning, WF_AS_UNICODE, &text, &err);
    if (!status) status = wf_tuning_describe(tuning, WF_AS_JSON, &json, &err);
    PyObject *found =
        status ? raise_failure(status, &err)
               : Py_BuildValue("NNs", string_of(text), string_of(json), wf_tuning_winner(tuning));
    wf_text_free(text);
    wf_text_free(json);
    return found;
}

// Workspace(devices, threads, schedule)
static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    const char *devices, *schedule;
    int threads;
    if (!PyArg_ParseTuple(arguments, "ziz", &devices, &threads, &schedule)) return NULL;
    workspace_object *self = new_object(type);
    if (!self) return NULL;
    self->fork_count = fork_count;
    wf_error err;
    wf_status status = wf_workspace_new(devices, threads, schedule, &self->workspace, &err);
    if (status) {
        Py_DECREF((PyObject *)self);
        return raise_failure(status, &err);
    }
    wf_workspace_on_progress(self->workspace, on_progress, self);
    return (PyObject *)self;
}

// The child of a fork has a workspace's locks but not its threads, and can only leave it be.
static void destroy(PyObject *opaque) {
    workspace_object *self = (workspace_object *)opaque;
    if (self->fork_count == fork_count) {
        PyThreadState *thread = PyEval_SaveThread();
        wf_workspace_free(self->workspace);
        PyEval_RestoreThread(thread);
        wf_tuning_free(self->tuning);
    }
    free_object(opaque);
}

static PyMethodDef methods[] = {{"sum", sum, METH_VARARGS, NULL},
                                {"stats", stats, METH_VARARGS, NULL},
                                {"quantiles", quantiles, METH_VARARGS, NULL},
                                {"sum_by", sum_by, METH_VARARGS, NULL},
                                {"top", top, METH_VARARGS, NULL},
                                {"tune_next", tune_next, METH_VARARGS, NULL},
                                {"tuning", get_tuning, METH_NOARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
PyType_Spec workspace_spec = {"warpfold._core.Workspace", sizeof(workspace_object), 0,
                              Py_TPFLAGS_DEFAULT, slots};
