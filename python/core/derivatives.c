// derivatives.c: the methods of Job and Result that are about derivatives.
#include "job.h"

// set_derivatives(order, names)
PyObject *job_set_derivatives(PyObject *self, PyObject *arguments) {
    int order;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "iO!", &order, &PyTuple_Type, &given)) return NULL;
    Py_ssize_t count = PyTuple_Size(given), taken = 0;
    const char **names = PyMem_Calloc((size_t)count + 1, sizeof *names);
    if (!names) return PyErr_NoMemory();
    while (taken < count && PyArg_Parse(PyTuple_GetItem(given, taken), "s", &names[taken])) taken++;
    wf_error err;
    wf_status status =
        taken < count ? WF_OK : wf_job_set_derivatives(job_of(self), order, names, &err);
    PyMem_Free(names);
    return taken < count ? NULL : none_or_failure(status, &err);
}

// derivatives(output, order): a bytearray of doubles, and the numbers of components and of axes.
PyObject *result_derivatives(PyObject *self, PyObject *arguments) {
    const wf_result *result = ((result_object *)self)->result;
    int output, order;
    if (!PyArg_ParseTuple(arguments, "ii", &output, &order)) return NULL;
    size_t n = (size_t)wf_result_components(result);
    wf_error err;
    wf_status status = wf_result_derivatives(result, output, order, NULL, &err);
    if (status) return raise_failure(status, &err);
    size_t count = wf_result_cells(result, output) * n * (order == 2 ? n : 1);
    PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(double)));
    if (!array) return NULL;
    status =
        wf_result_derivatives(result, output, order, (void *)PyByteArray_AsString(array), &err);
    if (!status) return Py_BuildValue("Nni", array, (Py_ssize_t)n, wf_result_axes(result, output));
    Py_DECREF(array);
    return raise_failure(status, &err);
}

// The name and the shape of each param that was varied.
PyObject *result_varied(PyObject *self, PyObject *unused) {
    (void)unused;
    const wf_result *result = ((result_object *)self)->result;
    PyObject *all = PyList_New(0);
    for (int first = 0, width; all && first < wf_result_components(result); first += width) {
        int32_t extents[WF_MOST_EXTENTS];
        int rank = wf_result_param_shape(result, first, extents);
        PyObject *shape = PyTuple_New(rank);
        width = 1;
        for (int i = 0; shape && i < rank; i++) {
            PyObject *extent = PyLong_FromLong(extents[i]);
            if (!extent || PyTuple_SetItem(shape, i, extent) < 0) Py_CLEAR(shape);
            width *= extents[i];
        }
        const char *name = wf_result_component(result, first);
        size_t size = rank ? strcspn(name, "[") : strlen(name);
        PyObject *pair = Py_BuildValue("s#N", name, (Py_ssize_t)size, shape);
        if (!pair || PyList_Append(all, pair) < 0) Py_CLEAR(all);
        Py_XDECREF(pair);
    }
    return all;
}
