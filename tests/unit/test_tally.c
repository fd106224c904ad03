// test_tally.c: sums and statistics against MPFR, raw totals, rows and the digest.
#include <float.h>
#include <jansson.h>
#include <mpfr.h>
#include <stdlib.h>

#include "support/folding.h"

enum { EXACT_BITS = 12000 }; // more than any product of four sums needs
enum { SUM, MEAN, WEIGHTED_MEAN, MIN, MAX, WEIGHTS, WHOLE, OUTPUTS };

static const wf_output outputs[] = {
    [SUM] = {.name = "sum", .kind = WF_OUTPUT_SUM},
    [MEAN] = {.name = "mean", .kind = WF_OUTPUT_MEAN},
    [WEIGHTED_MEAN] = {.name = "weighted", .kind = WF_OUTPUT_MEAN, .weighted = true},
    [MIN] = {.name = "min", .kind = WF_OUTPUT_MIN},
    [MAX] = {.name = "max", .kind = WF_OUTPUT_MAX},
    [WEIGHTS] = {.name = "weights",
                 .kind = WF_OUTPUT_HISTOGRAM,
                 .weighted = true,
                 .axis_count = 1,
                 .axes = {{.kind = WF_AXIS_EDGES, .bins = 1, .edges = (const double[]){0, 1}}}},
    [WHOLE] = {.name = "whole", .kind = WF_OUTPUT_SUM, .integer = true}};

static double from_hex(const json_t *digits) {
    return wf_double_of_bits(strtoull(json_string_value(digits), NULL, 16));
}

static void published_sums_are_exact(void **state) {
    (void)state;
    json_t *root = json_load_file(shared_data("vectors/exact_sum_cases.json"), 0, NULL), *one, *x;
    size_t i, j;
    assert_true(json_array_size(json_object_get(root, "cases")) > 20);
    json_array_foreach (json_object_get(root, "cases"), i, one) {
        wf_result *halves[] = {new_result(outputs, 1), new_result(outputs, 1)};
        json_array_foreach (json_object_get(one, "in"), j, x)
            FILL(halves[j % 2], SUM, j, from_hex(x));
        MUST(wf_tally_add(halves[0]->tally, halves[1]->tally, &err));
        assert_same_double(wf_tally_cell(halves[0]->tally, SUM, 0).value,
                           from_hex(json_object_get(one, "sum")) + 0.0);
        wf_result_free(halves[0]);
        wf_result_free(halves[1]);
    }
    json_decref(root);
}

static void add_product(mpfr_t sum, double a, double b, double c) {
    mpfr_t term;
    mpfr_init2(term, 160);
    mpfr_set_d(term, a, MPFR_RNDN);
    mpfr_mul_d(term, term, b, MPFR_RNDN);
    mpfr_mul_d(term, term, c, MPFR_RNDN);
    mpfr_add(sum, sum, term, MPFR_RNDN);
    mpfr_clear(term);
}

static void check_mean(uint64_t *random, bool weighted, double offset, int reach) {
    wf_result *result = new_result(outputs, OUTPUTS);
    mpfr_t w, ww, x, xx, a, b;
    mpfr_inits2(EXACT_BITS, w, ww, x, xx, a, b, NULL);
    mpfr_ptr sums[] = {w, ww, x, xx};
    for (int i = 0; i < 4; i++) mpfr_set_zero(sums[i], 1);
    for (uint64_t i = 0, count = 2 + draw_bits(random) % 20; i < count; i++) {
        double value = offset + draw_double(random, -reach, reach);
        double weight = weighted ? fabs(draw_double(random, -reach, reach)) : 1;
        if (weighted)
            FILL(result, WEIGHTED_MEAN, i, value, weight);
        else
            FILL(result, MEAN, i, value);
        add_product(w, weight, 1, 1);
        add_product(ww, weight, weight, 1);
        add_product(x, weight, value, 1);
        add_product(xx, weight, value, value);
    }
    wf_cell cell = wf_tally_cell(result->tally, weighted ? WEIGHTED_MEAN : MEAN, 0);
    mpfr_div(a, x, w, MPFR_RNDN);
    assert_same_double(cell.value, mpfr_get_d(a, MPFR_RNDN));
    mpfr_mul(a, a, x, MPFR_RNDN);
    mpfr_sub(a, xx, a, MPFR_RNDN);
    mpfr_div(ww, ww, w, MPFR_RNDN);
    mpfr_sub(b, w, ww, MPFR_RNDN);
    mpfr_div(a, a, b, MPFR_RNDN);
    assert_same_double(cell.variance, mpfr_get_d(a, MPFR_RNDN));
    mpfr_div(b, w, ww, MPFR_RNDN); // the effective count
    mpfr_div(a, a, b, MPFR_RNDN);
    mpfr_sqrt(a, a, MPFR_RNDN);
    assert_same_double(cell.error, mpfr_get_d(a, MPFR_RNDN));
    mpfr_clears(w, ww, x, xx, a, b, NULL);
    wf_result_free(result);
}

