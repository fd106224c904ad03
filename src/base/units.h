// units.h: amounts as people read them: to three digits, and the same in every locale.
#ifndef WF_BASE_UNITS_H
#define WF_BASE_UNITS_H

#include "base/text.h"

wf_number_text wf_spell_amount(double);               // "0.125", "12.5", "1250", "12.5 M"
wf_number_text wf_spell_in(double, const char *unit); // "48 B", "1.25 MB/s"
wf_number_text wf_spell_capacity(double bytes);       // "48 KiB"
wf_number_text wf_spell_duration(double seconds);     // "1.25 ns"

static inline wf_number_text wf_spell_bytes(double bytes) { return wf_spell_in(bytes, "B"); }

#endif
