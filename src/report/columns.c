// columns.c: draws one axis as upright columns over a ruler.
#include <math.h>
#include <string.h>

#include "report/plot.h"

enum { HEIGHT = 12 };

const char *wf_plot_eighths(const wf_page *page, int eighths) {
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", ".", ".", ".", ":", ":", ":", "#", "#"};
    return wf_glyph(page, blocks[eighths], letters[eighths]);
}

// The label at the left of a group, or at the right of the last one. It borrows *number.
static const char *tick_label(const wf_axis *axis, const wf_grouping *grouping, int group, int step,
                              wf_number_text *number) {
    int32_t bin = group < grouping->count ? group * grouping->size : axis->bins;
    if (axis->names) return bin < axis->bins ? axis->names[bin] : "";
    *number = wf_edge_text(axis, bin, step * grouping->size);
    return number->text;
}

// The groups from one tick to the next: of the steps that leave room, the one with the shortest
// labels, since those are the round numbers.
static int choose_step(const wf_page *page, const wf_axis *axis, const wf_grouping *grouping,
                       int stretch) {
    int best = grouping->count;
    double least = INFINITY;
    for (int step = 1; step <= (grouping->count + 1) / 2; step++) {
        int longest = 0, total = 0, ticks = 0;
        for (int group = 0; group <= grouping->count; group += step, ticks++) {
            wf_number_text number;
            const char *label = tick_label(axis, grouping, group, step, &number);
            int width = wf_page_measure(page, label);
            longest = width > longest ? width : longest;
            total += width;
            for (; width > 1 && !axis->names && label[width - 1] == '0'; width--) total--;
        }
        if (axis->names && step * stretch > (longest < 6 ? longest : 6)) return step;
        double cost = (double)total / ticks + step * stretch / 20.0 + !!(grouping->count % step);
        if (step * stretch < longest + 4 || cost >= least) continue;
        least = cost;
        best = step;
    }
    return best;
}

void wf_plot_ruler(const wf_figure *figure, const wf_grouping *grouping, int stretch, int margin) {
    const wf_page *page = figure->page;
    const wf_axis *axis = &figure->output->axes[grouping->axis];
    int step = choose_step(page, axis, grouping, stretch), spacing = step * stretch;
    int length = grouping->count * stretch;
    wf_page_repeat(page, " ", margin);
    wf_text_put(page->out, wf_glyph(page, "└", "+"));
    for (int at = 0; at < length + (!axis->names && length % spacing == 0); at++)
        wf_text_put(page->out, at % spacing  ? wf_glyph(page, "─", "-")
                               : at < length ? wf_glyph(page, "┬", "+")
                                             : wf_glyph(page, "┐", "+"));
    wf_page_end_line(page);

    // Numbers are centred on their ticks, and names start at them.
    for (int group = 0, column = 0; group <= grouping->count; group += step) {
        wf_number_text number;
        const char *label = tick_label(axis, grouping, group, step, &number);
        int width = axis->names ? spacing - 1 : (int)strlen(label);
        int start = margin + 1 + group * stretch - (axis->names ? 0 : width / 2);
        if (axis->names && width > page->width - start) width = page->width - start;
        if (start > page->width - width) start = page->width - width;
        if (start < 0) start = 0;
        if (column && start <= column) continue;
        wf_page_repeat(page, " ", start - column);
        wf_page_put_left(page, label, width);
        column = start + width;
    }
    wf_page_end_line(page);
}

// How the rows divide at zero, and the value that each row stands for.
typedef struct frame {
    wf_scale scale;
    int below; // the rows under zero
    double per_row;
} frame;

static frame frame_of(wf_scale scale) {
    frame f = {scale, (int)lround(wf_scale_fraction(&scale, 0) * HEIGHT), 0};
    if (scale.low < 0 && f.below == 0) f.below = 1;
    if (scale.high > 0 && f.below == HEIGHT) f.below = HEIGHT - 1;
    if (f.below > 0) f.per_row = -scale.low / f.below;
    if (f.below < HEIGHT) f.per_row = fmax(f.per_row, scale.high / (HEIGHT - f.below));
    return f;
}

