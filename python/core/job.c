// job.c: the type Job: its life, and the calls that take time. Those let go of the GIL.
#include "job.h"

static bool append(growing_bytes *to, const void *bytes, size_t size) {
    if (to->capacity - to->size < size) {
        size_t capacity = 2 * to->capacity + size;
        char *larger = realloc(to->bytes, capacity);
        if (!larger) return false;
        to->bytes = larger;
        to->capacity = capacity;
    }
    if (size) memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
    return true;
}

// take_rows(output, field), by their numbers: see wrap_column.
static PyObject *take_rows(PyObject *opaque, PyObject *arguments) {
    const job_object *self = (job_object *)opaque;
    int output, index;
    if (!PyArg_ParseTuple(arguments, "ii", &output, &index)) return NULL;
    const wf_kernel *kernel = self->kernel->kernel;
    const wf_declaration *field = wf_kernel_field(kernel, output, index);
    if (!field) return PyErr_Format(PyExc_IndexError, "output %d has no field %d", output, index);
    wf_rows_column column;
    wf_error err;
    wf_status status =
        wf_job_take_rows(self->job, wf_kernel_output(kernel, output), field->name, &column, &err);
    return status ? raise_failure(status, &err) : wrap_column(&column, field);
}

// The GIL is held.
static void pass_warnings_on(job_object *self) {
    growing_bytes *warnings = &self->warnings;
    for (size_t at = 0; !self->raised && at < warnings->size;
         at += strlen(warnings->bytes + at) + 1)
        self->raised = warn_user(warnings->bytes + at) < 0;
    warnings->size = 0;
}

// This is where a long run notices Ctrl-C, and gives its warnings.
static void on_progress(void *context, uint64_t done, uint64_t total) {
    job_object *self = context;
    if (!self->thread || self->raised || (done == total && !self->progress)) return;
    PyEval_RestoreThread(self->thread);
    if (PyErr_CheckSignals() == 0 && self->progress)
        Py_XDECREF(PyObject_CallFunction(self->progress, "KK", (unsigned long long)done,
                                         (unsigned long long)total));
    self->raised = PyErr_Occurred() != NULL;
    if (done < total) pass_warnings_on(self);
    PyEval_SaveThread();
    if (self->raised) wf_job_cancel(self->job);
}

static void on_iteration(void *context, const wf_integration *so_far) {
    job_object *self = context;
    const wf_iteration *last = &so_far->iterations[so_far->iteration_count - 1];
    if (self->raised) return;
    PyEval_RestoreThread(self->thread);
    Py_XDECREF(PyObject_CallFunction(
        self->on_iteration, "({sKsdsdsdsi})", "points", (unsigned long long)last->points, "value",
        last->value, "error", last->error, "chi2", so_far->chi2, "dof", so_far->dof));
    self->raised = PyErr_Occurred() != NULL;
    PyEval_SaveThread();
    if (self->raised) wf_job_cancel(self->job);
}

// set_integration(sampler, rtol, atol, unweighted, on_iteration)
static PyObject *set_integration(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    wf_integration_spec spec = {.size = sizeof spec, .context = self};
    if (!PyArg_ParseTuple(arguments, "sddO&O", &spec.sampler, &spec.rtol, &spec.atol, to_count,
                          &spec.unweighted, &self->on_iteration))
        return NULL;
    if (self->on_iteration != Py_None) spec.on_iteration = on_iteration;
    wf_error err;
    return none_or_failure(wf_job_set_integration(self->job, &spec, &err), &err);
}

static void on_warning(void *context, const char *message) {
    append(&((job_object *)context)->warnings, message, strlen(message) + 1);
}

void begin_work(job_object *self) {
    self->raised = false;
    self->warnings.size = 0;
    self->thread = PyEval_SaveThread();
}

