// intake.c: takes what a thread's chunks have filled.
#include <stdlib.h>

#include "sink/sink.h"

bool wf_has_chunk_outputs(const wf_module *module) {
    for (int i = 0; i < module->output_count; i++)
        if (wf_kind_of(&module->outputs[i])->has_fields) return true;
    return false;
}

wf_status wf_intake_start(wf_intake *in, wf_error *err) {
    const wf_module *module = in->module;
    if (!in->rows && !wf_has_chunk_outputs(module)) return WF_OK;
    if (!in->rows) in->rows = calloc((size_t)module->output_count, sizeof *in->rows);
    if (!in->taken) in->taken = calloc((size_t)module->output_count, sizeof *in->taken);
    if (!in->rows || !in->taken) return wf_out_of_memory(err);
    for (int i = 0; i < module->output_count; i++) {
        WF_TRY(wf_rows_start(&in->rows[i], &module->outputs[i], err));
        in->rows[i].unwanted = true;
    }
    return WF_OK;
}

wf_status wf_intake_submit(wf_intake *in, wf_queue *queue, const wf_chunk *chunk, wf_error *err) {
    WF_TRY(wf_queue_submit(queue, chunk, in->rows, err));
    in->bytes = 0;
    for (int i = 0; in->rows && i < in->module->output_count; i++) {
        const wf_rows *rows = &in->rows[i];
        in->taken[i].count += rows->count;
        in->taken[i].hash += rows->hash;
        for (int k = 0; k < rows->array_count; k++) in->bytes += rows->arrays[k].added;
    }
    return WF_OK;
}

wf_status wf_intake_combine(wf_intake *in, wf_queue *queue, wf_tally *into, wf_error *err) {
    WF_TRY(wf_queue_drain(queue, into, err));
    for (int i = 0; in->taken && i < in->module->output_count; i++) {
        wf_tally_add_rows(into, i, in->taken[i].count, in->taken[i].hash);
        in->taken[i] = (struct wf_taken){0};
    }
    return WF_OK;
}

void wf_intake_release(wf_intake *in) {
    for (int i = 0; in->rows && i < in->module->output_count; i++) wf_rows_release(&in->rows[i]);
    free(in->rows);
    free(in->taken);
    *in = (wf_intake){.module = in->module};
}
