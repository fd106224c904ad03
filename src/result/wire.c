// wire.c: totals as bytes, for another process. They are the tally's own arrays, so that a million
// bins cross in milliseconds. Users keep them in pickles, so what is there now must stay readable.
//
// An array goes in blocks. Each has a byte that says whether it holds anything, and is left out if
// it does not.
#include <stdlib.h>
#include <string.h>

#include "base/fuzzing.h"
#include "base/pages.h"
#include "fold/hash.h"
#include "fold/sparse.h"
#include "fold/state.h"
#include "result/result.h"

enum { BLOCK = 1 << 10 };

// Writes to `out`, or else reads from `at`, so that one walk serves both.
typedef struct wire {
    wf_text *out;
    const char *at, *end;
    wf_status status;
} wire;

static void pass(wire *w, void *bytes, size_t size) {
    if (w->out) {
        wf_text_append(w->out, bytes, size);
    } else if (size > (size_t)(w->end - w->at)) {
        w->status = WF_EINTERNAL;
    } else {
        memcpy(bytes, w->at, size);
        w->at += size;
    }
}

static void pass_array(wire *w, void *array, size_t size) {
    static const char zeros[BLOCK];
    for (size_t at = 0; array && at < size && !w->status; at += BLOCK) {
        size_t length = size - at < BLOCK ? size - at : BLOCK;
        char filled = w->out && memcmp((char *)array + at, zeros, length) != 0 ? 1 : 0;
        pass(w, &filled, 1);
        if (filled) pass(w, (char *)array + at, length);
    }
}

// Returns the array, which is new if it was NULL.
static void *pass_optional(wire *w, void *array, size_t size) {
    if (w->status) return array;
    if (!array) array = wf_array_new(size);
    if (!array) w->status = WF_ENOMEM;
    if (!w->out && size <= (size_t)(w->end - w->at)) wf_array_expect_dense(array, size);
    pass_array(w, array, size);
    return array;
}

static void pass_sums(wire *w, wf_sums *sums, size_t cells) {
    char flagged = sums->seen ? 1 : 0;
    pass(w, &flagged, 1);
    pass(w, &sums->used, sizeof sums->used);
    uint8_t *seen = flagged ? pass_optional(w, sums->seen, cells) : NULL;
    if (!w->out) sums->seen = seen;
    if (sums->used >> WF_DIGITS) w->status = WF_EINTERNAL;
    if (!w->out) sums->held = sums->used &= wf_plane_bit(WF_DIGITS) - 1;
    WF_EACH_PLANE (k, sums->used) {
        int32_t *plane = pass_optional(w, sums->planes[k], cells * sizeof *plane);
        if (!w->out) sums->planes[k] = plane;
    }
}

static void pass_items(wire *w, wf_tally *tally, int output) {
    wf_state *state = &tally->states[output];
    uint64_t count = state->item_count, *items = state->items;
    pass(w, &count, sizeof count);
    if (!count || w->status) return;
    if (!w->out) {
        bool fits = count <= (size_t)(w->end - w->at) / sizeof *items /
                                 (size_t)wf_item_words(&tally->outputs[output]);
        w->status = fits ? wf_tally_make_items(tally, output, count, &items, NULL) : WF_EINTERNAL;
    }
    if (!w->status) pass(w, items, state->item_bytes);
    if (!w->out && !w->status && !wf_tally_has_sound_items(tally, output)) w->status = WF_EINTERNAL;
}

static void pass_tally(wire *w, wf_tally *tally) {
    for (wf_state *state = tally->states; state < tally->states + tally->output_count; state++) {
        int output = (int)(state - tally->states);
        if (wf_output_is_sparse(&tally->outputs[output])) pass_items(w, tally, output);
        size_t cells = (size_t)state->cells;
        pass(w, &state->nans, sizeof state->nans);
        pass(w, &state->rows, sizeof state->rows);
        pass(w, &state->row_hashes, sizeof state->row_hashes);
        pass_array(w, state->fills, cells * sizeof *state->fills);
        pass_array(w, state->best, cells * sizeof *state->best);
        for (size_t i = 0; i < WF_COUNT_OF(state->sums); i++) pass_sums(w, &state->sums[i], cells);
    }
}

// The devices come first: for each its name, its schedule and its events, and then an empty name.
// The remarks follow in the same way.
wf_status wf_result_pack_totals(wf_result *result, wf_text *out, wf_error *err) {
    for (size_t i = 0; i < result->device_count; i++) {
        const wf_device_share *share = &result->devices[i];
        wf_text_append(out, share->name, strlen(share->name) + 1);
        wf_text_append(out, share->schedule, strlen(share->schedule) + 1);
        wf_text_append(out, &share->events, sizeof share->events);
    }
    wf_text_append(out, "", 1);
    for (size_t i = 0; i < result->remark_count; i++) {
        const wf_remark *remark = &result->remarks[i];
        wf_text_append(out, remark->name, strlen(remark->name) + 1);
        wf_text_append(out, remark->place, strlen(remark->place) + 1);
        wf_text_append(out, (uint64_t[]){remark->kind, remark->number}, 2 * sizeof(uint64_t));
    }
    wf_text_append(out, "", 1);
    pass_tally(&(wire){.out = out}, result->tally);
    return wf_text_status(out, err);
}

