// intake.c: takes what a thread's chunks have filled.
#include <stdlib.h>

#include "sink/sink.h"

bool wf_has_chunk_outputs(const wf_module *module) {
    for (int i = 0; i < module->output_count; i++)
        if (wf_kind_of(&module->outputs[i])->has_fields) return true;
    return false;
}

wf_status wf_intake_submit(wf_intake *in, wf_queue *queue, const wf_chunk *chunk, wf_error *err) {
    const wf_module *module = in->module;
    if (!wf_has_chunk_outputs(module)) return wf_queue_submit(queue, chunk, NULL, err);
    if (!in->rows) in->rows = calloc((size_t)module->output_count, sizeof *in->rows);
    if (!in->rows) return wf_out_of_memory(err);
    if (!in->tally) WF_TRY(wf_tally_new(module->outputs, module->output_count, &in->tally, err));
    for (int i = 0; i < module->output_count; i++) in->rows[i].count = 0;
    WF_TRY(wf_queue_submit(queue, chunk, in->rows, err));
    in->bytes = 0;
    for (int i = 0; i < module->output_count; i++) {
        in->bytes += in->rows[i].count * wf_row_words(&module->outputs[i]) * sizeof(uint64_t);
        WF_TRY(wf_rows_settle(&in->rows[i], &module->outputs[i], err));
        wf_tally_add_rows(in->tally, i, &in->rows[i]);
    }
    return WF_OK;
}

wf_status wf_intake_combine(wf_intake *in, wf_queue *queue, wf_tally *into, wf_error *err) {
    wf_status status = wf_queue_drain(queue, into, err);
    if (!status && in->tally) status = wf_tally_add(into, in->tally, err);
    wf_tally_free(in->tally);
    in->tally = NULL;
    return status;
}

void wf_intake_release(wf_intake *in) {
    for (int i = 0; in->rows && i < in->module->output_count; i++) wf_rows_release(&in->rows[i]);
    free(in->rows);
    wf_tally_free(in->tally);
    *in = (wf_intake){.module = in->module};
}
