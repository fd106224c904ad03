// explain.h: an explanation as text, as JSON and as a page with plots.
#ifndef WF_REPORT_EXPLAIN_H
#define WF_REPORT_EXPLAIN_H

#include "base/units.h"
#include "cost/explanation.h"

// Each appends to the text, and marks it as failed if memory runs out.
void wf_report_explanation_text(const wf_explanation *, wf_text *out);
void wf_report_explanation_json(const wf_explanation *, wf_text *out);
void wf_report_explanation_html(const wf_explanation *, wf_text *out);

// What the three share. Each of these appends a few sentences.
typedef void wf_teller(const wf_explanation *, wf_text *out);
wf_teller wf_tell_of_job, wf_tell_of_trace, wf_tell_of_bottleneck, wf_tell_of_roofline;

extern const char wf_line_legend[], wf_array_legend[];

const char *wf_array_kind_name(wf_array_kind);
wf_number_text wf_spell_share(double); // "12%"

// The line's number, after its file's name if that is not the kernel's own.
wf_error wf_spell_line(const wf_explanation *, const wf_line_cost *);

#endif
