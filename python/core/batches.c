// batches.c: the method of a Job that runs an iterator's batches where they lie.
#include "job.h"

#include <time.h>

enum { LARGE_BATCH = 1 << 20, MOST_SLOW_BATCHES = 8 }; // the first in bytes
static const double copy_overhead = 5e-6;              // seconds for each batch

typedef struct feed {
    job_object *job;
    PyObject *batches;
    PyObject *views; // of the batch that is running
    PyObject *left;  // a batch that was taken but not run, or NULL
    double seconds_per_byte, due;
    int slow; // how many in a row have ended after they were due
} feed;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool take_batch(feed *f) {
    PyObject *batch = PyErr_CheckSignals() ? NULL : PyIter_Next(f->batches);
    PyObject *views = batch ? job_set_plain_columns((PyObject *)f->job, batch) : NULL;
    if (!views || views == Py_None) {
        Py_XDECREF(views);
        f->left = batch;
        return false;
    }
    Py_DECREF(batch);
    Py_XDECREF(f->views);
    f->views = views;
    Py_ssize_t bytes = 0;
    for (Py_ssize_t i = 0; i < PyList_Size(views); i++)
        bytes += ((view_object *)PyList_GetItem(views, i))->buffer.len;
    f->due = bytes > LARGE_BATCH ? 0 : now() + copy_overhead + f->seconds_per_byte * (double)bytes;
    return true;
}

static int next_batch(void *context) {
    feed *f = context;
    f->slow = f->due > 0 && now() > f->due ? f->slow + 1 : 0;
    if (f->slow == MOST_SLOW_BATCHES || f->job->raised) return 0;
    PyEval_RestoreThread(f->job->thread);
    bool more = take_batch(f);
    f->job->raised = PyErr_Occurred() != NULL;
    PyEval_SaveThread();
    return more;
}

// run_batches(iterator, seconds_per_byte): runs the job's columns, and then batches for as long as
// they are plain, and large or quicker than that. Returns the result, and any batch that is left.
PyObject *job_run_batches(PyObject *self, PyObject *arguments) {
    feed f = {.job = (job_object *)self};
    if (!PyArg_ParseTuple(arguments, "Od", &f.batches, &f.seconds_per_byte)) return NULL;
    if (!PyIter_Check(f.batches)) return PyErr_Format(PyExc_TypeError, "it takes an iterator");
    wf_result *result = NULL;
    wf_error err;
    begin_work(f.job);
    wf_status status = wf_job_run_batches(f.job->job, next_batch, &f, &result, &err);
    PyObject *found = NULL;
    if (end_work(f.job, status, &err)) {
        found = Py_BuildValue(f.left ? "N(O)" : "N()", wrap_result(WF_OK, result, NULL), f.left);
    } else {
        wf_result_free(result);
    }
    Py_XDECREF(f.views);
    Py_XDECREF(f.left);
    return found;
}
