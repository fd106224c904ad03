// mask.h: luminosity masks as tables, and their JSON: {"RUN": [[FIRST, LAST], ...], ...}.
#ifndef WF_SOURCE_MASK_H
#define WF_SOURCE_MASK_H

#include "base/arena.h"
#include "io/input_file.h"

// Gives rows of (run, first, last) in order, with ranges that overlap or touch joined. They lie in
// the arena, which must have `on_failure` set.
wf_status wf_mask_read(const wf_input_file *, wf_arena *, const uint32_t **rows, size_t *count,
                       wf_error *err);

// Sorts such rows in place, and joins those that overlap. Rows that are in order stay as they are.
wf_status wf_mask_sort(uint32_t *rows, size_t *count, wf_error *err);

#endif
