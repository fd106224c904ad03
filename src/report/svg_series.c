// svg_series.c: points, lines, histograms and bars, with their errors, labels and tips.
#include <math.h>

#include "report/markup.h"
#include "report/svg_marks.h"

// Matthew Petroff's ten colours, which readers with colour blindness can tell apart.
static const char *const colours[] = {"#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#717581",
                                      "#a96b59", "#e76300", "#b9ac70", "#92dadd", "#94a4a2"};

// A series, seen as values at places. The values run along y, unless they are `level`.
typedef struct view {
    const wf_series *series;
    const wf_ruler *places, *values;
    bool level;
    int index, of; // among the chart's series
    const char *colour;
    wf_text *out;
} view;

static view view_of(const wf_plot_frame *f, int index) {
    const wf_series *series = &f->chart->series[index];
    bool level = wf_series_is_level(f->chart);
    size_t colour = (size_t)(series->colour > 0 ? series->colour - 1 : index);
    return (view){series,
                  level ? &f->y : &f->x,
                  level ? &f->x : &f->y,
                  level,
                  index,
                  f->chart->series_count,
                  series->colour == WF_COLOUR_OF_INK ? WF_INK
                                                     : colours[colour % WF_COUNT_OF(colours)],
                  f->out};
}

static double value_at(const view *v, int i) {
    const double *values = v->level ? v->series->x : v->series->y;
    return values ? values[i] : i;
}

static double place_at(const view *v, int i) {
    const double *places = v->level ? v->series->y : v->series->x;
    return places ? places[i] : i;
}

static double error_at(const view *v, int i) {
    return v->series->errors && v->series->errors[i] > 0 ? v->series->errors[i] : 0;
}

void wf_series_include(wf_plot_frame *f, int series) {
    view v = view_of(f, series);
    const wf_series *s = v.series;
    wf_ruler *places = v.level ? &f->y : &f->x, *values = v.level ? &f->x : &f->y;
    for (int i = 0; i < s->count; i++) {
        double value = value_at(&v, i), error = error_at(&v, i);
        wf_ruler_include(places, s->edges ? s->edges[i] : place_at(&v, i));
        if (s->edges) wf_ruler_include(places, s->edges[i + 1]);
        if (!wf_ruler_shows(values, value)) continue;
        wf_ruler_include(values, value + error);
        wf_ruler_include(values,
                         values->axis->log ? fmax(value - error, value / 2) : value - error);
        wf_ruler_include(values, value);
    }
    if (s->style == WF_SERIES_STEPS || s->style == WF_SERIES_BARS || s->style == WF_SERIES_STACK)
        wf_ruler_include(values, 0);
}

// In pixels: the stretch of its axis that a value has, and where the value is.
typedef struct spot {
    bool shown;
    double begin, end, middle, value;
} spot;

static spot spot_at(const view *v, int i) {
    const wf_series *s = v->series;
    spot p = {.shown = wf_ruler_shows(v->values, value_at(v, i)),
              .value = wf_ruler_pixel(v->values, value_at(v, i))};
    if (s->edges) {
        p.begin = wf_ruler_pixel(v->places, s->edges[i]);
        p.end = wf_ruler_pixel(v->places, s->edges[i + 1]);
    } else if (v->places->axis->names) { // the series share each category's room
        double width = 0.76 / v->of, begin = place_at(v, i) - 0.38 + width * v->index;
        p.begin = wf_ruler_pixel(v->places, begin);
        p.end = wf_ruler_pixel(v->places, begin + width);
    } else {
        p.shown &= wf_ruler_shows(v->places, place_at(v, i));
        p.begin = wf_ruler_pixel(v->places, place_at(v, i)) - 5;
        p.end = p.begin + 10;
    }
    p.middle = (p.begin + p.end) / 2;
    return p;
}

static void step(const view *v, const char *command, double place, double value) {
    wf_markup(v->out, "%s%f %f", command, v->level ? value : place, v->level ? place : value);
}

static void box(const view *v, double begin, double end, double low, double high) {
    step(v, "M", begin, low);
    step(v, "L", begin, high);
    step(v, " ", end, high);
    step(v, " ", end, low);
    wf_markup(v->out, "z");
}

static void trace_steps(const view *v) {
    double zero = wf_ruler_pixel(v->values, 0);
    for (int i = 0; i < v->series->count; i++) {
        spot p = spot_at(v, i);
        if (i == 0) step(v, "M", p.begin, zero);
        wf_markup(v->out, v->level ? "H%fV%f" : "V%fH%f", p.shown ? p.value : zero, p.end);
    }
    if (v->series->count) wf_markup(v->out, v->level ? "H%f" : "V%f", zero);
}

static void trace(const view *v) {
    bool joined = false;
    for (int i = 0; i < v->series->count; i++) {
        spot p = spot_at(v, i);
        if (!p.shown) {
            joined = false;
        } else if (v->series->floor) {
            box(v, p.begin, p.end, wf_ruler_pixel(v->values, v->series->floor[i]), p.value);
        } else if (v->series->style == WF_SERIES_BARS) {
            box(v, p.begin, p.end, wf_ruler_pixel(v->values, 0), p.value);
        } else {
            step(v, joined ? "L" : "M", p.middle, p.value);
            if (!joined) wf_markup(v->out, "h0"); // which a round cap makes a dot
            joined = v->series->style == WF_SERIES_LINE;
        }
    }
}

