// phrases.c: puts values, axes and runs into words.
#include "report/phrases.h"

#include "base/units.h"
#include "report/plot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static void put_estimate(const wf_page *page, const wf_cell *cell) {
    if (!cell->has_value) {
        wf_text_put(page->out, "undefined");
    } else if (!cell->has_error) {
        wf_text_put(page->out, wf_format_double(cell->value).text);
    } else {
        wf_text_printf(page->out, "%s %s %s",
                       wf_brief(cell->value, wf_digits_for(cell->value, cell->error)).text,
                       wf_glyph(page, "±", "+-"), wf_brief(cell->error, 3).text);
    }
}

static void put_mean(const wf_page *page, const wf_cell *cell) {
    put_estimate(page, cell);
    wf_text_printf(page->out, "  (%" PRIu64 " fill%s", cell->count, plural(cell->count));
    if (cell->has_error)
        wf_text_printf(page->out, ", std dev %s", wf_brief(sqrt(cell->variance), 4).text);
    wf_text_put(page->out, ")");
}

void wf_say_value(const wf_figure *figure) {
    const wf_page *page = figure->page;
    const wf_output *output = figure->output;
    wf_cell cell = wf_tally_cell(figure->tally, figure->index, 0);
    if (output->kept)
        wf_say_top(figure);
    else if (wf_output_has(output, WF_ROLE_XX))
        put_mean(page, &cell);
    else if (output->kind == WF_OUTPUT_INTEGRAL)
        put_estimate(page, &cell);
    else if (output->field_count)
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
}

static void describe_axis(const wf_axis *axis, wf_text *out) {
    int bins = (int)axis->bins;
    if (axis->label) wf_text_printf(out, "%s in ", axis->label);
    if (axis->of_keys && !*axis->names[0])
        wf_text_put(out, "no keys");
    else if (axis->of_keys)
        wf_text_printf(out, "%d key%s", bins, plural((uint64_t)bins));
    else if (axis->kind == WF_AXIS_CATEGORY)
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

static void say_contents(const wf_figure *figure, wf_text *out) {
    const wf_output *output = figure->output;
    wf_text_printf(out, "%s%s",
                   output->weighted && output->kind != WF_OUTPUT_INTEGRAL ? "weighted " : "",
                   wf_output_kind_name(output->kind));
    for (int i = 0; i < output->axis_count; i++) {
        wf_text_put(out, i ? ", by " : ", ");
        describe_axis(&output->axes[i], out);
    }

    wf_box slots = wf_box_of_slots(output), bins = wf_box_of_bins(output);
    wf_region all = wf_region_of(figure, &slots), inside = all;
    if (output->axis_count > 1) inside = wf_region_of(figure, &bins);
    if (wf_output_has(output, WF_ROLE_FILLS)) {
        wf_text_printf(out, ": %" PRIu64 " fill%s", all.count, plural(all.count));
        if (all.count != inside.count)
            wf_text_printf(out, ", %" PRIu64 " out of range", all.count - inside.count);
    } else if (wf_figure_adds(figure) && !output->derivative) {
        wf_text_printf(out, ": total %s", wf_brief(all.value, 7).text);
        if (all.value != inside.value && !isnan(inside.value))
            wf_text_printf(out, ", %s in range", wf_brief(inside.value, 7).text);
    }
}

void wf_say_contents(const wf_figure *figure, wf_text *out) {
    wf_dense_view view;
    out->failed |= wf_view_open(&view, figure->tally, figure->index, NULL) != WF_OK;
    wf_figure seen = wf_figure_of_view(figure->page, &view);
    if (!out->failed) say_contents(&seen, out);
    wf_view_close(&view);
}

void wf_say_nans(const wf_figure *figure, wf_text *out) {
    uint64_t nans = wf_tally_nans(figure->tally, figure->index);
    if (!nans) return;
    wf_text_printf(out, "%" PRIu64 " fill%s had a NaN coordinate, and went to overflow", nans,
                   plural(nans));
}

static void describe_speed(uint64_t events, double seconds, wf_text *out) {
    if (!(seconds > 0)) return;
    wf_text_printf(out, " in %s", wf_spell_duration(seconds).text);
    if (events)
        wf_text_printf(out, " (%s events/s)", wf_spell_amount((double)events / seconds).text);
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

void wf_say_run(const wf_result *result, wf_text *out) {
    wf_text_printf(out, "%" PRIu64 " event%s", result->events, plural(result->events));
    describe_speed(result->events, result->seconds, out);
    describe_devices(result, out);
}

void wf_say_standing(const wf_page *page, const wf_result *result, wf_text *out) {
    for (size_t i = 0; i < result->sample_count; i++)
        wf_text_printf(out, "%s%s %s %s",
                       i ? " + " : "derived: ", wf_format_double(result->samples[i].factor).text,
                       wf_glyph(page, "×", "*"), result->samples[i].name);
    if (!wf_result_is_complete(result))
        wf_text_put(out, result->sample_count ? "; incomplete: missing " : "incomplete: missing ");
    wf_result_name_missing(result, out);
}
