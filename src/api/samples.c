// samples.c: runs a public job's samples one after another, on the same devices and code.
//
// The job takes on each sample's files and settings in turn, and so shards, saves and spreads it as
// it would its own. All are opened first, so that no mistake in the last waits for the others.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/sample.h"
#include "io/url.h"
#include "result/datasets.h"

static void keep_samples(wf_job *job, wf_sample_list *list) {
    wf_samples_free(job->samples);
    job->samples = list;
}

wf_status wf_job_set_samples(wf_job *job, const char *json, const char *folder, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_sample_list *list = NULL;
    if (json) WF_TRY(wf_samples_parse(json, strlen(json), folder, &list, err));
    keep_samples(job, list);
    return WF_OK;
}

wf_status wf_job_set_samples_file(wf_job *job, const char *path, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_sample_list *list = NULL;
    if (path) WF_TRY(wf_samples_read(path, &list, err));
    keep_samples(job, list);
    return WF_OK;
}

wf_status wf_job_set_scale(wf_job *job, const char *formula, wf_error *err) {
    return wf_keep_string(&job->scale, formula, err);
}

wf_status wf_job_skip_bad_files(wf_job *job, int skip, const char *list, wf_error *err) {
    WF_TRY(wf_keep_string(&job->bad_list, skip ? list : NULL, err));
    job->skips_bad_files = skip;
    return WF_OK;
}

// ---- A sample's settings

typedef struct tour {
    wf_job *job;
    wf_rank *rank; // NULL unless the job is one of several
    wf_job_sample *samples, *current;
    int count;
    wf_listener listener; // the job's own
    uint64_t done, events;

    // What the current sample has replaced. Another thread may abandon the job at any time, so the
    // paths that stood in last as long as the arena.
    wf_arena arena;
    struct replaced {
        void *place, *before;
        size_t size;
    } * replaced;
    size_t replaced_count;
    void **own_params;
} tour;

static wf_status replace(tour *t, void *place, const void *value, size_t size, wf_error *err) {
    struct replaced entry = {place, wf_arena_copy(&t->arena, place, size), size};
    struct replaced *all = wf_arena_grow(&t->arena, t->replaced, t->replaced_count, sizeof entry);
    if (!entry.before || !all) return wf_out_of_memory(err);
    t->replaced = all;
    all[t->replaced_count++] = entry;
    memcpy(place, value, size);
    return WF_OK;
}

// Releases the text.
static wf_status replace_path(tour *t, char **place, wf_text *text, wf_error *err) {
    char *path = text->failed ? NULL : wf_arena_copy(&t->arena, text->data, text->size);
    wf_text_release(text);
    return path ? replace(t, place, &path, sizeof path, err) : wf_out_of_memory(err);
}

static wf_status name_after_sample(tour *t, char **place, wf_error *err) {
    static const char field[] = "{sample}";
    if (!*place) return WF_OK;
    const char *at = strstr(*place, field);
    if (!at)
        return wf_fail(err, WF_EUSAGE, "each sample writes a file, so %s needs %s in its name",
                       *place, field);
    wf_text path = {0};
    wf_text_printf(&path, "%.*s%s%s", (int)(at - *place), *place, t->current->listed->stem,
                   at + strlen(field));
    return replace_path(t, place, &path, err);
}

static wf_status take_params(tour *t, wf_error *err) {
    wf_job *job = t->job;
    const wf_sample_value *values = t->current->listed->values;
    for (const wf_sample_value *value = values; value; value = value->earlier) {
        int index;
        wf_status status =
            wf_find_declared(job->module, WF_DECLARED_PARAM, value->name, &index, err);
        if (status && value->is_param) return status;
        bool is_formula = !value->is_param && strcmp(value->name, "scale") == 0;
        const wf_sample_value *latest = wf_sample_find(values, value->name);
        if (status || is_formula || (latest != value && (latest->is_param || !value->is_param)))
            continue;
        if (value->is_implied && job->params[index]) continue;
        const void *before = job->param_values[index];
        WF_TRY(replace(t, &job->param_values[index], &before, sizeof before, err));
        WF_TRY(replace(t, &job->params[index], &(void *){NULL}, sizeof(void *), err));
        status = wf_job_set_param_text(job, value->name, value->text, err);
        if (job->params[index]) {
            free(t->own_params[index]);
            t->own_params[index] = job->params[index];
        }
        WF_TRY(status);
    }
    return WF_OK;
}

