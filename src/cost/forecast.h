// forecast.h: chooses a schedule without compiling one, from short traces of a job's first events.
//
// It starts from what the kernel's text alone suggests (lower/choose.c), and makes a change only
// where the scores point to it and a trace of it predicts a clear gain. It reads no clock, so the
// same job and profile always get the same schedule.
#ifndef WF_COST_FORECAST_H
#define WF_COST_FORECAST_H

#include "cost/explain.h"

enum { WF_FORECAST_EVENTS = 1 << 13 }; // the most of a sample that it looks at

// What a kernel's time goes to, as far as that decides which choices may save some.
typedef enum wf_concern {
    WF_CONCERN_ARITHMETIC,
    WF_CONCERN_SUMMING, // the arithmetic of exact sums without axes
    WF_CONCERN_DIVERGENCE,
    WF_CONCERN_LATENCY, // a core's waiting for results, branches and spilled values
    WF_CONCERN_COLUMNS,
    WF_CONCERN_TABLES,
    WF_CONCERN_BINS,
    WF_CONCERN_LAUNCH,
    WF_CONCERNS
} wf_concern;

typedef enum wf_ambition {
    WF_SCORES_ONLY, // changes nothing
    WF_FRUGAL,      // makes no change that takes much longer to compile
    WF_PATIENT      // for a job that will outlast any compile
} wf_ambition;

typedef struct wf_forecast {
    wf_schedule schedule;       // the request's, and the changes to the choices that it leaves open
    double scores[WF_CONCERNS]; // under that schedule, as shares of its time; they may overlap
    double seconds_each;        // that an event then takes of the whole device; 0 if it is unknown
    double compiling;           // seconds, roughly
} wf_forecast;

// Whether a job repays a forecast. One on columns in a GPU's memory is taken to be a quick call.
bool wf_forecast_suits(const wf_target *, uint64_t events, bool resident);

// Makes no change if the job does not suit. Whatever goes wrong is left for the job itself to meet:
// this then returns false, with the request's schedule and scores of 0.
bool wf_forecast_make(const wf_explain_request *, wf_ambition, wf_forecast *out);

#endif
