// settings.c: the methods of a Job that pass a setting or a column on to the library.
#include "job.h"

enum { MOST_AXES = 6 };

static bool is(const char *a, const char *b) { return strcmp(a, b) == 0; }

static wf_status unknown(const char *what, wf_error *err) {
    snprintf(err->message, sizeof err->message, "a job has no setting '%s'", what);
    return WF_EINTERNAL;
}

// set(what, text)
PyObject *job_set(PyObject *self, PyObject *arguments) {
    const char *what;
    string given;
    if (!PyArg_ParseTuple(arguments, "sO&", &what, to_string, &given)) return NULL;
    wf_job *job = job_of(self);
    const char *text = given.text;
    wf_error err;
    wf_status status = is(what, "file") && text     ? wf_job_add_file(job, text, &err)
                       : is(what, "friend") && text ? wf_job_add_friend(job, text, &err)
                       : is(what, "tree")           ? wf_job_set_tree(job, text, &err)
                       : is(what, "csv")            ? wf_job_set_csv(job, text, &err)
                       : is(what, "device")         ? wf_job_set_devices(job, text, &err)
                       : is(what, "schedule")       ? wf_job_set_schedule(job, text, &err)
                       : is(what, "tune")           ? wf_job_set_tuning(job, text, &err)
                       : is(what, "samples")        ? wf_job_set_samples_file(job, text, &err)
                       : is(what, "copy")           ? wf_job_copy_trees(job, text, &err)
                       : is(what, "scale")          ? wf_job_set_scale(job, text, &err)
                       : is(what, "skip")           ? wf_job_skip_bad_files(job, 1, text, &err)
                       : is(what, "trace")          ? wf_job_set_trace(job, text, &err)
                                                    : unknown(what, &err);
    release_string(&given);
    return none_or_failure(status, &err);
}

// set_named(what, name, text)
PyObject *job_set_named(PyObject *self, PyObject *arguments) {
    const char *what, *name;
    string given;
    if (!PyArg_ParseTuple(arguments, "ssO&", &what, &name, to_string, &given)) return NULL;
    wf_job *job = job_of(self);
    const char *text = given.text;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = is(what, "column")          ? wf_job_set_column_name(job, name, text, &err)
                       : is(what, "rows")          ? wf_job_set_rows_file(job, name, text, &err)
                       : is(what, "samples")       ? wf_job_set_samples(job, name, text, &err)
                       : is(what, "param") && text ? wf_job_set_param_text(job, name, text, &err)
                       : is(what, "table") && text ? wf_job_set_table_file(job, name, text, &err)
                                                   : unknown(what, &err);
    PyEval_RestoreThread(thread);
    release_string(&given);
    return none_or_failure(status, &err);
}

// set_count(what, count[, second count])
PyObject *job_set_count(PyObject *self, PyObject *arguments) {
    const char *what;
    uint64_t a, b = 0;
    if (!PyArg_ParseTuple(arguments, "sO&|O&", &what, to_count, &a, to_count, &b)) return NULL;
    wf_job *job = job_of(self);
    void (*set)(wf_job *, uint64_t) = is(what, "n")       ? wf_job_set_event_count
                                      : is(what, "seed")  ? wf_job_set_seed
                                      : is(what, "first") ? wf_job_set_first_event
                                                          : NULL;
    void (*choose)(wf_job *, int) = is(what, "force")               ? wf_job_set_force
                                    : is(what, "allow_repeats")     ? wf_job_allow_repeats
                                    : is(what, "expect_not_finite") ? wf_job_expect_not_finite
                                                                    : NULL;
    if (choose) {
        choose(job, a != 0);
        Py_RETURN_NONE;
    }
    if (set) {
        set(job, a);
        Py_RETURN_NONE;
    }
    wf_error err;
    wf_status status = is(what, "events")      ? wf_job_set_event_range(job, a, b, &err)
                       : is(what, "shard")     ? wf_job_set_shard(job, a, b, &err)
                       : is(what, "max_steps") ? wf_job_set_max_steps(job, a, &err)
                       : is(what, "threads")
                           ? wf_job_set_threads(job, a > INT_MAX ? -1 : (int)a, &err)
                           : unknown(what, &err);
    return none_or_failure(status, &err);
}

PyObject *job_set_checkpoint(PyObject *self, PyObject *arguments) {
    const char *path;
    double seconds;
    if (!PyArg_ParseTuple(arguments, "yd", &path, &seconds)) return NULL;
    wf_error err;
    return none_or_failure(wf_job_set_checkpoint(job_of(self), path, seconds, &err), &err);
}

