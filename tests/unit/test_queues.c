// test_queues.c: the promises of device.h, kept by every device that this machine has.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/device.h"
#include "front/c/lang.h"
#include "support/folder.h"

static const char *device_name; // of the running group

static wf_error err;
#define OK(call)                                          \
    do {                                                  \
        if ((call) != WF_OK) fail_msg("%s", err.message); \
    } while (0)

static const wf_bindings bindings = {.max_steps = 100000000};
static const wf_recipe recipe = {.schedule = {.effort = 1}, .max_steps = 100000000, .longest = 8};

// A kernel on a device.
typedef struct rig {
    wf_module *module;
    wf_device *device;
    wf_plan *plan;
    wf_queue *queue;
} rig;

static rig open_rig(const char *name, const char *kernel) {
    rig r = {0};
    if (wf_device_count(name, &err) == 0) {
        print_message("skipped: %s\n", err.message);
        skip();
    }
    OK(wf_device_open(name, &r.device, &err));
    OK(wf_lang_compile("test.wf", kernel, strlen(kernel), NULL, &r.module, &err));
    OK(wf_plan_make(r.device, r.module, &recipe, WF_COMPILE, &r.plan, &err));
    OK(wf_queue_open(r.plan, &bindings, &r.queue, &err));
    return r;
}

static void close_rig(rig *r) {
    wf_queue_close(r->queue);
    wf_plan_free(r->plan);
    wf_device_close(r->device);
    wf_module_free(r->module);
}

typedef struct digest {
    char text[33];
} digest;

static digest drain(rig *r) {
    wf_tally *tally;
    digest result;
    OK(wf_tally_new(r->module->outputs, r->module->output_count, &tally, &err));
    OK(wf_queue_drain(r->queue, tally, &err));
    wf_tally_digest(tally, result.text);
    wf_tally_free(tally);
    return result;
}

static void drain_both(rig pair[2]) {
    digest found = drain(&pair[0]), expected = drain(&pair[1]);
    assert_string_equal(found.text, expected.text);
}

// More bytes than the staging ring holds, in more chunks than there are slots, each cut from the
// middle of its column and spoilt as soon as it has been submitted.
static void columns_arrive_whole(void **state) {
    (void)state;
    const char *kernel = "input double x[][16]; input short tag; output sum s; output max top;"
                         "void event(void) {"
                         "    for (int i = 0; i < len(x); i++) fill(s, x[i][event_number() % 16]);"
                         "    fill(top, tag);"
                         "}";
    enum { MOST = 50000, WIDTH = 16, SKIPPED = 5 };
    const int32_t sizes[] = {1, 3000, MOST, 0, 7, 20000, 65, 30001};
    static double values[(2 * MOST + SKIPPED) * WIDTH];
    static int32_t offsets[MOST + 1];
    static int16_t tags[MOST];
    rig pair[] = {open_rig(device_name, kernel), open_rig("reference", kernel)};
    for (rig *r = pair; r < pair + 2; r++) {
        uint64_t first = UINT64_C(1) << 40;
        for (size_t turn = 0; turn < WF_COUNT_OF(sizes); turn++) {
            offsets[0] = SKIPPED;
            for (int i = 0; i < sizes[turn]; i++) {
                offsets[i + 1] = offsets[i] + i % 4;
                tags[i] = (int16_t)(i * 7 + turn);
            }
            int used = offsets[sizes[turn]] * WIDTH;
            for (int i = 0; i < used; i++) values[i] = i * 0.1 + (double)turn;
            wf_column columns[] = {{values, offsets, 3, .present = true}, {tags, .present = true}};
            OK(wf_queue_submit(r->queue, &(wf_chunk){first, sizes[turn], columns}, NULL, &err));
            memset(values, 0xff, used * sizeof *values);
            first += (uint64_t)sizes[turn];
        }
    }
    drain_both(pair);
    close_rig(&pair[0]);
    close_rig(&pair[1]);
}

static void check_drains(const char *kernel) {
    rig pair[] = {open_rig(device_name, kernel), open_rig("reference", kernel)};
    const wf_chunk chunks[] = {{0, 3000, NULL}, {0, 0, NULL}, {5, 2, NULL}, {1000, 500, NULL}};
    for (size_t i = 0; i < WF_COUNT_OF(chunks); i++) {
        OK(wf_queue_submit(pair[0].queue, &chunks[i], NULL, &err));
        OK(wf_queue_submit(pair[1].queue, &chunks[i], NULL, &err));
        drain_both(pair);
    }
    close_rig(&pair[0]);
    close_rig(&pair[1]);
}

#define SPREAD_WEIGHTS(bins)                                                 \
    "output weighted histogram h(integer(0, " #bins ")); void event(void) {" \
    "    int n = event_number(); fill(h, n % 11, ldexp(n + 0.1, n % 3 * 400 - 500)); }"

static void each_drain_starts_afresh(void **state) {
    (void)state;
    check_drains(SPREAD_WEIGHTS(8));
    check_drains(SPREAD_WEIGHTS(5000)); // too large for a GPU to copy whole
}

