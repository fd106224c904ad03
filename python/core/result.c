// result.c: the type Result. It never changes, so any thread may use it without the GIL.
#include "core.h"

static const wf_result *result_of(PyObject *self) { return ((result_object *)self)->result; }

PyObject *wrap_result(wf_status status, wf_result *result, const wf_error *err) {
    result_object *self = status ? (void *)raise_failure(status, err) : new_object(result_type);
    if (self) {
        self->result = result;
    } else {
        wf_result_free(result);
    }
    return (PyObject *)self;
}

static void destroy(PyObject *self) {
    wf_result_free(((result_object *)self)->result);
    free_object(self);
}

static PyObject *exact_at(const wf_result *result, int output, size_t cell) {
    char *digits;
    wf_error err;
    wf_status status = wf_result_exact(result, output, cell, &digits, &err);
    if (status) return raise_failure(status, &err);
    PyObject *number = PyLong_FromString(digits, NULL, 10);
    wf_text_free(digits);
    return number;
}

// A count or a sum without axes as a number, and any other output as None.
static PyObject *result_scalar(const wf_result *result, int output) {
    const char *kind = wf_result_kind(result, output);
    if (!kind || wf_result_axes(result, output)) Py_RETURN_NONE;
    bool counts = strcmp(kind, "count") == 0;
    if (!counts && strcmp(kind, "sum") != 0) Py_RETURN_NONE;
    if (counts && !wf_result_is_weighted(result, output))
        return PyLong_FromUnsignedLongLong(wf_result_count(result, output, 0));
    return wf_result_is_integer(result, output)
               ? exact_at(result, output, 0)
               : PyFloat_FromDouble(wf_result_value(result, output, 0));
}

static PyObject *scalar(PyObject *self, PyObject *name) {
    if (!PyUnicode_Check(name)) Py_RETURN_NONE;
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    return text ? result_scalar(result_of(self), wf_result_find(result_of(self), text)) : NULL;
}

// The number of an output, or -1.
static PyObject *find(PyObject *self, PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
    int output = wf_result_find(result_of(self), name);
    return PyLong_FromLong(wf_result_name(result_of(self), output) ? output : -1);
}

static PyObject *summary(PyObject *self, PyObject *unused) {
    (void)unused;
    const wf_result *result = result_of(self);
    return Py_BuildValue("Kdni", (unsigned long long)wf_result_events(result),
                         wf_result_seconds(result), (Py_ssize_t)wf_result_samples(result),
                         wf_result_outputs(result));
}

static PyObject *digest(PyObject *self, PyObject *unused) {
    (void)unused;
    char digits[33];
    wf_result_digest(result_of(self), digits);
    return string_of(digits);
}

// Its name, kind, whether it is weighted, whether it sums integers, and how many axes it has.
static PyObject *output(PyObject *self, PyObject *arguments) {
    const wf_result *result = result_of(self);
    int at;
    if (!PyArg_ParseTuple(arguments, "i", &at)) return NULL;
    return Py_BuildValue("zzNNi", wf_result_name(result, at), wf_result_kind(result, at),
                         PyBool_FromLong(wf_result_is_weighted(result, at)),
                         PyBool_FromLong(wf_result_is_integer(result, at)),
                         wf_result_axes(result, at));
}

// Its kind, its label, its edges as bytes or else its categories, and its name.
static PyObject *axis(PyObject *self, PyObject *arguments) {
    const wf_result *result = result_of(self);
    int at, which;
    if (!PyArg_ParseTuple(arguments, "ii", &at, &which)) return NULL;
    const double *edges = wf_result_edges(result, at, which);
    int bins =
        edges || wf_result_category(result, at, which, 0) ? wf_result_bins(result, at, which) : 0;
    PyObject *parts = edges ? PyBytes_FromStringAndSize((const char *)edges,
                                                        ((Py_ssize_t)bins + 1) * sizeof *edges)
                            : PyList_New(bins);
    for (int bin = 0; parts && !edges && bin < bins; bin++) {
        PyObject *name = string_of(wf_result_category(result, at, which, bin));
        if (!name || PyList_SetItem(parts, bin, name) < 0) Py_CLEAR(parts);
    }
    return Py_BuildValue("zNNN", wf_result_axis_kind(result, at, which),
                         string_of(wf_result_axis_label(result, at, which)), parts,
                         string_of(wf_result_axis_name(result, at, which)));
}

// Its bins, whether it has flow bins too, and its kind. Its edges may be millions.
static PyObject *axis_size(PyObject *self, PyObject *arguments) {
    int at, which;
    if (!PyArg_ParseTuple(arguments, "ii", &at, &which)) return NULL;
    return Py_BuildValue("iNz", wf_result_bins(result_of(self), at, which),
                         PyBool_FromLong(wf_result_edges(result_of(self), at, which) != NULL),
                         wf_result_axis_kind(result_of(self), at, which));
}

