// tree.h: a TTree's metadata, as ROOT streams them: branches and their leaves.
#ifndef WF_FORMAT_ROOT_TREE_H
#define WF_FORMAT_ROOT_TREE_H

#include "format/format.h"
#include "format/root/file.h"

typedef struct wf_root_leaf {
    wf_root_string class_name, name, title;
    size_t identity;
    size_t counter;  // the identity of the leaf that holds its length, or 0
    uint32_t length; // of its fixed dimensions together
    bool is_unsigned;
} wf_root_leaf;

// Strings and arrays point into the tree's record. Most branches are never read, so their lists of
// baskets stay as they lie there.
typedef struct wf_root_branch {
    wf_root_string class_name, name, title;
    int top;    // the index of the top-level branch that it belongs to, maybe its own
    int parent; // or -1
    bool has_children;
    bool elsewhere; // its baskets are in another file
    uint64_t entries, bytes, file_bytes;
    wf_root_leaf *leaves;
    uint32_t leaf_count;

    uint32_t written_baskets, basket_slots;
    // `basket_slots` of each, but the oldest branches have no sizes.
    const uint8_t *basket_sizes, *basket_entries, *basket_positions;
    bool wide_entries, wide_positions;
    wf_root_bytes embedded; // at the array of baskets that were saved with the tree

    // A TBranchElement holds member `member` of class `holder`, or with -1 a whole object.
    wf_root_string holder;
    int32_t holder_version, member, role, streamer_type;
} wf_root_branch;

typedef struct wf_root_tree {
    uint64_t entries;
    wf_root_branch *branches; // all of them, each before its children
    int branch_count;
    wf_root_bytes record;
    wf_friend *friends;
    int friend_count;
    bool is_indexed;
} wf_root_tree;

wf_status wf_root_tree_read(const wf_root_file *, const wf_root_named_key *, wf_arena *,
                            wf_root_tree *out, wf_error *err);

#endif
