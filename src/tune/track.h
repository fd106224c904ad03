// track.h: a queue on which the tuner runs chunks to their end, and whose totals count for nothing.
#ifndef WF_TUNE_TRACK_H
#define WF_TUNE_TRACK_H

#include "device/device.h"

typedef struct wf_digest {
    char text[33];
} wf_digest;

typedef struct wf_track {
    const wf_module *module;
    wf_queue *queue;
    wf_rows *rows; // of the latest chunk; NULL if the kernel has none
} wf_track;

// Close the track even if this fails.
wf_status wf_track_open(wf_track *, const wf_module *, wf_plan *, const wf_bindings *, wf_error *);
void wf_track_close(wf_track *);

wf_status wf_track_run(wf_track *, const wf_chunk *, double *seconds, wf_error *err);

// Hashes the totals since the last digest, and the rows of the latest chunk.
wf_status wf_track_digest(wf_track *, wf_digest *out, wf_error *err);

#endif
