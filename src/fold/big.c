// big.c: schoolbook arithmetic on binary fractions.
//
// A ratio or a root is never computed in full. A guess is moved until exact comparisons put the
// true value between the midpoints on either side of it.
#include "fold/big.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "data/type.h"

#define INFINITY_BITS UINT64_C(0x7ff0000000000000)
#define HIDDEN_BIT (UINT64_C(1) << 52)

static uint32_t limb_at(const wf_big *x, int64_t position) {
    int64_t i = position - x->scale;
    return i >= 0 && i < x->size ? x->limbs[i] : 0;
}

static int64_t end_of(const wf_big *x) { return x->scale + x->size; }

// Copies only the limbs in use, and trims them on the way. `to` may be `from`.
static void move_trimmed(wf_big *to, const wf_big *from) {
    int low = 0, high = from->size;
    while (high > 0 && !from->limbs[high - 1]) high--;
    while (low < high && !from->limbs[low]) low++;
    to->size = high - low;
    to->negative = from->negative && high > 0;
    to->scale = high > 0 ? from->scale + low : 0;
    for (int i = low; i < high; i++) to->limbs[i - low] = from->limbs[i];
}

void wf_big_trim(wf_big *x) { move_trimmed(x, x); }

void wf_big_set(wf_big *x, uint64_t mantissa, int64_t exponent) {
    unsigned __int128 bits = (unsigned __int128)mantissa << (exponent & 31);
    x->size = 3;
    x->negative = false;
    x->scale = exponent >> 5;
    for (int i = 0; i < 3; i++) x->limbs[i] = (uint32_t)(bits >> 32 * i);
    wf_big_trim(x);
}

// Splits the bits of a positive double into mantissa * 2^*exponent.
static uint64_t unpack(uint64_t bits, int *exponent) {
    int field = (int)(bits >> 52);
    *exponent = (field ? field : 1) - 1075;
    return (bits & (HIDDEN_BIT - 1)) | (field ? HIDDEN_BIT : 0);
}

void wf_big_set_double(wf_big *x, double finite) {
    int exponent;
    uint64_t mantissa = unpack(wf_bits_of_double(fabs(finite)), &exponent);
    wf_big_set(x, mantissa, exponent);
    x->negative = finite < 0;
}

void wf_big_truncate(wf_big *x, int limbs) {
    for (int i = 0; i < x->size - limbs; i++) x->limbs[i] = 0;
    wf_big_trim(x);
}

int wf_big_compare(const wf_big *a, const wf_big *b) {
    if (!a->size || !b->size) return a->size - b->size;
    if (end_of(a) != end_of(b)) return end_of(a) < end_of(b) ? -1 : 1;
    for (int64_t at = end_of(a) - 1; at >= a->scale && at >= b->scale; at--)
        if (limb_at(a, at) != limb_at(b, at)) return limb_at(a, at) < limb_at(b, at) ? -1 : 1;
    return a->size - b->size;
}

// Adds the magnitude of b, with the sign given, to a.
static void add_signed(wf_big *out, const wf_big *a, const wf_big *b, bool b_negative) {
    bool swap = wf_big_compare(a, b) < 0;
    const wf_big *large = swap ? b : a, *small = swap ? a : b;
    int64_t sign = a->negative == b_negative ? 1 : -1, carry = 0;
    wf_big sum;
    sum.negative = swap ? b_negative : a->negative;
    sum.scale = small->size && small->scale < large->scale ? small->scale : large->scale;
    sum.size = (int)(end_of(large) - sum.scale) + 1;
    for (int i = 0; i < sum.size; i++) {
        carry += limb_at(large, sum.scale + i) + sign * limb_at(small, sum.scale + i);
        sum.limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    move_trimmed(out, &sum);
}

void wf_big_add(wf_big *out, const wf_big *a, const wf_big *b) {
    add_signed(out, a, b, b->negative);
}

void wf_big_subtract(wf_big *out, const wf_big *a, const wf_big *b) {
    add_signed(out, a, b, !b->negative);
}

void wf_big_multiply(wf_big *out, const wf_big *a, const wf_big *b) {
    wf_big product;
    product.size = a->size + b->size;
    product.negative = a->negative != b->negative;
    product.scale = a->scale + b->scale;
    for (int j = 0; j < b->size; j++) product.limbs[j] = 0;
    for (int i = 0; i < a->size; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < b->size; j++) {
            carry += (uint64_t)a->limbs[i] * b->limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint32_t)carry;
            carry >>= 32;
        }
        product.limbs[i + b->size] = (uint32_t)carry;
    }
    move_trimmed(out, &product);
}

