// frame.h: what the CPU back end hands to generated code. Both sides include this file.
#ifndef WF_EMIT_PRELUDE_FRAME_H
#define WF_EMIT_PRELUDE_FRAME_H

typedef struct wf_frame_column {
    const void *values;
    const int *offsets;
    int present;
    long ahead; // how many bytes from a value to prefetch
} wf_frame_column;

// For rows that go straight to their columns. A gang may write a register's worth behind its last
// row, unless each event has one.
typedef struct wf_frame_rows {
    void **arrays; // one for each field
    unsigned long count;
    unsigned __int128 hash;
} wf_frame_rows;

// What has been posted to a sparse output, and the host has yet to collect.
enum { WF_POSTS = 1024, WF_POSTS_STRIDE = WF_POSTS + 72 };
typedef struct wf_frame_posts {
    unsigned long *columns; // one for each word
    unsigned long count, most, bar[2];
} wf_frame_posts;

typedef struct wf_frame {
    unsigned long first_event, stream_shift;
    int events;
    const wf_frame_column *columns; // one for each input
    const void *data;               // from wf_lowered_pack
    unsigned long *totals;          // as the program's layout describes them
    unsigned long *records;         // of its tiles
    const void *bases;              // theirs
    void *scratch;                  // the program's scratch_bytes, aligned to 64
    wf_frame_rows *rows;            // one for each output
    wf_frame_posts *posts;          // likewise
    void (*collect)(struct wf_frame *, int output);
    // Room for one more record of an output. If there is none to be had, it does not return.
    unsigned long *(*append)(struct wf_frame *, int output);
    // These two are wf_tiles_miss, which returns whether it took the values, and wf_tiles_relieve.
    int (*miss)(struct wf_frame *, int tile, int lanes, const double *values, const int *cells,
                unsigned long active, const unsigned long *missed, int settled);
    void (*relieve)(struct wf_frame *, unsigned long word);
    // Never returns. No event before `event` faults, and it or one of the next few does.
    void (*fault)(struct wf_frame *, unsigned long event);
} wf_frame;

#endif
