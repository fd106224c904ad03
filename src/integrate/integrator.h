// integrator.h: steers an integration from one stage to the next.
//
// A stage is an ordinary run, whose hidden tables tell stdlib/sampler/ what to do. The first stages
// adapt a map and its strata, and are thrown away. A search then looks for peaks that the map
// hardly reaches, and each gets a channel, which adapts in turn. The next stages measure with those
// frozen, so that the estimate is unbiased and is an ordinary result. The last find and write
// unweighted events.
//
// Each decision follows from exact totals by the operations that IEEE 754 defines, and so is the
// same on every machine.
#ifndef WF_INTEGRATE_INTEGRATOR_H
#define WF_INTEGRATE_INTEGRATOR_H

#include "ir/ir.h"
#include "result/integration.h"

enum {
    WF_MOST_CHANNELS = 8,
    WF_MAP_BINS = 1 << WF_SAMPLE_MAP_BITS,
    WF_MOST_SLOT_BITS = WF_SAMPLE_CUBE_BITS + 2
};

// What was asked for, besides the sampler and the tolerances that the report has.
typedef struct wf_integration_goal {
    uint64_t seed, most_points, unweighted;
    uint64_t writes_rows; // 1 if some go to a file or to the caller
} wf_integration_goal;

typedef struct wf_integration_stage {
    uint64_t purpose; // WF_SAMPLE_MEASURE and so on
    uint64_t seed;
    wf_range events;
    uint64_t writes_rows; // 1 for the stage whose rows are the job's
    uint64_t channels;    // that draw its points; 0 for flat ones
    uint64_t slot_bits;   // a replica's sweep over the strata has 2^this points; 0 for no strata
} wf_integration_stage;

typedef struct wf_sampling_channel {
    double *edges; // of its map: WF_MAP_BINS + 1 for each dimension
    uint64_t cube_bits;
    double *spreads;       // of the integrand in each of 2^cube_bits hypercubes
    uint64_t drops_strata; // since they would not pay
    double roughness; // at its latest iteration: the weights' mean square over their squared mean
    double part;      // that it has of what it and the older channels have of the integrals
} wf_sampling_channel;

typedef struct wf_integrator {
    wf_sampler sampler;
    int target; // the first integral among the outputs
    wf_integration_goal goal;
    wf_integration_record record;
    wf_integration_stage stage; // the next to run
    bool finished;
    wf_result *measured; // NULL, or all that the finished stages have measured

    uint64_t channel_count;                         // 0 until there is a map
    wf_sampling_channel channels[WF_MOST_CHANNELS]; // the newest first, which alone adapts
    double units[WF_SAMPLE_MOST_INTEGRALS];         // 0 until an integral's size is known
    double older_sizes[WF_SAMPLE_MOST_INTEGRALS];   // in the channels behind the first
    double older_value, older_error;                // their estimate
    uint64_t adapted_from;                          // the iteration with which adapting last began
    uint64_t restarts; // how often measuring has found what the map had missed
    uint64_t lacking;  // unweighted events that the stage is to find
} wf_integrator;

static inline int wf_bits_for(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

static inline const wf_iteration *wf_integrator_last(const wf_integrator *self) {
    return &self->record.iterations[self->record.shown.iteration_count - 1];
}

static inline bool wf_integrator_was_resolved(const wf_integrator *self) {
    return self->record.shown.iteration_count && wf_integrator_last(self)->resolved;
}

static inline bool wf_channel_stratifies(const wf_integrator *self,
                                         const wf_sampling_channel *channel) {
    return self->record.sampler == WF_SAMPLER_VEGAS && !channel->drops_strata;
}

// Sets up the first stage. Release the integrator even after a failure.
wf_status wf_integrator_start(wf_integrator *, const wf_module *,
                              const wf_integration_record *asked, const wf_integration_goal *,
                              wf_error *err);
void wf_integrator_release(wf_integrator *);

// Takes over the result of the stage, and sets up the next, or else finishes. `measured` is then
// the job's result, but for its record. WF_EFAULT if an integrand is not finite.
wf_status wf_integrator_advance(wf_integrator *, wf_result *, wf_error *err);

// The value in a bin of one of the sampler's outputs.
static inline double wf_integrator_read(const wf_integrator *self, const wf_result *result,
                                        int output, int32_t bin) {
    return wf_tally_sum(result->tally, self->sampler.first_output + output, WF_ROLE_X, bin + 1);
}

// All bins of one, from index 1 on. The caller frees them; NULL if memory has run out.
double *wf_integrator_read_all(const wf_integrator *, const wf_result *, int output);

double wf_integrator_largest(const wf_integrator *, const wf_result *); // weight, in magnitude

// The seed of a stage whose points must be independent of the job's own.
uint64_t wf_integrator_fresh_seed(const wf_integrator *);

// channels.c

wf_status wf_channels_start(wf_integrator *, wf_error *err); // with even maps
void wf_channels_release(wf_integrator *);

// Of the integrals. They add up to 1.
double wf_channel_share(const wf_integrator *, uint64_t channel);

uint64_t wf_channels_count_peaks(const wf_integrator *); // that searches have found

// The weight, in units, above which a search takes a point for one that the channels hardly reach.
double wf_channels_threshold(const wf_integrator *);

// Puts a channel with an even map before the others, and freezes them.
void wf_channels_add(wf_integrator *);

// Refines the first channel's map from a stage whose points are worth so many of equal weight.
// Sets `closes_in` if wf_map_refine says so for a dimension.
wf_status wf_channels_refine(wf_integrator *, const wf_result *, double effective, bool *closes_in,
                             wf_error *err);

// map.c. `squares` has the sum of the squared weights in each bin, from as many points as
// `effective` of equal weight would be worth to one of the dimensions. Returns whether the map is
// still closing in on a singularity at an end.
bool wf_map_refine(double edges[WF_MAP_BINS + 1], const double squares[WF_MAP_BINS],
                   double effective, int dimensions);

// The largest density of the map's points within each of as many bins of equal width.
void wf_map_densities(const double edges[WF_MAP_BINS + 1], double out[WF_MAP_BINS]);

// strata.c

enum { WF_CHANNEL_SLOT_BITS = 7 }; // at least, where several share the slots

// `sums` has the weights of each hypercube and then their squares, from that many points in all.
void wf_strata_learn(wf_integrator *, const double *sums, uint64_t points);
wf_status wf_strata_allot(const wf_integrator *, uint32_t *slots, wf_error *err); // for the stage

// unweight.c. The first follows the last measurement, and the second each stage after it.
wf_status wf_unweighting_start(wf_integrator *, wf_error *err);
wf_status wf_unweighting_advance(wf_integrator *, const wf_result *, wf_error *err);

// Accepted events are counted in blocks of 2^this, in the bins that the hypercubes have otherwise.
static inline int wf_block_bits_of(wf_range events) {
    return wf_bits_for((events.end - events.begin - 1) >> (WF_SAMPLE_CUBE_BITS + 1));
}

// tables.c: makes the stage's tables. The caller frees their values, even after a failure.
wf_status wf_integrator_tables(const wf_integrator *, wf_table tables[WF_SAMPLER_TABLES],
                               wf_error *err);

// state.c: all but `measured` as JSON, for a checkpoint or another rank. Reading needs an
// integrator that was started, and is WF_EDATA unless it had the same goal.
wf_status wf_integrator_write(const wf_integrator *, wf_text *out, wf_error *err);
wf_status wf_integrator_parse(wf_integrator *, const char *text, wf_error *err);
bool wf_integrator_needs_measured(const wf_integrator *); // its stage builds on `measured`

#endif
