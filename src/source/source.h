// source.h: the one interface to everything that holds events.
//
// A source is a job's whole input, bound to a kernel's inputs: files chained in order, files side
// by side, or columns in memory. Events are numbered from 0 across it.
#ifndef WF_SOURCE_SOURCE_H
#define WF_SOURCE_SOURCE_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/text.h"
#include "data/column.h"
#include "io/extents.h"

typedef struct wf_source wf_source;

typedef struct wf_source_request {
    const wf_input *inputs; // must outlive the source
    int input_count;
    const char *const *paths; // as on the command line: PATH, or INPUT=PATH
    int path_count;
    const char *tree;                       // NULL for the only tree, else "Events"
    int threads;                            // the most that may open files at once; 0 counts as 1
    const wf_file_format *formats;          // that the caller supplies, or NULL
    const char *csv;                        // NULL, or the options for text
    const atomic_bool *cancelled;           // NULL, or what ends a wait for a server
    const struct wf_friend_chains *friends; // NULL, or it must outlive the source
} wf_source_request;

// Opens every file far enough to count its entries and to match its columns with the inputs, so
// that a wrong name or shape fails before any work is done.
wf_status wf_source_open(const wf_source_request *, wf_source **out, wf_error *err);

// A column that the caller holds in memory, in any type that converts to the declared one.
typedef struct wf_memory_column {
    const char *name;
    wf_type type;
    const void *values;
    uint64_t value_count;
    const int64_t *offsets; // lists only: events + 1 of them
    uint64_t events;
    bool on_device;                // in CUDA memory: then of exactly the declared type
    struct wf_arrow_column *arrow; // if it is set, only the name and the events are too
    bool strided;                  // then no list, and on the host
    int64_t stride;                // in bytes, from one event's values to the next's
    // A list in CUDA memory has these in place of `offsets`, already checked.
    const int32_t *device_offsets;
    int32_t longest;
} wf_memory_column;

// The memory must outlive the source. Nothing is copied where the types agree.
wf_status wf_source_of_memory(const wf_input *inputs, int input_count, const wf_memory_column *,
                              int column_count, wf_source **out, wf_error *err);

// Points an input of a source of memory at other values, which are in all else like its own.
void wf_source_move_column(wf_source *, int input, const void *values);

// Moves a source of memory, so that it has only the events from `first` on.
void wf_source_start_at(wf_source *, uint64_t first);

// Says which device has those of its columns that are on one.
void wf_source_place(wf_source *, wf_space *);

// Has readers take these chunks, which follow one another and outlive the source, in place of
// reading their events again.
void wf_source_hold(wf_source *, const wf_chunk *, int count);

void wf_source_close(wf_source *);

// One link of the chain. Files side by side, or columns in memory, are a single part.
typedef struct wf_source_part {
    const char *name; // for messages: the path
    uint64_t first_event, entries;
    uint8_t fingerprint[16]; // of content and tree, not of the path; zeros for columns in memory
    const bool *present;     // for each input: false where its fallback is used
} wf_source_part;

uint64_t wf_source_events(const wf_source *);
int wf_source_part_count(const wf_source *);
const wf_source_part *wf_source_part_at(const wf_source *, int index);

// The path of a friend that a part has opened. NULL beyond the last.
const char *wf_source_friend(const wf_source *, int part, int index);

// Where a chunk that starts at `begin` had best end: near begin + wanted, but inside one part, on a
// boundary that spares decompressing anything twice, and small enough for bounded memory. The
// answer is always beyond `begin`. Thread-safe. It may have to open a file, so hold no lock.
wf_status wf_source_cut(wf_source *, uint64_t begin, uint64_t wanted, uint64_t *end, wf_error *err);

// Remote files are fetched ahead of the readers, but not from `end` on. The first also drops what
// has been fetched. Thread-safe.
void wf_source_start_run(wf_source *, uint64_t end);
void wf_source_read_up_to(wf_source *, uint64_t end);

// About how many events a core can read, and still have in its cache for the kernel.
uint64_t wf_source_events_in_cache(const wf_source *);

// Events are read in three steps: locate, fetch and decode. A reader takes all three on a core.
// These take the first two for a device that decodes by itself.
typedef struct wf_located {
    wf_extents extents;         // arranged
    uint64_t size;              // of the memory that they need
    const struct wf_part *part; // stays open; its bindings tell which inputs have no extents
    uint64_t entry;             // of the first event, in the part
    int link;
} wf_located;

// Takes any events of one part, and does no I/O but to open that. WF_EDECLINED if they are held, or
// in a format that cannot locate. Release *out in any case. Thread-safe.
wf_status wf_source_locate(wf_source *, uint64_t begin, uint64_t end, wf_located *out,
                           wf_error *err);
wf_status wf_located_fetch(wf_located *, uint8_t *memory, wf_error *err);
void wf_located_release(wf_source *, wf_located *);

// Fails if a file is no longer as it was when the source was opened.
wf_status wf_source_check_unchanged(const wf_source *, wf_error *err);

// One thread's buffers and decompressors. Any number of readers may use a source at once.
typedef struct wf_reader wf_reader;

wf_status wf_reader_open(wf_source *, wf_reader **out, wf_error *err);
void wf_reader_close(wf_reader *);

// Reads the events from `begin` up to `end`, which is at most what wf_source_cut gave. The chunk
// is valid until the reader's next read.
//
// WF_EFAULT means that a value does not fit its declared type. The message names the lowest such
// event, and *chunk holds the good events before it, since one of those might fault first.
wf_status wf_reader_read(wf_reader *, uint64_t begin, uint64_t end, wf_chunk *chunk, wf_error *err);

// Describes a file for `warpfold ls`: its trees, and their columns with types and sizes.
// `tree` may be NULL for all of them.
wf_status wf_source_list(const char *path, const wf_file_format *, const char *csv,
                         const char *tree, bool json, wf_text *out, wf_error *err);

#endif
