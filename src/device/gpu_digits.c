// gpu_digits.c: launches emit/prelude/gpu_carry.h, and copies the planes of digits that it fills.
#include "device/gpu_digits.h"

#include <stdlib.h>
#include <string.h>

#include "fold/sums.h"

enum { MANY_CELLS = 4096 }; // with fewer, the host is done before a kernel would be

struct wf_gpu_digits {
    wf_gpu *gpu;
    wf_gpu_stream stream;
    const wf_layout *layout;
    wf_gpu_kernel kernel;
    wf_buffer rows;             // on the device
    uint32_t filled[WF_DIGITS]; // a copy of its start
    wf_sums sums[];             // for each accumulator
};

static bool is_carried(const wf_accumulator *sum) {
    return wf_role_is_sum(sum->role) && sum->cells >= MANY_CELLS;
}

wf_status wf_gpu_digits_open(wf_gpu *gpu, wf_gpu_stream stream, const wf_layout *layout,
                             wf_gpu_digits **out, wf_error *err) {
    bool wanted = false;
    for (int i = 0; i < layout->accumulator_count; i++)
        wanted |= is_carried(&layout->accumulators[i]);
    *out = NULL;
    if (!wanted) return WF_OK;
    wf_gpu_digits *d = calloc(1, sizeof *d + (size_t)layout->accumulator_count * sizeof *d->sums);
    if (!d) return wf_out_of_memory(err);
    *d = (wf_gpu_digits){.gpu = gpu, .stream = stream, .layout = layout};
    *out = d;
    d->rows.space = &gpu->base.space;
    for (int i = 0; i < layout->accumulator_count; i++)
        d->sums[i].cells = layout->accumulators[i].cells;
    wf_text source = {0};
    d->kernel.block = wf_print_carrier(&gpu->base.info.target, &source);
    bool ready;
    wf_status status = wf_text_status(&source, err);
    if (!status)
        status = wf_gpu_obtain(gpu, source.data, "wf_carry", WF_COMPILE, &d->kernel, &ready, err);
    wf_text_release(&source);
    return status;
}

void wf_gpu_digits_close(wf_gpu_digits *d) {
    if (!d) return;
    for (int i = 0; i < d->layout->accumulator_count; i++) wf_sums_clear(&d->sums[i]);
    wf_buffer_release(&d->rows);
    d->gpu->driver->unload(d->gpu, &d->kernel);
    free(d);
}

// Fills a row for each of the planes, and finds out which of them hold anything.
static wf_status carry(wf_gpu_digits *d, wf_gpu_buffer totals, const wf_accumulator *sum,
                       wf_plane_set planes, wf_error *err) {
    const wf_gpu_driver *driver = d->gpu->driver;
    size_t size = sizeof d->filled;
    int end = 0;
    WF_EACH_PLANE (k, planes) {
        size += (size_t)sum->cells * sizeof(int32_t);
        end = k + 1;
    }
    WF_TRY(wf_buffer_reserve(&d->rows, size, 0, err));
    wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(totals),
                                   wf_gpu_wide_argument(sum->at),
                                   wf_gpu_narrow_argument(sum->cells),
                                   wf_gpu_wide_argument((uint64_t)planes),
                                   wf_gpu_wide_argument((uint64_t)(planes >> 64)),
                                   wf_gpu_narrow_argument(wf_next_plane(planes, -1)),
                                   wf_gpu_narrow_argument(end),
                                   wf_gpu_buffer_argument(d->rows.bytes)};
    WF_TRY(driver->zero(d->gpu, d->stream, d->rows.bytes, 0, sizeof d->filled, err));
    WF_TRY(driver->launch(d->gpu, d->stream, &d->kernel, (sum->cells - 1) / d->kernel.block + 1,
                          arguments, WF_COUNT_OF(arguments), err));
    WF_TRY(driver->download(d->gpu, d->stream, d->rows.bytes, 0, sizeof d->filled, d->filled, err));
    return driver->finish(d->gpu, d->stream, err);
}

static wf_status copy_rows(wf_gpu_digits *d, wf_plane_set planes, wf_sums *into, wf_error *err) {
    size_t size = (size_t)into->cells * sizeof(int32_t), row = 0;
    WF_EACH_PLANE (k, planes) {
        size_t at = sizeof d->filled + row * size;
        if (!d->filled[row++]) continue;
        WF_TRY(wf_sums_expect_plane(into, k, err));
        WF_TRY(d->gpu->driver->download(d->gpu, d->stream, d->rows.bytes, at, size, into->planes[k],
                                        err));
    }
    return d->gpu->driver->finish(d->gpu, d->stream, err);
}

wf_status wf_gpu_digits_take(wf_gpu_digits *d, wf_gpu_buffer totals, uint64_t *head,
                             wf_error *err) {
    for (int i = 0; i < d->layout->accumulator_count; i++) {
        const wf_accumulator *sum = &d->layout->accumulators[i];
        if (!is_carried(sum)) continue;
        wf_sums_clear(&d->sums[i]);
        wf_plane_set limbs = 0;
        for (int k = 0; k < WF_LIMBS; k++)
            if (wf_plane_in_use(head + sum->marks, k)) limbs |= wf_plane_bit(k);
        if (!limbs) continue;
        memset(head + sum->marks, 0, WF_LIMBS * sizeof *head);
        wf_plane_set planes = limbs | limbs << 1 | limbs << 2; // as far as a carry can go
        WF_TRY(carry(d, totals, sum, planes, err));
        WF_TRY(copy_rows(d, planes, &d->sums[i], err));
    }
    return WF_OK;
}

wf_sums *wf_gpu_digits_taken(wf_gpu_digits *d) { return d ? d->sums : NULL; }