static const char *take_string(wire *w) {
    const char *string = w->at, *end = memchr(w->at, 0, (size_t)(w->end - w->at));
    if (!end) w->status = WF_EINTERNAL;
    w->at = end ? end + 1 : w->end;
    return end ? string : "";
}

wf_status wf_result_add_totals(wf_result *into, const char *bytes, size_t size, wf_error *err) {
    wire w = {.at = bytes, .end = bytes + size};
    for (wf_device_share share = {0}; *(share.name = take_string(&w));) {
        share.schedule = take_string(&w);
        pass(&w, &share.events, sizeof share.events);
        WF_TRY(wf_result_add_device(into, &share, err));
    }
    for (wf_remark remark; *(remark.name = take_string(&w));) {
        uint64_t words[2] = {0};
        remark.place = take_string(&w);
        pass(&w, words, sizeof words);
        remark.kind = (wf_remark_kind)(words[0] % WF_REMARK_KINDS);
        remark.number = words[1];
        if (remark.kind == WF_REMARK_QUANTILE) continue; // a part's are not the whole's
        WF_TRY(wf_result_remark(into, &remark, err));
    }
    wf_tally *tally;
    WF_TRY(wf_tally_new(into->outputs, into->output_count, &tally, err));
    pass_tally(&w, tally);
    if (w.status == WF_ENOMEM)
        wf_error_set(err, "out of memory");
    else if (w.status || w.at != w.end)
        w.status = wf_fail(err, WF_EINTERNAL, "a rank's totals are of other outputs");
    else
        w.status = wf_tally_add(into->tally, tally, err);
    wf_tally_free(tally);
    return w.status;
}

// ---- Whole results

static const char image_mark[8] = "WARPFLD\1";

// All but the totals is the JSON of a result that has none.
wf_status wf_result_write_image(const wf_result *result, wf_text *out, wf_error *err) {
    wf_result emptied = *result;
    wf_text head = {0};
    WF_TRY(wf_tally_new(result->outputs, result->output_count, &emptied.tally, err));
    wf_status status = wf_result_pack(&emptied, &head, err);
    wf_tally_free(emptied.tally);
    wf_text_append(out, image_mark, sizeof image_mark);
    wf_text_append(out, &(uint64_t){head.size}, sizeof(uint64_t));
    wf_text_append(out, head.data, head.size);
    wf_text_release(&head);
    WF_TRY(status);
    pass_tally(&(wire){.out = out}, result->tally);
    WF_TRY(wf_text_status(out, err));
    wf_text_append(out, &(uint64_t){XXH3_64bits(out->data, out->size)}, sizeof(uint64_t));
    return wf_text_status(out, err);
}

bool wf_result_is_image(const char *bytes, size_t size) {
    return size >= sizeof image_mark && memcmp(bytes, image_mark, sizeof image_mark - 1) == 0;
}

wf_status wf_result_read_image(const char *bytes, size_t size, wf_result **out, wf_error *err) {
    if (bytes[sizeof image_mark - 1] != image_mark[sizeof image_mark - 1])
        return wf_fail(err, WF_EDATA, "the result needs a newer Warpfold");
    uint64_t head = 0, hash;
    size -= sizeof hash;
    memcpy(&hash, bytes + size, sizeof hash);
    wire w = {.at = bytes, .end = bytes + size};
    pass(&w, &head, sizeof image_mark);
    pass(&w, &head, sizeof head);
    if (w.status || head > (size_t)(w.end - w.at) ||
        !wf_checks_out(hash == XXH3_64bits(bytes, size)))
        return wf_fail(err, WF_EDATA, "the result is damaged: it does not match its checksum");
    wf_result *result;
    WF_TRY(wf_result_unpack(w.at, head, &result, err));
    w.at += head;
    wf_tally *empty = result->tally;
    wf_status status = wf_tally_new(result->outputs, result->output_count, &result->tally, err);
    if (!status) {
        memcpy(result->tally->events, empty->events, sizeof empty->events);
        wf_tally_free(empty);
        pass_tally(&w, result->tally);
    }
    if (w.status == WF_ENOMEM) {
        status = wf_out_of_memory(err);
    } else if (!status && (w.status || w.at != w.end)) {
        status = wf_fail(err, WF_EDATA, "the result is damaged: its totals are of other outputs");
    }
    if (status) wf_result_free(result);
    if (!status) *out = result;
    return status;
}
