// gpu_records.h: lists for a GPU what it must do to turn baskets and pages into columns.
//
// The host reads only their headers. Whatever is damaged or rare is declined without a message, and
// a core then decodes those entries, or says what is wrong with them.
#ifndef WF_FORMAT_ROOT_GPU_RECORDS_H
#define WF_FORMAT_ROOT_GPU_RECORDS_H

#include "codec/gpu_batch.h"
#include "format/root/basket.h"
#include "io/extents.h"

enum { WF_LARGEST_RECORD = 16 << 20 };

// A basket or a page, as it will lie on the device once it is unpacked.
typedef struct wf_gpu_record {
    wf_extent extent; // its bytes are gone
    uint32_t at;
    uint64_t size;
    wf_root_basket basket;
} wf_gpu_record;

// About how many bytes an extent unpacks to, and how many values those hold.
void wf_root_weigh(const wf_extent *, double *bytes, double *values);

// Takes a fetched extent, whose bytes go to `packed_at`. `twin` is NULL, or the record of another
// with the same bytes.
wf_status wf_root_list_record(wf_gpu_batch *, const wf_extent *, uint32_t packed_at,
                              const wf_gpu_record *twin, wf_gpu_record *out);

// A run of one column's records, in the order of their kinds and places.
typedef struct wf_gpu_records {
    const wf_gpu_record *items;
    size_t count;
} wf_gpu_records;

// Adds the baskets of a counter, under another slot, if some of these baskets cannot do without.
wf_status wf_root_locate_counter(wf_gpu_records, int slot, wf_extents *, wf_error *err);

// Appends the records' entries to a column, and gives the first of those.
wf_status wf_root_list_baskets(wf_gpu_batch *, unsigned column, wf_gpu_records,
                               wf_gpu_records counter, uint64_t *first_entry, wf_error *err);
wf_status wf_root_list_pages(wf_gpu_batch *, unsigned column, wf_gpu_records, uint64_t *first_entry,
                             wf_error *err);

#endif
