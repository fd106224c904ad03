// device.c: finds a device's back end by name, and keeps the rules that hold for all of them.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "device/backend.h"
#include "device/host.h"
#include "device/program_cache.h"
#include "fold/sparse.h"

static const wf_backend *const backends[] = {&wf_backend_cpu, &wf_backend_cuda, &wf_backend_opencl,
                                             &wf_backend_reference};

static wf_status unknown_device(const char *name, const char *kind, wf_error *err) {
    if (strcasecmp(kind, "gpu") == 0)
        return wf_fail(err, WF_EUSAGE,
                       "there is no device '%s'; a GPU is cuda[:i] or opencl[:i], as `warpfold "
                       "devices` lists them",
                       name);
    wf_nearest nearest = {.wanted = kind};
    for (size_t i = 0; i < WF_COUNT_OF(backends); i++)
        wf_nearest_offer(&nearest, backends[i]->kind);
    if (nearest.best)
        return wf_fail(err, WF_EUSAGE, "there is no device '%s'; did you mean '%s'?", name,
                       nearest.best);
    return wf_fail(err, WF_EUSAGE,
                   "there is no device '%s'; the devices are cpu, cuda[:i], opencl[:i] and "
                   "reference",
                   name);
}

// name = kind [":" digits]
static wf_status parse_name(const char *name, const wf_backend **backend, int *index,
                            wf_error *err) {
    const char *rest = name + strcspn(name, ":");
    char kind[32];
    snprintf(kind, sizeof kind, "%.*s", (int)(rest - name), name);
    *backend = NULL;
    for (size_t i = 0; i < WF_COUNT_OF(backends); i++)
        if (strcmp(kind, backends[i]->kind) == 0) *backend = backends[i];
    if (!*backend) return unknown_device(name, kind, err);

    *index = 0;
    if (!*rest) return WF_OK;
    if (!(*backend)->count)
        return wf_fail(err, WF_EUSAGE, "there is only one '%s', so '%s' takes no index", kind,
                       name);
    size_t digits = strspn(++rest, "0123456789");
    if (digits == 0 || digits > 4 || rest[digits])
        return wf_fail(err, WF_EUSAGE, "in '%s', the index must be a small number, as in '%s:0'",
                       name, kind);
    *index = (int)strtol(rest, NULL, 10);
    return WF_OK;
}

int wf_device_count(const char *kind, wf_error *why) {
    const wf_backend *backend;
    int index;
    if (parse_name(kind, &backend, &index, why)) return 0;
    return backend->count ? backend->count(why) : 1;
}

static wf_status open_device(const char *name, bool is_surveyed, wf_device **out, wf_error *err) {
    const wf_backend *backend;
    int index;
    WF_TRY(parse_name(name, &backend, &index, err));
    wf_device *device = calloc(1, backend->device_size);
    if (!device) return wf_out_of_memory(err);
    device->backend = backend;
    device->is_surveyed = is_surveyed;
    device->space = wf_gpu_space;
    device->space.name = device->info.name;
    device->info.target = backend->typical;
    snprintf(device->info.name, sizeof device->info.name, backend->count ? "%s:%d" : "%s",
             backend->kind, index);

    wf_status status = backend->open(device, index, err);
    if (status) {
        wf_error_prefix(err, "cannot use %s: ", name);
        wf_device_close(device);
        return status;
    }
    *out = device;
    return WF_OK;
}

wf_status wf_device_open(const char *name, wf_device **out, wf_error *err) {
    return open_device(name, false, out, err);
}

wf_status wf_device_survey(const char *name, wf_device_info *out, wf_error *err) {
    wf_device *device;
    WF_TRY(open_device(name, true, &device, err));
    *out = device->info;
    wf_device_close(device);
    return WF_OK;
}

void wf_device_close(wf_device *device) {
    if (!device || atomic_fetch_sub(&device->sharers, 1) > 0) return;
    if (device->backend->close) device->backend->close(device);
    free(device);
}

wf_device *wf_device_retain(wf_device *device) {
    atomic_fetch_add(&device->sharers, 1);
    return device;
}

wf_space *wf_device_space(wf_device *device) {
    return device->info.on_host ? NULL : &device->space;
}

const wf_device_info *wf_device_describe(const wf_device *device) { return &device->info; }

void wf_device_identify(const wf_device *device, wf_cache_key *key) {
    wf_cache_key_add_string(key, device->backend->kind);
    wf_cache_key_add_string(key, device->info.description);
    if (device->backend->identify) device->backend->identify(device, key);
}

wf_status wf_device_target(const char *name, wf_target *out, wf_error *err) {
    const wf_backend *backend;
    int index;
    WF_TRY(parse_name(name, &backend, &index, err));
    wf_device *device = NULL;
    wf_status status = wf_device_open(name, &device, NULL);
    if (status == WF_ENOMEM) return wf_out_of_memory(err);
    *out = status ? backend->typical : device->info.target;
    wf_device_close(device);
    return WF_OK;
}

