// compiler.h: builds generated C into a shared object, with the system's compiler.
#ifndef WF_DEVICE_COMPILER_H
#define WF_DEVICE_COMPILER_H

#include "device/cache.h"
#include "device/stop.h"
#include "schedule/schedule.h"

typedef struct wf_c_compiler {
    char path[PATH_MAX];
} wf_c_compiler;

// Looks for $WARPFOLD_CC, else cc, gcc or clang, without running any.
wf_status wf_compiler_find(wf_c_compiler *, wf_error *err);

// Adds the compiler's identity, and the flags that it gets under this schedule.
void wf_compiler_identify(const wf_c_compiler *, const wf_schedule *, wf_cache_key *);

// Appends the shared object to an empty `out`. Setting *cancelled, unless that is NULL, kills the
// compiler.
wf_status wf_compiler_run(const wf_c_compiler *, const wf_schedule *, const wf_text *source,
                          const wf_stop_flags *stop, wf_text *out, wf_error *err);

#endif
