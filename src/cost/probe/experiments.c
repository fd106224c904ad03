// experiments.c: what a probe measures, and the share of its time that each experiment gets.
#include <math.h>
#include <stdlib.h>

#include "cost/probe/code/common.h"
#include "cost/probe/probe.h"
#include "cost/probe/sweep.h"

enum {
    BLOCKS_PER_UNIT = 64, // so that even blocks of one warp keep a unit busy
    BLOCK_CHAINS = 4,
    LEAST_BLOCKS = 200,         // sizes, which is three steps of the widest warps
    THREADS_PER_UNIT = 8 << 10, // well past what a unit holds
    SMALLEST_SET = 4096,
    LONGEST_STRIDE = 512,
    SCATTERED_BYTES = 4 << 20
};

#define AS_NUMBER(count, unused) count,
static const int chain_counts[] = {WF_CHAIN_COUNTS(AS_NUMBER, )};

typedef struct prober {
    wf_sweep sweep;
    wf_findings *findings;
    wf_profile *profile;
    bool in_blocks; // it is driven as a GPU is
    double burst;
    int long_burst; // in usual bursts, for the rates of the whole device
    double seconds; // for the present experiment
    wf_curve rates; // of the last sweep whose curve is not kept
} prober;

static wf_status sweep_into(prober *p, int bursts, wf_curve *out, wf_error *err) {
    WF_TRY(wf_sweep_run(&p->sweep, bursts * p->burst, p->seconds, p->sweep.count, err));
    wf_sweep_take(&p->sweep, out);
    return WF_OK;
}

// From the operations a second of `threads_per_x` * x threads to the time of a step of each chain.
static void as_step_times(wf_curve *curve, double threads_per_x, int chains) {
    for (int i = 0; i < curve->count; i++)
        curve->y[i] = 2.0 * chains * threads_per_x * curve->x[i] / curve->y[i];
}

// It comes first, and so also brings the clocks up to speed.
static wf_status find_peaks(prober *p, wf_error *err) {
    static const int chains[] = {8, 12, 16};
    enum { TRIED = WF_COUNT_OF(chains) };
    for (int i = 0; i < 2 * TRIED; i++)
        wf_sweep_add(&p->sweep, 0,
                     (wf_exercise){i < TRIED ? WF_EXERCISE_FLOATS : WF_EXERCISE_DOUBLES,
                                   .chains = chains[i % TRIED]});
    WF_TRY(wf_sweep_run(&p->sweep, p->long_burst * p->burst, p->seconds, p->sweep.count, err));
    double slowdown = 0;
    p->profile->float_rate = p->profile->double_rate = 0;
    for (int i = 0; i < 2 * TRIED; i++) {
        const struct wf_sweep_point *point = &p->sweep.points[i];
        double *peak = i < TRIED ? &p->profile->float_rate : &p->profile->double_rate;
        *peak = fmax(*peak, point->rate);
        slowdown += point->rate * point->seconds / point->work / (2 * TRIED);
    }
    p->findings->disturbed = slowdown > 1.4;
    wf_sweep_take(&p->sweep, &p->rates);
    return WF_OK;
}

static wf_status vary_block(prober *p, wf_error *err) {
    wf_curve *curve = &p->findings->curves[WF_CURVE_BLOCK];
    bool serial = p->profile->target.serial;
    int blocks = p->profile->compute_units * (serial ? 1 : BLOCKS_PER_UNIT);
    for (int block = 1; block <= p->sweep.instrument->max_block; block++)
        wf_sweep_add(&p->sweep, block,
                     (wf_exercise){WF_EXERCISE_FLOATS, blocks * block, block, BLOCK_CHAINS, 0});
    // OpenCL on a CPU may take long to prepare each size.
    int needed = serial ? 1 : p->sweep.count < LEAST_BLOCKS ? p->sweep.count : LEAST_BLOCKS;
    WF_TRY(wf_sweep_run(&p->sweep, p->burst / 2, p->seconds, needed, err));
    wf_sweep_take(&p->sweep, curve);
    as_step_times(curve, blocks, BLOCK_CHAINS);
    p->findings->warp = wf_infer_warp(curve);
    return WF_OK;
}

// Sizes rise by quarters of a power of two: 4, 5, 6, 7, 8, 10 …
static size_t next_size(size_t size) {
    size_t power = (size_t)1 << (63 - __builtin_clzl(size));
    return size + (power < 4 ? 1 : power / 4);
}

