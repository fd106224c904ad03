// quantiles.c: the quantiles of each line of an array.
//
// A long line is selected by kernels, where it lies. Short ones are shared among the threads of the
// device if they are many, and else among the host's.
#include <inttypes.h>
#include <stdlib.h>

#include "array/methods.h"
#include "array/select.h"
#include "base/bits.h"
#include "base/small.h"
#include "base/thread.h"

enum { LONG_LINE = 1 << 13, LONG_LINE_AMONG_OTHERS = 1 << 17, ITEMS_IN_BATCH = 1 << 17 };
enum { MANY_LINES = 256, MOST_PLACES = 1 << 22 };

typedef struct call {
    wf_workspace *workspace;
    wf_array_site *site;
    wf_ndarray array;
    wf_lines lines;
    const wf_method *method;
    const double *probabilities;
    size_t count;
    wf_type type; // of the results
    void *results;

    const int64_t *offsets; // on the host; or NULL
    const char *items;      // the first line's, where short lines are read
    int64_t line_count, longest, long_line, batch;
} call;

// What one thread needs for a line. The places are those of the latest length.
typedef struct selector {
    wf_place *places;
    uint64_t *ranks;
    int64_t *found, *keys;
    size_t rank_count;
    int64_t length;
} selector;

typedef struct line {
    int64_t at, length, place; // the first in bytes, and the last among the results
} line;

static line line_at(const call *c, int64_t index) {
    const wf_lines *l = &c->lines;
    if (c->offsets)
        return (line){c->offsets[index] * l->x_step, c->offsets[index + 1] - c->offsets[index],
                      index};
    int64_t outer = l->inners > 1 ? index / l->inners : index, inner = index - outer * l->inners;
    return (line){outer * l->x_outer + inner * l->x_inner, l->length,
                  outer * l->y_outer + inner * l->y_inner};
}

static wf_status open_selector(const call *c, size_t keys, selector *s, wf_error *err) {
    *s = (selector){.places = calloc(1, c->count * (sizeof(wf_place) + 32) + keys * 8)};
    if (!s->places) return wf_out_of_memory(err);
    s->ranks = (uint64_t *)(s->places + c->count);
    s->found = (int64_t *)s->ranks + 2 * c->count;
    s->keys = s->found + 2 * c->count;
    return WF_OK;
}

static void find_ranks(const call *c, selector *s, int64_t length) {
    if (s->length == length) return;
    s->length = length;
    for (size_t i = 0; i < c->count; i++)
        s->places[i] = wf_method_place(c->method, c->probabilities[i], (uint64_t)length);
    s->rank_count = wf_ranks_of(s->places, c->count, s->ranks);
}

static void give(const call *c, const selector *s, line l, bool is_defined) {
    for (size_t i = 0; i < c->count; i++) {
        wf_scalar value = c->type == WF_F32 ? WF_NAN_F32 : WF_NAN_F64;
        if (is_defined)
            value = wf_quantile_at(s->places[i], s->ranks, s->rank_count, c->array.type, s->found,
                                   c->type);
        wf_scalar_store(c->type, c->results, i * (size_t)c->line_count + (size_t)l.place, value);
    }
}

// ---- Short lines on the host

static wf_status take_batch(void *context, int batch, wf_error *err) {
    WF_IN_STANDARD_STATE;
    const call *c = context;
    if (atomic_load(&c->workspace->cancelled))
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    selector s;
    WF_TRY(open_selector(c, wf_smaller((uint64_t)c->longest, (uint64_t)c->long_line), &s, err));
    for (int64_t i = batch * c->batch; i < (batch + 1) * c->batch && i < c->line_count; i++) {
        line l = line_at(c, i);
        if (l.length > c->long_line) continue;
        bool is_defined = l.length && wf_load_keys(c->array.type, c->items + l.at, c->lines.x_step,
                                                   (size_t)l.length, s.keys);
        if (is_defined) {
            find_ranks(c, &s, l.length);
            wf_partition(s.keys, (size_t)l.length, s.ranks, s.rank_count);
            for (size_t k = 0; k < s.rank_count; k++) s.found[k] = s.keys[s.ranks[k]];
        }
        give(c, &s, l, is_defined);
    }
    free(s.places);
    return WF_OK;
}

