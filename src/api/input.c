// input.c: where a public job's events come from, and which of them it runs.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "device/device.h"
#include "device/offsets.h"
#include "source/arrow.h"
#include "source/expand.h"

static void drop_source(wf_job *job) {
    wf_runner_close_readers(job->runner);
    wf_source_close(job->source);
    wf_hold_free(job->hold);
    job->source = NULL;
    job->hold = NULL;
    wf_offset_store_free(job->offset_store);
    job->offset_store = NULL;
}

void wf_job_close_source(wf_job *job) {
    wf_runner_forget_source(job->runner);
    drop_source(job);
}

// Whether what is known of the job's speed with one column holds for the other.
static bool are_alike(const wf_memory_column *a, const wf_memory_column *b) {
    return a->name && b->name && !a->arrow && !b->arrow && !a->offsets && !b->offsets &&
           a->type == b->type && a->on_device == b->on_device && a->strided == b->strided;
}

void wf_job_replace_column(wf_job *job, int index, wf_memory_column column) {
    const wf_memory_column *old = &job->columns[index];
    if (job->hold || !are_alike(old, &column)) {
        wf_job_close_source(job);
    } else if (old->values != column.values || old->events != column.events || old->strided) {
        drop_source(job);
    }
    wf_arrow_column_free(job->columns[index].arrow);
    job->columns[index] = column;
}

void wf_job_clear_input(wf_job *job) {
    wf_job_close_source(job);
    for (int i = 0; i < job->path_count; i++) free(job->paths[i]);
    free(job->paths);
    job->paths = NULL;
    job->path_count = 0;
    wf_paths_release(&job->lists);
    for (int i = 0; i < job->module->input_count; i++)
        wf_job_replace_column(job, i, (wf_memory_column){0});
}

static bool has_columns(const wf_job *job) {
    for (int i = 0; i < job->module->input_count; i++)
        if (job->columns[i].name) return true;
    return false;
}

static wf_status not_both(wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "a job reads files or columns in memory, but not both");
}

wf_status wf_job_check_no_files(const wf_job *job, wf_error *err) {
    return job->path_count ? not_both(err) : WF_OK;
}

static wf_status take_paths(wf_job *job, wf_paths *added, wf_error *err) {
    char **paths = realloc(job->paths, (size_t)(job->path_count + added->count) * sizeof *paths);
    if (!paths) return wf_out_of_memory(err);
    wf_job_close_source(job);
    job->paths = paths;
    for (int i = 0; i < added->count; i++) paths[job->path_count++] = added->items[i];
    added->count = 0;
    return WF_OK;
}

wf_status wf_job_add_file(wf_job *job, const char *path, wf_error *err) {
    if (has_columns(job)) return not_both(err);
    wf_paths added = {0};
    wf_status status = wf_paths_expand(&added, path, err);
    if (!status && *path == '@') status = wf_paths_append(&job->lists, path + 1, err);
    if (!status) status = take_paths(job, &added, err);
    wf_paths_release(&added);
    return status;
}

wf_status wf_expand_path(const char *path, char **out, size_t *count, wf_error *err) {
    wf_paths paths = {0};
    wf_text text = {0};
    wf_status status = wf_paths_expand(&paths, path, err);
    for (int i = 0; i < paths.count; i++)
        wf_text_append(&text, paths.items[i], strlen(paths.items[i]) + 1);
    *count = (size_t)paths.count;
    wf_paths_release(&paths);
    return wf_hand_over(status, &text, out, err);
}

wf_status wf_job_set_tree(wf_job *job, const char *tree, wf_error *err) {
    wf_job_close_source(job);
    return wf_keep_string(&job->tree, tree, err);
}

wf_status wf_job_set_column_name(wf_job *job, const char *input, const char *column,
                                 wf_error *err) {
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_INPUT, input, &index, err));
    wf_job_close_source(job);
    return wf_keep_string(&job->column_names[index], column, err);
}

