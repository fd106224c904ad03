// test_axis.c: every edge is the double nearest to its ideal value, as MPFR finds it.
#include <float.h>
#include <mpfr.h>

#include "support/folding.h"

static void check_regular(int64_t bins, double lo, double hi, int64_t stride) {
    wf_arena arena = {0};
    wf_axis axis = {0};
    MUST(wf_axis_regular(&arena, bins, lo, hi, &axis, &err));
    mpfr_t a, b;
    mpfr_inits2(2400, a, b, NULL);
    for (int64_t i = bins; i >= 0; i -= stride) {
        mpfr_set_d(a, lo, MPFR_RNDN);
        mpfr_set_d(b, hi, MPFR_RNDN);
        mpfr_mul_si(a, a, bins - i, MPFR_RNDN);
        mpfr_mul_si(b, b, i, MPFR_RNDN);
        mpfr_add(a, a, b, MPFR_RNDN);
        mpfr_div_si(a, a, bins, MPFR_RNDN);
        assert_same_double(axis.edges[i], mpfr_get_d(a, MPFR_RNDN) + 0.0);
    }
    mpfr_clears(a, b, NULL);
    wf_arena_release(&arena);
}

static void check_logarithmic(int64_t bins, double lo, double hi, int64_t stride) {
    wf_arena arena = {0};
    wf_axis axis = {0};
    MUST(wf_axis_logarithmic(&arena, bins, lo, hi, &axis, &err));
    mpfr_t span, edge;
    mpfr_inits2(400, span, edge, NULL);
    mpfr_set_d(span, hi, MPFR_RNDN);
    mpfr_div_d(span, span, lo, MPFR_RNDN);
    mpfr_log(span, span, MPFR_RNDN);
    for (int64_t i = bins; i >= 0; i -= stride) {
        mpfr_mul_si(edge, span, i, MPFR_RNDN);
        mpfr_div_si(edge, edge, bins, MPFR_RNDN);
        mpfr_exp(edge, edge, MPFR_RNDN);
        mpfr_mul_d(edge, edge, lo, MPFR_RNDN);
        assert_same_double(axis.edges[i], mpfr_get_d(edge, MPFR_RNDN));
    }
    mpfr_clears(span, edge, NULL);
    wf_arena_release(&arena);
}

static void regular_edges_are_nearest(void **state) {
    (void)state;
    check_regular(100, 0, 200, 1);
    check_regular(7, -DBL_MAX, DBL_MAX, 1);
    check_regular(64, DBL_TRUE_MIN, DBL_MAX, 1);
    check_regular(6, -9 * DBL_TRUE_MIN, 12 * DBL_TRUE_MIN, 1); // ties among subnormals
    check_regular(4, 1, 1 + 6 * DBL_EPSILON, 1);
    check_regular(1000000, 0.1, 1000, 499);
    uint64_t random = 1;
    for (int i = 0; i < 400; i++) {
        int reach = i % 4 ? 8 : 1020;
        double a = draw_double(&random, -reach, reach), b = draw_double(&random, -reach, reach);
        check_regular(1 + (int64_t)(draw_bits(&random) % 100), fmin(a, b), fmax(a, b), 1);
    }
}

static void logarithmic_edges_are_nearest(void **state) {
    (void)state;
    check_logarithmic(1, DBL_TRUE_MIN, DBL_MAX, 1);
    check_logarithmic(500, DBL_TRUE_MIN, DBL_MAX, 1);
    check_logarithmic(2, 1, 1 + 3 * DBL_EPSILON, 1); // 2^-104 short of a midpoint
    check_logarithmic(1000000, 0.1, 1000, 997);
    uint64_t random = 2;
    for (int i = 0; i < 100; i++) {
        int reach = i % 4 ? 8 : 1020;
        double a = fabs(draw_double(&random, -reach, reach));
        double b = fabs(draw_double(&random, -reach, reach));
        check_logarithmic(1 + (int64_t)(draw_bits(&random) % 60), fmin(a, b), fmax(a, b), 1);
    }
}

static void round_edges_are_exact(void **state) {
    (void)state;
    wf_arena arena = {0};
    wf_axis axis = {0};
    MUST(wf_axis_logarithmic(&arena, 50, 1, 1e5, &axis, &err));
    const double decades[] = {1, 10, 100, 1e3, 1e4, 1e5};
    for (int i = 0; i < 6; i++) assert_same_double(axis.edges[10 * i], decades[i]);
    MUST(wf_axis_regular(&arena, 10, 0, 1, &axis, &err));
    assert_same_double(axis.edges[3], 0.3);
    MUST(wf_axis_integer(&arena, -2, 3, &axis, &err));
    assert_int_equal(axis.bins, 5);
    assert_memory_equal(axis.edges, ((double[]){-2, -1, 0, 1, 2, 3}), 6 * sizeof(double));
    MUST(wf_axis_category(&arena, (const char *[]){"b", "a"}, 2, &axis, &err));
    assert_string_equal(axis.names[0], "b");
    wf_arena_release(&arena);
}

static void bad_axes_are_explained(void **state) {
    (void)state;
    wf_arena a = {0};
    wf_axis x;
    REFUSED(wf_axis_regular(&a, 0, 0, 1, &x, &err), WF_ECOMPILE, "at least one bin");
    REFUSED(wf_axis_regular(&a, INT64_MAX, 0, 1, &x, &err), WF_ECOMPILE, "at most");
    REFUSED(wf_axis_regular(&a, 5, 2, 2, &x, &err), WF_ECOMPILE, "must be below");
    REFUSED(wf_axis_regular(&a, 5, NAN, 2, &x, &err), WF_ECOMPILE, "finite");
    REFUSED(wf_axis_regular(&a, 5, 1e16, 1e16 + 4, &x, &err), WF_ECOMPILE, "too narrow");
    REFUSED(wf_axis_logarithmic(&a, 5, 0, 1, &x, &err), WF_ECOMPILE, "above 0");
    REFUSED(wf_axis_logarithmic(&a, 5, 1, 1 + DBL_EPSILON, &x, &err), WF_ECOMPILE, "too narrow");
    REFUSED(wf_axis_edges(&a, (double[]){1}, 1, &x, &err), WF_ECOMPILE, "two edges");
    REFUSED(wf_axis_edges(&a, (double[]){1, 3, 2}, 3, &x, &err), WF_ECOMPILE, "2 follows 3");
    REFUSED(wf_axis_edges(&a, (double[]){1, INFINITY}, 2, &x, &err), WF_ECOMPILE, "finite");
    REFUSED(wf_axis_integer(&a, 3, 3, &x, &err), WF_ECOMPILE, "3 must be below 3");
    REFUSED(wf_axis_integer(&a, INT64_MIN, INT64_MAX, &x, &err), WF_ECOMPILE, "2^53");
    const char *twice[] = {"a", "b", "a"};
    REFUSED(wf_axis_category(&a, twice, 3, &x, &err), WF_ECOMPILE, "\"a\" is listed twice");
    wf_arena_release(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(regular_edges_are_nearest),
                                       cmocka_unit_test(logarithmic_edges_are_nearest),
                                       cmocka_unit_test(round_edges_are_exact),
                                       cmocka_unit_test(bad_axes_are_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
