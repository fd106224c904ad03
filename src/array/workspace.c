// workspace.c: keeps a job for each kernel of the array functions, and runs them.
#include "array/workspace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/launcher.h"
#include "base/embedded.h"
#include "base/small.h"
#include "fold/values.h"
#include "front/c/lang.h"

// No call waits for a compiler until a kernel has had so many items. Each run counts for a few.
enum { ITEMS_BEFORE_COMPILING = 1 << 17, LEAST_ITEMS = 1 << 13 };
#define MOST_ITEMS (INT64_C(1) << 48)
#define FOLDER "src/array/code"

struct wf_array_kernel {
    wf_kernel_name name;
    const wf_array_site *site;
    wf_kernel *kernel;
    wf_job *job;
    uint64_t until_compiled; // items
    bool is_compiled;
    wf_launcher launcher;     // on a device, if it has a plan for its one parameter
    wf_array_kernel *awaited; // which was started before it, and has not been finished
    wf_array_kernel *next;
};

wf_status wf_workspace_new(const char *devices, int threads, const char *schedule,
                           wf_workspace **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_schedule parsed;
    WF_TRY(wf_schedule_parse(schedule ? schedule : "", &parsed, err));
    if (threads < 0 || threads > WF_MAX_THREADS)
        return wf_fail(err, WF_EUSAGE, "a job can have up to %d threads", WF_MAX_THREADS);
    wf_workspace *w = calloc(1, sizeof *w);
    if (!w) return wf_out_of_memory(err);
    w->threads = threads;
    w->outcome.doubted = -1;
    w->tile = parsed.events;
    parsed.events = 0;
    w->schedule = parsed;
    w->is_scheduled = schedule && !(w->tile && !strchr(schedule, ','));
    bool is_named = devices && strcmp(devices, "auto") != 0;
    if (is_named && !(w->device = strndup(devices, strcspn(devices, ",")))) {
        free(w);
        return wf_out_of_memory(err);
    }
    *out = w;
    return WF_OK;
}

static void free_kernel(wf_array_kernel *k) {
    wf_launcher_close(&k->launcher);
    wf_job_free(k->job);
    wf_kernel_free(k->kernel);
    free(k);
}

void wf_workspace_free(wf_workspace *w) {
    if (!w) return;
    for (wf_array_kernel *k = w->kernels, *next; k; k = next) {
        next = k->next;
        free_kernel(k);
    }
    for (wf_array_site *site = &w->host, *next; site; site = next) {
        next = site->next;
        wf_buffer_release(&site->held);
        wf_buffer_release(&site->scratch);
        wf_device_close(site->device);
        if (site != &w->host) free(site);
    }
    free(w->device);
    free(w);
}

void wf_workspace_on_progress(wf_workspace *w, wf_progress_callback *callback, void *context) {
    w->listener.progress = callback;
    w->listener.progress_context = context;
}

void wf_workspace_cancel(wf_workspace *w) {
    atomic_store(&w->cancelled, true);
    wf_job *job = atomic_load(&w->running);
    if (job) wf_job_cancel(job);
}

void wf_workspace_tune_next(wf_workspace *w, double budget, unsigned flags, wf_tuning **out) {
    *out = NULL;
    w->tuning = out;
    w->budget = budget;
    w->tuning_flags = flags;
}

// ---- A call

wf_status wf_array_check(const wf_ndarray *given, int *axes, wf_ndarray *out,
                         int64_t strides[PLAN_MOST_RANK], wf_error *err) {
    *out = (wf_ndarray){0};
    memcpy(out, given, given->size < sizeof *out ? given->size : sizeof *out);
    if (!given->size || (unsigned)out->type > WF_F64 || (unsigned)out->memory > WF_CUDA_MEMORY)
        return wf_fail(err, WF_EUSAGE, "an array needs its size, a type and a kind of memory");
    if (out->rank < 0 || out->rank > PLAN_MOST_RANK || (out->rank && !out->shape))
        return wf_fail(err, WF_EUSAGE, "an array needs a shape of up to %d dimensions",
                       PLAN_MOST_RANK);
    if (out->offsets && (out->rank != 1 || out->lists >= MOST_ITEMS))
        return wf_fail(err, WF_EUSAGE, "lists are under 2^48, and their items have one dimension");
    int all = (1 << out->rank) - 1;
    if (*axes == WF_ALL_AXES || out->offsets) *axes = all;
    if (*axes & ~all)
        return wf_fail(err, WF_EUSAGE, "an axis is beyond the array's %d dimensions", out->rank);
    int64_t size = (int64_t)wf_type_size(out->type), count = 1, misfit = (intptr_t)out->values;
    bool is_empty = false;
    for (int i = out->rank - 1; i >= 0; i--) {
        int64_t extent = out->shape[i];
        if (extent < 0 || extent >= MOST_ITEMS / count)
            return wf_fail(err, WF_EUSAGE, "an array has from 0 to 2^48 items");
        misfit |= strides[i] = out->strides ? out->strides[i] : count * size;
        count *= extent ? extent : 1;
        is_empty |= !extent;
    }
    out->strides = strides;
    if (!out->values && !is_empty) return wf_fail(err, WF_EUSAGE, "the values are a null pointer");
    if (out->memory == WF_CUDA_MEMORY && misfit % size)
        return wf_fail(err, WF_EUSAGE, "an array in CUDA memory must be aligned");
    return WF_OK;
}

