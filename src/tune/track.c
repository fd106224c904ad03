// track.c: runs a chunk for its time and its digest.
#include "tune/track.h"

#include <stdlib.h>

#include "base/thread.h"

wf_status wf_track_open(wf_track *track, const wf_module *module, wf_plan *plan,
                        const wf_bindings *bindings, wf_error *err) {
    *track = (wf_track){.module = module};
    for (int i = 0; i < module->output_count && !track->rows; i++) {
        if (module->outputs[i].kind != WF_OUTPUT_ROWS) continue;
        track->rows = calloc((size_t)module->output_count, sizeof *track->rows);
        if (!track->rows) return wf_out_of_memory(err);
    }
    return wf_queue_open(plan, bindings, &track->queue, err);
}

void wf_track_close(wf_track *track) {
    wf_queue_close(track->queue);
    for (int i = 0; track->rows && i < track->module->output_count; i++)
        wf_rows_release(&track->rows[i]);
    free(track->rows);
}

wf_status wf_track_run(wf_track *track, const wf_chunk *chunk, double *seconds, wf_error *err) {
    for (int i = 0; track->rows && i < track->module->output_count; i++) track->rows[i].count = 0;
    double start = wf_now();
    WF_TRY(wf_queue_submit(track->queue, chunk, track->rows, err));
    WF_TRY(wf_queue_wait(track->queue, err));
    *seconds = wf_now() - start;
    return WF_OK;
}

static wf_status gather(wf_track *track, wf_tally *into, wf_error *err) {
    for (int i = 0; track->rows && i < track->module->output_count; i++) {
        if (!track->rows[i].count) continue;
        WF_TRY(wf_rows_settle(&track->rows[i], &track->module->outputs[i], err));
        wf_tally_add_rows(into, i, &track->rows[i]);
    }
    return wf_queue_drain(track->queue, into, err);
}

wf_status wf_track_digest(wf_track *track, wf_digest *out, wf_error *err) {
    wf_tally *tally;
    WF_TRY(wf_tally_new(track->module->outputs, track->module->output_count, &tally, err));
    wf_status status = gather(track, tally, err);
    if (!status) wf_tally_digest(tally, out->text);
    wf_tally_free(tally);
    return status;
}
