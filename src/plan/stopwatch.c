// stopwatch.c: times a plan on the start of a sample.
//
// On the host every thread takes its share, since they compete for memory and for cores in a real
// job too. The first timing of a plan also checks that it computed what the first plan did, so no
// plan wins by leaving out work that the small proof does not reach.
#include "plan/stopwatch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "emit/arguments.h"

enum {
    EVENTS_PER_HOST_THREAD = 512,  // enough for a gang's width not to matter
    EVENTS_PER_GPU_UNIT = 1 << 14, // enough for the last wave of blocks not to matter
    MOST_GROWTH = 16,
    CONFIRMATIONS = 3, // that the chunk is long enough, since one timing may have been held up
    PROBE_SHARE = 16,  // a plan first meets this fraction of the chunk, in case it is very slow
    MOST_REPEATS = 32,
    MOST_ROW_BYTES = 8 << 20 // of one share
};

// A timed chunk grows until it takes the first of these. To have enough events, it may take up to
// the second. One that is still shorter is repeated.
static const double short_chunk = 0.002, long_chunk = 0.015;

typedef struct entrant {
    wf_plan *plan;
    bool checked;
    atomic_bool hopeless; // its probe alone took longer than the first plan's whole chunk
} entrant;

typedef struct share_result {
    double seconds; // for each event
    size_t row_bytes;
} share_result;

typedef struct timing {
    wf_stopwatch *watch;
    entrant *entrant;
    int32_t events;
    int shares;
    share_result *results;
} timing;

static wf_status check_share(const timing *t, int index, wf_trial *trial, const wf_chunk *share,
                             wf_error *err) {
    wf_digest digest, *expected = &t->watch->digests[index];
    WF_TRY(wf_trial_digest(trial, &digest, err));
    if (!*expected->text) *expected = digest;
    if (strcmp(digest.text, expected->text) == 0) return WF_OK;
    return wf_candidates_mismatch(&t->watch->candidates, t->entrant->plan, "the default schedule",
                                  share, err);
}

// The probe also pays for the queue's fresh pages.
static wf_status time_on(const timing *t, int index, wf_trial *trial, const wf_chunk *share,
                         wf_error *err) {
    bool sized = t->watch->timed;
    wf_chunk probe = {share->first_event, 1 + (share->events - 1) / PROBE_SHARE, share->columns};
    double seconds, best = INFINITY, spent = 0;
    WF_TRY(wf_trial_run(trial, &probe, &seconds, err));
    if (sized && seconds > fmax(2 * t->watch->usual, long_chunk) &&
        *t->watch->digests[index].text) {
        t->entrant->hopeless = true;
        t->results[index].seconds = seconds / probe.events;
        return WF_OK;
    }
    for (int i = 0; i < MOST_REPEATS && spent < short_chunk; i++) {
        WF_TRY(wf_trial_run(trial, share, &seconds, err));
        if (sized && !i && !t->entrant->checked) WF_TRY(check_share(t, index, trial, share, err));
        best = fmin(best, seconds);
        spent += seconds;
    }
    t->results[index].seconds = best / share->events;
    t->results[index].row_bytes += trial->intake.bytes;
    return WF_OK;
}

static wf_status time_share(void *context, int index, wf_error *err) {
    const timing *t = context;
    wf_candidates *candidates = &t->watch->candidates;
    const wf_chunk *sample = &t->watch->sample;
    uint64_t begin = (uint64_t)t->events * (uint64_t)index / (uint64_t)t->shares;
    uint64_t end = (uint64_t)t->events * (uint64_t)(index + 1) / (uint64_t)t->shares;
    wf_column *columns = calloc((size_t)candidates->module->input_count + 1, sizeof *columns);
    if (!columns) return wf_out_of_memory(err);
    for (int i = 0; i < candidates->module->input_count; i++)
        columns[i] =
            wf_column_after(&sample->columns[i], &candidates->module->inputs[i].shape, begin);
    wf_chunk share = {sample->first_event + begin, (int32_t)(end - begin), columns};

    wf_trial trial;
    wf_status status =
        wf_trial_open(&trial, candidates->module, t->entrant->plan, candidates->bindings, err);
    if (!status) status = time_on(t, index, &trial, &share, err);
    if (status == WF_EFAULT) { // the other shares go on, since one may hold a lower fault
        pthread_mutex_lock(&t->watch->lock);
        if (wf_queue_fault(trial.queue) < candidates->suspect)
            candidates->suspect = wf_queue_fault(trial.queue);
        pthread_mutex_unlock(&t->watch->lock);
        status = WF_OK;
    }
    wf_trial_close(&trial);
    free(columns);
    return status;
}

// A job evens out its threads' loads, so the mean of their times stands for the whole.
static wf_status time_events(wf_stopwatch *watch, entrant *e, int32_t events, share_result *mean,
                             wf_error *err) {
    int shares = wf_device_describe(watch->candidates.device)->on_host ? watch->threads : 1;
    if (shares > events) shares = events;
    timing t = {watch, e, events, shares, calloc((size_t)shares, sizeof *t.results)};
    if (!t.results) return wf_out_of_memory(err);
    wf_status status = wf_in_parallel(shares, shares, time_share, &t, err);
    *mean = (share_result){1e-18, 0}; // so that a coarse clock never gives 0
    for (int i = 0; i < shares; i++) {
        mean->seconds += t.results[i].seconds / shares / shares;
        mean->row_bytes += t.results[i].row_bytes / (size_t)shares;
    }
    free(t.results);
    if (status || watch->candidates.suspect == UINT64_MAX) return status;
    return wf_fail(err, WF_EFAULT, "an event of the sample failed");
}

