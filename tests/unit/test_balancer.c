// test_balancer.c: plays the scheduling policy against simulated devices, in virtual time.
//
// The policy is the code that real runs use. Around it, this stands in for the threads: workers who
// take claims and leave when offered none, and a supervisor who hires them again.
#include <math.h>

#include "base/error.h"
#include "exec/balancer.h"
#include "support/support.h"

enum { MOST_DEVICES = 9, MOST_WORKERS = 16, CORES = 16 };

static const double look = 0.01;       // between the supervisor's looks
static const double waking = 100e-6;   // of a feeder, after its claim has ended
static const double launching = 20e-6; // of each claim on a GPU, and a tenth of that on a core

typedef struct model {
    double rate;      // events a second, of the whole device
    uint64_t granule; // 0 for a CPU of CORES cores
    double start;     // until which it is not there
    double stall[2];  // from when to when it does nothing
    double copy;      // seconds that a feeder needs for each event
    double cold;      // and what its first copy takes beyond that
    double foreseen;  // the rate that a forecast gave, or 0
} model;

typedef struct worker {
    bool counted;
    double ready; // when it next does something
    wf_claim claims[WF_STREAM_DEPTH];
    double ends[WF_STREAM_DEPTH];
    int flying;
} worker;

typedef struct device {
    model model;
    wf_pace pace;
    wf_device_load load;
    worker workers[MOST_WORKERS];
    double free_at; // a GPU runs one claim after another
    double excess;  // seconds by which its claims have been slow
    uint64_t events, claims;
} device;

typedef struct machine {
    wf_balancer balancer;
    device devices[MOST_DEVICES];
    int count;
    double now;
    uint64_t noise;
} machine;

// A claim takes up to a tenth more or less than it should, and later ones make up for that.
static double vary(machine *m, device *d, double seconds) {
    m->noise = m->noise * 6364136223846793005U + 1442695040888963407U;
    double change = seconds * (0.2 * (double)(m->noise >> 11) * 0x1p-53 - 0.1);
    change = fmax(-seconds / 10, fmin(change - d->excess, seconds / 10));
    d->excess += change;
    return seconds + change;
}

static double end_of_work(const model *model, double start, double seconds) {
    bool hit = start < model->stall[1] && start + seconds > model->stall[0];
    return start + seconds + (hit ? model->stall[1] - fmax(start, model->stall[0]) : 0);
}

static void start_claim(machine *m, device *d, worker *w, wf_claim claim) {
    const model *model = &d->model;
    double events = (double)claim.events, end;
    if (model->granule) { // a round of threads takes as long whether or not it is full
        double copying = events * model->copy + (d->claims ? 0 : model->cold);
        w->ready = m->now + copying;
        if (model->copy > 0) wf_cost_add(&d->load.copying, claim.events, copying, 4);
        events = ceil(events / (double)model->granule) * (double)model->granule;
        end = d->free_at = end_of_work(model, fmax(w->ready, d->free_at),
                                       launching + vary(m, d, events / model->rate));
    } else {
        end = end_of_work(model, m->now, launching / 10 + vary(m, d, events * CORES / model->rate));
    }
    w->claims[w->flying] = claim;
    w->ends[w->flying++] = end + (model->granule ? waking : 0);
    d->events += claim.events;
    d->claims++;
}

static void act(machine *m, device *d, worker *w) {
    wf_device_load *load = &d->load;
    if (w->flying && w->ends[0] <= m->now) {
        wf_balancer_finish(load, w->claims, m->now);
        w->claims[0] = w->claims[1];
        w->ends[0] = w->ends[1];
        w->flying--;
    }
    bool wanted = load->is_fed || load->workers <= load->quota;
    wf_claim claim =
        wf_balancer_take(&m->balancer, load, wanted ? m->balancer.unclaimed : 0, m->now);
    if (claim.events) start_claim(m, d, w, claim);
    if (w->flying == (load->is_fed ? WF_STREAM_DEPTH : 1) || (w->flying && !claim.events))
        w->ready = fmax(w->ready, w->ends[0]);
    if (w->flying) return;
    w->counted = false;
    load->workers--;
}

static void supervise(machine *m) {
    wf_balancer_staff(&m->balancer, 0, m->now);
    for (device *d = m->devices; d < m->devices + m->count; d++) {
        if (m->now < d->model.start || !m->balancer.unclaimed) continue;
        if (!wf_balancer_offer(&m->balancer, &d->load, m->now)) continue;
        for (worker *w = d->workers; d->load.workers < d->load.quota; w++) {
            if (w->counted) continue;
            *w = (worker){.counted = true, .ready = m->now};
            d->load.workers++;
        }
    }
}

static wf_flows probed; // what the next machine knows from the start

