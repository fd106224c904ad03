// module.c: the module itself, with the functions that belong to no type.
#include "core.h"

#include <pthread.h>

PyTypeObject *kernel_type, *job_type, *result_type, *view_type, *column_type;
PyObject *errors_module;
unsigned fork_count;

void *new_object(PyTypeObject *type) { return PyType_GenericAlloc(type, 0); }

void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *describe_devices(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char *text = NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_machine *machine = NULL;
    wf_status status = wf_machine_list(&machine, &err);
    if (!status) status = wf_machine_describe(machine, WF_AS_JSON, &text, &err);
    wf_machine_free(machine);
    PyEval_RestoreThread(thread);
    return text_or_failure(status, text, &err);
}

static PyObject *describe_file(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path, *tree, *csv;
    int as_inputs;
    if (!PyArg_ParseTuple(arguments, "yzzp", &path, &tree, &csv, &as_inputs)) return NULL;
    char *text = NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = wf_describe_file_of(&parquet_format, csv, path, tree,
                                           as_inputs ? WF_AS_INPUTS : WF_AS_JSON, &text, &err);
    PyEval_RestoreThread(thread);
    return text_or_failure(status, text, &err);
}

// probe(devices, budget, flags, path): returns the report as text and as JSON.
static PyObject *probe(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *devices;
    double budget;
    string path;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "zdIO&", &devices, &budget, &flags, to_string, &path))
        return NULL;
    wf_machine *machine = NULL;
    char *text = NULL, *json = NULL;
    wf_error err;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = path.text ? wf_check_path(WF_SAVED_MACHINE, path.text, flags, &err) : WF_OK;
    if (!status) status = wf_machine_probe(devices, budget, NULL, NULL, &machine, &err);
    if (!status && path.text) status = wf_machine_save_with(machine, path.text, flags, &err);
    if (!status) status = wf_machine_describe(machine, WF_AS_UNICODE, &text, &err);
    if (!status) status = wf_machine_describe(machine, WF_AS_JSON, &json, &err);
    PyEval_RestoreThread(thread);
    PyObject *found = status ? raise_failure(status, &err)
                             : Py_BuildValue("NN", string_of(text), string_of(json));
    wf_text_free(text);
    wf_text_free(json);
    wf_machine_free(machine);
    release_string(&path);
    return found;
}

static PyMethodDef functions[] = {{"describe_devices", describe_devices, METH_NOARGS, NULL},
                                  {"describe_file", describe_file, METH_VARARGS, NULL},
                                  {"read_file", read_file, METH_VARARGS, NULL},
                                  {"probe", probe, METH_VARARGS, NULL},
                                  {"write_query", write_query, METH_VARARGS, NULL},
                                  {"load_result", load_result, METH_VARARGS, NULL},
                                  {"parse_result", parse_result, METH_O, NULL},
                                  {"add_results", add_results, METH_VARARGS, NULL},
                                  {"arrow_format", arrow_format, METH_O, NULL},
                                  {0}};

static void count_fork(void) { fork_count++; }

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **out) {
    *out = (PyTypeObject *)PyType_FromSpec(spec);
    return *out && PyModule_AddType(module, *out) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "warpfold._core", .m_size = -1,
                                     .m_methods = functions};
    errors_module = PyImport_ImportModule("warpfold.errors");
    PyObject *module = errors_module ? PyModule_Create(&definition) : NULL;
    if (module && add_type(module, &kernel_spec, &kernel_type) &&
        add_type(module, &job_spec, &job_type) && add_type(module, &result_spec, &result_type) &&
        add_type(module, &view_spec, &view_type) &&
        add_type(module, &workspace_spec, &(PyTypeObject *){NULL}) &&
        add_type(module, &column_spec, &column_type) &&
        PyModule_AddStringConstant(module, "version", wf_version()) == 0) {
        pthread_atfork(NULL, NULL, count_fork);
        return module;
    }
    Py_XDECREF(module);
    return NULL;
}
