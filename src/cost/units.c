// units.c: rounds estimates for people.
#include "cost/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double three_digits(double value) {
    if (!isfinite(value) || value < 0.0005) return value > 0 && isfinite(value) ? 0 : value;
    double places = fmin(2 - floor(log10(value)), 3), scale = pow(10, fabs(places));
    return places >= 0 ? round(value * scale) / scale : round(value / scale) * scale;
}

// Values from `large` up get a prefix.
static wf_number_text spell(double value, double large, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    value = three_digits(value);
    for (; value >= (prefix ? 1000 : large) && prefix + 1 < WF_COUNT_OF(prefixes); prefix++)
        value /= 1000;
    wf_number_text out = wf_format_double(three_digits(value));
    size_t size = strlen(out.text);
    if (prefix || *unit)
        snprintf(out.text + size, sizeof out.text - size, " %s%s", prefixes[prefix], unit);
    return out;
}

wf_number_text wf_spell_amount(double value) { return spell(value, 1e5, ""); }

wf_number_text wf_spell_bytes(double value) { return spell(value, 1000, "B"); }
