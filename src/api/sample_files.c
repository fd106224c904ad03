// sample_files.c: what follows from a sample's files: which of them are damaged, and its scale.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/sample.h"
#include "base/thread.h"
#include "data/convert.h"
#include "io/url.h"
#include "source/scale.h"

static const char list_heading[] = "# damaged files, which Warpfold skipped\n";

static bool leads_somewhere(const char *path) {
    wf_paths found = {0};
    bool exists = !wf_paths_expand(&found, path, NULL) && access(found.items[0], F_OK) == 0;
    wf_paths_release(&found);
    return exists;
}

static wf_status add_files(wf_paths *files, const char *path, const char *folder, wf_error *err) {
    if (!folder || strchr("/~@", *path) || wf_url_scheme(path) || leads_somewhere(path))
        return wf_paths_expand(files, path, err);
    wf_text beside = {0};
    wf_text_printf(&beside, "%s/%s", folder, path);
    wf_status status = wf_text_status(&beside, err);
    if (!status)
        status = wf_paths_expand(files, leads_somewhere(beside.data) ? beside.data : path, err);
    wf_text_release(&beside);
    return status;
}

wf_status wf_sample_list_files(wf_job_sample *sample, wf_error *err) {
    const wf_job *job = sample->job;
    const wf_listed_sample *listed = sample->listed;
    for (int i = 0; !listed && i < job->path_count; i++)
        WF_TRY(wf_paths_append(&sample->files, job->paths[i], err));
    for (int i = 0; listed && i < listed->file_count; i++) {
        int first = sample->files.count;
        WF_TRY(add_files(&sample->files, listed->files[i].path, job->samples->folder, err));
        int count = sample->files.count;
        double *events = reallocarray(sample->listed_events, (size_t)count, sizeof *events);
        if (!events) return wf_out_of_memory(err);
        sample->listed_events = events;
        for (int k = first; k < count; k++)
            events[k] = count == first + 1 ? listed->files[i].events : NAN;
    }
    sample->damage = calloc((size_t)sample->files.count + 1, sizeof *sample->damage);
    return sample->damage ? WF_OK : wf_out_of_memory(err);
}

void wf_sample_release(wf_job_sample *sample) {
    for (int i = 0; sample->damage && i < sample->files.count; i++) free(sample->damage[i]);
    free(sample->damage);
    free(sample->listed_events);
    wf_paths_release(&sample->files);
}

// ---- The scale

static wf_status sum_over(wf_source_request request, const char *tree, const char *column,
                          double *out, wf_error *err) {
    if (tree) request.tree = tree;
    return wf_sum_of_column(request, column, out, err);
}

static wf_status sum_over_sample(void *context, const char *tree, const char *column, double *out,
                                 wf_error *err) {
    wf_job_sample *sample = context;
    sample->scale_follows_files = true;
    return sum_over(wf_job_source_request(sample->job), tree, column, out, err);
}

static wf_status take_off_damaged(wf_job_sample *sample, const char *name, double *events,
                                  wf_error *err) {
    sample->scale_follows_files = true;
    for (int i = 0; i < sample->files.count; i++) {
        if (!sample->damage[i]) continue;
        if (isnan(sample->listed_events[i]))
            return wf_fail(err, WF_EDATA,
                           "%s is skipped, but has no \"nevts\" to take from %s; write entries in "
                           "its place",
                           WF_SHOWN(sample->files.items[i]), name);
        *events -= sample->listed_events[i];
    }
    return WF_OK;
}

static wf_status find_value(void *context, const char *name, double *out, wf_error *err) {
    wf_job_sample *sample = context;
    const wf_job *job = sample->job;
    const wf_sample_value *value = wf_sample_find(sample->listed->values, name);
    if (value) {
        char *end;
        *out = wf_parse_double(value->text, &end);
        if (*end || end == value->text)
            return wf_fail(err, WF_EUSAGE, "%s is '%s', which is no number", name, value->text);
        bool counts_events = strcmp(name, "nevts_total") == 0 || strcmp(name, "nevts") == 0;
        return counts_events ? take_off_damaged(sample, name, out, err) : WF_OK;
    }
    if (strcmp(name, "entries") == 0) {
        sample->scale_follows_files = true;
        *out = (double)sample->entries;
        return WF_OK;
    }
    int index;
    if (wf_find_declared(job->module, WF_DECLARED_PARAM, name, &index, NULL) ||
        job->module->params[index].shape.rank)
        return wf_fail(err, WF_EUSAGE,
                       "%s is neither in the sample's metadata, nor a param with one value", name);
    *out = wf_parse_double(
        wf_format_value(job->module->params[index].shape.type, job->param_values[index], 0).text,
        NULL);
    return WF_OK;
}

