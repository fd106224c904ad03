// object.h: the frame of every streamed ROOT object: byte counts, versions and pointers.
#ifndef WF_FORMAT_ROOT_OBJECT_H
#define WF_FORMAT_ROOT_OBJECT_H

#include "format/root/bytes.h"

// One class's share of an object.
typedef struct wf_root_frame {
    int version;
    size_t end;
} wf_root_frame;

wf_root_frame wf_root_enter(wf_root_bytes *);
// Goes to the end of the frame, past any members that were not read.
void wf_root_leave(wf_root_bytes *, wf_root_frame);
void wf_root_skip_frame(wf_root_bytes *);

void wf_root_skip_tobject(wf_root_bytes *);
void wf_root_read_named(wf_root_bytes *, wf_root_string *name, wf_root_string *title);

// Enters a TObjArray or a TList, and gives the number of pointers that follow.
wf_root_frame wf_root_enter_array(wf_root_bytes *, uint32_t *count);
wf_root_frame wf_root_enter_list(wf_root_bytes *, uint32_t *count);

typedef struct wf_root_object {
    size_t identity; // equal for all pointers to one object; 0 for a null pointer
    wf_root_string class_name;
    wf_root_bytes body; // a cursor of its own, which ends where the object does
} wf_root_object;

// Steps over a pointer, and finds its object, whether that follows or was written earlier.
wf_root_object wf_root_read_pointer(wf_root_bytes *);

#endif
