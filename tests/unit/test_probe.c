// test_probe.c: probes simulated devices in virtual time, through noise, and reads their curves.
#include <math.h>
#include <stdlib.h>

#include "cost/probe/code/common.h"
#include "cost/probe/flows.h"
#include "support/folder.h"

typedef struct level {
    double bytes, latency, bandwidth;
} level;

typedef struct hardware {
    int warp;                 // 0 for a CPU
    int units, lanes, chains; // a unit's lanes are busy once it has that many chains for each
    double hertz, double_share;
    level levels[4]; // the memory is last, and has no size
    double tlb_bytes, tlb_latency;
} hardware;

static const hardware server_gpu = {
    32,
    132,
    128,
    4,
    1.9e9,
    0.5,
    .levels = {{224 << 10, 22e-9, 30e12}, {24 << 20, 150e-9, 6e12}, {0, 370e-9, 3e12}}};
static const hardware wide_gpu = {
    64,
    60,
    64,
    2,
    1.5e9,
    1 / 16.0,
    .levels = {{16 << 10, 80e-9, 6e12}, {4 << 20, 200e-9, 2e12}, {0, 600e-9, 0.8e12}}};
static const hardware processor = {0,
                                   16,
                                   32,
                                   8,
                                   3e9,
                                   0.5,
                                   {{48 << 10, 1.7e-9, 5e12},
                                    {2 << 20, 5.3e-9, 2e12},
                                    {32 << 20, 25e-9, 0.5e12},
                                    {0, 110e-9, 0.1e12}},
                                   384 << 10,
                                   2.3e-9};

typedef struct simulator {
    wf_instrument base;
    const hardware *hardware;
    double clock;
    double upsets; // the share of bursts that something else interrupts
    uint64_t random;
    int runs, failing_run;
} simulator;

static double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static double step_seconds(const hardware *h, const wf_exercise *e, int threads) {
    int warp = h->warp ? h->warp : h->lanes, block = e->block ? e->block : warp;
    double warps = h->warp ? ceil((double)block / warp) * threads / block : threads;
    double issuing = ceil(warps / h->units) * warp * e->chains / h->lanes;
    if (e->kind == WF_EXERCISE_DOUBLES && h->warp) issuing /= h->double_share;
    return fmax(h->chains, issuing) / h->hertz;
}

// Seconds for a read at random, or for a byte in order.
static double read_seconds(const hardware *h, double bytes, bool at_random) {
    double seconds = at_random ? h->tlb_latency * fmax(0, 1 - h->tlb_bytes / bytes) : 0, held = 0;
    for (const level *l = h->levels; held < 1; l++) {
        double share = !l->bytes || bytes <= l->bytes ? 1 : at_random ? l->bytes / bytes : 0;
        seconds += (share - held) * (at_random ? l->latency : 1 / l->bandwidth);
        held = share;
    }
    return seconds;
}

static wf_timing ideal(const hardware *h, const wf_exercise *e, double amount) {
    if (e->kind == WF_EXERCISE_FLOATS || e->kind == WF_EXERCISE_DOUBLES) {
        int threads = e->threads ? e->threads : h->units * (h->warp ? 8192 : 1);
        double steps = amount * WF_STEPS_IN_ROUND;
        double lanes =
            h->warp ? 1 : h->lanes * (e->kind == WF_EXERCISE_FLOATS ? 1 : h->double_share);
        return (wf_timing){steps * step_seconds(h, e, threads),
                           2 * steps * e->chains * threads * lanes};
    }
    if (e->kind == WF_EXERCISE_CHASE)
        return (wf_timing){amount * read_seconds(h, (double)e->bytes, true), amount};
    double bytes = amount * 65536;
    if (e->kind == WF_EXERCISE_STREAM)
        return (wf_timing){bytes * read_seconds(h, (double)e->bytes, false), bytes};
    return (wf_timing){bytes / (e->kind == WF_EXERCISE_UPLOAD ? 50e9 : 10e9), bytes};
}

static wf_status run(wf_instrument *base, const wf_exercise *e, int amount, wf_timing *out,
                     wf_error *err) {
    simulator *s = (simulator *)base;
    assert_in_range(amount, 1, WF_MOST_AMOUNT);
    assert_in_range(e->block, 0, base->max_block ? base->max_block : 1);
    assert_true(e->bytes <= base->bytes && (!e->block || e->threads % e->block == 0));
    if (++s->runs == s->failing_run) return wf_fail(err, WF_EDEVICE, "planted");
    *out = ideal(s->hardware, e, amount);
    out->seconds *= 0.99 + 0.04 * uniform(&s->random);
    if (uniform(&s->random) < s->upsets) out->seconds += 8e-3 * uniform(&s->random);
    s->clock += out->seconds + 10e-6;
    return WF_OK;
}

static double now(wf_instrument *base) { return ((simulator *)base)->clock; }

static simulator simulate(const hardware *h, double upsets, uint64_t seed) {
    return (simulator){{1 << 30, h->warp ? 1024 : 0, run, now, NULL}, h, 0, upsets, .random = seed};
}

