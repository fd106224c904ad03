// methods.h: numpy's definitions of a quantile.
//
// Its place among the sorted items is computed in doubles, as numpy does, so that the same items
// are taken. The value between those is exact, and rounded once.
#ifndef WF_ARRAY_METHODS_H
#define WF_ARRAY_METHODS_H

#include "data/type.h"

typedef struct wf_method wf_method;

// NULL names "linear". It also checks the probabilities.
wf_status wf_method_find(const char *name, const double *probabilities, size_t count,
                         const wf_method **out, wf_error *err);
const char *wf_method_name(const wf_method *);
bool wf_method_picks(const wf_method *); // an item, and never a value between two

// The quantile lies `share` of the way from the item of one rank to the next. That is below 1.
typedef struct wf_place {
    uint64_t rank;
    double share;
} wf_place;

wf_place wf_method_place(const wf_method *, double probability, uint64_t items);

// Lists the ranks that some places need, rising and each once, and counts them. There are at most
// two for each.
size_t wf_ranks_of(const wf_place *, size_t count, uint64_t *ranks);

// The quantile as the type `to`, which is WF_F64 or `type`, given the keys of those ranks.
wf_scalar wf_quantile_at(wf_place, const uint64_t *ranks, size_t rank_count, wf_type type,
                         const int64_t *keys, wf_type to);

#endif
