// trial.c: runs a chunk for its time and its digest.
#include "plan/trial.h"

#include <stdlib.h>

#include "base/thread.h"

wf_status wf_rehearsal_open(wf_rehearsal *rehearsal, const wf_module *module, wf_plan *plan,
                            const wf_bindings *bindings, wf_error *err) {
    *rehearsal = (wf_rehearsal){.module = module};
    for (int i = 0; i < module->output_count && !rehearsal->rows; i++) {
        if (module->outputs[i].kind != WF_OUTPUT_ROWS) continue;
        rehearsal->rows = calloc((size_t)module->output_count, sizeof *rehearsal->rows);
        if (!rehearsal->rows) return wf_out_of_memory(err);
    }
    return wf_queue_open(plan, bindings, &rehearsal->queue, err);
}

void wf_rehearsal_close(wf_rehearsal *rehearsal) {
    wf_queue_close(rehearsal->queue);
    for (int i = 0; rehearsal->rows && i < rehearsal->module->output_count; i++)
        wf_rows_release(&rehearsal->rows[i]);
    free(rehearsal->rows);
}

wf_status wf_rehearsal_run(wf_rehearsal *rehearsal, const wf_chunk *chunk, double *seconds,
                           wf_error *err) {
    for (int i = 0; rehearsal->rows && i < rehearsal->module->output_count; i++)
        rehearsal->rows[i].count = 0;
    double start = wf_now();
    WF_TRY(wf_queue_submit(rehearsal->queue, chunk, rehearsal->rows, err));
    WF_TRY(wf_queue_wait(rehearsal->queue, err));
    *seconds = wf_now() - start;
    return WF_OK;
}

static wf_status gather(wf_rehearsal *rehearsal, wf_tally *into, wf_error *err) {
    for (int i = 0; rehearsal->rows && i < rehearsal->module->output_count; i++) {
        if (!rehearsal->rows[i].count) continue;
        WF_TRY(wf_rows_settle(&rehearsal->rows[i], &rehearsal->module->outputs[i], err));
        wf_tally_add_rows(into, i, &rehearsal->rows[i]);
    }
    return wf_queue_drain(rehearsal->queue, into, err);
}

wf_status wf_rehearsal_digest(wf_rehearsal *rehearsal, wf_digest *out, wf_error *err) {
    wf_tally *tally;
    WF_TRY(wf_tally_new(rehearsal->module->outputs, rehearsal->module->output_count, &tally, err));
    wf_status status = gather(rehearsal, tally, err);
    if (!status) wf_tally_digest(tally, out->text);
    wf_tally_free(tally);
    return status;
}
