// checkpoint.c: a checkpoint is a result file with notes.
//
// Rows are made durable first, and the checkpoint that marks them is then replaced atomically. So
// wherever the process dies, the checkpoint on disk describes rows that are on disk too.
#include "cluster/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "exec/remarks.h"

// By default a crash loses a tenth of the work at most, and saving takes a fiftieth of the time.
static const double shortest_period = 1, longest_period = 60, work_at_risk = 0.1,
                    saving_share = 0.02;

static bool is_saved(const wf_checkpoint *checkpoint) {
    return checkpoint->path && checkpoint->leads;
}

// A note about one output has its number after the key.
static wf_status set_rows_note(wf_result *result, const char *key, int output, const char *value,
                               wf_error *err) {
    wf_error full;
    wf_error_set(&full, "%s %d", key, output);
    return wf_result_set_note(result, full.message, value, err);
}

static const char *rows_note(const wf_result *result, const char *key, int output) {
    wf_error full;
    wf_error_set(&full, "%s %d", key, output);
    return wf_result_note(result, full.message);
}

static wf_status note_job(const wf_checkpoint *checkpoint, wf_result *result, wf_error *err) {
    wf_text events = {0}, rows = {0};
    wf_text_printf(&events, "%" PRIu64 ":%" PRIu64, checkpoint->events.begin,
                   checkpoint->events.end);
    if (checkpoint->shards > 1)
        wf_text_printf(&events, " (shard %" PRIu64 "/%" PRIu64 ")", checkpoint->shard,
                       checkpoint->shards);
    for (int i = 0; i < checkpoint->module->output_count; i++) {
        const char *path = checkpoint->rows_files[i].path,
                   *slash = path ? strrchr(path, '/') : NULL;
        if (!path) continue;
        wf_text_printf(&rows, "%s%s=%s", rows.size ? ", " : "", checkpoint->module->outputs[i].name,
                       slash ? slash + 1 : path);
    }
    if (!rows.size) wf_text_put(&rows, "none");
    wf_status status = events.failed || rows.failed ? wf_out_of_memory(err) : WF_OK;
    if (!status) status = wf_result_set_note(result, "events", events.data, err);
    if (!status) status = wf_result_set_note(result, "rows files", rows.data, err);
    if (!status && checkpoint->notes.stage)
        status = wf_result_set_note(result, WF_STAGE_NOTE, checkpoint->notes.stage, err);
    wf_text_release(&events);
    wf_text_release(&rows);
    return status;
}

// A draft has a mark. A file that is in place has only a size.
static wf_status note_rows(const wf_checkpoint *checkpoint, wf_result *result, wf_error *err) {
    for (int i = 0; i < checkpoint->module->output_count; i++) {
        const wf_rows_file *file = &checkpoint->rows_files[i];
        if (!file->path) continue;
        wf_error value;
        wf_rows_mark mark;
        struct stat finished;
        if (file->writer) {
            WF_TRY(wf_rows_commit(file->writer, &mark, err));
            wf_error_set(&value, "%" PRIu64 " %" PRIu64, mark.size, mark.check);
        } else if (stat(file->path, &finished) == 0) {
            wf_error_set(&value, "%" PRIu64, (uint64_t)finished.st_size);
        } else {
            return wf_fail(err, WF_EIO, "cannot find %s: %s", file->path, strerror(errno));
        }
        WF_TRY(set_rows_note(result, file->writer ? "draft" : "file", i, value.message, err));
    }
    return WF_OK;
}

static wf_status write_checkpoint(const wf_checkpoint *checkpoint, wf_result *result,
                                  wf_error *err) {
    WF_TRY(note_job(checkpoint, result, err));
    WF_TRY(note_rows(checkpoint, result, err));
    if (checkpoint->notes.carried)
        WF_TRY(wf_result_set_note(result, WF_CARRIED_NOTE, checkpoint->notes.carried, err));
    return wf_result_write_file(result, checkpoint->path, err);
}

void wf_checkpoint_count_time(wf_checkpoint *checkpoint) {
    double now = wf_now();
    checkpoint->done->seconds += now - checkpoint->counted;
    checkpoint->counted = now;
}

