// part.h: one link of a source's chain, while it is open.
#ifndef WF_SOURCE_PART_H
#define WF_SOURCE_PART_H

#include "source/friend_chain.h"

// A file as the command line names it.
typedef struct wf_file_request {
    const char *path;
    int input;           // the one input that it is for, or -1 for all of them
    wf_file_stamp stamp; // from when it was first opened
} wf_file_request;

typedef struct wf_part_request {
    const wf_input *inputs;
    int input_count;
    const char *tree;
    wf_file_request *files; // side by side
    int file_count;
    int threads; // the most that opening it may use
    const wf_file_format *formats;
    const char *csv;
    struct wf_network *network;
    const wf_friend_chains *friends; // or NULL
    int place;                       // in the chain
} wf_part_request;

typedef struct wf_part_file {
    const char *path; // as messages show it
    wf_input_file file;
    const wf_format *format;
    const void *selection;   // NULL if only others are read
    const char *friend_path; // NULL, unless it is a friend
} wf_part_file;

// Where an input's values come from.
typedef struct wf_binding {
    const wf_part_file *file; // NULL where the input takes its fallback, or is unused
    const char *column;       // NULL if it has no name
    wf_shape stored;
    bool skipped;  // its column is there, but unused
    bool borrowed; // a chunk points at the caller's memory, so it costs none
    bool on_device;
    bool host_only;   // a GPU cannot unpack it
    const char *unit; // NULL unless the file states one
} wf_binding;

// Never changed once open, so all threads may use it.
typedef struct wf_part {
    uint64_t entries;
    uint8_t fingerprint[WF_FINGERPRINT_BYTES];
    wf_part_file *files;
    int file_count;
    wf_binding *bindings; // by input
    wf_arena arena;
} wf_part;

// An optional uint64_t from one of ROOT's special names is given its event's position.
typedef enum wf_position {
    WF_NO_POSITION,
    WF_ENTRIES,
    WF_LOCAL_ENTRY,
    WF_LOCAL_ENTRIES
} wf_position;
wf_position wf_position_of(const wf_input *);

// A part whose inputs all take their fallback so far, or NULL if memory is short.
wf_part *wf_part_new(int file_count, int input_count);
wf_status wf_part_open(const wf_part_request *, wf_part **out, wf_error *err);
void wf_part_close(wf_part *);

// Returns the status of some reading, unless a file has changed, which may be what went wrong.
wf_status wf_part_check_unchanged(const wf_part *, wf_status, wf_error *err);

#endif