wf_status wf_refuse_offsets(const wf_ndarray *array, wf_error *err) {
    return wf_fail(err, WF_EDATA,
                   "the offsets of lists must never fall, and lie from 0 to the %" PRId64 " items",
                   array->shape[0]);
}

static wf_status find_site(wf_workspace *w, const char *name, wf_array_site **out, wf_error *err) {
    char numbered[40];
    snprintf(numbered, sizeof numbered, strchr(name, ':') ? "%s" : "%s:0", name);
    for (*out = w->host.next; *out; *out = (*out)->next)
        if (strcmp(wf_device_describe((*out)->device)->name, numbered) == 0) return WF_OK;
    wf_device *device;
    WF_TRY(wf_device_open(name, &device, err));
    wf_array_site *site = malloc(sizeof *site);
    if (!site) {
        wf_device_close(device);
        return wf_out_of_memory(err);
    }
    wf_buffer empty = {.space = wf_device_space(device)};
    *site =
        (wf_array_site){.device = device, .held = empty, .scratch = empty, .next = w->host.next};
    *out = w->host.next = site;
    return WF_OK;
}

static bool runs_on_host(const wf_workspace *w) {
    return !w->device || strcmp(w->device, "cpu") == 0 || strcmp(w->device, "reference") == 0;
}

// Where the driver does not know an address, the first GPU is left to find out what is wrong.
wf_status wf_workspace_enter(wf_workspace *w, const wf_ndarray *array, wf_array_site **out,
                             wf_error *err) {
    if (array->memory == WF_HOST_MEMORY) {
        *out = &w->host;
        if (runs_on_host(w)) return WF_OK;
        WF_TRY(find_site(w, w->device, out, err));
        (*out)->is_staged = true;
        return WF_OK;
    }
    int holder = wf_device_holding(array->offsets ? array->offsets : array->values);
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", holder < 0 ? 0 : holder);
    if (w->device && strcmp(w->device, "cuda") != 0 && strcmp(w->device, name) != 0)
        return wf_fail(err, WF_EUSAGE,
                       "an array in CUDA memory can be used only by the one device that holds it, "
                       "which is %s",
                       name);
    WF_TRY(find_site(w, name, out, err));
    (*out)->is_staged = false;
    if (!array->cuda_stream) return WF_OK;
    return wf_device_await_stream((*out)->device, array->cuda_stream, err);
}

wf_status wf_workspace_leave(wf_workspace *w, wf_status status) {
    for (; w->started; w->started = w->started->awaited) wf_launcher_close(&w->started->launcher);
    w->outcome = (wf_outcome){.doubted = -1};
    for (wf_array_site *site = &w->host; site; site = site->next) wf_site_tidy(site);
    if (status && w->tuning) {
        wf_tuning_free(*w->tuning);
        *w->tuning = NULL;
    }
    w->tuning = NULL;
    atomic_store(&w->cancelled, false);
    return status;
}

// ---- Kernels