static void set_up(machine *m, const model *models, int count, double events, double bytes) {
    *m = (machine){.count = count, .noise = (uint64_t)events};
    m->balancer = (wf_balancer){&m->devices->load, CORES, (uint64_t)events, .event_bytes = bytes,
                                .flows = probed};
    probed = (wf_flows){0};
    for (int i = 0; i < count; i++) {
        device *d = &m->devices[i];
        bool is_gpu = models[i].granule;
        d->model = models[i];
        d->pace = is_gpu ? wf_pace_of(WF_PACE_GPU, models[i].granule) : wf_pace_of(WF_PACE_CPU, 16);
        if (models[i].foreseen) d->pace.foreseen = (is_gpu ? 1 : CORES) / models[i].foreseen;
        d->load = (wf_device_load){i + 1 < count ? &d[1].load : NULL, is_gpu, &d->pace,
                                   .most_workers = is_gpu && bytes == 0 ? 1 : MOST_WORKERS};
    }
}

// Returns when the job ends.
static double play(machine *m, const model *models, int count, double events, double bytes) {
    set_up(m, models, count, events, bytes);
    double next_look = 0;
    for (;;) {
        device *owner = NULL;
        worker *next = NULL;
        for (device *d = m->devices; d < m->devices + count; d++)
            for (worker *w = d->workers; w < d->workers + MOST_WORKERS; w++)
                if (w->counted && (!next || w->ready < next->ready)) next = w, owner = d;
        if (!next && !m->balancer.unclaimed) break;
        if (next && next->ready < next_look) {
            m->now = next->ready;
            act(m, owner, next);
        } else {
            m->now = next_look;
            next_look += fmin(look, fmax(500e-6, m->now / 2));
            supervise(m);
        }
    }
    uint64_t done = 0;
    for (int i = 0; i < count; i++) done += m->devices[i].events;
    assert_int_equal(done, (uint64_t)events);
    return m->now;
}

// What the devices could do by then, if events were a fluid and nothing had any overhead.
static double capacity(const model *models, int count, double time) {
    double events = 0;
    for (const model *d = models; d < models + count; d++) {
        double stalled = fmax(0, fmin(time, d->stall[1]) - fmax(d->start, d->stall[0]));
        events += d->rate * (fmax(0, time - d->start) - stalled);
    }
    return floor(events);
}

static void check_within_2_percent(const model *models, int count, double ideal) {
    machine m;
    double time = play(&m, models, count, capacity(models, count, ideal), 0);
    if (time > 1.02 * ideal || time < 0.95 * ideal)
        fail_msg("%d devices, the last at %g times the first, took %g s in place of %g s", count,
                 models[count - 1].rate / models->rate, time, ideal);
}

static model cpu(double rate) { return (model){.rate = rate}; }

// Its threads take 2 ms over an event.
static model gpu(double rate) { return (model){rate, .granule = (uint64_t)ceil(rate * 2e-3)}; }

static const double ratios[] = {1, 1.5, 3, 11.14, 20, 100, 1000};
static const double lengths[] = {0.5, 2, 7};

static void either_device_may_be_a_thousand_times_the_faster(void **state) {
    (void)state;
    for (size_t r = 0; r < WF_COUNT_OF(ratios); r++) {
        for (size_t l = 0; l < WF_COUNT_OF(lengths); l++) {
            check_within_2_percent((model[]){cpu(8e6), gpu(8e6 * ratios[r])}, 2, lengths[l]);
            check_within_2_percent((model[]){cpu(8e6), gpu(8e6 / ratios[r])}, 2, lengths[l]);
            check_within_2_percent((model[]){gpu(8e6), gpu(8e6 * ratios[r])}, 2, lengths[l]);
        }
    }
}

// Here even the slow device's smallest claim takes a tenth of the job.
static void a_slow_device_does_not_hold_up_the_finish(void **state) {
    (void)state;
    for (int i = 0; i < 7; i++) {
        double ideal = 2 + 0.03 * i;
        check_within_2_percent((model[]){cpu(16 * CORES / 0.2), gpu(1e6)}, 2, ideal);
        check_within_2_percent((model[]){cpu(1e6), {1e3, .granule = 200}}, 2, ideal);
    }
}

static void a_gpu_may_join_late_or_too_late(void **state) {
    (void)state;
    static const double starts[] = {0.4, 1, 1.9, 1.99, 3};
    for (size_t r = 0; r < WF_COUNT_OF(ratios); r++) {
        for (size_t s = 0; s < WF_COUNT_OF(starts); s++) {
            model models[] = {cpu(8e6), gpu(8e6 * ratios[r])};
            models[1].start = starts[s];
            check_within_2_percent(models, 2, 2);
        }
    }
}

