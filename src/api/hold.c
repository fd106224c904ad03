// hold.c: reads a public job's input once, and keeps it where the job runs.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "plan/sample.h"
#include "source/unpacking.h"

enum {
    BLOCK_BYTES = 1 << 29,   // leaves room in 32-bit offsets for the chunk that overshoots
    EVENTS_FOR_GPU = 1 << 20 // with fewer, `auto` does not start one
};
static const double block_seconds = 1; // between looks at the cancellation flag

struct wf_hold {
    wf_kept *blocks;
    wf_chunk *chunks; // what the source hands out
    int count;
};

static void free_blocks(wf_kept *blocks, int count) {
    for (int i = 0; blocks && i < count; i++) wf_kept_release(&blocks[i]);
    free(blocks);
}

void wf_hold_free(wf_hold *hold) {
    if (!hold) return;
    free_blocks(hold->blocks, hold->count);
    free(hold->chunks);
    free(hold);
}

static wf_status read_range(wf_job *job, uint64_t begin, uint64_t end, wf_hold *hold,
                            wf_error *err) {
    wf_event_sample_request request = {.source = job->source,
                                       .begin = begin,
                                       .end = end,
                                       .most_bytes = BLOCK_BYTES,
                                       .most_seconds = block_seconds};
    while (request.begin < request.end) {
        if (atomic_exchange(&job->cancelled, false))
            return wf_fail(err, WF_ECANCELLED, "the reading was cancelled");
        wf_kept *blocks = reallocarray(hold->blocks, (size_t)hold->count + 1, sizeof *blocks);
        if (!blocks) return wf_out_of_memory(err);
        hold->blocks = blocks;
        wf_kept *next = &blocks[hold->count++];
        WF_TRY(wf_event_sample_take(next, job->module, &request, err));
        request.begin += (uint64_t)next->chunk.events;
    }
    return WF_OK;
}

// Reads on a core whatever lies between the blocks that there are.
static wf_status read_rest(wf_job *job, const wf_task *task, wf_hold *hold, wf_error *err) {
    uint64_t begin = task->begin;
    for (int i = 0, count = hold->count; i < count; i++) {
        const wf_chunk chunk = hold->blocks[i].chunk;
        WF_TRY(read_range(job, begin, chunk.first_event, hold, err));
        begin = chunk.first_event + (uint64_t)chunk.events;
    }
    return read_range(job, begin, task->end, hold, err);
}

// The device unpacks what it can, and is sent the rest.
static wf_status fill_gpu(wf_job *job, const wf_task *task, const char *name, wf_hold *hold,
                          wf_error *err) {
    WF_TRY(wf_job_open_holder(job, name, err));
    int threads = job->placement.threads ? job->placement.threads : wf_usable_cores();
    wf_unpack_to_keep(job->source, job->holder, task->begin, task->end, threads, &job->cancelled,
                      &hold->blocks, &hold->count);
    int unpacked = hold->count;
    WF_TRY(read_rest(job, task, hold, err));
    for (wf_kept *block = hold->blocks + unpacked; block < hold->blocks + hold->count; block++) {
        wf_kept on_host = *block;
        wf_status status = wf_kept_copy(block, on_host.inputs, on_host.input_count, &on_host.chunk,
                                        wf_device_space(job->holder), err);
        wf_kept_release(&on_host);
        WF_TRY(status);
    }
    return WF_OK;
}

// The one CUDA device that is to hold the events, or NULL.
static const char *choose_gpu(const wf_job *job, const wf_task *task) {
    if (job->cluster.ranks > 1) return NULL;
    if (job->devices)
        return strncmp(job->devices, "cuda", 4) == 0 && !strchr(job->devices, ',') ? job->devices
                                                                                   : NULL;
    bool repays = task->end - task->begin >= EVENTS_FOR_GPU && !job->placement.scheduled;
    return repays && wf_device_count("cuda", NULL) > 0 ? "cuda" : NULL;
}

static wf_status fill_hold(wf_job *job, const wf_task *task, const char *gpu, wf_hold *hold,
                           wf_error *err) {
    wf_status status = gpu ? fill_gpu(job, task, gpu, hold, err) : WF_OK;
    if (status) {
        free_blocks(hold->blocks, hold->count);
        *hold = (wf_hold){0};
        wf_device_close(job->holder);
        job->holder = NULL;
        if (job->devices || status != WF_EDEVICE) return status; // `auto` makes do with the host
    }
    if (!job->holder) WF_TRY(read_rest(job, task, hold, err));
    hold->chunks = calloc((size_t)hold->count + 1, sizeof *hold->chunks);
    if (!hold->chunks) return wf_out_of_memory(err);
    for (int i = 0; i < hold->count; i++) hold->chunks[i] = hold->blocks[i].chunk;
    return WF_OK;
}

wf_status wf_job_hold_input(wf_job *job, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (job->hold) wf_job_close_source(job);
    wf_task task = {0};
    WF_TRY(wf_job_open_input(job, &task, err));
    if (!job->source || job->holder) return WF_OK;
    const char *gpu = choose_gpu(job, &task);

    wf_hold *hold = calloc(1, sizeof *hold);
    wf_status status = hold ? fill_hold(job, &task, gpu, hold, err) : wf_out_of_memory(err);
    if (status) {
        wf_hold_free(hold);
        return status;
    }
    wf_job_tell_runners(job, wf_runner_forget_source);
    wf_source_hold(job->source, hold->chunks, hold->count);
    job->hold = hold;
    return WF_OK;
}

static void swap_bytes(void *a, void *b, size_t size) {
    for (char *x = a, *y = b; size--; x++, y++) {
        char kept = *x;
        *x = *y;
        *y = kept;
    }
}

// Each job keeps the settings that say how its input is read.
static void swap_inputs(wf_job *a, wf_job *b) {
    wf_job_tell_runners(a, wf_runner_forget_source);
    wf_job_tell_runners(b, wf_runner_forget_source);
#define SWAP(member) swap_bytes(&a->member, &b->member, sizeof(__typeof__(a->member)))
    SWAP(paths), SWAP(path_count), SWAP(lists), SWAP(friends), SWAP(columns), SWAP(inputs);
    SWAP(holder), SWAP(source), SWAP(identities), SWAP(hold), SWAP(offsets), SWAP(cuda_stream);
#undef SWAP
}

wf_status wf_job_rebind(wf_job *job, wf_job *from, wf_error *err) {
    if (from == job || from->plain != job->plain)
        return wf_fail(err, WF_EUSAGE, "a job takes its input from another of the same kernel");
    wf_job_close_source(from);
    swap_inputs(job, from);
    wf_status status = wf_job_hold_input(job, err);
    if (status) swap_inputs(job, from);
    wf_job_clear_input(from);
    return status;
}