static wf_status check_kernel(const wf_kernel_name *name, wf_kernel *kernel, wf_error *err) {
    enum { MACROS = 8, LONGEST = 64 };
    char path[LONGEST], texts[MACROS][LONGEST];
    const char *macros[MACROS];
    for (int i = 0; i < MACROS; i++) macros[i] = texts[i];
    snprintf(texts[0], LONGEST, "X=%s", wf_type_name(name->x == WF_BOOL ? WF_U8 : name->x));
    snprintf(texts[1], LONGEST, "Y=%s", wf_type_name(name->y));
    snprintf(texts[2], LONGEST, "FLOATS=%d", wf_type_is_float(name->x));
    snprintf(texts[3], LONGEST, "WIDE=%d", name->x == WF_I64 || name->x == WF_U64);
    snprintf(texts[4], LONGEST, "BOOLS=%d", name->x == WF_BOOL);
    snprintf(texts[5], LONGEST, "RUN=%d", name->run);
    snprintf(texts[6], LONGEST, "VARIANT=%d", name->variant);
    snprintf(texts[7], LONGEST, "TOTAL=\"%s.wf\"", name->total ? name->total : "");
    snprintf(path, sizeof path, FOLDER "/%s.wf", name->file);
    const wf_embedded *file = wf_embedded_find(path);
    wf_lang_options options = {.defines = macros, .define_count = MACROS, .own_folder = FOLDER};
    WF_TRY(wf_lang_compile(name->file, file->text, file->size, &options, &kernel->module, err));
    return wf_kernel_list_declarations(kernel, err);
}

// Digits are found by index, which lanes do badly. A merge has few threads, for all of a GPU.
static wf_schedule schedule_for(const wf_workspace *w, const wf_array_kernel *k) {
    wf_schedule schedule = w->schedule;
    if (w->is_scheduled) return schedule;
    if (k->name.is_exact) schedule.lanes = 1;
    if (k->name.copy && wf_site_is_gpu(k->site)) schedule.block = 32;
    return schedule;
}

static wf_status make_job(const wf_workspace *w, wf_array_kernel *k, wf_error *err) {
    k->kernel = calloc(1, sizeof *k->kernel);
    if (!k->kernel) return wf_out_of_memory(err);
    WF_TRY(check_kernel(&k->name, k->kernel, err));
    WF_TRY(wf_job_new(k->kernel, &k->job, err));
    WF_TRY(wf_job_set_threads(k->job, w->threads, err));
    WF_TRY(wf_job_set_max_steps(k->job, UINT64_MAX, err));
    WF_TRY(wf_job_set_tuning(k->job, "recall", err));
    k->job->placement.schedule = schedule_for(w, k);
    k->job->placement.scheduled = w->is_scheduled;
    wf_device *device = k->site->device;
    k->until_compiled = device || w->device ? 0 : ITEMS_BEFORE_COMPILING;
    if (device && k->kernel->module->is_direct) {
        k->job->holder = wf_device_retain(device);
        return WF_OK;
    }
    const char *on_host = runs_on_host(w) ? w->device : NULL;
    return wf_job_set_devices(k->job, device ? wf_device_describe(device)->name : on_host, err);
}

static bool same_name(const wf_kernel_name *a, const wf_kernel_name *b) {
    return a->x == b->x && a->y == b->y && a->variant == b->variant && a->run == b->run &&
           a->copy == b->copy && strcmp(a->file, b->file) == 0 &&
           strcmp(a->total ? a->total : "", b->total ? b->total : "") == 0;
}

wf_status wf_workspace_job(wf_workspace *w, wf_array_site *site, const wf_kernel_name *name,
                           wf_array_kernel **kernel, wf_job **out, wf_error *err) {
    wf_array_kernel *k = w->kernels;
    while (k && !(k->site == site && same_name(&k->name, name))) k = k->next;
    if (!k) {
        if (!(k = malloc(sizeof *k))) return wf_out_of_memory(err);
        *k = (wf_array_kernel){.name = *name, .site = site, .next = w->kernels};
        wf_status status = make_job(w, k, err);
        if (status) {
            free_kernel(k);
            return status;
        }
        w->kernels = k;
    }
    k->job->bindings.space = site->held.space;
    k->job->bindings.memory = site->is_staged ? site->held.bytes : NULL;
    *kernel = k;
    *out = k->job;
    return WF_OK;
}

static wf_status tune(wf_workspace *w, wf_array_kernel *k, wf_error *err) {
    wf_tuning_free(*w->tuning);
    *w->tuning = NULL;
    const char *named = k->job->devices;
    if (!named && !k->site->device) k->job->devices = (char *)"cpu";
    bool is_direct = k->kernel->module->is_direct;
    wf_status status = is_direct ? wf_job_set_param_text(k->job, "testifies", "1", err) : WF_OK;
    if (!status) status = wf_job_tune(k->job, w->budget, w->tuning_flags, w->tuning, err);
    if (!status && is_direct) status = wf_job_set_param_text(k->job, "testifies", "0", err);
    k->job->devices = (char *)named;
    k->until_compiled = 0;
    k->is_compiled = false;
    wf_launcher_close(&k->launcher);
    return status;
}

