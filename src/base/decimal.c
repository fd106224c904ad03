// decimal.c: converts floating values to and from decimal text, whatever the locale.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/decimal.h"
#include "base/state.h"
#include "base/text.h"

typedef unsigned __int128 wide;

#define FOUR_POWERS(x, base) x, (x) * (base), (x) * (base) * (base), (x) * (base) * (base) * (base)
#define EIGHT_POWERS(x, base) \
    FOUR_POWERS(x, base), FOUR_POWERS((x) * (base) * (base) * (base) * (base), base)

static const uint64_t tens[] = {EIGHT_POWERS(UINT64_C(1), 10),
                                EIGHT_POWERS(UINT64_C(100000000), 10),
                                FOUR_POWERS(UINT64_C(10000000000000000), 10)};
static const wide fives[] = {EIGHT_POWERS((wide)1, 5), EIGHT_POWERS((wide)390625, 5),
                             EIGHT_POWERS((wide)152587890625, 5),
                             EIGHT_POWERS((wide)59604644775390625, 5)};

// Sets *digits and returns the power of ten that they go with.
static int find_digits(uint64_t mantissa, int exponent, int precision, uint64_t *digits) {
    // Scale by a power of ten that makes the gap to the next value from 1 to 10, before the binary
    // point at `shift`. The gap below a power of two is half as wide, so that takes one more.
    bool is_power = mantissa == UINT64_C(1) << (precision - 1);
    int scale = is_power - (exponent * 1233 >> 12);
    if (scale < 0) scale = 0;
    int shift = 2 - exponent - scale;
    wide quarter = fives[scale]; // of the gap to the next value
    if (shift < 0) quarter <<= -shift;
    if (shift < 0) shift = 0;

    // The whole numbers that read back as the value. Ties go to an even mantissa, and the gap
    // below a power of two is half as wide.
    wide exact = quarter * 4 * mantissa, odd = mantissa & 1;
    wide below = exact - quarter * (is_power ? 1 : 2);
    uint64_t least = (uint64_t)((below + odd - 1) >> shift) + 1;
    uint64_t most = (uint64_t)((exact + quarter * 2 - odd) >> shift);

    // Twice the value, and whether that has a fraction, are all that rounding needs.
    uint64_t twice = (uint64_t)(2 * exact >> shift), inexact = 2 * exact << 1 << (127 - shift) != 0;
    // Whether the last digit can go is a toss-up, so that takes no branch. Seldom can another.
    uint64_t drops = (least + 9) / 10 <= most / 10, kept = drops - 1;
    uint64_t unit = 1 + 9 * drops, whole = (twice / 2 & kept) | (twice / 20 & ~kept);
    least = (least & kept) | ((least + 9) / 10 & ~kept);
    most = (most & kept) | (most / 10 & ~kept);
    scale -= (int)drops;
    for (; (least + 9) / 10 <= most / 10; unit *= 10, scale--) {
        least = (least + 9) / 10;
        most /= 10;
        whole /= 10;
    }
    *digits = whole + (twice - 2 * whole * unit + (inexact | (whole & 1)) > unit);
    *digits = *digits < least ? least : *digits > most ? most : *digits;
    return -scale;
}

enum { EIGHT_DIGITS = 100000000 };

// The text of eight digits, in a word. Each step halves the digits in each of its lanes.
static inline uint64_t eight_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t upper = fours * 10486 >> 20 & 0x7f0000007f, twos = upper | (fours - 100 * upper) << 16;
    uint64_t first = twos * 103 >> 10 & 0x000f000f000f000f;
    return (first | (twos - 10 * first) << 8) + 0x3030303030303030;
}

static inline int count_digits(uint64_t value) {
    int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= tens[guess]);
}

char *wf_spell_integer(char *to, uint64_t value) {
    int count = value < EIGHT_DIGITS ? count_digits(value) : 8;
    if (value >= EIGHT_DIGITS) to = wf_spell_integer(to, value / EIGHT_DIGITS);
    uint64_t text = eight_digits(value % EIGHT_DIGITS) >> 8 * (8 - count);
    memcpy(to, &text, sizeof text);
    return to + count;
}

