// test_report.c: the text report, and the spelling of numbers.
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "report/report.h"
#include "support/folding.h"

// Checks for a part of the report, and frees the result.
static void check_report(wf_result *result, int width, bool unicode, const char *part) {
    wf_text text = {0};
    MUST(wf_report_text(result, &(wf_report_style){width, unicode}, &text, &err));
    assert_contains(text.data, part);
    wf_text_release(&text);
    wf_result_free(result);
}

static void scalars_are_aligned(void **state) {
    (void)state;
    const wf_output outputs[] = {{.name = "n", .kind = WF_OUTPUT_COUNT},
                                 {.name = "total", .kind = WF_OUTPUT_SUM},
                                 {.name = "m", .kind = WF_OUTPUT_MEAN},
                                 {.name = "lo", .kind = WF_OUTPUT_MIN},
                                 {.name = "hi", .kind = WF_OUTPUT_MAX}};
    wf_result *result = new_result(outputs, 5);
    wf_tally_add_count(result->tally, 0, WF_ROLE_FILLS, 0, UINT64_MAX);
    for (int event = 1; event <= 3; event++)
        for (int i = 1; i <= 3; i++) FILL(result, i, event, 0.1 * event);
    result->events = 4000;
    result->seconds = 0.002;
    MUST(wf_result_add_device(result, &(wf_device_share){"cpu", "a", 500}, &err));
    MUST(wf_result_add_device(result, &(wf_device_share){"cuda", "a", 3000}, &err));
    MUST(wf_result_add_device(result, &(wf_device_share){"cpu", "b", 500}, &err));
    check_report(result, 80, true,
                 "n      18446744073709551615\n"
                 "total  0.6000000000000001\n"
                 "m      0.2 ± 0.0577  (3 fills, std dev 0.1)\n"
                 "lo     0.1  (event 1)\n"
                 "hi     no fills\n\n"
                 "4000 events in 2 ms (2 M events/s) on cpu (25%), cuda (75%)\ndigest ");
}

static wf_result *make_histogram(int bins, double hi) {
    wf_arena arena = {0};
    wf_output output = {.name = "h", .kind = WF_OUTPUT_HISTOGRAM, .axis_count = 1};
    MUST(wf_axis_regular(&arena, bins, 0, hi, output.axes, &err));
    wf_result *result = new_result(&output, 1);
    wf_arena_release(&arena);
    return result;
}

static void few_bins_are_listed(void **state) {
    (void)state;
    wf_result *result = make_histogram(3, 1.5);
    for (int i = 0; i < 5; i++) FILL(result, 0, 0, i ? 0.5 : 0);
    FILL(result, 0, 0, NAN);
    check_report(result, 42, false,
                 "  [0, 0.5)  1  ######.\n"
                 "  [0.5, 1)  4  ##########################\n"
                 "  [1, 1.5)  0\n"
                 "    >= 1.5  1\n"
                 "  1 fill had a NaN coordinate");
}

static void many_bins_are_grouped_into_columns(void **state) {
    (void)state;
    wf_result *result = make_histogram(240, 120);
    for (int i = 0; i < 48; i++) FILL(result, 0, 0, 90 + i % 4 * 0.5);
    for (int i = 0; i < 3; i++) FILL(result, 0, 0, i ? 20 : -1);
    check_report(result, 80, true,
                 "    0 ┤          ▄                                  █\n"
                 "      └┬─────────┬─────────┬─────────┬─────────┬─────────┬─────────┐\n"
                 "       0        20        40        60        80        100       120\n"
                 "  4 bins to a column; underflow 1, overflow 0\n");
}

static void two_axes_make_a_map(void **state) {
    (void)state;
    wf_arena arena = {0};
    wf_output output = {.name = "h", .kind = WF_OUTPUT_HISTOGRAM, .axis_count = 2};
    MUST(wf_axis_integer(&arena, 0, 2, &output.axes[0], &err));
    MUST(wf_axis_integer(&arena, 5, 7, &output.axes[1], &err));
    wf_result *result = new_result(&output, 1);
    for (int i = 0; i < 5; i++) FILL(result, 0, 0, i > 0, i ? 5 : 6);
    check_report(result, 80, false, "  6 |............\n  5 |            ############\n");
    wf_arena_release(&arena);
}