// Opens a path in the series' style, up to its data.
static void open_path(const view *v) {
    wf_markup(v->out, "<path class='series' stroke='%s' ", v->series->floor ? "none" : v->colour);
    switch (v->series->style) {
    case WF_SERIES_POINTS:
        wf_markup(v->out, "fill='none' stroke-linecap='round' stroke-width='%d'",
                  v->series->count > 120 ? 3 : 6);
        break;
    case WF_SERIES_LINE:
        wf_markup(v->out, "fill='none' stroke-linecap='round' stroke-linejoin='round' "
                          "stroke-width='2'");
        break;
    case WF_SERIES_STEPS:
        wf_markup(v->out, "fill='%s' fill-opacity='.22' stroke-width='1.4'",
                  v->of == 1 ? v->colour : "none");
        break;
    case WF_SERIES_STACK: wf_markup(v->out, "fill='%s'", v->colour); break;
    case WF_SERIES_BAND: wf_markup(v->out, "fill='%s' fill-opacity='.25'", v->colour); break;
    case WF_SERIES_BARS: wf_markup(v->out, "fill='%s' fill-opacity='.6'", v->colour);
    }
    wf_markup(v->out, " d='");
}

static void draw_errors(const view *v) {
    const wf_series *s = v->series;
    bool is_dark = s->style == WF_SERIES_BARS || (s->style == WF_SERIES_STEPS && v->of == 1);
    wf_markup(v->out, "<path class='errors' fill='none' stroke='%s' stroke-opacity='%s' d='",
              is_dark ? WF_INK : v->colour, is_dark && s->count > 120 ? ".5" : ".9");
    for (int i = 0; i < s->count; i++) {
        spot p = spot_at(v, i);
        if (p.shown && error_at(v, i) > 0) {
            step(v, "M", p.middle, wf_ruler_pixel(v->values, value_at(v, i) - error_at(v, i)));
            step(v, "L", p.middle, wf_ruler_pixel(v->values, value_at(v, i) + error_at(v, i)));
        }
        if (p.shown && s->edges && s->style == WF_SERIES_POINTS) {
            step(v, "M", p.begin, p.value);
            step(v, "L", p.end, p.value);
        }
    }
    wf_markup(v->out, "'/>\n");
}

static void draw_label(const view *v, int i) {
    const char *label = v->series->labels[i];
    spot p = spot_at(v, i);
    bool is_bar = v->series->style == WF_SERIES_BARS;
    if (!label || (!p.shown && !is_bar)) return;
    double reach = fmax(value_at(v, i) + error_at(v, i), is_bar ? 0 : -INFINITY);
    double top = wf_ruler_pixel(v->values, reach), half = wf_markup_width(label, WF_SMALL_FONT) / 2;
    const wf_ruler *across = v->level ? v->values : v->places;
    double x = v->level ? top + 7 + half : p.middle;
    wf_markup(v->out, "<text x='%f' y='%f' font-size='%d' text-anchor='middle'>%s</text>",
              fmax(fmin(x, across->to - half - 3), across->from + half + 3),
              v->level ? p.middle + 4 : top - 7, WF_SMALL_FONT, label);
}

static void draw_tip(const view *v, int i) {
    spot p = spot_at(v, i);
    bool is_strip = v->series->edges || v->places->axis->names;
    if (!v->series->tips[i] || (!p.shown && !is_strip)) return;
    wf_markup(v->out, "<path class='tip' fill-opacity='0' d='");
    box(v, p.begin, p.end, is_strip ? v->values->from : p.value - 5,
        is_strip ? v->values->to : p.value + 5);
    wf_markup(v->out, "'><title>%s</title></path>", v->series->tips[i]);
}

void wf_series_draw(const wf_plot_frame *f, int series) {
    view v = view_of(f, series);
    open_path(&v);
    (v.series->style == WF_SERIES_STEPS ? trace_steps : trace)(&v);
    wf_markup(v.out, "'/>\n");
    if (v.series->errors || v.series->edges) draw_errors(&v);
    for (int i = 0; i < v.series->count; i++) {
        if (v.series->labels) draw_label(&v, i);
        if (v.series->tips) draw_tip(&v, i);
    }
}

void wf_series_draw_key(const wf_plot_frame *f, int series, double x, double y) {
    view v = view_of(f, series);
    open_path(&v);
    switch (v.series->style) {
    case WF_SERIES_POINTS: wf_markup(v.out, "M%f %fh0'/>", x + 9, y); break;
    case WF_SERIES_LINE: wf_markup(v.out, "M%f %fh18'/>", x, y); break;
    default: wf_markup(v.out, "M%f %fh18v10h-18z'/>", x, y - 5);
    }
}
