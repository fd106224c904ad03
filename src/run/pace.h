// pace.h: sizes the slices of a job from the speed at which a plan has been seen to run.
#ifndef WF_RUN_PACE_H
#define WF_RUN_PACE_H

#include "device/device.h"

// How long a job must have run before much is staked on its measured rate.
#define WF_SETTLING_SECONDS 0.015

typedef struct wf_pace {
    uint64_t granule; // the fewest events that keep the device busy
    double target;    // the seconds that a slice should take
    double rate;      // events a second on one queue; 0 until it is measured
    uint64_t largest; // the largest slice measured
    uint64_t slices;
} wf_pace;

wf_pace wf_pace_of(const wf_device_info *, const wf_plan *);
void wf_pace_forget(wf_pace *);
void wf_pace_measure(wf_pace *, uint64_t events, double seconds);

// How many events to take next, when a fair share of those that remain is `share`.
uint64_t wf_pace_slice(const wf_pace *, uint64_t share);

// Counts a slice, and says whether it is worth stalling a GPU to time it.
bool wf_pace_wants_timing(wf_pace *, uint64_t events);

#endif
