// model.c: turns a trace and a device's profile into the time that each limit would take alone.
#include <math.h>

#include "cost/trace.h"

enum {
    MISSES_IN_FLIGHT = 12, // on one core
    WARPS_TO_FILL_UNIT = 16
};
static const double chunk_seconds = 0.005; // of a core, as its pace makes them, or less
static const double much_divergence = 0.4; // of lane time

const char *wf_limit_name(wf_limit limit) {
    static const char *const names[] = {"reading",    "transfer", "memory", "arithmetic",
                                        "divergence", "atomics",  "launch", "unpacking"};
    return names[limit];
}

static double units_used(const wf_trace *t) {
    const wf_profile *profile = t->request->profile;
    bool own_threads = profile->target.dialect == WF_DIALECT_C;
    return own_threads ? fmin(t->request->threads, profile->compute_units) : profile->compute_units;
}

static double share_used(const wf_trace *t) {
    return units_used(t) / t->request->profile->compute_units;
}

// On a CPU an event takes a double's room in a register, whatever its types.
double wf_operation_seconds(const wf_trace *t, wf_type type) {
    const wf_profile *profile = t->request->profile;
    double rate = profile->is_gpu && type != WF_F64 ? profile->float_rate : profile->double_rate;
    return 2 / (rate * share_used(t));
}

double wf_register_seconds(const wf_trace *t) {
    return wf_operation_seconds(t, WF_F64) * t->request->profile->lanes;
}

// A few cores get more than their share of what is shared. A core waits for scattered lines, and a
// GPU, which hides that, gets only half of its memory's bandwidth for them.
double wf_line_seconds(const wf_trace *t, int level, bool scattered) {
    const wf_profile *p = t->request->profile;
    bool memory = level == p->cache_count;
    wf_cache_level from = memory ? (wf_cache_level){0, p->memory_bandwidth, p->memory_latency, true}
                                 : p->caches[level];
    double seconds =
        p->line_bytes / (from.bandwidth * (from.shared ? sqrt(share_used(t)) : share_used(t)));
    if (p->is_gpu) return memory && scattered ? 2 * seconds : seconds;
    if (level == 0) return 0; // the instruction's price covers it
    return scattered ? fmax(seconds, from.latency / (MISSES_IN_FLIGHT * units_used(t))) : seconds;
}

double wf_events_to_fill(const wf_trace *t) {
    return units_used(t) * (t->code->spread ? 1 : t->lanes) *
           (t->request->profile->is_gpu ? WARPS_TO_FILL_UNIT : 1);
}

static double seconds_for(double count, double rate) { return rate > 0 ? count / rate : 0; }

// An output's fills are those of the first term of its first accumulator.
static bool counts_fills(const wf_lowered *code, const wf_channel *channel) {
    const wf_accumulator *own = channel->accumulator, *first = code->layout.accumulators;
    if (own->role == WF_ROLE_NANS) return false; // an output with keys has no other
    while (first->output != own->output || first->role == WF_ROLE_NANS) first++;
    return own->role == first->role && channel->term == 0;
}

// Returns the bytes of rows that an event makes. A warp takes its places for rows together.
static double cost_outputs(wf_trace *t, double scale) {
    const wf_profile *profile = t->request->profile;
    const wf_module *module = &t->code->module;
    double row_bytes = 0;
    t->outputs = WF_NEW(&t->arena, wf_fill_cost, (size_t)module->output_count);
    for (int i = 0; i < module->output_count; i++) {
        t->outputs[i] = (wf_fill_cost){
            module->outputs[i].name, t->rows[i] / t->events,
            .seconds = scale * seconds_for(t->rows[i] / t->lanes, profile->contended_atomic_rate)};
        if (t->rows[i])
            row_bytes += t->outputs[i].fills *
                         (double)(wf_row_words(&module->outputs[i]) * sizeof(uint64_t));
    }
    for (int i = 0; i < t->code->channel_count; i++) {
        const wf_traffic *traffic = &t->traffic[i];
        wf_fill_cost *output = &t->outputs[t->code->channels[i].accumulator->output];
        double seconds = seconds_for(traffic->turns, profile->local_atomic_rate) +
                         fmax(seconds_for(traffic->global, profile->atomic_rate),
                              seconds_for(traffic->hottest, profile->contended_atomic_rate));
        if (counts_fills(t->code, &t->code->channels[i]))
            output->fills += traffic->fills / t->events;
        output->local_atomics += traffic->local / t->events;
        output->global_atomics += traffic->global / t->events;
        output->seconds += scale * seconds;
        t->sites[traffic->site].waiting += seconds;
    }
    for (int i = 0; i < module->output_count; i++)
        t->limits[WF_LIMIT_ATOMICS] += t->outputs[i].seconds;
    return row_bytes;
}

