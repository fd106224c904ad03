// explain.c: traces a job under its schedule, and gathers what was found into an explanation.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "cost/trace.h"
#include "device/host.h"

enum { LONGEST_LINE = 200 }; // bytes

// Releases the text.
static const char *keep_text(wf_explanation *e, wf_text *text) {
    jmp_buf *on_failure = e->arena.on_failure;
    e->arena.on_failure = NULL;
    const char *kept = text->failed ? NULL : wf_arena_copy(&e->arena, text->data, text->size);
    wf_text_release(text);
    if (!kept) longjmp(*on_failure, 1);
    e->arena.on_failure = on_failure;
    return kept;
}

static const char *keep_string(wf_explanation *e, const char *string) {
    wf_text text = {0};
    wf_text_put_valid(&text, string);
    return keep_text(e, &text);
}

static const char *keep_line(wf_explanation *e, wf_location where) {
    const char *text = where.file->text, *last = text + where.file->size;
    const char *begin = text + (where.offset < where.file->size ? where.offset : where.file->size);
    while (begin > text && begin[-1] != '\n' && begin[-1] != '\r') begin--;
    while (begin < last && (*begin == ' ' || *begin == '\t')) begin++;
    char line[LONGEST_LINE + 1];
    size_t size = 0;
    for (; size < LONGEST_LINE && begin + size < last && !strchr("\r\n", begin[size]); size++)
        line[size] = (char)(begin[size] == '\t' ? ' ' : begin[size]);
    line[size] = 0;
    return keep_string(e, line);
}

static wf_line_cost *line_of(wf_explanation *e, wf_location where) {
    const char *file = keep_string(e, wf_location_file(where));
    int number = wf_location_line(where);
    for (wf_line_cost *line = e->lines; line < e->lines + e->line_count; line++)
        if (line->number == number && strcmp(line->file, file) == 0) return line;
    wf_line_cost *line = &e->lines[e->line_count++];
    *line = (wf_line_cost){file, where.file ? keep_line(e, where) : "(between events)",
                           .number = number};
    return line;
}

static int by_place(const void *a, const void *b) {
    const wf_line_cost *x = a, *y = b;
    int order = strcmp(x->file, y->file);
    return order ? order : x->number - y->number;
}

static double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

static void gather_lines(const wf_trace *t, wf_explanation *e) {
    e->lines = WF_NEW(&e->arena, wf_line_cost, (size_t)t->site_count);
    double *issued = WF_NEW(&e->arena, double, (size_t)t->site_count), lane_time = 0, time = 0;
    for (const wf_site *site = t->sites; site < t->sites + t->site_count; site++) {
        if (site->busy + site->waiting + site->lost == 0) continue;
        wf_line_cost *line = line_of(e, site->where);
        line->operations += site->operations / t->events;
        line->bytes += site->bytes / t->events;
        line->busy += site->busy;
        line->lost += site->lost;
        line->share += site->busy + site->idle + site->waiting;
        issued[line - e->lines] += site->busy + site->idle;
        lane_time += site->busy + site->idle;
        time += site->busy + site->idle + site->waiting;
    }
    for (int i = 0; i < e->line_count; i++) {
        wf_line_cost *line = &e->lines[i];
        line->busy = issued[i] > 0 ? line->busy / issued[i] : 1;
        line->lost = share_of(line->lost, lane_time);
        line->share = share_of(line->share, time);
    }
    qsort(e->lines, (size_t)e->line_count, sizeof *e->lines, by_place);
}

static double blend(double x, double y, double share_of_y) { return x + (y - x) * share_of_y; }

