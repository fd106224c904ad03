// svg.h: draws a chart as SVG, from a description. Leave out any field that you do not need:
//
//     wf_series times = {WF_SERIES_BARS, .count = 3, .x = seconds};
//     wf_svg_chart(&(wf_chart){"Schedules", .x.label = "seconds", .y = {.names = names, .count =
//     3},
//                              .series = &times, .series_count = 1}, &text);
//
// All strings stay text. Values that are not finite, or not positive on a log scale, are left out.
// A failed allocation marks the text as failed.
#ifndef WF_REPORT_SVG_H
#define WF_REPORT_SVG_H

#include "base/text.h"

typedef struct wf_chart_axis {
    const char *label;
    bool log;
    double low, high; // if they are equal, the range follows the data
    bool whole;       // ticks fall on whole numbers only
    // An axis of categories, where the i-th is centred on i. Along y the first is at the top.
    const char *const *names;
    int count;
} wf_chart_axis;

typedef enum wf_series_style {
    WF_SERIES_POINTS,
    WF_SERIES_LINE,
    WF_SERIES_STEPS, // a histogram's outline; it needs `edges`
    WF_SERIES_BARS,  // from zero: upright, or level where y has names
    WF_SERIES_STACK, // these two fill each bin from `floor` up to y, and need `edges`
    WF_SERIES_BAND
} wf_series_style;

enum { WF_COLOUR_OF_INK = -1 };

typedef struct wf_series {
    wf_series_style style;
    const char *name; // for the legend
    int count;
    const double *x, *y;  // NULL means 0, 1, 2 …, as an axis of categories needs
    const double *edges;  // in place of x: the count + 1 edges of bins
    const double *errors; // on each side of the value
    // For each value, or NULL: text to write beside it, and text to show under the pointer.
    const char *const *labels, *const *tips;
    int colour; // from 1; by default each series takes the next
    const double *floor;
} wf_series;

// A grid of coloured cells. The z axis is its scale.
typedef struct wf_map {
    int columns, rows;
    const double *x_edges, *y_edges; // NULL along an axis of categories
    const double *values;            // column by column; NaN is left blank
    const char *const *tips;
} wf_map;

typedef struct wf_chart {
    const char *title, *note; // above the frame, on the left and the right
    wf_chart_axis x, y, z;
    const wf_series *series;
    int series_count;
    const wf_map *map;
    const struct wf_chart *below; // a low panel of series, which shares the x axis; or NULL
} wf_chart;

enum { WF_CHART_WIDTH = 640 }; // in pixels

// Appends an <svg> element, which is a whole file too, and returns its height.
int wf_svg_chart(const wf_chart *, wf_text *out);

// Appends one of the same width that lists `count` names with their values.
int wf_svg_list(const char *const *names, const char *const *values, int count, wf_text *out);

#endif
