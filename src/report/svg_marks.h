// svg_marks.h: draws a chart's data inside its frame.
#ifndef WF_REPORT_SVG_MARKS_H
#define WF_REPORT_SVG_MARKS_H

#include "report/svg_axis.h"

typedef struct wf_plot_frame {
    const wf_chart *chart;
    wf_ruler x, y, z;
    wf_text *out;
} wf_plot_frame;

// svg_series.c

static inline bool wf_series_is_level(const wf_chart *chart) { return chart->y.names; }
void wf_series_include(wf_plot_frame *, int series);
void wf_series_draw(const wf_plot_frame *, int series);
void wf_series_draw_key(const wf_plot_frame *, int series, double x, double y); // 18 pixels wide

// svg_map.c

void wf_map_include(wf_plot_frame *);
void wf_map_draw(const wf_plot_frame *);
void wf_map_draw_scale(const wf_plot_frame *, double left, double right);

#endif