static wf_status take_short_lines(call *c, wf_error *err) {
    const wf_operand *items = &c->lines.items;
    char *copy = c->array.memory == WF_HOST_MEMORY ? NULL : malloc(items->size + 1);
    if (!copy && c->array.memory != WF_HOST_MEMORY) return wf_out_of_memory(err);
    wf_status status =
        copy ? wf_site_read(c->site, (uintptr_t)items->bytes, items->size, copy, err) : WF_OK;
    c->items = (copy ? copy : items->bytes ? (const char *)items->bytes : "") + c->lines.first;
    int64_t usual = c->offsets ? c->array.shape[0] / c->line_count : c->longest;
    c->batch = 1 + ITEMS_IN_BATCH / (usual + 1) + c->line_count / (INT32_MAX / 2);
    int batches = (int)((c->line_count - 1) / c->batch + 1), threads = c->workspace->threads;
    if (!threads) threads = batches > 1 ? wf_usable_cores() : 1;
    if (!status) status = wf_in_parallel(batches, threads, take_batch, c, err);
    free(copy);
    return status;
}

// ---- Short lines on a device

static size_t lengths_of(const call *c) {
    return c->offsets ? wf_smaller((uint64_t)c->longest, (uint64_t)c->long_line) + 1 : 1;
}

static wf_status send_places(const call *c, uint64_t *address, wf_error *err) {
    size_t count = lengths_of(c) * c->count;
    wf_place *places = calloc(count, sizeof *places);
    if (!places) return wf_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        uint64_t length = c->offsets ? i / c->count : (uint64_t)c->longest;
        if (length) places[i] = wf_method_place(c->method, c->probabilities[i % c->count], length);
    }
    wf_status status = wf_site_scratch(c->site, count * sizeof *places, address, err);
    if (!status) status = wf_site_write(c->site, *address, count * sizeof *places, places, err);
    free(places);
    return status;
}

// A value between two items may be left in doubt, and then the host has to do it all.
static wf_status bisect_short_lines(const call *c, wf_operand results, bool *is_done,
                                    wf_error *err) {
    enum { ITEMS, OFFSETS, RESULTS, OPERANDS };
    wf_operand operands[OPERANDS] = {
        c->lines.items,
        {(void *)c->array.offsets, 8 * (c->array.lists + 1), .is_read = true},
        results};
    uint64_t places;
    WF_TRY(wf_site_open(c->site, operands, OPERANDS, err));
    WF_TRY(send_places(c, &places, err));
    int64_t plan[PLAN_SIZE] = {[PLAN_Y] = (int64_t)operands[RESULTS].address,
                               [PLAN_OFFSETS] = (int64_t)operands[OFFSETS].address,
                               [PLAN_ITEMS] = c->offsets ? c->array.shape[0] : 0,
                               [PLAN_LINES] = c->line_count,
                               [PLAN_QUANTILES] = (int64_t)c->count,
                               [PLAN_PLACES] = (int64_t)places};
    wf_describe_lines(&c->lines, operands[ITEMS].address, plan);
    if (c->offsets) plan[PLAN_LENGTH] = c->long_line;
    bool is_dense = c->lines.x_step == (int64_t)wf_type_size(c->array.type);
    wf_kernel_name name = {.file = "bisect",
                           .x = c->array.type,
                           .y = c->type == WF_BOOL ? WF_U8 : c->type,
                           .variant = PLAN_WHOLE | (c->offsets ? PLAN_LISTS : 0) |
                                      is_dense * PLAN_DENSE_X | (c->type != WF_F64) * PLAN_PICKS,
                           .run = c->longest < 16 ? 4 : 16};
    wf_outcome outcome;
    WF_TRY(wf_workspace_start(c->workspace, c->site, &name, plan,
                              (uint64_t)c->line_count * c->count, 0, true, err));
    WF_TRY(wf_workspace_finish(c->workspace, &outcome, err));
    *is_done = outcome.doubted < 0;
    return wf_site_close(c->site, operands, OPERANDS, err);
}

// ---- Long lines, and all together

static wf_status take_long_lines(const call *c, wf_error *err) {
    selector s;
    WF_TRY(open_selector(c, 0, &s, err));
    wf_status status = WF_OK;
    for (int64_t i = 0; i < c->line_count && !status; i++) {
        line l = line_at(c, i);
        if (l.length <= c->long_line) continue;
        wf_items items = {.site = c->site,
                          .type = c->array.type == WF_BOOL ? WF_U8 : c->array.type,
                          .values = (const char *)c->lines.items.bytes + c->lines.first + l.at,
                          .count = (uint64_t)l.length};
        bool has_nan = false;
        find_ranks(c, &s, l.length);
        status =
            wf_select_ranks(c->workspace, items, s.ranks, s.rank_count, s.found, &has_nan, err);
        if (!status) give(c, &s, l, !has_nan);
    }
    free(s.places);
    return status;
}

