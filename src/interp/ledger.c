// ledger.c: bins by searching the edges, and sums in big integers.
#include "interp/ledger.h"

#include <math.h>
#include <stdlib.h>

#include "base/bits.h"

// A sum in units of 2^-1074: one whole number for the positive terms, and one for the negative.
// Only the limbs from `first` that some term has reached exist.
typedef struct big_sum {
    uint32_t (*limbs)[2];
    int16_t first, count;
    unsigned seen;
} big_sum;

typedef struct wf_entry {
    struct wf_entry *older;
    int32_t cell;
    uint64_t fills;
    double best;
    uint64_t best_event;
    big_sum sums[WF_ROLE_XX - WF_ROLE_W + 1];
} entry;

// Each function that returns a bool returns false when memory has run out.
static bool reach_limb(big_sum *sum, int limb) {
    if (!sum->count) sum->first = (int16_t)limb;
    int old_end = sum->first + sum->count;
    if (limb >= sum->first && limb < old_end) return true;
    int first = limb < sum->first ? limb : sum->first, end = limb < old_end ? old_end : limb + 1;
    uint32_t(*limbs)[2] = calloc((size_t)(end - first), sizeof *limbs);
    if (!limbs) return false;
    if (sum->count)
        memcpy(limbs + (sum->first - first), sum->limbs, (size_t)sum->count * sizeof *limbs);
    free(sum->limbs);
    *sum = (big_sum){limbs, (int16_t)first, (int16_t)(end - first), sum->seen};
    return true;
}

// Adds or subtracts magnitude * 2^shift units.
static bool add_units(big_sum *sum, bool negative, uint64_t magnitude, int shift) {
    unsigned __int128 carry = (unsigned __int128)magnitude << shift % 32;
    for (int limb = shift / 32; carry; limb++) {
        if (!reach_limb(sum, limb)) return false;
        carry += sum->limbs[limb - sum->first][negative];
        sum->limbs[limb - sum->first][negative] = (uint32_t)carry;
        carry >>= 32;
    }
    return true;
}

static bool add_double(big_sum *sum, double x) {
    if (!isfinite(x)) {
        sum->seen |= isnan(x) ? WF_SEEN_NAN
                     : x > 0  ? WF_SEEN_PLUS_INFINITY
                              : WF_SEEN_MINUS_INFINITY;
        return true;
    }
    uint64_t bits = wf_bits_of_double(x), hidden = UINT64_C(1) << 52, fraction = bits % hidden;
    int exponent = (int)(bits >> 52 & 0x7ff);
    if (exponent == 0) return add_units(sum, x < 0, fraction, 0);
    return add_units(sum, x < 0, hidden + fraction, exponent - 1);
}

static bool add_integer(big_sum *sum, wf_type type, wf_scalar x) {
    bool negative = wf_type_is_signed(type) && (int64_t)x < 0;
    return add_units(sum, negative, negative ? 0 - x : x, 1074);
}

static bool add_product(big_sum *sum, double a, double b) {
    double p = a * b;
    return add_double(sum, p) && (!isfinite(p) || add_double(sum, fma(a, b, -p)));
}

static big_sum *sum_of(entry *at, wf_role role) { return &at->sums[role - WF_ROLE_W]; }

static bool add_weighted_mean(entry *at, double x, double w) {
    big_sum *xx = sum_of(at, WF_ROLE_XX);
    double p = w * x;
    return add_double(sum_of(at, WF_ROLE_W), w) && add_product(sum_of(at, WF_ROLE_WW), w, w) &&
           add_product(sum_of(at, WF_ROLE_X), w, x) && add_product(xx, p, x) &&
           (!isfinite(p) || add_product(xx, fma(w, x, -p), x));
}

// Whether a is the better of two values, for a minimum or a maximum.
static bool beats(bool lowest, double a, double b) {
    if (isnan(a) || isnan(b)) return !isnan(b);
    double low = lowest ? a : b, high = lowest ? b : a;
    return low < high || (low == high && signbit(low) && !signbit(high));
}

static void offer_best(entry *at, bool lowest, double x, uint64_t event) {
    if (at->fills && beats(lowest, at->best, x)) return;
    if (at->fills && !beats(lowest, x, at->best) && at->best_event <= event) return;
    at->best = x;
    at->best_event = event;
}

double wf_ledger_operand(const wf_inst *fill, int index, const wf_scalar *slots) {
    const wf_inst *arg = fill->args[index];
    wf_scalar x = slots[arg->id];
    if (arg->type == WF_F64) return wf_double_of_bits(x);
    if (arg->type == WF_F32) return wf_float_of_bits((uint32_t)x);
    return wf_type_is_signed(arg->type) ? (double)(int64_t)x : (double)x;
}