static wf_status set_column(wf_job *job, wf_memory_column column, bool list, wf_error *err) {
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_INPUT, column.name, &index, err));
    const wf_input *input = &job->module->inputs[index];
    uint64_t width = (uint64_t)wf_shape_width(&input->shape);
    if (job->path_count) return not_both(err);
    if ((unsigned)column.type > WF_F64)
        return wf_fail(err, WF_EUSAGE, "input '%s' is given an unknown type", input->name);
    if ((column.value_count && !column.values) || (list && !column.offsets))
        return wf_fail(err, WF_EUSAGE, "input '%s' is given a null pointer", input->name);
    if (list != input->shape.open)
        return wf_fail(err, WF_EUSAGE, "input '%s' is %s", input->name,
                       list ? "not a list, so it takes no offsets" : "a list, so it needs offsets");
    if (column.value_count % width)
        return wf_fail(err, WF_EUSAGE,
                       "input '%s' takes its values %" PRIu64 " at a time, but is given %" PRIu64,
                       input->name, width, column.value_count);
    if (!list) column.events = column.value_count / width;
    column.name = input->name;
    wf_job_replace_column(job, index, column);
    return WF_OK;
}

wf_status wf_job_set_column(wf_job *job, const char *input, wf_memory memory, wf_type type,
                            const void *values, uint64_t count, wf_error *err) {
    wf_memory_column column = {input, type, values, count, .on_device = memory == WF_CUDA_MEMORY};
    return set_column(job, column, false, err);
}

wf_status wf_job_set_strided_column(wf_job *job, const char *input, wf_type type,
                                    const void *values, uint64_t count, int64_t stride,
                                    wf_error *err) {
    wf_memory_column column = {input, type, values, count, .strided = true, .stride = stride};
    return set_column(job, column, false, err);
}

void wf_job_set_cuda_stream(wf_job *job, void *stream) { job->cuda_stream = stream; }

void wf_job_set_first_event(wf_job *job, uint64_t first) {
    if (first != job->first_event) drop_source(job);
    job->first_event = first;
}

wf_status wf_job_set_list_column(wf_job *job, const char *input, wf_memory memory, wf_type type,
                                 const void *values, uint64_t count, const int64_t *offsets,
                                 uint64_t events, wf_error *err) {
    bool on_device = memory == WF_CUDA_MEMORY;
    wf_memory_column column = {input, type, values, count, offsets, events, .on_device = on_device};
    return set_column(job, column, true, err);
}

void wf_job_set_event_count(wf_job *job, uint64_t count) {
    job->has_event_count = true;
    job->event_count = count;
}

wf_status wf_job_set_event_range(wf_job *job, uint64_t begin, uint64_t end, wf_error *err) {
    if (begin > end)
        return wf_fail(err, WF_EUSAGE, "events %" PRIu64 ":%" PRIu64 " end before they begin",
                       begin, end);
    job->begin = begin;
    job->end = end;
    return WF_OK;
}

wf_status wf_job_set_shard(wf_job *job, uint64_t index, uint64_t count, wf_error *err) {
    if (!count) return wf_fail(err, WF_EUSAGE, "a job needs at least 1 shard");
    if (index >= count)
        return wf_fail(err, WF_EUSAGE,
                       "there is no shard %" PRIu64 "/%" PRIu64 ": they count from 0 to %" PRIu64,
                       index, count, count - 1);
    job->shard = index;
    job->split.shards = count;
    return WF_OK;
}

wf_input wf_job_renamed_input(const wf_job *job, int index) {
    wf_input input = job->module->inputs[index];
    if (!job->column_names[index]) return input;
    input.columns = (const char *const *)&job->column_names[index];
    input.column_count = 1;
    return input;
}

static wf_status open_files(wf_job *job, wf_error *err) {
    for (int i = 0; i < job->module->input_count; i++)
        job->inputs[i] = wf_job_renamed_input(job, i);
    wf_source_request request = {.inputs = job->inputs,
                                 .input_count = job->module->input_count,
                                 .paths = (const char *const *)job->paths,
                                 .path_count = job->path_count,
                                 .tree = job->tree,
                                 .threads = job->placement.threads};
    if (!request.threads) request.threads = wf_usable_cores();
    return wf_source_open(&request, &job->source, err);
}

// Where the driver does not know an address, the first GPU is left to find out what is wrong.
static wf_status find_holder(wf_job *job, wf_error *err) {
    const char *first = NULL;
    for (int i = 0; i < job->module->input_count; i++) {
        const wf_memory_column *column = &job->columns[i];
        const void *address = column->offsets ? column->offsets : column->values;
        int holder = column->on_device ? wf_device_holding(address) : -1;
        if (holder < 0) continue;
        if (first && holder != job->holder)
            return wf_fail(err, WF_EUSAGE,
                           "input '%s' is on cuda:%d and input '%s' on cuda:%d, but one GPU must "
                           "hold them all",
                           first, job->holder, column->name, holder);
        first = column->name;
        job->holder = holder;
    }
    return WF_OK;
}

