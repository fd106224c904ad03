// layout.c: sees an array of any shape and strides as lines, with as few indices as it can.
#include <stdlib.h>

#include "array/workspace.h"

typedef struct dimension {
    int64_t extent, x, y; // the strides of items and of results
} dimension;

typedef struct dimensions {
    dimension at[PLAN_MOST_RANK];
    int count;
} dimensions;

static int by_falling_stride(const void *a, const void *b) {
    int64_t first = llabs(((const dimension *)a)->x), second = llabs(((const dimension *)b)->x);
    return (first < second) - (first > second);
}

// Joins neighbours that step as one dimension does, and drops those of one index.
static void join(dimensions *d) {
    int count = 0;
    for (const dimension *next = d->at; next < d->at + d->count; next++) {
        dimension *last = &d->at[count ? count - 1 : 0];
        if (next->extent == 1) continue;
        if (count && last->x == next->x * next->extent && last->y == next->y * next->extent) {
            *last = (dimension){last->extent * next->extent, next->x, next->y};
        } else {
            d->at[count++] = *next;
        }
    }
    d->count = count;
}

static void find_span(const wf_ndarray *array, wf_lines *out) {
    int64_t low = 0, high = (int64_t)wf_type_size(array->type);
    bool is_empty = false;
    for (int i = 0; i < array->rank; i++) {
        *(array->strides[i] < 0 ? &low : &high) += array->strides[i] * (array->shape[i] - 1);
        is_empty |= !array->shape[i];
    }
    out->first = is_empty ? 0 : -low;
    out->items = (wf_operand){.bytes = (void *)((uintptr_t)array->values - (uintptr_t)out->first),
                              .size = is_empty ? 0 : (size_t)(high - low),
                              .is_read = true};
}

// Neighbouring events take the inner index, so that is the one whose lines lie closest.
static bool as_lines(const wf_ndarray *array, int axes, wf_line_use use, wf_lines *out) {
    int64_t y[PLAN_MOST_RANK], results = 1;
    for (int i = array->rank - 1; i >= 0; i--) {
        bool has_results = use == WF_WITH_RESULTS || !(axes >> i & 1);
        y[i] = has_results ? results : 0;
        if (has_results) results *= array->shape[i];
    }
    dimensions kept = {0}, along = {0};
    find_span(array, out);
    for (int i = 0; i < array->rank; i++) {
        dimensions *d = axes >> i & 1 ? &along : &kept;
        d->at[d->count++] =
            (dimension){array->shape[i], out->items.size ? array->strides[i] : 0, y[i]};
    }
    if (use <= WF_AS_COLUMNS)
        qsort(along.at, (size_t)along.count, sizeof *along.at, by_falling_stride);
    join(&along);
    join(&kept);
    if (along.count > 1 || kept.count > 2) return false;
    qsort(kept.at, (size_t)kept.count, sizeof *kept.at, by_falling_stride);

    dimension line = along.count ? *along.at : (dimension){1, 0, use == WF_WITH_RESULTS};
    dimension outer = {.extent = 1}, inner = outer;
    if (kept.count)
        *(kept.count == 1 && llabs(kept.at->x) < llabs(line.x) ? &inner : &outer) = *kept.at;
    if (kept.count == 2) inner = kept.at[1];
    *out = (wf_lines){.items = out->items,
                      .first = out->first,
                      .outers = outer.extent,
                      .inners = inner.extent,
                      .length = line.extent,
                      .x_outer = outer.x,
                      .x_inner = inner.x,
                      .x_step = line.x,
                      .y_outer = outer.y,
                      .y_inner = inner.y,
                      .y_step = line.y};
    return true;
}

static int64_t count_of(const wf_ndarray *array) {
    int64_t count = 1;
    for (int i = 0; i < array->rank; i++) count *= array->shape[i];
    return count;
}

