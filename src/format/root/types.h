// types.h: C++ types, as ROOT streams them where a branch does not split them.
#ifndef WF_FORMAT_ROOT_TYPES_H
#define WF_FORMAT_ROOT_TYPES_H

#include "data/column.h"
#include "format/root/packed.h"
#include "format/root/streamers.h"
#include "format/root/tree.h"

enum { WF_ROOT_DEEPEST_TYPE = 12 };

typedef struct wf_root_number {
    wf_type type;
    bool packed;
    int streamer_type;
    const char *leaf_class; // an unsigned type shares that of its signed twin
    const char *names[5];
} wf_root_number;

// Each is NULL if there is none. The last takes "vector<T>" or "RVec<T>".
const wf_root_number *wf_root_number_of_leaf(const wf_root_leaf *);
const wf_root_number *wf_root_number_of_code(int streamer_type);
const wf_root_number *wf_root_number_of_vector(const char *type_name);

typedef struct wf_root_type {
    enum {
        WF_ROOT_UNKNOWN, // not even its size can be told, unless it is framed
        WF_ROOT_NUMBERS, // one, or a fixed array
        WF_ROOT_STRING,
        WF_ROOT_LIST,
        WF_ROOT_CLASS,
        WF_ROOT_TOBJECT,
        WF_ROOT_PADDING,
        WF_ROOT_CLASS_NAME, // with a NUL behind it
    } kind;
    const char *name;      // of a member that gives columns, or NULL
    const char *type_name; // for people
    const char *refusal;   // why it is unknown
    bool framed;           // a byte count and a version come first
    bool is_container;     // of the standard library: in a run of them, one frame holds all
    bool is_base;
    bool fills_entry; // a list that states no length: a member of a split collection
    uint32_t size;    // of numbers or padding; or the padding behind a list's length
    wf_shape shape;   // of numbers
    wf_root_packing packing;
    int32_t version; // of a class that the file describes; else 0
    uint32_t checksum;
    struct wf_root_type *members; // a list has one: its item
    int member_count;
} wf_root_type;

// A column within a type: the member to take at each depth, down to numbers or a string.
typedef struct wf_root_route {
    const wf_root_type *type; // NULL if the column is no such thing
    uint16_t members[WF_ROOT_DEEPEST_TYPE + 1];
} wf_root_route;

// As the item of a list. `version` is that of a class, or -1 if it is not known.
wf_root_type wf_root_type_named(wf_root_streamers *, const char *name, int32_t version);
wf_root_type wf_root_type_of_member(wf_root_streamers *, const wf_root_member *);

// A list or a class of these members, which are copied.
wf_root_type wf_root_type_around(wf_arena *, wf_root_type, const wf_root_type *members, int count);

// Copies all but the strings.
const wf_root_type *wf_root_type_copy(wf_arena *, const wf_root_type *);

#endif