static wf_status take_settings(tour *t, wf_error *err) {
    wf_job *job = t->job;
    const wf_listed_sample *listed = t->current->listed;
    if (listed->tree) WF_TRY(replace(t, &job->tree, &listed->tree, sizeof job->tree, err));
    for (int i = 0; i < job->module->output_count; i++)
        WF_TRY(name_after_sample(t, &job->rows_files[i].path, err));
    WF_TRY(name_after_sample(t, &job->trace, err));
    if (job->checkpoint) {
        wf_text path = {0};
        wf_text_printf(&path, "%s/%s.json", job->checkpoint, listed->stem);
        WF_TRY(replace_path(t, &job->checkpoint, &path, err));
    }
    return take_params(t, err);
}

static wf_status take_good_files(tour *t, wf_error *err) {
    const wf_job_sample *sample = t->current;
    char **paths = WF_NEW(&t->arena, char *, (size_t)sample->files.count);
    if (!paths) return wf_out_of_memory(err);
    int count = 0;
    for (int i = 0; i < sample->files.count; i++)
        if (!sample->damage[i]) paths[count++] = sample->files.items[i];
    wf_job_close_source(t->job);
    WF_TRY(replace(t, &t->job->paths, &paths, sizeof paths, err));
    return replace(t, &t->job->path_count, &count, sizeof count, err);
}

static void restore(tour *t) {
    wf_job_close_source(t->job);
    while (t->replaced_count) {
        const struct replaced *entry = &t->replaced[--t->replaced_count];
        memcpy(entry->place, entry->before, entry->size);
    }
    t->replaced = NULL;
    t->job->bindings.revision++;
}

// ---- Running

static void tell_progress(void *context, uint64_t done, uint64_t total) {
    (void)total;
    const tour *t = context;
    t->listener.progress(t->listener.progress_context, t->done + done, t->events);
}

static void warn(void *context, const char *message) {
    const tour *t = context;
    wf_error text;
    wf_error_set(&text, "%s", message);
    if (t->current->listed) wf_error_prefix(&text, "sample '%s': ", t->current->listed->name);
    if (t->listener.warning) t->listener.warning(t->listener.warning_context, text.message);
}

// Processes that share a sample, at once or in turn, must agree on its files before they start.
static bool is_shared(const wf_job *job) {
    return job->split.shards > 1 || job->checkpoint || job->cluster.ranks > 1;
}

static wf_status measure(tour *t, wf_error *err) {
    wf_job_sample *sample = t->current;
    wf_task task = {0};
    WF_TRY(take_good_files(t, err));
    WF_TRY(wf_job_check_bindings(t->job, err));
    WF_TRY(wf_job_check_outputs(t->job, err));
    WF_TRY(wf_job_open_input(t->job, &task, err));
    t->events += task.end - task.begin - sample->events;
    sample->events = task.end - task.begin;
    sample->entries = wf_source_events(task.source);
    return wf_sample_find_scale(sample, err);
}

static wf_status prepare(tour *t, wf_result **all, wf_error *err) {
    (void)all;
    WF_TRY(wf_sample_list_files(t->current, err));
    if (t->job->skips_bad_files) WF_TRY(wf_sample_find_damage(t->current, is_shared(t->job), err));
    return measure(t, err);
}

static wf_status remark_on_files(tour *t, wf_result *result, wf_error *err) {
    const wf_job_sample *sample = t->current;
    for (int i = 0; i < sample->files.count; i++) {
        if (!sample->damage[i]) continue;
        wf_remark remark = {WF_REMARK_SKIPPED, WF_SHOWN(sample->files.items[i]),
                            .place = sample->damage[i]};
        WF_TRY(wf_result_remark(result, &remark, err));
        wf_error text;
        wf_error_set(&text, "skipped a bad file: %s", sample->damage[i]);
        warn(t, text.message);
    }
    if (sample->formula && sample->damaged && !sample->scale_follows_files)
        warn(t, "its scale takes no account of the files that were skipped; write it with sum() or "
                "entries");
    wf_range asked = t->job->split.events;
    if (sample->scale_follows_files && asked.end - asked.begin < sample->entries)
        warn(t, "its scale is that of all its events, but only some were asked for");
    return WF_OK;
}

static wf_status run(tour *t, wf_result **all, wf_error *err) {
    wf_job *job = t->job;
    wf_job_sample *sample = t->current;
    wf_result *result = NULL;
    WF_TRY(take_good_files(t, err));
    if (t->rank) wf_rank_next_sample(t->rank);
    wf_status status = wf_job_run_input(job, t->rank, &result, err);
    if ((status == WF_EDATA || status == WF_EIO) && job->skips_bad_files && !is_shared(job)) {
        int known = sample->damaged;
        WF_TRY(wf_sample_find_damage(sample, true, err));
        if (sample->damaged == known) return status;
        WF_TRY(measure(t, err));
        status = wf_job_run_input(job, NULL, &result, err);
    }
    t->done += sample->events;
    if (!status && result && (status = remark_on_files(t, result, err))) wf_result_free(result);
    if (status || !result) return status;
    const wf_listed_sample *listed = sample->listed;
    if (!listed) *all = result;
    if (!listed) return WF_OK;
    wf_dataset dataset = {listed->name,    listed->process, listed->variation, listed->is_data,
                          sample->formula, sample->scale,   .run = result};
    return wf_result_add_dataset(all, &dataset, err);
}

