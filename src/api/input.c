// input.c: the settings that say which events a public job has.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "format/arrow/arrow.h"
#include "format/csv/options.h"
#include "source/expand.h"

void wf_job_drop_source(wf_job *job) {
    wf_job_tell_runners(job, wf_runner_close_readers);
    wf_source_close(job->source);
    wf_hold_free(job->hold);
    job->source = NULL;
    job->hold = NULL;
    for (int i = 0; job->offsets && i < job->module->input_count; i++)
        wf_buffer_release(&job->offsets[i].buffer);
    free(job->offsets);
    wf_device_close(job->holder);
    job->offsets = NULL;
    job->holder = NULL;
}

void wf_job_close_source(wf_job *job) {
    wf_job_tell_runners(job, wf_runner_forget_source);
    wf_job_drop_source(job);
}

// Whether what is known of the job's speed with one column holds for the other.
static bool are_alike(const wf_memory_column *a, const wf_memory_column *b) {
    return a->name && b->name && !a->arrow && !b->arrow && !a->offsets && !b->offsets &&
           a->type == b->type && a->on_device == b->on_device && a->strided == b->strided;
}

static bool differ_only_in_place(const wf_memory_column *a, const wf_memory_column *b) {
    return a->events == b->events && a->stride == b->stride && !a->on_device &&
           ((uintptr_t)a->values - (uintptr_t)b->values) % wf_type_size(a->type) == 0;
}

void wf_job_replace_column(wf_job *job, int index, wf_memory_column column) {
    const wf_memory_column *old = &job->columns[index];
    if (job->hold || !are_alike(old, &column)) {
        wf_job_close_source(job);
    } else if (job->source && differ_only_in_place(old, &column)) {
        wf_source_move_column(job->source, index, column.values);
    } else if (old->values != column.values || old->events != column.events || old->strided) {
        wf_job_drop_source(job);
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
    wf_friend_chains_release(&job->friends);
    for (int i = 0; i < job->module->input_count; i++)
        wf_job_replace_column(job, i, (wf_memory_column){0});
}

bool wf_job_has_columns(const wf_job *job) {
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
    if (wf_job_has_columns(job)) return not_both(err);
    wf_paths added = {0};
    wf_status status = wf_paths_expand(&added, path, err);
    if (!status && *path == '@') status = wf_paths_append(&job->lists, path + 1, err);
    if (!status) status = take_paths(job, &added, err);
    wf_paths_release(&added);
    return status;
}

wf_status wf_job_add_friend(wf_job *job, const char *files, wf_error *err) {
    wf_job_close_source(job);
    return wf_friend_chains_add(&job->friends, files, err);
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

void wf_job_set_formats(wf_job *job, const wf_file_format *formats) {
    wf_job_close_source(job);
    job->formats = formats;
}

wf_status wf_job_set_tree(wf_job *job, const char *tree, wf_error *err) {
    wf_job_close_source(job);
    return wf_keep_string(&job->tree, tree, err);
}

wf_status wf_job_set_csv(wf_job *job, const char *options, wf_error *err) {
    WF_TRY(wf_csv_options_parse(options, &(wf_csv_options){0}, err));
    wf_job_close_source(job);
    return wf_keep_string(&job->csv, options, err);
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
    if (input->shape.nested || input->level)
        return wf_fail(err, WF_EUSAGE,
                       "input '%s' is a nested list, so it needs an Arrow or awkward array",
                       input->name);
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
    bool may_move = job->source && !job->path_count && !job->hold && first <= INT64_MAX;
    if (may_move) wf_source_start_at(job->source, first);
    if (!may_move && first != job->first_event) wf_job_drop_source(job);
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
    index -= input.level;
    if (!job->column_names[index]) return input;
    input.columns = (const char *const *)&job->column_names[index];
    input.column_count = 1;
    return input;
}
