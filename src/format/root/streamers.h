// streamers.h: what a file says about the members of the classes in it.
#ifndef WF_FORMAT_ROOT_STREAMERS_H
#define WF_FORMAT_ROOT_STREAMERS_H

#include "format/root/file.h"

// A member's type is one of these codes or another number's; for an array, plus one of the last
// two.
enum {
    WF_ROOT_SHORT = 2,
    WF_ROOT_INT = 3,
    WF_ROOT_COUNTER = 6,
    WF_ROOT_DOUBLE = 8,
    WF_ROOT_LONG64 = 16,
    WF_ROOT_FIXED_ARRAY = 20,
    WF_ROOT_COUNTED_ARRAY = 40,
};

typedef struct wf_root_member {
    wf_root_string name;
    uint32_t type, array_length;
    wf_root_string type_name;
    wf_root_string comment; // where a packed float has its range
} wf_root_member;

// Starts zeroed, but for the first two fields. The file is read at the first look-up.
typedef struct wf_root_streamers {
    const wf_root_file *file;
    wf_arena *arena;
    bool loaded;
    struct wf_root_class *classes;
    uint32_t class_count;
} wf_root_streamers;

// Finds member `index` of a class, which must be called `name`. Returns false where the
// description is missing or damaged: that costs only the columns that need it.
bool wf_root_find_member(wf_root_streamers *, wf_root_string class_name, int32_t version,
                         int32_t index, wf_root_string name, wf_root_member *out);

typedef struct wf_root_description {
    int32_t version;
    uint32_t checksum, member_count;
    wf_root_bytes members; // at the next one
} wf_root_description;

// Finds that version of a class, or else its last.
bool wf_root_describe_class(wf_root_streamers *, wf_root_string class_name, int32_t version,
                            wf_root_description *out);
bool wf_root_next_member(wf_root_description *, wf_root_member *out);

// Moves `in` from an object's first base class or member to the member `name`, and returns that
// one's type. If the file does not describe the way there, `in` fails.
uint32_t wf_root_seek_member(wf_root_streamers *, const char *class_name, int32_t version,
                             const char *name, wf_root_bytes *in);

#endif
