// packed.h: Float16_t and Double32_t, which ROOT stores in fewer bits than they have in memory.
#ifndef WF_FORMAT_ROOT_PACKED_H
#define WF_FORMAT_ROOT_PACKED_H

#include "data/type.h"

typedef struct wf_root_packing {
    enum {
        WF_ROOT_WHOLE,     // not packed
        WF_ROOT_NARROWED,  // a double stored as a float
        WF_ROOT_SCALED,    // an integer that stands for low + integer / factor
        WF_ROOT_TRUNCATED, // a byte of exponent, then a sign and `bits` of mantissa in two bytes
    } kind;
    int bits;
    double low, factor;
} wf_root_packing;

// The packing of a Float16_t (WF_F32) or a Double32_t (WF_F64) whose title or comment may hold
// "[low,high]" or "[low,high,bits]". Returns false if the range is not understood.
bool wf_root_parse_packing(wf_type, const char *title, wf_root_packing *out);

// The bytes that one value takes in a basket.
size_t wf_root_packed_size(wf_type, const wf_root_packing *);

// Turns stored values into native ones. They may be turned in place only if they are not packed.
void wf_root_decode(wf_type, const wf_root_packing *, void *into, const uint8_t *stored,
                    size_t count);

#endif
