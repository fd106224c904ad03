// wisdom.h: remembers the fastest schedule found or forecast for a kernel on a device.
//
// The key holds the kernel, the device, its driver and compiler and the size of the job, so a
// change to any of them forgets the winner. That costs only time.
#ifndef WF_PLAN_WISDOM_H
#define WF_PLAN_WISDOM_H

#include "device/device.h"

// Jobs share a winner if their numbers of events have as many hexadecimal digits, or are all of
// 2^28 and more. This returns false if the cache does not keep it.
bool wf_wisdom_store(const wf_device *, const wf_module *, uint64_t events, const wf_schedule *);

// Returns false, and leaves *out as it is, if there is no winner.
bool wf_wisdom_recall(const wf_device *, const wf_module *, uint64_t events, wf_schedule *out);

// The same for the schedule that a forecast chose, which jobs of all sizes share.
void wf_wisdom_store_default(const wf_device *, const wf_module *, const wf_schedule *);
bool wf_wisdom_recall_default(const wf_device *, const wf_module *, wf_schedule *out);

// Notes that a job has ended while its code for a device was being compiled. Returns how many have
// before.
unsigned wf_wisdom_count_unfinished(const char *device, const wf_module *);

#endif