// Rows count up from 0. Any value but zero shows.
static const char *column_glyph(const wf_figure *figure, const frame *f, const wf_region *region,
                                int row) {
    const wf_page *page = figure->page;
    if (!region->filled) return " ";
    if (!isfinite(region->value)) return "?";
    if (!wf_figure_adds(figure)) {
        bool here = lround(wf_scale_fraction(&f->scale, region->value) * (HEIGHT - 1)) == row;
        return here ? wf_glyph(page, "●", "o") : " ";
    }
    bool under = row < f->below;
    if (under ? region->value >= 0 : region->value <= 0) return " ";
    int whole = (int)fmax(1, round(fmin(fabs(region->value) / f->per_row, HEIGHT) * 8));
    int eighths = whole - 8 * (under ? f->below - 1 - row : row - f->below);
    if (eighths <= 0) return " ";
    if (under) return eighths > 5 ? wf_glyph(page, "█", "#") : wf_glyph(page, "▀", "'");
    return wf_plot_eighths(page, eighths < 8 ? eighths : 8);
}

// The highest and the lowest value are each written at the row that they reach, and so is zero.
static wf_number_text row_label(const wf_figure *figure, const frame *f, int row) {
    const wf_scale *scale = &f->scale;
    int digits = wf_digits_for(scale->high, scale->high - scale->low), top = HEIGHT - 1, bottom = 0;
    if (wf_figure_adds(figure)) {
        digits = 4;
        top = f->below - 1 + (int)fmin(ceil(scale->high / f->per_row - 0.06), HEIGHT - f->below);
        bottom = f->below - (int)fmin(ceil(-scale->low / f->per_row - 0.06), f->below);
        if (row == f->below && (row != top || scale->high == 0)) return (wf_number_text){"0"};
    }
    if (row == top && (scale->high > scale->low))
        return wf_brief(scale->high, digits < 4 ? 4 : digits);
    return row == bottom ? wf_brief(scale->low, digits < 4 ? 4 : digits) : (wf_number_text){""};
}

static void put_notes(const wf_figure *figure, const wf_grouping *grouping) {
    const wf_axis *axis = &figure->output->axes[0];
    wf_text notes = {0};
    if (grouping->size > 1) wf_text_printf(&notes, "%d bins to a column; ", (int)grouping->size);
    wf_region under = wf_region_of(figure, &(wf_box){{0}, {1}});
    wf_region over = wf_region_of(figure, &(wf_box){{axis->bins + 1}, {axis->bins + 2}});
    wf_text_printf(&notes, "underflow %s, overflow %s", wf_region_text(figure, &under, 6).text,
                   wf_region_text(figure, &over, 6).text);
    wf_page_put_paragraph(figure->page, &notes, WF_PLOT_INDENT, WF_PLOT_INDENT);
}

void wf_plot_columns(const wf_figure *figure) {
    const wf_page *page = figure->page;
    wf_region regions[WF_PAGE_WIDEST];
    wf_number_text labels[HEIGHT];
    wf_grouping grouping;
    frame f;
    // The labels' width depends on the grouping, and the grouping on the room that they leave.
    int margin = 0, room;
    for (int needed = WF_PLOT_INDENT + 4; needed > margin;) {
        margin = needed;
        room = page->width - margin - 3;
        grouping = wf_group_bins(figure->output, 0, room);
        for (int i = 0; i < grouping.count; i++) {
            wf_box box;
            wf_box_select(&box, figure->output, &grouping, i);
            regions[i] = wf_region_of(figure, &box);
        }
        f = frame_of(wf_scale_of(figure, regions, grouping.count));
        for (int row = 0; row < HEIGHT; row++) {
            labels[row] = row_label(figure, &f, row);
            int width = WF_PLOT_INDENT + (int)strlen(labels[row].text) + 1;
            needed = width > needed ? width : needed;
        }
    }

    int stretch = room / grouping.count;
    for (int row = HEIGHT - 1; row >= 0; row--) {
        wf_page_put_right(page, labels[row].text, margin - 1);
        wf_text_put(page->out,
                    labels[row].text[0] ? wf_glyph(page, " ┤", " +") : wf_glyph(page, " │", " |"));
        for (int i = 0; i < grouping.count; i++)
            wf_page_repeat(page, column_glyph(figure, &f, &regions[i], row), stretch);
        wf_page_end_line(page);
    }
    wf_plot_ruler(figure, &grouping, stretch, margin);
    put_notes(figure, &grouping);
}
