// rows.c: delivers a public job's rows: to callbacks, to stores, or to files that appear if the
// run succeeds.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "format/rows_format.h"
#include "sink/skim.h"

static wf_status check_path(const wf_job *job, int output, const char *path, wf_error *err) {
    WF_TRY(wf_rows_check(&job->module->outputs[output], path, err));
    WF_TRY(wf_job_check_unused(job, output, path, err));
    return wf_job_leads(job) ? wf_check_writable(path, err) : WF_OK;
}

wf_status wf_job_find_rows(const wf_job *job, const char *output, int *index, wf_error *err) {
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_OUTPUT, output, index, err));
    wf_output_kind kind = job->module->outputs[*index].kind;
    if (wf_kinds[kind]->has_fields) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "output '%s' is a %s, and has no rows", output,
                   wf_output_kind_name(kind));
}

wf_status wf_job_set_rows_file(wf_job *job, const char *output, const char *path, wf_error *err) {
    int index;
    WF_TRY(wf_job_find_rows(job, output, &index, err));
    if (path) WF_TRY(check_path(job, index, path, err));
    char *copy = NULL;
    WF_TRY(wf_keep_string(&copy, path, err));
    wf_job_stop_rows(job, index);
    job->rows_files[index].path = copy;
    return WF_OK;
}

wf_status wf_job_on_rows(wf_job *job, const char *output, wf_rows_callback *callback, void *context,
                         wf_error *err) {
    int index;
    WF_TRY(wf_job_find_rows(job, output, &index, err));
    wf_job_stop_rows(job, index);
    job->rows_files[index].callback = callback;
    job->rows_files[index].context = context;
    return WF_OK;
}

static void lend(void *context, int output, wf_range events, bool is_next, wf_rows *rows) {
    const wf_rows_file *file = &((const wf_job *)context)->rows_files[output];
    if (file->kept) wf_row_store_lend(file->store, events, is_next, rows);
    rows->unwanted = !file->kept && !file->writer && !file->callback;
}

static wf_status encode(void *context, int output, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    const wf_job *job = context;
    if (job->rows_files[output].kept)
        return wf_row_store_encode(job->rows_files[output].store, rows, out, err);
    if (job->rows_files[output].callback)
        return wf_batch_of_rows(&job->module->outputs[output], rows, false, out, err);
    const wf_rows_writer *writer = job->rows_files[output].writer;
    if (writer && job->rows_files[output].skim)
        return wf_skim_encode(job->rows_files[output].skim, writer, rows, out, err);
    return writer ? wf_rows_encode(writer, rows, out, err) : WF_OK;
}

static wf_status write_encoded(void *context, int output, const wf_text *encoded, wf_error *err) {
    const wf_job *job = context;
    const wf_rows_file *file = &job->rows_files[output];
    if (file->kept) return wf_row_store_write(file->store, encoded, err);
    if (file->skim) return wf_skim_write(file->writer, encoded, err);
    if (!file->callback) return wf_rows_write(file->writer, encoded, err);
    const uint64_t *head = (const uint64_t *)encoded->data;
    int arrays = wf_row_array_count(&job->module->outputs[output]);
    return file->callback(file->context,
                          &(wf_rows_batch){head[0], arrays, head + 1, head + 1 + arrays}, err);
}

wf_row_sink wf_job_row_sink(wf_job *job) {
    bool on_device = wf_job_keeps_rows_on_gpu(job), keeps = false, appends = on_device,
         encodes = false;
    for (int i = 0; i < job->module->output_count; i++) {
        const wf_rows_file *file = &job->rows_files[i];
        keeps |= file->kept;
        appends |= file->kept && job->module->outputs[i].fills != WF_FILLS_ONCE;
        encodes |= file->writer || file->callback;
    }
    if (!keeps && !encodes) return (wf_row_sink){0};
    return (wf_row_sink){job, encode, write_encoded, lend, on_device, appends && !encodes};
}

wf_status wf_job_start_rows(wf_job *job, const wf_task *task, wf_row_sink *out, wf_error *err) {
    WF_TRY(wf_job_open_skims(job, task, err));
    // Others may still be at work on memory that they have lent or given back.
    wf_device *gpu = wf_job_keeps_rows_on_gpu(job) ? job->placement.holder : NULL;
    if (gpu) WF_TRY(wf_device_await_stream(gpu, NULL, err));
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        wf_space *space = file->memory == WF_CUDA_MEMORY ? wf_device_space(gpu) : NULL;
        if (file->kept)
            WF_TRY(wf_row_store_begin(file->store, space, (wf_range){task->begin, task->end}, err));
        if (!file->path) continue;
        WF_TRY(wf_job_check_unused(job, i, file->path, err));
        WF_TRY(wf_rows_open(file->layout, file->path, NULL, &file->writer, err));
        if (job->module->outputs[i].fills == WF_FILLS_ONCE && !file->skim)
            WF_TRY(wf_rows_expect(file->writer, task->end - task->begin, err));
    }
    *out = wf_job_row_sink(job);
    return WF_OK;
}

wf_status wf_job_finish_rows(wf_job *job, wf_status status, wf_error *err) {
    for (int i = 0; i < job->module->output_count && !status && wf_job_leads(job); i++) {
        wf_rows_writer *writer = job->rows_files[i].writer;
        if (!writer) continue;
        wf_rows_add_trees(writer, job->side_trees, job->side_tree_count);
        status = wf_rows_seal(writer, err);
    }
    for (int i = 0; i < job->module->output_count; i++) {
        wf_rows_file *file = &job->rows_files[i];
        if (file->writer && !status && wf_job_leads(job))
            status = wf_rows_finish(file->writer, err);
        wf_rows_close(file->writer);
        file->writer = NULL;
    }
    for (int i = 0; i < job->module->output_count && status; i++)
        if (job->rows_files[i].kept) wf_row_store_drop(job->rows_files[i].store);
    wf_job_close_skims(job);
    return status;
}
