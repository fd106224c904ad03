// format.c: the table of formats, and the choice among them.
#include "format/format.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/small.h"
#include "format/arrow/arrow.h"
#include "format/foreign.h"
#include "io/remote.h"
#include "io/spool.h"

static const wf_format *const formats[] = {&wf_root_format, &wf_npy_format, &wf_npz_format,
                                           &wf_json_format, &wf_csv_format};

wf_status wf_format_open(const char *path, const wf_file_format *supplied, wf_network *network,
                         wf_input_file *file, wf_arena *arena, const wf_format **format,
                         wf_contents *out, wf_error *err) {
    wf_status status = wf_input_file_open_on(network, file, path, err);
    if (status && err && strstr(path, ".root:")) // as uproot names a tree
        wf_error_set(err, "%s; a tree is named with --tree", err->message);
    WF_TRY(status);
    WF_TRY(wf_unwrap(file, err));
    if (file->size == 0) return wf_fail(err, WF_EDATA, "the file is empty");
    uint8_t head[WF_HEAD_BYTES] = {0};
    size_t size = file->size < sizeof head ? file->size : sizeof head;
    WF_TRY(wf_input_file_read(file, 0, size, head, err));
    *format = &wf_supplied_format;
    for (; supplied; supplied = supplied->next)
        if (strncmp((const char *)head, supplied->magic, strnlen(supplied->magic, sizeof head)) ==
            0)
            return wf_supplied_open(supplied, file, arena, out, err);
    const char *foreign = wf_foreign_format(head, size);
    if (foreign) return wf_fail(err, WF_EDATA, "not a ROOT, NumPy or CSV file: it is %s", foreign);
    for (size_t i = 0; i < WF_COUNT_OF(formats); i++) {
        if (!formats[i]->recognises(head, size)) continue;
        *format = formats[i];
        if (!formats[i]->locate) WF_TRY(wf_remote_download(file, err));
        return formats[i]->open(file, arena, out, err);
    }
    return wf_fail(err, WF_EDATA, "not a ROOT, NumPy or CSV file");
}

void wf_fingerprint_add(uint8_t fingerprint[WF_FINGERPRINT_BYTES], const void *bytes, size_t size) {
    XXH128_canonical_t pair[2], both;
    _Static_assert(sizeof both == WF_FINGERPRINT_BYTES, "a fingerprint is one hash");
    memcpy(&pair[0], fingerprint, sizeof both);
    XXH128_canonicalFromHash(&pair[1], XXH3_128bits(bytes, size));
    XXH128_canonicalFromHash(&both, XXH3_128bits(pair, sizeof pair));
    memcpy(fingerprint, &both, sizeof both);
}

wf_status wf_fingerprint_sample(const wf_input_file *file, wf_arena *arena, uint8_t *fingerprint,
                                wf_error *err) {
    enum { SAMPLES = 64, SAMPLE_BYTES = 16 << 10 };
    uint8_t *sample = wf_arena_alloc(arena, SAMPLE_BYTES, 1);
    size_t size = file->size < SAMPLE_BYTES ? file->size : SAMPLE_BYTES;
    uint64_t last = file->size - size, step = (last + SAMPLES - 2) / (SAMPLES - 1);
    if (step < SAMPLE_BYTES) step = SAMPLE_BYTES;
    wf_fingerprint_add(fingerprint, &file->size, sizeof file->size);
    wf_extent samples[SAMPLES];
    size_t count = 0;
    for (uint64_t at = 0; !count || samples[count - 1].at < last; at += step)
        samples[count++] = (wf_extent){file, wf_smaller(at, last), .size = size};
    wf_lease lease = {0};
    wf_lease_extents(&lease, samples, count);
    wf_status status = WF_OK;
    for (size_t i = 0; i < count && !status; i++)
        if (!(status = wf_input_file_read(file, samples[i].at, size, sample, err)))
            wf_fingerprint_add(fingerprint, sample, size);
    wf_lease_release(&lease);
    return status;
}

void *wf_plain_new(int slots, const wf_extents *fetched) {
    (void)fetched;
    wf_plain_state *state = calloc(1, sizeof *state + (size_t)slots * sizeof state->slots[0]);
    if (state) state->slot_count = slots;
    return state;
}

void wf_plain_forget(void *state) { ((wf_plain_state *)state)->kept = NULL; }

void wf_plain_free(void *state) {
    wf_plain_state *plain = state;
    for (int i = 0; i < plain->slot_count; i++) {
        wf_buffer_release(&plain->slots[i].values);
        wf_buffer_release(&plain->slots[i].offsets);
    }
    for (size_t i = 0; i < WF_COUNT_OF(plain->spare); i++) wf_buffer_release(&plain->spare[i]);
    free(state);
}
