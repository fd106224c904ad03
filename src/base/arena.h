// arena.h: memory that is allocated piece by piece and freed at once.
#ifndef WF_BASE_ARENA_H
#define WF_BASE_ARENA_H

#include <setjmp.h>
#include <stddef.h>

// Starts zeroed. Compiler passes allocate too often to check each call, so while `on_failure` is
// set a failed allocation jumps there. Otherwise it returns NULL.
typedef struct wf_arena {
    struct wf_arena_page *page, *borrowed;
    size_t used;  // of the newest page
    size_t total; // of all pages
    jmp_buf *on_failure;
} wf_arena;

// Zeroed room for `count` items, aligned for any type.
void *wf_arena_alloc(wf_arena *, size_t count, size_t size);
#define WF_NEW(arena, type, count) ((type *)wf_arena_alloc(arena, count, sizeof(type)))

// A copy of `size` bytes, followed by a NUL.
void *wf_arena_copy(wf_arena *, const void *bytes, size_t size);

// Returns an array that holds `items` and has room for one more. Use it for every append to an
// array that began as NULL: the capacity is implied by `count`.
void *wf_arena_grow(wf_arena *, void *items, size_t count, size_t size);

// Appends to such an array. Only for arenas with `on_failure` set.
#define WF_PUSH(arena, items, count, item)                                    \
    ((items) = wf_arena_grow(arena, items, (size_t)(count), sizeof *(items)), \
     (items)[(count)++] = (item))

// Keeps all that the lender holds now until this arena, too, is released. An arena borrows once.
// Any number of threads may borrow from an arena that no one is changing.
void wf_arena_borrow(wf_arena *, const wf_arena *lender);

void wf_arena_release(wf_arena *);

#endif
