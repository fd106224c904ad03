// svg_axis.c: ranges, ticks and their labels, on linear and logarithmic scales and for categories.
#include "report/svg_axis.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/markup.h"

enum { MOST_TICKS = 160, WIDEST_NAME = 250, WIDEST_SLANTED_NAME = 110, NOMINAL_HEIGHT = 340 };

bool wf_ruler_shows(const wf_ruler *r, double value) {
    return isfinite(value) && (!r->axis->log || value > 0);
}

void wf_ruler_include(wf_ruler *r, double value) {
    if (!wf_ruler_shows(r, value)) return;
    r->low = r->seen ? fmin(r->low, value) : value;
    r->high = r->seen ? fmax(r->high, value) : value;
    r->seen = true;
}

void wf_ruler_settle(wf_ruler *r, double below, double above) {
    const wf_chart_axis *axis = r->axis;
    if (axis->names) {
        r->low = -0.5 - 5 * below;
        r->high = fmax(axis->count, 1) - 0.5 + 5 * above;
    } else if (axis->low < axis->high && wf_ruler_shows(r, axis->low) && isfinite(axis->high)) {
        r->low = axis->low;
        r->high = axis->high;
    } else if (!r->seen || (r->low == 0 && r->high == 0)) {
        r->low = axis->log;
        r->high = axis->log ? 10 : 1;
    } else if (axis->log) {
        double span = log(r->high) - log(r->low), least = span > 0 ? 0 : 1;
        r->low = fmax(r->low / exp(least + below * span), DBL_TRUE_MIN);
        r->high = fmin(r->high * exp(least + above * span), DBL_MAX);
    } else {
        double half = r->high / 2 - r->low / 2;
        double least = half > 0 ? 0 : fmax(fabs(r->low) / 10, DBL_MIN);
        if (r->low != 0) r->low = fmax(r->low - least - 2 * below * half, -DBL_MAX);
        r->high = fmin(r->high + least + 2 * above * half, DBL_MAX);
    }
}

double wf_ruler_fraction(const wf_ruler *r, double value) {
    if (!r->axis->log) return (value / 2 - r->low / 2) / (r->high / 2 - r->low / 2);
    return value > 0 ? (log(value) - log(r->low)) / (log(r->high) - log(r->low)) : -1;
}

double wf_ruler_pixel(const wf_ruler *r, double value) {
    return r->from + (r->to - r->from) * fmin(fmax(wf_ruler_fraction(r, value), 0), 1);
}

// A tick is at digits × 10^exponent, which keeps its label free of rounding.
typedef struct tick {
    long long digits;
    int exponent;
    bool major, labelled;
} tick;

typedef struct ticks {
    tick at[MOST_TICKS];
    int count;
    bool powers; // labels are written with a power of ten
} ticks;

static double value_of(tick t) {
    wf_number_text number;
    snprintf(number.text, sizeof number.text, "%llde%d", t.digits, t.exponent);
    return wf_parse_double(number.text, NULL);
}

static void add_tick(const wf_ruler *r, ticks *all, tick t) {
    double fraction = wf_ruler_fraction(r, value_of(t));
    if (fraction >= -1e-9 && fraction <= 1 + 1e-9 && all->count < MOST_TICKS)
        all->at[all->count++] = t;
}

typedef struct label {
    char number[48], power[16];
} label;

static label label_of(tick t, bool powers) {
    label l = {"0", ""};
    if (!t.digits) return l;
    for (; t.digits % 10 == 0; t.digits /= 10) t.exponent++;
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%lld", llabs(t.digits)), point = size + t.exponent;
    const char *sign = t.digits < 0 ? "−" : "", *zeros = "0000000000000000";
    if (powers && point != 1 && !(point == 2 && size == 1)) {
        snprintf(l.power, sizeof l.power, "%s%d", point < 1 ? "−" : "", abs(point - 1));
        if (llabs(t.digits) == 1) {
            snprintf(l.number, sizeof l.number, "%s10", sign);
        } else {
            snprintf(l.number, sizeof l.number, "%s%c%s%s×10", sign, digits[0], size > 1 ? "." : "",
                     digits + 1);
        }
    } else if (point <= 0) {
        snprintf(l.number, sizeof l.number, "%s0.%.*s%s", sign, -point, zeros, digits);
    } else if (point < size) {
        snprintf(l.number, sizeof l.number, "%s%.*s.%.19s", sign, point, digits, digits + point);
    } else {
        snprintf(l.number, sizeof l.number, "%s%s%.*s", sign, digits, t.exponent, zeros);
    }
    return l;
}

static double width_of(const label *l) {
    return wf_markup_width(l->number, WF_FONT) + wf_markup_width(l->power, 10);
}

static double widest_label(const ticks *all) {
    double widest = 0;
    for (int i = 0; i < all->count; i++) {
        if (!all->at[i].labelled) continue;
        label l = label_of(all->at[i], all->powers);
        widest = fmax(widest, width_of(&l));
    }
    return widest;
}

// Labels at steps of 1, 2 or 5 times a power of ten, no more than `most` of them.
static void linear_ticks(const wf_ruler *r, double most, ticks *all) {
    double largest = fmax(fabs(r->low), fabs(r->high));
    double rough = fmax(r->high / most - r->low / most, fmax(largest * 1e-15, 1e-305));
    if (r->axis->whole) rough = fmax(rough, 1);
    int exponent = (int)floor(log10(rough));
    double leading = rough / pow(10, exponent);
    int step = leading <= 1 ? 10 : leading <= 2 ? 20 : leading <= 5 ? 50 : 100;
    int minor = step == 20 ? 5 : step / 5;
    if (r->axis->whole && exponent == 0 && minor < 10) minor = 10;
    double unit = pow(10, exponent - 1) * minor;
    all->count = 0;
    all->powers = largest < 1e-3 || largest >= 1e15 || (largest >= 1e6 && rough > largest / 500);
    for (long long i = llround(r->low / unit), last = llround(r->high / unit); i <= last; i++) {
        bool major = i * minor % step == 0;
        add_tick(r, all, (tick){i * minor, exponent - 1, major, major});
    }
}

