// machine_html.c: a machine's devices, as a page with a plot of each curve that was measured.
#include <stdio.h>

#include "report/html.h"
#include "report/machine.h"

enum { FIRST_BLOCKS = 200 };

static void put_row(void *table, const char *label, const char *text) {
    wf_html_cell(table, "%s", label);
    wf_html_cell(table, "%s", text);
}

// Marks the inferred size of each cache on a curve against the working set.
static wf_series mark_caches(const wf_profile *profile, const wf_curve *curve, const double *values,
                             double *x, double *y) {
    static const char *const names[WF_MAX_CACHE_LEVELS] = {"L1", "L2", "L3", "L4"};
    for (int level = 0, i = 0; level < profile->cache_count; level++) {
        while (i + 1 < curve->count && curve->x[i] < profile->caches[level].bytes) i++;
        x[level] = curve->x[i];
        y[level] = values[i];
    }
    return (wf_series){WF_SERIES_POINTS, "inferred size", profile->cache_count, x, y,
                       .labels = names};
}

static void plot(const wf_findings *findings, wf_curve_id id, wf_text *out) {
    const wf_curve *curve = &findings->curves[id];
    const wf_curve_words *words = wf_words_of_curve(id);
    double values[WF_MOST_POINTS] = {0}, x[WF_MAX_CACHE_LEVELS], y[WF_MAX_CACHE_LEVELS];
    for (int i = 0; i < curve->count; i++) values[i] = curve->y[i] * words->scale;
    bool of_set = id == WF_CURVE_BANDWIDTH || id == WF_CURVE_LATENCY;
    bool log = of_set || id == WF_CURVE_STRIDE || (id == WF_CURVE_THREADS && curve->count > 32);
    wf_series series[2] = {{WF_SERIES_LINE, NULL, curve->count, curve->x, .y = values}};
    wf_chart chart = {words->title, .x = {words->x_label, .log = log, .whole = !log},
                      .y = {words->y_label, .log = log}, .series = series, .series_count = 1};
    if (of_set && findings->has_levels) {
        series[0].name = "measured";
        series[chart.series_count++] = mark_caches(&findings->profile, curve, values, x, y);
    }
    wf_html_chart(out, &chart, log, words->caption);
    if (id != WF_CURVE_BLOCK) return;

    for (int i = 0; i < curve->count; i++) values[i] /= curve->x[i];
    if (series->count > FIRST_BLOCKS) series->count = FIRST_BLOCKS;
    chart.title = "The same work in blocks of each size";
    chart.y = (wf_chart_axis){"ns for a step of one thread in each block", .log = true};
    wf_html_chart(out, &chart, true,
                  "A block that ends in a part of a warp wastes the rest of it.");
}

void wf_report_machine_html(const wf_machine *machine, wf_text *out) {
    wf_html_begin(out, machine->probed ? "What this machine can do" : "The devices of this machine",
                  NULL);
    for (const wf_listing *l = machine->listings; l < machine->listings + machine->count; l++) {
        char heading[256];
        snprintf(heading, sizeof heading, "%s%s%s%s", l->name, l->described ? ": " : "",
                 l->info.description, l->usable ? "" : " (unavailable)");
        wf_html_heading(out, heading);
        wf_html_table table = wf_html_table_begin(out, "ll", NULL);
        wf_tell_of_listing(l, &(wf_line_taker){put_row, &table});
        wf_html_table_end(&table);
        for (int id = 0; l->findings && id < WF_CURVES; id++)
            if (l->findings->curves[id].count > 1) plot(l->findings, id, out);
    }
    wf_html_end(out);
}