static wf_status each_sample(tour *t, wf_status (*step)(tour *, wf_result **, wf_error *),
                             wf_result **all, wf_error *err) {
    for (t->current = t->samples; t->current < t->samples + t->count; t->current++) {
        const wf_listed_sample *listed = t->current->listed;
        wf_status status = listed ? take_settings(t, err) : WF_OK;
        if (!status) status = step(t, all, err);
        restore(t);
        if (status && listed && status != WF_ECANCELLED)
            wf_error_prefix(err, "sample '%s': ", listed->name);
        WF_TRY(status);
    }
    return WF_OK;
}

static wf_status check_job(const wf_job *job, wf_error *err) {
    if (job->scale && !job->samples) return wf_fail(err, WF_EUSAGE, "a scale needs samples");
    if (job->samples && (job->path_count || wf_job_has_columns(job)))
        return wf_fail(err, WF_EUSAGE, "a job with samples takes no other input");
    if (!job->samples && !job->path_count)
        return wf_fail(err, WF_EUSAGE, "only a job that reads files can skip bad ones");
    bool is_paired = job->friends.count;
    for (int i = 0; i < job->path_count; i++)
        is_paired |= strchr(job->paths[i], '=') && !wf_url_scheme(job->paths[i]) &&
                     !strchr("/.", job->paths[i][strcspn(job->paths[i], "/=")]) &&
                     access(job->paths[i], F_OK) != 0;
    if (is_paired)
        return wf_fail(err, WF_EUSAGE,
                       "friends and files side by side go neither with samples nor with skipping");
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].callback || (job->samples && job->rows_files[i].kept))
            return wf_fail(err, WF_EUSAGE, "here the rows of '%s' can only go to a file",
                           job->module->outputs[i].name);
    if (job->samples && job->checkpoint && wf_job_leads(job) && mkdir(job->checkpoint, 0777) != 0 &&
        errno != EEXIST)
        return wf_fail(err, WF_EIO, "cannot make the folder %s for the samples' checkpoints: %s",
                       job->checkpoint, strerror(errno));
    return wf_job_check_bad_list(job, err);
}

static wf_status run_tour(tour *t, wf_result **all, wf_error *err) {
    wf_job *job = t->job;
    WF_TRY(check_job(job, err));
    int count = job->samples ? job->samples->count : 1;
    t->samples = WF_NEW(&t->arena, wf_job_sample, (size_t)count);
    t->own_params = WF_NEW(&t->arena, void *, (size_t)job->module->param_count + 1);
    if (!t->samples || !t->own_params) return wf_out_of_memory(err);
    for (; t->count < count; t->count++) {
        const wf_listed_sample *listed = job->samples ? &job->samples->samples[t->count] : NULL;
        const char *formula = !listed                            ? NULL
                              : listed->scale || listed->is_data ? listed->scale
                                                                 : job->scale;
        t->samples[t->count] = (wf_job_sample){job, listed, .formula = formula};
    }
    WF_TRY(each_sample(t, prepare, all, err));
    WF_TRY(each_sample(t, run, all, err));
    if (!*all) return WF_OK;
    if (job->samples && job->samples->path)
        WF_TRY(wf_result_note_read(*all, job->samples->path, err));
    return wf_job_write_bad_list(job, *all, err);
}

wf_status wf_job_run_samples(wf_job *job, wf_result **out, wf_error *err) {
    tour t = {job, .listener = job->listener};
    wf_result *all = NULL;
    wf_error cause;
    if (job->cluster.ranks > 1)
        WF_TRY(wf_rank_join(&job->cluster, &job->cancelled, job->checkpoint, &t.rank, err));
    job->listener =
        (wf_listener){t.listener.progress ? tell_progress : NULL, &t, warn, &t, &job->failure};
    wf_status status = run_tour(&t, &all, &cause);
    job->listener = t.listener;
    if (t.rank) status = wf_rank_leave(t.rank, status, &cause);
    atomic_store(&job->cancelled, false);
    for (int i = 0; i < t.count; i++) wf_sample_release(&t.samples[i]);
    for (int i = 0; t.own_params && i < job->module->param_count; i++) free(t.own_params[i]);
    wf_arena_release(&t.arena);
    if (!status) *out = all;
    if (!status) return WF_OK;
    wf_result_free(all);
    return wf_fail(err, status, "%s", cause.message);
}
