// svg.c: lays a chart out. Styles are attributes, so that any program shows the file alike.
#include <math.h>

#include "report/markup.h"
#include "report/svg_marks.h"

enum { USUAL_HEIGHT = 440, TALLEST_FRAME = 4000, LINE = 20, KEY_WIDTH = 24, KEY_GAP = 14 };
enum { PANEL = 100 };

static void open_svg(wf_text *out, int height, const char *title) {
    wf_markup(out,
              "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
              "role='img' aria-label='%s' font-family='Helvetica,Arial,Liberation Sans,sans-serif' "
              "font-size='%d' fill='" WF_INK "'>\n<rect width='%d' height='%d' fill='#fff'/>\n",
              WF_CHART_WIDTH, height, WF_CHART_WIDTH, height, title, WF_FONT, WF_CHART_WIDTH,
              height);
}

// Ends a <text> element whose opening tag lacks only its size.
static void put_text(wf_text *out, const char *text, int size, double room) {
    wf_markup(out, " font-size='%d'>", size);
    wf_markup_fitted(out, text, size, room);
    wf_markup(out, "</text>\n");
}

static void settle_ranges(wf_plot_frame *f) {
    const wf_chart *chart = f->chart;
    bool binned = chart->map, labelled = false, level = wf_series_is_level(chart);
    if (chart->map) wf_map_include(f);
    for (int i = 0; i < chart->series_count; i++) {
        wf_series_include(f, i);
        binned |= chart->series[i].edges != NULL;
        labelled |= chart->series[i].labels != NULL;
    }
    double beside = binned ? 0 : 0.05, beyond = chart->map ? 0 : 0.06;
    wf_ruler_settle(level ? &f->y : &f->x, beside, beside);
    wf_ruler_settle(level ? &f->x : &f->y, beyond, labelled ? (level ? 0.36 : 0.12) : 1.5 * beyond);
    wf_ruler_settle(&f->z, 0, 0);
}

// The legend runs in lines above the frame, where it hides nothing. Returns their height.
static int run_legend(const wf_plot_frame *f, double top, bool draw) {
    int lines = 0;
    double x = f->x.from, room = f->x.to - f->x.from - KEY_WIDTH;
    for (int i = 0; i < f->chart->series_count; i++) {
        const char *name = f->chart->series[i].name;
        if (!name) continue;
        double width = KEY_WIDTH + fmin(wf_markup_width(name, WF_SMALL_FONT), room);
        if (!lines || x + width > f->x.to) {
            lines++;
            x = f->x.from;
        }
        double y = top + (lines - 0.5) * LINE;
        if (draw) {
            wf_series_draw_key(f, i, x, y);
            wf_markup(f->out, "<text x='%f' y='%f'", x + KEY_WIDTH, y + 4);
            put_text(f->out, name, WF_SMALL_FONT, room);
        }
        x += width + KEY_GAP;
    }
    return lines * LINE;
}

static void draw_heading(const wf_plot_frame *f) {
    const wf_chart *chart = f->chart;
    double room = WF_CHART_WIDTH - 16 - f->x.from;
    if (chart->title) {
        wf_markup(f->out, "<text x='%f' y='24' font-weight='bold'", f->x.from);
        put_text(f->out, chart->title, WF_LARGE_FONT, room / 1.08);
        room -= 1.08 * wf_markup_width(chart->title, WF_LARGE_FONT) + 8;
    }
    if (!chart->note || room < 40) return;
    wf_markup(f->out, "<text x='%d' y='24' text-anchor='end' fill='" WF_FAINT_INK "'",
              WF_CHART_WIDTH - 16);
    put_text(f->out, chart->note, WF_SMALL_FONT, room);
}

static void draw_upright_label(const wf_plot_frame *f, const char *label, double x) {
    if (!label) return;
    wf_markup(f->out, "<text transform='translate(%f %f)rotate(-90)' text-anchor='end'", x,
              f->z.to);
    put_text(f->out, label, WF_LARGE_FONT, f->z.from - f->z.to + 30);
}

