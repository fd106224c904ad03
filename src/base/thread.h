// thread.h: threads with room on their stacks, and the clock that they wait by.
#ifndef WF_BASE_THREAD_H
#define WF_BASE_THREAD_H

#include <pthread.h>

#include "base/error.h"

wf_status wf_thread_start(pthread_t *, void *(*function)(void *), void *argument, wf_error *err);

// Calls `work` with each index below `count`, on the caller's thread and up to `threads` - 1 more.
// After a failure no further call starts, and the failure of the lowest index is returned.
typedef wf_status wf_indexed_work(void *context, int index, wf_error *err);
wf_status wf_in_parallel(int count, int threads, wf_indexed_work *work, void *context, wf_error *);

// Seconds on a clock that never jumps.
double wf_now(void);

// Waits as pthread_cond_wait does, but not beyond `deadline`, a time from wf_now.
void wf_wait_until(pthread_cond_t *, pthread_mutex_t *, double deadline);

#endif
