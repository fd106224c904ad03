// read.h: reads entries of NumPy's arrays. These are members of its two formats.
#ifndef WF_FORMAT_NPY_READ_H
#define WF_FORMAT_NPY_READ_H

#include "format/npy/npy.h"

wf_status wf_npy_select(const wf_catalog *, const int *columns, int slots, wf_arena *,
                        const void **out, wf_error *err);
void wf_npy_release(const void *selection);
uint64_t wf_npy_cut(const void *selection, uint64_t begin, uint64_t target);
// Only for a plain file.
wf_status wf_npy_locate(const void *selection, int slot, uint64_t begin, uint64_t end, wf_extents *,
                        wf_error *err);
wf_status wf_npy_read(const void *selection, void *, int index, uint64_t begin, uint64_t end,
                      wf_stored_values *out, wf_error *err);

#endif
