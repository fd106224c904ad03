// ruler.c: draws the axis under a plot, with ticks at round numbers where it can.
#include <math.h>
#include <string.h>

#include "report/plot.h"

enum { TICK_SPACING = 8 }; // in columns, at the least

typedef struct tick {
    int column;
    const char *name; // of a category
    wf_number_text number;
} tick;

typedef struct ruler {
    const wf_axis *axis;
    double columns_per_bin;
    int length;
    tick ticks[WF_PAGE_WIDEST];
    int count;
} ruler;

static void add_tick(ruler *r, double bins, const char *name, wf_number_text number) {
    if (r->count < WF_PAGE_WIDEST)
        r->ticks[r->count++] = (tick){(int)(bins * r->columns_per_bin + 1e-6), name, number};
}

// Adds a tick for a value within the axis.
static void add_value(ruler *r, double value, int digits) {
    const double *edges = r->axis->edges;
    int32_t low = 0, high = r->axis->bins;
    while (high - low > 1) {
        int32_t middle = low + (high - low) / 2;
        *(value < edges[middle] ? &high : &low) = middle;
    }
    double inside = wf_scale_fraction(&(wf_scale){edges[low], edges[high]}, value);
    add_tick(r, low + inside, NULL, wf_brief(value, digits));
}

static void tick_decades(ruler *r) {
    double lo = log10(r->axis->edges[0]), hi = log10(r->axis->edges[r->axis->bins]);
    int step = (int)fmin(ceil((hi - lo) * TICK_SPACING / r->length), 1000);
    for (int power = (int)ceil(lo); hi - lo >= 2 && power <= hi; power += step)
        add_value(r, pow(10, power), 1);
}

// The step is 1, 2 or 5 times a power of ten.
static void tick_multiples(ruler *r) {
    double lo = r->axis->edges[0], hi = r->axis->edges[r->axis->bins];
    double least = (hi - lo) / r->length * TICK_SPACING;
    if (r->axis->kind == WF_AXIS_INTEGER) least = fmax(least, 1);
    double unit = pow(10, floor(log10(least))), ratio = least / unit;
    double step = unit * (ratio > 5 ? 10 : ratio > 2 ? 5 : ratio > 1 ? 2 : 1);
    if (!isnormal(step) || fmax(-lo, hi) / step > 1e12) return;
    for (int64_t i = (int64_t)ceil(lo / step - 1e-9); (double)i <= hi / step + 1e-9; i++)
        add_value(r, (double)i * step, 14);
}

static void tick_edges(ruler *r, int32_t group_size) {
    const wf_axis *axis = r->axis;
    int spacing = axis->names ? 4 : TICK_SPACING;
    int32_t step = group_size * (int32_t)ceil(spacing / (r->columns_per_bin * group_size) - 1e-9);
    for (int32_t bin = 0; bin < axis->bins + !axis->names; bin += step)
        add_tick(r, bin, axis->names ? axis->names[bin] : NULL,
                 axis->names ? (wf_number_text){""} : wf_edge_text(axis, bin, step));
}

static void draw_line(const wf_page *page, const ruler *r) {
    wf_text_put(page->out, wf_glyph(page, "└", "+"));
    int column = 0;
    for (const tick *t = r->ticks; t < r->ticks + r->count; t++) {
        if (t->column < column) continue;
        wf_page_repeat(page, wf_glyph(page, "─", "-"), t->column - column);
        wf_text_put(page->out, wf_glyph(page, t->column < r->length ? "┬" : "┐", "+"));
        column = t->column + 1;
    }
    wf_page_repeat(page, wf_glyph(page, "─", "-"), r->length - column);
    wf_page_end_line(page);
}

// Numbers are centred on their ticks, and left out where they would touch. Names start at theirs.
static void draw_labels(const wf_page *page, const ruler *r, int origin) {
    for (int i = 0, column = 0; i < r->count; i++) {
        const tick *t = &r->ticks[i];
        int start = origin + t->column, width = (int)strlen(t->number.text);
        if (t->name) {
            width = (i + 1 < r->count ? origin + t[1].column - 1 : page->width) - start;
        } else {
            start = start > width / 2 ? start - width / 2 : 0;
            if (start > page->width - width) start = page->width - width;
        }
        if (column && start <= column) continue;
        wf_page_repeat(page, " ", start - column);
        wf_page_put_left(page, t->name ? t->name : t->number.text, width);
        column = start + width;
    }
    wf_page_end_line(page);
}

void wf_plot_ruler(const wf_figure *figure, const wf_grouping *grouping, int stretch, int margin) {
    const wf_axis *axis = &figure->output->axes[grouping->axis];
    ruler r = {axis, (double)stretch / grouping->size, .length = grouping->count * stretch};
    if (axis->kind == WF_AXIS_LOGARITHMIC) tick_decades(&r);
    if (axis->kind == WF_AXIS_REGULAR || axis->kind == WF_AXIS_INTEGER) tick_multiples(&r);
    if (r.count < 2) {
        r.count = 0;
        tick_edges(&r, grouping->size);
    }
    wf_page_repeat(figure->page, " ", margin);
    draw_line(figure->page, &r);
    draw_labels(figure->page, &r, margin + 1);
}