// Returns the length of the shortest line.
static wf_status measure_lines(call *c, int axes, int64_t *shortest, wf_error *err) {
    c->line_count = c->longest = 1;
    for (int i = 0; i < c->array.rank; i++)
        *(axes >> i & 1 ? &c->longest : &c->line_count) *= c->array.shape[i];
    *shortest = c->longest;
    if (!c->offsets) return WF_OK;
    c->line_count = (int64_t)c->array.lists;
    c->longest = 0;
    for (const int64_t *at = c->offsets; at < c->offsets + c->line_count; at++) {
        if (at[0] < 0 || at[1] < at[0] || at[1] > c->array.shape[0])
            return wf_refuse_offsets(&c->array, err);
        if (at[1] - at[0] > c->longest) c->longest = at[1] - at[0];
        if (at[1] - at[0] < *shortest) *shortest = at[1] - at[0];
    }
    return WF_OK;
}

static wf_status take_lines(call *c, int axes, wf_memory memory, void *out, wf_error *err) {
    int64_t shortest;
    WF_TRY(measure_lines(c, axes, &shortest, err));
    if (!c->line_count || !c->count) return WF_OK;
    if (!out) return wf_fail(err, WF_EUSAGE, "the results are to go to a null pointer");
    if (!shortest && !wf_type_is_float(c->type))
        return wf_fail(err, WF_EDATA, "there is no integer for a quantile of no items");
    c->long_line = c->line_count > 1 ? LONG_LINE_AMONG_OTHERS : LONG_LINE;
    wf_line_use use = c->longest > c->long_line ? WF_AS_COLUMNS : WF_IN_ANY_ORDER;
    bool has_short = shortest <= c->long_line, is_done = false;
    bool bisects = c->site->device && has_short && memory == c->array.memory &&
                   c->line_count >= MANY_LINES && lengths_of(c) * c->count <= MOST_PLACES;
    WF_TRY(wf_find_lines(c->workspace,
                         c->site->is_staged && !bisects ? &c->workspace->host : c->site, &c->array,
                         axes, use, &c->lines, err));
    size_t size = c->count * (size_t)c->line_count * wf_type_size(c->type);
    if (bisects)
        WF_TRY(bisect_short_lines(c, (wf_operand){out, size, .is_written = true}, &is_done, err));
    if (is_done && c->longest <= c->long_line) return WF_OK;
    c->results = memory == WF_HOST_MEMORY ? out : malloc(size);
    if (!c->results) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    if (is_done && memory != WF_HOST_MEMORY)
        status = wf_site_read(c->site, (uintptr_t)out, size, c->results, err);
    if (!is_done && has_short) status = take_short_lines(c, err);
    if (!status && c->longest > c->long_line) status = take_long_lines(c, err);
    if (memory == WF_HOST_MEMORY) return status;
    if (!status) status = wf_site_write(c->site, (uintptr_t)out, size, c->results, err);
    free(c->results);
    return status;
}

static wf_status perform(call *c, const wf_ndarray *array, int axes, const char *method,
                         wf_memory memory, void *out, wf_error *err) {
    int64_t strides[PLAN_MOST_RANK];
    WF_TRY(wf_array_check(array, &axes, &c->array, strides, err));
    WF_TRY(wf_method_find(method, c->probabilities, c->count, &c->method, err));
    if (c->type != WF_F64 && (c->type != c->array.type || !wf_method_picks(c->method)))
        return wf_fail(err, WF_EUSAGE,
                       "quantiles are doubles, or of the array's type if the method picks an item");
    if (memory != WF_HOST_MEMORY && memory != c->array.memory)
        return wf_fail(err, WF_EUSAGE, "quantiles go to the host's memory, or to the array's");
    WF_TRY(wf_workspace_enter(c->workspace, &c->array, &c->site, err));
    c->offsets = c->array.offsets;
    if (!c->offsets || c->array.memory == WF_HOST_MEMORY)
        return take_lines(c, axes, memory, out, err);
    size_t size = (c->array.lists + 1) * sizeof *c->offsets;
    int64_t *copy = malloc(size);
    if (!copy) return wf_out_of_memory(err);
    wf_status status = wf_site_read(c->site, (uintptr_t)c->offsets, size, copy, err);
    c->offsets = copy;
    if (!status) status = take_lines(c, axes, memory, out, err);
    free(copy);
    return status;
}

wf_status wf_array_quantiles(wf_workspace *w, const wf_ndarray *array, int axes,
                             const double *probabilities, size_t count, const char *method,
                             wf_memory memory, wf_type type, void *out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    call c = {.workspace = w, .probabilities = probabilities, .count = count, .type = type};
    return wf_workspace_leave(w, perform(&c, array, axes, method, memory, out, err));
}
