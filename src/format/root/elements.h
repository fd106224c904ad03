// elements.h: the ways in which an RNTuple's pages encode numbers.
#ifndef WF_FORMAT_ROOT_ELEMENTS_H
#define WF_FORMAT_ROOT_ELEMENTS_H

#include "data/type.h"

typedef struct wf_ntuple_coding {
    enum {
        WF_NTUPLE_UNKNOWN,   // a variant's tags, or a type from a later version of the format
        WF_NTUPLE_WHOLE,     // as in memory
        WF_NTUPLE_ZIGZAG,    // the sign is the lowest bit
        WF_NTUPLE_INDEX,     // where each list ends; if split, as differences within the page
        WF_NTUPLE_BIT,       // a bool
        WF_NTUPLE_HALF,      // a float of 16 bits
        WF_NTUPLE_TRUNCATED, // the first `bits` of a float
        WF_NTUPLE_QUANTISED, // an integer that stands for low + integer * step
    } kind;
    wf_type type; // that holds every value; WF_F32 may also be decoded as WF_F64
    bool split;   // a page has all first bytes, then all second bytes, and so on
    int bits;
    double low, step;
} wf_ntuple_coding;

// The coding of a column with this type number, size and range.
wf_ntuple_coding wf_ntuple_coding_of(unsigned type_number, unsigned bits, double low, double high);

static inline uint64_t wf_ntuple_page_bytes(const wf_ntuple_coding *coding, uint64_t elements) {
    return (elements * (uint64_t)coding->bits + 7) / 8;
}

// An unpacked page. WF_BUFFER_SLACK more bytes may be read.
typedef struct wf_ntuple_elements {
    const wf_ntuple_coding *coding;
    const uint8_t *bytes;
    size_t count;
} wf_ntuple_elements;

// Decodes `count` elements from `first` on, into aligned values of `type`. An index becomes WF_U64,
// and must be decoded from its page's start.
void wf_ntuple_decode(wf_ntuple_elements, size_t first, size_t count, wf_type type, void *into);

#endif
