// envelope.c: finds an RNTuple's envelopes from its anchor, and verifies them.
#include "format/root/envelope.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/fuzzing.h"
#include "format/root/object.h"
#include "format/root/unpack.h"

enum {
    SUPPORTED_EPOCH = 1,
    LARGE_LOCATOR = 1,
    LARGE_LOCATOR_BYTES = 20,
    LEAST_ITEM_BYTES = 8, // a list holds frames, or pages with their locators
    WRAPPING_BYTES = 16,  // of an envelope: its kind and size in front, its checksum behind
};

static const char PRERELEASE[] = "it has a trial format from before RNTuple 1.0 (ROOT 6.34), which "
                                 "only the ROOT that wrote it can read";

static const char *const kind_names[] = {[WF_NTUPLE_HEADER] = "header",
                                         [WF_NTUPLE_FOOTER] = "footer",
                                         [WF_NTUPLE_PAGE_LIST] = "page list"};

wf_root_string wf_ntuple_string(wf_root_bytes *in) {
    size_t size = wf_ntuple_number(in, 4);
    const char *text = (const char *)wf_root_take(in, size);
    return text ? (wf_root_string){text, size} : (wf_root_string){"", 0};
}

// A frame's size counts itself, and is negative for a list.
static wf_root_bytes read_frame(wf_root_bytes *in, bool list) {
    uint64_t size = wf_ntuple_number(in, 8);
    wf_root_bytes inside = *in;
    wf_root_take(in, (list ? -size : size) - 8);
    inside.size = in->at;
    inside.failed = in->failed;
    return inside;
}

wf_root_bytes wf_ntuple_record(wf_root_bytes *in) { return read_frame(in, false); }

wf_root_bytes wf_ntuple_list(wf_root_bytes *in, uint32_t *count) {
    wf_root_bytes inside = read_frame(in, true);
    *count = (uint32_t)wf_ntuple_number(&inside, 4);
    if (*count > (inside.size - inside.at) / LEAST_ITEM_BYTES) inside.failed = true;
    if (inside.failed) *count = 0;
    in->failed |= inside.failed;
    return inside;
}

wf_ntuple_locator wf_ntuple_read_locator(wf_root_bytes *in) {
    uint32_t head = (uint32_t)wf_ntuple_number(in, 4);
    wf_ntuple_locator locator = {.size = head};
    if (head > INT32_MAX) {
        head = -head;
        if (head >> 24 != LARGE_LOCATOR || (head & 0xffff) != LARGE_LOCATOR_BYTES)
            in->failed = true;
        locator.size = wf_ntuple_number(in, 8);
    }
    locator.position = wf_ntuple_number(in, 8);
    return locator;
}

const char *wf_ntuple_refusal(const wf_root_key *key) {
    return wf_root_is(key->class_name, "ROOT::Experimental::RNTuple") ? PRERELEASE : NULL;
}

static wf_ntuple_link read_anchor_link(wf_root_bytes *in) {
    wf_ntuple_link link;
    link.stored.position = wf_root_u64(in);
    link.stored.size = wf_root_u64(in);
    link.size = wf_root_u64(in);
    return link;
}

wf_status wf_ntuple_read_anchor(const wf_root_file *file, const wf_root_key *key, wf_arena *arena,
                                wf_ntuple_anchor *out, wf_error *err) {
    if (wf_ntuple_refusal(key)) return wf_fail(err, WF_EDATA, "%s", PRERELEASE);
    wf_root_bytes in;
    WF_TRY(wf_root_read_record(file, key->position, arena, &in, err));
    wf_root_frame frame = wf_root_enter(&in);
    size_t first = in.at;
    int epoch = wf_root_u16(&in);
    wf_root_take(&in, 6); // the rest of the version only informs; feature flags decide
    out->header = read_anchor_link(&in);
    out->footer = read_anchor_link(&in);
    out->largest_key = wf_root_u64(&in);
    wf_root_leave(&in, frame);
    uint64_t checksum = wf_root_u64(&in);
    if (in.failed || !wf_checks_out(checksum == XXH3_64bits(in.start + first, frame.end - first)))
        return wf_fail(err, WF_EDATA, "damaged: its anchor fails its checksum");
    if (epoch == 0) return wf_fail(err, WF_EDATA, "%s", PRERELEASE);
    if (epoch != SUPPORTED_EPOCH)
        return wf_fail(err, WF_EDATA, "version %d of the RNTuple format is not supported", epoch);
    return WF_OK;
}

wf_status wf_ntuple_check_locator(const wf_root_file *file, const wf_ntuple_anchor *anchor,
                                  wf_ntuple_locator locator, wf_error *err) {
    WF_TRY(wf_input_file_check(file->input, locator.position, locator.size, err));
    if (!anchor->largest_key || locator.size <= anchor->largest_key) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "the %" PRIu64 " bytes at byte %" PRIu64
                   " are spread over several keys, which is not supported",
                   locator.size, locator.position);
}

wf_status wf_ntuple_damaged(const wf_ntuple_envelope *envelope, const char *problem,
                            wf_error *err) {
    return wf_fail(err, WF_EDATA, "damaged: the %s at byte %" PRIu64 " %s",
                   kind_names[envelope->kind], envelope->position, problem);
}

static wf_status fetch(const wf_root_file *file, const wf_ntuple_anchor *anchor,
                       wf_ntuple_link link, wf_arena *arena, const uint8_t **out, wf_error *err) {
    WF_TRY(wf_ntuple_check_locator(file, anchor, link.stored, err));
    uint8_t *packed = wf_arena_alloc(arena, link.stored.size, 1);
    WF_TRY(wf_input_file_read(file->input, link.stored.position, link.stored.size, packed, err));
    return wf_root_unpack_in_arena(packed, link.stored.size, link.size, arena, out, err);
}

wf_status wf_ntuple_read_envelope(const wf_root_file *file, const wf_ntuple_anchor *anchor,
                                  wf_ntuple_link link, wf_ntuple_kind kind, wf_arena *arena,
                                  wf_ntuple_envelope *out, wf_error *err) {
    *out = (wf_ntuple_envelope){.kind = kind, .position = link.stored.position};
    wf_root_bytes in = {.size = link.size};
    wf_status status = fetch(file, anchor, link, arena, &in.start, err);
    if (status) {
        wf_error_prefix(err, "%s at byte %" PRIu64 ": ", kind_names[kind], out->position);
        return status;
    }
    uint64_t head = wf_ntuple_number(&in, 8);
    out->payload = in;
    wf_root_take(&in, link.size - WRAPPING_BYTES);
    out->payload.size = in.at;
    out->checksum = wf_ntuple_number(&in, 8);
    if (in.failed || !wf_checks_out(out->checksum == XXH3_64bits(in.start, out->payload.size)))
        return wf_ntuple_damaged(out, "fails its checksum", err);
    if (head != (link.size << 16 | kind)) return wf_ntuple_damaged(out, "is something else", err);
    return WF_OK;
}