int64_t wf_big_exponent(const wf_big *x) {
    return 32 * end_of(x) - 1 - __builtin_clz(x->limbs[x->size - 1]);
}

// The highest 64 bits of a number that is not zero. The last is also set if any below it is.
static uint64_t leading_bits(const wf_big *x) {
    unsigned __int128 bits = 0;
    for (int i = 1; i <= 4; i++) bits = bits << 32 | limb_at(x, end_of(x) - i);
    bits <<= __builtin_clz(x->limbs[x->size - 1]);
    return (uint64_t)(bits >> 64) | ((uint64_t)bits != 0 || x->size > 4);
}

// The bits of the double nearest to mantissa * 2^exponent, where the mantissa is not zero.
static uint64_t round_to_bits(uint64_t mantissa, int64_t exponent) {
    int spare = __builtin_clzll(mantissa);
    int64_t top = exponent + 63 - spare;
    if (top > 1023) return INFINITY_BITS;
    if (top < -1075) return 0;
    int dropped = top < -1022 ? (int)(-1011 - top) : 11;
    unsigned __int128 wide = (unsigned __int128)(mantissa << spare) << (64 - dropped);
    uint64_t kept = (uint64_t)(wide >> 64), rest = (uint64_t)wide, half = UINT64_C(1) << 63;
    kept += rest > half || (rest == half && kept & 1);
    // The hidden bit, and a carry out of the mantissa, each add one to the exponent field.
    return top < -1022 ? kept : kept + ((uint64_t)(top + 1022) << 52);
}

static double with_sign(uint64_t bits, bool negative) {
    return wf_double_of_bits(bits | (uint64_t)negative << 63);
}

double wf_big_round(const wf_big *x) {
    if (!x->size) return 0;
    return with_sign(round_to_bits(leading_bits(x), wf_big_exponent(x) - 63), x->negative);
}

// Whether the ratio, or its root, rounds to something above the double with these bits.
static bool rounds_above(const wf_big *dividend, const wf_big *divisor, bool root, uint64_t bits) {
    int exponent;
    uint64_t mantissa = unpack(bits, &exponent);
    wf_big midpoint;
    wf_big_set(&midpoint, 2 * mantissa + 1, exponent - 1);
    if (root) wf_big_multiply(&midpoint, &midpoint, &midpoint);
    wf_big_multiply(&midpoint, &midpoint, divisor);
    int order = wf_big_compare(dividend, &midpoint);
    return order > 0 || (order == 0 && bits & 1);
}

// Each leading part is within one of its true value, so their quotient, of 63 or 64 bits, is within
// a few. That nearly always settles how it rounds.
static bool round_quickly(const wf_big *dividend, const wf_big *divisor, uint64_t *bits) {
    enum { DOUBT = 8 };
    unsigned __int128 shifted = (unsigned __int128)leading_bits(dividend) << 63;
    uint64_t quotient = (uint64_t)(shifted / leading_bits(divisor));
    int64_t exponent = wf_big_exponent(dividend) - wf_big_exponent(divisor) - 63;
    *bits = round_to_bits(quotient - DOUBT, exponent);
    return quotient < UINT64_MAX - DOUBT && *bits == round_to_bits(quotient + DOUBT, exponent);
}

