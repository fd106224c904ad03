// test_maths.c: the standard library's maths, compiled as C, against MPFR and against C's rules.
#include "support/maths.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

enum { ROUNDED_SAMPLES = 20000, EXACT_SAMPLES = 100000 };

typedef void check(int index, bool single, double x, double y);

static bool same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static int index_of(const char *name) {
    int index = 0;
    while (strcmp(maths_library[index].name, name) != 0) index++;
    return index;
}

static void expect(int index, bool single, double x, double y, double wanted) {
    double got = maths_library[index].call[single](x, y);
    if (same(got, wanted)) return;
    fail_msg("%s%s(%a, %a) is %a, not %a", maths_library[index].name, single ? "f" : "", x, y, got,
             wanted);
}

// Every special argument or pair of them, and then samples.
static void check_widely(int index, check *one, int samples) {
    bool binary = strstr(maths_library[index].expression, "(x, ");
    int count = maths_special_count();
    for (int single = 0; single < 2; single++) {
        for (int i = 0; i < count; i++)
            for (int j = 0; j < (binary ? count : 1); j++)
                one(index, single, maths_special(i, single), maths_special(j, single));
        uint64_t state = 1;
        for (int i = 0; i < samples; i++) {
            double x, y;
            maths_sample(index, single, &state, &x, &y);
            one(index, single, x, y);
        }
    }
}

static void check_error(int index, bool single, double x, double y) {
    double error = maths_error(index, single, x, y);
    if (error < 1) return;
    fail_msg("%s%s(%a, %a) is %a, off by %g ulp", maths_library[index].name, single ? "f" : "", x,
             y, maths_library[index].call[single](x, y), error);
}

// MPFR follows C's Annex F for zeros, infinities and NaN, so this covers the special cases too.
static void rounded_functions_are_within_one_ulp(void **state) {
    (void)state;
    for (int index = 0; index < MATHS_ROUNDED; index++)
        check_widely(index, check_error, ROUNDED_SAMPLES);
}

// libm's answer, except where C leaves a choice and the kernel language makes it.
static void check_exact(int index, bool single, double x, double y) {
    const char *name = maths_library[index].name;
    double wanted = maths_system[index].call[single](x, y);
    if (x == 0 && y == 0 && !strcmp(name, "fmin")) wanted = signbit(x) ? x : y;
    if (x == 0 && y == 0 && !strcmp(name, "fmax")) wanted = signbit(x) ? y : x;
    if (isnan(y) && !strcmp(name, "copysign")) wanted = fabs(x);
    if (!strcmp(name, "sincos_sine")) wanted = maths_library[index_of("sin")].call[single](x, y);
    if (!strcmp(name, "sincos_cosine")) wanted = maths_library[index_of("cos")].call[single](x, y);
    expect(index, single, x, y, wanted);
}

static void exact_functions_agree_with_libm(void **state) {
    (void)state;
    for (int index = MATHS_ROUNDED; maths_library[index].name; index++)
        check_widely(index, check_exact, EXACT_SAMPLES);
}

// An error under 1 ulp implies this, but sampling would rarely meet these arguments.
static void representable_results_are_exact(void **state) {
    (void)state;
    for (int single = 0; single < 2; single++) {
        for (int k = single ? -149 : -1074; k < (single ? 128 : 1024); k++) {
            expect(index_of("exp2"), single, k, 0, ldexp(1, k));
            expect(index_of("pow"), single, 2, k, ldexp(1, k));
            expect(index_of("log2"), single, ldexp(1, k), 0, k);
        }
        double power = 1;
        for (int k = 0; k <= (single ? 10 : 22); k++) {
            expect(index_of("exp10"), single, k, 0, power);
            expect(index_of("pow"), single, 10, k, power);
            expect(index_of("log10"), single, power, 0, k);
            power *= 10;
        }
        for (int n = 1; n < 256; n++) {
            expect(index_of("pow"), single, -n, 3, -n * n * n);
            expect(index_of("cbrt"), single, -n * n * n, 0, -n);
            expect(index_of("pow"), single, n * n, 0.5, n);
            expect(index_of("hypot"), single, 2 * n, n * n - 1, n * n + 1);
        }
    }
}

// Here the reduced angle is smallest, and so needs the most bits of pi.
static void floats_next_to_quarter_turns(void **state) {
    (void)state;
    for (int k = 1; k < 1000; k++) {
        check_error(index_of(k % 2 ? "cos" : "sin"), true, (float)(k * M_PI_2), 0);
        check_error(index_of("tan"), true, (float)(k * M_PI_2), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounded_functions_are_within_one_ulp),
        cmocka_unit_test(exact_functions_agree_with_libm),
        cmocka_unit_test(representable_results_are_exact),
        cmocka_unit_test(floats_next_to_quarter_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
