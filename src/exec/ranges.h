// ranges.h: a rising list of ranges of events that do not overlap.
#ifndef WF_EXEC_RANGES_H
#define WF_EXEC_RANGES_H

#include "base/small.h"
#include "result/result.h"

// Starts zeroed. Ranges that touch stay apart, so whatever is taken lies within one that was added.
typedef struct wf_ranges {
    wf_range *at;
    size_t count, capacity;
} wf_ranges;

static inline uint64_t wf_range_size(wf_range range) { return range.end - range.begin; }

// UINT64_MAX if there is none.
static inline uint64_t wf_ranges_first_event(const wf_ranges *ranges) {
    return ranges->count ? ranges->at->begin : UINT64_MAX;
}

// An empty range is ignored.
wf_status wf_ranges_add(wf_ranges *, wf_range, wf_error *err);

// Removes the events before `end` from the first range, and returns them.
wf_range wf_ranges_take(wf_ranges *, uint64_t end);

void wf_ranges_release(wf_ranges *);

#endif
