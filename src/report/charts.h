// charts.h: chooses the charts that show an output with axes.
#ifndef WF_REPORT_CHARTS_H
#define WF_REPORT_CHARTS_H

#include "report/region.h"
#include "report/svg.h"

// `take` gets each chart, which lasts until it returns, and whether a log scale could show it.
typedef struct wf_chart_taker {
    void (*take)(void *context, const wf_chart *, bool can_be_log);
    void *context;
    bool tips;
} wf_chart_taker;

wf_status wf_charts_of(const wf_figure *, const wf_chart_taker *, wf_error *err);

#endif
