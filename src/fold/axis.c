// axis.c: makes axes, whose every edge is the double nearest to its ideal value.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fold/big.h"
#include "fold/output.h"

enum { MOST_BINS = WF_MAX_CELLS - 2 };

// Starts a numeric axis, and lends out its edges to be filled.
static wf_status start_axis(wf_arena *arena, wf_axis_kind kind, int64_t bins, wf_axis *axis,
                            double **edges, wf_error *err) {
    if (bins < 1)
        return wf_fail(err, WF_ECOMPILE, "an axis needs at least one bin, not %" PRId64, bins);
    if (bins > MOST_BINS)
        return wf_fail(err, WF_ECOMPILE, "an axis can have at most %d bins, not %" PRId64,
                       MOST_BINS, bins);
    *edges = WF_NEW(arena, double, (size_t)bins + 1);
    if (!*edges) return wf_out_of_memory(err);
    *axis = (wf_axis){.kind = kind, .bins = (int32_t)bins, .edges = *edges};
    return WF_OK;
}

static wf_status check_limits(double lo, double hi, wf_error *err) {
    if (!isfinite(lo) || !isfinite(hi))
        return wf_fail(err, WF_ECOMPILE, "the limits of an axis must be finite, not %s and %s",
                       wf_format_double(lo).text, wf_format_double(hi).text);
    if (lo >= hi)
        return wf_fail(err, WF_ECOMPILE,
                       "the lower limit of an axis, %s, must be below its upper limit, %s",
                       wf_format_double(lo).text, wf_format_double(hi).text);
    return WF_OK;
}

static wf_status check_apart(const wf_axis *axis, wf_error *err) {
    for (int32_t i = 0; i < axis->bins; i++)
        if (axis->edges[i] == axis->edges[i + 1])
            return wf_fail(err, WF_ECOMPILE,
                           "the bins are too narrow for doubles: two edges both round to %s; "
                           "use fewer bins or a wider range",
                           wf_format_double(axis->edges[i]).text);
    return WF_OK;
}

// Edge i is (n lo + i (hi - lo)) / n. Adding 0 turns an edge of -0 into +0.
wf_status wf_axis_regular(wf_arena *arena, int64_t bins, double lo, double hi, wf_axis *axis,
                          wf_error *err) {
    double *edges;
    WF_TRY(check_limits(lo, hi, err));
    WF_TRY(start_axis(arena, WF_AXIS_REGULAR, bins, axis, &edges, err));
    wf_big n, dividend, width;
    wf_big_set(&n, (uint64_t)bins, 0);
    wf_big_set_double(&dividend, lo);
    wf_big_set_double(&width, hi);
    wf_big_subtract(&width, &width, &dividend);
    wf_big_multiply(&dividend, &dividend, &n);
    for (int64_t i = 0; i <= bins; i++) {
        edges[i] = wf_big_round_ratio(&dividend, &n) + 0.0;
        wf_big_add(&dividend, &dividend, &width);
    }
    return check_apart(axis, err);
}

// Logarithmic edges are carried to 256 bits, and lose fewer than 30 of them on the way. That
// settles the rounding, since no ideal edge is a midpoint between doubles: its n-th power is
// lo^(n-i) hi^i, whose odd part has at most 53 n bits. So exact edges, such as 10, come out exact.
enum { PRECISION = 256 };

static void multiply_roughly(wf_big *x, const wf_big *factor) {
    wf_big_multiply(x, x, factor);
    wf_big_truncate(x, PRECISION / 32 + 1);
}

static bool overshoots(const wf_big *lo, const wf_big *ratio, int64_t bins, const wf_big *hi) {
    wf_big reached = *lo, square = *ratio;
    for (; bins; bins >>= 1) {
        if (bins & 1) multiply_roughly(&reached, &square);
        multiply_roughly(&square, &square);
    }
    return wf_big_compare(&reached, hi) > 0;
}

