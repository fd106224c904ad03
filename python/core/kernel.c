// kernel.c: the type Kernel, and the kernels that one-liners write.
#include "core.h"

// Kernel(name, text, options). A text of None is read from the file of that name.
static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    const char *name, *text;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "yzO", &name, &text, &given)) return NULL;
    const char **options = strings_of(given);
    kernel_object *self = options ? new_object(type) : NULL;
    wf_error err;
    char *errors = NULL;
    wf_status status = WF_OK;
    if (self) {
        PyThreadState *thread = PyEval_SaveThread();
        status = wf_kernel_compile(name, text, options, &self->kernel, &errors, &err);
        PyEval_RestoreThread(thread);
    }
    PyMem_Free(options);
    if (!status) return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    raise_message(status, errors ? errors : err.message);
    wf_text_free(errors);
    return NULL;
}

static void destroy(PyObject *self) {
    wf_kernel_free(((kernel_object *)self)->kernel);
    free_object(self);
}

// Takes over the item, which may be NULL. A failure drops the list.
static void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0)) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe(const wf_declaration *declared) {
    PyObject *extents = PyList_New(0), *columns = PyList_New(0), *members = PyList_New(0);
    for (int i = 0; i < declared->rank - declared->is_complex; i++)
        append(&extents, PyLong_FromLong(declared->extents[i]));
    for (int i = 0; i < declared->column_count; i++)
        append(&columns, string_of(declared->columns[i]));
    for (int i = 0; i < declared->member_count; i++)
        append(&members, describe(declared->members[i]));
    return Py_BuildValue("siNNNNN", declared->name, declared->type,
                         PyBool_FromLong(declared->is_complex), PyBool_FromLong(declared->is_open),
                         extents, columns, members);
}

static PyObject *describe_all(const wf_kernel *kernel,
                              const wf_declaration *(*find)(const wf_kernel *, int)) {
    PyObject *list = PyList_New(0);
    for (int i = 0; find(kernel, i); i++) append(&list, describe(find(kernel, i)));
    return list;
}

// Its inputs, parameters, tables, and outputs with their fields.
static PyObject *declarations(PyObject *self, PyObject *unused) {
    (void)unused;
    const wf_kernel *kernel = ((kernel_object *)self)->kernel;
    PyObject *outputs = PyList_New(0);
    for (int output = 0; wf_kernel_output(kernel, output); output++) {
        PyObject *fields = PyList_New(0);
        for (int i = 0; wf_kernel_field(kernel, output, i); i++)
            append(&fields, describe(wf_kernel_field(kernel, output, i)));
        append(&outputs, Py_BuildValue("sN", wf_kernel_output(kernel, output), fields));
    }
    return Py_BuildValue("NNNN", describe_all(kernel, wf_kernel_input),
                         describe_all(kernel, wf_kernel_param),
                         describe_all(kernel, wf_kernel_table), outputs);
}

static PyObject *emit(PyObject *self, PyObject *arguments) {
    int stage;
    const char *device, *schedule;
    if (!PyArg_ParseTuple(arguments, "isz", &stage, &device, &schedule)) return NULL;
    char *text = NULL;
    wf_error err;
    wf_status status = wf_kernel_emit(((kernel_object *)self)->kernel, (wf_stage)stage, device,
                                      schedule, &text, &err);
    return text_or_failure(status, text, &err);
}

// Returns the text of a one-liner's next kernel, and whether that only finds the range.
PyObject *write_query(PyObject *module, PyObject *arguments) {
    (void)module;
    wf_query_spec spec = {.size = sizeof spec, .formats = &parquet_format};
    int kind;
    Py_ssize_t quantiles = 0;
    PyObject *paths, *friends, *range;
    if (!PyArg_ParseTuple(arguments, "iszzzOOzzO|nz", &kind, &spec.expression, &spec.where,
                          &spec.weight, &spec.bins, &paths, &friends, &spec.tree, &spec.csv, &range,
                          &quantiles, &spec.by))
        return NULL;
    const char **strings = strings_of(paths);
    const char **friend_strings = strings ? strings_of(friends) : NULL;
    if (!friend_strings) return PyMem_Free(strings), NULL;
    spec.friends = friend_strings;
    spec.kind = (wf_query_kind)kind;
    spec.paths = strings;
    spec.quantile_count = (size_t)quantiles;
    spec.path_count = (size_t)PyTuple_Size(paths);
    wf_query *query = NULL;
    wf_error err;
    wf_status status = wf_query_new(&spec, &query, &err);
    if (!status && Py_IS_TYPE(range, result_type))
        status = wf_query_set_range(query, ((result_object *)range)->result, &err);
    PyObject *found = status ? raise_failure(status, &err)
                             : Py_BuildValue("NN", string_of(wf_query_text(query)),
                                             PyBool_FromLong(wf_query_needs_range(query)));
    wf_query_free(query);
    PyMem_Free(friend_strings);
    PyMem_Free(strings);
    return found;
}

static PyMethodDef methods[] = {
    {"declarations", declarations, METH_NOARGS, NULL}, {"emit", emit, METH_VARARGS, NULL}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
PyType_Spec kernel_spec = {"warpfold._core.Kernel", sizeof(kernel_object), 0, Py_TPFLAGS_DEFAULT,
                           slots};
