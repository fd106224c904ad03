// thread.c: starts threads, and tells the time.
#include "base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/state.h"

// The interpreter and the compiler recurse as deep as a kernel nests, and generated code keeps a
// gang's variables on the stack. Only the pages that are touched cost memory.
enum { STACK_BYTES = 64 << 20 };

typedef struct errand {
    void *(*function)(void *), *argument;
} errand;

static void *begin(void *argument) {
    WF_IN_STANDARD_STATE;
    errand own = *(errand *)argument;
    free(argument);
    return own.function(own.argument);
}

wf_status wf_thread_start(pthread_t *thread, void *(*function)(void *), void *argument,
                          wf_error *err) {
    errand *first = malloc(sizeof *first);
    if (!first) return wf_out_of_memory(err);
    *first = (errand){function, argument};
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (!failure) {
        failure = pthread_attr_setstacksize(&attributes, STACK_BYTES);
        if (!failure) failure = pthread_create(thread, &attributes, begin, first);
        pthread_attr_destroy(&attributes);
    }
    if (!failure) return WF_OK;
    free(first);
    return wf_fail(err, WF_ENOMEM, "cannot start a thread: %s", strerror(failure));
}

typedef struct shared_work {
    wf_indexed_work *work;
    void *context;
    int count;
    atomic_int next, failure;
    wf_error *err;
    pthread_mutex_t lock; // guards a failure
    int failed;
} shared_work;

static void *take_work(void *argument) {
    shared_work *shared = argument;
    for (int index; !shared->failure && (index = shared->next++) < shared->count;) {
        wf_error err;
        wf_status status = shared->work(shared->context, index, &err);
        if (!status) continue;
        pthread_mutex_lock(&shared->lock);
        if (index < shared->failed)
            shared->failure = wf_fail(shared->err, status, "%s", err.message);
        if (index < shared->failed) shared->failed = index;
        pthread_mutex_unlock(&shared->lock);
    }
    return NULL;
}

// The work can do without threads that the system refuses.
wf_status wf_in_parallel(int count, int threads, wf_indexed_work *work, void *context,
                         wf_error *err) {
    shared_work shared = {work, context, count, 0, WF_OK, err, PTHREAD_MUTEX_INITIALIZER, count};
    int wanted = (threads < count ? threads : count) - 1, started = 0;
    pthread_t *helpers = wanted > 0 ? calloc((size_t)wanted, sizeof *helpers) : NULL;
    while (helpers && started < wanted &&
           wf_thread_start(&helpers[started], take_work, &shared, NULL) == WF_OK)
        started++;
    take_work(&shared);
    while (started) pthread_join(helpers[--started], NULL);
    free(helpers);
    return (wf_status)shared.failure;
}

double wf_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void wf_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    struct timespec when = {.tv_sec = (time_t)deadline};
    when.tv_nsec = (long)(1e9 * (deadline - (double)when.tv_sec));
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &when);
}