static void draw_frame(const wf_plot_frame *f, int height) {
    const wf_chart *chart = f->chart;
    double left = f->x.from, right = f->x.to, top = f->z.to, bottom = f->z.from;
    wf_markup(f->out,
              "<path class='frame' fill='none' stroke='" WF_INK "' d='M%f %fH%fV%fH%fz'/>\n", left,
              top, right, bottom, left);
    wf_ruler_draw(&f->x, bottom, top, true, f->out);
    wf_ruler_draw(&f->y, left, right, true, f->out);
    if (chart->x.label && !chart->below) {
        wf_markup(f->out, "<text x='%f' y='%d' text-anchor='end'", right, height - 12);
        put_text(f->out, chart->x.label, WF_LARGE_FONT, right - 8);
    }
    draw_upright_label(f, chart->y.label, 20);
    if (!chart->map) return;
    wf_map_draw_scale(f, right + 12, right + 28);
    draw_upright_label(f, chart->z.label, WF_CHART_WIDTH - 10);
}

// Gives the rulers their pixels, and returns the chart's height. The z ruler spans the frame's.
static int lay_out(wf_plot_frame *f, int heading) {
    const wf_chart *chart = f->chart;
    double scale = chart->map ? 28 + wf_ruler_depth(&f->z) + (chart->z.label ? 26 : 6) : 22;
    f->x.from = round(wf_ruler_depth(&f->y) + (chart->y.label ? 30 : 12)) + 0.5;
    f->x.to = round(WF_CHART_WIDTH - scale) - 0.5;
    if (chart->below) f->x.from = fmax(f->x.from, 70.5);
    int top = heading + run_legend(f, 0, false) + 2;
    int foot = (int)wf_ruler_depth(&f->x) + (chart->x.label ? 30 : 10);
    double frame = fmax(USUAL_HEIGHT - top - foot, 300);
    if (chart->y.names) {
        double needed = (f->y.high - f->y.low) * (chart->map ? 16 : 12 + 16 * chart->series_count);
        frame = fmin(fmax(needed, chart->map ? frame : 40), TALLEST_FRAME);
    }
    frame = round(frame);
    f->z.to = top + 0.5;
    f->z.from = f->z.to + frame;
    f->y.from = chart->y.names ? f->z.to : f->z.from;
    f->y.to = chart->y.names ? f->z.from : f->z.to;
    return top + (int)frame + foot;
}

// The panel starts where the chart's label would have been, and takes that along.
static void draw_panel(const wf_plot_frame *above, int height) {
    const wf_chart *chart = above->chart->below;
    double top = round(above->z.from + wf_ruler_depth(&above->x)) + 8.5;
    wf_ruler y = {&chart->y, true, .from = top + PANEL, .to = top};
    wf_ruler_settle(&y, 0, 0);
    wf_plot_frame f = {chart, above->x, y, y, above->out};
    wf_markup(f.out, "<path class='unity' stroke='" WF_FAINT_INK "' d='M%f %fH%f'/>\n", f.x.from,
              wf_ruler_pixel(&y, 1), f.x.to);
    for (int i = 0; i < chart->series_count; i++) wf_series_draw(&f, i);
    draw_frame(&f, height);
}

int wf_svg_chart(const wf_chart *chart, wf_text *out) {
    wf_plot_frame f = {chart,
                       {.axis = &chart->x},
                       {.axis = &chart->y, .upright = true},
                       {.axis = &chart->z, .upright = true},
                       out};
    settle_ranges(&f);
    int heading = chart->title || chart->note ? 32 : 12, height = lay_out(&f, heading);
    if (chart->below) height += PANEL + 8 + (int)wf_ruler_depth(&f.x);
    open_svg(out, height, chart->title ? chart->title : "chart");
    draw_heading(&f);
    run_legend(&f, heading - 2, true);
    if (chart->map) wf_map_draw(&f);
    for (int i = 0; i < chart->series_count; i++) wf_series_draw(&f, i);
    draw_frame(&f, height);
    if (chart->below) draw_panel(&f, height);
    wf_markup(out, "</svg>\n");
    return height;
}

int wf_svg_list(const char *const *names, const char *const *values, int count, wf_text *out) {
    int height = count * LINE + 24;
    double width = 0;
    for (int i = 0; i < count; i++) width = fmax(width, 1.08 * wf_markup_width(names[i], WF_FONT));
    width = fmin(width, 220);
    open_svg(out, height, "values");
    for (int i = 0; i < count; i++) {
        wf_markup(out, "<text x='16' y='%d' font-weight='bold'", 26 + i * LINE);
        put_text(out, names[i], WF_FONT, width / 1.08);
        wf_markup(out, "<text x='%f' y='%d'", width + 32, 26 + i * LINE);
        put_text(out, values[i], WF_FONT, WF_CHART_WIDTH - width - 40);
    }
    wf_markup(out, "</svg>\n");
    return height;
}
