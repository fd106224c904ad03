// hunch.h: orders a search by what is known of the device, since its budget may end at any time.
//
// A wrong hunch costs a little time. It never takes a schedule out of the space.
#ifndef WF_TUNE_HUNCH_H
#define WF_TUNE_HUNCH_H

#include "probe/profile.h"
#include "tune/search.h"

// `table_bytes` is the size of the kernel's largest table.
void wf_follow_hunches(wf_search_space *, const wf_profile *, double table_bytes);

#endif
