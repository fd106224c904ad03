// tuning.h: what a search found, as text, as JSON and as a page with plots.
#ifndef WF_REPORT_TUNING_H
#define WF_REPORT_TUNING_H

#include "base/units.h"
#include "plan/tuning.h"

// Each appends to the text, and marks it as failed if memory runs out.
void wf_report_tuning_text(const wf_tuning *, wf_text *out);
void wf_report_tuning_json(const wf_tuning *, wf_text *out);
void wf_report_tuning_html(const wf_tuning *, wf_text *out);

// What the three share.

// How many times faster a class makes the plainest schedule, and the winner. NaN if it is unknown.
static inline double wf_gain_alone(const wf_tuning *tuning, const wf_contribution *c) {
    return tuning->plainest_seconds / c->alone;
}

static inline double wf_gain_combined(const wf_tuning *tuning, const wf_contribution *c) {
    return c->without / tuning->winner_seconds;
}

wf_number_text wf_spell_gain(double factor); // "1.25x", or "-" for NaN

// Each appends a few sentences: on the search, and on what became of its winner.
void wf_tell_of_search(const wf_tuning *, wf_text *out);
void wf_tell_of_winner(const wf_tuning *, wf_text *out);

#endif
