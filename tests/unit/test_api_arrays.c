// test_api_arrays.c: the array functions, through the public header alone.
#include <math.h>
#include <string.h>

#include "support/support.h"
#include "warpfold.h"

#define MUST(call) \
    if (call) fail_msg("%s", err.message)
#define MUST_BE(found, ...) assert_memory_equal(found, (__VA_ARGS__), sizeof(__VA_ARGS__))

static const double items[] = {1e100, 1, -1e100, 0.1, 0.2, 0.3};
static const wf_ndarray matrix = {.size = sizeof matrix,
                                  .type = WF_F64,
                                  .values = items,
                                  .rank = 2,
                                  .shape = (const int64_t[]){2, 3}};

static int open_workspace(void **state) {
    wf_workspace *workspace = NULL;
    wf_status status = wf_workspace_new("reference", 1, NULL, &workspace, NULL);
    *state = workspace;
    return (int)status;
}

static int free_workspace(void **state) {
    wf_workspace_free(*state);
    return 0;
}

static void results_are_rounded_once(void **state) {
    wf_error err;
    double out[6];
    int64_t positions[3];
    MUST(wf_array_sum(*state, &matrix, 1 << 1, WF_F64, out, &err));
    MUST_BE(out, (double[]){1, 0.6});
    MUST(wf_array_cumsum(*state, &matrix, WF_ALL_AXES, WF_F64, out, &err));
    MUST_BE(out, (double[]){1e100, 1e100, 1, 1.1, 1.3, 1.6});
    wf_statistics wanted = {.size = sizeof wanted, .mean = out, .argmax = positions};
    MUST(wf_array_stats(*state, &matrix, 1 << 0, &wanted, &err));
    MUST_BE(out, (double[]){5e99, 0.6, -5e99});
    MUST_BE(positions, (int64_t[]){0, 0, 1});
    MUST(wf_array_quantiles(*state, &matrix, 1 << 1, (double[]){0.5, 1}, 2, NULL, WF_HOST_MEMORY,
                            WF_F64, out, &err));
    MUST_BE(out, (double[]){1, 0.2, 1e100, 0.3});
}

static void items_outside_the_lists_are_left_alone(void **state) {
    wf_error err;
    wf_ndarray lists = {.size = sizeof lists,
                        .type = WF_I8,
                        .values = (int8_t[]){9, 100, 100, -7, 9},
                        .rank = 1,
                        .shape = (int64_t[]){5},
                        .offsets = (int64_t[]){1, 3, 3, 4},
                        .lists = 3};
    int64_t out[] = {-1, -1, -1, -1, -1};
    MUST(wf_array_cumsum(*state, &lists, WF_ALL_AXES, WF_I64, out, &err));
    MUST_BE(out, (int64_t[]){-1, 100, 200, -7, -1});
    assert_int_equal(wf_array_sum(*state, &lists, WF_ALL_AXES, WF_U64, out, &err), WF_EDATA);
}

static void mistakes_are_refused(void **state) {
    wf_error err;
    double out[7] = {0};
    wf_ndarray own = matrix, unsized = matrix;
    own.values = out + 1;
    unsized.size = 0;
    assert_int_equal(wf_array_cumsum(*state, &own, 1, WF_F64, out, &err), WF_EUSAGE);
    assert_non_null(strstr(err.message, "shares memory"));
    assert_int_equal(wf_array_sum(*state, &unsized, 1, WF_F64, out, &err), WF_EUSAGE);
    assert_int_equal(wf_array_sum(*state, &matrix, 1 << 2, WF_F64, out, &err), WF_EUSAGE);
    assert_int_equal(wf_array_sum(*state, &matrix, 1, WF_I64, out, &err), WF_EUSAGE);
    assert_int_equal(wf_array_sum(*state, &matrix, 1, WF_F64, NULL, &err), WF_EUSAGE);
    assert_int_equal(wf_array_cumsum(*state, &matrix, 0, WF_F64, out, &err), WF_EUSAGE);
    assert_int_equal(wf_array_quantiles(*state, &matrix, 1, &(double){NAN}, 1, NULL, WF_HOST_MEMORY,
                                        WF_F64, out, &err),
                     WF_EUSAGE);
}

typedef struct groups {
    size_t count;
    int8_t keys[6];
    double sums[6];
} groups;

static wf_status give_room(void *context, size_t count, void **keys, void **sums, wf_error *err) {
    groups *g = context;
    (void)err;
    if (!g) return WF_ENOMEM;
    g->count = count;
    *keys = g->keys;
    *sums = g->sums;
    return WF_OK;
}

static void sums_go_by_key_and_the_largest_come_first(void **state) {
    wf_error err;
    groups found;
    wf_ndarray keys = matrix;
    keys.type = WF_I8;
    keys.values = (const int8_t[]){7, 7, 7, -1, -1, -1};
    MUST(wf_array_sum_by(*state, &matrix, &keys, WF_F64, give_room, &found, &err));
    assert_int_equal(found.count, 2);
    MUST_BE(found.keys, (int8_t[]){-1, 7});
    MUST_BE(found.sums, (double[]){0.6, 1});
    assert_int_equal(wf_array_sum_by(*state, &matrix, &keys, WF_F64, give_room, NULL, &err),
                     WF_ENOMEM);
    assert_int_equal(wf_array_sum_by(*state, &matrix, &keys, WF_I64, give_room, &found, &err),
                     WF_EUSAGE);
    keys.rank = 1;
    assert_int_equal(wf_array_sum_by(*state, &matrix, &keys, WF_F64, give_room, &found, &err),
                     WF_EDATA);

    double values[2];
    int64_t positions[2];
    MUST(wf_array_top(*state, &matrix, 2, 0, values, positions, &err));
    MUST_BE(values, (double[]){-1e100, 0.1});
    MUST_BE(positions, (int64_t[]){2, 3});
    assert_int_equal(wf_array_top(*state, &matrix, 7, 1, values, positions, &err), WF_EUSAGE);
}

static void a_cancel_stops_one_call(void **state) {
    wf_error err;
    double out[3];
    wf_workspace_cancel(*state);
    assert_int_equal(wf_array_sum(*state, &matrix, 1, WF_F64, out, &err), WF_ECANCELLED);
    MUST(wf_array_sum(*state, &matrix, 1, WF_F64, out, &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_are_rounded_once),
                                       cmocka_unit_test(items_outside_the_lists_are_left_alone),
                                       cmocka_unit_test(mistakes_are_refused),
                                       cmocka_unit_test(sums_go_by_key_and_the_largest_come_first),
                                       cmocka_unit_test(a_cancel_stops_one_call)};
    return cmocka_run_group_tests(tests, open_workspace, free_workspace);
}
