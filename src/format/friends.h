// friends.h: a tree and its friends, which hold further columns of the same entries, as one
// catalog.
#ifndef WF_FORMAT_FRIENDS_H
#define WF_FORMAT_FRIENDS_H

#include "format/format.h"

enum { WF_MOST_FRIENDS = 16 };

typedef struct wf_joined_tree {
    const char *path;
    const wf_format *format;
    wf_catalog catalog;
    int first; // of its columns, among all
} wf_joined_tree;

// The caller sets the first five. Column x of the friend f is called f.x, and x where that is free.
typedef struct wf_join {
    const wf_file_format *supplied;
    struct wf_network *network;
    const char *csv;
    int threads;
    wf_arena *arena; // has `on_failure` set

    wf_catalog catalog;
    wf_joined_tree trees[1 + WF_MOST_FRIENDS];
    int count;
    int recorder, recorded; // the next friend that a tree records
} wf_join;

void wf_join_start(wf_join *, const char *path, const wf_format *, const wf_catalog *);

// Opens a friend as *file, which the caller closes in any case. Messages name the friend.
wf_status wf_join_friend(wf_join *, wf_friend, wf_input_file *file, wf_error *err);

// Finds the next friend that the trees record, and that has not been joined. False if there is
// none.
bool wf_join_next_recorded(wf_join *, wf_friend *out);

#endif