static bool set_array(PyObject *self, const char *name, PyObject *array) {
    const wf_kernel *kernel = ((job_object *)self)->kernel->kernel;
    const wf_declaration *param;
    for (int i = 0; (param = wf_kernel_param(kernel, i)) && !is(param->name, name);) i++;
    if (param && param->is_complex && PyComplex_Check(array)) {
        double parts[] = {PyComplex_RealAsDouble(array), PyComplex_ImagAsDouble(array)};
        return !wf_job_set_param(job_of(self), name, WF_F64, parts, 2, NULL);
    }
    view_object *view = param ? view_if_plain(array, param, 0) : NULL;
    bool is_set =
        view && !view->strided && view->type == param->type &&
        !wf_job_set_param(job_of(self), name, view->type, view->values, view->count, NULL);
    Py_XDECREF((PyObject *)view);
    return is_set;
}

// set_number(name, value): the quick way to set a parameter. It returns False, and does nothing,
// unless the value is a number that the parameter holds unchanged, or an array just like it.
PyObject *job_set_number(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2 || !PyUnicode_Check(arguments[0])) Py_RETURN_FALSE;
    const char *name = PyUnicode_AsUTF8AndSize(arguments[0], NULL);
    if (!name) return NULL;
    if (!PyFloat_Check(arguments[1])) return PyBool_FromLong(set_array(self, name, arguments[1]));
    double value = PyFloat_AsDouble(arguments[1]);
    return PyBool_FromLong(wf_job_set_param(job_of(self), name, WF_F64, &value, 1, NULL) == WF_OK);
}

// Python code has asked each producer to order its work before the legacy default stream.
static void follow_producer(wf_job *job, const view_object *view) {
    if (view->memory == WF_CUDA_MEMORY) wf_job_set_cuda_stream(job, (void *)1);
}

wf_status give_view(wf_job *job, const char *input, const view_object *view, wf_error *err) {
    if (view->strided)
        return wf_job_set_strided_column(job, input, view->type, view->values, view->count,
                                         view->stride, err);
    follow_producer(job, view);
    return wf_job_set_column(job, input, view->memory, view->type, view->values, view->count, err);
}

static bool is_plain(const view_object *view) {
    if (!view->strided && view->memory == WF_HOST_MEMORY) return true;
    PyErr_SetString(PyExc_BufferError, "the array must be contiguous, and on the host");
    return false;
}

// set_column(input, values[, offsets])
PyObject *job_set_column(PyObject *self, PyObject *arguments) {
    const char *input;
    view_object *values, *offsets = NULL;
    if (!PyArg_ParseTuple(arguments, "sO!|O!", &input, view_type, &values, view_type, &offsets))
        return NULL;
    wf_error err;
    if (!offsets) return none_or_failure(give_view(job_of(self), input, values, &err), &err);
    if (values->strided || offsets->strided || offsets->memory != values->memory ||
        offsets->type != WF_I64 || !offsets->count)
        return raise_failure(
            WF_EUSAGE,
            &(wf_error){"a list needs int64 offsets, at least one, where its values are"});
    follow_producer(job_of(self), values);
    return none_or_failure(wf_job_set_list_column(job_of(self), input, values->memory, values->type,
                                                  values->values, values->count, offsets->values,
                                                  offsets->count - 1, &err),
                           &err);
}

// set_plain_columns(data): the quick way to set all inputs, from a dict of numpy's arrays or from
// just one. It returns their views, or None if the data are anything else, having set only some.
PyObject *job_set_plain_columns(PyObject *self, PyObject *data) {
    const wf_kernel *kernel = ((job_object *)self)->kernel->kernel;
    bool is_dict = PyDict_CheckExact(data);
    if (!wf_kernel_input(kernel, 0) || (!is_dict && wf_kernel_input(kernel, 1))) Py_RETURN_NONE;
    PyObject *views = PyList_New(0);
    const wf_declaration *input;
    for (int i = 0; views && (input = wf_kernel_input(kernel, i)); i++) {
        const char *name = input->column_count ? input->columns[0] : input->name;
        PyObject *array = is_dict ? PyDict_GetItemString(data, name) : data;
        view_object *view = array ? view_if_plain(array, input, 1) : NULL;
        bool is_set = view && !give_view(job_of(self), input->name, view, NULL);
        if (!is_set || PyList_Append(views, (PyObject *)view) < 0) Py_CLEAR(views);
        Py_XDECREF((PyObject *)view);
    }
    return views || PyErr_Occurred() ? views : Py_NewRef(Py_None);
}

