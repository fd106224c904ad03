// prefetch.c: a window of leases that slides along the chain as the readers do, and that they move.
//
// Its lock is taken before the source's and the network's, and nothing waits for a server under it.
#include "source/prefetch.h"

#include <stdlib.h>

#include "base/small.h"
#include "base/thread.h"
#include "io/remote.h"
#include "source/chain.h"

enum {
    AHEAD_BYTES = 64 << 20,  // hides a round trip of 50 ms at over 1 GB/s
    BEHIND_BYTES = 16 << 20, // for events that were given out, and are not yet being read
    STEP_BYTES = 2 << 20,
    STEP_EVENTS = 1 << 14, // by which a step grows
    AHEAD_LINKS = 64,
    MOST_STEPS = 256,
};

typedef struct step {
    uint64_t end; // it begins where the one before ends, unless the readers have jumped
    int link;     // which it keeps open
    wf_lease lease;
} step;

struct wf_prefetch {
    wf_source *source;
    pthread_mutex_t lock;
    wf_prefetch_mark *marks;
    step steps[MOST_STEPS];
    unsigned first, count;
    uint64_t begin, planned, limit; // events
    // A thread that opens the links from `opening` on, which had been closed.
    pthread_t opener;
    bool has_opener;
    atomic_bool opener_done;
    int opening;
};

wf_prefetch *wf_prefetch_new(wf_source *source) {
    wf_prefetch *p = calloc(1, sizeof *p);
    if (!p) return NULL;
    p->source = source;
    p->limit = UINT64_MAX;
    pthread_mutex_init(&p->lock, NULL);
    return p;
}

static step *step_at(wf_prefetch *p, unsigned index) {
    return &p->steps[(p->first + index) % MOST_STEPS];
}

static void drop_first(wf_prefetch *p) {
    step *oldest = step_at(p, 0);
    wf_lease_release(&oldest->lease);
    wf_chain_release(p->source, oldest->link);
    p->begin = oldest->end;
    p->first++;
    p->count--;
}

static void restart(wf_prefetch *p, uint64_t event) {
    while (p->count) drop_first(p);
    p->begin = p->planned = event;
}

void wf_prefetch_forget(wf_prefetch *p) {
    if (!p) return;
    pthread_mutex_lock(&p->lock);
    restart(p, 0);
    pthread_mutex_unlock(&p->lock);
}

void wf_prefetch_free(wf_prefetch *p) {
    if (!p) return;
    if (p->has_opener) pthread_join(p->opener, NULL);
    restart(p, 0);
    pthread_mutex_destroy(&p->lock);
    free(p);
}

void wf_prefetch_limit(wf_prefetch *p, uint64_t end) {
    if (!p) return;
    pthread_mutex_lock(&p->lock);
    p->limit = end;
    pthread_mutex_unlock(&p->lock);
}

// A failure will be met again, and reported, by whoever needs the part.
static wf_status open_link(void *context, int index, wf_error *err) {
    const wf_prefetch *p = context;
    const wf_part *part;
    WF_TRY(wf_chain_acquire(p->source, p->opening + index, &part, err));
    wf_chain_release(p->source, p->opening + index);
    return WF_OK;
}

static void *open_links(void *context) {
    wf_prefetch *p = context;
    int count = (int)wf_smaller(wf_smaller(WF_MOST_CONNECTIONS, p->source->open_limit / 4 + 1),
                                p->source->link_count - p->opening);
    wf_in_parallel(count, count, open_link, p, NULL);
    p->opener_done = true;
    return NULL;
}

static void open_from(wf_prefetch *p, int link) {
    if (p->has_opener && (!p->opener_done || p->opening == link)) return;
    if (p->has_opener) pthread_join(p->opener, NULL);
    p->opening = link;
    p->opener_done = false;
    p->has_opener = wf_thread_start(&p->opener, open_links, p, NULL) == WF_OK;
}

// Leases the next events of a link, which is open.
static void add_step(wf_prefetch *p, int link, const wf_part *part, uint64_t limit) {
    uint64_t first = p->source->links[link].summary.first_event;
    uint64_t entry = p->planned - first, end = wf_smaller(part->entries, limit - first);
    wf_extents extents = {0};
    bool is_remote = false;
    for (int i = 0; i < part->file_count; i++)
        is_remote |= part->files[i].file.remote && part->files[i].format->locate;
    if (!is_remote) entry = end;
    while (entry < end && wf_extents_arrange(&extents) < STEP_BYTES) {
        uint64_t next = wf_smaller(wf_part_cut(p->source, part, entry, STEP_EVENTS), end);
        wf_part_locate(p->source, part, entry, next - entry, &extents, NULL);
        entry = extents.count ? next : end;
    }
    wf_extents_arrange(&extents);
    step *added = step_at(p, p->count++);
    *added = (step){.end = p->planned = first + entry, .link = link};
    wf_lease_extents(&added->lease, extents.items, extents.count);
    wf_buffer_release(&extents.buffer);
}

// Drops what all readers are well beyond. Returns the bytes of the other steps from `needed` on.
static uint64_t trim(wf_prefetch *p, uint64_t needed, int link) {
    uint64_t behind = 0, ahead = 0;
    for (unsigned i = 0; i < p->count; i++)
        *(step_at(p, i)->end <= needed ? &behind : &ahead) += step_at(p, i)->lease.bytes;
    while (p->count && step_at(p, 0)->end <= needed &&
           (behind > BEHIND_BYTES || p->count > MOST_STEPS / 2 ||
            step_at(p, 0)->link < link - p->source->open_limit / 4)) {
        behind -= step_at(p, 0)->lease.bytes;
        drop_first(p);
    }
    return ahead;
}

void wf_prefetch_enter(wf_prefetch *p, wf_prefetch_mark *mark) {
    if (!p) return;
    wf_source *source = p->source;
    pthread_mutex_lock(&p->lock);
    if (mark->event < p->begin && !p->marks) restart(p, mark->event);
    if (!p->count) p->begin = p->planned = mark->event;
    p->planned = wf_larger(p->planned, mark->event);
    mark->next = p->marks;
    p->marks = mark;
    uint64_t needed = mark->event, limit = wf_smaller(p->limit, source->events);
    for (const wf_prefetch_mark *other = mark; other; other = other->next)
        needed = wf_smaller(needed, other->event);
    int here = wf_chain_find(source, mark->event),
        farthest = here + (int)wf_smaller(AHEAD_LINKS, source->open_limit / 4);
    for (uint64_t ahead = trim(p, needed, here);
         ahead < AHEAD_BYTES && p->planned < limit && p->count < MOST_STEPS;) {
        int link = wf_chain_find(source, p->planned);
        if (link > farthest) break;
        const wf_part *part = wf_chain_acquire_if_open(source, link);
        if (!part) {
            open_from(p, link);
            break;
        }
        add_step(p, link, part, limit);
        ahead += step_at(p, p->count - 1)->lease.bytes;
    }
    pthread_mutex_unlock(&p->lock);
}

void wf_prefetch_leave(wf_prefetch *p, wf_prefetch_mark *mark) {
    if (!p) return;
    pthread_mutex_lock(&p->lock);
    wf_prefetch_mark **link = &p->marks;
    while (*link != mark) link = &(*link)->next;
    *link = mark->next;
    pthread_mutex_unlock(&p->lock);
}