static wf_status vary_threads(prober *p, wf_error *err) {
    wf_curve *curve = &p->findings->curves[WF_CURVE_THREADS];
    int units = p->profile->compute_units, most = p->sweep.instrument->max_block;
    bool wide = p->in_blocks && !p->profile->target.serial;
    int last = wide ? units * THREADS_PER_UNIT : units, block = !wide ? 1 : most < 128 ? most : 128;
    for (int threads = 1; threads < last; threads = (int)next_size((size_t)threads))
        if (threads <= block || threads % block == 0)
            wf_sweep_add(&p->sweep, threads,
                         (wf_exercise){WF_EXERCISE_FLOATS, threads,
                                       threads < block ? threads : block, 1, 0});
    wf_sweep_add(&p->sweep, last, (wf_exercise){WF_EXERCISE_FLOATS, last, block, 1, 0});
    WF_TRY(sweep_into(p, wide ? 1 : p->long_burst, curve, err));
    p->findings->threads = (int)wf_infer_saturation(curve);
    as_step_times(curve, p->in_blocks ? 1 : 2 * p->profile->lanes, 1);
    return WF_OK;
}

static wf_status vary_chains_of(prober *p, wf_exercise_kind kind, wf_curve_id id, int *enough,
                                wf_error *err) {
    for (size_t i = 0; i < WF_COUNT_OF(chain_counts); i++)
        wf_sweep_add(&p->sweep, chain_counts[i], (wf_exercise){kind, 1, 1, chain_counts[i], 0});
    WF_TRY(sweep_into(p, 1, &p->findings->curves[id], err));
    *enough = (int)wf_infer_saturation(&p->findings->curves[id]);
    return WF_OK;
}

static wf_status vary_chains(prober *p, wf_error *err) {
    wf_findings *f = p->findings;
    p->seconds /= 2;
    WF_TRY(vary_chains_of(p, WF_EXERCISE_FLOATS, WF_CURVE_FLOAT_CHAINS, &f->float_chains, err));
    WF_TRY(vary_chains_of(p, WF_EXERCISE_DOUBLES, WF_CURVE_DOUBLE_CHAINS, &f->double_chains, err));
    if (f->double_chains) p->profile->chains = f->double_chains;
    return WF_OK;
}

static wf_status vary_stride(prober *p, wf_error *err) {
    for (size_t stride = 4; stride <= LONGEST_STRIDE; stride *= 2)
        wf_sweep_add(&p->sweep, (double)stride,
                     (wf_exercise){WF_EXERCISE_STRIDE, .threads = 1, .bytes = stride});
    return sweep_into(p, 1, &p->findings->curves[WF_CURVE_STRIDE], err);
}

// The largest sets take most of the time, and so have fewer sizes.
static wf_status vary_set(prober *p, wf_exercise_kind kind, wf_curve_id id, wf_error *err) {
    size_t most = p->sweep.instrument->bytes;
    for (size_t bytes = SMALLEST_SET; bytes <= most;
         bytes = bytes < most / 4 ? next_size(bytes) : 2 * bytes)
        wf_sweep_add(&p->sweep, (double)bytes, (wf_exercise){kind, .threads = 1, .bytes = bytes});
    return sweep_into(p, 1, &p->findings->curves[id], err);
}

static wf_status vary_streamed_set(prober *p, wf_error *err) {
    return vary_set(p, WF_EXERCISE_STREAM, WF_CURVE_BANDWIDTH, err);
}

// On a CPU, a step of less than double is more likely the end of a cache of addresses.
static wf_status find_levels(prober *p, wf_error *err) {
    wf_curve *curve = &p->findings->curves[WF_CURVE_LATENCY];
    wf_profile *profile = p->profile;
    WF_TRY(vary_set(p, WF_EXERCISE_CHASE, WF_CURVE_LATENCY, err));
    for (int i = 0; i < curve->count; i++) curve->y[i] = 1 / curve->y[i];
    wf_levels levels = wf_infer_levels(curve, profile->is_gpu ? 1.4 : 2);
    profile->memory_latency = levels.latency[levels.count];
    p->findings->has_levels = levels.count > 0;
    if (levels.count) profile->cache_count = levels.count;
    for (int i = 0; i < levels.count; i++)
        profile->caches[i] = (wf_cache_level){levels.bytes[i], 0, levels.latency[i],
                                              .shared = i >= (profile->is_gpu ? 1 : 2)};
    return WF_OK;
}

