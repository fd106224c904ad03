// explain_html.c: an explanation as a page with plots.
#include <math.h>

#include "report/explain.h"
#include "report/html.h"
#include "report/tuning.h"

enum { MOST_CURVES = 6, MOST_BARS = 12 };

static void put_told(wf_teller *tell, const wf_explanation *e, wf_text *out) {
    wf_text sentences = {0};
    tell(e, &sentences);
    out->failed |= sentences.failed;
    if (!sentences.failed) wf_html_paragraph(out, sentences.data);
    wf_text_release(&sentences);
}

static void plot_limits(const wf_explanation *e, wf_text *out) {
    const char *names[WF_LIMIT_COUNT], *labels[WF_LIMIT_COUNT];
    wf_number_text spelt[WF_LIMIT_COUNT];
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++) {
        names[limit] = wf_limit_name(limit);
        spelt[limit] = wf_spell_duration(e->limits[limit]);
        labels[limit] = e->limits[limit] > 0 ? spelt[limit].text : "";
    }
    wf_series bars = {WF_SERIES_BARS, .count = WF_LIMIT_COUNT, .x = e->limits, .labels = labels};
    wf_chart chart = {"Limits", .x.label = "seconds",
                      .y = {.names = names, .count = WF_LIMIT_COUNT}, .series = &bars,
                      .series_count = 1};
    wf_html_chart(out, &chart, false,
                  "What each would take alone. Arithmetic and divergence add up.");
}

// A kernel that takes next to nothing from memory is drawn at the right edge.
static void plot_roofline(const wf_explanation *e, wf_text *out) {
    const wf_roofline *r = &e->roofline;
    double ridge = r->peak / r->bandwidth, intensity = fmin(r->operations / r->bytes, 100 * ridge);
    double least = fmin(ridge / 100, intensity > 0 ? intensity / 2 : INFINITY);
    double x[] = {least, ridge, 200 * ridge}, y[] = {least * r->bandwidth, r->peak, r->peak};
    double measured = wf_measured_rate(e);
    wf_series series[] = {{WF_SERIES_LINE, "the device", 3, x, .y = y},
                          {WF_SERIES_POINTS, "predicted", 1, &intensity, .y = &r->predicted},
                          {WF_SERIES_POINTS, "measured", 1, &intensity, .y = &measured}};
    wf_chart chart = {"Roofline", .x = {"operations for each byte from memory", .log = true},
                      .y = {"operations a second", .log = true}, .series = series,
                      .series_count = isnan(measured) ? 2 : 3};
    wf_html_chart(out, &chart, false,
                  intensity < 100 * ridge ? NULL
                                          : "The kernel lies further to the right than is shown.");
}

static void plot_lines(const wf_explanation *e, wf_text *out) {
    wf_error spelt[MOST_BARS];
    const char *names[MOST_BARS], *tips[MOST_BARS];
    double shares[MOST_BARS];
    int count = 0;
    for (const wf_line_cost *line = e->lines; line < e->lines + e->line_count && count < MOST_BARS;
         line++) {
        int dearer = 0;
        for (int i = 0; i < e->line_count; i++) dearer += e->lines[i].share > line->share;
        if (dearer >= MOST_BARS) continue;
        wf_error_set(&spelt[count], "%s  %s", wf_spell_line(e, line).message, line->text);
        names[count] = spelt[count].message;
        tips[count] = line->text;
        shares[count++] = 100 * line->share;
    }
    wf_series bars = {WF_SERIES_BARS, .count = count, .x = shares, .tips = tips};
    wf_chart chart = {"The dearest lines", .x.label = "% of the kernel's time",
                      .y = {.names = names, .count = count}, .series = &bars, .series_count = 1};
    wf_html_chart(out, &chart, false, NULL);
}

static void put_lines(const wf_explanation *e, wf_text *out) {
    static const char *const headings[] = {"Line", "Time", "Operations", "Bytes",
                                           "Busy", "Lost", "Source"};
    wf_html_heading(out, "By line");
    plot_lines(e, out);
    wf_html_table table = wf_html_table_begin(out, "rrrrrrc", headings);
    for (const wf_line_cost *line = e->lines; line < e->lines + e->line_count; line++) {
        wf_html_cell(&table, "%s", wf_spell_line(e, line).message);
        wf_html_cell(&table, "%s", wf_spell_share(line->share).text);
        wf_html_cell(&table, "%s", wf_spell_amount(line->operations).text);
        wf_html_cell(&table, "%s", wf_spell_amount(line->bytes).text);
        wf_html_cell(&table, "%s", wf_spell_share(line->busy).text);
        wf_html_cell(&table, "%s", wf_spell_share(line->lost).text);
        wf_html_cell(&table, "%s", line->text);
    }
    wf_html_table_end(&table);
    wf_html_paragraph(out, wf_line_legend);
}

