// report.h: results as text for a terminal, and rows as CSV.
#ifndef WF_REPORT_REPORT_H
#define WF_REPORT_REPORT_H

#include "fold/result.h"

typedef struct wf_report_style {
    int width;    // in columns; 0 means 80
    bool unicode; // false keeps to ASCII
} wf_report_style;

// Appends every output, with a plot for those that have axes, and then the number of events, the
// time, the devices and the digest. Control characters in names are shown as escapes.
wf_status wf_report_text(const wf_result *, const wf_report_style *, wf_text *out, wf_error *err);

// Appends the line that names the columns of a rows output: `x`, and `cov[0][1]` for an array.
wf_status wf_report_csv_header(const wf_output *, wf_text *out, wf_error *err);

// Appends a line for each of the settled rows. Every number reads back as the same value.
wf_status wf_report_csv_rows(const wf_output *, const wf_rows *, wf_text *out, wf_error *err);

#endif
