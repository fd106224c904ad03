// staging.c: the ring of pinned pieces.
#include "device/staging.h"

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/thread.h"

// Only the device reads a piece. Stores that bypass the cache need not read its old bytes first,
// which saves a third of the traffic to memory. `to` is aligned.
static void fill(char *to, const char *from, size_t size) {
    size_t at = 0;
#ifdef __x86_64__
    enum { LEAST = 64 << 10, LINE = 64, AHEAD = 1024 };
    for (; size >= LEAST && at + LINE + AHEAD <= size; at += LINE) {
        const __m128i *line = (const __m128i *)(from + at);
        _mm_prefetch(from + at + AHEAD, _MM_HINT_T1);
        __m128i a = _mm_loadu_si128(line), b = _mm_loadu_si128(line + 1);
        __m128i c = _mm_loadu_si128(line + 2), d = _mm_loadu_si128(line + 3);
        _mm_stream_si128((__m128i *)(to + at), a);
        _mm_stream_si128((__m128i *)(to + at) + 1, b);
        _mm_stream_si128((__m128i *)(to + at) + 2, c);
        _mm_stream_si128((__m128i *)(to + at) + 3, d);
    }
    _mm_sfence();
#endif
    memcpy(to + at, from + at, size - at);
}

wf_status wf_staging_borrow(wf_staging *staging, size_t size, uint8_t **out, wf_error *err) {
    wf_gpu *gpu = staging->gpu;
    const wf_gpu_driver *driver = gpu->driver;
    if (!staging->stream) WF_TRY(driver->open_stream(gpu, &staging->stream, err));
    if (staging->used && staging->used + size > staging->sizes[staging->current]) {
        staging->emptied[staging->current].sleeps = true;
        WF_TRY(driver->place(gpu, staging->stream, &staging->emptied[staging->current], err));
        staging->current = (staging->current + 1) % WF_STAGING_PIECES;
        staging->used = 0;
        const wf_gpu_fence *emptied = &staging->emptied[staging->current];
        if (emptied->handle) WF_TRY(wf_gpu_await(gpu, emptied, err));
    }
    wf_gpu_pinned *piece = &staging->pieces[staging->current];
    size_t *held = &staging->sizes[staging->current];
    if (!*held || size > *held) {
        size_t wanted = staging->piece_bytes ? staging->piece_bytes : WF_STAGING_PIECE_BYTES;
        while (wanted < size) wanted *= 2;
        driver->unpin(gpu, staging->stream, piece);
        *piece = (wf_gpu_pinned){0};
        *held = 0;
        WF_TRY(driver->pin(gpu, staging->stream, wanted, piece, err));
        *held = wanted;
    }
    *out = (uint8_t *)piece->bytes + staging->used;
    return WF_OK;
}

wf_status wf_staging_pass(wf_staging *staging, size_t size, wf_gpu_buffer buffer, size_t at,
                          wf_error *err) {
    const size_t alignment = 256;
    const char *bytes = (const char *)staging->pieces[staging->current].bytes + staging->used;
    if (!size) return WF_OK;
    staging->used += (size + alignment - 1) / alignment * alignment;
    staging->unannounced = true;
    return staging->gpu->driver->upload(staging->gpu, staging->stream, buffer, at, size, bytes,
                                        err);
}

wf_status wf_staging_send(wf_staging *staging, const void *bytes, size_t size, wf_gpu_buffer buffer,
                          size_t at, wf_error *err) {
    for (size_t sent = 0; sent < size;) {
        uint8_t *stage;
        WF_TRY(wf_staging_borrow(staging, 1, &stage, err));
        size_t room = staging->sizes[staging->current] - staging->used;
        size_t part = size - sent < room ? size - sent : room;
        double start = wf_now();
        fill((char *)stage, (const char *)bytes + sent, part);
        staging->seconds += wf_now() - start;
        WF_TRY(wf_staging_pass(staging, part, buffer, at + sent, err));
        sent += part;
    }
    return WF_OK;
}

wf_status wf_staging_precede(wf_staging *staging, wf_gpu_stream stream, wf_error *err) {
    if (!staging->unannounced) return WF_OK;
    staging->unannounced = false;
    wf_gpu *gpu = staging->gpu;
    WF_TRY(gpu->driver->place(gpu, staging->stream, &staging->arrived, err));
    return gpu->driver->hold(gpu, stream, &staging->arrived, err);
}

void wf_staging_release(wf_staging *staging) {
    if (!staging->stream) return;
    wf_gpu *gpu = staging->gpu;
    gpu->driver->finish(gpu, staging->stream, NULL);
    for (int i = 0; i < WF_STAGING_PIECES; i++) {
        gpu->driver->unpin(gpu, staging->stream, &staging->pieces[i]);
        gpu->driver->remove(gpu, &staging->emptied[i]);
    }
    gpu->driver->remove(gpu, &staging->arrived);
    gpu->driver->close_stream(gpu, staging->stream);
}