static void set_period(wf_checkpoint *checkpoint, double cost) {
    double period =
        fmin(fmax(work_at_risk * checkpoint->done->seconds, shortest_period), longest_period);
    double asked = checkpoint->asked_period;
    checkpoint->period = asked > 0 ? asked : fmax(period, cost / saving_share);
}

wf_status wf_checkpoint_save(wf_checkpoint *checkpoint, const wf_result *more, wf_error *err) {
    if (!is_saved(checkpoint)) return WF_OK;
    wf_checkpoint_count_time(checkpoint);
    wf_result *all;
    WF_TRY(wf_result_clone(checkpoint->done, &all, err));
    wf_status status = more ? wf_result_join(all, more, err) : WF_OK;
    if (!status && more) status = wf_remark_on_defaults(checkpoint->source, more, all, err);
    if (!status) status = wf_checkpoint_note_input(checkpoint, all, err);
    if (!status) status = write_checkpoint(checkpoint, all, err);
    wf_result_free(all);
    set_period(checkpoint, wf_now() - checkpoint->counted);
    return status;
}

static wf_status check_finished(const char *path, const char *size, wf_error *err) {
    struct stat file;
    if (stat(path, &file) != 0)
        return wf_fail(err, WF_EDATA, "the job has finished, but its rows in %s are gone", path);
    if (size && strtoull(size, NULL, 10) != (uint64_t)file.st_size)
        return wf_fail(err, WF_EDATA, "the job has finished, but %s has changed since", path);
    return WF_OK;
}

static bool has_draft(const char *path) {
    char real[PATH_MAX], name[PATH_MAX + sizeof ".part"];
    snprintf(name, sizeof name, "%s.part", realpath(path, real) ? real : path);
    return access(name, F_OK) == 0;
}

static wf_status resume_rows(const wf_checkpoint *checkpoint, int output, wf_error *err) {
    wf_rows_file *file = &checkpoint->rows_files[output];
    const char *draft = rows_note(checkpoint->done, "draft", output);
    // The process may have died just after it put the file in place.
    if (wf_checkpoint_is_complete(checkpoint) && (!draft || !has_draft(file->path)))
        return check_finished(file->path, rows_note(checkpoint->done, "file", output), err);
    if (!draft) return wf_fail(err, WF_EDATA, "it has no mark in %s", file->path);
    char *rest;
    wf_rows_mark mark = {.size = strtoull(draft, &rest, 10)};
    mark.check = strtoull(rest, NULL, 10);
    return wf_rows_open(file->layout, file->path, &mark, &file->writer, err);
}

static wf_status take_over(wf_checkpoint *checkpoint, wf_error *err) {
    if (!checkpoint->done->note_count)
        return wf_fail(err, WF_EDATA, "it is a result, but no checkpoint");
    if (!checkpoint->notes.stage && wf_result_note(checkpoint->done, WF_STAGE_NOTE))
        return wf_fail(err, WF_EDATA, "it is that of an integration");
    wf_checkpoint_keep_streams(checkpoint, checkpoint->done);
    WF_TRY(wf_result_check_job(checkpoint->blank, "in this job", checkpoint->done,
                               "in the checkpoint", err));
    WF_TRY(wf_checkpoint_check_input(checkpoint, err));
    WF_TRY(wf_result_add_reads(checkpoint->done, checkpoint->blank, err));
    WF_TRY(wf_result_add_remarks(checkpoint->done, checkpoint->blank, err));
    for (int i = 0; i < checkpoint->module->output_count; i++)
        if (checkpoint->rows_files[i].path) WF_TRY(resume_rows(checkpoint, i, err));
    checkpoint->done->note_count = 0;
    for (size_t i = 0; i < checkpoint->done->part_count; i++) { // the files may have moved
        const char *name = checkpoint->blank->parts[i].name;
        name = wf_arena_copy(&checkpoint->done->history, name, strlen(name));
        if (name) checkpoint->done->parts[i].name = name;
    }
    return WF_OK;
}

