// fault.c: finds the message for a fault. A device only points at a stretch of events, and the
// interpreter replays them, so every device gives the same words.
#include <inttypes.h>
#include <stdlib.h>

#include "data/kept.h"
#include "exec/run.h"
#include "interp/interp.h"

enum { STRETCH = 64 }; // see wf_queue_fault

typedef struct replay {
    const wf_module *module;
    const wf_task *task;
    wf_kept on_host;
    wf_arena arena;
    wf_interp *interpreter;
    wf_reader *reader;
    wf_rows *rows;
} replay;

static void name_event(const wf_task *task, uint64_t event, wf_error *err) {
    for (int i = 0; task->from_files && i < wf_source_part_count(task->source); i++) {
        const wf_source_part *part = wf_source_part_at(task->source, i);
        if (event < part->first_event || event - part->first_event >= part->entries) continue;
        wf_error_prefix(err, "event %" PRIu64 " (%s, entry %" PRIu64 ") failed: ", event,
                        part->name, event - part->first_event);
        return;
    }
    wf_error_prefix(err, "event %" PRIu64 " failed: ", event);
}

static wf_status interpret(replay *r, wf_chunk *chunk, wf_error *err) {
    if (!chunk->events) return WF_OK;
    wf_kept_release(&r->on_host);
    WF_TRY(wf_kept_copy(&r->on_host, r->module->inputs, r->module->input_count, chunk, NULL, err));
    uint64_t event;
    wf_status status = wf_interp_run(r->interpreter, &r->on_host.chunk, r->rows, &event, err);
    if (status == WF_EFAULT) name_event(r->task, event, err);
    return status;
}

static wf_status replay_events(replay *r, uint64_t begin, uint64_t end, wf_error *err) {
    wf_chunk chunk = {begin, (int32_t)(end - begin), NULL};
    if (!r->task->source) return interpret(r, &chunk, err);
    WF_TRY(wf_reader_open(r->task->source, &r->reader, err));
    for (uint64_t cut; begin < end; begin = cut) {
        WF_TRY(wf_source_cut(r->task->source, begin, end - begin, &cut, err));
        if (cut > end) cut = end;
        wf_error misread;
        wf_status status = wf_reader_read(r->reader, begin, cut, &chunk, &misread);
        if (!status || status == WF_EFAULT) WF_TRY(interpret(r, &chunk, err));
        if (status == WF_EFAULT) // the reader has named the file and entry
            wf_error_prefix(&misread, "event %" PRIu64 " failed: ", begin + (uint64_t)chunk.events);
        if (status) return wf_fail(err, status, "%s", misread.message);
    }
    return WF_OK;
}

static wf_status find_fault(const wf_module *module, const wf_task *task, uint64_t suspect,
                            wf_error *err) {
    replay r = {.module = module, .task = task};
    r.rows = WF_NEW(&r.arena, wf_rows, (size_t)module->output_count + 1);
    if (!r.rows) return wf_out_of_memory(err);
    uint64_t begin = suspect > task->begin ? suspect : task->begin;
    uint64_t end = task->end - begin > STRETCH ? begin + STRETCH : task->end;

    wf_status status = wf_interp_new(module, task->bindings, &r.interpreter, err);
    if (!status) status = replay_events(&r, begin, end, err);
    if (r.reader) wf_reader_close(r.reader);
    if (r.interpreter) wf_interp_free(r.interpreter);
    for (int i = 0; i < module->output_count; i++) wf_rows_release(&r.rows[i]);
    wf_kept_release(&r.on_host);
    wf_arena_release(&r.arena);
    return status;
}

// A kernel with derivatives has lost the words for its faults, but for those of the derivatives.
wf_status wf_explain_fault(const wf_module *module, const wf_task *task, uint64_t suspect,
                           wf_error *err) {
    if (module->original) WF_TRY(find_fault(module->original, task, suspect, err));
    WF_TRY(find_fault(module, task, suspect, err));
    return wf_fail(err, WF_EINTERNAL,
                   "a device reported a fault near event %" PRIu64
                   ", but the interpreter finds none; this is a bug in Warpfold",
                   suspect);
}
