// friend_chain.h: the files that --friend gives, one for each file of a chain.
#ifndef WF_SOURCE_FRIEND_CHAIN_H
#define WF_SOURCE_FRIEND_CHAIN_H

#include "format/friends.h"
#include "source/expand.h"

// Starts zeroed.
typedef struct wf_friend_chains {
    bool replace_recorded; // some argument was given, if only "none"
    int count;
    struct wf_friend_chain {
        wf_paths files;
        char *argument; // without its tree
        const char *tree;
    } chains[WF_MOST_FRIENDS];
} wf_friend_chains;

// Takes "FILES", "FILES:TREE" or "none". The files are a path, a pattern or "@LIST".
wf_status wf_friend_chains_add(wf_friend_chains *, const char *argument, wf_error *err);
void wf_friend_chains_release(wf_friend_chains *);

// Fails unless each has that many files.
wf_status wf_friend_chains_check(const wf_friend_chains *, int files, wf_error *err);

static inline wf_friend wf_friend_at(const wf_friend_chains *friends, int chain, int file) {
    return (wf_friend){friends->chains[chain].files.items[file],
                       .tree = friends->chains[chain].tree};
}

#endif
