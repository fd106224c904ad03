// big.h: exact arithmetic on binary fractions, and their rounding to the nearest double.
#ifndef WF_FOLD_BIG_H
#define WF_FOLD_BIG_H

#include "base/text.h"

#include <stdint.h>

// Room for the product of four exact sums and the square of a double, which is the most that any
// statistic needs. Staying within it is the caller's duty.
enum { WF_BIG_LIMBS = 304 };

// The sum of limbs[i] * 2^(32 (i + scale)). Neither end limb is 0, and zero has no limbs or sign.
typedef struct wf_big {
    int size;
    bool negative;
    int64_t scale;
    uint32_t limbs[WF_BIG_LIMBS];
} wf_big;

void wf_big_set(wf_big *, uint64_t mantissa, int64_t exponent); // mantissa * 2^exponent
void wf_big_set_double(wf_big *, double finite);

// Restores the rule about end limbs after the fields were written directly.
void wf_big_trim(wf_big *);

// Drops all but the highest `limbs` limbs.
void wf_big_truncate(wf_big *, int limbs);

// The result may be one of the operands.
void wf_big_add(wf_big *out, const wf_big *, const wf_big *);
void wf_big_subtract(wf_big *out, const wf_big *, const wf_big *);
void wf_big_multiply(wf_big *out, const wf_big *, const wf_big *);

// Compares magnitudes, as strcmp does strings.
int wf_big_compare(const wf_big *, const wf_big *);

// The exponent of the highest bit of a number that is not zero.
int64_t wf_big_exponent(const wf_big *);

// Each rounds once, to nearest and ties to even. The divisor is not zero, and the root is that of
// the ratio's magnitude.
double wf_big_round(const wf_big *);
double wf_big_round_ratio(const wf_big *dividend, const wf_big *divisor);
double wf_big_round_root(const wf_big *dividend, const wf_big *divisor);

// Appends the whole part, in decimal.
void wf_big_print_integer(const wf_big *, wf_text *out);

// Appends the exact value as a hexadecimal float with an odd mantissa: "-0x1a3p-12".
void wf_big_print_hex(const wf_big *, wf_text *out);

// Reads such a float of any mantissa. Returns false if the text is not one, or is far too long.
bool wf_big_parse_hex(wf_big *, const char *text);

#endif
