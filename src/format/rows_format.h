// rows_format.h: what a file format supplies to a rows writer, and what it may use.
#ifndef WF_FORMAT_ROWS_FORMAT_H
#define WF_FORMAT_ROWS_FORMAT_H

#include "base/file.h"
#include "format/rows.h"

// A draft only grows, and its bytes are the format's whole state: that is what makes it resumable.
// Only `encode` and `write` are required.
typedef struct wf_rows_format {
    const char *extension;
    bool streams;    // it never seeks, and so can go down a pipe
    bool nests;      // it joins a nested field and the `shape.nested` lists of ends that follow it
    size_t preamble; // the bytes at the start of the draft that `finish` may change
    const struct wf_rows_format *counted; // takes its place once the number of rows is known
    wf_status (*check)(const wf_output *, wf_error *);
    // Begins an empty draft, or reads what it needs from a resumed one.
    wf_status (*start)(wf_rows_writer *, wf_error *);
    wf_status (*encode)(const wf_rows_writer *, const wf_rows *, wf_text *out, wf_error *);
    wf_status (*write)(wf_rows_writer *, const wf_text *encoded, wf_error *);
    wf_status (*flush)(wf_rows_writer *, wf_error *); // appends what `write` has held back
    // Makes the draft a complete file, or else `converts` it into another, which starts empty.
    wf_status (*finish)(wf_rows_writer *, wf_error *);
    wf_status (*convert)(wf_rows_writer *, wf_draft *into, wf_error *);
    void (*release)(void *state);
} wf_rows_format;

struct wf_rows_writer {
    const wf_rows_format *format;
    const wf_output *output;
    void *state; // the format's
    wf_draft draft;
    wf_draft converted; // what the format has made of the complete draft, if it converts
    uint64_t size;      // of the draft
    uint64_t expected;  // the number of rows, for a `counted` format
    const wf_side_tree *side_trees;
    int side_tree_count;
    bool lasting; // the draft is PATH.part
    bool marked;  // a mark refers to it
    bool sealed;  // only the rename is left
};

extern const wf_rows_format wf_csv_rows, wf_npz_rows, wf_tree_rows;

wf_status wf_rows_append(wf_rows_writer *, const wf_text *bytes, wf_error *err);
wf_status wf_rows_read(const wf_rows_writer *, uint64_t at, void *into, size_t size, wf_error *err);
wf_status wf_draft_write_at(wf_draft *, uint64_t at, const void *bytes, size_t size, wf_error *err);

// A batch is some rows as columns: an array for each field, and before a list's one of its int32_t
// lengths. It opens with 64-bit numbers: how many rows, and the size in bytes of each array.
// The rows must be in their own arrays.
wf_status wf_batch_of_rows(const wf_output *, const wf_rows *, bool big_endian, wf_text *out,
                           wf_error *err);

#endif