static void draw_axis(wf_arena *arena, uint64_t *random, int most_bins, wf_axis *axis) {
    static const char *const names[] = {"\033[2Jwipe", "μ⁺μ⁻ 漢字", "", "\xc2\x9b\xff\r\n",
                                        "a very long name that goes on and on, and on and on"};
    int bins = 1 + (int)(draw_bits(random) % (uint64_t)most_bins), reach = bins % 3 ? 4 : 1023;
    double a = draw_double(random, -reach, reach), b = draw_double(random, -reach, reach);
    switch (draw_bits(random) % 5) {
    case 0: MUST(wf_axis_regular(arena, bins, fmin(a, b), fmax(a, b), axis, &err)); break;
    case 1: MUST(wf_axis_logarithmic(arena, bins, fabs(a) / 999, fabs(a), axis, &err)); break;
    case 2: MUST(wf_axis_integer(arena, -3, bins - 3, axis, &err)); break;
    case 3: MUST(wf_axis_edges(arena, (double[]){-DBL_MAX, a, DBL_MAX}, 3, axis, &err)); break;
    default: MUST(wf_axis_category(arena, names, 1 + (size_t)bins % 5, axis, &err));
    }
    axis->label = bins % 2 ? names[bins % 5] : NULL;
}

static wf_result *draw_result(uint64_t *random, int round) {
    wf_arena arena = {0};
    wf_output output = {.name = "name\a", .kind = round % 6, .axis_count = 1 + round / 6 % 4};
    output.weighted =
        (output.kind == WF_OUTPUT_MEAN || output.kind == WF_OUTPUT_HISTOGRAM) && round / 24 % 2;
    for (int i = 0; i < output.axis_count; i++)
        draw_axis(&arena, random, output.axis_count > 2 ? 8 : 100, &output.axes[i]);
    wf_result *result = new_result(&output, 1);
    int values =
        output.weighted + (output.kind != WF_OUTPUT_COUNT && output.kind != WF_OUTPUT_HISTOGRAM);
    for (int fills = round % 7 * 9; fills > 0; fills--) {
        double operands[WF_MAX_AXES + 2];
        int count = 0;
        for (const wf_axis *axis = output.axes; count < output.axis_count; axis++) {
            uint64_t bin = draw_bits(random) % (uint64_t)wf_axis_slots(axis);
            operands[count++] = axis->names ? (double)bin : bin ? axis->edges[bin - 1] : NAN;
        }
        int reach = round % 5 ? 3 : 1023;
        for (int i = 0; i < values; i++)
            operands[count++] = fills == 50 ? INFINITY : draw_double(random, -reach, reach);
        fill_tally(result->tally, result->outputs, 0, 0, count, operands);
    }
    wf_arena_release(&arena);
    return result;
}

static void any_plot_fits_and_is_harmless(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 1500; round++) {
        wf_result *result = draw_result(&random, round);
        wf_report_style style = {40 + (int)(draw_bits(&random) % 140), draw_bits(&random) % 2};
        wf_text text = {0};
        MUST(wf_report_text(result, &style, &text, &err));
        int column = 0;
        for (const char *at = text.data; *at;) {
            uint32_t code;
            int size = wf_utf8_decode(at, &code);
            assert_in_range(size, 1, style.unicode ? 4 : 1);
            assert_true(code == '\n' || (code >= ' ' && (code < 0x7f || code >= 0xa0)));
            column = code == '\n' ? 0 : column + wf_character_width(code);
            if (column > style.width) fail_msg("wider than %d:\n%s", style.width, text.data);
            at += size;
        }
        wf_text_release(&text);
        wf_result_free(result);
    }
}

// The C library, asked for more and more digits, is the oracle. Just above a power of two it can
// miss a shorter decimal, since it only ever offers the nearest one.
static void check_shortest(double value, bool single) {
    wf_number_text ours = single ? wf_format_float((float)value) : wf_format_double(value), theirs;
    assert_same_double(single ? strtof(ours.text, NULL) : strtod(ours.text, NULL), value);
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(theirs.text, sizeof theirs.text, "%.*g", digits, value);
        if ((single ? strtof(theirs.text, NULL) : strtod(theirs.text, NULL)) == value) break;
    }
    int exponent;
    if (frexp(value, &exponent) != 0.5 || strlen(ours.text) >= strlen(theirs.text))
        assert_string_equal(ours.text, theirs.text);
}

static void numbers_are_shortest(void **state) {
    (void)state;
    uint64_t random = 3;
    for (int i = 0; i < 60000; i++) {
        double value = draw_double(&random, -48, 53);
        if (i % 3 == 1) value = (double)(draw_bits(&random) % 3000) * pow(10, i % 31 - 17);
        if (i % 3 == 2) value = ldexp((double)(1 + draw_bits(&random) % 64), i % 101 - 50);
        check_shortest(value, false);
        check_shortest((float)value, true);
    }
    check_shortest(-0.0, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scalars_are_aligned),
                                       cmocka_unit_test(few_bins_are_listed),
                                       cmocka_unit_test(many_bins_are_grouped_into_columns),
                                       cmocka_unit_test(two_axes_make_a_map),
                                       cmocka_unit_test(any_plot_fits_and_is_harmless),
                                       cmocka_unit_test(numbers_are_shortest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