// Finds (hi / lo)^(1 / bins), a bit at a time.
static void find_ratio(const wf_big *lo, const wf_big *hi, int64_t bins, wf_big *ratio) {
    int64_t top = (wf_big_exponent(hi) - wf_big_exponent(lo) + 1) / bins;
    wf_big_set(ratio, 0, 0);
    for (int64_t bit = top; bit >= top - PRECISION - 2; bit--) {
        wf_big trial;
        wf_big_set(&trial, 1, bit);
        wf_big_add(&trial, &trial, ratio);
        if (!overshoots(lo, &trial, bins, hi)) *ratio = trial;
    }
}

wf_status wf_axis_logarithmic(wf_arena *arena, int64_t bins, double lo, double hi, wf_axis *axis,
                              wf_error *err) {
    double *edges;
    WF_TRY(check_limits(lo, hi, err));
    if (lo <= 0)
        return wf_fail(err, WF_ECOMPILE, "a logarithmic axis must start above 0, not at %s",
                       wf_format_double(lo).text);
    WF_TRY(start_axis(arena, WF_AXIS_LOGARITHMIC, bins, axis, &edges, err));
    wf_big edge, last, ratio;
    wf_big_set_double(&edge, lo);
    wf_big_set_double(&last, hi);
    find_ratio(&edge, &last, bins, &ratio);
    for (int64_t i = 0; i <= bins; i++) {
        edges[i] = wf_big_round(&edge);
        multiply_roughly(&edge, &ratio);
    }
    return check_apart(axis, err);
}

wf_status wf_axis_edges(wf_arena *arena, const double *given, size_t count, wf_axis *axis,
                        wf_error *err) {
    if (count < 2) return wf_fail(err, WF_ECOMPILE, "an axis needs at least two edges");
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(given[i]))
            return wf_fail(err, WF_ECOMPILE,
                           "an edge must be finite, not %s; underflow and overflow bins already "
                           "hold what lies outside",
                           wf_format_double(given[i]).text);
        if (i && given[i] <= given[i - 1])
            return wf_fail(err, WF_ECOMPILE, "edges must rise, but %s follows %s",
                           wf_format_double(given[i]).text, wf_format_double(given[i - 1]).text);
    }
    double *edges;
    WF_TRY(start_axis(arena, WF_AXIS_EDGES, (int64_t)count - 1, axis, &edges, err));
    for (size_t i = 0; i < count; i++) edges[i] = given[i] + 0.0;
    return WF_OK;
}

wf_status wf_axis_integer(wf_arena *arena, int64_t lo, int64_t hi, wf_axis *axis, wf_error *err) {
    if (lo >= hi)
        return wf_fail(err, WF_ECOMPILE,
                       "an integer axis has a bin for each of lo ... hi-1, so %" PRId64
                       " must be below %" PRId64,
                       lo, hi);
    // Within these limits an integer's double lies on the same side of every edge as it does.
    const int64_t limit = (INT64_C(1) << 53) - 1;
    if (lo < -limit || hi > limit)
        return wf_fail(err, WF_ECOMPILE, "an integer axis must lie between -2^53 and 2^53");
    double *edges;
    WF_TRY(start_axis(arena, WF_AXIS_INTEGER, hi - lo, axis, &edges, err));
    for (int64_t i = lo; i <= hi; i++) edges[i - lo] = (double)i;
    return WF_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

wf_status wf_axis_category(wf_arena *arena, const char *const *given, size_t count, wf_axis *axis,
                           wf_error *err) {
    if (count < 1 || count > MOST_BINS)
        return wf_fail(err, WF_ECOMPILE, "a category axis needs from 1 to %d names", MOST_BINS);
    const char **names = wf_arena_copy(arena, given, count * sizeof *names);
    if (!names) return wf_out_of_memory(err);
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 1; i < count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            return wf_fail(err, WF_ECOMPILE, "the category \"%s\" is listed twice", names[i]);
    for (size_t i = 0; i < count; i++) {
        names[i] = wf_arena_copy(arena, given[i], strlen(given[i]));
        if (!names[i]) return wf_out_of_memory(err);
    }
    *axis = (wf_axis){.kind = WF_AXIS_CATEGORY, .bins = (int32_t)count, .names = names};
    return WF_OK;
}
