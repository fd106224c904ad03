// fault.c: finds the message for a fault. A device only points at a stretch of events, and the
// interpreter replays them, so every device gives the same words.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/small.h"
#include "data/kept.h"
#include "exec/run.h"
#include "interp/interp.h"
#include "source/chain.h"

enum { STRETCH = 64 }; // see wf_queue_fault
enum { MOST_AT_ONCE = 1 << 14 };

typedef struct replay {
    const wf_module *module;
    const wf_task *task;
    wf_kept on_host;
    wf_arena arena;
    wf_interp *interpreter;
    wf_reader *reader;
    wf_rows *rows;
} replay;

// NULL unless the events come from files.
static const wf_source_part *part_of(const wf_task *task, uint64_t event) {
    if (!task->from_files) return NULL;
    return wf_source_part_at(task->source, wf_chain_find(task->source, event));
}

wf_error wf_name_event(const wf_task *task, uint64_t event) {
    const wf_source_part *part = part_of(task, event);
    wf_error name;
    wf_error_set(&name, "event %" PRIu64, event);
    if (part)
        wf_error_set(&name, "event %" PRIu64 " (%s, entry %" PRIu64 ")", event, part->name,
                     event - part->first_event);
    return name;
}

static void note_failure(const wf_task *task, uint64_t event, wf_location where) {
    wf_failure *failure = task->listener ? task->listener->failure : NULL;
    if (!failure) return;
    const wf_source_part *part = part_of(task, event);
    if (part) snprintf(failure->input.message, sizeof failure->input.message, "%s", part->name);
    failure->is_known = true;
    failure->event = (wf_failed_event){.number = event,
                                       .input = part ? failure->input.message : NULL,
                                       .entry = part ? event - part->first_event : event,
                                       .file = where.file ? wf_location_file(where) : NULL,
                                       .line = wf_location_line(where)};
}

static wf_status interpret(replay *r, wf_chunk *chunk, wf_error *err) {
    if (!chunk->events) return WF_OK;
    wf_kept_release(&r->on_host);
    WF_TRY(wf_kept_copy(&r->on_host, r->module->inputs, r->module->input_count, chunk, NULL, err));
    uint64_t event;
    wf_status status = wf_interp_run(r->interpreter, &r->on_host.chunk, r->rows, &event, err);
    if (status != WF_EFAULT) return status;
    wf_error_prefix(err, "%s failed: ", wf_name_event(r->task, event).message);
    note_failure(r->task, event, wf_interp_fault_place(r->interpreter));
    return status;
}

// Replays a chunk of the events, and moves *begin past it.
static wf_status replay_chunk(replay *r, uint64_t *begin, uint64_t end, wf_error *err) {
    uint64_t first = *begin;
    if (r->reader) WF_TRY(wf_source_cut(r->task->source, first, end - first, begin, err));
    if (!r->reader || *begin > end) *begin = end;
    wf_chunk chunk = {first, (int32_t)(*begin - first), NULL};
    wf_error misread;
    wf_status status =
        r->reader ? wf_reader_read(r->reader, first, *begin, &chunk, &misread) : WF_OK;
    if (!status || status == WF_EFAULT) WF_TRY(interpret(r, &chunk, err));
    if (status == WF_EFAULT) { // the reader has named the file and entry
        wf_error_prefix(&misread, "event %" PRIu64 " failed: ", first + (uint64_t)chunk.events);
        note_failure(r->task, first + (uint64_t)chunk.events, (wf_location){0});
    }
    return status ? wf_fail(err, status, "%s", misread.message) : WF_OK;
}

wf_status wf_replay(const wf_module *module, const wf_task *task, uint64_t begin, uint64_t end,
                    wf_watch *watch, wf_error *err) {
    replay r = {.module = module, .task = task};
    r.rows = WF_NEW(&r.arena, wf_rows, (size_t)module->output_count + 1);
    if (!r.rows) return wf_out_of_memory(err);
    wf_status status = wf_interp_new_watched(module, task->bindings, watch, &r.interpreter, err);
    if (!status && task->source) status = wf_reader_open(task->source, &r.reader, err);
    while (!status && begin < end)
        status = watch && *task->cancelled
                     ? wf_fail(err, WF_ECANCELLED, "the replay was cancelled")
                     : replay_chunk(&r, &begin, begin + wf_smaller(end - begin, MOST_AT_ONCE), err);
    if (r.reader) wf_reader_close(r.reader);
    if (r.interpreter) wf_interp_free(r.interpreter);
    for (int i = 0; i < module->output_count; i++) wf_rows_release(&r.rows[i]);
    wf_kept_release(&r.on_host);
    wf_arena_release(&r.arena);
    return status;
}

wf_status wf_explain_fault(const wf_module *module, const wf_task *task, uint64_t suspect,
                           wf_error *err) {
    uint64_t begin = suspect > task->begin ? suspect : task->begin;
    uint64_t end = task->end - begin > STRETCH ? begin + STRETCH : task->end;
    // A kernel with derivatives has lost the words for its faults, but for those of the
    // derivatives.
    if (module->original) WF_TRY(wf_replay(module->original, task, begin, end, NULL, err));
    WF_TRY(wf_replay(module, task, begin, end, NULL, err));
    return wf_fail(err, WF_EINTERNAL,
                   "a device reported a fault near event %" PRIu64
                   ", but the interpreter finds none; this is a bug in Warpfold",
                   suspect);
}
