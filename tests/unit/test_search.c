// test_search.c: the search, on an imaginary GPU whose speeds, noise and clock the tests describe.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plan/ordering.h"
#include "plan/tuning.h"
#include "support/support.h"

static const wf_target gpu = {WF_DIALECT_CUDA, .warp = 64, .max_block = 1024, .sub_groups = true};
static const unsigned traits = WF_TRAIT_SINGLES | WF_TRAIT_LIGHT | WF_TRAIT_SUMS;
static const wf_schedule usual = {.block = 256,
                                  .blocks = 6,
                                  .registers = 64,
                                  .unroll = 4,
                                  .accumulators = 1,
                                  .order = 1,
                                  .width = 1,
                                  .prefetch = 1,
                                  .reads = 1,
                                  .combine = 1,
                                  .finish = 1,
                                  .window = 1,
                                  .depth = 2};

enum { BUILDERS = 16 };
static const double compile_seconds = 0.3, timing_seconds = 0.003;

typedef struct simulation {
    wf_lab lab;
    double (*cost)(const wf_schedule *);
    double noise; // a timing is up to this fraction too long, and one in ten is twice as long
    uint64_t random;
    wf_status (*flaw)(const wf_schedule *); // may be NULL
    atomic_int builds, live;
    int timings;
    wf_race race;
    wf_search_space space;
} simulation;

static wf_status complete(wf_lab *lab, const wf_schedule *asked, wf_schedule *out, wf_error *err) {
    (void)lab;
    *out = *asked;
    for (int i = 0; wf_choice_at(i); i++)
        if (!wf_choice_get(wf_choice_at(i), out))
            wf_choice_set(wf_choice_at(i), out, wf_choice_get(wf_choice_at(i), &usual));
    if (out->width > out->unroll) out->width = out->unroll;
    return out->block * out->registers > 1 << 16 ? wf_fail(err, WF_EDECLINED, "too large") : WF_OK;
}

static wf_status build(wf_lab *lab, const wf_schedule *asked, void **plan, wf_schedule *made,
                       wf_error *err) {
    simulation *s = (simulation *)lab;
    WF_TRY(complete(lab, asked, made, err));
    s->builds++;
    if (s->flaw && s->flaw(made)) return wf_fail(err, s->flaw(made), "flawed");
    *plan = malloc(sizeof *made);
    if (!*plan) return wf_out_of_memory(err);
    memcpy(*plan, made, sizeof *made);
    s->live++;
    return WF_OK;
}

static void release(wf_lab *lab, void *plan) {
    ((simulation *)lab)->live--;
    free(plan);
}

static double draw(simulation *s) {
    s->random = s->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(s->random >> 11) * 0x1p-53;
}

static wf_status time_plan(wf_lab *lab, void *plan, double *seconds, wf_error *err) {
    (void)err;
    simulation *s = (simulation *)lab;
    s->timings++;
    *seconds = s->cost(plan) * (1 + s->noise * draw(s)) * (s->noise > 0 && draw(s) < 0.1 ? 2 : 1);
    return WF_OK;
}

static double now(wf_lab *lab) {
    const simulation *s = (simulation *)lab;
    return s->builds * compile_seconds / BUILDERS + s->timings * timing_seconds;
}

static void begin(simulation *s, const char *pins, double budget) {
    wf_schedule pinned;
    s->lab = (wf_lab){BUILDERS, NULL, complete, build, release, time_plan, now, NULL};
    assert_int_equal(wf_schedule_parse(pins, &pinned, NULL), WF_OK);
    assert_int_equal(wf_race_open(&s->race, &s->lab, &pinned, budget, NULL), WF_OK);
    wf_search_space_of(&gpu, traits, &pinned, &s->race.first->made, &s->space);
}

// Returns the winner's true cost.
static double end(simulation *s) {
    double cost = s->cost(&s->race.leader->made);
    wf_race_close(&s->race);
    assert_int_equal(s->live, 0);
    return cost;
}

static double climb(simulation s, double budget, double *seconds) {
    begin(&s, "", budget);
    assert_int_equal(wf_search_nearby(&s.race, &s.space, NULL), WF_OK);
    if (seconds) *seconds = now(&s.lab);
    return end(&s);
}

static double sweep(simulation s, double *seconds) {
    begin(&s, "", INFINITY);
    assert_int_equal(wf_search_exhaustively(&s.race, &s.space, NULL), WF_OK);
    assert_false(s.race.cut_short);
    if (seconds) *seconds = now(&s.lab);
    return end(&s);
}

static double away(int value, int best) { return 1 + 0.1 * fabs(log2((double)value / best)); }

// Four choices in three classes matter, each by itself, and the least cost is 1.
static double slopes(const wf_schedule *s) {
    return away(s->block, 512) * away(s->unroll, 16) * away(s->width, 4) *
           (s->reads == 2 ? 1 : 1.2);
}

