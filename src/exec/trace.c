// trace.c: streams the spans to a file, so that a long run's trace takes no memory.
#include "exec/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/thread.h"

enum { BUFFER_BYTES = 1 << 18 };

struct wf_timeline {
    pthread_mutex_t lock;
    wf_draft draft;
    wf_text buffer;
    double origin;
    bool has_entries;
    wf_status failure;
    wf_error error;
};

wf_status wf_trace_open(const char *path, wf_timeline **out, wf_error *err) {
    wf_timeline *trace = calloc(1, sizeof *trace);
    if (!trace) return wf_out_of_memory(err);
    wf_status status = wf_draft_open(&trace->draft, path, err);
    if (status) {
        free(trace);
        return status;
    }
    pthread_mutex_init(&trace->lock, NULL);
    trace->origin = wf_now();
    wf_text_put(&trace->buffer, "{\"traceEvents\": [");
    *out = trace;
    return WF_OK;
}

static void flush(wf_timeline *trace) {
    wf_text *buffer = &trace->buffer;
    if (!trace->failure) trace->failure = wf_text_status(buffer, &trace->error);
    if (!trace->failure)
        trace->failure = wf_draft_write(&trace->draft, buffer->data, buffer->size, &trace->error);
    buffer->size = 0;
}

wf_status wf_trace_close(wf_timeline *trace, wf_error *err) {
    wf_text_put(&trace->buffer, "\n]}\n");
    flush(trace);
    wf_status status = trace->failure;
    if (status) {
        wf_error_set(err, "%s", trace->error.message);
        wf_draft_discard(&trace->draft);
    } else {
        status = wf_draft_commit(&trace->draft, err);
    }
    wf_text_release(&trace->buffer);
    pthread_mutex_destroy(&trace->lock);
    free(trace);
    return status;
}

// Takes the lock, which end_entry gives back.
static void begin_entry(wf_timeline *trace, wf_trace_line line, char phase, const char *name) {
    pthread_mutex_lock(&trace->lock);
    // Perfetto wants each thread's number to be unique, and keeps 0 for itself.
    int process = line.group + 1, thread = process * 10000 + line.member;
    wf_text_printf(&trace->buffer,
                   "%s\n{\"ph\": \"%c\", \"name\": \"%s\", \"pid\": %d, \"tid\": %d",
                   trace->has_entries ? "," : "", phase, name, process, thread);
    trace->has_entries = true;
}

static void end_entry(wf_timeline *trace) {
    wf_text_put(&trace->buffer, "}");
    if (trace->buffer.size >= BUFFER_BYTES) flush(trace);
    pthread_mutex_unlock(&trace->lock);
}

static void put_name(wf_timeline *trace, wf_trace_line line, const char *kind, const char *name) {
    begin_entry(trace, line, 'M', kind);
    wf_text_printf(&trace->buffer, ", \"args\": {\"name\": \"%s\"}", name);
    end_entry(trace);
}

void wf_trace_name(wf_timeline *trace, wf_trace_line line, const char *group, const char *member) {
    if (!trace) return;
    put_name(trace, line, "process_name", group);
    put_name(trace, line, "thread_name", member);
}

// Whole numbers are the same in any locale, and keep spans that touch from overlapping.
static int64_t microseconds(const wf_timeline *trace, double time) {
    return (int64_t)(1e6 * fmax(0, time - trace->origin));
}

void wf_trace_span(wf_timeline *trace, wf_trace_line line, const char *name, double start,
                   double end, wf_range events) {
    if (!trace || end < trace->origin) return;
    int64_t from = microseconds(trace, start), to = microseconds(trace, end);
    begin_entry(trace, line, 'X', name);
    wf_text_printf(&trace->buffer, ", \"ts\": %" PRId64 ", \"dur\": %" PRId64, from, to - from);
    if (events.end > events.begin)
        wf_text_printf(&trace->buffer,
                       ", \"args\": {\"first\": %" PRIu64 ", \"events\": %" PRIu64 "}",
                       events.begin, events.end - events.begin);
    end_entry(trace);
}