static wf_status run(wf_workspace *w, wf_array_kernel *k, uint64_t items, bool tunes,
                     wf_result **out, wf_error *err) {
    if (atomic_load(&w->cancelled)) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (tunes && w->tuning) WF_TRY(tune(w, k, err));
    k->until_compiled -= wf_smaller(k->until_compiled, wf_larger(items, LEAST_ITEMS));
    if (!k->until_compiled && !k->is_compiled) WF_TRY(wf_job_prepare(k->job, err));
    k->is_compiled = !k->until_compiled;
    return wf_job_run(k->job, out, err);
}

wf_status wf_workspace_run(wf_workspace *w, wf_array_kernel *k, uint64_t items, bool tunes,
                           wf_result **out, wf_error *err) {
    k->job->listener = w->listener;
    atomic_store(&k->job->cancelled, false);
    atomic_store(&w->running, k->job);
    wf_status status = run(w, k, items, tunes, out, err);
    atomic_store(&w->running, NULL);
    return status;
}

// ---- Kernels whose one parameter is a plan

static void note_outcome(wf_outcome *outcome, const wf_module *module, const wf_tally *tally) {
    for (int i = 0; i < module->output_count; i++) {
        const char *name = module->outputs[i].name;
        if (strcmp(name, "long_lists") == 0) outcome->long_lists += wf_tally_count(tally, i, 0);
        if (strcmp(name, "bad_offsets") == 0) outcome->bad_offsets += wf_tally_count(tally, i, 0);
        if (strcmp(name, "doubted") != 0) continue;
        double position = wf_tally_cell(tally, i, 0).value;
        if (position > (double)outcome->doubted) outcome->doubted = (int64_t)position;
    }
}

// The earliest comes first, so that the host's work for it hides behind the others.
static wf_status finish_from(wf_workspace *w, wf_array_kernel *k, wf_error *err) {
    if (!k) return WF_OK;
    wf_tally *tally;
    WF_TRY(finish_from(w, k->awaited, err));
    WF_TRY(wf_launcher_finish(&k->launcher, k->job, &tally, err));
    note_outcome(&w->outcome, k->job->module, tally);
    wf_tally_free(tally);
    return WF_OK;
}

static wf_status finish_all(wf_workspace *w, wf_error *err) {
    WF_TRY(finish_from(w, w->started, err));
    w->started = NULL;
    return WF_OK;
}

static wf_status launch(wf_workspace *w, wf_array_kernel *k, uint64_t events, bool tunes,
                        wf_error *err) {
    if (atomic_load(&w->cancelled)) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    const wf_array_kernel *same = w->started;
    while (same && same != k) same = same->awaited;
    if (same || (tunes && w->tuning)) WF_TRY(finish_all(w, err));
    if (tunes && w->tuning) WF_TRY(tune(w, k, err));
    k->awaited = w->started;
    w->started = k;
    return wf_launcher_start(&k->launcher, k->job, events,
                             k->awaited ? &k->awaited->launcher : NULL, err);
}

wf_status wf_workspace_start(wf_workspace *w, wf_array_site *site, const wf_kernel_name *name,
                             const int64_t plan[PLAN_SIZE], uint64_t events, uint64_t items,
                             bool tunes, wf_error *err) {
    if (!events) return WF_OK;
    wf_array_kernel *k;
    wf_job *job;
    WF_TRY(wf_workspace_job(w, site, name, &k, &job, err));
    WF_TRY(wf_job_set_param(job, "plan", WF_I64, plan, PLAN_SIZE, err));
    wf_job_set_event_count(job, events);
    if (site->device) return launch(w, k, events, tunes, err);
    wf_result *result;
    WF_TRY(wf_workspace_run(w, k, items, tunes, &result, err));
    note_outcome(&w->outcome, job->module, result->tally);
    wf_result_free(result);
    return WF_OK;
}

wf_status wf_workspace_finish(wf_workspace *w, wf_outcome *outcome, wf_error *err) {
    WF_TRY(finish_all(w, err));
    if (outcome) *outcome = w->outcome;
    w->outcome = (wf_outcome){.doubted = -1};
    return WF_OK;
}