// Two changes help only together, and each alone hurts.
static double ridge(const wf_schedule *s) {
    int changes = (s->block == 512) + (s->depth == 3);
    return changes == 2 ? 1 : 1.5 + 0.1 * changes;
}

// Only one far corner of a class is fast.
static double needle(const wf_schedule *s) {
    return s->block == 1024 && s->blocks == 64 && s->registers == 32 ? 1 : 2;
}

static double flat(const wf_schedule *s) {
    (void)s;
    return 1;
}

static void a_tenth_of_the_time_finds_the_sweeps_winner(void **state) {
    (void)state;
    double whole, spent;
    assert_true(sweep((simulation){.cost = slopes}, &whole) == 1);
    assert_true(climb((simulation){.cost = slopes}, whole / 10, &spent) == 1);
    assert_true(spent < whole / 10 + compile_seconds);
}

static void noise_does_not_mislead_the_climb(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++)
        assert_true(climb((simulation){.cost = slopes, .noise = 0.15, .random = seed}, 60, NULL) ==
                    1);
}

static void the_climb_crosses_a_ridge(void **state) {
    (void)state;
    assert_true(climb((simulation){.cost = ridge}, INFINITY, NULL) == 1);
}

static void a_sweep_finds_what_the_climb_cannot(void **state) {
    (void)state;
    assert_true(climb((simulation){.cost = needle}, INFINITY, NULL) == 2);
    assert_true(sweep((simulation){.cost = needle}, NULL) == 1);
}

static const wf_choice *choice_named(const char *name) {
    int i = 0;
    while (strcmp(wf_choice_at(i)->name, name) != 0) i++;
    return wf_choice_at(i);
}

static void a_small_space_is_swept_whole_and_twins_are_built_once(void **state) {
    (void)state;
    simulation s = {.cost = flat};
    begin(&s, "block=1024", INFINITY);
    const wf_dimension few[] = {{choice_named("registers"), {128, 64, 48, 40, 32}, 5},
                                {choice_named("unroll"), {1, 2, 4, 8, 16, 32}, 6},
                                {choice_named("width"), {1, 2, 4}, 3}};
    for (int i = 0; i < s.space.count; i++)
        assert_ptr_not_equal(s.space.dimensions[i].choice, choice_named("block"));
    memcpy(s.space.dimensions, few, sizeof few);
    s.space.count = 3;
    assert_int_equal(wf_search_space_size(&s.space), 5 * 6 * 3);
    assert_int_equal(wf_search_exhaustively(&s.race, &s.space, NULL), WF_OK);
    wf_entrant **ranked;
    int count;
    assert_int_equal(wf_race_rank(&s.race, &ranked, &count, NULL), WF_OK);
    assert_int_equal(count, 4 * 15); // 128 registers are declined, and no width exceeds its unroll
    for (int i = 0; i < count; i++) assert_int_equal(ranked[i]->made.block, 1024);
    assert_int_equal(s.builds, count);
    assert_ptr_equal(s.race.leader, s.race.first); // the default keeps a tie
    end(&s);
}

static void the_defaults_own_values_are_in_the_space(void **state) {
    (void)state;
    simulation s = {.cost = flat};
    begin(&s, "", 1);
    for (const wf_dimension *d = s.space.dimensions; d < s.space.dimensions + s.space.count; d++) {
        int found = 0;
        for (int i = 0; i < d->count; i++)
            found += d->values[i] == wf_choice_get(d->choice, &usual);
        assert_int_equal(found, 1);
    }
    end(&s);
}

static void a_spent_budget_leaves_the_default_or_an_earlier_winner(void **state) {
    (void)state;
    simulation s = {.cost = slopes};
    begin(&s, "", 1e-9);
    assert_int_equal(wf_race_seed(&s.race, &(wf_schedule){.block = 512}, NULL), WF_OK);
    assert_int_equal(wf_search_nearby(&s.race, &s.space, NULL), WF_OK);
    assert_true(s.race.cut_short);
    assert_int_equal(s.builds, 2);
    assert_int_equal(s.race.leader->made.block, 512);
    end(&s);
}

static wf_status wrong_bits(const wf_schedule *s) { return s->depth == 3 ? WF_EINTERNAL : WF_OK; }
static wf_status no_code(const wf_schedule *s) { return s->depth == 3 ? WF_EDEVICE : WF_OK; }

static void a_mismatch_ends_the_search_and_a_failed_compile_is_kept(void **state) {
    (void)state;
    simulation s = {.cost = slopes, .flaw = wrong_bits};
    begin(&s, "", INFINITY);
    assert_int_equal(wf_search_nearby(&s.race, &s.space, NULL), WF_EINTERNAL);
    end(&s);

    simulation t = {.cost = slopes, .flaw = no_code};
    begin(&t, "", INFINITY);
    assert_int_equal(wf_search_nearby(&t.race, &t.space, NULL), WF_OK);
    assert_int_equal(wf_race_first_failure(&t.race, NULL), WF_EDEVICE);
    assert_true(end(&t) == 1);
}

