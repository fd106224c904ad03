// ranges.c: a sorted array, since the lists are short and mostly grow at the end.
#include "exec/ranges.h"

#include <stdlib.h>
#include <string.h>

wf_status wf_ranges_add(wf_ranges *ranges, wf_range range, wf_error *err) {
    if (range.begin >= range.end) return WF_OK;
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 4;
        wf_range *grown = realloc(ranges->at, capacity * sizeof *grown);
        if (!grown) return wf_out_of_memory(err);
        ranges->at = grown;
        ranges->capacity = capacity;
    }
    size_t place = ranges->count++;
    for (; place && ranges->at[place - 1].begin > range.begin; place--)
        ranges->at[place] = ranges->at[place - 1];
    ranges->at[place] = range;
    return WF_OK;
}

wf_range wf_ranges_take(wf_ranges *ranges, uint64_t end) {
    wf_range *first = ranges->at, taken = {first->begin, wf_smaller(end, first->end)};
    first->begin = taken.end;
    if (first->begin == first->end) memmove(first, first + 1, --ranges->count * sizeof *first);
    return taken;
}

void wf_ranges_release(wf_ranges *ranges) {
    free(ranges->at);
    *ranges = (wf_ranges){0};
}
