// open.c: turns a job's input settings into a source and a range of its events.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "base/small.h"

static bool is_in_some_part(const wf_source *source, int input) {
    for (int i = 0; i < wf_source_part_count(source); i++)
        if (wf_source_part_at(source, i)->present[input]) return true;
    return false;
}

wf_source_request wf_job_source_request(wf_job *job) {
    for (int i = 0; i < job->module->input_count; i++)
        job->inputs[i] = wf_job_renamed_input(job, i);
    return (wf_source_request){.inputs = job->inputs,
                               .input_count = job->module->input_count,
                               .paths = (const char *const *)job->paths,
                               .path_count = job->path_count,
                               .tree = job->tree,
                               .csv = job->csv,
                               .cancelled = &job->cancelled,
                               .friends = &job->friends,
                               .formats = job->formats,
                               .threads = wf_job_reading_threads(job)};
}

static wf_status open_files(wf_job *job, wf_error *err) {
    wf_source_request request = wf_job_source_request(job);
    WF_TRY(wf_source_open(&request, &job->source, err));
    // A column that the job names must be in some file. Without its default, the input says why
    // not.
    bool lacking = false;
    for (int i = 0; i < job->module->input_count; i++) {
        if (!job->column_names[i] || is_in_some_part(job->source, i)) continue;
        job->inputs[i].optional = false;
        lacking = true;
    }
    if (!lacking) return WF_OK;
    wf_source_close(job->source);
    job->source = NULL;
    WF_TRY(wf_source_open(&request, &job->source, err));
    return wf_job_check_outputs(job, err); // now against the friends that trees record, too
}

// The runner's device serves again, so that new columns in the same memory need no new plans.
wf_status wf_job_open_holder(wf_job *job, const char *name, wf_error *err) {
    if (job->holder) return WF_OK;
    wf_device *last = job->runner ? job->placement.holder : NULL;
    if (!last || strcmp(wf_device_describe(last)->name, name) != 0)
        return wf_device_open(name, &job->holder, err);
    job->holder = wf_device_retain(last);
    return WF_OK;
}

static wf_status check_holder(const wf_job *job, const char *name, wf_error *err) {
    if (!job->devices || strcmp(job->devices, "cuda") == 0 || strcmp(job->devices, name) == 0)
        return WF_OK;
    return wf_fail(err, WF_EUSAGE,
                   "columns in CUDA memory can be used only by the one device that holds them, "
                   "which is %s",
                   name);
}

// Where the driver does not know an address, the first GPU is left to find out what is wrong.
static wf_status find_holder(wf_job *job, wf_error *err) {
    const char *first = NULL;
    bool on_device = false;
    int index = 0;
    for (int i = 0; i < job->module->input_count; i++) {
        const wf_memory_column *column = &job->columns[i];
        const void *address = column->offsets ? column->offsets : column->values;
        int holder = column->on_device ? wf_device_holding(address) : -1;
        on_device |= column->on_device;
        if (holder < 0) continue;
        if (first && holder != index)
            return wf_fail(err, WF_EUSAGE,
                           "input '%s' is on cuda:%d and input '%s' on cuda:%d, but one GPU must "
                           "hold them all",
                           first, index, column->name, holder);
        first = column->name;
        index = holder;
    }
    if (!on_device) return WF_OK;
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", index);
    WF_TRY(check_holder(job, name, err));
    return wf_job_open_holder(job, name, err);
}

// Kernels index a list's values with 32 bits, and so get a copy of its offsets. Lists that share
// theirs share the copy.
static wf_status keep_offsets(wf_job *job, int index, wf_memory_column *column, wf_error *err) {
    if (!job->offsets) {
        if (job->cuda_stream) WF_TRY(wf_device_await_stream(job->holder, job->cuda_stream, err));
        job->offsets = calloc((size_t)job->module->input_count, sizeof *job->offsets);
        if (!job->offsets) return wf_out_of_memory(err);
    }
    int first = 0;
    while (job->columns[first].offsets != column->offsets ||
           job->columns[first].events != column->events || !job->columns[first].on_device)
        first++;
    wf_kept_offsets *kept = &job->offsets[first];
    wf_space *space = wf_device_space(job->holder);
    wf_status status =
        first < index ? WF_OK : wf_kept_narrow(kept, space, column->offsets, column->events, err);
    if (status == WF_EDATA) wf_error_prefix(err, "column '%s': ", column->name);
    WF_TRY(status);
    uint64_t values = (uint64_t)kept->end * (uint64_t)wf_shape_width(&job->inputs[index].shape);
    if (values > column->value_count || values > WF_MAX_CHUNK)
        return wf_fail(err, WF_EDATA, "column '%s': its lists end at value %" PRIu64 ", but %s",
                       column->name, values,
                       values > column->value_count ? "it has fewer"
                                                    : "in a device's memory they may have 2^30");
    column->offsets = NULL;
    column->device_offsets = (const int32_t *)kept->buffer.bytes;
    column->longest = kept->longest;
    return WF_OK;
}