// set_arrow(input, stream) or set_arrow(input, schema, array)
PyObject *job_set_arrow(PyObject *self, PyObject *arguments) {
    const char *input;
    PyObject *first, *second = NULL;
    if (!PyArg_ParseTuple(arguments, "zO|O", &input, &first, &second)) return NULL;
    void *head = PyCapsule_GetPointer(first, second ? "arrow_schema" : "arrow_array_stream");
    void *array = head && second ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
    if (PyErr_Occurred()) return NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = array ? wf_job_set_arrow_array(job_of(self), input, head, array, &err)
                             : wf_job_set_arrow_stream(job_of(self), input, head, &err);
    PyEval_RestoreThread(thread);
    return none_or_failure(status, &err);
}

// set_table(name, values[, are_edges, coordinates…]), where each of those is (name, values)
PyObject *job_set_table(PyObject *self, PyObject *arguments) {
    const char *name;
    view_object *values;
    PyObject *given[MOST_AXES + 1] = {0};
    int are_edges = 0, rank = 0;
    if (!PyArg_ParseTuple(arguments, "sO!|pOOOOOO", &name, view_type, &values, &are_edges,
                          &given[0], &given[1], &given[2], &given[3], &given[4], &given[5]) ||
        !is_plain(values))
        return NULL;
    wf_grid_axis axes[MOST_AXES];
    const char *names[MOST_AXES];
    for (view_object *axis; given[rank]; rank++) {
        if (!PyArg_ParseTuple(given[rank], "zO!", &names[rank], view_type, &axis) ||
            !is_plain(axis))
            return NULL;
        if (axis->type != WF_F64)
            return raise_failure(WF_EUSAGE, &(wf_error){"coordinates must be doubles"});
        axes[rank] = (wf_grid_axis){axis->values, axis->count};
    }
    wf_job *job = job_of(self);
    wf_error err;
    wf_status status =
        rank
            ? wf_job_set_named_grid(job, name, are_edges ? WF_GRID_OF_BINS : WF_GRID_OF_NODES, axes,
                                    names, rank, values->type, values->values, values->count, &err)
            : wf_job_set_table(job, name, values->type, values->values, values->count, &err);
    return none_or_failure(status, &err);
}

// set_table_columns(name, ((member, values), …)). The caller has checked their shapes.
PyObject *job_set_table_columns(PyObject *self, PyObject *arguments) {
    const char *name;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "sO!", &name, &PyTuple_Type, &given)) return NULL;
    int count = (int)PyTuple_Size(given);
    wf_table_column *columns = PyMem_Calloc((size_t)count + 1, sizeof *columns);
    if (!columns) return PyErr_NoMemory();
    size_t rows = 0;
    for (int i = 0; i < count; i++) {
        view_object *view;
        if (!PyArg_ParseTuple(PyTuple_GetItem(given, i), "sO!", &columns[i].name, view_type,
                              &view) ||
            !is_plain(view))
            return PyMem_Free(columns), NULL;
        columns[i].type = view->type;
        columns[i].values = view->values;
        rows = (size_t)view->shape[0];
    }
    wf_error err;
    wf_status status = wf_job_set_table_columns(job_of(self), name, columns, count, rows, &err);
    PyMem_Free(columns);
    return none_or_failure(status, &err);
}

// keep_rows(output): has runs keep the rows of the output with that number, for take_rows.
PyObject *job_keep_rows(PyObject *self, PyObject *arguments) {
    const char *output;
    int on_gpu;
    if (!PyArg_ParseTuple(arguments, "sp", &output, &on_gpu)) return NULL;
    wf_error err;
    wf_memory memory = on_gpu ? WF_CUDA_MEMORY : WF_HOST_MEMORY;
    return none_or_failure(wf_job_keep_rows(job_of(self), output, memory, &err), &err);
}

PyObject *job_set_rows_array(PyObject *self, PyObject *arguments) {
    const char *output, *field;
    const view_object *view;
    if (!PyArg_ParseTuple(arguments, "ssO!", &output, &field, view_type, &view)) return NULL;
    if (view->read_only || view->strided || !view->rank)
        return raise_failure(WF_EUSAGE,
                             &(wf_error){"an array for rows must be writable, and in C order"});
    static const uint64_t nothing; // an empty array may have no address, and NULL means no array
    void *values = (void *)(view->count ? view->values : &nothing);
    wf_error err;
    return none_or_failure(wf_job_set_rows_array(job_of(self), output, field, view->type, values,
                                                 (uint64_t)view->shape[0], &err),
                           &err);
}
