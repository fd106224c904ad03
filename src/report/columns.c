// columns.c: draws one axis as upright columns.
#include <math.h>
#include <string.h>

#include "report/plot.h"

enum { HEIGHT = 12 };

const char *wf_plot_eighths(const wf_page *page, int eighths) {
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", ".", ".", ".", ":", ":", ":", "#", "#"};
    return wf_glyph(page, blocks[eighths], letters[eighths]);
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
