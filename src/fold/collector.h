// collector.h: gathers what is posted to one sparse output, on the host, until it goes to a tally.
#ifndef WF_FOLD_COLLECTOR_H
#define WF_FOLD_COLLECTOR_H

#include "fold/sparse.h"

enum { WF_MOST_POSTED = 1024 + 72, WF_POSTED_STRIDE = WF_MOST_POSTED };

typedef struct wf_collector {
    const wf_output *output;
    uint64_t *words; // a hash table of entries, or a list of items and as much again
    size_t room, count;
    uint64_t posted; // entries
    // For `top`: a fill cannot be among the best if its place and event come after these.
    uint64_t bar[2];
} wf_collector;

wf_collector wf_collector_of(const wf_output *);
void wf_collector_clear(wf_collector *);

// Word w of fill i is words[i * fill_stride + w * word_stride].
typedef struct wf_posted {
    const uint64_t *words;
    size_t count, fill_stride, word_stride;
} wf_posted;

// Entries come in columns WF_POSTED_STRIDE apart, and no more than WF_MOST_POSTED at a time.
wf_status wf_collect(wf_collector *, const wf_posted *, wf_error *err);

// Whether it is a table that fits a core's cache, which a large batch would only crowd out.
bool wf_collector_is_near(const wf_collector *);

// Keeps only the best of a `top`, in order, and raises the bar as far as they allow.
void wf_collector_select(wf_collector *);

// Moves everything to an output that is still empty. After a failure it is lost.
wf_status wf_collector_drain(wf_collector *, wf_tally *into, int output, wf_error *err);

// ---- Between collector.c and entry_table.c

wf_status wf_collector_make_room(wf_collector *, size_t room, wf_error *err);
wf_status wf_collect_entries(wf_collector *, const wf_posted *, wf_error *err);
wf_status wf_drain_entries(wf_collector *, wf_tally *into, int output, wf_error *err);

#endif
