// test_convert.c: every pair of types at their limits, in both the vector and the plain loops.
#include <float.h>
#include <math.h>
#include <string.h>

#include "data/convert.h"
#include "support/support.h"

_Static_assert(LDBL_MANT_DIG >= 64, "the oracle holds every value in a long double");

enum { COUNT = 200 };

static long double load(wf_type type, const char *values, size_t index) {
    wf_scalar bits = wf_scalar_load(type, values, index);
    float narrow;
    double wide;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    if (wf_type_is_float(type)) return type == WF_F32 ? narrow : wide;
    return wf_type_is_signed(type) ? (long double)(int64_t)bits : (long double)bits;
}

static bool holds(wf_type type, long double value) {
    if (type == WF_F32) return isnan(value) || (float)value == value;
    if (type == WF_F64) return isnan(value) || (double)value == value;
    int bits = type == WF_BOOL ? 1 : 8 * (int)wf_type_size(type) - wf_type_is_signed(type);
    return value == truncl(value) && value < ldexpl(1, bits) &&
           value >= (wf_type_is_signed(type) ? -ldexpl(1, bits) : 0);
}

static void store(wf_type type, char *values, size_t index, long double value) {
    if (type == WF_F32)
        memcpy(values + 4 * index, &(float){(float)value}, 4);
    else if (type == WF_F64)
        memcpy(values + 8 * index, &(double){(double)value}, 8);
    else
        wf_scalar_store(type, values, index,
                        value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
}

static void check_value(wf_type to, wf_type from, long double value) {
    static const size_t places[] = {70, COUNT - 1}; // in a block, and in the remainder
    for (size_t p = 0; p < WF_COUNT_OF(places); p++) {
        char storage[COUNT * 8 + 1] = {0}, *values = storage + 1, out[COUNT * 8];
        size_t at = places[p];
        store(from, values, at - 1, 1);
        store(from, values, at, value);
        size_t good = wf_convert(to, out, from, values, COUNT);
        bool fits = holds(to, value);
        long double got = fits ? load(to, out, at) : value;
        if (good != (fits ? COUNT : at) || load(to, out, at - 1) != 1 ||
            (isnan(value) ? !isnan(got) : got != value))
            fail_msg("%La from %s to %s, at %zu", value, wf_type_name(from), wf_type_name(to), at);
    }
}

static void check_all_pairs(long double value) {
    for (wf_type from = WF_BOOL; from <= WF_F64; from++)
        for (wf_type to = WF_BOOL; to <= WF_F64 && holds(from, value); to++)
            check_value(to, from, value);
}

static void values_convert_exactly_when_they_fit(void **state) {
    (void)state;
    static const int powers[] = {0, 1, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 128};
    static const long double steps[] = {-2048, -128, -1, -0.5L, 0, 0.5L, 1, 2};
    for (size_t p = 0; p < WF_COUNT_OF(powers); p++) {
        for (size_t s = 0; s < WF_COUNT_OF(steps); s++) {
            check_all_pairs(ldexpl(1, powers[p]) + steps[s]);
            check_all_pairs(-ldexpl(1, powers[p]) - steps[s]);
        }
    }
    static const long double others[] = {NAN,  INFINITY, -INFINITY, -0.0,         0.1,
                                         0.1F, FLT_MAX,  DBL_MAX,   FLT_TRUE_MIN, DBL_TRUE_MIN};
    for (size_t i = 0; i < WF_COUNT_OF(others); i++) check_all_pairs(others[i]);
}

static void any_stored_byte_but_zero_is_true(void **state) {
    (void)state;
    uint8_t bytes[COUNT], bools[COUNT];
    for (int i = 0; i < COUNT; i++) bytes[i] = (uint8_t)i;
    assert_true(wf_values_are_canonical(WF_BOOL, bytes, 2));
    assert_false(wf_values_are_canonical(WF_BOOL, bytes, 3));
    assert_int_equal(wf_convert(WF_BOOL, bools, WF_BOOL, bytes, COUNT), COUNT);
    for (int i = 0; i < COUNT; i++) assert_int_equal(bools[i], i != 0);
}

static void bytes_swap_in_place_and_apart(void **state) {
    (void)state;
    for (size_t size = 1; size <= 8; size *= 2) {
        for (size_t count = 0; count * size < COUNT; count++) {
            uint8_t values[COUNT], apart[COUNT] = {0};
            for (int i = 0; i < COUNT; i++) values[i] = (uint8_t)i;
            wf_swap_bytes(apart, values, count, size);
            wf_swap_bytes(values, values, count, size);
            for (size_t i = 0; i < COUNT; i++) {
                size_t mirror = i / size * size + size - 1 - i % size;
                assert_int_equal(values[i], i < count * size ? mirror : i);
                assert_int_equal(apart[i], i < count * size ? mirror : 0);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_convert_exactly_when_they_fit),
        cmocka_unit_test(any_stored_byte_but_zero_is_true),
        cmocka_unit_test(bytes_swap_in_place_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
