// pages.h: zeroed memory that takes neither room nor time until it is touched.
#ifndef WF_BASE_PAGES_H
#define WF_BASE_PAGES_H

#include <stddef.h>

// Returns NULL if there is none. The size may be 0.
void *wf_pages_map(size_t size);
void wf_pages_unmap(void *pages, size_t size);

// The same for an array of any size. A small one comes from the heap, and has malloc's alignment.
void *wf_array_new(size_t size);
void wf_array_free(void *array, size_t size);

// As realloc, but what it adds is zeroed. The array may be NULL if its size is 0.
void *wf_array_grow(void *array, size_t size, size_t larger);

// Says that only its first bytes are still wanted, so that the system may take the rest back.
void wf_array_forget(void *array, size_t size, size_t wanted);

// For an array that is about to be written in full, and so need not be zeroed. Its pages are in
// place. While anyone is recycling, a few arrays that were retired, and not freed, serve again.
void *wf_array_new_unset(size_t size);
void wf_array_retire(void *array, size_t size);
void wf_start_recycling(void);
void wf_stop_recycling(void);

// These say that much of it will be written, so that the system may give it huge pages. The first
// takes any memory.
void wf_pages_expect_dense(void *bytes, size_t size);
void wf_array_expect_dense(void *array, size_t size);

#endif