// The digits, filled up to 17 with zeros, stay in registers: to load what was just stored is slow.
static char *spell(uint64_t digits, int power, int least_precision, char *out) {
    int count = count_digits(digits), leading = power + count - 1; // the first digit's power of ten
    uint64_t filled = digits * tens[17 - count], upper = filled / EIGHT_DIGITS;
    uint64_t last = count > 9 ? eight_digits(filled % EIGHT_DIGITS) : eight_digits(0);
    wide rest = eight_digits(upper % EIGHT_DIGITS) | (wide)last << 64;
    bool scientific = leading < -4 || (leading >= least_precision && leading >= count);
    int whole = scientific ? 1 : leading + 1; // the digits before the point
    memcpy(out, (char[]){'0', '.', '0', '0', '0'}, 5);
    out += whole > 0 ? 0 : 2 - whole;
    *out = (char)('0' + upper / EIGHT_DIGITS);
    memcpy(out + 1, &rest, sizeof rest);
    int point =
        whole > 0 ? whole : count; // beyond the end, if it has been written or is not needed
    rest >>= 8 * (point - 1) % 128;
    out[point] = '.';
    memcpy(out + point + 1, &rest, sizeof rest);
    out += point < count ? count + 1 : point;
    if (!scientific) return out;
    int size = leading < 0 ? -leading : leading;
    memcpy(out, (char[]){'e', leading < 0 ? '-' : '+', '0' + size / 10, '0' + size % 10}, 4);
    return out + 4;
}

// Spells a double, or a float if `single`, as %g would with the fewest digits that read back. It
// returns NULL unless the magnitude is 0 or from about 1e-13 to 1e15, where 128 bits are exact.
static char *spell_quickly(double value, bool single, char *out) {
    double size = fabs(value);
    uint64_t bits = wf_bits_of_double(size), hidden = UINT64_C(1) << 52;
    if (bits && !(size >= 0x1p-43 && size < 1e15)) return NULL;
    *out = '-';
    out += !!signbit(value);
    if (!bits) return wf_spell_integer(out, 0);
    int precision = single ? 24 : 53, unused = 53 - precision;
    uint64_t mantissa = (hidden + bits % hidden) >> unused, digits;
    int power = find_digits(mantissa, (int)(bits >> 52) - 1075 + unused, precision, &digits);
    return spell(digits, power, single ? 6 : 15, out);
}

double wf_parse_double(const char *text, char **end) {
    WF_IN_STANDARD_STATE;
    return strtod(text, end);
}

float wf_parse_float(const char *text, char **end) {
    WF_IN_STANDARD_STATE;
    return strtof(text, end);
}

static char *spell_slowly(double value, bool single, char *out) {
    if (isnan(value)) return stpcpy(out, "nan");
    WF_IN_STANDARD_STATE;
    // %g drops trailing zeros, so the digits that always survive a round trip are tried at once.
    bool subnormal = single ? !isnormal((float)value) : !isnormal(value);
    for (int digits = subnormal ? 1 : single ? 6 : 15; digits <= 17; digits++) {
        if (snprintf(out, WF_SPELLING_ROOM, "%.*g", digits, value) < 0) return out;
        if ((single ? strtof(out, NULL) : strtod(out, NULL)) == value) break;
    }
    return out + strlen(out);
}

char *wf_spell_real(char *to, double value, bool single) {
    char *end = spell_quickly(value, single, to);
    return end ? end : spell_slowly(value, single, to);
}

static wf_number_text shortest(double value, bool single) {
    char room[WF_SPELLING_ROOM];
    wf_number_text out = {""};
    memcpy(out.text, room, (size_t)(wf_spell_real(room, value, single) - room));
    return out;
}

wf_number_text wf_format_double(double value) { return shortest(value, false); }
wf_number_text wf_format_float(float value) { return shortest(value, true); }