// Columns are enough only when they outgrow the caches, which is what the sample was sized for.
static wf_status size_timed_chunk(wf_stopwatch *watch, entrant *e, wf_error *err) {
    const wf_device_info *info = wf_device_describe(watch->candidates.device);
    double units = info->on_host ? watch->threads : info->compute_units;
    double enough = units * (info->is_gpu ? EVENTS_PER_GPU_UNIT : EVENTS_PER_HOST_THREAD);
    double events = fmax(enough / 64, 1); // about one for each lane or thread, as they may be slow
    if (watch->candidates.module->input_count) enough = watch->sample.events;
    for (int confirmed = 0; confirmed < CONFIRMATIONS;) {
        events = fmin(events, watch->sample.events);
        share_result mean;
        WF_TRY(time_events(watch, e, (int32_t)events, &mean, err));
        watch->usual = fmin(mean.seconds * events, confirmed ? watch->usual : INFINITY);
        double growth =
            fmax(short_chunk / watch->usual, fmin(long_chunk / watch->usual, enough / events));
        growth = fmin(growth, MOST_ROW_BYTES / ((double)mean.row_bytes + 1));
        if (events >= watch->sample.events) break;
        confirmed = growth < M_SQRT2 ? confirmed + 1 : 0;
        if (!confirmed) events *= exp2(round(log2(fmin(growth, MOST_GROWTH))));
    }
    watch->timed = (int32_t)events;
    return WF_OK;
}

static wf_status time_plan(wf_lab *lab, void *plan, double *seconds, wf_error *err) {
    wf_stopwatch *watch = (wf_stopwatch *)lab;
    entrant *e = plan;
    if (!watch->timed) WF_TRY(size_timed_chunk(watch, e, err));
    e->hopeless = false;
    share_result mean;
    WF_TRY(time_events(watch, e, watch->timed, &mean, err));
    e->checked |= !e->hopeless;
    *seconds = mean.seconds;
    return WF_OK;
}

static wf_status complete(wf_lab *lab, const wf_schedule *asked, wf_schedule *out, wf_error *err) {
    return wf_candidates_complete(&((wf_stopwatch *)lab)->candidates, asked, out, NULL, err);
}

static void release(wf_lab *lab, void *plan) {
    (void)lab;
    wf_plan_free(((entrant *)plan)->plan);
    free(plan);
}

static wf_status build(wf_lab *lab, const wf_schedule *asked, void **out, wf_schedule *made,
                       wf_error *err) {
    wf_stopwatch *watch = (wf_stopwatch *)lab;
    wf_plan *plan;
    WF_TRY(wf_candidates_compile(&watch->candidates, asked, &plan, made, err));
    // A queue on a GPU can take a large part of its memory, so they are opened one at a time.
    bool is_gpu = wf_device_describe(watch->candidates.device)->is_gpu;
    if (is_gpu) pthread_mutex_lock(&watch->lock);
    wf_status status = wf_candidates_verify(&watch->candidates, plan, err);
    if (is_gpu) pthread_mutex_unlock(&watch->lock);
    entrant *e = status ? NULL : calloc(1, sizeof *e);
    if (!e) {
        wf_plan_free(plan);
        return status ? status : wf_out_of_memory(err);
    }
    e->plan = plan;
    *out = e;
    return WF_OK;
}

static double now(wf_lab *lab) {
    (void)lab;
    return wf_now();
}

wf_status wf_stopwatch_open(wf_stopwatch *watch, const wf_chunk *sample, wf_error *err) {
    wf_lab *lab = &watch->lab;
    *lab = (wf_lab){lab->builders, lab->cancelled, complete, build, release, time_plan, now, NULL};
    pthread_mutex_init(&watch->lock, NULL);
    watch->candidates.suspect = UINT64_MAX;
    watch->sample = *sample;
    watch->digests = calloc((size_t)watch->threads, sizeof *watch->digests);
    if (!watch->digests) return wf_out_of_memory(err);
    WF_TRY(wf_candidates_prove(&watch->candidates, sample, err));
    const wf_module *module = watch->candidates.module;
    const wf_target *target = &wf_device_describe(watch->candidates.device)->target;
    // An OpenCL bundle of columns cannot point into other buffers.
    if (target->dialect == WF_DIALECT_OPENCL && wf_bundles_columns(module, target)) return WF_OK;
    WF_TRY(wf_kept_copy(&watch->held, module->inputs, module->input_count, sample,
                        wf_device_space(watch->candidates.device), err));
    watch->sample.columns = watch->candidates.proof.columns = watch->held.columns;
    return WF_OK;
}

void wf_stopwatch_close(wf_stopwatch *watch) {
    wf_kept_release(&watch->held);
    free(watch->digests);
    pthread_mutex_destroy(&watch->lock);
}
