// convert.h: changes the type or the byte order of many values at once.
//
// Nothing here needs aligned input.
#ifndef WF_DATA_CONVERT_H
#define WF_DATA_CONVERT_H

#include "base/text.h"
#include "data/type.h"

// Converts values until one would change, and returns how many came before it: `count` if all fit.
// NaN fits both floating types, -0.0 fits the integers, and a stored bool is true unless it is 0.
size_t wf_convert(wf_type to, void *into, wf_type from, const void *values, size_t count);

// Whether values are already what a kernel may be given: aligned and, if bools, 0 or 1.
bool wf_values_are_canonical(wf_type, const void *values, size_t count);

// Reverses the bytes of each value of `size` bytes (1, 2, 4 or 8). `into` may equal `values`, and
// otherwise must not overlap them.
void wf_swap_bytes(void *into, const void *values, size_t count, size_t size);

// Copies `count` items of `size` bytes. The steps are the bytes from one item to the next.
void wf_copy_strided(void *into, int64_t into_step, const void *from, int64_t from_step,
                     size_t count, size_t size);

// Copies items of `size` bytes, but puts `fallback` for each whose bit in `valid`, counted from bit
// `first`, is clear. Returns how many those are. `into` may equal `from`.
size_t wf_copy_present(void *into, const void *from, size_t count, size_t size,
                       const uint8_t *valid, size_t first, const void *fallback);

// Widens IEEE 754 numbers of 16 bits.
void wf_widen_halves(float *into, const void *halves, size_t count);

// The most items in any of the lists that `lists` + 1 offsets describe.
int32_t wf_longest_list(const int32_t *offsets, size_t lists);

// Element `index` as text for a message.
wf_number_text wf_format_value(wf_type, const void *values, size_t index);

#endif