static wf_status resume(wf_checkpoint *checkpoint, const wf_listener *listener, wf_error *err) {
    double start = wf_now();
    wf_status status = wf_result_read_file(checkpoint->path, &checkpoint->done, err);
    if (status) {
        wf_error_prefix(err, "cannot resume from ");
        return status;
    }
    status = take_over(checkpoint, err);
    if (status && err) {
        wf_error cause = *err;
        wf_error_set(err, "cannot resume from %s: %.1500s%s", checkpoint->path, cause.message,
                     status == WF_EDATA ? "; name another checkpoint, or remove it to start over"
                                        : "");
    }
    WF_TRY(status);
    set_period(checkpoint, wf_now() - start);
    wf_error news;
    wf_error_set(&news, "resuming from %s, which holds %" PRIu64 " of the %" PRIu64 " events",
                 checkpoint->path, checkpoint->done->events,
                 checkpoint->events.end - checkpoint->events.begin);
    if (listener->warning) listener->warning(listener->warning_context, news.message);
    return WF_OK;
}

static wf_status start(wf_checkpoint *checkpoint, wf_error *err) {
    WF_TRY(wf_result_clone(checkpoint->blank, &checkpoint->done, err));
    for (int i = 0; i < checkpoint->module->output_count; i++) {
        const wf_output *output = checkpoint->rows_files[i].layout;
        wf_rows_file *file = &checkpoint->rows_files[i];
        if (!file->path) continue;
        const wf_rows_mark *mark = checkpoint->path ? &(const wf_rows_mark){0} : NULL;
        WF_TRY(checkpoint->leads ? wf_rows_open(output, file->path, mark, &file->writer, err)
                                 : wf_rows_open_encoder(output, file->path, &file->writer, err));
    }
    wf_status status = wf_checkpoint_save(checkpoint, NULL, err);
    for (int i = 0; status && i < checkpoint->module->output_count; i++)
        if (checkpoint->rows_files[i].writer)
            wf_rows_forget_marks(checkpoint->rows_files[i].writer);
    return status;
}

static wf_status check_place(const wf_checkpoint *checkpoint, const wf_task *task, bool *exists,
                             wf_error *err) {
    if (task->source && !task->from_files)
        return wf_fail(err, WF_EUSAGE,
                       "a checkpoint could not tell whether columns in memory are still the same");
    struct stat file;
    bool found = stat(checkpoint->path, &file) == 0;
    if (!found && errno != ENOENT)
        return wf_fail(err, WF_EIO, "cannot open %s: %s", checkpoint->path, strerror(errno));
    if (found && !S_ISREG(file.st_mode))
        return wf_fail(err, WF_EUSAGE, "the checkpoint %s is not a file", checkpoint->path);
    *exists = found && file.st_size > 0 && !checkpoint->notes.starts_over; // mktemp's is empty
    return WF_OK;
}

// Removes what an earlier process was writing when it was killed.
static void sweep(const wf_checkpoint *checkpoint) {
    wf_draft_sweep(checkpoint->path, false);
    for (int i = 0; i < checkpoint->module->output_count; i++)
        if (checkpoint->rows_files[i].path) wf_draft_sweep(checkpoint->rows_files[i].path, false);
}

// Only rank 0 resumes, but all ranks must draw as it does. One that cannot see the file is found
// out when their jobs are compared.
static void follow_streams(wf_checkpoint *checkpoint) {
    wf_result *stored;
    if (wf_result_read_file(checkpoint->path, &stored, NULL)) return;
    wf_checkpoint_keep_streams(checkpoint, stored);
    wf_result_free(stored);
}

wf_status wf_checkpoint_open(wf_checkpoint *checkpoint, const wf_task *task, wf_error *err) {
    checkpoint->source = task->source;
    checkpoint->events = (wf_range){task->begin, task->end};
    checkpoint->counted = wf_now();
    checkpoint->period = INFINITY;
    bool exists = false;
    if (is_saved(checkpoint)) WF_TRY(check_place(checkpoint, task, &exists, err));
    WF_TRY(note_job(checkpoint, checkpoint->blank, err));
    if (checkpoint->path && !checkpoint->leads && checkpoint->streams->count)
        follow_streams(checkpoint);
    WF_TRY(exists ? resume(checkpoint, task->listener, err) : start(checkpoint, err));
    if (is_saved(checkpoint)) sweep(checkpoint);
    checkpoint->counted = wf_now();
    return WF_OK;
}
