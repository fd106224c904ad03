// units.h: estimates as people read them: to three digits, and the same in every locale.
#ifndef WF_COST_UNITS_H
#define WF_COST_UNITS_H

#include "base/text.h"

wf_number_text wf_spell_amount(double); // "0.125", "12.5", "1250", "12.5 M"
wf_number_text wf_spell_bytes(double);  // "48 B", "1.25 MB"

#endif
