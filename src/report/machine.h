// machine.h: a machine's devices, and what a probe found, as text, as JSON and as a page.
#ifndef WF_REPORT_MACHINE_H
#define WF_REPORT_MACHINE_H

#include "cost/probe/machine.h"

// Each appends to the text, and marks it as failed if memory runs out.
void wf_report_machine_text(const wf_machine *, wf_text *out);
void wf_report_machine_json(const wf_machine *, wf_text *out);
void wf_report_machine_html(const wf_machine *, wf_text *out);

// What the three share.

// Takes one line about a device.
typedef struct wf_line_taker {
    void (*take)(void *context, const char *label, const char *text);
    void *context;
} wf_line_taker;

// What the probe found if there was one, and otherwise what the device is.
void wf_tell_of_listing(const wf_listing *, const wf_line_taker *);

typedef struct wf_curve_words {
    const char *key, *x_key, *y_key; // in JSON
    const char *title, *x_label, *y_label, *caption;
    double scale; // from y to the label's unit
} wf_curve_words;

const wf_curve_words *wf_words_of_curve(wf_curve_id);

#endif