static const struct quantity {
    const char *name;
    uint64_t (*whole)(const wf_result *, int, size_t);
    wf_quantity real;
} quantities[] = {{"count", .whole = wf_result_count},
                  {"event", .whole = wf_result_event},
                  {"value", .real = WF_VALUES},
                  {"variance", .real = WF_VARIANCES},
                  {"error", .real = WF_ERRORS},
                  {"weight", .real = WF_WEIGHTS},
                  {"squared_weight", .real = WF_SQUARED_WEIGHTS},
                  {0}};

// One quantity of every cell, as a bytearray of 64-bit numbers.
static PyObject *cells(PyObject *self, PyObject *arguments) {
    const wf_result *result = result_of(self);
    int at;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "is", &at, &name)) return NULL;
    const struct quantity *wanted = quantities;
    while (wanted->name && strcmp(wanted->name, name) != 0) wanted++;
    if (!wanted->name) return PyErr_Format(PyExc_KeyError, "%s", name);
    size_t count = wf_result_cells(result, at);
    PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(double)));
    void *room = array ? PyByteArray_AsString(array) : NULL;
    if (room && !wanted->whole) wf_result_array(result, at, wanted->real, room);
    for (size_t cell = 0; room && wanted->whole && cell < count; cell++)
        ((uint64_t *)room)[cell] = wanted->whole(result, at, cell);
    return array;
}

// The name, the type and the values, as a bytearray, of a column of items; None past the last.
static PyObject *item_column(PyObject *self, PyObject *arguments) {
    const wf_result *result = result_of(self);
    int at, column;
    wf_item_column about;
    if (!PyArg_ParseTuple(arguments, "ii", &at, &column)) return NULL;
    if (!wf_result_item_column(result, at, column, &about, NULL)) Py_RETURN_NONE;
    size_t size = wf_result_items(result, at) * about.size;
    PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (array) wf_result_item_column(result, at, column, NULL, PyByteArray_AsString(array));
    return Py_BuildValue("NiN", string_of(about.name), (int)about.type, array);
}

static PyObject *exact(PyObject *self, PyObject *arguments) {
    int at;
    uint64_t cell;
    if (!PyArg_ParseTuple(arguments, "iO&", &at, to_count, &cell)) return NULL;
    return exact_at(result_of(self), at, cell);
}

static PyObject *render(PyObject *self, PyObject *arguments) {
    const char *extension;
    if (!PyArg_ParseTuple(arguments, "s", &extension)) return NULL;
    char *bytes;
    size_t size;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_result_render(result_of(self), extension, &bytes, &size, &err);
    PyEval_RestoreThread(thread);
    if (status) return raise_failure(status, &err);
    PyObject *copy = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    wf_text_free(bytes);
    return copy;
}

static PyObject *to_bytes(PyObject *self, PyObject *unused) {
    (void)unused;
    char *bytes;
    size_t size;
    wf_error err;
    wf_status status = wf_result_to_bytes(result_of(self), &bytes, &size, &err);
    if (status) return raise_failure(status, &err);
    PyObject *copy = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    wf_text_free(bytes);
    return copy;
}

static PyObject *draw(PyObject *self, PyObject *arguments) {
    int at;
    if (!PyArg_ParseTuple(arguments, "i", &at)) return NULL;
    char *text = NULL;
    wf_error err;
    wf_status status = wf_result_draw(result_of(self), at, &text, &err);
    return text_or_failure(status, text, &err);
}

static PyObject *save(PyObject *self, PyObject *arguments) {
    const char *path;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "yI", &path, &flags)) return NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_result_save_with(result_of(self), path, flags, &err);
    PyEval_RestoreThread(thread);
    return none_or_failure(status, &err);
}

static PyObject *missing(PyObject *self, PyObject *unused) {
    (void)unused;
    wf_error err;
    wf_status status = wf_result_check_complete(result_of(self), &err);
    return status == WF_EDATA ? string_of(err.message) : none_or_failure(status, &err);
}

static PyObject *copy(PyObject *self, PyObject *unused) {
    (void)unused;
    wf_result *twin = NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_result_copy(result_of(self), &twin, &err);
    PyEval_RestoreThread(thread);
    return wrap_result(status, twin, &err);
}