static void rows_that_overflow_are_counted_once(void **state) {
    (void)state;
    const char *kernel = "output rows r(int n, float half); output count events;"
                         "void event(void) {"
                         "    fill(events);"
                         "    for (int n = 0; n < event_number() / 10; n++) fill(r, n, n / 2.0f);"
                         "}";
    rig pair[] = {open_rig(device_name, kernel), open_rig("reference", kernel)};
    wf_rows rows[2][2] = {0};
    const wf_output *output = &pair[0].module->outputs[0];
    size_t count = 0;
    for (uint64_t first = 0; first < 400; first += 100) {
        for (int side = 0; side < 2; side++) {
            OK(wf_rows_start(rows[side], output, &err));
            OK(wf_queue_submit(pair[side].queue, &(wf_chunk){first, 100, NULL}, rows[side], &err));
        }
        count += rows[0]->count;
        assert_true(rows[0]->count == rows[1]->count && rows[0]->hash == rows[1]->hash);
        for (int f = 0; f < 2; f++)
            assert_memory_equal(rows[0]->arrays[f].buffer.bytes, rows[1]->arrays[f].buffer.bytes,
                                4 * rows[0]->count);
    }
    assert_int_equal(count, 10 * (39 * 40 / 2));
    drain_both(pair);
    drain_both(pair);
    for (int side = 0; side < 2; side++) {
        wf_rows_release(&rows[side][0]);
        close_rig(&pair[side]);
    }
}

static void the_lowest_fault_is_found_in_any_order(void **state) {
    (void)state;
    rig r = open_rig(device_name,
                     "output count n; void event(void) { assert(event_number() % 5000 != 4321); }");
    int submitted = 0;
    while (wf_queue_submit(r.queue, &(wf_chunk){9000 + 1000 * submitted, 1000, NULL}, NULL, &err) ==
           WF_OK)
        assert_true(++submitted < 5); // it is noticed without a wait
    assert_in_range(wf_queue_fault(r.queue), 9321 - 63, 9321);
    assert_int_equal(wf_queue_submit(r.queue, &(wf_chunk){0, 9000, NULL}, NULL, &err), WF_EFAULT);
    assert_int_equal(wf_queue_wait(r.queue, &err), WF_EFAULT);
    assert_int_equal(wf_queue_drain(r.queue, NULL, &err), WF_EFAULT);
    assert_in_range(wf_queue_fault(r.queue), 4321 - 63, 4321);
    close_rig(&r);
}

static void the_callers_rounding_mode_is_ignored_and_kept(void **state) {
    (void)state;
    const char *kernel =
        "output sum s; void event(void) {"
        "    fill(s, 1 / (event_number() + 3.0)); fill(s, 0x1p-1070 * event_number()); }";
    rig pair[] = {open_rig(device_name, kernel), open_rig("reference", kernel)};
    const wf_chunk chunk = {0, 100, NULL};
    OK(wf_queue_submit(pair[1].queue, &chunk, NULL, &err));
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    const unsigned flush_subnormals = 0x8040;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_subnormals);
#endif
    wf_status status = wf_queue_submit(pair[0].queue, &chunk, NULL, &err);
    volatile double one = 1, sum = one + 0x1p-80;
    fesetenv(FE_DFL_ENV);
    OK(status);
    assert_true(sum > 1);
    drain_both(pair);
    close_rig(&pair[0]);
    close_rig(&pair[1]);
}

static void empty_file(const char *path) {
    if (strstr(path, "/code/")) fclose(fopen(path, "w"));
}

static bool is_cached(const rig *r) {
    wf_plan *plan;
    OK(wf_plan_make(r->device, r->module, &recipe, WF_ONLY_IF_CACHED, &plan, &err));
    if (plan) assert_string_equal(wf_plan_schedule(plan), wf_plan_schedule(r->plan));
    bool found = plan != NULL;
    wf_plan_free(plan);
    return found;
}

static void a_plan_is_cached_until_its_entry_is_damaged(void **state) {
    rig r = open_rig(device_name, "output count n; void event(void) { fill(n); }");
    assert_true(is_cached(&r));
    visit_files(*state, empty_file);
    assert_int_equal(is_cached(&r), strcmp(device_name, "reference") == 0);
    close_rig(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_arrive_whole),
        cmocka_unit_test(each_drain_starts_afresh),
        cmocka_unit_test(rows_that_overflow_are_counted_once),
        cmocka_unit_test(the_lowest_fault_is_found_in_any_order),
        cmocka_unit_test(the_callers_rounding_mode_is_ignored_and_kept),
        cmocka_unit_test(a_plan_is_cached_until_its_entry_is_damaged),
    };
    const char *const names[] = {"reference", "cpu", "opencl", "cuda"};
    const char *chosen = getenv("WARPFOLD_TEST_DEVICES");
    int failures = 0;
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        device_name = names[i];
        if (chosen && *chosen && !strstr(chosen, device_name)) continue;
        print_message("on %s\n", device_name);
        failures += cmocka_run_group_tests_name(device_name, tests, enter_folder, leave_folder);
    }
    return failures;
}
