// svg_map.c: a grid of coloured cells, and the scale beside it.
#include <math.h>

#include "report/markup.h"
#include "report/svg_marks.h"

enum { SHADES = 64 };

// Opens a path in one shade of viridis, up to its data.
static void open_shade(wf_text *out, int shade) {
    static const unsigned char stops[][3] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                                             {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                                             {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
    size_t spans = WF_COUNT_OF(stops) - 1;
    double at = (shade + 0.5) / SHADES * (double)spans, part = at - floor(at);
    wf_text_put(out, "<path fill='#");
    for (int i = 0; i < 3; i++)
        wf_text_printf(out, "%02lx",
                       lround(stops[(int)at][i] * (1 - part) + stops[(int)at + 1][i] * part));
    wf_text_put(out, "' d='");
}

static double edge_at(const double *edges, int i) { return edges ? edges[i] : i - 0.5; }

void wf_map_include(wf_plot_frame *f) {
    const wf_map *map = f->chart->map;
    for (int i = 0; i <= map->columns; i++) wf_ruler_include(&f->x, edge_at(map->x_edges, i));
    for (int i = 0; i <= map->rows; i++) wf_ruler_include(&f->y, edge_at(map->y_edges, i));
    for (int i = 0; i < map->columns * map->rows; i++) wf_ruler_include(&f->z, map->values[i]);
}

static int shade_of(const wf_plot_frame *f, double value) {
    if (!wf_ruler_shows(&f->z, value)) return -1;
    return (int)fmin(fmax(wf_ruler_fraction(&f->z, value) * SHADES, 0), SHADES - 1);
}

// Outlines some rows of one column.
static void trace_cells(const wf_plot_frame *f, int column, int begin, int end, wf_text *out) {
    const wf_map *map = f->chart->map;
    double left = wf_ruler_pixel(&f->x, edge_at(map->x_edges, column));
    wf_markup(out, "M%f %fH%fV%fH%fz", left, wf_ruler_pixel(&f->y, edge_at(map->y_edges, begin)),
              wf_ruler_pixel(&f->x, edge_at(map->x_edges, column + 1)),
              wf_ruler_pixel(&f->y, edge_at(map->y_edges, end)), left);
}

// One path for each shade keeps the file small, and quick to show.
void wf_map_draw(const wf_plot_frame *f) {
    const wf_map *map = f->chart->map;
    wf_text paths[SHADES] = {0};
    for (int column = 0; column < map->columns; column++) {
        const double *values = map->values + column * map->rows;
        for (int begin = 0, end = 0; begin < map->rows; begin = end) {
            int shade = shade_of(f, values[end++]);
            while (end < map->rows && shade_of(f, values[end]) == shade) end++;
            if (shade >= 0) trace_cells(f, column, begin, end, &paths[shade]);
        }
    }
    wf_markup(f->out, "<g class='map' shape-rendering='crispEdges'>");
    for (int shade = 0; shade < SHADES; shade++) {
        if (paths[shade].size) {
            open_shade(f->out, shade);
            wf_text_printf(f->out, "%s'/>\n", paths[shade].data);
        }
        f->out->failed |= paths[shade].failed;
        wf_text_release(&paths[shade]);
    }
    wf_markup(f->out, "</g>");
    for (int i = 0; map->tips && i < map->columns * map->rows; i++) {
        if (!map->tips[i]) continue;
        wf_markup(f->out, "<path class='tip' fill-opacity='0' d='");
        trace_cells(f, i / map->rows, i % map->rows, i % map->rows + 1, f->out);
        wf_markup(f->out, "'><title>%s</title></path>", map->tips[i]);
    }
}

void wf_map_draw_scale(const wf_plot_frame *f, double left, double right) {
    double pitch = (f->z.to - f->z.from) / SHADES;
    wf_markup(f->out, "<g shape-rendering='crispEdges'>");
    for (int shade = 0; shade < SHADES; shade++) {
        open_shade(f->out, shade);
        wf_markup(f->out, "M%f %fH%fV%fH%fz'/>", left, f->z.from + shade * pitch, right,
                  f->z.from + (shade + 1) * pitch, left);
    }
    wf_markup(f->out, "</g><path fill='none' stroke='" WF_INK "' d='M%f %fH%fV%fH%fz'/>\n", left,
              f->z.from, right, f->z.to, left);
    wf_ruler_draw(&f->z, right, left, false, f->out);
}
