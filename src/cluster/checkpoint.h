// checkpoint.h: the work that a job has finished, which a checkpoint keeps from one process to the
// next. It opens the job's rows files, and marks how much of them is safe.
#ifndef WF_CLUSTER_CHECKPOINT_H
#define WF_CLUSTER_CHECKPOINT_H

#include "cluster/rank.h"
#include "format/rows.h"

// What a job notes if it is one stage of many, such as an integration's. Either text may be NULL.
#define WF_STAGE_NOTE "settings of the stage"
#define WF_CARRIED_NOTE "totals of earlier stages"
typedef struct wf_stage_notes {
    const char *stage;   // which all ranks get too
    const char *carried; // which is only saved
    bool starts_over;    // the file is that of the stage before
} wf_stage_notes;

typedef struct wf_checkpoint {
    // The caller sets these, and zeroes the rest.
    const char *path;    // NULL if the job is not saved
    double asked_period; // 0 to leave it to the job's length
    bool leads;          // only rank 0 writes files
    const wf_module *module;
    wf_rows_file *rows_files; // for each output
    uint64_t shard, shards;
    wf_stage_notes notes;
    int threads;         // that may hash its input
    wf_streams *streams; // of the task's bindings
    wf_result *blank;    // of no event; it gains the notes that tell this job from others

    wf_source *source; // NULL unless the job has input
    wf_range events;   // all that the job is to run
    wf_result *done;   // all that is finished, but for a run in progress
    double counted;    // the time up to which `done` has its seconds
    double period;     // until the next save; infinite if there is none
    double hashing;    // seconds that went into hashing its input
} wf_checkpoint;

// Resumes from the path, or else starts there. The caller frees both results in any case.
wf_status wf_checkpoint_open(wf_checkpoint *, const wf_task *, wf_error *err);

// Saves `done`, with `more` if that is not NULL. The rows of just those events have been written.
wf_status wf_checkpoint_save(wf_checkpoint *, const wf_result *more, wf_error *err);

// Brings the seconds of `done` up to date.
void wf_checkpoint_count_time(wf_checkpoint *);

static inline bool wf_checkpoint_is_complete(const wf_checkpoint *checkpoint) {
    return checkpoint->done->events == checkpoint->events.end - checkpoint->events.begin;
}

// stages.c: runs what is left of the job, and saves it as it goes. `rank` is NULL if it is alone.
wf_status wf_run_in_stages(wf_checkpoint *, wf_rank *, wf_runner *, const wf_task *, wf_error *err);

// checkpoint_input.c

// Gives a result that is about to be saved whatever tells its files from changed ones.
wf_status wf_checkpoint_note_input(wf_checkpoint *, wf_result *saved, wf_error *err);

// WF_EDATA if a file has changed since `done`, which is known to be of this job, was saved.
wf_status wf_checkpoint_check_input(wf_checkpoint *, wf_error *err);

// Has the run draw from the streams that the stored checkpoint drew from.
void wf_checkpoint_keep_streams(wf_checkpoint *, const wf_result *stored);

#endif
