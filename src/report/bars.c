// bars.c: lists the bins of one axis, each with its value and a bar.
#include <math.h>
#include <stdio.h>

#include "report/plot.h"

enum { MOST_LINES = 64, LONGEST_BAR = 60, SHORTEST_BAR = 6 };

typedef struct bin_line {
    const char *name; // of a category
    char range[72];   // of any other bin
    wf_number_text value, error;
    bool flow;
} bin_line;

static const char *label_of(const bin_line *line) { return line->name ? line->name : line->range; }

static void describe_range(const wf_axis *axis, int32_t slot, bin_line *line) {
    line->flow = slot == 0 || slot > axis->bins;
    wf_number_text low = wf_edge_text(axis, slot ? slot - 1 : 0, 1);
    if (line->flow)
        snprintf(line->range, sizeof line->range, "%s %s", slot ? ">=" : "<", low.text);
    else if (axis->kind == WF_AXIS_INTEGER)
        snprintf(line->range, sizeof line->range, "%s", low.text);
    else
        snprintf(line->range, sizeof line->range, "[%s, %s)", low.text,
                 wf_edge_text(axis, slot, 1).text);
}

static void describe_value(const wf_figure *figure, int32_t slot, const wf_region *region,
                           bin_line *line) {
    wf_cell cell = wf_tally_cell(figure->tally, figure->index, slot);
    bool shows_error =
        cell.has_error && region->filled &&
        (wf_output_shows_weights(figure->output) || wf_output_has(figure->output, WF_ROLE_XX));
    int digits = shows_error && cell.error > 0 ? wf_digits_for(cell.value, cell.error) : 7;
    line->value = wf_region_text(figure, region, digits);
    if (shows_error) line->error = wf_brief(cell.error, 3);
    if (!figure->output->integer) return;
    wf_text exact = {0};
    wf_tally_exact(figure->tally, figure->index, slot, &exact);
    if (exact.size && exact.size < sizeof line->value.text)
        snprintf(line->value.text, sizeof line->value.text, "%s", exact.data);
    figure->page->out->failed |= exact.failed;
    wf_text_release(&exact);
}

static void draw_bar(const wf_figure *figure, const wf_scale *scale, double value, int room) {
    static const char *const tips[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const wf_page *page = figure->page;
    const char *block = wf_glyph(page, "█", "#");
    double reach = wf_scale_fraction(scale, value);
    if (!wf_figure_adds(figure)) {
        wf_page_repeat(page, wf_glyph(page, "·", "."), (int)lround(reach * (room - 1)));
        wf_text_put(page->out, wf_glyph(page, "●", "o"));
        return;
    }
    // Bars of both signs start at zero, and any value but zero shows.
    int zero = (int)ceil(wf_scale_fraction(scale, 0) * (room - 1));
    int eighths = (int)lround(fabs(reach - wf_scale_fraction(scale, 0)) * (room - 1) * 8);
    if (value < 0 && zero > 0) {
        int length = eighths < 8 ? 1 : eighths / 8;
        wf_page_repeat(page, " ", zero - length);
        wf_page_repeat(page, wf_glyph(page, "▒", "-"), length);
    } else if (value > 0) {
        wf_page_repeat(page, " ", zero);
        wf_page_repeat(page, block, eighths / 8);
        if (eighths % 8 || !eighths)
            wf_text_put(page->out, wf_glyph(page, tips[eighths ? eighths % 8 : 1], "."));
    }
}

static int wider(int width, const wf_page *page, const char *text) {
    int needed = wf_page_measure(page, text);
    return needed > width ? needed : width;
}

static void draw_lines(const wf_figure *figure, const bin_line *lines, const wf_region *regions,
                       int count, const wf_scale *scale) {
    const wf_page *page = figure->page;
    const char *plus_minus = wf_glyph(page, " ± ", " +- ");
    int labels = 0, values = 0, errors = 0;
    for (int i = 0; i < count; i++) {
        labels = wider(labels, page, label_of(&lines[i]));
        values = wider(values, page, lines[i].value.text);
        errors = wider(errors, page, lines[i].error.text);
    }
    // Where the page is narrow, the bars give way first, then the errors, and then the labels.
    int room = page->width - WF_PLOT_INDENT - 2 - values;
    if (lines[0].name && labels > room / 2) labels = room / 2;
    if (labels > room) labels = room;
    int after_value = errors ? wf_page_measure(page, plus_minus) + errors : 0;
    if (labels + after_value > room) after_value = 0;
    room -= labels + after_value + 2;

    for (int i = 0; i < count; i++) {
        wf_page_repeat(page, " ", WF_PLOT_INDENT);
        (lines[i].name ? wf_page_put_left : wf_page_put_right)(page, label_of(&lines[i]), labels);
        wf_page_put_right(page, lines[i].value.text, values + 2);
        bool has_error = after_value && lines[i].error.text[0];
        if (has_error) wf_text_put(page->out, plus_minus);
        wf_page_put_left(page, lines[i].error.text, (has_error ? errors : after_value) + 2);
        if (room >= SHORTEST_BAR && regions[i].filled && isfinite(regions[i].value))
            draw_bar(figure, scale, regions[i].value, room < LONGEST_BAR ? room : LONGEST_BAR);
        wf_page_end_line(page);
    }
}

void wf_plot_bars(const wf_figure *figure) {
    const wf_axis *axis = &figure->output->axes[0];
    bin_line lines[MOST_LINES] = {0};
    wf_region regions[MOST_LINES] = {0};
    int count = 0;
    int32_t slot = 0, slots = wf_axis_slots(axis);
    for (; slot < slots && count < MOST_LINES; slot++) {
        wf_region region = wf_region_of(figure, &(wf_box){{slot}, {slot + 1}});
        bin_line *line = &lines[count];
        if (axis->names)
            line->name = axis->names[slot];
        else
            describe_range(axis, slot, line);
        if (line->flow && !region.filled) continue;
        describe_value(figure, slot, &region, line);
        region.filled &= !line->flow; // so that it does not set the scale
        regions[count++] = region;
    }
    wf_scale scale = wf_scale_of(figure, regions, count);
    draw_lines(figure, lines, regions, count, &scale);
    if (slot < slots) wf_text_printf(figure->page->out, "  and %d more\n", (int)(slots - slot));
}