static wf_findings found;

static wf_status probe(simulator *s, double budget, wf_error *err) {
    found = (wf_findings){
        .profile = {.is_gpu = s->hardware->warp, .compute_units = s->hardware->units}};
    return wf_probe_with(&s->base, budget, &found, err);
}

#define assert_within(value, truth, factor)                                         \
    do {                                                                            \
        if (!(fabs(log((value) / (double)(truth))) <= log(factor)))                 \
            fail_msg("%s is %g, not %g", #value, (double)(value), (double)(truth)); \
    } while (0)

static void check_probe(const hardware *h, double upsets, uint64_t seed) {
    simulator s = simulate(h, upsets, seed);
    assert_int_equal(probe(&s, 6, NULL), WF_OK);
    const wf_profile *p = &found.profile;
    assert_within(s.clock, 6, 1.15);
    assert_int_equal(found.warp, h->warp);
    assert_int_equal(found.float_chains, h->chains * (h->warp ? h->lanes / h->warp : 1));
    assert_within(found.threads, h->units * (h->warp ? h->lanes * h->chains : 1), 1.3);
    assert_within(p->float_rate, 2 * h->hertz * h->units * h->lanes, 1.03);
    assert_within(p->double_rate, h->double_share * p->float_rate, 1.05);
    int count = 0;
    for (; h->levels[count].bytes; count++) {
        assert_within(p->caches[count].bytes, h->levels[count].bytes, h->tlb_bytes ? 1.7 : 1.3);
        assert_within(p->caches[count].bandwidth, h->levels[count].bandwidth, 1.03);
        assert_within(p->caches[count].latency, h->levels[count].latency, 1.25);
    }
    assert_int_equal(p->cache_count, count);
    assert_within(p->memory_bandwidth, h->levels[count].bandwidth, 1.03);
    assert_within(p->memory_latency, h->levels[count].latency, 1.15);
    if (h->warp) assert_within(p->transfer_rate, 50e9, 1.03);
    if (upsets == 0) assert_false(found.disturbed);
}

static void each_device_is_found_through_noise(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        double upsets = 0.02 * (double)seed;
        check_probe(&server_gpu, upsets, seed);
        check_probe(&wide_gpu, upsets, seed);
        check_probe(&processor, upsets, seed);
    }
}

static void a_busy_machine_is_noticed(void **state) {
    (void)state;
    simulator s = simulate(&processor, 0.8, 1);
    assert_int_equal(probe(&s, 6, NULL), WF_OK);
    assert_true(found.disturbed);
}

static void the_flows_come_from_undisturbed_probes(void **state) {
    (void)state;
    const simulator machine[] = {simulate(&processor, 0.8, 1), simulate(&processor, 0, 1),
                                 simulate(&server_gpu, 0, 1)};
    for (int i = 0; i < 3; i++) {
        simulator s = machine[i];
        assert_true(wf_flows_recall().links == 0);
        assert_int_equal(wf_flows_recall().memory_copy > 0, i == 2);
        assert_int_equal(probe(&s, 6, NULL), WF_OK);
        wf_flows_learn(&found, 2);
    }
    assert_within(wf_flows_recall().memory_copy, 50e9, 1.03);
    assert_within(wf_flows_recall().links, 100e9, 1.03);
}

static void a_disturbed_probe_replaces_no_profile(void **state) {
    (void)state;
    wf_device *cpu;
    assert_int_equal(wf_device_open("cpu", &cpu, NULL), WF_OK);
    wf_profile expected, kept;
    wf_profile_of(cpu, &expected);
    for (int i = 0; i < 3; i++) {
        bool quiet = i == 1;
        simulator s = simulate(&processor, quiet ? 0 : 0.8, 1);
        assert_int_equal(probe(&s, 6, NULL), WF_OK);
        wf_profile measured = found.profile; // a simulator has no name or lanes
        found.profile = expected;
        found.profile.memory_bandwidth = measured.memory_bandwidth;
        found.profile.double_rate = measured.double_rate;
        found.profile.chains = measured.chains + 10 * i;
        assert_int_equal(wf_profile_learn(cpu, &found), quiet);
        if (quiet) expected = found.profile;
        wf_profile_of(cpu, &kept);
        assert_int_equal(kept.origin, i ? WF_PROFILE_MEASURED : WF_PROFILE_ESTIMATED);
        assert_true(kept.double_rate == expected.double_rate && kept.chains == expected.chains);
    }
    wf_device_close(cpu);
}

static void a_failure_ends_the_probe(void **state) {
    (void)state;
    simulator whole = simulate(&wide_gpu, 0, 1);
    assert_int_equal(probe(&whole, 0.01, NULL), WF_OK);
    for (int failing = 1; failing <= whole.runs; failing += whole.runs / 20) {
        simulator s = simulate(&wide_gpu, 0, 1);
        s.failing_run = failing;
        wf_error err;
        assert_int_equal(probe(&s, 0.01, &err), WF_EDEVICE);
        assert_string_equal(err.message, "planted");
        assert_int_equal(s.runs, failing);
    }
}

