// thread.h: threads with room on their stacks, and the clock that they wait by.
#ifndef WF_RUN_THREAD_H
#define WF_RUN_THREAD_H

#include <pthread.h>

#include "base/error.h"

wf_status wf_thread_start(pthread_t *, void *(*function)(void *), void *argument, wf_error *err);

// Seconds on a clock that never jumps.
double wf_now(void);

// Waits as pthread_cond_wait does, but not beyond `deadline`, a time from wf_now.
void wf_wait_until(pthread_cond_t *, pthread_mutex_t *, double deadline);

#endif
