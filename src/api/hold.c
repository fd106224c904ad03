// hold.c: reads a public job's input once, and keeps it where the job runs.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "device/held.h"
#include "plan/sample.h"

enum {
    BLOCK_BYTES = 1 << 29,   // leaves room in 32-bit offsets for the chunk that overshoots
    EVENTS_FOR_GPU = 1 << 20 // with fewer, `auto` does not start one
};
static const double block_seconds = 1; // between looks at the cancellation flag

typedef struct block {
    wf_event_sample on_host; // its buffers are given up once it is on the GPU
    wf_held *on_gpu;
} block;

struct wf_hold {
    wf_device *gpu; // or NULL
    block *blocks;
    wf_chunk *chunks; // what the source hands out
    int count;
};

static void leave_gpu(wf_hold *hold) {
    for (block *b = hold->blocks; b < hold->blocks + hold->count; b++) {
        wf_held_free(b->on_gpu);
        b->on_gpu = NULL;
    }
    wf_device_close(hold->gpu);
    hold->gpu = NULL;
}

void wf_hold_free(wf_hold *hold) {
    if (!hold) return;
    leave_gpu(hold);
    for (int i = 0; i < hold->count; i++) wf_event_sample_release(&hold->blocks[i].on_host);
    free(hold->blocks);
    free(hold->chunks);
    free(hold);
}

bool wf_hold_is_on_gpu(const wf_hold *hold) { return hold && hold->gpu; }

static wf_status read_blocks(wf_job *job, const wf_task *task, wf_hold *hold, wf_error *err) {
    wf_event_sample_request request = {.source = job->source,
                                       .begin = task->begin,
                                       .end = task->end,
                                       .most_bytes = BLOCK_BYTES,
                                       .most_seconds = block_seconds};
    while (request.begin < request.end) {
        if (atomic_exchange(&job->cancelled, false))
            return wf_fail(err, WF_ECANCELLED, "the reading was cancelled");
        block *blocks = reallocarray(hold->blocks, (size_t)hold->count + 1, sizeof *blocks);
        if (!blocks) return wf_out_of_memory(err);
        hold->blocks = blocks;
        block *next = &blocks[hold->count++];
        next->on_gpu = NULL;
        WF_TRY(wf_event_sample_take(&next->on_host, job->module, &request, err));
        request.begin += (uint64_t)next->on_host.chunk.events;
    }
    hold->chunks = calloc((size_t)hold->count + 1, sizeof *hold->chunks);
    if (!hold->chunks) return wf_out_of_memory(err);
    for (int i = 0; i < hold->count; i++) hold->chunks[i] = hold->blocks[i].on_host.chunk;
    return WF_OK;
}

static wf_status move_to_gpu(const wf_job *job, const char *name, wf_hold *hold, wf_error *err) {
    WF_TRY(wf_device_open(name, &hold->gpu, err));
    for (block *b = hold->blocks; b < hold->blocks + hold->count; b++)
        WF_TRY(wf_held_new(hold->gpu, job->module, &b->on_host.chunk, &b->on_gpu, err));
    for (int i = 0; i < hold->count; i++) {
        wf_event_sample_release(&hold->blocks[i].on_host);
        hold->blocks[i].on_host = (wf_event_sample){0};
        hold->chunks[i] = *wf_held_chunk(hold->blocks[i].on_gpu);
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
    WF_TRY(read_blocks(job, task, hold, err));
    wf_status status = gpu ? move_to_gpu(job, gpu, hold, err) : WF_OK;
    if (!status || job->devices) return status;
    leave_gpu(hold); // `auto` makes do with the host
    return WF_OK;
}

wf_status wf_job_hold_input(wf_job *job, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (job->hold) wf_job_close_source(job);
    wf_task task = {0};
    bool resident;
    WF_TRY(wf_job_open_input(job, &task, &resident, err));
    if (!job->source || resident) return WF_OK;
    const char *gpu = choose_gpu(job, &task);

    wf_hold *hold = calloc(1, sizeof *hold);
    wf_status status = hold ? fill_hold(job, &task, gpu, hold, err) : wf_out_of_memory(err);
    if (status) {
        wf_hold_free(hold);
        return status;
    }
    if (hold->gpu)
        job->holder = (int)strtol(wf_device_describe(hold->gpu)->name + strlen("cuda:"), NULL, 10);
    wf_runner_forget_source(job->runner);
    wf_source_hold(job->source, hold->chunks, hold->count);
    job->hold = hold;
    return WF_OK;
}
