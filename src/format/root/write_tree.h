// write_tree.h: a rows output as a TTree, with a branch for each field and the lists' counters.
//
// Entries are written in clusters, each with one basket of every branch. A cluster opens with a
// note of what is in it, which ROOT takes for a gap between records. The notes are all that the
// tree needs in the end, so a file that was left unfinished can be taken up again by reading them.
#ifndef WF_FORMAT_ROOT_WRITE_TREE_H
#define WF_FORMAT_ROOT_WRITE_TREE_H

#include "fold/output.h"
#include "format/root/write_file.h"

typedef struct wf_root_branch_plan {
    const char *name;
    wf_shape shape;
    bool is_counter;
    int array;   // of a batch
    int counter; // of a list: an earlier branch
} wf_root_branch_plan;

// Whether the branch holds a std::string or nested std::vectors, which need no counter.
static inline bool wf_root_is_container(const wf_shape *shape) {
    return shape->nested || shape->is_string;
}

// Threads may share one.
typedef struct wf_root_tree_plan {
    const char *name;
    wf_root_branch_plan *branches;
    int branch_count, array_count;
} wf_root_tree_plan;

wf_status wf_root_plan_tree(wf_arena *, const wf_output *, wf_root_tree_plan *out, wf_error *err);

// One branch's values, big-endian.
typedef struct wf_root_array {
    const char *bytes;
    size_t size;
} wf_root_array;

// write_nested.c: a container's class, and its entries from the arrays of a batch around `values`.
// The bytes of each entry are appended to `sizes`, big-endian. Fixed dimensions become vectors too.
void wf_root_put_container_name(wf_text *, const wf_shape *);
void wf_root_put_containers(wf_text *, const wf_shape *, const wf_root_array *values,
                            uint64_t entries, wf_text *sizes);

// Compresses the arrays of a batch into a cluster, in an empty text.
wf_status wf_root_pack_cluster(const wf_root_tree_plan *, uint64_t entries, const wf_root_array *,
                               wf_text *out, wf_error *err);

// Tells a packed cluster where in the file it will lie.
void wf_root_place_cluster(const wf_root_tree_plan *, char *cluster, uint64_t position);

size_t wf_root_note_size(const wf_root_tree_plan *);
uint64_t wf_root_cluster_size(const wf_root_tree_plan *, const char *note); // 0 if it is no note

// Adds the tree to a file whose clusters, with these notes, follow one another from `position`.
wf_status wf_root_add_tree(wf_root_draft *, const wf_root_tree_plan *, uint64_t position,
                           const wf_text *notes, wf_error *err);

// Adds a whole tree, whose one cluster lies among the file's last records.
struct wf_side_tree;
wf_status wf_root_add_side_tree(wf_root_draft *, const struct wf_side_tree *, wf_error *err);

// What a note says, for the two files behind this header.
typedef enum wf_root_fact {
    WF_ROOT_STORED,   // the bytes of a basket in the file
    WF_ROOT_UNPACKED, // and before compression
    WF_ROOT_LARGEST,  // a counter's largest value
    WF_ROOT_FACTS
} wf_root_fact;

uint32_t wf_root_note_entries(const char *note);
uint32_t wf_root_note_fact(const char *note, int branch, wf_root_fact);

#endif
