// chain.h: the inside of a source: a chain of parts, of which only a few are open at a time.
#ifndef WF_SOURCE_CHAIN_H
#define WF_SOURCE_CHAIN_H

#include <pthread.h>

#include "source/part.h"
#include "source/source.h"

typedef struct wf_link {
    wf_source_part summary;
    wf_part_request request;
    wf_file_request *friends; // as they were first opened
    int friend_count;
    bool is_sampled;    // other content may well have the same fingerprint
    const char **units; // NULL, or by input, as its bindings have them
    bool may_default;   // some optional input is in a format that has empty cells or nulls
    // The source's lock guards the rest.
    struct wf_default_counts *findings; // NULL, or by input: see defaults.c
    wf_part *part;                      // NULL while it is closed
    int users;
    bool opening;
} wf_link;

enum { WF_MOST_OPEN_PARTS = 64, WF_MOST_OPEN_REMOTE_PARTS = 256 }; // which cost more to open again

struct wf_source {
    const wf_input *inputs;
    int input_count;
    wf_link *links;
    int link_count;
    uint64_t events;
    const wf_chunk *held;
    int held_count;
    wf_space *space; // of the columns that are on a device
    wf_arena arena;
    struct wf_network *network; // these two are NULL unless some file is remote
    struct wf_prefetch *prefetch;

    pthread_mutex_t lock;
    pthread_cond_t opened;
    int *open_links, open_count;
    int open_limit; // exceeded only by parts that are in use
};

// A source of zeroed links, or NULL if memory is short.
wf_source *wf_chain_new(const wf_input *inputs, int input_count, int link_count);

// Readies a new source for remote files.
wf_status wf_chain_go_online(wf_source *, const atomic_bool *cancelled, wf_error *err);

// The files of a link, and then its friends. NULL beyond the last.
static inline const wf_file_request *wf_link_file(const wf_link *link, int index) {
    int own = link->request.file_count;
    return index < own                        ? &link->request.files[index]
           : index < own + link->friend_count ? &link->friends[index - own]
                                              : NULL;
}

// Fills a link's summary from its part, which it keeps or closes. Each link gets one call, from
// any thread, before the source is used.
void wf_chain_adopt(wf_source *, int index, wf_part *);

bool wf_part_may_default(const wf_source *, const wf_part *);

// Sets `is_sampled`.
void wf_link_judge_fingerprint(wf_link *, const wf_part *);

// Numbers the events, once all the links have been adopted.
wf_status wf_chain_finish(wf_source *, wf_error *err);

// The link that holds an event of the source.
int wf_chain_find(const wf_source *, uint64_t event);

// Keeps a link's part open until the matching release. Thread-safe.
wf_status wf_chain_acquire(wf_source *, int index, const wf_part **out, wf_error *err);
const wf_part *wf_chain_acquire_if_open(wf_source *, int index); // or NULL
void wf_chain_release(wf_source *, int index);

// Opens a part that will be wanted some time after that of link `index`, so that no one has to wait
// for it then.
void wf_chain_look_ahead(wf_source *, int index);

// reader.c: wf_source_cut and wf_source_locate, for the entries of a part. The second is
// WF_EDECLINED, once the others are done, if some input's format cannot locate.
uint64_t wf_part_cut(const wf_source *, const wf_part *, uint64_t entry, uint64_t wanted);
wf_status wf_part_locate(const wf_source *, const wf_part *, uint64_t entry, uint64_t events,
                         wf_extents *, wf_error *err);

#endif
