// test_cell.c: numbers in text, against the C library's reading of them.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "format/csv/cell.h"
#include "support/support.h"

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static wf_status parse(const char *text, wf_marks marks, wf_type type, wf_scalar *out) {
    return wf_parse_cell((wf_text_cell){text, strlen(text)}, marks, type, out, NULL);
}

static void check_rounding(const char *text) {
    wf_scalar bits;
    if (parse(text, 0, WF_F64, &bits) || bits != wf_bits_of_double(strtod(text, NULL)))
        fail_msg("%s as a double", text);
    float single = strtof(text, NULL);
    bool fits = !isinf(single) && (single != 0 || strtod(text, NULL) == 0);
    if (parse(text, 0, WF_F32, &bits) ? fits : !fits || bits != wf_bits_of_float(single))
        fail_msg("%s as a float", text);
}

static void decimals_are_rounded_once(void **state) {
    (void)state;
    static const char *const hard[] = {"-0.0",
                                       "0e9",
                                       "9007199254740993",
                                       "9007199254740993.001",
                                       "16777217",
                                       "16777217.000000001",
                                       "3.4028235e38",
                                       "3.4028236e38",
                                       "9999999999999999999e27",
                                       "0.000000000000000000000000001",
                                       "18446744073709551617",
                                       "1.00000005960464477539062501",
                                       "4.9e-324",
                                       "+.5",
                                       "000000000000000000.55",
                                       "0.0018446744073709551617",
                                       "10.000000000000000001",
                                       "5."};
    for (size_t i = 0; i < WF_COUNT_OF(hard); i++) check_rounding(hard[i]);
    uint64_t random = 1;
    char text[64];
    for (int i = 0; i < 60000; i++) {
        uint64_t digits = next_random(&random) >> next_random(&random) % 64;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits,
                 (int)(next_random(&random) % 64) - 32);
        check_rounding(text);
        // Halfway between two floats, and between two doubles, to about a double's digits.
        long double tie = i % 2 ? (digits >> 39 | 1 << 24 | 1) : (digits >> 10 | 1ULL << 53 | 1);
        snprintf(text, sizeof text, "%.*Lg", 14 + i / 2 % 6, ldexpl(tie, -(i / 8 % 70)));
        check_rounding(text);
    }
}

static void digits_end_at_any_other_byte(void **state) {
    (void)state;
    static const char digits[] = "9876543210123456789";
    char text[64];
    for (int zeros = 1; zeros < 9; zeros++)
        for (int count = 0; count < (int)sizeof digits; count++)
            for (int next = 0; next < 256; next++) {
                if (next && strchr("0123456789eE", next)) continue;
                int size = snprintf(text, sizeof text, "0.%0*d%.*s", zeros, 0, count, digits);
                wf_scalar bits, right = wf_bits_of_double(strtod(text, NULL));
                memset(text + size, '7', sizeof text - (size_t)size);
                text[size] = (char)next;
                assert_ptr_equal(wf_scan_number(text, text + sizeof text, '.', WF_F64, &bits),
                                 text + size);
                assert_int_equal(bits, right);
            }
}

static void marks_mean_what_the_file_shows(void **state) {
    (void)state;
    enum { POINTS = WF_DECIMAL_POINTS, COMMAS = WF_DECIMAL_COMMAS };
    static const struct {
        const char *text;
        wf_marks marks;
        double value; // NaN for a refusal
    } cases[] = {{"1,5", 0, 1.5},
                 {"0,125", 0, 0.125},
                 {"1,234", 0, NAN},
                 {"1,234", POINTS, 1234},
                 {"1,250", COMMAS, 1.25},
                 {"1,234", POINTS | COMMAS, NAN},
                 {"1.250", 0, 1.25},
                 {"1.234", COMMAS, NAN},
                 {"1.234", COMMAS | WF_GROUPING_POINTS, 1234},
                 {"1.250", WF_MARKS_IN_DOUBT, NAN},
                 {"1.250", POINTS | COMMAS, NAN},
                 {"1,250", POINTS | WF_MARKS_IN_DOUBT, NAN},
                 {"1,5", POINTS | WF_ONLY_POINTS, NAN},
                 {"1.5", COMMAS | WF_ONLY_COMMAS, NAN},
                 {"1.234,5", 0, 1234.5},
                 {"1,234.5", 0, 1234.5},
                 {"1,234,567", 0, 1234567},
                 {"1\u202f234,5", 0, 1234.5},
                 {"1'234.5", 0, 1234.5},
                 {"\u22122,5E+1", 0, -25},
                 {"1.5D2", 0, 150},
                 {"TRUE", 0, 1},
                 {"-Infinity", 0, -INFINITY},
                 {"1,23,4", 0, NAN},
                 {"1 2", 0, NAN},
                 {"1.2.3", 0, NAN},
                 {"1e", 0, NAN},
                 {".", 0, NAN},
                 {"5%", 0, NAN},
                 {"1e999", 0, NAN},
                 {"2024-01-02", 0, NAN},
                 {"--1", 0, NAN}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        wf_scalar bits;
        bool refused = parse(cases[i].text, cases[i].marks, WF_F64, &bits);
        if (refused ? !isnan(cases[i].value) : wf_double_of_bits(bits) != cases[i].value)
            fail_msg("%s", cases[i].text);
    }
}

static void integers_are_exact_or_refused(void **state) {
    (void)state;
    static const struct {
        const char *text;
        wf_type type;
        bool fits;
        uint64_t value;
    } cases[] = {{"18446744073709551615", WF_U64, true, UINT64_MAX},
                 {"18446744073709551616", WF_U64, false, 0},
                 {"-9223372036854775808", WF_I64, true, 1ULL << 63},
                 {"9223372036854775808", WF_I64, false, 0},
                 {"9007199254740993.0", WF_I64, true, (1ULL << 53) + 1},
                 {"-128", WF_I8, true, (uint64_t)-128},
                 {"128", WF_I8, false, 0},
                 {"-1", WF_U64, false, 0},
                 {"-0", WF_U8, true, 0},
                 {"007", WF_I32, true, 7},
                 {"1.5e3", WF_I32, true, 1500},
                 {"1.5", WF_I32, false, 0},
                 {"nan", WF_I32, false, 0},
                 {"2", WF_BOOL, false, 0},
                 {"1.0", WF_BOOL, true, 1}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        wf_scalar value;
        bool fits = !parse(cases[i].text, 0, cases[i].type, &value);
        if (fits != cases[i].fits || (fits && value != cases[i].value))
            fail_msg("%s", cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(decimals_are_rounded_once),
                                       cmocka_unit_test(digits_end_at_any_other_byte),
                                       cmocka_unit_test(marks_mean_what_the_file_shows),
                                       cmocka_unit_test(integers_are_exact_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
