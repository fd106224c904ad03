// ordering.h: orders a search by where a trace says the time goes, since its budget may end at any
// time.
//
// A wrong order costs a little time. It never takes a schedule out of the space.
#ifndef WF_PLAN_ORDERING_H
#define WF_PLAN_ORDERING_H

#include "cost/forecast.h"
#include "plan/candidates.h"
#include "plan/search.h"

// Forecasts a job of so many events on the candidates' device, as its profile has it. The sample
// may be in the device's memory. The rest is as for wf_forecast_make.
bool wf_candidates_forecast(const wf_candidates *, const wf_chunk *sample, uint64_t events,
                            wf_ambition, const atomic_bool *cancelled, wf_forecast *out);

void wf_order_search(wf_search_space *, const wf_forecast *);

#endif
