// rows.c: delivers a public job's rows: to callbacks, or to files that appear if the run succeeds.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "format/rows_format.h"

static wf_status check_path(const wf_job *job, int output, const char *path, wf_error *err) {
    WF_TRY(wf_rows_check(&job->module->outputs[output], path, err));
    WF_TRY(wf_job_check_unused(job, output, path, err));
    return wf_job_leads(job) ? wf_check_writable(path, err) : WF_OK;
}

static wf_status find_rows(const wf_job *job, const char *output, int *index, wf_error *err) {
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_OUTPUT, output, index, err));
    wf_output_kind kind = job->module->outputs[*index].kind;
    if (wf_kinds[kind]->has_fields) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "output '%s' is a %s, and has no rows", output,
                   wf_output_kind_name(kind));
}

wf_status wf_job_set_rows_file(wf_job *job, const char *output, const char *path, wf_error *err) {
    int index;
    WF_TRY(find_rows(job, output, &index, err));
    if (path) WF_TRY(check_path(job, index, path, err));
    WF_TRY(wf_keep_string(&job->rows_files[index].path, path, err));
    job->rows_files[index].callback = NULL;
    return WF_OK;
}

wf_status wf_job_on_rows(wf_job *job, const char *output, wf_rows_callback *callback, void *context,
                         wf_error *err) {
    int index;
    WF_TRY(find_rows(job, output, &index, err));
    free(job->rows_files[index].path);
    job->rows_files[index] = (wf_rows_file){.callback = callback, .context = context};
    return WF_OK;
}

static wf_status encode(void *context, int output, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    const wf_job *job = context;
    if (job->rows_files[output].callback)
        return wf_batch_of_rows(&job->module->outputs[output], rows, false, out, err);
    const wf_rows_writer *writer = job->rows_files[output].writer;
    return writer ? wf_rows_encode(writer, rows, out, err) : WF_OK;
}

static wf_status write_encoded(void *context, int output, const wf_text *encoded, wf_error *err) {
    const wf_job *job = context;
    const wf_rows_file *file = &job->rows_files[output];
    if (!file->callback) return wf_rows_write(file->writer, encoded, err);
    const uint64_t *head = (const uint64_t *)encoded->data;
    int arrays = wf_batch_arrays(&job->module->outputs[output]);
    return file->callback(file->context,
                          &(wf_rows_batch){head[0], arrays, head + 1, head + 1 + arrays}, err);
}

wf_row_sink wf_job_row_sink(wf_job *job) {
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].writer || job->rows_files[i].callback)
            return (wf_row_sink){job, encode, write_encoded};
    return (wf_row_sink){0};
}

wf_status wf_job_start_rows(wf_job *job, wf_row_sink *out, wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (!file->path) continue;
        WF_TRY(wf_job_check_unused(job, i, file->path, err));
        WF_TRY(wf_rows_open(&job->module->outputs[i], file->path, NULL, &file->writer, err));
    }
    *out = wf_job_row_sink(job);
    return WF_OK;
}

wf_status wf_job_finish_rows(wf_job *job, wf_status status, wf_error *err) {
    for (int i = 0; i < job->module->output_count && !status && wf_job_leads(job); i++)
        if (job->rows_files[i].writer) status = wf_rows_seal(job->rows_files[i].writer, err);
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (file->writer && !status && wf_job_leads(job))
            status = wf_rows_finish(file->writer, err);
        wf_rows_close(file->writer);
        file->writer = NULL;
    }
    return status;
}