// In memory a column goes by its input's own name, whatever files may call it.
static wf_status open_columns(wf_job *job, wf_error *err) {
    if (job->first_event > INT64_MAX)
        return wf_fail(err, WF_EUSAGE, "the first event must be below 2^63");
    wf_job_drop_source(job); // what an earlier attempt has left
    if (job->home) job->holder = wf_device_retain(job->home);
    WF_TRY(find_holder(job, err));
    int input_count = job->module->input_count, count = 0;
    wf_memory_column *given = calloc((size_t)input_count + 1, sizeof *given);
    if (!given) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    for (int i = 0; i < input_count && !status; i++) {
        job->inputs[i] = job->module->inputs[i];
        job->inputs[i].columns = &job->inputs[i].name;
        job->inputs[i].column_count = 1;
        if (job->column_names[i] && !job->columns[i].name)
            status = wf_fail(err, WF_EDATA, "no column '%s' is given for input '%s'",
                             job->column_names[i], job->inputs[i].name);
        if (job->columns[i].name) given[count++] = job->columns[i];
        if (job->columns[i].on_device && job->columns[i].offsets)
            status = keep_offsets(job, i, &given[count - 1], err);
    }
    if (!status)
        status = wf_source_of_memory(job->inputs, input_count, given, count, &job->source, err);
    free(given);
    if (!status && job->holder) wf_source_place(job->source, wf_device_space(job->holder));
    if (!status) wf_source_start_at(job->source, job->first_event);
    return status;
}

static wf_status open_source(wf_job *job, wf_error *err) {
    const wf_module *module = job->module;
    if (job->path_count) {
        WF_TRY(open_files(job, err));
        wf_status status = wf_job_identify_files(job, err);
        if (status) wf_job_close_source(job);
        return status;
    }
    if (job->friends.count) return wf_fail(err, WF_EUSAGE, "a friend goes with files");
    if (job->samples) return wf_fail(err, WF_EUSAGE, "a job with samples can only be run");
    if (wf_job_has_columns(job)) return open_columns(job, err);
    if (module->input_count)
        return wf_fail(err, WF_EUSAGE, "%s has the input '%s', so it needs a file to read",
                       module->name, module->inputs->name);
    if (!job->has_event_count && job->end == UINT64_MAX)
        return wf_fail(err, WF_EUSAGE, "%s reads no input, so it needs a number of events (-n)",
                       module->name);
    return WF_OK;
}

wf_status wf_job_open_input(wf_job *job, wf_task *task, wf_error *err) {
    if (job->source && !job->hold) WF_TRY(wf_source_check_unchanged(job->source, err));
    if (!job->source) WF_TRY(open_source(job, err));
    if (job->holder) WF_TRY(check_holder(job, wf_device_describe(job->holder)->name, err));
    job->bindings.streams = job->path_count ? job->identities.streams : (wf_streams){0};
    task->source = job->source;
    task->from_files = job->path_count > 0;
    task->events = job->source ? wf_source_events(job->source) : job->end;
    if (job->has_event_count)
        task->events = job->source ? wf_smaller(task->events, job->event_count) : job->event_count;
    if (job->begin > task->events)
        return wf_fail(err, WF_EUSAGE,
                       "cannot start at event %" PRIu64 ": the job has %" PRIu64 "%s", job->begin,
                       task->events,
                       job->has_event_count && task->events == job->event_count
                           ? ", since -n counts from event 0"
                           : "");
    job->split.events = (wf_range){job->begin, wf_smaller(job->end, task->events)};
    if (job->source && !job->path_count && job->begin < job->first_event)
        job->split.events.begin = wf_smaller(job->first_event, job->split.events.end);
    wf_range shard = wf_split_shard(&job->split, job->shard);
    task->begin = shard.begin;
    task->end = shard.end;
    if (job->source) wf_source_start_run(job->source, task->end);
    return WF_OK;
}

wf_status wf_job_count_events(wf_job *job, uint64_t *out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_task task = {0};
    WF_TRY(wf_job_open_input(job, &task, err));
    *out = task.end - task.begin;
    return WF_OK;
}
