// npy.h: NumPy's arrays as columns, whether a file is one array or an archive of them.
#ifndef WF_FORMAT_NPY_NPY_H
#define WF_FORMAT_NPY_NPY_H

#include "format/format.h"
#include "format/npy/header.h"

typedef struct wf_npy_array {
    wf_zip_member member; // a whole file is a member with no name
    wf_npy_header header;
} wf_npy_array;

// Where a column's values are.
typedef struct wf_npy_place {
    const wf_npy_array *array, *offsets; // the second is NULL but for a list
    int field;
} wf_npy_place;

// The detail of both formats' contents.
typedef struct wf_npy_file {
    const wf_input_file *file;
    wf_catalog catalog; // its fingerprint still lacks the file's bytes
    wf_npy_place *places;
} wf_npy_file;

// npz.c: finds the arrays of an archive.
wf_status wf_npz_open(const wf_input_file *, wf_arena *, wf_npy_file *out, wf_error *err);

#endif
