// accuracy.c: prints the largest error of each maths function against MPFR, as a Markdown table.
//
//     accuracy [SAMPLES [FUNCTION]]      naming a function also shows its worst arguments
#include "support/maths.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct worst {
    double error, x, y;
} worst;

#define WIDE(name, oracle, low, high) name##l,
static long double (*const wide_unary[])(long double) = {MATHS_ROUNDED_UNARY(WIDE)};
static long double (*const wide_binary[])(long double, long double) = {MATHS_ROUNDED_BINARY(WIDE)};
enum { UNARY_COUNT = sizeof wide_unary / sizeof *wide_unary };

// MPFR is slow, so libm's long double first rules out arguments that cannot set a record.
static bool may_exceed(double record, int index, bool single, double x, double y) {
    if (LDBL_MANT_DIG < 64) return true;
    double got = maths_library[index].call[single](x, y);
    long double wide =
        index < UNARY_COUNT ? wide_unary[index](x) : wide_binary[index - UNARY_COUNT](x, y);
    double nearest = single ? (float)wide : (double)wide;
    if (isnan(got) && isnan(nearest)) return false;
    if (!signbit(got) != !signbit(nearest)) return true;
    if (isinf(got) && got == nearest) return false;
    float towards = wide > got ? INFINITY : -INFINITY;
    double other_side = single ? nextafterf((float)got, towards) : nextafter(got, towards);
    return !(fabsl((got - wide) / (got - other_side)) < record - 0.002);
}

static worst measure(int index, bool single, long samples) {
    worst found = {0};
    uint64_t state = 2;
    for (long i = 0; i < samples; i++) {
        double x, y;
        maths_sample(index, single, &state, &x, &y);
        if (!may_exceed(found.error, index, single, x, y)) continue;
        double error = maths_error(index, single, x, y);
        if (error > found.error) found = (worst){error, x, y};
    }
    return found;
}

int main(int argc, char **argv) {
    double samples = argc > 1 ? strtod(argv[1], NULL) : 1e6;
    if (!(samples >= 1 && samples < 1e18) || argc > 3) {
        fputs("usage: accuracy [SAMPLES [FUNCTION]]\n", stderr);
        return 2;
    }
    int measured = 0;
    bool within = true;
    puts("| Function | double | float |\n|---|---|---|");
    for (int index = 0; index < MATHS_ROUNDED; index++) {
        const char *name = maths_library[index].name;
        if (argc > 2 && strcmp(name, argv[2]) != 0) continue;
        printf("| `%s` |", name);
        for (int single = 0; single < 2; single++) {
            worst found = measure(index, single, (long)samples);
            printf(" %.3f", found.error);
            if (argc > 2 || found.error >= 1) printf(" at %a, %a", found.x, found.y);
            printf(" |");
            within = within && found.error < 1;
        }
        putchar('\n');
        measured++;
    }
    if (!measured) fprintf(stderr, "accuracy: no rounded function is called %s\n", argv[2]);
    return !measured ? 2 : !within;
}