wf_status wf_sample_find_scale(wf_job_sample *sample, wf_error *err) {
    sample->scale = 1;
    if (!sample->formula) return WF_OK;
    wf_scale_names names = {sample, find_value, sum_over_sample};
    wf_status status = wf_scale_compute(sample->formula, &names, &sample->scale, err);
    if (!status && !isfinite(sample->scale))
        status = wf_fail(err, WF_EDATA, "it comes to %s", wf_format_double(sample->scale).text);
    if (status) wf_error_prefix(err, "scale '%s': ", sample->formula);
    return status;
}

// ---- Damage

typedef struct search {
    wf_job_sample *sample;
    wf_source_request request;
    bool thorough;
} search;

static wf_status any_value(void *context, const char *name, double *out, wf_error *err) {
    (void)context, (void)name, (void)err;
    *out = 1;
    return WF_OK;
}

static wf_status sum_over_file(void *context, const char *tree, const char *column, double *out,
                               wf_error *err) {
    return sum_over(*(const wf_source_request *)context, tree, column, out, err);
}

// A sound file that lacks a column is no damage, but a mistake that the run will name.
static wf_status examine(const search *s, wf_source_request request, wf_error *err) {
    wf_source *source;
    if (wf_source_open(&request, &source, err)) {
        request.input_count = 0;
        WF_TRY(wf_source_open(&request, &source, err));
    }
    bool reads = s->thorough && request.input_count;
    wf_status status = reads ? wf_read_through(source, request.cancelled, NULL, NULL, err) : WF_OK;
    wf_source_close(source);
    if (status || !s->sample->formula) return status;
    wf_scale_names names = {&request, any_value, sum_over_file};
    return wf_scale_compute(s->sample->formula, &names, &(double){0}, err);
}

static wf_status examine_file(void *context, int index, wf_error *err) {
    const search *s = context;
    char **damage = &s->sample->damage[index];
    if (*damage) return WF_OK;
    wf_source_request request = s->request;
    request.paths = (const char *const *)&s->sample->files.items[index];
    request.path_count = request.threads = 1;
    wf_error cause;
    wf_status status = examine(s, request, &cause);
    if (status == WF_EDATA || status == WF_EIO) return wf_keep_string(damage, cause.message, err);
    return status && status != WF_EUSAGE ? wf_fail(err, status, "%s", cause.message) : WF_OK;
}

wf_status wf_sample_find_damage(wf_job_sample *sample, bool thorough, wf_error *err) {
    search s = {sample, wf_job_source_request(sample->job), thorough};
    WF_TRY(wf_in_parallel(sample->files.count, s.request.threads, examine_file, &s, err));
    sample->damaged = 0;
    for (int i = 0; i < sample->files.count; i++) sample->damaged += sample->damage[i] != NULL;
    if (sample->damaged < sample->files.count) return WF_OK;
    return wf_fail(err, WF_EDATA, "every file is bad; the first: %s", sample->damage[0]);
}

static bool may_be_list(const char *start, size_t size) {
    return size >= strlen(list_heading) && memcmp(start, list_heading, strlen(list_heading)) == 0;
}

wf_status wf_job_check_bad_list(const wf_job *job, wf_error *err) {
    const char *path = job->bad_list;
    if (!path || !wf_job_leads(job)) return WF_OK;
    WF_TRY(wf_job_check_unused(job, WF_FOR_RESULT, path, err));
    struct stat old;
    if (job->force || stat(path, &old) != 0 || !S_ISREG(old.st_mode) || !old.st_size)
        return wf_check_writable(path, err);
    wf_text text = {0};
    wf_status status = wf_file_read_if(path, SIZE_MAX / 2, may_be_list, &text, err);
    if (!status && !may_be_list(text.data, text.size))
        status = wf_fail(err, WF_EUSAGE,
                         "cannot write the list of bad files to %s, which holds something else; "
                         "--force replaces it",
                         path);
    wf_text_release(&text);
    return status;
}

wf_status wf_job_write_bad_list(const wf_job *job, const wf_result *result, wf_error *err) {
    if (!job->bad_list) return WF_OK;
    wf_text text = {0};
    wf_text_put(&text, list_heading);
    for (int i = 0; wf_result_skipped_file(result, i); i++)
        wf_text_printf(&text, "%s\n", wf_result_skipped_file(result, i));
    return wf_save_text(WF_OK, &text, job->bad_list, err);
}
