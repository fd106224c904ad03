// axes.c: the bins of a one-liner's histogram: as they are asked for, or fitted to the data.
#include <float.h>
#include <math.h>
#include <string.h>

#include "fold/output.h"
#include "front/formula/query.h"

enum { USUAL_BINS = 100, USUAL_BINS_OF_SEVERAL_AXES = 40 };

static wf_status refuse_bins(const wf_query *query, const char *text, wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "the bins are N,LO,HI or just N%s, not '%s'",
                   query->axis_count > 1 ? ", for each axis in turn from x" : "", text);
}

wf_status wf_query_read_bins(wf_query *query, const char *text, wf_error *err) {
    double numbers[3 * WF_MOST_QUERY_AXES];
    int count = 0;
    for (char *end = NULL; !end || *end; count++) {
        const char *start = end ? end + 1 : text;
        if (count == (int)WF_COUNT_OF(numbers)) return refuse_bins(query, text, err);
        numbers[count] = wf_parse_double(start, &end);
        if (end == start) return refuse_bins(query, text, err);
        end += strspn(end, " ");
        if (*end && *end != ',') return refuse_bins(query, text, err);
    }
    bool limited = count == 3 * query->axis_count;
    if (!limited && count != query->axis_count) return refuse_bins(query, text, err);
    const double *given = numbers;
    for (int i = 0; i < query->axis_count; i++, given += limited ? 3 : 1) {
        if (!(given[0] >= 1 && given[0] <= WF_MAX_CELLS - 2) || given[0] != floor(given[0]))
            return wf_fail(err, WF_EUSAGE, "an axis has from 1 to %d bins, not %s",
                           WF_MAX_CELLS - 2, wf_format_double(given[0]).text);
        wf_query_axis *axis = &query->axes[i];
        axis->bins = (int64_t)given[0];
        axis->limited = limited;
        if (!limited) continue;
        axis->lo = given[1];
        axis->hi = given[2];
        if (!(isfinite(axis->lo) && isfinite(axis->hi) && axis->lo < axis->hi))
            return wf_fail(err, WF_EUSAGE, "the bins '%s' need finite limits, with LO below HI",
                           text);
        double far = fmax(fabs(axis->lo), fabs(axis->hi));
        if (axis->bins > 1 && (axis->hi - axis->lo) / given[0] <= far - nextafter(far, 0))
            return wf_fail(err, WF_EUSAGE, "the bins '%s' are too narrow for doubles", text);
    }
    return WF_OK;
}

// Bins of a whole width hold equally many integers each, so the plot shows no false comb.
static void fit_integers(wf_query_axis *axis, int64_t most_bins, double least, double most) {
    int64_t span = (int64_t)(most - least) + 1, width = (span + most_bins - 1) / most_bins;
    axis->bins = (span + width - 1) / width;
    axis->lo = least;
    axis->hi = least + (double)(axis->bins * width);
}

void wf_query_fit_axis(wf_query_axis *axis, bool alone, double least, double most) {
    int64_t usual = alone ? USUAL_BINS : USUAL_BINS_OF_SEVERAL_AXES;
    axis->limited = true;
    if (!axis->bins && axis->term.kind != WF_TERM_REAL && least > -0x1p51 && most < 0x1p51) {
        fit_integers(axis, usual, least, most);
        return;
    }
    if (!axis->bins) axis->bins = usual;
    if (isnan(least)) least = most = 0.5;
    // A bin leaves out its upper edge, so the last edge lies just beyond the largest value.
    double lo = least < most ? least : least - 0.5;
    double hi = least < most ? nextafter(most, DBL_MAX) : most + 0.5;
    double size = fmax(fabs(lo), fabs(hi));
    double narrowest = 4 * (double)axis->bins * fmax(size * DBL_EPSILON, DBL_TRUE_MIN);
    bool narrow = hi - lo < narrowest;
    axis->lo = narrow ? fmax(lo - narrowest, -DBL_MAX) : lo;
    axis->hi = narrow ? fmin(hi + narrowest, DBL_MAX) : hi;
}
