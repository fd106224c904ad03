// job.h: the inside of the type Job, which settings.c sets up and job.c runs.
#ifndef WARPFOLD_PYTHON_JOB_H
#define WARPFOLD_PYTHON_JOB_H

#include "core.h"

typedef struct growing_bytes {
    char *bytes;
    size_t size, capacity;
} growing_bytes;

// Python code sees to it that one thread at a time uses a job, and keeps its columns alive.
typedef struct job_object {
    PyObject base;
    wf_job *job;
    kernel_object *kernel;
    unsigned fork_count; // when it was made

    PyObject *on_iteration; // borrowed, for as long as the job integrates

    // During a run.
    PyThreadState *thread;
    PyObject *progress;     // or NULL
    growing_bytes warnings; // each ends in a NUL
    bool raised;            // an exception is waiting for the run to end
} job_object;

static inline wf_job *job_of(PyObject *self) { return ((job_object *)self)->job; }

wf_status give_view(wf_job *, const char *input, const view_object *, wf_error *);

// job.c: these let go of the GIL and take it again. The second is false if it has raised.
void begin_work(job_object *);
bool end_work(job_object *, wf_status, const wf_error *);

// batches.c
PyObject *job_run_batches(PyObject *self, PyObject *arguments);

// derivatives.c
PyObject *job_set_derivatives(PyObject *self, PyObject *arguments);

// settings.c
PyObject *job_set(PyObject *self, PyObject *arguments);
PyObject *job_set_named(PyObject *self, PyObject *arguments);
PyObject *job_set_count(PyObject *self, PyObject *arguments);
PyObject *job_set_checkpoint(PyObject *self, PyObject *arguments);
PyObject *job_set_number(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *job_set_plain_columns(PyObject *self, PyObject *data);
PyObject *job_set_column(PyObject *self, PyObject *arguments);
PyObject *job_set_arrow(PyObject *self, PyObject *arguments);
PyObject *job_set_table(PyObject *self, PyObject *arguments);
PyObject *job_set_table_columns(PyObject *self, PyObject *arguments);
PyObject *job_keep_rows(PyObject *self, PyObject *arguments);
PyObject *job_set_rows_array(PyObject *self, PyObject *arguments);

#endif