static PyObject *path_of(const char *path) {
    return path ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

static void raise_failed_event(const wf_failed_event *event, const wf_error *err) {
    PyObject *raised =
        PyObject_CallMethod(errors_module, "_event_error", "NKNKNi", string_of(err->message),
                            (unsigned long long)event->number, path_of(event->input),
                            (unsigned long long)event->entry, path_of(event->file), event->line);
    if (raised) PyErr_SetObject((PyObject *)Py_TYPE(raised), raised);
    Py_XDECREF(raised);
}

bool end_work(job_object *self, wf_status status, const wf_error *err) {
    PyEval_RestoreThread(self->thread);
    self->thread = NULL;
    self->progress = NULL;
    pass_warnings_on(self);
    const wf_failed_event *event = status == WF_EFAULT ? wf_job_failed_event(self->job) : NULL;
    if (event && !self->raised) raise_failed_event(event, err);
    if (status && !event && !self->raised) raise_failure(status, err);
    return !status && !self->raised;
}

static PyObject *run_job(job_object *self) {
    wf_result *result = NULL;
    wf_error err;
    begin_work(self);
    wf_status status = wf_job_run(self->job, &result, &err);
    if (end_work(self, status, &err)) return wrap_result(WF_OK, result, NULL);
    wf_result_free(result);
    return NULL;
}

static PyObject *run(PyObject *opaque, PyObject *progress) {
    job_object *self = (job_object *)opaque;
    self->progress = progress == Py_None ? NULL : progress;
    return run_job(self);
}

// run_quantiles(probabilities, method, progress), with a View of doubles
static PyObject *run_quantiles(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    const view_object *probabilities;
    const char *method;
    PyObject *progress;
    if (!PyArg_ParseTuple(arguments, "O!sO", view_type, &probabilities, &method, &progress))
        return NULL;
    self->progress = progress == Py_None ? NULL : progress;
    wf_result *result = NULL;
    wf_error err;
    begin_work(self);
    wf_status status = wf_job_run_quantiles(self->job, probabilities->values, probabilities->count,
                                            method, &result, &err);
    if (end_work(self, status, &err)) return wrap_result(WF_OK, result, NULL);
    wf_result_free(result);
    return NULL;
}

// run_on(view…): gives the first inputs those columns, for this run only.
static PyObject *run_on(PyObject *opaque, PyObject *const *views, Py_ssize_t count) {
    job_object *self = (job_object *)opaque;
    for (int i = 0; i < count; i++) {
        const wf_declaration *input = wf_kernel_input(self->kernel->kernel, i);
        if (!input || !Py_IS_TYPE(views[i], view_type))
            return PyErr_Format(PyExc_TypeError, "argument %d is no View for an input", i);
        wf_error err;
        wf_status status = give_view(self->job, input->name, (view_object *)views[i], &err);
        if (status) return raise_failure(status, &err);
    }
    return run_job(self);
}

static bool take_param_values(PyObject *pairs, wf_param_values *params) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); i++) {
        const view_object *view;
        const char *name;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sO!", &name, view_type, &view))
            return false;
        params[i] = (wf_param_values){name, view->type, view->values, view->count};
    }
    return true;
}

// Takes over the results, of which some may be NULL after a failure.
static PyObject *list_results(wf_result **results, Py_ssize_t count, bool succeeded) {
    PyObject *list = succeeded ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!list) wf_result_free(results[i]);
        PyObject *result = list ? wrap_result(WF_OK, results[i], NULL) : NULL;
        if (!result || PyList_SetItem(list, i, result) < 0) Py_CLEAR(list);
    }
    return list;
}

// run_many(((name, view)…), sets, progress): the views are contiguous, and on the host.
static PyObject *run_many(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    PyObject *pairs, *progress, *list = NULL;
    Py_ssize_t sets;
    if (!PyArg_ParseTuple(arguments, "O!nO", &PyTuple_Type, &pairs, &sets, &progress)) return NULL;
    size_t count = (size_t)PyTuple_Size(pairs);
    wf_param_values *params = PyMem_Calloc(count + 1, sizeof *params);
    wf_result **results = PyMem_Calloc((size_t)sets + 1, sizeof(wf_result *));
    if (!params || !results) {
        PyErr_NoMemory();
    } else if (take_param_values(pairs, params)) {
        wf_error err;
        self->progress = progress == Py_None ? NULL : progress;
        begin_work(self);
        wf_status status = wf_job_run_many(self->job, params, count, (size_t)sets, results, &err);
        list = list_results(results, sets, end_work(self, status, &err));
    }
    PyMem_Free(params);
    PyMem_Free(results);
    return list;
}

