// mean.c: means, with their variances and errors.
#include <float.h>

#include "fold/state.h"

// Divides as IEEE does, where one of the two is not finite and only the other's sign matters.
static double special_ratio(const wf_moment *x, const wf_moment *w) {
    if (!isfinite(w->special)) return isfinite(x->special) && !isnan(w->special) ? 0 : NAN;
    if (isnan(x->special)) return NAN;
    return w->exact.negative ? -x->special : x->special;
}

// Tiny weights magnify what their products with the values lost to underflow.
static bool mean_is_lost(const wf_moment *ww, const wf_moment *x, const wf_moment *xx,
                         const wf_cell *cell) {
    if (!wf_moment_underflows(x, cell->count)) return false;
    if (x->exact.size) return isnormal(cell->value);
    return wf_moment_underflows(ww, cell->count) && wf_moment_underflows(xx, cell->count);
}

// XX may also be 0 because all values are, or because negative weights cancel.
static bool squares_are_lost(const wf_moment *x, const wf_moment *xx, const wf_cell *cell) {
    return wf_moment_underflows(xx, cell->count) && (x->exact.size || xx->exact.size) &&
           fabs(wf_moment_round(x) * cell->value) < (double)cell->count * DBL_MIN;
}

//     mean = X / W        variance = (W XX - X^2) / (W^2 - WW)        error^2 = variance WW / W^2
static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    if (!cell->count) return;
    wf_moment sums[4], *w = sums, *ww = w + 1, *x = w + 2, *xx = w + 3;
    bool needs_squares = output->weighted || !cell->only_value;
    for (int i = 0; i < 4; i += needs_squares ? 1 : 2)
        wf_state_moment(output, state, WF_ROLE_W + i, at, &sums[i]);
    if (isfinite(w->special) && !w->exact.size) return;
    bool finite = isfinite(x->special) && isfinite(w->special);
    cell->has_value = true;
    cell->value = finite ? wf_big_round_ratio(&x->exact, &w->exact) : special_ratio(x, w);
    if (finite && output->weighted && mean_is_lost(ww, x, xx, cell)) cell->value = NAN;
    if (cell->count < 2 || cell->only_value) return;
    bool squares_lost = finite && squares_are_lost(x, xx, cell);
    bool lost = output->weighted && (squares_lost || wf_moment_underflows(ww, cell->count));
    if (!finite || lost || !isfinite(xx->special) || !isfinite(ww->special)) {
        cell->has_variance = cell->has_error = true; // and both are NaN
        return;
    }

    wf_big w2, x2, spread, freedom;
    wf_big_multiply(&w2, &w->exact, &w->exact);
    wf_big_subtract(&freedom, &w2, &ww->exact);
    if (!freedom.size) return;
    wf_big_multiply(&x2, &x->exact, &x->exact);
    wf_big_multiply(&spread, &w->exact, &xx->exact);
    wf_big_subtract(&spread, &spread, &x2);
    cell->has_variance = true;
    cell->variance = wf_big_round_ratio(&spread, &freedom);
    if (signbit(cell->variance)) {
        // Negative weights can do this, and then there is no error. So can squares that underflow.
        if (output->weighted && cell->variance < 0) return;
        cell->variance = 0;
        wf_big_set(&spread, 0, 0);
    }

    wf_big_multiply(&spread, &spread, &ww->exact);
    wf_big_multiply(&freedom, &freedom, &w2);
    cell->has_error = true;
    cell->error = squares_lost ? NAN : wf_big_round_root(&spread, &freedom);
}

enum { PLAIN = 1 << WF_ROLE_FILLS | 1 << WF_ROLE_X | 1 << WF_ROLE_XX };

const wf_kind wf_kind_mean = {"mean", WF_OPTIONAL, .takes_value = true,
                              .roles = {PLAIN, PLAIN | WF_WEIGHT_ROLES}, describe};
