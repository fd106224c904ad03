// basket.h: where a column's baskets are, and what each holds.
#ifndef WF_FORMAT_ROOT_BASKET_H
#define WF_FORMAT_ROOT_BASKET_H

#include "format/root/columns.h"
#include "io/extents.h"

// A basket's bytes, with what its header says about them.
typedef struct wf_root_basket {
    int version;
    uint32_t entries;
    uint32_t key_size;    // the positions in `table` count the key too
    uint32_t data_size;   // of the entries
    uint32_t object_size; // of the entries and the table behind them
    bool table_of_sizes;  // the table holds differences between positions
    const uint8_t *data;  // WF_BUFFER_SLACK more bytes may be read
    const uint8_t *table; // where each entry starts, as 32-bit numbers; or NULL
} wf_root_basket;

typedef struct wf_root_basket_place {
    uint64_t first_entry;
    uint64_t position;
    uint32_t size;                  // on disk
    const wf_root_basket *embedded; // NULL unless it was saved within the tree's own record
} wf_root_basket_place;

// All that is needed to read one column. It refers to nothing in the tree's record.
typedef struct wf_root_index {
    const char *name;
    wf_root_layout layout;
    wf_root_basket_place *places; // none is empty; one more gives the end of the last
    uint32_t basket_count;
    double expansion;                    // about how many bytes each byte on disk unpacks to
    const struct wf_root_index *counter; // NULL, or the lengths for baskets that have no table
} wf_root_index;

wf_status wf_root_index_column(const wf_root_file *, const wf_root_tree *, const wf_root_columns *,
                               int column, wf_arena *, const wf_root_index **out, wf_error *err);

// The basket that holds an entry.
uint32_t wf_root_basket_of(const wf_root_index *, uint64_t entry);

// Adds the baskets that hold some entries.
wf_status wf_root_locate_baskets(const wf_input_file *, const wf_root_index *, int slot,
                                 uint64_t begin, uint64_t end, wf_extents *, wf_error *err);

// Parses the header in the bytes read from a place. It leaves `data` and `table` unset.
wf_status wf_root_basket_header(const wf_root_basket_place *, const uint8_t *record,
                                wf_root_basket *out, wf_error *err);

// Sets `data` and `table`, given the `object_size` unpacked bytes.
wf_status wf_root_basket_locate(wf_root_basket *, const uint8_t *object, wf_error *err);

#endif