static void statistics_are_rounded_once(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int i = 0; i < 1200; i++)
        check_mean(&random, i % 2, i % 3 == 1 ? 1e9 : 0, i % 3 == 2 ? 280 : 3);
}

// `defined` counts the statistics, of the mean, variance and error, that should be.
static void check_fills(int output, int count, const double *operands, int defined, double value,
                        double variance) {
    wf_result *result = new_result(outputs, OUTPUTS);
    int width = output == MEAN ? 1 : 2;
    for (int i = 0; i < count; i++)
        fill_tally(result->tally, outputs, output, 0, width, operands + i * width);
    wf_cell cell = wf_tally_cell(result->tally, output, 0);
    assert_int_equal(cell.count, count);
    assert_int_equal(cell.has_value + cell.has_variance + cell.has_error, defined);
    assert_same_double(cell.value, value);
    assert_same_double(cell.variance, variance);
    wf_result_free(result);
}

static void odd_means_are_defined_or_not(void **state) {
    (void)state;
    check_fills(MEAN, 0, (double[]){0}, 0, NAN, NAN);
    check_fills(MEAN, 1, (double[]){3}, 1, 3, NAN);
    check_fills(MEAN, 3, (double[]){1e9 + 1, 1e9 + 2, 1e9 + 3}, 3, 1e9 + 2, 1);
    check_fills(MEAN, 2, (double[]){1, -INFINITY}, 3, -INFINITY, NAN);
    check_fills(MEAN, 2, (double[]){DBL_MAX, DBL_MAX}, 3, DBL_MAX, NAN);
    check_fills(MEAN, 2, (double[]){1e-200, 1e-200}, 3, 1e-200, 0);
    check_fills(MEAN, 2, (double[]){DBL_TRUE_MIN, 2 * DBL_TRUE_MIN}, 3, 2 * DBL_TRUE_MIN, 0);
    check_fills(WEIGHTED_MEAN, 2, (double[]){1, 1, 2, -1}, 0, NAN, NAN);
    check_fills(WEIGHTED_MEAN, 2, (double[]){1, 0.1, 2, 0}, 1, 1, NAN);
    check_fills(WEIGHTED_MEAN, 3, (double[]){0, 4, 0, 4, 1, -1}, 2, -1.0 / 7, -0.5);
    check_fills(WEIGHTED_MEAN, 1, (double[]){1, INFINITY}, 1, NAN, NAN);
}

static wf_cell cell_of(int output, int count, int width, const double *operands) {
    wf_result *result = new_result(outputs, OUTPUTS);
    for (int i = 0; i < count; i++)
        fill_tally(result->tally, outputs, output, 0, width, operands + i * width);
    wf_cell cell = wf_tally_cell(result->tally, output, 0);
    wf_result_free(result);
    return cell;
}

static void check_near_or_nan(double found, double expected, bool may_be_nan) {
    if (isnan(found) ? !may_be_nan : fabs(found - expected) > 1e-14 * expected)
        fail_msg("%g is not %g", found, expected);
}

