// streamers.h: what a file says about the members of its users' classes.
#ifndef WF_ROOT_STREAMERS_H
#define WF_ROOT_STREAMERS_H

#include "root/file.h"

typedef struct wf_root_member {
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

#endif
