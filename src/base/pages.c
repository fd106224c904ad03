// pages.c: memory by the page, straight from the system.
#include "base/pages.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, LARGE_ARRAY = 512 << 10 };

void *wf_pages_map(size_t size) {
    void *pages = mmap(NULL, size ? size : 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void wf_pages_unmap(void *pages, size_t size) {
    if (pages) munmap(pages, size ? size : 1);
}

static size_t in_huge_pages(size_t size) { return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE; }

void *wf_array_new(size_t size) {
    if (size < LARGE_ARRAY) return calloc(size ? size : 1, 1);
    size = in_huge_pages(size);
    char *pages = wf_pages_map(size + HUGE_PAGE);
    if (!pages) return NULL;
    size_t before = -(uintptr_t)pages % HUGE_PAGE;
    if (before) munmap(pages, before);
    munmap(pages + before + size, HUGE_PAGE - before);
    return pages + before;
}

void wf_array_free(void *array, size_t size) {
    if (size < LARGE_ARRAY) {
        free(array);
    } else {
        wf_pages_unmap(array, in_huge_pages(size));
    }
}

void *wf_array_grow(void *array, size_t size, size_t larger) {
    void *grown = wf_array_new(larger);
    if (!grown || !array) return grown;
    if (size >= LARGE_ARRAY && mremap(array, in_huge_pages(size), in_huge_pages(size),
                                      MREMAP_MAYMOVE | MREMAP_FIXED, grown) == grown)
        return grown;
    wf_array_expect_dense(grown, larger);
    memcpy(grown, array, size);
    wf_array_free(array, size);
    return grown;
}

void wf_array_forget(void *array, size_t size, size_t wanted) {
    size_t kept = in_huge_pages(wanted);
    if (size >= LARGE_ARRAY && kept < size)
        madvise((char *)array + kept, size - kept, MADV_DONTNEED);
}

void wf_pages_expect_dense(void *bytes, size_t size) {
    size_t before = -(uintptr_t)bytes % HUGE_PAGE;
    if (bytes && size >= before + HUGE_PAGE)
        madvise((char *)bytes + before, (size - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

void wf_array_expect_dense(void *array, size_t size) {
    if (size >= LARGE_ARRAY) wf_pages_expect_dense(array, in_huge_pages(size));
}

// ---- Recycling. A spare's first word is its size. There is no lock, so a fork does no harm.

enum { PAGE = 4096, SPARES = 16, LEAST_SPARE = 16 << 10, LARGEST_SPARE = 16 << 20 };

static _Atomic(size_t *) spares[SPARES];
static atomic_int recyclers;
static atomic_uint turn;

static void replace_spare(unsigned place, size_t *spare) {
    size_t *old = atomic_exchange(&spares[place % SPARES], spare);
    if (old) wf_array_free(old, *old);
}

void *wf_array_new_unset(size_t size) {
    for (unsigned i = 0; i < SPARES; i++) {
        size_t *spare = atomic_exchange(&spares[i], NULL);
        if (spare && *spare == size) return spare;
        if (spare) replace_spare(i, spare);
    }
    char *array = wf_array_new(size);
    wf_array_expect_dense(array, size);
    for (size_t at = 0; array && at < size; at += PAGE) ((volatile char *)array)[at] = 0;
    return array;
}

void wf_array_retire(void *array, size_t size) {
    if (!array || size < LEAST_SPARE || size > LARGEST_SPARE || !atomic_load(&recyclers)) {
        wf_array_free(array, size);
        return;
    }
    *(size_t *)array = size;
    replace_spare(atomic_fetch_add(&turn, 1), array);
}

void wf_start_recycling(void) { atomic_fetch_add(&recyclers, 1); }

void wf_stop_recycling(void) {
    if (atomic_fetch_sub(&recyclers, 1) > 1) return;
    for (unsigned i = 0; i < SPARES; i++) replace_spare(i, NULL);
}
