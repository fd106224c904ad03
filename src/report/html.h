// html.h: writes a page that stands alone: one style, no scripts, and nothing to fetch.
//
// All strings stay text. A failed allocation marks the text as failed, so check it once, at the
// end.
#ifndef WF_REPORT_HTML_H
#define WF_REPORT_HTML_H

#include "report/svg.h"

// The subtitle may be NULL.
void wf_html_begin(wf_text *out, const char *title, const char *subtitle);
void wf_html_end(wf_text *out);

void wf_html_heading(wf_text *out, const char *text);
void wf_html_paragraph(wf_text *out, const char *text);
void wf_html_code(wf_text *out, const char *text); // keeps its lines and spaces

// Charts that follow one another stand side by side where there is room. With `switchable` the
// reader can turn the scale of the values between linear and log. The caption may be NULL.
void wf_html_chart(wf_text *out, const wf_chart *, bool switchable, const char *caption);

// A table has a letter for each column: 'l' for text, 'r' for numbers, 'c' for code. Its cells are
// given one at a time, row by row. The headings may be NULL.
typedef struct wf_html_table {
    wf_text *out;
    const char *columns;
    int column; // of the next cell
} wf_html_table;

wf_html_table wf_html_table_begin(wf_text *out, const char *columns, const char *const *headings);
void wf_html_cell(wf_html_table *, const char *format, ...) WF_PRINTF(2, 3);
void wf_html_table_end(wf_html_table *);

#endif