// Kernels index a list's values with 32 bits, and so get a copy of its offsets.
static wf_status store_offsets(wf_job *job, const wf_input *input, wf_memory_column *column,
                               wf_error *err) {
    if (!job->offset_store)
        WF_TRY(wf_offset_store_new(job->holder, job->cuda_stream, &job->offset_store, err));
    wf_stored_offsets stored;
    wf_status status =
        wf_offset_store_add(job->offset_store, column->offsets, column->events, &stored, err);
    if (status == WF_EDATA) wf_error_prefix(err, "column '%s': ", column->name);
    WF_TRY(status);
    uint64_t values = (uint64_t)stored.end * (uint64_t)wf_shape_width(&input->shape);
    if (values > column->value_count || values > WF_MAX_CHUNK)
        return wf_fail(err, WF_EDATA, "column '%s': its lists end at value %" PRIu64 ", but %s",
                       column->name, values,
                       values > column->value_count ? "it has fewer"
                                                    : "in a device's memory they may have 2^30");
    column->offsets = NULL;
    column->device_offsets = stored.offsets;
    column->longest = stored.longest;
    return WF_OK;
}

// In memory a column goes by its input's own name, whatever files may call it.
static wf_status open_columns(wf_job *job, wf_error *err) {
    if (job->first_event > INT64_MAX)
        return wf_fail(err, WF_EUSAGE, "the first event must be below 2^63");
    WF_TRY(find_holder(job, err));
    int input_count = job->module->input_count, count = 0;
    wf_memory_column *given = calloc((size_t)input_count + 1, sizeof *given);
    if (!given) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    for (int i = 0; i < input_count && !status; i++) {
        job->inputs[i] = job->module->inputs[i];
        job->inputs[i].columns = &job->inputs[i].name;
        job->inputs[i].column_count = 1;
        if (job->columns[i].name) given[count++] = job->columns[i];
        if (job->columns[i].on_device && job->columns[i].offsets)
            status = store_offsets(job, &job->inputs[i], &given[count - 1], err);
    }
    if (!status)
        status = wf_source_of_memory(job->inputs, input_count, given, count, &job->source, err);
    free(given);
    if (!status) wf_source_start_at(job->source, job->first_event);
    return status;
}

static wf_status open_source(wf_job *job, wf_error *err) {
    const wf_module *module = job->module;
    if (job->path_count) return open_files(job, err);
    if (has_columns(job)) return open_columns(job, err);
    if (module->input_count)
        return wf_fail(err, WF_EUSAGE, "%s has the input '%s', so it needs a file to read",
                       module->name, module->inputs->name);
    if (!job->has_event_count && job->end == UINT64_MAX)
        return wf_fail(err, WF_EUSAGE, "%s reads no input, so it needs a number of events (-n)",
                       module->name);
    return WF_OK;
}

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

wf_status wf_job_open_input(wf_job *job, wf_task *task, bool *resident, wf_error *err) {
    if (!job->source) WF_TRY(open_source(job, err));
    task->source = job->source;
    task->from_files = job->path_count > 0;
    task->events = job->source ? wf_source_events(job->source) : job->end;
    if (job->has_event_count)
        task->events = job->source ? smaller(task->events, job->event_count) : job->event_count;
    if (job->begin > task->events)
        return wf_fail(err, WF_EUSAGE,
                       "cannot start at event %" PRIu64 ": the job has %" PRIu64 "%s", job->begin,
                       task->events,
                       job->has_event_count && task->events == job->event_count
                           ? ", since -n counts from event 0"
                           : "");
    job->split.events = (wf_range){job->begin, smaller(job->end, task->events)};
    if (job->source && !job->path_count && job->begin < job->first_event)
        job->split.events.begin = smaller(job->first_event, job->split.events.end);
    wf_range shard = wf_split_shard(&job->split, job->shard);
    task->begin = shard.begin;
    task->end = shard.end;
    *resident = wf_hold_is_on_gpu(job->hold);
    for (int i = 0; i < job->module->input_count; i++) *resident |= job->columns[i].on_device;
    return WF_OK;
}
