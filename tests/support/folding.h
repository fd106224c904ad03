// folding.h: makes tallies and results for tests, without a kernel.
#ifndef WF_TESTS_FOLDING_H
#define WF_TESTS_FOLDING_H

#include <math.h>

#include "base/bits.h"
#include "result/result.h"
#include "support/support.h"

// Each takes a call whose last argument is &err, and declares that itself.
#define MUST(call)                             \
    do {                                       \
        wf_error err = {""};                   \
        if (call) fail_msg("%s", err.message); \
    } while (0)

#define REFUSED(call, status, words)         \
    do {                                     \
        wf_error err = {""};                 \
        assert_int_equal(call, status);      \
        assert_contains(err.message, words); \
    } while (0)

void assert_contains(const char *text, const char *part);

// The same bits, or else both NaN.
#define assert_same_double(a, b) assert_int_equal(canonical_bits(a), canonical_bits(b))
static inline uint64_t canonical_bits(double x) {
    return isnan(x) ? WF_NAN_F64 : wf_bits_of_double(x);
}

// A seeded stream of random numbers.
uint64_t draw_bits(uint64_t *state);
double draw_double(uint64_t *state, int least_exponent, int most_exponent); // of either sign

// Fills an output through the interpreter's ledger: the coordinates, the value and the weight.
void fill_tally(wf_tally *, const wf_output *outputs, int index, uint64_t event, int count,
                const double *operands);
#define FILL(result, index, event, ...)                          \
    fill_tally((result)->tally, (result)->outputs, index, event, \
               sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__})

// An empty result of the kernel "test.wf".
wf_result *new_result(const wf_output *, int count);

void assert_same_digest(const wf_tally *, const wf_tally *, bool same);

#endif