// The name and the scale of each sample.
static PyObject *samples(PyObject *self, PyObject *unused) {
    (void)unused;
    const wf_result *result = result_of(self);
    PyObject *all = PyList_New(0);
    for (int i = 0; all && wf_result_sample(result, i); i++) {
        PyObject *pair = Py_BuildValue("sd", wf_result_sample_name(result, i),
                                       wf_result_sample_scale(result, i));
        if (!pair || PyList_Append(all, pair) < 0) Py_CLEAR(all);
        Py_XDECREF(pair);
    }
    return all;
}

static PyObject *sample(PyObject *self, PyObject *arguments) {
    int at;
    if (!PyArg_ParseTuple(arguments, "i", &at)) return NULL;
    const wf_result *found = wf_result_sample(result_of(self), at);
    if (!found) return PyErr_Format(PyExc_IndexError, "%d", at);
    wf_result *twin = NULL;
    wf_error err;
    wf_status status = wf_result_copy(found, &twin, &err);
    return wrap_result(status, twin, &err);
}

static PyObject *split(PyObject *self, PyObject *arguments) {
    const char *pattern;
    if (!PyArg_ParseTuple(arguments, "s", &pattern)) return NULL;
    wf_result *pieces = NULL;
    wf_error err;
    wf_status status = wf_result_split(result_of(self), pattern, &pieces, &err);
    return wrap_result(status, pieces, &err);
}

// Changes the result, so it is only for a copy that nothing else has seen yet.
static PyObject *absorb(PyObject *self, PyObject *arguments) {
    PyObject *other;
    if (!PyArg_ParseTuple(arguments, "O!", result_type, &other)) return NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_result_merge(((result_object *)self)->result, result_of(other), &err);
    PyEval_RestoreThread(thread);
    return none_or_failure(status, &err);
}

PyObject *load_result(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path)) return NULL;
    wf_result *result = NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_result_load(path, &result, &err);
    PyEval_RestoreThread(thread);
    return wrap_result(status, result, &err);
}

PyObject *parse_result(PyObject *module, PyObject *json) {
    (void)module;
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(json, &text, &size) < 0) return NULL;
    wf_result *result = NULL;
    wf_error err;
    wf_status status = wf_result_from_bytes(text, (size_t)size, &result, &err);
    return wrap_result(status, result, &err);
}

// Takes a tuple of (Result, factor).
PyObject *add_results(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *terms;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &terms)) return NULL;
    size_t count = (size_t)PyTuple_Size(terms), taken = 0;
    const wf_result **results = PyMem_Calloc(count + 1, sizeof(wf_result *));
    double *factors = PyMem_Calloc(count + 1, sizeof *factors);
    if (!results || !factors) PyErr_NoMemory();
    for (PyObject *term; results && factors && taken < count; taken++) {
        if (!PyArg_ParseTuple(PyTuple_GetItem(terms, (Py_ssize_t)taken), "O!d", result_type, &term,
                              &factors[taken]))
            break;
        results[taken] = result_of(term);
    }
    wf_result *sum = NULL;
    wf_error err;
    bool ready = !PyErr_Occurred();
    wf_status status = ready ? wf_result_add(results, factors, NULL, count, &sum, &err) : WF_OK;
    PyMem_Free(results);
    PyMem_Free(factors);
    return ready ? wrap_result(status, sum, &err) : NULL;
}

static PyMethodDef methods[] = {{"scalar", scalar, METH_O, NULL},
                                {"summary", summary, METH_NOARGS, NULL},
                                {"digest", digest, METH_NOARGS, NULL},
                                {"output", output, METH_VARARGS, NULL},
                                {"axis", axis, METH_VARARGS, NULL},
                                {"cells", cells, METH_VARARGS, NULL},
                                {"derivatives", result_derivatives, METH_VARARGS, NULL},
                                {"varied", result_varied, METH_NOARGS, NULL},
                                {"find", find, METH_VARARGS, NULL},
                                {"exact", exact, METH_VARARGS, NULL},
                                {"item_column", item_column, METH_VARARGS, NULL},
                                {"render", render, METH_VARARGS, NULL},
                                {"to_bytes", to_bytes, METH_NOARGS, NULL},
                                {"axis_size", axis_size, METH_VARARGS, NULL},
                                {"draw", draw, METH_VARARGS, NULL},
                                {"save", save, METH_VARARGS, NULL},
                                {"missing", missing, METH_NOARGS, NULL},
                                {"copy", copy, METH_NOARGS, NULL},
                                {"samples", samples, METH_NOARGS, NULL},
                                {"sample", sample, METH_VARARGS, NULL},
                                {"split", split, METH_VARARGS, NULL},
                                {"absorb", absorb, METH_VARARGS, NULL},
                                {0}};
static PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
PyType_Spec result_spec = {"warpfold._core.Result", sizeof(result_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
