// trace.h: writes a run's timeline in the Trace Event format, which Perfetto opens.
#ifndef WF_EXEC_TRACE_H
#define WF_EXEC_TRACE_H

#include "result/result.h"

typedef struct wf_timeline wf_timeline;

// A line of the timeline. Perfetto shows a group as a process, and its members as threads.
typedef struct wf_trace_line {
    int group, member;
} wf_trace_line;

// Times are wf_now's, and the file counts them from the moment that it is opened.
wf_status wf_trace_open(const char *path, wf_timeline **out, wf_error *err);

// Puts the file in place, or reports the first failure to write it.
wf_status wf_trace_close(wf_timeline *, wf_error *err);

// These are thread-safe, and do nothing with a NULL trace. Names need no escaping in JSON.
void wf_trace_name(wf_timeline *, wf_trace_line, const char *group, const char *member);
void wf_trace_span(wf_timeline *, wf_trace_line, const char *name, double start, double end,
                   wf_range);

#endif
