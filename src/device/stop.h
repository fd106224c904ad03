// stop.h: the reasons to stop a compiler that is at work.
#ifndef WF_DEVICE_STOP_H
#define WF_DEVICE_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

// Either may be NULL.
typedef struct wf_stop_flags {
    const atomic_bool *cancelled; // the job is
    const atomic_bool *abandoned; // no one wants the code any more
} wf_stop_flags;

static inline bool wf_should_stop(const wf_stop_flags *stop) {
    return stop && ((stop->cancelled && *stop->cancelled) || (stop->abandoned && *stop->abandoned));
}

#endif