static void tiny_and_huge_fills_give_the_right_statistics_or_nan(void **state) {
    (void)state;
    for (int power = -323; power <= 307; power++) {
        double w = pow(10, power), root = sqrt(1.0 / 3);
        bool extreme = power < -153 || power > 153;
        wf_cell cell = cell_of(WEIGHTED_MEAN, 3, 2, (double[]){1.25, w, 2.25, w, 3.25, w});
        check_near_or_nan(cell.value, 2.25, power < -307);
        check_near_or_nan(cell.variance, 1, extreme);
        check_near_or_nan(cell.error, root, extreme);
        cell = cell_of(MEAN, 3, 1, (double[]){0, w, 2 * w});
        check_near_or_nan(cell.value, w, false);
        check_near_or_nan(cell.error, root * w, extreme);
        cell = cell_of(WEIGHTED_MEAN, 3, 2, (double[]){0, w, w, w, 2 * w, w});
        if (power < 153) check_near_or_nan(cell.value, w, extreme);
        check_near_or_nan(cell.error, root * w, power < -102 || power > 102);
    }
    check_fills(WEIGHTED_MEAN, 3, (double[]){1, 1, 3, 1, 9, 1e-200}, 3, 2, 2);
    check_fills(WEIGHTED_MEAN, 2, (double[]){0, 0.5, 0, 0.5}, 3, 0, 0);
    check_fills(WEIGHTED_MEAN, 3, (double[]){1, 1, -1, -1, 0, 1}, 3, 2, 2);
}

static void check_best(const wf_result *result, int output, double value, uint64_t event) {
    wf_cell cell = wf_tally_cell(result->tally, output, 0);
    assert_true(cell.has_value);
    assert_same_double(cell.value, value);
    assert_int_equal(cell.event, event);
}

static void extremes_have_a_total_order(void **state) {
    (void)state;
    wf_result *result = new_result(outputs, OUTPUTS);
    assert_false(wf_tally_cell(result->tally, MIN, 0).has_value);
    for (int output = MIN; output <= MAX; output++) {
        double worst = output == MIN ? INFINITY : -INFINITY, zero = output == MIN ? -0.0 : 0.0;
        FILL(result, output, 9, worst);
        check_best(result, output, worst, 9);
        FILL(result, output, 1, -zero);
        FILL(result, output, 7, zero);
        FILL(result, output, 5, zero);
        FILL(result, output, 6, zero);
        check_best(result, output, zero, 5);
        FILL(result, output, 8, -NAN);
        FILL(result, output, 2, -worst);
        check_best(result, output, NAN, 8);
    }
    wf_result_free(result);
}

typedef struct raw {
    wf_arena arena;
    wf_layout layout;
    uint64_t *totals;
} raw;

static void make_raw(raw *r) {
    *r = (raw){0};
    MUST(wf_layout_make(&r->arena, outputs, OUTPUTS, false, &r->layout, &err));
    r->totals = WF_NEW(&r->arena, uint64_t, r->layout.words);
}

static const wf_accumulator *find(const raw *r, int output, wf_role role) {
    return wf_layout_find(&r->layout, output, role);
}

// Marks the plane itself, or else the one below it.
static void put_word(raw *r, const wf_accumulator *sum, int plane, int cell, uint64_t word) {
    r->totals[sum->marks + (size_t)(plane - (plane > 0 && word % 2))] = 1;
    r->totals[sum->at + (size_t)(plane * sum->cells + cell)] = word;
}

static void any_raw_words_add_exactly(void **state) {
    (void)state;
    const uint64_t extremes[] = {INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX, INT32_MAX, 1U << 31};
    uint64_t random = 2;
    raw r;
    make_raw(&r);
    mpfr_t expected, term;
    mpfr_inits2(2400, expected, term, NULL);
    for (int round = 0; round < 2000; round++) {
        wf_result *result = new_result(outputs, OUTPUTS), *undone = new_result(outputs, OUTPUTS);
        mpfr_set_zero(expected, 1);
        for (int drain = 0; drain < 4; drain++) {
            for (int plane = round % WF_LIMBS, left = 4; plane >= 0 && left--; plane--) {
                uint64_t word = draw_bits(&random);
                if (word % 3) word = extremes[(word >> 8) % WF_COUNT_OF(extremes)];
                put_word(&r, find(&r, WEIGHTS, WF_ROLE_W), plane, 2, word);
                mpfr_set_si_2exp(term, (int64_t)word, 32 * plane - 1074, MPFR_RNDN);
                mpfr_add(expected, expected, term, MPFR_RNDN);
                // Taking each word away again, in two halves, must leave nothing.
                int64_t half = -((int64_t)word >> 1), rest = half - (int64_t)(word & 1);
                for (int i = 0; i < 2; i++)
                    MUST(wf_tally_add_words(undone->tally, WEIGHTS, WF_ROLE_W, 2,
                                            &(wf_words){i ? &half : &rest, plane, 1, 0}, &err));
            }
            MUST(wf_tally_add_totals(result->tally, &r.layout, r.totals, &err));
            wf_totals_clear(&r.layout, r.totals);
        }
        assert_same_double(wf_tally_sum(result->tally, WEIGHTS, WF_ROLE_W, 2),
                           mpfr_get_d(expected, MPFR_RNDN));
        MUST(wf_tally_add(undone->tally, result->tally, &err));
        wf_result_free(result);
        result = new_result(outputs, OUTPUTS);
        assert_same_digest(undone->tally, result->tally, true);
        wf_result_free(result);
        wf_result_free(undone);
    }
    for (size_t i = 0; i < r.layout.words; i++) assert_int_equal(r.totals[i], 0);
    mpfr_clears(expected, term, NULL);
    wf_arena_release(&r.arena);
}

