// map.c: draws outputs of several axes: two as a shaded map, and more as projections.
#include <math.h>
#include <stdlib.h>

#include "report/plot.h"

enum { MOST_ROWS = 20, SHADES = 4, WIDEST_CELL = 12, WIDEST_LABEL = 22 };

static const char *shade_glyph(const wf_page *page, int shade) {
    static const char *const blocks[SHADES] = {"░", "▒", "▓", "█"};
    static const char *const letters[SHADES] = {".", ":", "+", "#"};
    return wf_glyph(page, blocks[shade], letters[shade]);
}

static const char *region_glyph(const wf_page *page, const wf_scale *scale,
                                const wf_region *region) {
    if (!region->filled) return " ";
    if (!isfinite(region->value)) return "?";
    int shade = (int)ceil(wf_scale_fraction(scale, region->value) * SHADES) - 1;
    return shade_glyph(page, shade > 0 ? shade : 0);
}

// A row's category, or its lower edge. It borrows *number.
static const char *row_label(const wf_axis *axis, const wf_grouping *rows, int row,
                             wf_number_text *number) {
    if (axis->names) return axis->names[row * rows->size];
    *number = wf_edge_text(axis, row * rows->size, rows->size);
    return number->text;
}

static void put_legend(const wf_figure *figure, const wf_scale *scale, const wf_grouping *columns,
                       const wf_grouping *rows) {
    wf_text legend = {0};
    for (int shade = 0; shade < SHADES; shade++) {
        double part = (shade + 1.0) / SHADES, top = scale->low * (1 - part) + scale->high * part;
        int digits = wf_digits_for(top, scale->high - scale->low);
        wf_text_printf(&legend, "%s%s up to %s", shade ? ", " : "",
                       shade_glyph(figure->page, shade), wf_brief(top, digits).text);
        if (scale->low == scale->high) break;
    }
    if (columns->size > 1 || rows->size > 1)
        wf_text_printf(&legend, "; %d by %d bins to a cell", (int)columns->size, (int)rows->size);
    if (columns->axis) wf_text_put(&legend, "; the first axis runs down");
    wf_page_put_paragraph(figure->page, &legend, WF_PLOT_INDENT, WF_PLOT_INDENT);
}

void wf_plot_map(const wf_figure *figure) {
    const wf_page *page = figure->page;
    const wf_output *output = figure->output;
    // Names read best down the side.
    int across = output->axes[0].names && !output->axes[1].names;
    const wf_axis *side = &output->axes[!across];
    wf_grouping rows = wf_group_bins(output, !across, side->names ? 3 * MOST_ROWS : MOST_ROWS);
    wf_number_text number;
    int labels = 1;
    for (int row = 0; row < rows.count; row++) {
        int width = wf_page_measure(page, row_label(side, &rows, row, &number));
        if (width > labels) labels = width < WIDEST_LABEL ? width : WIDEST_LABEL;
    }
    int margin = WF_PLOT_INDENT + labels + 1, room = page->width - margin - 3;
    wf_grouping columns = wf_group_bins(output, across, room);
    int stretch = room / columns.count < WIDEST_CELL ? room / columns.count : WIDEST_CELL;

    int count = rows.count * columns.count;
    wf_region *regions = calloc((size_t)count, sizeof *regions);
    page->out->failed |= !regions;
    if (!regions) return;
    for (int i = 0; i < count; i++) {
        wf_box box;
        wf_box_select(&box, output, &rows, i / columns.count);
        wf_box_select(&box, output, &columns, i % columns.count);
        regions[i] = wf_region_of(figure, &box);
    }
    wf_scale scale = wf_scale_of(figure, regions, count);
    for (int line = 0; line < rows.count; line++) {
        int row = side->names ? line : rows.count - 1 - line;
        wf_page_repeat(page, " ", WF_PLOT_INDENT);
        wf_page_put_right(page, row_label(side, &rows, row, &number), labels);
        wf_text_put(page->out, wf_glyph(page, " ┤", " |"));
        for (int i = row * columns.count; i < (row + 1) * columns.count; i++)
            wf_page_repeat(page, region_glyph(page, &scale, &regions[i]), stretch);
        wf_page_end_line(page);
    }
    free(regions);
    wf_plot_ruler(figure, &columns, stretch, margin);
    put_legend(figure, &scale, &columns, &rows);
}

void wf_plot_projections(const wf_figure *figure) {
    const wf_page *page = figure->page;
    const wf_output *output = figure->output;
    int labels = page->width / 4 < 16 ? page->width / 4 : 16;
    int room = page->width - WF_PLOT_INDENT - labels - 3;
    for (int axis = 0; axis < output->axis_count; axis++) {
        wf_grouping grouping = wf_group_bins(output, axis, room);
        wf_region regions[WF_PAGE_WIDEST];
        wf_box box = wf_box_of_bins(output);
        for (int i = 0; i < grouping.count; i++) {
            wf_box_select(&box, output, &grouping, i);
            regions[i] = wf_region_of(figure, &box);
        }
        wf_scale scale = wf_scale_of(figure, regions, grouping.count);
        char unlabelled[] = "axis 1";
        unlabelled[5] = (char)('1' + axis);
        wf_page_repeat(page, " ", WF_PLOT_INDENT);
        const char *label = output->axes[axis].label;
        wf_page_put_left(page, label ? label : unlabelled, labels);
        wf_text_put(page->out, wf_glyph(page, " │", " |"));
        for (int i = 0; i < grouping.count; i++) {
            int eighths = 1 + (int)lround(wf_scale_fraction(&scale, regions[i].value) * 7);
            const char *glyph = wf_plot_eighths(page, regions[i].filled ? eighths : 0);
            wf_page_repeat(page, isfinite(regions[i].value) ? glyph : "?", room / grouping.count);
        }
        wf_text_put(page->out, wf_glyph(page, "│\n", "|\n"));
    }
}
