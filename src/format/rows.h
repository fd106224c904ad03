// rows.h: writes one rows output to a file, in the format that the file's extension names.
//
// Rows go to a draft beside the file, which takes the file's place only when it is finished. A
// draft can outlast its process, however that ends: commit it, keep the mark, and open it again
// with that mark. All that was written after the commit is then gone.
#ifndef WF_FORMAT_ROWS_H
#define WF_FORMAT_ROWS_H

#include "base/text.h"
#include "fold/tally.h"

typedef struct wf_rows_writer wf_rows_writer;

// A state of a draft. Store both numbers as they are. All zeros is the state before any row.
typedef struct wf_rows_mark {
    uint64_t size, check;
} wf_rows_mark;

// WF_EUSAGE, with the reason, unless the path names a format that can hold the output.
wf_status wf_rows_check(const wf_output *, const char *path, wf_error *err);

// With no mark, the draft is temporary. With one, it is PATH.part, and goes on from there: WF_EDATA
// if it is missing or is not what was committed, and WF_EIO if another process is writing it. The
// output must outlive the writer.
wf_status wf_rows_open(const wf_output *, const char *path, const wf_rows_mark *from,
                       wf_rows_writer **out, wf_error *err);

// Promises a temporary draft, before any row, that it will get exactly so many.
wf_status wf_rows_expect(wf_rows_writer *, uint64_t rows, wf_error *err);

// A writer that touches no file, and can only encode: for rows that another process writes.
wf_status wf_rows_open_encoder(const wf_output *, const char *path, wf_rows_writer **out,
                               wf_error *err);

// Does the slow half of writing some rows, into an empty text. Any number of threads may
// call this at once, beside the one that calls the functions below.
wf_status wf_rows_encode(const wf_rows_writer *, const wf_rows *, wf_text *out, wf_error *err);

// Appends what one call has encoded, whose bytes it may alter. After a failure here or below, only
// closing is left.
wf_status wf_rows_write(wf_rows_writer *, const wf_text *encoded, wf_error *err);

// Makes all that is written so far durable. Earlier marks stay good.
wf_status wf_rows_commit(wf_rows_writer *, wf_rows_mark *out, wf_error *err);

// For when none of the draft's marks could be stored: closing then removes it.
void wf_rows_forget_marks(wf_rows_writer *);

// A whole tree that a ROOT file holds beside its rows.
typedef struct wf_side_tree {
    wf_output layout;
    wf_text batch; // big-endian, as in rows_format.h
} wf_side_tree;

// They must last until the file is sealed. Other formats pass over them.
void wf_rows_add_trees(wf_rows_writer *, const wf_side_tree *, int count);

// Completes the file on disk, but under another name. That is all of finishing that needs room or
// memory, so files that belong together are all sealed before any is finished.
wf_status wf_rows_seal(wf_rows_writer *, wf_error *err);

// Seals the file if need be, and puts it in place. The draft is then gone, and no mark is good any
// more.
wf_status wf_rows_finish(wf_rows_writer *, wf_error *err);

// Removes an unfinished draft, unless it is PATH.part and some mark refers to it. Takes NULL.
void wf_rows_close(wf_rows_writer *);

// Where one output's rows go.
typedef struct wf_rows_file {
    char *path;              // NULL if the output is not written
    wf_rows_writer *writer;  // during a run
    const wf_output *layout; // of the file, during a run: the output, or else its skim's
    struct wf_skim *skim;
    wf_rows_callback *callback; // in place of a file
    void *context;
    bool kept; // in place of either
    wf_memory memory;
    int gpu;                    // the index of the one that has that, in the latest run
    struct wf_row_store *store; // once there is one it stays, for the sake of its spare memory
} wf_rows_file;

#endif
