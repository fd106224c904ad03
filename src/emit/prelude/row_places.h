// row_places.h: where a GPU's kernels find the memory for rows. Both sides include this file.
//
// A place is a number of bytes from the start of a buffer. Under CUDA it may lead out of it.
#ifndef WF_EMIT_PRELUDE_ROW_PLACES_H
#define WF_EMIT_PRELUDE_ROW_PLACES_H

// wf_main has these for each rows output, and then the place of each field's column. The buffer
// opens with a 32-bit count of the tiles that blocks have taken. That, marks and sizes start as 0.
enum {
    WF_PLACE_MARKS, // compacted: two 32-bit words for each tile; spooled: one for each event
    WF_PLACE_SIZES, // spooled: for each tile, 32-bit counts of its rows and of each list's items
    WF_PLACE_SPOOL,
    WF_SPOOL_ROOM, // no place, but the spool's size in words
    WF_PLACE_COLUMNS
};

// In the spool a row is whole, and follows a word that links to its event's previous row. A link
// is the index of a row's first word, or 0. An event's mark links to its last row.
//
// wf_order_rows has a guide, and behind it the fields: first those of fixed size, then the lists.
// By then the sizes have been replaced by their running sums.
typedef struct wf_spool_guide {
    unsigned long marks, sizes, spool, hash; // the last has WF_HASH_PIECES zeroed words
    unsigned long fixed_count, list_count, head_words;
} wf_spool_guide;

typedef struct wf_spool_field {
    unsigned long word, width, size, is_float; // where it is in the head; its values, and theirs
    unsigned long values, ends;                // in the columns' buffer
    unsigned long first_item;                  // what the ends count from
} wf_spool_field;

#endif
