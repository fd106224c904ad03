// parquet.c: supplies the library with Parquet, by way of warpfold._parquet. Any thread may call.
#include "core.h"

#include "arrow_abi.h"

// Turns any exception into a status, and lets go of the GIL.
static wf_status leave(PyGILState_STATE gil, wf_error *err) {
    wf_status status = WF_OK;
    if (PyErr_Occurred()) {
        bool interrupted = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
        status = interrupted                                 ? WF_ECANCELLED
                 : PyErr_ExceptionMatches(PyExc_MemoryError) ? WF_ENOMEM
                                                             : WF_EDATA;
        PyObject *type, *value, *trace;
        PyErr_Fetch(&type, &value, &trace);
        PyObject *text = value ? PyObject_Str(value) : NULL;
        const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
        if (err) snprintf(err->message, sizeof err->message, "%s", message ? message : "");
        Py_XDECREF(text);
        PyErr_Restore(type, value, trace);
        PyErr_Clear();
        if (interrupted) PyErr_SetInterrupt();
    }
    PyGILState_Release(gil);
    return status;
}

// read_file(file, at, size): the bytes of a file that the library has opened.
PyObject *read_file(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    Py_ssize_t at, size;
    if (!PyArg_ParseTuple(arguments, "Onn", &capsule, &at, &size)) return NULL;
    const wf_input_file *file = PyCapsule_GetPointer(capsule, "wf_input_file");
    PyObject *bytes = file ? PyBytes_FromStringAndSize(NULL, size) : NULL;
    if (!bytes) return NULL;
    char *into = PyBytes_AsString(bytes);
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_input_file_read(file, (uint64_t)at, (size_t)size, into, &err);
    PyEval_RestoreThread(thread);
    if (status) Py_DECREF(bytes);
    return status ? raise_failure(status, &err) : bytes;
}

// The handle is a tuple: the file's object, its schema's capsule, and the ends of its groups as
// bytes.
static wf_status open_file(void *context, const wf_input_file *file, uint64_t size,
                           wf_file_layout *out, wf_error *err) {
    (void)context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *module = PyImport_ImportModule("warpfold._parquet");
    PyObject *handle = module
                           ? PyObject_CallMethod(module, "open_file", "NK",
                                                 PyCapsule_New((void *)file, "wf_input_file", NULL),
                                                 (unsigned long long)size)
                           : NULL;
    Py_XDECREF(module);
    if (handle) {
        PyObject *ends = PyTuple_GetItem(handle, 2);
        *out = (wf_file_layout){handle,
                                PyCapsule_GetPointer(PyTuple_GetItem(handle, 1), "arrow_schema"),
                                (const uint64_t *)PyBytes_AsString(ends),
                                (size_t)PyBytes_Size(ends) / sizeof(uint64_t)};
    }
    return leave(gil, err);
}

static wf_status read_entries(void *handle, uint64_t begin, uint64_t end,
                              const char *const *columns, size_t count, struct ArrowSchema *schema,
                              struct ArrowArray *array, wf_error *err) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++)
        if (PyTuple_SetItem(names, (Py_ssize_t)i, string_of(columns[i])) < 0 || PyErr_Occurred())
            Py_CLEAR(names);
    Py_XDECREF(PyObject_CallMethod(PyTuple_GetItem(handle, 0), "export", "KKNNN",
                                   (unsigned long long)begin, (unsigned long long)end, names,
                                   PyLong_FromVoidPtr(array), PyLong_FromVoidPtr(schema)));
    return leave(gil, err);
}

static void measure(void *handle, const char *column, uint64_t *bytes, uint64_t *file_bytes) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *sizes = PyObject_CallMethod(PyTuple_GetItem(handle, 0), "measure", "s", column);
    if (sizes) PyArg_ParseTuple(sizes, "O&O&", to_count, bytes, to_count, file_bytes);
    Py_XDECREF(sizes);
    leave(gil, NULL);
}

static void close_file(void *handle) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF((PyObject *)handle);
    PyGILState_Release(gil);
}

const wf_file_format parquet_format = {
    sizeof parquet_format, "parquet",          "PAR1", .open = open_file, .read = read_entries,
    .measure = measure,    .close = close_file};