static void either_device_may_stall(void **state) {
    (void)state;
    static const double stalls[][2] = {{0, 1}, {0.01, 0.5}, {1, 3}, {2, 4.7}, {4.5, 4.8}};
    for (size_t r = 0; r < WF_COUNT_OF(ratios); r++) {
        for (size_t s = 0; s < 2 * WF_COUNT_OF(stalls); s++) {
            model models[] = {cpu(8e6), gpu(8e6 * ratios[r])};
            models[s % 2].stall[0] = stalls[s / 2][0];
            models[s % 2].stall[1] = stalls[s / 2][1];
            check_within_2_percent(models, 2, 5);
        }
    }
}

static void eight_unequal_gpus_finish_together(void **state) {
    (void)state;
    for (int step = 0; step < 5; step++) {
        double spread = 1 + 0.42 * step;
        model models[9] = {cpu(8e6)};
        for (int i = 1; i < 9; i++) {
            models[i] = gpu(160e6 / pow(spread, i - 1));
            models[i].start = 0.3 + 0.1 * (i * 3 % 8);
        }
        check_within_2_percent(models, 9, 1.5);
        models[1].stall[0] = 1.5;
        models[1].stall[1] = 2.5;
        check_within_2_percent(models, 9, 3);
    }
}

static void claims_are_few(void **state) {
    (void)state;
    machine m;
    double time = play(&m, (model[]){cpu(8e6), gpu(143e6)}, 2, 0x1p30, 0);
    assert_true(time < 0x1p30 / (0.995 * 151e6));
    assert_in_range(m.devices[1].claims, 50, 120);
}

static void a_forecast_saves_the_shortest_claims(void **state) {
    (void)state;
    machine m;
    model models[] = {{1e12, .granule = 1 << 17}};
    double unaided = play(&m, models, 1, 1e10, 0);
    uint64_t claims = m.devices->claims;
    models->foreseen = 1e12;
    assert_true(play(&m, models, 1, 1e10, 0) < unaided);
    assert_true(m.devices->claims + 2 <= claims);
}

// One round of its threads takes 0.2 s, and the CPU has a quarter of that left.
static void a_forecast_keeps_a_gpu_from_a_claim_that_would_end_last(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(1e5), {1e6, 200000, .start = 0.95}};
    assert_true(play(&m, models, 2, 1e5, 0) > 1.1);
    models[1].foreseen = 2e6;
    assert_true(play(&m, models, 2, 1e5, 0) < 1.02);
}

static void a_forecast_may_be_ten_times_off(void **state) {
    (void)state;
    static const double errors[] = {0.1, 1, 10};
    for (size_t r = 0; r < WF_COUNT_OF(ratios); r++) {
        for (size_t e = 0; e < WF_COUNT_OF(errors) * WF_COUNT_OF(errors); e++) {
            model models[] = {cpu(8e6), gpu(8e6 * ratios[r])};
            models[0].foreseen = models[0].rate * errors[e % WF_COUNT_OF(errors)];
            models[1].foreseen = models[1].rate * errors[e / WF_COUNT_OF(errors)];
            check_within_2_percent(models, 2, 0.5);
        }
    }
}

// An event has 8 bytes, and a core copies 2 GB/s.
static void a_gpu_gets_nothing_that_a_core_computes_sooner_than_it_copies(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(CORES / 2e-9), {1e11, 1 << 18, .copy = 4e-9}};
    play(&m, models, 2, 1e10, 8);
    assert_true(m.devices[1].events < 1e10 / 1000);
    models[0] = cpu(CORES / 40e-9);
    play(&m, models, 2, 1e10, 8);
    assert_true(m.devices[1].events > 0.95e10);
}

static void feeders_get_the_cores_that_they_need_and_no_more(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(CORES / 40e-9), {1e9, 1 << 18, .copy = 4e-9}};
    double time = play(&m, models, 2, 1e10, 8);
    assert_true(time < 1.02 * 1e10 / (1e9 + 12 / 40e-9));
    assert_true(time > 0.98 * 1e10 / (1e9 + 12 / 40e-9));
    assert_in_range(m.devices[1].load.quota, 8, 12);

    models[1].rate = 1e11;
    time = play(&m, models, 2, 1e10, 8);
    assert_true(time < 1.02 * 1e10 * 4e-9 / CORES);
}

// All cores copy 128 GB/s, five times the usual guess, by which a GPU would not be worth a try.
static void one_slow_copy_does_not_shut_a_gpu_out(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(CORES / 12e-9), {1e11, 1 << 18, .copy = 3e-9, .cold = 0.02}};
    assert_true(play(&m, models, 2, 1e10, 8) < 1.05 * 1e10 * 3e-9 / CORES);
}