static uint64_t round_quotient(const wf_big *dividend, const wf_big *divisor, bool root) {
    uint64_t bits;
    if (!root && round_quickly(dividend, divisor, &bits)) return bits;
    double guess = (double)leading_bits(dividend) / (double)leading_bits(divisor);
    int64_t exponent = wf_big_exponent(dividend) - wf_big_exponent(divisor);
    if (root) guess = sqrt(exponent & 1 ? 2 * guess : guess);
    bits = round_to_bits((uint64_t)(guess * 0x1p60), (exponent >> root) - 60);
    while (bits < INFINITY_BITS && rounds_above(dividend, divisor, root, bits)) bits++;
    while (bits > 0 && !rounds_above(dividend, divisor, root, bits - 1)) bits--;
    return bits;
}

double wf_big_round_ratio(const wf_big *dividend, const wf_big *divisor) {
    if (!dividend->size) return 0;
    bool negative = dividend->negative != divisor->negative;
    return with_sign(round_quotient(dividend, divisor, false), negative);
}

double wf_big_round_root(const wf_big *dividend, const wf_big *divisor) {
    return dividend->size ? wf_double_of_bits(round_quotient(dividend, divisor, true)) : 0;
}

void wf_big_print_integer(const wf_big *x, wf_text *out) {
    enum { BILLION = 1000000000 };
    uint32_t groups[2 * WF_BIG_LIMBS] = {0}; // of nine decimal digits, the lowest first
    int count = 1;
    for (int64_t position = end_of(x) - 1; position >= 0; position--) {
        uint64_t carry = limb_at(x, position);
        for (int i = 0; i < count || carry; i++) {
            carry += (uint64_t)groups[i] << 32;
            groups[i] = (uint32_t)(carry % BILLION);
            carry /= BILLION;
            if (i == count) count++;
        }
    }
    wf_text_printf(out, "%s%" PRIu32, x->negative ? "-" : "", groups[count - 1]);
    for (int i = count - 2; i >= 0; i--) wf_text_printf(out, "%09" PRIu32, groups[i]);
}

void wf_big_print_hex(const wf_big *x, wf_text *out) {
    if (!x->size) {
        wf_text_put(out, "0x0p0");
        return;
    }
    int64_t lowest = 32 * x->scale + __builtin_ctz(x->limbs[0]);
    char digits[8 * WF_BIG_LIMBS];
    size_t count = 0;
    for (int64_t bit = lowest + (wf_big_exponent(x) - lowest) / 4 * 4; bit >= lowest; bit -= 4) {
        uint64_t pair = (uint64_t)limb_at(x, (bit >> 5) + 1) << 32 | limb_at(x, bit >> 5);
        digits[count++] = "0123456789abcdef"[pair >> (bit & 31) & 15];
    }
    wf_text_put(out, x->negative ? "-0x" : "0x");
    wf_text_append(out, digits, count);
    wf_text_put(out, "p");
    wf_text_put(out, wf_scalar_format(WF_I64, (wf_scalar)lowest).text);
}

bool wf_big_parse_hex(wf_big *x, const char *text) {
    x->negative = *text == '-';
    text += x->negative;
    if (strncmp(text, "0x", 2) != 0) return false;
    text += 2;
    size_t count = strspn(text, "0123456789abcdef");
    if (!count || count > 4 * (size_t)WF_BIG_LIMBS || text[count] != 'p') return false;
    char *end;
    long exponent = strtol(text + count + 1, &end, 10);
    if (end == text + count + 1 || *end || exponent < INT32_MIN || exponent > INT32_MAX)
        return false;

    x->scale = exponent >> 5;
    x->size = (int)count / 8 + 2;
    uint64_t carry = 0;
    for (int i = 0; i < x->size; i++) {
        uint64_t limb = 0;
        for (size_t at = count < 8 ? 0 : count - 8; at < count; at++)
            limb = limb << 4 | (uint64_t)((text[at] & 15) + 9 * (text[at] >> 6));
        count -= count < 8 ? count : 8;
        carry |= limb << (exponent & 31);
        x->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    wf_big_trim(x);
    return true;
}
