// rows.c: writes a public job's rows outputs to CSV files, which appear only if the run succeeds.
#include <string.h>

#include "api/api.h"
#include "report/report.h"

static wf_status check_path(const wf_job *job, int output, const char *path, wf_error *err) {
    if (!wf_has_extension(path, ".csv"))
        return wf_fail(err, WF_EUSAGE, "cannot write rows to %s: the format must be .csv", path);
    for (int i = 0; i < job->module->output_count; i++)
        if (i != output && job->rows_files[i].path && strcmp(job->rows_files[i].path, path) == 0)
            return wf_fail(err, WF_EUSAGE, "%s already takes the rows of '%s'", path,
                           job->module->outputs[i].name);
    return wf_check_writable(path, err);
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
    const wf_job *job = context;
    if (!job->rows_files[output].path) return WF_OK;
    return wf_report_csv_rows(&job->module->outputs[output], rows, out, err);
}

static wf_status write_text(void *context, int output, const wf_text *text, wf_error *err) {
    wf_job *job = context;
    return wf_draft_write(&job->rows_files[output].draft, text->data, text->size, err);
}

wf_status wf_job_start_rows(wf_job *job, wf_row_sink *out, wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (!file->path) continue;
        WF_TRY(wf_draft_open(&file->draft, file->path, err));
        file->drafting = true;
        wf_text header = {0};
        wf_status status = wf_report_csv_header(&job->module->outputs[i], &header, err);
        if (!status) status = write_text(job, i, &header, err);
        wf_text_release(&header);
        WF_TRY(status);
        *out = (wf_row_sink){job, encode, write_text};
    }
    return WF_OK;
}

wf_status wf_job_finish_rows(wf_job *job, wf_status status, wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (!file->drafting) continue;
        file->drafting = false;
        if (status) {
            wf_draft_discard(&file->draft);
        } else {
            status = wf_draft_commit(&file->draft, err);
        }
    }
    return status;
}
