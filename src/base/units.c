// units.c: rounds amounts for people.
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double three_digits(double value) {
    if (!isfinite(value) || value < 0.0005) return value > 0 && isfinite(value) ? 0 : value;
    double places = fmin(2 - floor(log10(value)), 3), scale = pow(10, fabs(places));
    return places >= 0 ? round(value * scale) / scale : round(value / scale) * scale;
}

static const char *const decimal[] = {"", "k", "M", "G", "T", "P", "E", NULL};

// Values from `large` up move on from the first prefix, each of which is `step` times the last.
static wf_number_text spell(double value, double large, double step, const char *const *prefix,
                            const char *unit) {
    while (three_digits(value) >= large && prefix[1]) {
        value /= step;
        large = 1000;
        prefix++;
    }
    wf_number_text out = wf_format_double(three_digits(value));
    size_t size = strlen(out.text);
    if (**prefix || *unit)
        snprintf(out.text + size, sizeof out.text - size, " %s%s", *prefix, unit);
    return out;
}

wf_number_text wf_spell_amount(double value) { return spell(value, 1e5, 1000, decimal, ""); }

wf_number_text wf_spell_in(double value, const char *unit) {
    return spell(value, 1000, 1000, decimal, unit);
}

wf_number_text wf_spell_capacity(double bytes) {
    return spell(bytes, 1000, 1024, (const char *const[]){"", "Ki", "Mi", "Gi", "Ti", NULL}, "B");
}

wf_number_text wf_spell_duration(double seconds) {
    return spell(seconds * 1e12, 1000, 1000, (const char *const[]){"p", "n", "u", "m", "", NULL},
                 "s");
}