static void plot_reuse(const wf_explanation *e, wf_text *out) {
    enum { POINTS = 25 };
    double sizes[POINTS], rates[MOST_CURVES][POINTS];
    wf_series curves[MOST_CURVES];
    int count = 0;
    for (int k = 0; k < POINTS; k++) sizes[k] = ldexp(e->profile.line_bytes, k);
    for (const wf_locality *array = e->arrays;
         array < e->arrays + e->array_count && count < MOST_CURVES; array++) {
        int dearer = 0;
        for (int i = 0; i < e->array_count; i++) dearer += e->arrays[i].seconds > array->seconds;
        if (dearer >= MOST_CURVES) continue;
        for (int k = 0; k < POINTS; k++)
            rates[count][k] = (k ? rates[count][k - 1] : 0) + 100 * array->distances[k];
        curves[count] = (wf_series){WF_SERIES_LINE, array->name, POINTS, sizes, .y = rates[count]};
        count++;
    }
    wf_chart chart = {"Reuse", .x = {"size of a cache, in bytes", .log = true},
                      .y = {"% of accesses that hit", .high = 105}, .series = curves,
                      .series_count = count};
    wf_error caption;
    wf_error_set(&caption, "The device's first cache holds %s, and its last %s.",
                 wf_spell_bytes(e->profile.caches[0].bytes).text,
                 wf_spell_bytes(e->profile.caches[e->profile.cache_count - 1].bytes).text);
    wf_html_chart(out, &chart, false, caption.message);
}

static void put_arrays(const wf_explanation *e, wf_text *out) {
    static const char *const headings[] = {"Array", "Kind", "Accesses", "Footprint", "Spatial",
                                           "L1",    "L2",   "L3",       "L4"};
    char columns[] = "clrrrrrrr";
    columns[sizeof columns - 1 - WF_MAX_CACHE_LEVELS + (size_t)e->profile.cache_count] = 0;
    wf_html_heading(out, "Locality");
    plot_reuse(e, out);
    wf_html_table table = wf_html_table_begin(out, columns, headings);
    for (const wf_locality *array = e->arrays; array < e->arrays + e->array_count; array++) {
        wf_html_cell(&table, "%s", array->name);
        wf_html_cell(&table, "%s", wf_array_kind_name(array->kind));
        wf_html_cell(&table, "%s", wf_spell_amount(array->accesses).text);
        wf_html_cell(&table, "%s", wf_spell_bytes(array->footprint).text);
        wf_html_cell(&table, "%s", wf_spell_share(array->spatial).text);
        for (int level = 0; level < e->profile.cache_count; level++)
            wf_html_cell(&table, "%s", wf_spell_share(array->hit_rates[level]).text);
    }
    wf_html_table_end(&table);
    wf_html_paragraph(out, wf_array_legend);
}

void wf_report_explanation_html(const wf_explanation *e, wf_text *out) {
    wf_error title;
    wf_text subtitle = {0};
    wf_error_set(&title, "Explaining %s", e->kernel);
    wf_tell_of_job(e, &subtitle);
    out->failed |= subtitle.failed;
    wf_html_begin(out, title.message, subtitle.data);
    wf_text_release(&subtitle);
    put_told(wf_tell_of_bottleneck, e, out);
    plot_limits(e, out);
    plot_roofline(e, out);
    put_told(wf_tell_of_roofline, e, out);
    wf_html_heading(out, "What to change");
    for (int i = 0; i < e->advice_count; i++) wf_html_paragraph(out, e->advice[i].text);
    if (e->line_count) put_lines(e, out);
    if (e->array_count) put_arrays(e, out);
    wf_html_heading(out, "The trace");
    put_told(wf_tell_of_trace, e, out);
    wf_html_paragraph(out, "The schedule is");
    wf_html_code(out, e->schedule);
    wf_html_end(out);
}
