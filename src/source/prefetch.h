// prefetch.h: asks for the bytes of remote files well before the readers need them.
#ifndef WF_SOURCE_PREFETCH_H
#define WF_SOURCE_PREFETCH_H

#include "source/source.h"

typedef struct wf_prefetch wf_prefetch;

wf_prefetch *wf_prefetch_new(wf_source *); // NULL if memory is short
void wf_prefetch_free(wf_prefetch *);

// A reader's place, for as long as it reads.
typedef struct wf_prefetch_mark {
    uint64_t event;
    struct wf_prefetch_mark *next;
} wf_prefetch_mark;

// All of these take NULL, and are thread-safe. Nothing from `end` on is asked for.
void wf_prefetch_enter(wf_prefetch *, wf_prefetch_mark *);
void wf_prefetch_leave(wf_prefetch *, wf_prefetch_mark *);
void wf_prefetch_limit(wf_prefetch *, uint64_t end);
void wf_prefetch_forget(wf_prefetch *);

#endif
