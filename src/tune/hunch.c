// hunch.c: moves to the front the choices that answer a device's weaknesses.
#include "tune/hunch.h"

#include <string.h>

enum { SLOW_DOUBLES = 8 }; // times the time of floats

static void put_first(wf_search_space *space, size_t field) {
    for (int i = 0; i < space->count; i++) {
        wf_dimension d = space->dimensions[i];
        if (d.choice->offset != field) continue;
        memmove(space->dimensions + 1, space->dimensions, (size_t)i * sizeof d);
        space->dimensions[0] = d;
    }
}

void wf_follow_hunches(wf_search_space *space, const wf_profile *profile, double table_bytes) {
    if (table_bytes > profile->caches[0].bytes) put_first(space, offsetof(wf_schedule, layout));
    if (profile->float_rate > SLOW_DOUBLES * profile->double_rate)
        put_first(space, offsetof(wf_schedule, window));
}
