// arrow.h: Arrow's batches as columns in memory.
#ifndef WF_FORMAT_ARROW_ARROW_H
#define WF_FORMAT_ARROW_ARROW_H

#include "arrow_abi.h"
#include "format/format.h"

// A schema and its batches, which last until the last user drops them.
typedef struct wf_arrow_data {
    struct ArrowSchema schema;
    struct ArrowArray *batches; // none is empty
    uint64_t *starts;           // the first event of each, and then the number of events
    size_t batch_count;
    int users;
} wf_arrow_data;

// Each takes over what it is given, even if it fails. A stream is read to its end.
wf_status wf_arrow_take_array(struct ArrowSchema *, struct ArrowArray *, wf_arrow_data **out,
                              wf_error *err);
wf_status wf_arrow_take_stream(struct ArrowArrayStream *, wf_arrow_data **out, wf_error *err);
void wf_arrow_drop(wf_arrow_data *);
bool wf_arrow_has_fields(const wf_arrow_data *); // as record batches do

enum { WF_ARROW_DEEPEST = 16 };

// One level on the way from a batch down to its numbers.
typedef struct wf_arrow_step {
    enum { WF_ARROW_STRUCT, WF_ARROW_LIST, WF_ARROW_FIXED, WF_ARROW_VALUES } kind;
    int64_t child;  // of a struct
    int64_t size;   // of a list's offsets or a value in bytes (0 for a bit), or of a fixed list
    bool are_null;  // the values have Arrow's type null, as those of lists that are all empty do
    bool is_string; // a list whose values, the next step, are its own third buffer
} wf_arrow_step;

// The columns of a schema, which must outlast them. The arena must have `on_failure` set.
wf_stored_column *wf_arrow_list(const struct ArrowSchema *, wf_arena *, int *count);

// What an input reads.
typedef struct wf_arrow_column {
    wf_arrow_data *data;
    wf_input input;
    wf_shape stored;
    wf_arrow_step steps[WF_ARROW_DEEPEST];
    char name[]; // for messages
} wf_arrow_column;

// Finds an input's column among the fields of record batches, or takes whole arrays that are no
// structs. *out is NULL if there is none and the input has a default.
wf_status wf_arrow_column_new(wf_arrow_data *, const wf_input *, wf_arrow_column **out, wf_error *);
void wf_arrow_column_free(wf_arrow_column *);

// Its selection is a wf_arrow_column, and it gives values in the declared type and shape.
extern const wf_format wf_arrow_format;

// supplied.c: stands for any format of the caller's. The file closes the caller's handle.
extern const wf_format wf_supplied_format;
wf_status wf_supplied_open(const wf_file_format *, wf_input_file *, wf_arena *, wf_contents *out,
                           wf_error *err);

#endif
