// convert.c: carries errors, strings and counts between C and Python.
#include "core.h"

PyObject *string_of(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_message(wf_status status, const char *text) {
    static const char *const names[] = {
        [WF_EUSAGE] = "UsageError",     [WF_ECOMPILE] = "CompileError",
        [WF_EIO] = "FileError",         [WF_EDATA] = "DataError",
        [WF_EFAULT] = "EventError",     [WF_EDEVICE] = "DeviceError",
        [WF_EDECLINED] = "DeviceError", [WF_ECANCELLED] = "Cancelled",
        [WF_EINTERNAL] = "Error"};
    PyObject *message = string_of(text);
    if (!message) return NULL;
    PyObject *type = status == WF_ENOMEM ? Py_NewRef(PyExc_MemoryError)
                                         : PyObject_GetAttrString(errors_module, names[status]);
    if (type) PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_DECREF(message);
    return NULL;
}

PyObject *raise_failure(wf_status status, const wf_error *err) {
    return raise_message(status, err->message);
}

PyObject *none_or_failure(wf_status status, const wf_error *err) {
    return status ? raise_failure(status, err) : Py_NewRef(Py_None);
}

PyObject *text_or_failure(wf_status status, char *text, const wf_error *err) {
    PyObject *found = status ? raise_failure(status, err) : string_of(text);
    wf_text_free(text);
    return found;
}

int warn_user(const char *message) {
    PyObject *done = PyObject_CallMethod(errors_module, "_warn", "N", string_of(message));
    Py_XDECREF(done);
    return done ? 0 : -1;
}

void release_string(string *held) { Py_CLEAR(held->owner); }

int to_string(PyObject *given, void *opaque) {
    string *out = opaque;
    if (!given) { // a later argument was wrong
        release_string(out);
        return 1;
    }
    *out = (string){0};
    if (given == Py_None) return 1;
    if (!PyUnicode_FSConverter(given, &out->owner)) return 0;
    out->text = PyBytes_AsString(out->owner);
    return Py_CLEANUP_SUPPORTED;
}

int to_count(PyObject *given, void *out) {
    *(uint64_t *)out = PyLong_AsUnsignedLongLong(given);
    return !PyErr_Occurred();
}

const char **strings_of(PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return NULL;
    const char **strings = PyMem_Calloc((size_t)count + 1, sizeof *strings);
    if (!strings) PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&strings[i], NULL) == 0)
            continue;
        PyMem_Free(strings);
        return NULL;
    }
    return strings;
}
