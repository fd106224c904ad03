// report.h: a whole result in each format for people.
#ifndef WF_REPORT_REPORT_H
#define WF_REPORT_REPORT_H

#include "result/result.h"

typedef struct wf_report_style {
    int width;    // in columns; 0 means 80
    bool unicode; // false keeps to ASCII
} wf_report_style;

// Appends every output, with a plot for those that have axes, and then the number of events, the
// time, the devices and the digest. Control characters in names are shown as escapes.
wf_status wf_report_text(const wf_result *, const wf_report_style *, wf_text *out, wf_error *err);

// Appends one picture of every output: a chart for those with axes, and a list of the others.
wf_status wf_report_svg(const wf_result *, wf_text *out, wf_error *err);

// The same for one output, or with -1 for all.
wf_status wf_report_svg_of(const wf_result *, int output, wf_text *out, wf_error *err);

// Appends a page with the same, and with what made the result.
wf_status wf_report_html(const wf_result *, wf_text *out, wf_error *err);

#endif
