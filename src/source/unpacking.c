// unpacking.c: the limits on unpacking, and the two uses of it that need no executor.
#include "source/unpacking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "base/thread.h"

enum {
    LEAST_JOB_BYTES = 64 << 20, // unpacked; less is over before a batch would be
    SPARE_CAPACITY = 16 << 20,
    MOST_CAPACITY = 1 << 30,
    FREE_MEMORY_SHARE = 4,
    MOST_THREADS = 8,
};

static const uint64_t most_memory = UINT64_C(16) << 30;
static const uint64_t timed_memory = UINT64_C(3) << 30; // a lone batch must fill the device
static const double filling = 0.75;                     // of a batch's memory, by the estimate

static bool is_chosen(const char *who) {
    const char *value = getenv("WARPFOLD_UNPACK");
    return value && strcmp(value, who) == 0;
}

bool wf_must_unpack(void) { return is_chosen("device"); }

bool wf_should_unpack(wf_source *source, uint64_t begin, uint64_t events, wf_event_weight *out) {
    return events && !is_chosen("cores") && wf_source_weigh(source, begin, out) == WF_OK &&
           (wf_must_unpack() || out->unpacked * (double)events >= LEAST_JOB_BYTES);
}

wf_status wf_unpacking_memory(wf_device *device, uint64_t *out, wf_error *err) {
    const char *megabytes = getenv("WARPFOLD_UNPACK_MEMORY");
    WF_TRY(wf_gpu_free_memory(device, out, err));
    *out = megabytes ? strtoull(megabytes, NULL, 10) << 20
                     : wf_smaller(most_memory, *out / FREE_MEMORY_SHARE);
    return WF_OK;
}

static uint64_t capacity_for(uint64_t most, double room, uint64_t events) {
    return (uint64_t)fmin(SPARE_CAPACITY + 2 * room * (double)events, (double)most);
}

uint64_t wf_batch_capacity(uint64_t memory, double room, uint64_t events) {
    return capacity_for(wf_smaller(memory, MOST_CAPACITY), room, events);
}

uint64_t wf_batch_events(uint64_t capacity, double room) {
    return (uint64_t)fmax(1, fmin(filling * (double)capacity / room, WF_MAX_CHUNK));
}

// ---- Keeping

typedef struct keeping {
    wf_source *source;
    wf_gpu_decoders *decoders;
    const atomic_bool *cancelled;
    uint64_t capacity, step, end;
    _Atomic uint64_t next;
    pthread_mutex_t lock; // guards the rest
    wf_kept *blocks;
    int count;
} keeping;

static wf_status keep_batch(keeping *k, wf_unpacker *unpacker, uint64_t begin, uint64_t *end,
                            wf_error *err) {
    wf_chunk chunk;
    wf_kept block;
    WF_TRY(wf_unpacker_start(unpacker, k->source, begin, end, err));
    WF_TRY(wf_unpacker_finish(unpacker, &chunk, err));
    wf_status status = wf_unpacker_keep(unpacker, &block, err);
    pthread_mutex_lock(&k->lock);
    wf_kept *more = status ? NULL : reallocarray(k->blocks, (size_t)k->count + 1, sizeof block);
    if (more) (k->blocks = more)[k->count++] = block;
    pthread_mutex_unlock(&k->lock);
    if (!more) wf_kept_release(&block);
    return status;
}

static wf_status keep_batches(void *context, int thread, wf_error *err) {
    (void)thread;
    keeping *k = context;
    wf_unpacker *unpacker = NULL;
    wf_status status = wf_unpacker_open(k->decoders, k->capacity, &unpacker, err);
    for (uint64_t begin = 0, end = 0; !status && !atomic_load(k->cancelled);) {
        if (begin == end) {
            begin = atomic_fetch_add(&k->next, k->step);
            end = wf_smaller(begin + k->step, k->end);
        }
        if (begin >= end) break;
        uint64_t reached = end;
        status = keep_batch(k, unpacker, begin, &reached, err);
        if (status == WF_EDECLINED) status = WF_OK;
        begin = reached;
    }
    wf_unpacker_close(unpacker);
    return status;
}

static int by_first_event(const void *a, const void *b) {
    uint64_t x = ((const wf_kept *)a)->chunk.first_event,
             y = ((const wf_kept *)b)->chunk.first_event;
    return (x > y) - (x < y);
}

void wf_unpack_to_keep(wf_source *source, wf_device *device, uint64_t begin, uint64_t end,
                       int threads, const atomic_bool *cancelled, wf_kept **blocks, int *count) {
    keeping k = {source, .cancelled = cancelled, .end = end, .next = begin,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    wf_event_weight weight;
    wf_error ignored;
    uint64_t memory;
    if (wf_should_unpack(source, begin, end - begin, &weight) &&
        !wf_unpacking_memory(device, &memory, NULL) && memory &&
        !wf_gpu_decoders_new(device, &k.decoders, NULL)) {
        threads = threads < MOST_THREADS ? threads : MOST_THREADS;
        k.capacity = wf_batch_capacity(memory / (uint64_t)threads, weight.room, end - begin);
        k.step = wf_batch_events(k.capacity, weight.room);
        threads = (int)wf_smaller((uint64_t)threads, (end - begin - 1) / k.step + 1);
        wf_in_parallel(threads, threads, keep_batches, &k, &ignored);
    }
    wf_gpu_decoders_free(k.decoders);
    pthread_mutex_destroy(&k.lock);
    if (k.count) qsort(k.blocks, (size_t)k.count, sizeof *k.blocks, by_first_event);
    *blocks = k.blocks;
    *count = k.count;
}

// ---- Timing

static wf_status time_batch(wf_unpacker *unpacker, wf_source *source, uint64_t begin, uint64_t end,
                            double *fetching, double *unpacking, wf_error *err) {
    wf_chunk chunk;
    WF_TRY(wf_unpacker_prepare(unpacker, source, begin, err));
    double start = wf_now();
    WF_TRY(wf_unpacker_start(unpacker, source, begin, &end, err));
    double fetched = wf_now();
    WF_TRY(wf_unpacker_finish(unpacker, &chunk, err));
    *fetching = (fetched - start) / chunk.events;
    *unpacking = (wf_now() - fetched) / chunk.events;
    return WF_OK;
}

wf_status wf_time_unpacking(wf_source *source, wf_device *device, uint64_t begin, uint64_t end,
                            wf_event_weight weight, double *fetching, double *unpacking,
                            wf_error *err) {
    uint64_t capacity;
    WF_TRY(wf_unpacking_memory(device, &capacity, err));
    capacity = capacity_for(wf_smaller(capacity, timed_memory), weight.room, end - begin);
    if (!capacity) return WF_EDECLINED;
    end = wf_smaller(end, begin + wf_batch_events(capacity, weight.room));
    wf_gpu_decoders *decoders;
    wf_unpacker *unpacker = NULL;
    WF_TRY(wf_gpu_decoders_new(device, &decoders, err));
    wf_status status = wf_unpacker_open(decoders, capacity, &unpacker, err);
    if (!status) status = time_batch(unpacker, source, begin, end, fetching, unpacking, err);
    wf_unpacker_close(unpacker);
    wf_gpu_decoders_free(decoders);
    return status;
}