static void raw_totals_mean_what_fills_do(void **state) {
    (void)state;
    wf_result *filled = new_result(outputs, OUTPUTS), *drained = new_result(outputs, OUTPUTS);
    FILL(filled, SUM, 0, -INFINITY);
    FILL(filled, SUM, 0, 5); // the finite part of an infinite sum does not count
    FILL(filled, MIN, 4, -2);
    FILL(filled, MAX, 3, 2);
    FILL(filled, WEIGHTS, 0, NAN, 0);
    FILL(filled, MEAN, 0, 0);
    raw r;
    make_raw(&r);
    put_word(&r, find(&r, SUM, WF_ROLE_X), WF_LIMBS, 0, WF_SEEN_MINUS_INFINITY);
    uint64_t rank = UINT64_C(0xc000000000000000);
    memcpy(r.totals + find(&r, MIN, WF_ROLE_BEST)->at, (uint64_t[]){rank, 4}, 16);
    memcpy(r.totals + find(&r, MAX, WF_ROLE_BEST)->at, (uint64_t[]){rank, 3}, 16);
    r.totals[find(&r, WEIGHTS, WF_ROLE_NANS)->at] = 1;
    r.totals[find(&r, MEAN, WF_ROLE_FILLS)->at] = 1;
    assert_same_digest(filled->tally, drained->tally, false);
    MUST(wf_tally_add_totals(drained->tally, &r.layout, r.totals, &err));
    assert_same_digest(filled->tally, drained->tally, true);

    // The mark of the last plane has no plane above it.
    wf_span span = {0};
    assert_true(wf_layout_next_span(&r.layout, r.totals, &span));
    assert_int_equal(span.at, find(&r, SUM, WF_ROLE_X)->at + WF_LIMBS);
    assert_int_equal(span.words, 1);
    assert_false(wf_layout_next_span(&r.layout, r.totals, &span));
    assert_null(wf_layout_find(&r.layout, SUM, WF_ROLE_W));

    FILL(filled, WEIGHTS, 0, 0.5, DBL_TRUE_MIN);
    assert_same_digest(filled->tally, drained->tally, false);
    wf_arena_release(&r.arena);
    wf_result_free(filled);
    wf_result_free(drained);
}

static void whole_sums_print_exactly(void **state) {
    (void)state;
    wf_result *result = new_result(outputs, OUTPUTS);
    const double fills[] = {0, 1e18, 7, -0x1p100};
    const char *sums[] = {"0", "1000000000000000000", "1000000000000000007",
                          "-1267650600227229401496703205369"};
    for (int i = 0; i < 4; i++) {
        wf_text text = {0};
        FILL(result, WHOLE, 0, fills[i]);
        wf_tally_exact(result->tally, WHOLE, 0, &text);
        assert_string_equal(text.data, sums[i]);
        wf_text_release(&text);
    }
    wf_result_free(result);
}

static void add_records(wf_result *into, wf_rows *rows, const uint64_t *words, size_t count) {
    MUST(wf_rows_start(rows, into->outputs, &err));
    for (uint64_t *record; count--; words += 4) {
        MUST(wf_records_append(&rows->records, into->outputs, &record, &err));
        memcpy(record, words, 4 * sizeof *words);
    }
    MUST(wf_rows_settle(rows, into->outputs, &err));
    wf_tally_add_rows(into->tally, 0, rows->count, rows->hash);
}