static void log_ticks(const wf_ruler *r, double most, ticks *all) {
    double decades = log10(r->high) - log10(r->low);
    int stride = (int)ceil(decades / most);
    bool fine = decades < most / 4;
    all->count = 0;
    all->powers = !fine || r->low < 1e-3 || r->high > 1e5;
    for (int e = (int)floor(log10(r->low)); e <= (int)ceil(log10(r->high)); e++)
        for (int digit = 1; digit <= (decades < 12 ? 9 : 1); digit++) {
            bool labelled = digit == 1 ? e % stride == 0 : fine && (digit == 2 || digit == 5);
            if (labelled || decades < 50) add_tick(r, all, (tick){digit, e, digit == 1, labelled});
        }
}

static void choose_ticks(const wf_ruler *r, ticks *all) {
    double length = r->upright ? NOMINAL_HEIGHT : fabs(r->to - r->from);
    void (*choose)(const wf_ruler *, double, ticks *) =
        r->axis->log && r->high / 8 > r->low ? log_ticks : linear_ticks;
    double most = length / (r->upright ? 40 : 52);
    choose(r, most, all);
    double room = length / (widest_label(all) + 24);
    if (!r->upright && room < most) choose(r, fmax(room, 2.5), all);
}

static double widest_name(const wf_ruler *r) {
    double widest = 0;
    for (int i = 0; i < r->axis->count; i++)
        widest = fmax(widest, wf_markup_width(r->axis->names[i], WF_SMALL_FONT));
    return widest;
}

static double pitch_of(const wf_ruler *r) { return fabs(r->to - r->from) / (r->high - r->low); }
static bool is_slanted(const wf_ruler *r) {
    return !r->upright && widest_name(r) + 4 > pitch_of(r);
}

double wf_ruler_depth(const wf_ruler *r) {
    if (r->axis->names && r->upright) return fmin(widest_name(r), WIDEST_NAME) + 8;
    if (r->axis->names && is_slanted(r))
        return fmin(widest_name(r), WIDEST_SLANTED_NAME) * 0.71 + 18;
    if (!r->upright) return 22;
    ticks all;
    choose_ticks(r, &all);
    return widest_label(&all) + 8;
}

static void draw_names(const wf_ruler *r, double near, wf_text *out) {
    bool slanted = is_slanted(r);
    int stride = (int)ceil((slanted ? 16 : 13) / pitch_of(r));
    wf_markup(out, "<g font-size='%d' text-anchor='%s'>", WF_SMALL_FONT,
              r->upright || slanted ? "end" : "middle");
    for (int i = 0; i < r->axis->count; i += stride) {
        double at = wf_ruler_pixel(r, i);
        if (slanted) {
            wf_markup(out, "<text transform='translate(%f %f)rotate(-45)'>", at + 4, near + 12);
        } else {
            wf_markup(out, "<text x='%f' y='%f'>", r->upright ? near - 6 : at,
                      r->upright ? at + 4 : near + 17);
        }
        wf_markup_fitted(out, r->axis->names[i], WF_SMALL_FONT,
                         slanted ? fmin(WIDEST_SLANTED_NAME, at * 1.4) : WIDEST_NAME);
        wf_markup(out, "</text>");
    }
    wf_markup(out, "</g>\n");
}

static void draw_mark(const wf_ruler *r, double at, double from, double length, wf_text *out) {
    if (r->upright) {
        wf_markup(out, "M%f %fh%f", from, at, length);
    } else {
        wf_markup(out, "M%f %fv%f", at, from, length);
    }
}

void wf_ruler_draw(const wf_ruler *r, double near, double far, bool mirrored, wf_text *out) {
    if (r->axis->names) {
        draw_names(r, near, out);
        return;
    }
    ticks all;
    choose_ticks(r, &all);
    double inward = far > near ? 1 : -1;
    wf_markup(out, "<path fill='none' stroke='" WF_INK "' d='");
    for (int i = 0; i < all.count; i++) {
        double at = wf_ruler_pixel(r, value_of(all.at[i]));
        double length = inward * (all.at[i].major ? 8 : 4);
        draw_mark(r, at, near, length, out);
        if (mirrored) draw_mark(r, at, far, -length, out);
    }
    wf_markup(out, "'/>\n<g text-anchor='%s'>",
              !r->upright  ? "middle"
              : inward > 0 ? "end"
                           : "start");
    for (int i = 0; i < all.count; i++) {
        if (!all.at[i].labelled) continue;
        double at = wf_ruler_pixel(r, value_of(all.at[i]));
        label l = label_of(all.at[i], all.powers);
        double half = width_of(&l) / 2;
        if (!r->upright && (at < half || at + half > WF_CHART_WIDTH)) continue;
        wf_markup(out, "<text x='%f' y='%f'>%s", r->upright ? near - 6 * inward : at,
                  r->upright ? at + 4.5 : near + 18, l.number);
        if (*l.power) wf_markup(out, "<tspan dy='-6' font-size='10'>%s</tspan>", l.power);
        wf_markup(out, "</text>");
    }
    wf_markup(out, "</g>\n");
}