// Each cache is read with a set that fills half of it, and then the memory with the largest.
static wf_status find_bandwidths(prober *p, wf_error *err) {
    wf_profile *profile = p->profile;
    int levels = p->findings->has_levels ? profile->cache_count : 0;
    for (int i = 0; i <= levels; i++) {
        size_t bytes = i < levels ? (size_t)ceil(profile->caches[i].bytes / 2048) * 1024
                                  : p->sweep.instrument->bytes;
        wf_sweep_add(&p->sweep, 0, (wf_exercise){WF_EXERCISE_STREAM, .bytes = bytes});
    }
    WF_TRY(sweep_into(p, p->long_burst, &p->rates, err));
    for (int i = 0; i < levels; i++) profile->caches[i].bandwidth = p->rates.y[i];
    profile->memory_bandwidth = p->rates.y[levels];
    return WF_OK;
}

static wf_status find_atomics_and_transfers(prober *p, wf_error *err) {
    wf_profile *profile = p->profile;
    const struct {
        wf_exercise exercise;
        double *rate;
    } wanted[] = {
        {{WF_EXERCISE_ATOMICS, .bytes = SCATTERED_BYTES}, &profile->atomic_rate},
        {{WF_EXERCISE_ATOMICS, .bytes = 4}, &profile->contended_atomic_rate},
        {{WF_EXERCISE_ATOMICS, .bytes = 0}, &profile->local_atomic_rate},
        {{.kind = WF_EXERCISE_UPLOAD}, &profile->transfer_rate},
        {{.kind = WF_EXERCISE_PAGEABLE}, &p->findings->pageable_rate},
        {{.kind = WF_EXERCISE_DOWNLOAD}, &p->findings->download_rate},
    };
    for (size_t i = 0; i < WF_COUNT_OF(wanted); i++) wf_sweep_add(&p->sweep, 0, wanted[i].exercise);
    WF_TRY(sweep_into(p, p->long_burst, &p->rates, err));
    for (size_t i = 0; i < WF_COUNT_OF(wanted); i++) *wanted[i].rate = p->rates.y[i];
    return WF_OK;
}

static double best_from(const wf_curve *curve, double least_x, double best) {
    for (int i = 0; i < curve->count; i++)
        if (curve->x[i] >= least_x) best = fmax(best, curve->y[i]);
    return best;
}

// On a busy machine the cores may never be free all at once, but they are no slower than one.
static void raise_to_one_core(wf_findings *f) {
    wf_profile *profile = &f->profile;
    const wf_curve *reads = &f->curves[WF_CURVE_BANDWIDTH];
    profile->float_rate = best_from(&f->curves[WF_CURVE_FLOAT_CHAINS], 0, profile->float_rate);
    profile->double_rate = best_from(&f->curves[WF_CURVE_DOUBLE_CHAINS], 0, profile->double_rate);
    profile->memory_bandwidth =
        best_from(reads, reads->x[reads->count - 1], profile->memory_bandwidth);
    for (wf_cache_level *c = profile->caches; c < profile->caches + profile->cache_count; c++)
        c->bandwidth = best_from(reads, c->bytes / 2, c->bandwidth);
}

static const struct experiment {
    wf_status (*run)(prober *, wf_error *);
    int shares[2]; // of the time, on a CPU and on a GPU
} experiments[] = {
    {find_peaks, {15, 10}},  {vary_block, {0, 35}},      {vary_threads, {5, 5}},
    {vary_chains, {5, 3}},   {vary_stride, {10, 3}},     {vary_streamed_set, {20, 10}},
    {find_levels, {25, 19}}, {find_bandwidths, {20, 8}}, {find_atomics_and_transfers, {0, 7}},
};

wf_status wf_probe_with(wf_instrument *instrument, double budget, wf_findings *out, wf_error *err) {
    prober *p = calloc(1, sizeof *p);
    if (!p) return wf_out_of_memory(err);
    p->sweep.instrument = instrument;
    p->findings = out;
    p->profile = &out->profile;
    p->in_blocks = instrument->max_block > 0;
    p->long_burst = p->in_blocks ? 5 : 2; // a busy system seldom leaves its cores alone for longer
    p->burst = fmin(1e-3, fmax(1e-4, budget / 4000));

    wf_status status = WF_OK;
    for (size_t i = 0; i < WF_COUNT_OF(experiments) && !status; i++) {
        p->seconds = budget * experiments[i].shares[p->in_blocks] / 100;
        if (experiments[i].shares[p->in_blocks]) status = experiments[i].run(p, err);
    }
    if (!status && !p->in_blocks) raise_to_one_core(out);
    out->profile.origin = WF_PROFILE_MEASURED;
    free(p);
    return status;
}