// An output has several accumulators, and a table may have copies. They are shown as one.
static void join(wf_locality *into, const wf_locality *more) {
    double share = more->accesses / (into->accesses + more->accesses);
    into->size += more->size;
    into->accesses += more->accesses;
    into->footprint += more->footprint;
    into->memory_bytes += more->memory_bytes;
    into->seconds += more->seconds;
    into->spatial = blend(into->spatial, more->spatial, share);
    into->scattered = blend(into->scattered, more->scattered, share);
    for (int i = 0; i < WF_MAX_CACHE_LEVELS; i++)
        into->hit_rates[i] = blend(into->hit_rates[i], more->hit_rates[i], share);
    for (int i = 0; i < WF_DISTANCE_BUCKETS; i++)
        into->distances[i] = blend(into->distances[i], more->distances[i], share);
}

static void gather_arrays(const wf_trace *t, wf_explanation *e) {
    e->arrays = WF_NEW(&e->arena, wf_locality, (size_t)t->array_count);
    for (const wf_array *array = t->arrays; array < t->arrays + t->array_count; array++) {
        const wf_locality *found = &array->found;
        if (found->accesses == 0) continue;
        wf_locality *to = e->arrays, *end = e->arrays + e->array_count;
        while (to < end && (to->kind != found->kind || strcmp(to->name, found->name) != 0)) to++;
        if (to < end) {
            join(to, found);
        } else {
            e->arrays[e->array_count++] = *found;
            to->name = keep_string(e, found->name);
        }
    }
}

// The peak is that of the kernel's own mixture of types, were every operation half of an FMA.
static wf_roofline place_on_roofline(const wf_trace *t, const wf_explanation *e) {
    double doubles = share_of(t->double_operations, t->operations),
           operations = t->operations / t->events;
    wf_roofline r = {
        .operations = operations,
        .peak =
            2 / blend(wf_operation_seconds(t, WF_F32), wf_operation_seconds(t, WF_F64), doubles),
        .bandwidth = e->profile.line_bytes / wf_line_seconds(t, e->profile.cache_count, false),
        .predicted = share_of(operations * (double)e->events, e->kernel_seconds)};
    for (int i = 0; i < e->array_count; i++) r.bytes += e->arrays[i].memory_bytes;
    return r;
}

static wf_status gather(const wf_trace *t, wf_explanation *e, wf_error *err) {
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    e->arena.on_failure = &failure;
    const wf_explain_request *request = t->request;
    wf_text schedule = {0};
    wf_schedule_print(&t->code->recipe.schedule, request->profile->target.dialect, &schedule);
    e->schedule = keep_text(e, &schedule);
    e->kernel = keep_string(e, request->module->name);
    e->profile = *request->profile;
    e->events = request->events;
    e->threads = request->threads;
    e->traced = t->events;
    e->cut_short = t->cut_short;
    e->lanes = t->lanes;

    e->bottleneck = t->bottleneck;
    memcpy(e->limits, t->limits, sizeof e->limits);
    e->seconds = t->seconds;
    e->kernel_seconds = t->kernel_seconds;
    e->measured_seconds = NAN;
    e->busy = 1 - share_of(t->limits[WF_LIMIT_DIVERGENCE],
                           t->limits[WF_LIMIT_DIVERGENCE] + t->limits[WF_LIMIT_ARITHMETIC]);

    gather_lines(t, e);
    gather_arrays(t, e);
    e->output_count = request->module->output_count;
    e->outputs = wf_arena_copy(&e->arena, t->outputs, (size_t)e->output_count * sizeof *e->outputs);
    for (int i = 0; i < e->output_count; i++)
        e->outputs[i].name = keep_string(e, t->outputs[i].name);
    e->roofline = place_on_roofline(t, e);
    return WF_OK;
}

wf_status wf_explain(const wf_explain_request *request, wf_explanation *out, uint64_t *suspect,
                     wf_error *err) {
    wf_float_mode saved = wf_float_mode_enter();
    wf_trace trace;
    wf_status status = wf_trace_take(&trace, request, &request->recipe.schedule, 0, err);
    if (status == WF_EFAULT) *suspect = trace.suspect;
    if (!status) status = gather(&trace, out, err);
    out->arena.on_failure = NULL;
    if (!status) status = wf_advise(&trace, out, err);
    wf_trace_release(&trace);
    wf_float_mode_leave(&saved);
    return status;
}
