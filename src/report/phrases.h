// phrases.h: the phrases that the text, the picture and the page share. Names in them are not
// escaped.
#ifndef WF_REPORT_PHRASES_H
#define WF_REPORT_PHRASES_H

#include "report/region.h"

void wf_say_value(const wf_figure *); // of an output without axes, on the figure's page
void wf_say_contents(const wf_figure *, wf_text *out); // of one with axes: its kind, bins and total
void wf_say_run(const wf_result *, wf_text *out);      // the events, the time and the devices

// These append nothing unless some fills had a NaN coordinate, or the result is not simply that of
// a whole job.
void wf_say_nans(const wf_figure *, wf_text *out);
void wf_say_standing(const wf_page *, const wf_result *, wf_text *out);

#endif
