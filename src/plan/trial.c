// trial.c: runs a chunk for its time and its digest.
#include "plan/trial.h"

#include <stdlib.h>

#include "base/thread.h"

wf_status wf_trial_open(wf_trial *trial, const wf_module *module, wf_plan *plan,
                        const wf_bindings *bindings, wf_error *err) {
    *trial = (wf_trial){.module = module};
    for (int i = 0; i < module->output_count && !trial->rows; i++) {
        if (module->outputs[i].kind != WF_OUTPUT_ROWS) continue;
        trial->rows = calloc((size_t)module->output_count, sizeof *trial->rows);
        if (!trial->rows) return wf_out_of_memory(err);
    }
    return wf_queue_open(plan, bindings, &trial->queue, err);
}

void wf_trial_close(wf_trial *trial) {
    wf_queue_close(trial->queue);
    for (int i = 0; trial->rows && i < trial->module->output_count; i++)
        wf_rows_release(&trial->rows[i]);
    free(trial->rows);
}

wf_status wf_trial_run(wf_trial *trial, const wf_chunk *chunk, double *seconds, wf_error *err) {
    for (int i = 0; trial->rows && i < trial->module->output_count; i++) trial->rows[i].count = 0;
    double start = wf_now();
    WF_TRY(wf_queue_submit(trial->queue, chunk, trial->rows, err));
    WF_TRY(wf_queue_wait(trial->queue, err));
    *seconds = wf_now() - start;
    return WF_OK;
}

static wf_status gather(wf_trial *trial, wf_tally *into, wf_error *err) {
    for (int i = 0; trial->rows && i < trial->module->output_count; i++) {
        if (!trial->rows[i].count) continue;
        WF_TRY(wf_rows_settle(&trial->rows[i], &trial->module->outputs[i], err));
        wf_tally_add_rows(into, i, &trial->rows[i]);
    }
    return wf_queue_drain(trial->queue, into, err);
}

wf_status wf_trial_digest(wf_trial *trial, wf_digest *out, wf_error *err) {
    wf_tally *tally;
    WF_TRY(wf_tally_new(trial->module->outputs, trial->module->output_count, &tally, err));
    wf_status status = gather(trial, tally, err);
    if (!status) wf_tally_digest(tally, out->text);
    wf_tally_free(tally);
    return status;
}
