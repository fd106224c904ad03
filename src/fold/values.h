// values.h: what a tally's exact state means: counts, and numbers that are each rounded once.
//
// `output` is an index among the tally's outputs, and `cell` is below its wf_output_cells: 0 where
// there are no axes. Both must be in range. These only read, so threads may share a tally.
#ifndef WF_FOLD_VALUES_H
#define WF_FOLD_VALUES_H

#include "base/text.h"
#include "fold/tally.h"

// A statistic that is undefined, such as the mean of nothing, is NaN and has its flag unset.
//
//                       count   value      variance           error
//   count, histogram    fills   the same   the same           its root
//   weighted histogram  0       sum of w   sum of w*w         its root
//   sum                 0       the sum
//   integral            0       the mean   of that estimate   its root
//   mean                fills   the mean   of the sample      of the mean
//   min, max            0       the best
//   rows                rows    the same
typedef struct wf_cell {
    uint64_t count;
    uint64_t event; // min and max, if they have a value
    double value, variance, error;
    bool has_value, has_variance, has_error;
    bool only_value; // is wanted
} wf_cell;

wf_cell wf_tally_cell(const wf_tally *, int output, int32_t cell);

// Over all the cells of a replicated output. *dominance, unless that is NULL, gets the largest
// share that one replica has in the variance.
wf_cell wf_tally_integral(const wf_tally *, int output, double *dominance);

void wf_tally_array(const wf_tally *, int output, wf_quantity, double *out); // for each cell

// Single accumulators, which are quicker to get. Each is 0 for an output that has no such thing.
uint64_t wf_tally_count(const wf_tally *, int output, int32_t cell); // fills, or rows
uint64_t wf_tally_nans(const wf_tally *, int output); // the fills that had a NaN coordinate
double wf_tally_sum(const wf_tally *, int output, wf_role, int32_t cell);

// Appends the value of a sum whose output is `integer`, in decimal.
void wf_tally_exact(const wf_tally *, int output, int32_t cell, wf_text *out);

#endif
