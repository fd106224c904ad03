// format.c: NumPy's .npy and .npz files as formats. An array's first dimension counts entries.
#include <string.h>

#include "format/npy/read.h"

static bool is_array(const uint8_t *head, size_t size) {
    return size >= 6 && memcmp(head, "\x93NUMPY", 6) == 0;
}

static bool is_archive(const uint8_t *head, size_t size) {
    return size >= 4 && (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "PK\5\6", 4) == 0);
}

static wf_npy_file *new_file(const wf_input_file *file, wf_arena *arena, wf_contents *out) {
    wf_npy_file *npy = WF_NEW(arena, wf_npy_file, 1);
    npy->file = file;
    *out = (wf_contents){WF_NEW(arena, wf_tree_name, 1), 1, .detail = npy};
    return npy;
}

static wf_status open_array(const wf_input_file *file, wf_arena *arena, wf_contents *out,
                            wf_error *err) {
    wf_npy_file *npy = new_file(file, arena, out);
    wf_npy_array *array = WF_NEW(arena, wf_npy_array, 1);
    wf_npy_header *header = &array->header;
    array->member.size = array->member.packed_size = file->size;
    WF_TRY(wf_npy_read_header(file, &array->member, arena, header, err));
    npy->catalog =
        (wf_catalog){NULL, header->entries, header->columns, .column_count = header->count};
    npy->places = WF_NEW(arena, wf_npy_place, (size_t)header->count);
    for (int i = 0; i < header->count; i++) npy->places[i] = (wf_npy_place){array, .field = i};
    return WF_OK;
}

static wf_status open_archive(const wf_input_file *file, wf_arena *arena, wf_contents *out,
                              wf_error *err) {
    return wf_npz_open(file, arena, new_file(file, arena, out), err);
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    (void)tree; // it is meant for the ROOT files of the same job
    const wf_npy_file *npy = contents->detail;
    *out = npy->catalog;
    out->detail = npy;
    return wf_fingerprint_sample(npy->file, arena, out->fingerprint, err);
}

#define ARRAY_READING                                                            \
    .catalog = read_catalog, .select = wf_npy_select, .release = wf_npy_release, \
    .cut = wf_npy_cut, WF_PLAIN_STATE, .decode = wf_npy_read

const wf_format wf_npy_format = {"npy", is_array, open_array, .locate = wf_npy_locate,
                                 ARRAY_READING};
const wf_format wf_npz_format = {"npz", is_archive, open_archive, ARRAY_READING};
