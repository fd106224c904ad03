// text.c: reports a result to a terminal: its outputs in their order, and then the run.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/plot.h"
#include "report/report.h"

enum { MOST_LISTED_BINS = 32, WIDEST_NAME = 32 };

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static void put_mean(const wf_page *page, const wf_cell *cell) {
    if (!cell->has_value) {
        wf_text_put(page->out, "undefined");
    } else if (!cell->has_error) {
        wf_text_put(page->out, wf_format_double(cell->value).text);
    } else {
        wf_text_printf(page->out, "%s %s %s",
                       wf_brief(cell->value, wf_digits_for(cell->value, cell->error)).text,
                       wf_glyph(page, "±", "+-"), wf_brief(cell->error, 3).text);
    }
    wf_text_printf(page->out, "  (%" PRIu64 " fill%s", cell->count, plural(cell->count));
    if (cell->has_error)
        wf_text_printf(page->out, ", std dev %s", wf_brief(sqrt(cell->variance), 4).text);
    wf_text_put(page->out, ")");
}

static void put_scalar(const wf_figure *figure, int name_width) {
    const wf_page *page = figure->page;
    const wf_output *output = figure->output;
    wf_cell cell = wf_tally_cell(figure->tally, figure->index, 0);
    wf_page_put(page, output->name);
    wf_page_repeat(page, " ", name_width - wf_page_measure(page, output->name));
    wf_text_put(page->out, "  ");
    if (output->kind == WF_OUTPUT_MEAN)
        put_mean(page, &cell);
    else if (output->kind == WF_OUTPUT_ROWS)
        wf_text_printf(page->out, "%" PRIu64 " row%s", cell.count, plural(cell.count));
    else if (output->weighted) // a count that was scaled
        wf_text_printf(page->out, "%s %s %s", wf_format_double(cell.value).text,
                       wf_glyph(page, "±", "+-"), wf_brief(cell.error, 3).text);
    else if (wf_output_has(output, WF_ROLE_FILLS))
        wf_text_printf(page->out, "%" PRIu64, cell.count);
    else if (output->integer)
        wf_tally_exact(figure->tally, figure->index, 0, page->out);
    else
        wf_text_put(page->out, cell.has_value ? wf_format_double(cell.value).text : "no fills");
    if (wf_output_has(output, WF_ROLE_BEST) && cell.has_value)
        wf_text_printf(page->out, "  (event %" PRIu64 ")", cell.event);
    wf_page_end_line(page);
}

static void describe_axis(const wf_axis *axis, wf_text *out) {
    int bins = (int)axis->bins;
    if (axis->label) wf_text_printf(out, "%s in ", axis->label);
    if (axis->kind == WF_AXIS_CATEGORY)
        wf_text_printf(out, "%d categor%s", bins, bins == 1 ? "y" : "ies");
    else if (axis->kind == WF_AXIS_INTEGER)
        wf_text_printf(out, "the integers %s to %s", wf_edge_text(axis, 0, 1).text,
                       wf_edge_text(axis, bins - 1, 1).text);
    else
        wf_text_printf(out, "%d %sbin%s from %s to %s", bins,
                       axis->kind == WF_AXIS_LOGARITHMIC ? "logarithmic " : "",
                       plural((uint64_t)bins), wf_format_double(axis->edges[0]).text,
                       wf_format_double(axis->edges[bins]).text);
}

static void put_heading(const wf_figure *figure) {
    const wf_output *output = figure->output;
    wf_text heading = {0};
    wf_text_printf(&heading, "%s  %s%s", output->name, output->weighted ? "weighted " : "",
                   wf_output_kind_name(output->kind));
    for (int i = 0; i < output->axis_count; i++) {
        wf_text_put(&heading, i ? ", by " : ", ");
        describe_axis(&output->axes[i], &heading);
    }

    wf_box slots = wf_box_of_slots(output), bins = wf_box_of_bins(output);
    wf_region all = wf_region_of(figure, &slots), inside = all;
    if (output->axis_count > 1) inside = wf_region_of(figure, &bins);
    if (wf_output_has(output, WF_ROLE_FILLS)) {
        wf_text_printf(&heading, ": %" PRIu64 " fill%s", all.count, plural(all.count));
        if (all.count != inside.count)
            wf_text_printf(&heading, ", %" PRIu64 " out of range", all.count - inside.count);
    } else if (wf_figure_adds(figure)) {
        wf_text_printf(&heading, ": total %s", wf_brief(all.value, 7).text);
        if (all.value != inside.value && !isnan(inside.value))
            wf_text_printf(&heading, ", %s in range", wf_brief(inside.value, 7).text);
    }
    wf_page_put_paragraph(figure->page, &heading, 0, WF_PLOT_INDENT);
}