static wf_status build_plan(wf_plan *plan, const wf_recipe *recipe, wf_compile_mode mode,
                            bool *ready, wf_error *err) {
    const wf_device *device = plan->device;
    wf_text_put(&plan->schedule, "");
    *ready = device->backend->interprets;
    if (*ready) return wf_text_status(&plan->schedule, err);
    wf_cache_key key;
    bool fresh = false;
    WF_TRY(wf_plan_find_program(plan, recipe, mode, &key, &fresh, err));
    if (plan->entry.size) WF_TRY(device->backend->compile(plan, mode, ready, err));
    if (!*ready) return WF_OK;
    wf_cache cache;
    wf_cache_locate(&cache);
    if (fresh) wf_cache_store(&cache, key, plan->entry.data, plan->entry.size);
    if (plan->program.schedule.effort != 1) wf_compile_prologue(plan, mode);
    wf_schedule_print(&plan->program.schedule, device->info.target.dialect, &plan->schedule);
    return wf_text_status(&plan->schedule, err);
}

void wf_device_heed(wf_device *device, wf_stop_flags stop) { device->stop = stop; }

wf_status wf_plan_make(wf_device *device, const wf_module *module, const wf_recipe *recipe,
                       wf_compile_mode mode, wf_plan **out, wf_error *err) {
    wf_plan *plan = calloc(1, device->backend->plan_size);
    if (!plan) return wf_out_of_memory(err);
    plan->device = device;
    plan->module = module;

    bool ready = false;
    wf_float_mode saved = wf_float_mode_enter(); // lowering folds constants
    wf_status status = build_plan(plan, recipe, mode, &ready, err);
    wf_float_mode_leave(&saved);
    if (status || !ready) {
        wf_plan_free(plan);
        plan = NULL;
    }
    if (!status) *out = plan;
    return status;
}

void wf_plan_free(wf_plan *plan) {
    if (!plan) return;
    if (plan->device->backend->free_plan) plan->device->backend->free_plan(plan);
    wf_release_prologue(plan);
    wf_text_release(&plan->entry);
    wf_text_release(&plan->schedule);
    free(plan);
}

const char *wf_plan_schedule(const wf_plan *plan) { return plan->schedule.data; }

uint64_t wf_plan_granule(const wf_plan *plan) {
    int lanes = plan->program.schedule.lanes;
    return plan->granule ? plan->granule : lanes > 0 ? (uint64_t)lanes : 1;
}

static const wf_backend *backend_of(const wf_queue *queue) { return queue->plan->device->backend; }

wf_status wf_queue_open(wf_plan *plan, const wf_bindings *bindings, wf_queue **out, wf_error *err) {
    const wf_backend *backend = plan->device->backend;
    wf_queue *queue = calloc(1, backend->queue_size);
    if (!queue) return wf_out_of_memory(err);
    queue->plan = plan;
    queue->bindings = bindings;
    queue->revision = bindings->revision;

    wf_float_mode saved = wf_float_mode_enter();
    wf_status status = WF_OK;
    if (!backend->interprets)
        status = wf_pack(&plan->packer, plan->module, bindings, &queue->data, err);
    if (!status) status = backend->open_queue(queue, err);
    wf_float_mode_leave(&saved);
    if (status) {
        wf_queue_close(queue);
        return status;
    }
    *out = queue;
    return WF_OK;
}

void wf_queue_close(wf_queue *queue) {
    if (!queue) return;
    backend_of(queue)->close_queue(queue);
    wf_text_release(&queue->data);
    free(queue);
}

static wf_status check_unbroken(const wf_queue *queue, wf_error *err) {
    if (!queue->broken) return WF_OK;
    return wf_fail(err, queue->broken, "%s has lost its totals in an earlier failure",
                   queue->plan->device->info.name);
}

// Turns what a back end returned, and what it noted, into the caller's status.
static wf_status conclude(wf_queue *queue, wf_status status, wf_error *err) {
    queue->broken = status;
    if (status || !queue->faulted) return status;
    return wf_fail(err, WF_EFAULT, "event %" PRIu64 " or one soon after it failed", queue->fault);
}

static wf_status check_reachable(const wf_plan *plan, const wf_chunk *chunk, wf_error *err) {
    for (int i = 0; i < plan->module->input_count; i++) {
        if (chunk->columns[i].space && chunk->columns[i].space != &plan->device->space)
            return wf_fail(err, WF_EDECLINED, "%s cannot read '%s', which is on %s",
                           plan->device->info.name, plan->module->inputs[i].name,
                           chunk->columns[i].space->name);
    }
    return WF_OK;
}

static wf_status follow_bindings(wf_queue *queue, wf_error *err) {
    queue->revision = queue->bindings->revision;
    const wf_backend *backend = backend_of(queue);
    if (!backend->interprets) {
        WF_TRY(wf_pack_params(&queue->plan->packer, queue->plan->module, queue->bindings,
                              queue->data.data, err));
        wf_count_prologue_run(queue->plan);
    }
    return backend->refresh ? backend->refresh(queue, err) : WF_OK;
}