static void a_pinned_launch_size_is_not_undone(void **state) {
    (void)state;
    static const char *const pins[] = {"blocks=4", "events=64"};
    for (size_t i = 0; i < WF_COUNT_OF(pins); i++) {
        simulation s = {.cost = slopes};
        begin(&s, pins[i], INFINITY);
        assert_true(s.space.count > 0);
        for (int k = 0; k < s.space.count; k++) {
            assert_string_not_equal(s.space.dimensions[k].choice->name, "blocks");
            assert_string_not_equal(s.space.dimensions[k].choice->name, "events");
        }
        end(&s);
    }
}

static double slow_in_doubles(const wf_schedule *s) {
    return s->window == WF_WINDOW_INTEGER ? 1 : 3;
}

static double climb_briefly(double summing) {
    simulation s = {.cost = slow_in_doubles};
    begin(&s, "", compile_seconds);
    uint64_t size = wf_search_space_size(&s.space);
    wf_order_search(&s.space, &(wf_forecast){.scores[WF_CONCERN_SUMMING] = summing});
    assert_int_equal(wf_search_space_size(&s.space), size);
    assert_int_equal(wf_search_nearby(&s.race, &s.space, NULL), WF_OK);
    return end(&s);
}

static void the_scores_lead_a_short_search_to_what_matters(void **state) {
    (void)state;
    assert_true(climb_briefly(0.1) == 3);
    assert_true(climb_briefly(0.9) == 1);

    wf_search_space space;
    wf_search_space_of(&gpu, traits | WF_TRAIT_GRIDS, &(wf_schedule){0}, &usual, &space);
    wf_forecast forecast = {.scores = {[WF_CONCERN_TABLES] = 0.1}};
    wf_order_search(&space, &forecast);
    assert_string_equal(space.dimensions->choice->name, "block");
    forecast.scores[WF_CONCERN_TABLES] = 0.7;
    forecast.scores[WF_CONCERN_SUMMING] = 0.3;
    wf_order_search(&space, &forecast);
    assert_string_equal(space.dimensions[0].choice->name, "layout");
    assert_string_equal(space.dimensions[2].choice->name, "window");
}

// Blocks give 2 and reads give 3, but with both the device is at its limit of 4.
static double saturating(const wf_schedule *s) {
    return fmax(12.0 / (s->block >= 256 ? 2 : 1) / (s->reads == 2 ? 3 : 1), 3);
}

static void the_study_tells_alone_from_combined(void **state) {
    (void)state;
    simulation s = {.cost = saturating};
    wf_tuning tuning = {0};
    begin(&s, "", INFINITY);
    assert_int_equal(wf_search_nearby(&s.race, &s.space, NULL), WF_OK);
    assert_int_equal(wf_tuning_rank(&tuning, &s.race, gpu.dialect, NULL), WF_OK);
    assert_int_equal(wf_tuning_study(&tuning, &s.race, &s.space, gpu.dialect, NULL), WF_OK);
    assert_string_equal(tuning.ranking->changes, "reads=read-only");
    assert_string_equal(tuning.ranking[tuning.default_rank].changes, "default");
    assert_true(tuning.plainest_seconds == 12 && tuning.winner_seconds == 3);
    assert_true(tuning.class_count >= 6);
    for (const wf_contribution *c = tuning.classes; c < tuning.classes + tuning.class_count; c++) {
        bool blocks = strcmp(c->class_name, "thread hierarchy") == 0;
        bool reads = strcmp(c->class_name, "memory access") == 0;
        assert_true(c->alone == (blocks ? 6 : reads ? 4 : 12));
        assert_true(c->without == (blocks ? 4 : reads ? 6 : 3));
    }
    wf_arena_release(&tuning.arena);
    end(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_of_the_time_finds_the_sweeps_winner),
        cmocka_unit_test(noise_does_not_mislead_the_climb),
        cmocka_unit_test(the_climb_crosses_a_ridge),
        cmocka_unit_test(a_sweep_finds_what_the_climb_cannot),
        cmocka_unit_test(a_small_space_is_swept_whole_and_twins_are_built_once),
        cmocka_unit_test(the_defaults_own_values_are_in_the_space),
        cmocka_unit_test(a_spent_budget_leaves_the_default_or_an_earlier_winner),
        cmocka_unit_test(a_mismatch_ends_the_search_and_a_failed_compile_is_kept),
        cmocka_unit_test(a_pinned_launch_size_is_not_undone),
        cmocka_unit_test(the_scores_lead_a_short_search_to_what_matters),
        cmocka_unit_test(the_study_tells_alone_from_combined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
