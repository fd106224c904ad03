// friend_chain.c: parts an argument into its files and its tree.
#include "source/friend_chain.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/url.h"

static const char *split_tree(char *argument) {
    char *path = argument + (*argument == '@'), *colon = strrchr(path + wf_url_scheme(path), ':');
    if (wf_is_remote(path)) return wf_url_split_choice(path);
    if (!colon || access(WF_LOCAL(path), F_OK) == 0) return NULL;
    *colon = 0;
    return colon[1] ? colon + 1 : NULL;
}

static void release(struct wf_friend_chain *chain) {
    wf_paths_release(&chain->files);
    free(chain->argument);
}

wf_status wf_friend_chains_add(wf_friend_chains *friends, const char *argument, wf_error *err) {
    if (strcmp(argument, "none") != 0) {
        if (friends->count == WF_MOST_FRIENDS)
            return wf_fail(err, WF_EUSAGE, "a tree may have %d friends", WF_MOST_FRIENDS);
        struct wf_friend_chain *chain = &friends->chains[friends->count];
        *chain = (struct wf_friend_chain){.argument = strdup(argument)};
        if (!chain->argument) return wf_out_of_memory(err);
        chain->tree = split_tree(chain->argument);
        wf_status status = wf_paths_expand(&chain->files, chain->argument, err);
        if (status) release(chain);
        WF_TRY(status);
        friends->count++;
    }
    friends->replace_recorded = true;
    return WF_OK;
}

void wf_friend_chains_release(wf_friend_chains *friends) {
    while (friends->count) release(&friends->chains[--friends->count]);
    friends->replace_recorded = false;
}

wf_status wf_friend_chains_check(const wf_friend_chains *friends, int files, wf_error *err) {
    for (const struct wf_friend_chain *chain = friends->chains;
         chain < friends->chains + friends->count; chain++)
        if (chain->files.count != files)
            return wf_fail(err, WF_EUSAGE,
                           "the friend %s has %d file%s, but needs one for each of the chain's %d",
                           WF_SHOWN(chain->argument), chain->files.count,
                           chain->files.count == 1 ? "" : "s", files);
    return WF_OK;
}
