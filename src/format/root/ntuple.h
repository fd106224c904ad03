// ntuple.h: an RNTuple's metadata: its fields, their columns, and its clusters.
//
// The words are the specification's. A field is a node in the tree of types. A column is a run of
// encoded numbers, cut into pages. A cluster holds every column's pages for a range of entries.
#ifndef WF_FORMAT_ROOT_NTUPLE_H
#define WF_FORMAT_ROOT_NTUPLE_H

#include "format/root/elements.h"
#include "format/root/envelope.h"

enum { WF_NTUPLE_PLAIN, WF_NTUPLE_COLLECTION, WF_NTUPLE_RECORD }; // the roles that can be read

typedef struct wf_ntuple_field {
    wf_root_string name, type_name;
    uint32_t parent; // an earlier field, or itself
    int role;
    bool is_array;
    uint64_t array_size;
    bool has_children, has_projection;
    // Its first column in each of its representations, of which every cluster uses one.
    uint32_t *columns;
    uint32_t column_count;
    struct wf_ntuple_field *characters; // NULL, or a string's second columns
} wf_ntuple_field;

typedef struct wf_ntuple_column {
    wf_ntuple_coding coding;
    unsigned representation;
    uint64_t leading_zeros;     // elements from before it was added, which have no pages
    uint64_t bytes, file_bytes; // of all its pages
} wf_ntuple_column;

typedef struct wf_ntuple_cluster {
    uint64_t first_entry, entries;
    wf_root_bytes page_list;
    size_t *columns_at;    // where in that each column's pages are listed
    uint32_t column_count; // columns that were added later are missing
} wf_ntuple_cluster;

typedef struct wf_ntuple {
    const wf_root_file *file;
    wf_ntuple_anchor anchor;
    uint64_t entries;
    uint64_t checksum; // of all the metadata
    wf_ntuple_field *fields;
    wf_ntuple_column *columns;
    wf_ntuple_cluster *clusters; // in order, and none empty
    uint32_t field_count, column_count, cluster_count;
} wf_ntuple;

wf_status wf_ntuple_read(const wf_root_file *, const wf_root_key *, wf_arena *, wf_ntuple *out,
                         wf_error *err);

typedef struct wf_ntuple_listed_page {
    uint32_t elements;
    bool has_checksum; // behind its stored bytes
    wf_ntuple_locator stored;
} wf_ntuple_listed_page;

// A column's pages in one cluster.
typedef struct wf_ntuple_page_list {
    wf_root_bytes in;
    uint32_t left;
} wf_ntuple_page_list;

// The list is empty where the cluster lacks the column, or uses another representation.
wf_ntuple_page_list wf_ntuple_pages_of(const wf_ntuple_cluster *, uint32_t column);
bool wf_ntuple_next_page(wf_ntuple_page_list *, wf_ntuple_listed_page *out);

#endif
