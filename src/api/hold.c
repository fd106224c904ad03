// hold.c: reads a public job's input once, and keeps it where the job runs.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "plan/sample.h"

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

static wf_status read_blocks(wf_job *job, const wf_task *task, wf_hold *hold, wf_error *err) {
    wf_event_sample_request request = {.source = job->source,
                                       .begin = task->begin,
                                       .end = task->end,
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

// After a failure the events are still on the host.
static wf_status move_to_gpu(wf_job *job, const char *name, wf_hold *hold, wf_error *err) {
    WF_TRY(wf_job_open_holder(job, name, err));
    wf_kept *moved = calloc((size_t)hold->count + 1, sizeof *moved);
    wf_status status = moved ? WF_OK : wf_out_of_memory(err);
    for (int i = 0; i < hold->count && !status; i++)
        status = wf_kept_copy(&moved[i], job->module->inputs, job->module->input_count,
                              &hold->blocks[i].chunk, wf_device_space(job->holder), err);
    free_blocks(status ? moved : hold->blocks, hold->count);
    if (!status) {
        hold->blocks = moved;
        return WF_OK;
    }
    wf_device_close(job->holder);
    job->holder = NULL;
    return status;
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
    hold->chunks = calloc((size_t)hold->count + 1, sizeof *hold->chunks);
    if (!hold->chunks) return wf_out_of_memory(err);
    wf_status status = gpu ? move_to_gpu(job, gpu, hold, err) : WF_OK;
    for (int i = 0; i < hold->count; i++) hold->chunks[i] = hold->blocks[i].chunk;
    return job->devices ? status : WF_OK; // `auto` makes do with the host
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
    wf_runner_forget_source(job->runner);
    wf_source_hold(job->source, hold->chunks, hold->count);
    job->hold = hold;
    return WF_OK;
}