// Arithmetic and divergence add up, so they compete with the others together.
static wf_limit tightest(const double *limits) {
    double computing = limits[WF_LIMIT_ARITHMETIC] + limits[WF_LIMIT_DIVERGENCE],
           longest = computing;
    wf_limit found = limits[WF_LIMIT_DIVERGENCE] > much_divergence * computing
                         ? WF_LIMIT_DIVERGENCE
                         : WF_LIMIT_ARITHMETIC;
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++)
        if (limits[limit] > longest) longest = limits[found = limit];
    return found;
}

void wf_find_limits(wf_trace *t) {
    const wf_explain_request *r = t->request;
    double *limits = t->limits, events = (double)r->events, scale = events / t->events;
    for (int i = 0; i < t->site_count; i++) {
        limits[WF_LIMIT_ARITHMETIC] += scale * t->sites[i].busy;
        limits[WF_LIMIT_DIVERGENCE] += scale * t->sites[i].idle;
    }
    for (int i = 0; i < t->array_count; i++) limits[WF_LIMIT_MEMORY] += t->arrays[i].found.seconds;
    double sent = r->packed_bytes > 0 ? r->packed_bytes : r->column_bytes;
    double moved =
        events * (cost_outputs(t, scale) + (r->resident ? 0 : sent)) + (double)t->data.size;
    limits[WF_LIMIT_TRANSFER] = seconds_for(moved, r->profile->transfer_rate);
    limits[WF_LIMIT_READING] = events * r->reading_seconds / r->threads;
    limits[WF_LIMIT_UNPACKING] = events * r->unpacking_seconds;

    // Each chunk ends with thin gangs from the queues, and a chunk takes only so long.
    limits[WF_LIMIT_DIVERGENCE] +=
        fmin(scale, (limits[WF_LIMIT_ARITHMETIC] + limits[WF_LIMIT_DIVERGENCE]) * r->threads /
                        chunk_seconds) *
        t->draining;

    // The lanes that no event fills are a cost of launching so few.
    double computing = limits[WF_LIMIT_ARITHMETIC] + limits[WF_LIMIT_DIVERGENCE];
    double occupancy = fmin(events / wf_events_to_fill(t), 1);
    limits[WF_LIMIT_LAUNCH] = r->profile->launch_latency + computing * (1 / occupancy - 1);
    t->bottleneck = tightest(limits);

    // A GPU computes while the host reads and copies. A CPU's cores do one or the other.
    t->stalled = scale * (wf_pipeline_waiting(t) - t->waiting_spared);
    double kernel =
        fmax(computing + t->stalled, fmax(limits[WF_LIMIT_MEMORY], limits[WF_LIMIT_ATOMICS]));
    double feeding = fmax(limits[WF_LIMIT_READING], limits[WF_LIMIT_TRANSFER]);
    t->kernel_seconds = kernel;
    kernel += limits[WF_LIMIT_UNPACKING];
    t->seconds =
        limits[WF_LIMIT_LAUNCH] + (r->profile->is_gpu ? fmax(kernel, feeding) : kernel + feeding);
}