// A tenth of the points, after the first few, take up to three times as long as they should.
static const wf_curve *stairs(int width, double fixed, uint64_t *random) {
    static wf_curve curve = {.count = 512};
    for (int i = 0; i < curve.count; i++) {
        curve.x[i] = i + 1;
        curve.y[i] =
            (fixed + (width ? ceil(curve.x[i] / width) : 1)) * (1 + 0.05 * uniform(random));
        if (i > 3 * 8 && uniform(random) < 0.1) curve.y[i] *= 1 + 2 * uniform(random);
    }
    return &curve;
}

static void a_warp_of_any_width_is_found(void **state) {
    (void)state;
    const int widths[] = {0, 1, 2, 4, 8, 16, 24, 32, 64, 128};
    uint64_t random = 1;
    for (size_t i = 0; i < WF_COUNT_OF(widths); i++)
        for (int trial = 0; trial < 20; trial++)
            assert_int_equal(wf_infer_warp(stairs(widths[i], 0.025 * trial, &random)), widths[i]);
    assert_int_equal(wf_infer_warp(&(wf_curve){0}), 0);
}

static void noise_alone_makes_no_cache(void **state) {
    (void)state;
    uint64_t random = 1;
    wf_curve curve = {.count = 60};
    for (int trial = 0; trial < 20; trial++) {
        for (int i = 0; i < curve.count; i++) {
            curve.x[i] = 4096 * pow(2, i / 4.0);
            curve.y[i] = 1e-7 * (1 + 0.3 * uniform(&random));
        }
        wf_levels levels = wf_infer_levels(&curve, 1.4);
        assert_int_equal(levels.count, 0);
        assert_within(levels.latency[0], 1e-7, 1.3);
    }
}

static void the_caches_of_a_recorded_processor_are_found(void **state) {
    (void)state;
    // Nanoseconds, from 4 KiB up, on a busy virtual machine with 48 KiB, 1 MiB and 32 MiB.
    static const double recorded[] = {
        1.9,  1.9,  1.97, 1.89, 1.9,  1.9,  2.08, 1.92, 1.88, 1.86, 2.06, 1.88, 1.88, 1.89, 2.36,
        2.37, 2.65, 3.22, 3.32, 3.49, 4.46, 4.06, 4.12, 4.17, 4.76, 4.37, 4.35, 4.41, 4.62, 4.55,
        4.69, 5.01, 7.91, 7.81, 7.92, 9.53, 12.4, 12.5, 14.1, 12.7, 13.8, 13.7, 14.5, 15.9, 20.3,
        15.8, 17.2, 16.6, 18.3, 25,   26.2, 79.6, 55.3, 104,  132,  130,  179};
    wf_curve curve = {.count = WF_COUNT_OF(recorded)};
    for (int i = 0; i < curve.count; i++) {
        curve.x[i] = (4 + i % 4) << (10 + i / 4);
        curve.y[i] = 1e-9 * recorded[i];
    }
    wf_levels levels = wf_infer_levels(&curve, 2);
    assert_int_equal(levels.count, 3);
    assert_within(levels.bytes[0], 48 << 10, 2);
    assert_within(levels.bytes[1], 1 << 20, 2);
    assert_within(levels.bytes[2], 32 << 20, 2);
}

static void put_cache(const char *root, int index, const char *const values[4]) {
    static const char *const names[] = {"type", "level", "size", "shared_cpu_map"};
    for (int i = 0; i < 4; i++) {
        wf_error path;
        wf_error_set(&path, "sys/devices/system/cpu/cpu0/cache/index%d/%s", index, names[i]);
        put_file(root, path.message, values[i]);
    }
}

static void linux_states_the_caches(void **state) {
    put_cache(*state, 0, (const char *[]){"Data\n", "1\n", "48K\n", "00000001,00000001\n"});
    put_cache(*state, 1, (const char *[]){"Instruction\n", "1\n", "32K\n", "1\n"});
    put_cache(*state, 2, (const char *[]){"Unified\n", "3\n", "107520K\n", "ff,000000fe\n"});
    wf_device_facts facts = {0};
    wf_host_inspect(*state, &facts);
    const wf_stated_cache expected[] = {{1, 2, 48 << 10}, {3, 15, 105 << 20}};
    assert_int_equal(facts.cache_count, 2);
    assert_memory_equal(facts.caches, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_is_found_through_noise),
        cmocka_unit_test(a_busy_machine_is_noticed),
        test_in_folder(a_disturbed_probe_replaces_no_profile),
        test_in_folder(the_flows_come_from_undisturbed_probes),
        cmocka_unit_test(a_failure_ends_the_probe),
        cmocka_unit_test(a_warp_of_any_width_is_found),
        cmocka_unit_test(noise_alone_makes_no_cache),
        cmocka_unit_test(the_caches_of_a_recorded_processor_are_found),
        test_in_folder(linux_states_the_caches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
