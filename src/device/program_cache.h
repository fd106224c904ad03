// program_cache.h: keeps all that a plan needs of lowering, so that a warm run lowers nothing.
#ifndef WF_DEVICE_PROGRAM_CACHE_H
#define WF_DEVICE_PROGRAM_CACHE_H

#include "device/backend.h"

// Gives a plan its program and its packer, which lie in its `entry`. If they are not in the cache,
// that stays empty under WF_ONLY_IF_CACHED. Otherwise *fresh is set: store it once it has code.
wf_status wf_plan_find_program(wf_plan *, const wf_recipe *, wf_compile_mode, wf_cache_key *key,
                               bool *fresh, wf_error *err);

#endif
