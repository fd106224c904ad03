// checkpoint_input.c: makes sure that a job resumes on the very bytes that it began with.
//
// A checkpoint holds a hash of all the bytes of each file that it has events of. A job may read
// only a small share of huge files, so hashing has a budget, and beyond that a file must keep its
// size and its time of modification.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/thread.h"
#include "cluster/checkpoint.h"
#include "source/identity.h"

static const double free_seconds = 4, share_of_run = 0.1, bytes_per_second = 1e9;

typedef struct stamp_note {
    char key[32], value[24];
} stamp_note;

static stamp_note note_of(const wf_checkpoint *checkpoint, size_t part) {
    stamp_note note;
    snprintf(note.key, sizeof note.key, "stamp %07zu", part);
    snprintf(note.value, sizeof note.value, "%016" PRIx64,
             wf_source_stamp_part(checkpoint->source, (int)part).hash);
    return note;
}

static wf_status hash_part(const wf_checkpoint *checkpoint, size_t part, uint64_t *out,
                           wf_error *err) {
    return wf_source_hash_part(checkpoint->source, (int)part, checkpoint->threads, out, err);
}

wf_status wf_checkpoint_note_input(wf_checkpoint *checkpoint, wf_result *saved, wf_error *err) {
    for (size_t i = 0; checkpoint->source && i < saved->part_count; i++) {
        uint64_t *identity = &checkpoint->done->parts[i].identity;
        if (*identity || !saved->parts[i].range_count) continue;
        double start = wf_now(),
               bytes = (double)wf_source_stamp_part(checkpoint->source, (int)i).bytes;
        if (checkpoint->hashing + bytes / bytes_per_second <=
            free_seconds + share_of_run * saved->seconds) {
            WF_TRY(hash_part(checkpoint, i, identity, err));
            saved->parts[i].identity = *identity;
            checkpoint->hashing += wf_now() - start;
        } else {
            stamp_note note = note_of(checkpoint, i);
            WF_TRY(wf_result_set_note(saved, note.key, note.value, err));
        }
    }
    return WF_OK;
}

wf_status wf_checkpoint_check_input(wf_checkpoint *checkpoint, wf_error *err) {
    wf_result *done = checkpoint->done;
    for (size_t i = 0; checkpoint->source && i < done->part_count; i++) {
        const wf_covered_part *fresh = &checkpoint->blank->parts[i];
        uint64_t now = fresh->identity, *then = &done->parts[i].identity;
        if (*then && !now) WF_TRY(hash_part(checkpoint, i, &now, err));
        if (*then && now != *then)
            return wf_fail(err, WF_EDATA, "the input %s has changed since the checkpoint was saved",
                           fresh->name);
        stamp_note note = note_of(checkpoint, i);
        const char *stamp = *then || !done->note_count ? NULL : wf_result_note(done, note.key);
        if (stamp && strcmp(stamp, note.value) != 0)
            return wf_fail(err, WF_EDATA,
                           "the input %s has been written since the checkpoint was saved (a copy "
                           "must keep its time of modification, as with cp -p)",
                           fresh->name);
        *then = now;
    }
    done->draws = checkpoint->blank->draws;
    return WF_OK;
}

// Format 1 gave each event the stream of its number. Its checkpoints go on so, to their end.
void wf_checkpoint_keep_streams(wf_checkpoint *checkpoint, const wf_result *stored) {
    for (size_t i = 0; i < stored->part_count; i++)
        if (stored->parts[i].stream_shift) return;
    *checkpoint->streams = (wf_streams){0};
    for (size_t i = 0; i < checkpoint->blank->part_count; i++)
        checkpoint->blank->parts[i].stream_shift = 0;
}