// Whether its bytes can go to a device as they are.
static bool is_compact(const wf_ndarray *array, const wf_lines *lines) {
    int64_t size = (int64_t)wf_type_size(array->type);
    for (int i = 0; i < array->rank; i++)
        if (array->strides[i] % size) return false;
    return lines->items.size <= (size_t)(2 * count_of(array) * size);
}

// In the copy the axes are neighbours: where the first of them was, or for columns last. On the
// host the last dimension stays so, which lets whole rows be copied.
static wf_status pack(wf_workspace *w, wf_array_site *site, wf_ndarray *array, int axes,
                      wf_line_use use, int64_t *strides, wf_error *err) {
    int order[PLAN_MOST_RANK], count = 0;
    bool go_last = !axes || use == WF_AS_COLUMNS || (!site->device && axes >> (array->rank - 1));
    int first = go_last ? array->rank : __builtin_ctz((unsigned)axes);
    for (int pass = 0; pass < 3; pass++)
        for (int i = 0; i < array->rank; i++)
            if ((axes >> i & 1 ? 1 : i < first ? 0 : 2) == pass) order[count++] = i;
    int64_t plan[PLAN_SIZE] = {[PLAN_X] = (intptr_t)array->values, [PLAN_RANK] = array->rank};
    int64_t size = (int64_t)wf_type_size(array->type), items = count_of(array);
    for (int i = 0; i < count; i++) {
        int axis = order[count - 1 - i];
        plan[PLAN_EXTENTS + i] = array->shape[axis];
        plan[PLAN_STRIDES + i] = array->strides[axis];
        strides[axis] = size;
        size *= array->shape[axis];
    }
    WF_TRY(wf_buffer_reserve(&site->held, (size_t)size + 1, 0, err));
    plan[PLAN_Y] = (intptr_t)site->held.bytes;
    array->values = site->held.bytes;
    array->strides = strides;
    if (!site->device && !w->is_scheduled && array->rank)
        return wf_pack_on_host(w, array->type, plan, items, err);
    wf_kernel_name name = {.file = "pack", .x = array->type, .y = WF_F64};
    WF_TRY(wf_workspace_start(w, site, &name, plan, (uint64_t)items, (uint64_t)items, false, err));
    return wf_workspace_finish(w, NULL, err);
}

wf_status wf_find_lines(wf_workspace *w, wf_array_site *site, const wf_ndarray *array, int axes,
                        wf_line_use use, wf_lines *out, wf_error *err) {
    bool suits = as_lines(array, axes, use, out) && (!site->is_staged || is_compact(array, out));
    if (suits && use == WF_AS_COLUMNS)
        suits = out->x_step == (int64_t)wf_type_size(array->type) && array->type != WF_BOOL;
    if (suits && use == WF_AS_ONE_COLUMN)
        suits = (!site->device || out->x_step == (int64_t)wf_type_size(array->type)) &&
                array->type != WF_BOOL;
    if (suits) return WF_OK;
    wf_ndarray packed = *array;
    int64_t strides[PLAN_MOST_RANK];
    WF_TRY(pack(w, site->is_staged ? &w->host : site, &packed, axes, use, strides, err));
    if (as_lines(&packed, axes, use, out)) return WF_OK;
    return wf_fail(err, WF_EINTERNAL, "internal error: a packed array is not made of lines");
}

void wf_describe_lines(const wf_lines *l, uint64_t address, int64_t plan[PLAN_SIZE]) {
    plan[PLAN_X] = (int64_t)address + l->first;
    plan[PLAN_X_OUTER] = l->x_outer;
    plan[PLAN_X_INNER] = l->x_inner;
    plan[PLAN_X_STEP] = l->x_step;
    plan[PLAN_Y_OUTER] = l->y_outer;
    plan[PLAN_Y_INNER] = l->y_inner;
    plan[PLAN_Y_STEP] = l->y_step;
    plan[PLAN_INNERS] = l->inners;
    plan[PLAN_LENGTH] = l->length;
}