wf_status wf_queue_follow(wf_queue *queue, const wf_bindings *bindings, wf_error *err) {
    WF_TRY(check_unbroken(queue, err));
    queue->bindings = bindings;
    wf_float_mode saved = wf_float_mode_enter();
    wf_status status = follow_bindings(queue, err);
    wf_float_mode_leave(&saved);
    return conclude(queue, status, err);
}

static wf_status submit_piece(wf_queue *queue, const wf_chunk *piece, wf_rows *rows,
                              wf_error *err) {
    const wf_module *module = queue->plan->module;
    for (int i = 0; rows && i < module->output_count; i++) wf_rows_set_aside(&rows[i]);
    wf_status status = backend_of(queue)->submit(queue, piece, rows, err);
    for (int i = 0; rows && i < module->output_count; i++) {
        if (!status && !queue->faulted) status = wf_rows_settle(&rows[i], &module->outputs[i], err);
        wf_rows_rejoin(&rows[i]);
    }
    return status;
}

// Generated code takes one shift, so a chunk that was gathered from several files goes in pieces.
static wf_status submit_by_stream(wf_queue *queue, const wf_chunk *chunk, wf_rows *rows,
                                  wf_error *err) {
    const wf_module *module = queue->plan->module;
    wf_column *columns = NULL;
    wf_status status = WF_OK;
    for (wf_chunk piece = *chunk;;) {
        wf_stream_run run = wf_stream_run_of(&queue->bindings->streams, piece.first_event);
        uint64_t left = (uint64_t)chunk->events - (piece.first_event - chunk->first_event);
        piece.events = (int32_t)wf_smaller(left, run.end - piece.first_event);
        queue->stream_shift = run.shift;
        status = submit_piece(queue, &piece, rows, err);
        if (status || (uint64_t)piece.events == left) break;
        if (queue->faulted && run.end > queue->fault) break;
        if (!columns) columns = calloc((size_t)module->input_count + 1, sizeof *columns);
        if (!columns) return wf_out_of_memory(err);
        for (int i = 0; i < module->input_count; i++)
            columns[i] = wf_column_after(&chunk->columns[i], &module->inputs[i].shape,
                                         run.end - chunk->first_event);
        piece.first_event = run.end;
        piece.columns = columns;
    }
    free(columns);
    return status;
}

wf_status wf_queue_submit(wf_queue *queue, const wf_chunk *chunk, wf_rows *rows, wf_error *err) {
    WF_TRY(check_unbroken(queue, err));
    // After a fault, only a chunk that could hold an earlier one is worth running.
    if (chunk->events == 0 || (queue->faulted && chunk->first_event > queue->fault))
        return conclude(queue, WF_OK, err);
    WF_TRY(check_reachable(queue->plan, chunk, err));
    wf_float_mode saved = wf_float_mode_enter();
    bool is_stale = queue->revision != queue->bindings->revision;
    wf_status status = is_stale ? follow_bindings(queue, err) : WF_OK;
    if (!status) status = submit_by_stream(queue, chunk, rows, err);
    wf_float_mode_leave(&saved);
    return conclude(queue, status, err);
}

wf_status wf_queue_catch_up(wf_queue *queue, int unfinished, wf_error *err) {
    WF_TRY(check_unbroken(queue, err));
    const wf_backend *backend = backend_of(queue);
    return conclude(queue, backend->catch_up ? backend->catch_up(queue, unfinished, err) : WF_OK,
                    err);
}

double wf_queue_copy_seconds(const wf_queue *queue) { return queue->copying; }

wf_status wf_queue_wait(wf_queue *queue, wf_error *err) {
    WF_TRY(check_unbroken(queue, err));
    const wf_backend *backend = backend_of(queue);
    return conclude(queue, backend->wait ? backend->wait(queue, err) : WF_OK, err);
}

bool wf_queue_looks_finite(const wf_queue *queue) {
    return backend_of(queue)->looks_finite && backend_of(queue)->looks_finite(queue);
}

// Sparse outputs go by way of a tally of their own, so that *into gets everything or nothing.
static wf_status drain(wf_queue *queue, wf_tally *into, wf_error *err) {
    const wf_backend *backend = backend_of(queue);
    const wf_module *module = queue->plan->module;
    if (!backend->drain_sparse || !wf_has_sparse_outputs(module->outputs, module->output_count))
        return backend->drain(queue, into, err);
    wf_tally *whole;
    WF_TRY(wf_tally_new(module->outputs, module->output_count, &whole, err));
    wf_status status = backend->drain(queue, whole, err);
    if (!status && !queue->faulted) status = backend->drain_sparse(queue, whole, err);
    if (!status && !queue->faulted) status = wf_tally_take(into, whole, err);
    wf_tally_free(whole);
    return status;
}

wf_status wf_queue_drain(wf_queue *queue, wf_tally *into, wf_error *err) {
    WF_TRY(check_unbroken(queue, err));
    if (queue->faulted) return conclude(queue, WF_OK, err);
    wf_float_mode saved = wf_float_mode_enter();
    wf_status status = drain(queue, into, err);
    wf_float_mode_leave(&saved);
    return conclude(queue, status, err);
}

uint64_t wf_queue_fault(const wf_queue *queue) { return queue->fault; }