static bool add_fill(entry *at, const wf_output *output, const wf_inst *fill,
                     const wf_scalar *slots, uint64_t event) {
    // After the coordinates come the value, if the kind has one, and then the weight.
    int next = output->axis_count;
    if (next == fill->arg_count) return true;
    const wf_inst *value = fill->args[next];
    double x = wf_ledger_operand(fill, next, slots);
    if (wf_output_has(output, WF_ROLE_BEST)) {
        offer_best(at, wf_kind_of(output)->prefers_lowest, x, event);
        return true;
    }
    if (!wf_kind_of(output)->takes_value) // so that x is the weight
        return add_double(sum_of(at, WF_ROLE_W), x) && add_double(sum_of(at, WF_ROLE_WW), x * x);
    if (output->weighted) return add_weighted_mean(at, x, wf_ledger_operand(fill, next + 1, slots));
    if (wf_output_has(output, WF_ROLE_XX))
        return add_double(sum_of(at, WF_ROLE_X), x) && add_product(sum_of(at, WF_ROLE_XX), x, x);
    if (wf_type_is_float(value->type)) return add_double(sum_of(at, WF_ROLE_X), x);
    return add_integer(sum_of(at, WF_ROLE_X), value->type, slots[value->id]);
}

// The slot is the number of edges that x is not below, which for NaN is all of them.
static int32_t find_slot(const wf_axis *axis, double x) {
    int32_t low = 0, high = axis->bins + 1;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (x < axis->edges[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static entry *find_entry(wf_ledger *ledger, const wf_output *output, int32_t cell) {
    if (!ledger->entries)
        ledger->entries = calloc((size_t)wf_output_cells(output), sizeof *ledger->entries);
    if (!ledger->entries) return NULL;
    if (ledger->entries[cell]) return ledger->entries[cell];
    entry *fresh = malloc(sizeof *fresh);
    if (!fresh) return NULL;
    *fresh = (entry){.older = ledger->newest, .cell = cell};
    ledger->newest = ledger->entries[cell] = fresh;
    return fresh;
}

wf_status wf_ledger_fill(wf_ledger *ledger, const wf_output *output, const wf_inst *fill,
                         const wf_scalar *slots, uint64_t event, wf_error *err) {
    int32_t cell = 0;
    bool nan = false;
    for (int i = 0; i < output->axis_count; i++) {
        const wf_axis *axis = &output->axes[i];
        if (axis->kind == WF_AXIS_KEY) continue;
        double x = wf_ledger_operand(fill, i, slots);
        if (axis->kind == WF_AXIS_CATEGORY && !(x >= 0 && x < axis->bins))
            return wf_fail(err, WF_EINTERNAL, "a category of %s was not checked", output->name);
        cell = cell * wf_axis_slots(axis) +
               (axis->kind == WF_AXIS_CATEGORY ? (int32_t)x : find_slot(axis, x));
        nan |= isnan(x);
    }
    entry *at = find_entry(ledger, output, cell);
    if (!at || !add_fill(at, output, fill, slots, event)) return wf_out_of_memory(err);
    at->fills++;
    ledger->nans += nan;
    return WF_OK;
}

wf_status wf_ledger_post(const wf_ledger *ledger, const wf_output *output, int index, int32_t first,
                         wf_tally *into, wf_error *err) {
    if (ledger->nans) wf_tally_add_count(into, index, WF_ROLE_NANS, 0, ledger->nans);
    for (entry *at = ledger->newest; at; at = at->older) {
        if (wf_output_has(output, WF_ROLE_FILLS))
            wf_tally_add_count(into, index, WF_ROLE_FILLS, first + at->cell, at->fills);
        if (wf_output_has(output, WF_ROLE_BEST))
            wf_tally_add_best(into, index, first + at->cell, at->best, at->best_event);
        for (wf_role role = WF_ROLE_W; role <= WF_ROLE_XX; role++) {
            if (!wf_output_has(output, role)) continue;
            const big_sum *sum = sum_of(at, role);
            int64_t words[WF_LIMBS]; // enough for 2^64 of the largest double
            for (int i = 0; i < sum->count; i++)
                words[i] = (int64_t)sum->limbs[i][0] - sum->limbs[i][1];
            wf_words difference = {words, sum->first, sum->count, sum->seen};
            WF_TRY(wf_tally_add_words(into, index, role, first + at->cell, &difference, err));
        }
    }
    return WF_OK;
}

void wf_ledger_release(wf_ledger *ledger) {
    while (ledger->newest) {
        entry *at = ledger->newest;
        ledger->newest = at->older;
        for (size_t i = 0; i < WF_COUNT_OF(at->sums); i++) free(at->sums[i].limbs);
        free(at);
    }
    free(ledger->entries);
    *ledger = (wf_ledger){0};
}
