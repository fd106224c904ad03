// explain_text.c: an explanation for a terminal. The verdict comes last, where the eye lands.
#include <math.h>

#include "report/explain.h"
#include "report/page.h"
#include "report/tuning.h"

enum { WIDTH = 100, BAR = 40, LINE_FIGURES = 41, LONGEST_NAME = 28 };
static const double least_share = 0.005; // of a line that is shown

static void put_told(const wf_page *page, wf_teller *tell, const wf_explanation *e) {
    wf_text sentences = {0};
    tell(e, &sentences);
    wf_page_put_paragraph(page, &sentences, 0, 0);
}

static void put_indented(const wf_page *page, const char *mark, const char *sentences, int first) {
    wf_text text = {0};
    wf_text_printf(&text, "%s%s", mark, sentences);
    wf_page_put_paragraph(page, &text, first, 2);
}

static int widen(const wf_page *page, int width, const char *name) {
    int columns = wf_page_measure(page, name);
    return columns > LONGEST_NAME ? LONGEST_NAME : columns > width ? columns : width;
}

static bool is_shown(const wf_line_cost *line) {
    return fmax(line->share, line->lost) >= least_share;
}

static void put_lines(const wf_page *page, const wf_explanation *e) {
    int width = 4, hidden = 0;
    for (int i = 0; i < e->line_count; i++)
        if (is_shown(&e->lines[i]))
            width = widen(page, width, wf_spell_line(e, &e->lines[i]).message);
    wf_text_printf(page->out, "\n%*s  time  operations    bytes  busy  lost\n", width, "line");
    for (const wf_line_cost *line = e->lines; line < e->lines + e->line_count; line++) {
        hidden += !is_shown(line);
        if (!is_shown(line)) continue;
        wf_page_put_right(page, wf_spell_line(e, line).message, width);
        wf_text_printf(page->out, "  %4s  %10s  %7s  %4s  %4s  ", wf_spell_share(line->share).text,
                       wf_spell_amount(line->operations).text, wf_spell_amount(line->bytes).text,
                       wf_spell_share(line->busy).text, wf_spell_share(line->lost).text);
        wf_page_put_left(page, line->text, WIDTH - LINE_FIGURES - width);
        wf_page_end_line(page);
    }
    if (hidden)
        wf_text_printf(page->out, "%*s  and %d more, each under 0.5%%\n", width, "", hidden);
    put_indented(page, "", wf_line_legend, 2);
}

static void put_arrays(const wf_page *page, const wf_explanation *e) {
    int width = 5;
    for (int i = 0; i < e->array_count; i++) width = widen(page, width, e->arrays[i].name);
    wf_text_printf(page->out, "\n%-*s  kind      accesses  footprint  spatial", width, "array");
    for (int level = 1; level <= e->profile.cache_count; level++)
        wf_text_printf(page->out, "    L%d", level);
    wf_page_end_line(page);
    for (const wf_locality *array = e->arrays; array < e->arrays + e->array_count; array++) {
        wf_page_put_left(page, array->name, width);
        wf_text_printf(page->out, "  %-8s  %8s  %9s  %7s", wf_array_kind_name(array->kind),
                       wf_spell_amount(array->accesses).text, wf_spell_bytes(array->footprint).text,
                       wf_spell_share(array->spatial).text);
        for (int level = 0; level < e->profile.cache_count; level++)
            wf_text_printf(page->out, "  %4s", wf_spell_share(array->hit_rates[level]).text);
        wf_page_end_line(page);
    }
    put_indented(page, "", wf_array_legend, 2);
}

static void put_limits(const wf_page *page, const wf_explanation *e) {
    double longest = 0;
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++)
        longest = fmax(longest, e->limits[limit]);
    wf_text_put(page->out, "\nlimit            alone\n");
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++) {
        if (e->limits[limit] <= longest * least_share / 5) continue;
        wf_text_printf(page->out, "%-10s  %10s  ", wf_limit_name(limit),
                       wf_spell_duration(e->limits[limit]).text);
        wf_page_repeat(page, "#", (int)lround(BAR * e->limits[limit] / longest));
        wf_page_end_line(page);
    }
}

void wf_report_explanation_text(const wf_explanation *e, wf_text *out) {
    const wf_page page = {.out = out, .width = WIDTH};
    wf_page_put(&page, e->kernel);
    wf_text_put(out, ", ");
    put_told(&page, wf_tell_of_job, e);
    put_told(&page, wf_tell_of_trace, e);
    wf_text_printf(out, "--schedule %s\n", e->schedule);
    if (e->line_count) put_lines(&page, e);
    if (e->array_count) put_arrays(&page, e);
    wf_text_put(out, "\n");
    put_told(&page, wf_tell_of_roofline, e);
    put_limits(&page, e);
    wf_text_put(out, "\n");
    put_told(&page, wf_tell_of_bottleneck, e);
    for (int i = 0; i < e->advice_count; i++) put_indented(&page, "- ", e->advice[i].text, 0);
}