static void rows_settle_and_hash_in_any_split(void **state) {
    (void)state;
    const wf_field fields[] = {{"x", .shape = {.type = WF_F32}}, {"n", .shape = {.type = WF_I8}}};
    wf_output output = {.name = "r", .kind = WF_OUTPUT_ROWS, .field_count = 2, .fields = fields};
    const uint64_t raw_words[] = {7, 1, 0xabcffc00001, 0x1ff, 7, 0, 0, 1, 2, 5, 0x13f800000, 2};
    uint64_t settled[] = {2, 5, 0x3f800000, 2, 7, 0, 0, 1, 7, 1, WF_NAN_F32, UINT64_MAX};
    wf_result *whole = new_result(&output, 1), *split = new_result(&output, 1);
    wf_rows rows = {0};
    add_records(whole, &rows, raw_words, 3);
    assert_memory_equal(rows.arrays[0].buffer.bytes, ((uint32_t[]){0x3f800000, 0, WF_NAN_F32}), 12);
    assert_memory_equal(rows.arrays[1].buffer.bytes, ((int8_t[]){2, 1, -1}), 3);
    add_records(split, &rows, settled + 4, 2);
    add_records(split, &rows, settled, 1);
    assert_same_digest(whole->tally, split->tally, true);
    add_records(whole, &rows, settled, 3);
    settled[1]++;
    add_records(split, &rows, settled, 3);
    assert_same_digest(whole->tally, split->tally, false);
    assert_int_equal(wf_tally_count(split->tally, 0, 0), 6);
    wf_rows_release(&rows);
    wf_result_free(whole);
    wf_result_free(split);
}

// Each of the three ways to count is the first in turn, with dense counts and with sparse ones.
static void many_counts_add_in_any_order(void **state) {
    (void)state;
    enum { BINS = 200000 };
    wf_output output = {.name = "h", .kind = WF_OUTPUT_HISTOGRAM, .axis_count = 1};
    output.axes[0] = (wf_axis){.kind = WF_AXIS_EDGES, .bins = BINS};
    const int32_t cells = wf_output_cells(&output);
    wf_arena arena = {0};
    wf_layout layout;
    MUST(wf_layout_make(&arena, &output, 1, false, &layout, &err));
    uint64_t *totals = WF_NEW(&arena, uint64_t, layout.words);
    uint64_t *counts = totals + wf_layout_find(&layout, 0, WF_ROLE_FILLS)->at;
    for (int round = 0; round < 6; round++) {
        for (int32_t cell = 0; cell < cells; cell++)
            counts[cell] = round % 2 && cell % 9973 != 1 ? 0 : (uint64_t)cell << 20 | 1;
        wf_tally *other, *tally;
        MUST(wf_tally_new(&output, 1, &other, &err));
        MUST(wf_tally_new(&output, 1, &tally, &err));
        MUST(wf_tally_add_totals(other, &layout, totals, &err));
        for (int way = round; way < round + 3; way++) {
            if (way % 3 == 0) MUST(wf_tally_add_totals(tally, &layout, totals, &err));
            if (way % 3 == 1) MUST(wf_tally_add(tally, other, &err));
            if (way % 3 == 2) wf_tally_add_count(tally, 0, WF_ROLE_FILLS, 77, 5);
        }
        for (int32_t cell = 0; cell < cells; cell++)
            assert_int_equal(wf_tally_count(tally, 0, cell),
                             2 * counts[cell] + 5ULL * (cell == 77));
        wf_tally_free(other);
        wf_tally_free(tally);
    }
    wf_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(published_sums_are_exact),
        cmocka_unit_test(statistics_are_rounded_once),
        cmocka_unit_test(odd_means_are_defined_or_not),
        cmocka_unit_test(tiny_and_huge_fills_give_the_right_statistics_or_nan),
        cmocka_unit_test(extremes_have_a_total_order),
        cmocka_unit_test(any_raw_words_add_exactly),
        cmocka_unit_test(raw_totals_mean_what_fills_do),
        cmocka_unit_test(whole_sums_print_exactly),
        cmocka_unit_test(many_counts_add_in_any_order),
        cmocka_unit_test(rows_settle_and_hash_in_any_split)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
