// rows.c: writes a public job's rows outputs to files, which appear only if the run succeeds.
#include <string.h>

#include "api/api.h"

static wf_status check_path(const wf_job *job, int output, const char *path, wf_error *err) {
    WF_TRY(wf_rows_check(&job->module->outputs[output], path, err));
    WF_TRY(wf_job_check_unused(job, output, path, err));
    return wf_job_leads(job) ? wf_check_writable(path, err) : WF_OK;
}

wf_status wf_job_set_rows_file(wf_job *job, const char *output, const char *path, wf_error *err) {
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_OUTPUT, output, &index, err));
    wf_output_kind kind = job->module->outputs[index].kind;
    if (kind != WF_OUTPUT_ROWS)
        return wf_fail(err, WF_EUSAGE, "output '%s' is a %s, and has no rows", output,
                       wf_output_kind_name(kind));
    if (path) WF_TRY(check_path(job, index, path, err));
    return wf_keep_string(&job->rows_files[index].path, path, err);
}

static wf_status encode(void *context, int output, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    const wf_rows_writer *writer = ((const wf_job *)context)->rows_files[output].writer;
    return writer ? wf_rows_encode(writer, rows, out, err) : WF_OK;
}

static wf_status write_encoded(void *context, int output, const wf_text *encoded, wf_error *err) {
    return wf_rows_write(((wf_job *)context)->rows_files[output].writer, encoded, err);
}

wf_row_sink wf_job_row_sink(wf_job *job) {
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].writer) return (wf_row_sink){job, encode, write_encoded};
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
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (file->writer && !status && wf_job_leads(job))
            status = wf_rows_finish(file->writer, err);
        wf_rows_close(file->writer);
        file->writer = NULL;
    }
    return status;
}
