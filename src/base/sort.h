// sort.h: sorts records of 64-bit words by their first few, as unsigned numbers.
#ifndef WF_BASE_SORT_H
#define WF_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

// As strcmp.
static inline int wf_compare_words(const uint64_t *a, const uint64_t *b, int words) {
    for (int i = 0; i < words; i++)
        if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
    return 0;
}

typedef struct wf_sorting {
    int width;     // of a record, in words
    int key_words; // the first so many decide
    size_t wanted; // all behind the first so many records may be lost
} wf_sorting;

// `spare` has room for as many records, of which there are fewer than 2^32.
void wf_sort_records(uint64_t *records, uint64_t *spare, size_t count, wf_sorting);

#endif
