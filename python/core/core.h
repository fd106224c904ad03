// core.h: what the files of the extension module warpfold._core share.
//
// It uses Python's stable ABI, and the library through warpfold.h alone. Python code does all that
// is not on the path of a small, repeated call.
#ifndef WARPFOLD_PYTHON_CORE_H
#define WARPFOLD_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "warpfold.h"

enum { MOST_DIMENSIONS = 8 };

typedef struct kernel_object {
    PyObject base;
    wf_kernel *kernel;
} kernel_object;

typedef struct result_object {
    PyObject base;
    wf_result *result;
} result_object;

// Someone else's array, which it keeps alive.
typedef struct view_object {
    PyObject base;
    Py_buffer buffer; // its `obj` is NULL if the array came through DLPack
    PyObject *capsule;
    const void *values;
    wf_type type;
    wf_memory memory;
    int rank;
    int64_t shape[MOST_DIMENSIONS];
    uint64_t count;
    bool read_only, strided;
    bool any_layout;                  // then only `strides` tells it
    int64_t strides[MOST_DIMENSIONS]; // in bytes
    int64_t stride;                   // of the first dimension, in bytes; the others are in C order
} view_object;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): set once, on import
extern PyTypeObject *kernel_type, *job_type, *result_type, *view_type, *column_type;
extern PyType_Spec kernel_spec, job_spec, result_spec, view_spec, column_spec, workspace_spec;
extern PyObject *errors_module; // warpfold.errors
extern unsigned fork_count;     // how many forks lie between this process and the first
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

// module.c

void *new_object(PyTypeObject *); // zeroed
void free_object(PyObject *);

// column.c

// Takes over the column. Returns the number of rows, the values, and the offsets or None.
PyObject *wrap_column(wf_rows_column *, const wf_declaration *field);

// convert.c

// Raises the exception for a status, and returns NULL.
PyObject *raise_failure(wf_status, const wf_error *);
PyObject *raise_message(wf_status, const char *);
PyObject *none_or_failure(wf_status, const wf_error *);
PyObject *text_or_failure(wf_status, char *text, const wf_error *); // frees the text
PyObject *string_of(const char *text);                              // None for NULL
int warn_user(const char *message);

// Converters for "O&". A string is bytes, or a str in the file system's encoding, or None for NULL.
typedef struct string {
    PyObject *owner;
    const char *text;
} string;

int to_string(PyObject *, void *); // release_string it
void release_string(string *);
int to_count(PyObject *, void *out);

// A tuple of bytes as an array that ends in NULL. PyMem_Free it.
const char **strings_of(PyObject *tuple);

// result.c

PyObject *wrap_result(wf_status, wf_result *, const wf_error *); // takes over the result
PyObject *load_result(PyObject *module, PyObject *arguments);
PyObject *parse_result(PyObject *module, PyObject *json);
PyObject *add_results(PyObject *module, PyObject *arguments);

// kernel.c

PyObject *write_query(PyObject *module, PyObject *arguments);

// parquet.c

extern const wf_file_format parquet_format;
PyObject *read_file(PyObject *module, PyObject *arguments);

// view.c

// A view of a numpy.ndarray on the host, if it can be read as it lies and has the declaration's
// dimensions after `leading` others. Otherwise NULL, with no exception.
view_object *view_if_plain(PyObject *array, const wf_declaration *, int leading);

PyObject *arrow_format(PyObject *module, PyObject *capsule);

// derivatives.c
PyObject *result_derivatives(PyObject *self, PyObject *arguments);
PyObject *result_varied(PyObject *self, PyObject *unused);

#endif
