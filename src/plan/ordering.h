// ordering.h: orders a search by where a trace says the time goes, since its budget may end at any
// time.
//
// A wrong order costs a little time. It never takes a schedule out of the space.
#ifndef WF_PLAN_ORDERING_H
#define WF_PLAN_ORDERING_H

#include "cost/forecast.h"
#include "plan/search.h"

void wf_order_search(wf_search_space *, const wf_forecast *);

#endif
