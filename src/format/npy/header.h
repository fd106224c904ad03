// header.h: the header of a NumPy .npy file, seen as columns.
#ifndef WF_FORMAT_NPY_HEADER_H
#define WF_FORMAT_NPY_HEADER_H

#include "data/stored.h"
#include "format/npy/zip.h"

// Where a column's values lie within a row, which is all that the file holds for one entry.
typedef struct wf_npy_field {
    wf_shape shape;
    uint64_t offset;
    size_t value_size; // in the file
    bool big_endian;
    bool is_complex; // the last extent stands for the real and the imaginary part
} wf_npy_field;

typedef struct wf_npy_header {
    uint64_t data_at, entries, row_size;
    bool fortran_order; // false where the order makes no difference
    bool pickled;       // which is why it could not be read
    wf_stored_column *columns;
    wf_npy_field *fields;
    int count;
} wf_npy_header;

// The arena must have `on_failure` set. On success the member holds all the rows.
wf_status wf_npy_read_header(const wf_input_file *, const wf_zip_member *, wf_arena *,
                             wf_npy_header *out, wf_error *err);

#endif
