// stages.h: what adapting and measuring share. A start or an advance sets up the next stage.
#ifndef WF_INTEGRATE_STAGES_H
#define WF_INTEGRATE_STAGES_H

#include <math.h>

#include "integrate/integrator.h"

enum {
    FEWEST_MEASURED = 1 << 18, // however soon the tolerance is met, since they may find a peak
    MOST_RESTARTS = 3
};

void wf_integrator_set_stage(wf_integrator *, uint64_t purpose, uint64_t seed, uint64_t points);

void wf_adapting_start(wf_integrator *);
wf_status wf_adapting_advance(wf_integrator *, const wf_result *, wf_error *err);
wf_status wf_searching_advance(wf_integrator *, const wf_result *, wf_error *err);

void wf_measuring_start(wf_integrator *);
wf_status wf_measuring_advance(wf_integrator *, wf_result *,
                               wf_error *err); // takes over the result

static inline uint64_t power_of_two_within(uint64_t x) {
    return x ? UINT64_C(1) << (wf_bits_for(x) - 1) : 0;
}

static inline uint64_t points_left(const wf_integrator *self) {
    return self->goal.most_points - self->record.shown.points;
}

static inline bool has_tolerance(const wf_integrator *self) {
    return self->record.shown.rtol > 0 || self->record.shown.atol > 0;
}

// The error over the most that it may be.
static inline double shortfall(const wf_integrator *self, double value, double error) {
    const wf_integration *asked = &self->record.shown;
    return error == 0 ? 0 : error / fmax(asked->atol, asked->rtol * fabs(value));
}

#endif
