// gpu_digits.c: launches emit/prelude/gpu_carry.h, and copies the planes of digits that it fills.
#include "device/gpu_digits.h"

#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "fold/sums.h"
// It needs the constants above.
#include "emit/prelude/carry_order.h"

struct wf_gpu_digits {
    wf_gpu *gpu;
    wf_gpu_stream stream;
    const wf_layout *layout;
    wf_gpu_kernel kernel;
    wf_carry_order order;
    wf_buffer rows;       // on the device, behind the order
    wf_carried carried[]; // for each accumulator
};

static bool is_carried(const wf_layout *layout, const wf_accumulator *a) {
    for (const wf_tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++)
        for (int j = 0; j < tile->terms; j++)
            if (tile->accumulators[j] == a - layout->accumulators) return true;
    return wf_role_is_sum(a->role) ? a->cells >= WF_CARRIED_CELLS : a->at >= layout->head_words;
}

static size_t array_size(const wf_accumulator *a) {
    return (size_t)a->cells * (wf_role_is_sum(a->role) ? sizeof(int32_t) : sizeof(uint64_t));
}

static wf_status load_kernel(wf_gpu_digits *d, wf_error *err) {
    wf_text source = {0};
    d->kernel.block = wf_print_carrier(&d->gpu->base.info.target, &source);
    bool ready;
    wf_status status = wf_text_status(&source, err);
    if (!status)
        status =
            wf_gpu_obtain(d->gpu, source.data, "wf_carry", WF_COMPILE, &d->kernel, &ready, err);
    wf_text_release(&source);
    return status;
}

wf_status wf_gpu_digits_open(wf_gpu *gpu, wf_gpu_stream stream, const wf_layout *layout,
                             wf_gpu_digits **out, wf_error *err) {
    size_t count = (size_t)layout->accumulator_count;
    bool wanted = false, sums = false;
    for (const wf_accumulator *a = layout->accumulators; a < layout->accumulators + count; a++) {
        wanted |= is_carried(layout, a);
        sums |= is_carried(layout, a) && wf_role_is_sum(a->role);
    }
    *out = NULL;
    if (!wanted) return WF_OK;
    wf_gpu_digits *d = calloc(1, sizeof *d + count * sizeof *d->carried);
    if (!d) return wf_out_of_memory(err);
    *d = (wf_gpu_digits){.gpu = gpu, .stream = stream, .layout = layout};
    wf_start_recycling(); // new pages would cost more than the copy to them
    d->rows.space = &gpu->base.space;
    for (size_t i = 0; i < count; i++) d->carried[i].sums.cells = layout->accumulators[i].cells;
    *out = d;
    return sums ? load_kernel(d, err) : WF_OK;
}

static void drop_taken(wf_gpu_digits *d, int accumulator) {
    wf_carried *carried = &d->carried[accumulator];
    wf_sums_clear(&carried->sums);
    wf_array_free(carried->counts, array_size(&d->layout->accumulators[accumulator]));
    carried->counts = NULL;
}

void wf_gpu_digits_close(wf_gpu_digits *d) {
    if (!d) return;
    for (int i = 0; i < d->layout->accumulator_count; i++) drop_taken(d, i);
    wf_stop_recycling();
    wf_buffer_release(&d->rows);
    d->gpu->driver->unload(d->gpu, &d->kernel);
    free(d);
}

// Starts the order for an accumulator, and returns the planes that its words lie in.
static wf_plane_set find_words(wf_gpu_digits *d, int accumulator, const uint64_t *head) {
    const wf_layout *layout = d->layout;
    const wf_accumulator *sum = &layout->accumulators[accumulator];
    wf_carry_order *order = &d->order;
    *order = (wf_carry_order){.at = sum->at, .cells = sum->cells};
    wf_plane_set planes = 0;
    for (int k = 0; k < WF_LIMBS; k++)
        if (wf_plane_in_use(head + sum->marks, k)) planes |= wf_plane_bit(k);
    for (const wf_tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++)
        for (int word = 0; word < tile->words; word++) {
            int base = (int)head[tile->base + word / 2] - 1,
                position = base + word % 2 * WF_FAR_GAP;
            if (tile->accumulators[word / 2] != accumulator || base < 0) continue;
            order->far_words[order->far_count++] =
                (wf_far_word){tile->at + (size_t)word, tile->words, position};
            planes |= 3 * wf_plane_bit(position / 32);
        }
    return planes;
}

