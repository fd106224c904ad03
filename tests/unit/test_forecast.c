// test_forecast.c: what a forecast may change depends on its ambition and on the job.
#include "base/file.h"
#include "cost/forecast.h"
#include "front/c/lang.h"
#include "support/folding.h"

// Each event is one long chain, so a core waits unless its gang is wide.
static const char kernel[] = "#define FOUR(s) s s s s\n"
                             "output max m;\n"
                             "void event(void) {\n"
                             "    assert(event_number() != 1000000);\n"
                             "    double x = event_number() * 1e-9;\n"
                             "    FOUR(FOUR(FOUR(FOUR(x = x * x * 0.25 + 0.5;))))\n"
                             "    double kept[512];\n"
                             "    kept[event_number() % 512] = x;\n"
                             "    fill(m, kept[event_number() / 2 % 512]);\n"
                             "}\n";

// Half of the function's work is wasted unless the second result is used.
#define TWO_CALLS(result)                                               \
    "#define FOUR(s) s s s s\n"                                         \
    "output max m;\n"                                                   \
    "double both(double x, double *second) {\n"                         \
    "    double y = x + 1;\n"                                           \
    "    FOUR(FOUR(FOUR(FOUR(x = x * x * 0.25 + 0.5;))))\n"             \
    "    FOUR(FOUR(FOUR(FOUR(y = y * y * 0.25 + x;))))\n"               \
    "    *second = y;\n"                                                \
    "    return x;\n"                                                   \
    "}\n"                                                               \
    "void event(void) {\n"                                              \
    "    double a, b, x = both(both(event_number() * 1e-9, &a), &b);\n" \
    "    fill(m, " result ");\n"                                        \
    "}\n"

static wf_profile profile;
static wf_chunk sample;
static wf_explain_request request;

static int set_up(void **state) {
    static const wf_bindings bindings = {.max_steps = 1000};
    wf_module *module;
    wf_text text = {0};
    const char *source = *state ? *state : kernel;
    MUST(wf_lang_compile("k.wf", source, strlen(source), NULL, &module, &err));
    MUST(wf_file_read(WF_SOURCE_DIR "/tests/fixtures/profiles/cpu.json", 1 << 16, &text, &err));
    MUST(wf_profile_parse(text.data, text.size, &profile, &err));
    wf_text_release(&text);
    profile.caches[0].bytes = 256 << 10;
    sample = (wf_chunk){.events = 1 << 16};
    request = (wf_explain_request){
        module, &bindings, &profile, {.max_steps = bindings.max_steps}, &sample, .events = 1 << 30};
    *state = module;
    return 0;
}

static int tear_down(void **state) {
    wf_module_free(*state);
    return 0;
}

static wf_forecast forecast(wf_ambition ambition) {
    wf_forecast found;
    assert_true(wf_forecast_make(&request, ambition, &found));
    return found;
}

static void only_patience_pays_for_a_longer_compile(void **state) {
    (void)state;
    wf_forecast usual = forecast(WF_SCORES_ONLY), patient = forecast(WF_PATIENT);
    assert_true(usual.scores[WF_CONCERN_LATENCY] > 0.5);
    assert_int_equal(usual.schedule.lanes, 0);
    assert_int_equal(forecast(WF_FRUGAL).schedule.lanes, 0);
    assert_true(patient.schedule.lanes > 2 * profile.lanes);
    assert_true(patient.seconds_each < usual.seconds_each / 1.5);
    assert_true(patient.compiling > 1.5 * usual.compiling);
}

static void a_pinned_choice_a_small_job_and_resident_columns_are_left_alone(void **state) {
    (void)state;
    request.recipe.schedule.lanes = 4;
    assert_int_equal(forecast(WF_PATIENT).schedule.lanes, 4);
    request.recipe.schedule.lanes = 0;
    request.resident = true;
    assert_int_equal(forecast(WF_PATIENT).schedule.lanes, 0);
    request.resident = false;
    request.events = 1000;
    assert_int_equal(forecast(WF_PATIENT).schedule.lanes, 0);
}

static void a_gang_whose_arrays_outgrow_the_first_cache_stays_narrow(void **state) {
    (void)state;
    profile.caches[0].bytes = 8 << 10;
    assert_int_equal(forecast(WF_PATIENT).schedule.lanes, 0);
}

static void patience_copies_a_function_whose_copies_do_less(void **state) {
    (void)state;
    request.recipe.schedule.lanes = profile.lanes;
    wf_forecast patient = forecast(WF_PATIENT);
    assert_true(patient.schedule.inlining > 0);
    assert_true(patient.seconds_each < forecast(WF_SCORES_ONLY).seconds_each / 1.5);
    assert_int_equal(forecast(WF_FRUGAL).schedule.inlining, 0);
}

static void a_function_whose_copies_do_as_much_stays_a_function(void **state) {
    (void)state;
    request.recipe.schedule.lanes = profile.lanes;
    assert_int_equal(forecast(WF_PATIENT).schedule.inlining, 0);
}

static void a_fault_or_a_cancellation_gives_no_forecast(void **state) {
    (void)state;
    wf_forecast found;
    sample.first_event = 1000000 - 5;
    assert_false(wf_forecast_make(&request, WF_PATIENT, &found));
    assert_true(found.schedule.lanes == 0 && found.seconds_each == 0);
    sample.first_event = 0;
    static atomic_bool cancelled = true;
    request.cancelled = &cancelled;
    assert_false(wf_forecast_make(&request, WF_PATIENT, &found));
}

#define test_afresh(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define test_on(test, source) \
    cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, source)

int main(void) {
    const struct CMUnitTest tests[] = {
        test_afresh(only_patience_pays_for_a_longer_compile),
        test_afresh(a_pinned_choice_a_small_job_and_resident_columns_are_left_alone),
        test_afresh(a_gang_whose_arrays_outgrow_the_first_cache_stays_narrow),
        test_on(patience_copies_a_function_whose_copies_do_less, TWO_CALLS("x")),
        test_on(a_function_whose_copies_do_as_much_stays_a_function, TWO_CALLS("x + a + b")),
        test_afresh(a_fault_or_a_cancellation_gives_no_forecast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