static void put_figure(const wf_figure *figure) {
    const wf_output *output = figure->output;
    put_heading(figure);
    if (output->axis_count > 2)
        wf_plot_projections(figure);
    else if (output->axis_count == 2)
        wf_plot_map(figure);
    else if (output->axes[0].names || output->axes[0].bins <= MOST_LISTED_BINS)
        wf_plot_bars(figure);
    else
        wf_plot_columns(figure);

    uint64_t nans = wf_tally_nans(figure->tally, figure->index);
    if (!nans) return;
    wf_text note = {0};
    wf_text_printf(&note, "%" PRIu64 " fill%s had a NaN coordinate, and went to overflow", nans,
                   plural(nans));
    wf_page_put_paragraph(figure->page, &note, WF_PLOT_INDENT, WF_PLOT_INDENT);
}

static void describe_speed(uint64_t events, double seconds, wf_text *out) {
    static const char *const prefixes[] = {"", "k ", "M ", "G ", "T "};
    if (!(seconds > 0)) return;
    wf_text_printf(out, " in %s %s", wf_brief(seconds < 1 ? seconds * 1e3 : seconds, 3).text,
                   seconds < 1 ? "ms" : "s");
    double rate = (double)events / seconds;
    size_t prefix = 0;
    for (; rate >= 999.5 && prefix + 1 < WF_COUNT_OF(prefixes); prefix++) rate /= 1000;
    if (events) wf_text_printf(out, " (%s %sevents/s)", wf_brief(rate, 3).text, prefixes[prefix]);
}

// A device may have run under several schedules. It is named once, with all of its events.
static void describe_devices(const wf_result *result, wf_text *out) {
    for (size_t i = 0; i < result->device_count; i++) {
        const char *name = result->devices[i].name;
        uint64_t events = 0;
        bool named = false;
        for (size_t j = 0; j < result->device_count; j++) {
            if (strcmp(result->devices[j].name, name) != 0) continue;
            named |= j < i;
            events += result->devices[j].events;
        }
        if (named) continue;
        wf_text_printf(out, "%s%s", i ? ", " : " on ", name);
        if (events < result->events)
            wf_text_printf(out, " (%s%%)",
                           wf_brief(100 * (double)events / (double)result->events, 3).text);
    }
}

// Says so if the result is not simply that of a whole job.
static void put_standing(const wf_page *page, const wf_result *result) {
    wf_text line = {0};
    for (size_t i = 0; i < result->sample_count; i++)
        wf_text_printf(&line, "%s%s %s %s",
                       i ? " + " : "derived: ", wf_format_double(result->samples[i].factor).text,
                       wf_glyph(page, "×", "*"), result->samples[i].name);
    if (!wf_record_is_complete(result)) wf_text_put(&line, "incomplete: missing ");
    wf_record_name_missing(result, &line);
    if (line.size || line.failed) wf_page_put_paragraph(page, &line, 0, WF_PLOT_INDENT);
}

static void put_run(const wf_page *page, const wf_result *result) {
    wf_text line = {0};
    wf_text_printf(&line, "%" PRIu64 " event%s", result->events, plural(result->events));
    describe_speed(result->events, result->seconds, &line);
    describe_devices(result, &line);
    wf_page_put_paragraph(page, &line, 0, WF_PLOT_INDENT);
    char digest[33];
    wf_tally_digest(result->tally, digest);
    wf_text_printf(page->out, "digest %s\n", digest);
}

wf_status wf_report_text(const wf_result *result, const wf_report_style *style, wf_text *out,
                         wf_error *err) {
    wf_page page = {out, style->width > 0 ? style->width : 80, style->unicode};
    if (page.width < WF_PAGE_NARROWEST) page.width = WF_PAGE_NARROWEST;
    if (page.width > WF_PAGE_WIDEST) page.width = WF_PAGE_WIDEST;
    int name_width = 0;
    for (int i = 0; i < result->output_count; i++) {
        int width = wf_page_measure(&page, result->outputs[i].name);
        if (!result->outputs[i].axis_count && width > name_width && width <= WIDEST_NAME)
            name_width = width;
    }
    for (int i = 0; i < result->output_count; i++) {
        wf_figure figure = {&page, result->tally, &result->outputs[i], i};
        if (figure.output->axis_count)
            put_figure(&figure);
        else
            put_scalar(&figure, name_width);
        if (i + 1 == result->output_count || figure.output->axis_count ||
            result->outputs[i + 1].axis_count)
            wf_text_put(out, "\n");
    }
    put_standing(&page, result);
    put_run(&page, result);
    return wf_text_status(out, err);
}