static void a_probe_finds_work_for_a_gpu_beside_fast_memory(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(CORES / 4e-9), {5e9, 1 << 18, .copy = 1e-9}};
    double ideal = 2e10 / (5e9 + 11 / 4e-9);
    assert_true(play(&m, models, 2, 2e10, 8) > 1.9 * ideal);
    probed = (wf_flows){8e9, 128e9, 40e9};
    assert_true(play(&m, models, 2, 2e10, 8) < 1.05 * ideal);
}

// The GPU is as fast as its link, which carries 1.6 GB/s.
static void a_probe_tells_what_a_slow_link_can_save(void **state) {
    (void)state;
    machine m;
    model models[] = {cpu(CORES / 16e-9), {2e8, 1 << 18, .copy = 1e-9}};
    double saved = 1 - play(&m, models, 2, 1e10, 8) / 10;
    assert_true(wf_balancer_gain(&m.balancer, &(wf_device_load){0}, 16e-9) > 4 * saved);
    m.balancer.flows = (wf_flows){8e9, 128e9, 1.6e9};
    assert_true(fabs(wf_balancer_gain(&m.balancer, &(wf_device_load){0}, 16e-9) / saved - 1) < 0.1);
}

// Sixteen cores read and compute a million events a second, and the GPU has room for a million.
static void batches_suit_what_is_left_and_what_is_known(void **state) {
    (void)state;
    wf_pace core = wf_pace_of(WF_PACE_CPU, 16), kernel = wf_pace_of(WF_PACE_GPU, 1000);
    wf_device_load gpu = {.is_fed = true, .pace = &kernel, .most_workers = 16, .unpacks = true};
    wf_device_load cpu = {&gpu, .pace = &core, .most_workers = CORES, .workers = CORES};
    wf_balancer b = {&cpu, CORES, .unclaimed = 32000000, .packed_bytes = 5000};
    wf_pace_measure(&core, 1000, 1e-3, 1);
    wf_cost_add(&cpu.reading, 1000, 15e-3, 2);
    assert_true(wf_balancer_gain(&b, &cpu, 1e-6) > 0.9);
    wf_balancer_staff(&b, 0, 0);
    assert_int_equal(gpu.workers = gpu.quota, WF_LEAST_UNPACKING_FEEDERS);
    assert_int_equal(wf_balancer_batch(&b, &gpu, 1e6, 0), 500000); // an eighth, among eight
    b.unclaimed = 200000;
    assert_int_equal(wf_balancer_batch(&b, &gpu, 1e6, 0), 0);

    wf_balancer_end_batch(&gpu, 1000000, 0.2);
    wf_cost_add(&gpu.fetching, 1000000, 0.025, 2);
    assert_int_equal(wf_balancer_batch(&b, &gpu, 1e6, 0), 500000); // the cores would need as long
    gpu.unpacking = 150000;
    assert_int_equal(wf_balancer_batch(&b, &gpu, 1e6, 0), 0);
    b.unclaimed = 1000000000;
    assert_int_equal(wf_balancer_batch(&b, &gpu, 1e6, 0), 1000000);
    assert_true(fabs(wf_balancer_rate(&b, 0) / 41e6 - 1) < 1e-6);
    wf_balancer_staff(&b, 0, 0);
    assert_true(gpu.quota == WF_LEAST_UNPACKING_FEEDERS && cpu.quota == CORES - 2);
    wf_cost_add(&gpu.fetching, 1000000, 0.19, 1);
    wf_balancer_staff(&b, 0, 0);
    assert_int_equal(gpu.quota, WF_MOST_UNPACKING_FEEDERS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_device_may_be_a_thousand_times_the_faster),
        cmocka_unit_test(a_slow_device_does_not_hold_up_the_finish),
        cmocka_unit_test(a_gpu_may_join_late_or_too_late),
        cmocka_unit_test(either_device_may_stall),
        cmocka_unit_test(eight_unequal_gpus_finish_together),
        cmocka_unit_test(claims_are_few),
        cmocka_unit_test(a_forecast_saves_the_shortest_claims),
        cmocka_unit_test(a_forecast_keeps_a_gpu_from_a_claim_that_would_end_last),
        cmocka_unit_test(a_forecast_may_be_ten_times_off),
        cmocka_unit_test(a_gpu_gets_nothing_that_a_core_computes_sooner_than_it_copies),
        cmocka_unit_test(feeders_get_the_cores_that_they_need_and_no_more),
        cmocka_unit_test(one_slow_copy_does_not_shut_a_gpu_out),
        cmocka_unit_test(a_probe_finds_work_for_a_gpu_beside_fast_memory),
        cmocka_unit_test(a_probe_tells_what_a_slow_link_can_save),
        cmocka_unit_test(batches_suit_what_is_left_and_what_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