// rebind(job): see wf_job_rebind.
static PyObject *rebind(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    PyObject *from;
    if (!PyArg_ParseTuple(arguments, "O!", job_type, &from)) return NULL;
    wf_error err;
    begin_work(self);
    wf_status status = wf_job_rebind(self->job, job_of(from), &err);
    return end_work(self, status, &err) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *work(PyObject *opaque, wf_status (*step)(wf_job *, wf_error *)) {
    job_object *self = (job_object *)opaque;
    wf_error err;
    begin_work(self);
    wf_status status = step(self->job, &err);
    return end_work(self, status, &err) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *prepare(PyObject *self, PyObject *unused) {
    (void)unused;
    return work(self, wf_job_prepare);
}

static PyObject *hold_input(PyObject *self, PyObject *unused) {
    (void)unused;
    return work(self, wf_job_hold_input);
}

static wf_status check_report(const wf_job *job, wf_saved what, const char *path, unsigned flags,
                              wf_error *err) {
    wf_status status = wf_check_path(what, path, flags & WF_FORCE, err);
    return status ? status : wf_job_check_result_path(job, path, err);
}

// tune(budget, flags, path): returns the report as text and as JSON, and the winner.
static PyObject *tune(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    double budget;
    unsigned flags;
    string path;
    if (!PyArg_ParseTuple(arguments, "dIO&", &budget, &flags, to_string, &path)) return NULL;
    wf_tuning *tuning = NULL;
    char *text = NULL, *json = NULL;
    wf_error err;
    begin_work(self);
    wf_status status =
        path.text ? check_report(self->job, WF_SAVED_TUNING, path.text, flags, &err) : WF_OK;
    if (!status) status = wf_job_tune(self->job, budget, flags & ~WF_FORCE, &tuning, &err);
    if (!status && path.text)
        status = wf_tuning_save_with(tuning, path.text, flags & WF_FORCE, &err);
    if (!status) status = wf_tuning_describe(tuning, WF_AS_UNICODE, &text, &err);
    if (!status) status = wf_tuning_describe(tuning, WF_AS_JSON, &json, &err);
    PyObject *found =
        end_work(self, status, &err)
            ? Py_BuildValue("NNs", string_of(text), string_of(json), wf_tuning_winner(tuning))
            : NULL;
    wf_text_free(text);
    wf_text_free(json);
    wf_tuning_free(tuning);
    release_string(&path);
    return found;
}

// debug(event, flags, texts): appends the transcript to that list, even if the event fails.
static PyObject *debug(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    unsigned long long event;
    unsigned flags;
    PyObject *lines;
    if (!PyArg_ParseTuple(arguments, "KIO!", &event, &flags, &PyList_Type, &lines)) return NULL;
    char *transcript = NULL;
    wf_error err;
    begin_work(self);
    wf_status status = wf_job_debug(self->job, event, flags, &transcript, &err);
    PyEval_RestoreThread(self->thread);
    PyObject *text = string_of(transcript ? transcript : "");
    if (!text || PyList_Append(lines, text)) self->raised = true;
    Py_XDECREF(text);
    wf_text_free(transcript);
    self->thread = PyEval_SaveThread();
    return end_work(self, status, &err) ? Py_NewRef(Py_None) : NULL;
}

// explain(profile, flags, path): returns the report as text and as JSON.
static PyObject *explain(PyObject *opaque, PyObject *arguments) {
    job_object *self = (job_object *)opaque;
    unsigned flags;
    string profile, path;
    if (!PyArg_ParseTuple(arguments, "O&IO&", to_string, &profile, &flags, to_string, &path))
        return NULL;
    wf_explanation *made = NULL;
    char *text = NULL, *json = NULL;
    wf_error err;
    begin_work(self);
    wf_status status =
        path.text ? check_report(self->job, WF_SAVED_EXPLANATION, path.text, flags, &err) : WF_OK;
    if (!status) status = wf_job_explain(self->job, profile.text, flags & ~WF_FORCE, &made, &err);
    if (!status && path.text)
        status = wf_explanation_save_with(made, path.text, flags & WF_FORCE, &err);
    if (!status) status = wf_explanation_describe(made, WF_AS_UNICODE, &text, &err);
    if (!status) status = wf_explanation_describe(made, WF_AS_JSON, &json, &err);
    PyObject *found =
        end_work(self, status, &err) ? Py_BuildValue("NN", string_of(text), string_of(json)) : NULL;
    wf_text_free(text);
    wf_text_free(json);
    wf_explanation_free(made);
    release_string(&profile);
    release_string(&path);
    return found;
}

static PyObject *count_events(PyObject *self, PyObject *unused) {
    (void)unused;
    uint64_t events;
    wf_error err;
    wf_status status = wf_job_count_events(job_of(self), &events, &err);
    return status ? raise_failure(status, &err) : PyLong_FromUnsignedLongLong(events);
}

static PyObject *cancel(PyObject *self, PyObject *unused) {
    (void)unused;
    wf_job_cancel(job_of(self));
    Py_RETURN_NONE;
}

static PyObject *reset(PyObject *self, PyObject *keeps_tables) {
    (keeps_tables == Py_True ? wf_job_reset_but_tables : wf_job_reset)(job_of(self));
    Py_RETURN_NONE;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *kernel;
    int warns;
    if (!PyArg_ParseTuple(arguments, "O!p", kernel_type, &kernel, &warns)) return NULL;
    job_object *self = new_object(type);
    if (!self) return NULL;
    self->kernel = (kernel_object *)Py_NewRef(kernel);
    self->fork_count = fork_count;
    if (wf_job_new(self->kernel->kernel, &self->job, NULL)) {
        Py_DECREF((PyObject *)self);
        return PyErr_NoMemory();
    }
    wf_job_set_formats(self->job, &parquet_format);
    wf_job_on_progress(self->job, on_progress, self);
    if (warns) wf_job_on_warning(self->job, on_warning, self);
    return (PyObject *)self;
}

// The child of a fork has a job's locks but not its threads, and can only leave it be.
static void destroy(PyObject *opaque) {
    job_object *self = (job_object *)opaque;
    if (self->fork_count == fork_count) {
        PyThreadState *thread = PyEval_SaveThread();
        wf_job_free(self->job);
        PyEval_RestoreThread(thread);
        free(self->warnings.bytes);
    }
    Py_DECREF((PyObject *)self->kernel);
    free_object(opaque);
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL
static PyMethodDef methods[] = {{"set", job_set, METH_VARARGS, NULL},
                                {"set_named", job_set_named, METH_VARARGS, NULL},
                                {"set_count", job_set_count, METH_VARARGS, NULL},
                                {"set_derivatives", job_set_derivatives, METH_VARARGS, NULL},
                                {"set_integration", set_integration, METH_VARARGS, NULL},
                                {"set_checkpoint", job_set_checkpoint, METH_VARARGS, NULL},
                                {"set_number", FAST(job_set_number), NULL},
                                {"set_column", job_set_column, METH_VARARGS, NULL},
                                {"set_plain_columns", job_set_plain_columns, METH_O, NULL},
                                {"set_arrow", job_set_arrow, METH_VARARGS, NULL},
                                {"set_table", job_set_table, METH_VARARGS, NULL},
                                {"set_table_columns", job_set_table_columns, METH_VARARGS, NULL},
                                {"keep_rows", job_keep_rows, METH_VARARGS, NULL},
                                {"set_rows_array", job_set_rows_array, METH_VARARGS, NULL},
                                {"take_rows", take_rows, METH_VARARGS, NULL},
                                {"run", run, METH_O, NULL},
                                {"run_quantiles", run_quantiles, METH_VARARGS, NULL},
                                {"run_on", FAST(run_on), NULL},
                                {"run_batches", job_run_batches, METH_VARARGS, NULL},
                                {"run_many", run_many, METH_VARARGS, NULL},
                                {"rebind", rebind, METH_VARARGS, NULL},
                                {"prepare", prepare, METH_NOARGS, NULL},
                                {"hold_input", hold_input, METH_NOARGS, NULL},
                                {"tune", tune, METH_VARARGS, NULL},
                                {"debug", debug, METH_VARARGS, NULL},
                                {"explain", explain, METH_VARARGS, NULL},
                                {"count_events", count_events, METH_NOARGS, NULL},
                                {"cancel", cancel, METH_NOARGS, NULL},
                                {"reset", reset, METH_O, NULL},
                                {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
PyType_Spec job_spec = {"warpfold._core.Job", sizeof(job_object), 0, Py_TPFLAGS_DEFAULT, slots};