// Fills a row for each of the planes, and finds out which of them hold anything.
static wf_status carry(wf_gpu_digits *d, wf_gpu_buffer totals, wf_plane_set planes, wf_error *err) {
    const wf_gpu_driver *driver = d->gpu->driver;
    wf_carry_order *order = &d->order;
    order->planes[0] = (uint64_t)planes;
    order->planes[1] = (uint64_t)(planes >> 64);
    order->first = wf_next_plane(planes, -1);
    size_t size = sizeof *order;
    WF_EACH_PLANE (k, planes) {
        size += (size_t)order->cells * sizeof(int32_t);
        order->end = k + 1;
    }
    WF_TRY(wf_buffer_reserve(&d->rows, size, 0, err));
    wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(totals),
                                   wf_gpu_buffer_argument(d->rows.bytes)};
    WF_TRY(driver->upload(d->gpu, d->stream, d->rows.bytes, 0, sizeof *order, order, err));
    WF_TRY(driver->launch(d->gpu, d->stream, &d->kernel, (order->cells - 1) / d->kernel.block + 1,
                          arguments, WF_COUNT_OF(arguments), err));
    WF_TRY(driver->download(d->gpu, d->stream, d->rows.bytes, 0, sizeof order->filled,
                            order->filled, err));
    return driver->finish(d->gpu, d->stream, err);
}

static wf_status take_sums(wf_gpu_digits *d, wf_gpu_buffer totals, int accumulator, uint64_t *head,
                           wf_error *err) {
    const wf_accumulator *sum = &d->layout->accumulators[accumulator];
    wf_plane_set planes = find_words(d, accumulator, head);
    if (!planes) return WF_OK;
    memset(head + sum->marks, 0, WF_LIMBS * sizeof *head);
    planes |= planes << 1 | planes << 2; // as far as a carry can go
    WF_TRY(carry(d, totals, planes, err));
    size_t size = array_size(sum), row = 0;
    WF_EACH_PLANE (k, planes) {
        size_t at = sizeof d->order + row++ * size;
        if (!d->order.filled[k]) continue;
        int32_t *digits = wf_array_new_unset(size);
        if (!digits) return wf_out_of_memory(err);
        wf_sums_adopt_plane(&d->carried[accumulator].sums, k, digits);
        WF_TRY(d->gpu->driver->download(d->gpu, d->stream, d->rows.bytes, at, size, digits, err));
    }
    return d->gpu->driver->finish(d->gpu, d->stream, err);
}

static wf_status take_counts(wf_gpu_digits *d, wf_gpu_buffer totals, int accumulator,
                             wf_error *err) {
    const wf_accumulator *a = &d->layout->accumulators[accumulator];
    size_t at = a->at * sizeof(uint64_t), size = array_size(a);
    uint64_t *counts = d->carried[accumulator].counts = wf_array_new_unset(size);
    if (!counts) return wf_out_of_memory(err);
    WF_TRY(d->gpu->driver->download(d->gpu, d->stream, totals, at, size, counts, err));
    WF_TRY(d->gpu->driver->zero(d->gpu, d->stream, totals, at, size, err));
    return d->gpu->driver->finish(d->gpu, d->stream, err);
}

wf_status wf_gpu_digits_take(wf_gpu_digits *d, wf_gpu_buffer totals, uint64_t *head,
                             wf_error *err) {
    for (int i = 0; i < d->layout->accumulator_count; i++) {
        const wf_accumulator *a = &d->layout->accumulators[i];
        if (!is_carried(d->layout, a)) continue;
        drop_taken(d, i);
        WF_TRY(wf_role_is_sum(a->role) ? take_sums(d, totals, i, head, err)
                                       : take_counts(d, totals, i, err));
    }
    return WF_OK;
}

wf_carried *wf_gpu_digits_taken(wf_gpu_digits *d) { return d ? d->carried : NULL; }
