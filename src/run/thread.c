// thread.c: starts threads, and tells the time.
#include "run/thread.h"

#include <string.h>
#include <time.h>

// The interpreter and the compiler recurse as deep as a kernel nests, and generated code keeps a
// gang's variables on the stack. Only the pages that are touched cost memory.
enum { STACK_BYTES = 64 << 20 };

wf_status wf_thread_start(pthread_t *thread, void *(*function)(void *), void *argument,
                          wf_error *err) {
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (!failure) {
        failure = pthread_attr_setstacksize(&attributes, STACK_BYTES);
        if (!failure) failure = pthread_create(thread, &attributes, function, argument);
        pthread_attr_destroy(&attributes);
    }
    if (failure) return wf_fail(err, WF_ENOMEM, "cannot start a thread: %s", strerror(failure));
    return WF_OK;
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
