// sums.c: keeps the planes of exact sums, and adds to and reads one cell.
#include "fold/sums.h"

#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/pages.h"

static size_t plane_size(const wf_sums *sums) { return (size_t)sums->cells * sizeof(int32_t); }

void wf_sums_clear(wf_sums *sums) {
    WF_EACH_PLANE (k, sums->held) {
        bool is_dense = sums->dense & wf_plane_bit(k);
        (is_dense ? wf_array_retire : wf_array_free)(sums->planes[k], plane_size(sums));
        sums->planes[k] = NULL;
    }
    wf_array_free(sums->seen, (size_t)sums->cells);
    sums->seen = NULL;
    sums->held = sums->used = sums->dense = 0;
}

bool wf_sums_look_finite(const wf_sums *sums) {
    for (int32_t cell = 0; sums->seen && cell < sums->cells; cell++)
        if (sums->seen[cell]) return false;
    return !(sums->used >> WF_HUGE_PLANE);
}

wf_status wf_sums_reserve(wf_sums *sums, wf_plane_set incoming, bool flags, wf_error *err) {
    if (flags && !sums->seen) sums->seen = wf_array_new((size_t)sums->cells);
    if (flags && !sums->seen) return wf_out_of_memory(err);
    if (!incoming) return WF_OK;
    // A word spans two digits, and a carry ends in the first plane that held nothing before.
    wf_plane_set full = sums->used | incoming | incoming << 1, reach = full | full << 1;
    if (reach >> WF_DIGITS) return wf_fail(err, WF_EDATA, "a sum is too large to be kept exactly");
    WF_EACH_PLANE (k, reach & ~sums->held) {
        sums->planes[k] = wf_array_new(plane_size(sums));
        if (!sums->planes[k]) return wf_out_of_memory(err);
        sums->held |= wf_plane_bit(k);
    }
    return WF_OK;
}

void wf_sums_adopt_plane(wf_sums *sums, int plane, int32_t *digits) {
    sums->planes[plane] = digits;
    sums->held |= wf_plane_bit(plane);
    sums->used |= wf_plane_bit(plane);
    sums->dense |= wf_plane_bit(plane);
}

void wf_sums_move(wf_sums *into, wf_sums *from) {
    if (!into->used && into->cells == from->cells) {
        WF_EACH_PLANE (k, from->used) {
            int32_t *empty = into->planes[k];
            into->planes[k] = from->planes[k];
            from->planes[k] = empty;
        }
        into->used = from->used;
        into->dense = from->dense & from->used;
        from->used = from->dense = 0;
    }
    wf_sums_add(into, from);
    wf_sums_clear(from);
}

void wf_sums_deposit(wf_sums *sums, int plane, int32_t cell, int64_t word) {
    for (; word; plane++) {
        int32_t *digit = &sums->planes[plane][cell];
        __int128 total = (__int128)word + *digit;
        *digit = (int32_t)(uint32_t)total;
        word = (int64_t)((total - *digit) >> 32);
        sums->used |= wf_plane_bit(plane);
    }
}

wf_status wf_sums_add_words(wf_sums *sums, int32_t cell, const wf_words *sum, wf_error *err) {
    if (sum->first < 0 || sum->count < 0 || sum->first + sum->count > WF_DIGITS)
        return wf_fail(err, WF_EDATA, "a sum is outside the range of doubles");
    wf_plane_set incoming = (wf_plane_bit(sum->count) - 1) << sum->first;
    WF_TRY(wf_sums_reserve(sums, incoming, sum->seen != 0, err));
    for (int i = 0; i < sum->count; i++) wf_sums_deposit(sums, sum->first + i, cell, sum->words[i]);
    if (sum->seen) sums->seen[cell] |= sum->seen;
    return WF_OK;
}

double wf_sums_get(const wf_sums *sums, int32_t cell, wf_big *finite) {
    finite->size = 0;
    finite->scale = 0;
    finite->negative = false;
    switch (sums->seen ? sums->seen[cell] : 0) {
    case 0: break;
    case WF_SEEN_PLUS_INFINITY: return INFINITY;
    case WF_SEEN_MINUS_INFINITY: return -INFINITY;
    default: return wf_double_of_bits(WF_NAN_F64);
    }

    int low = -1, high = -1;
    WF_EACH_PLANE (k, sums->used) {
        if (!sums->planes[k][cell]) continue;
        if (low < 0) low = k;
        high = k;
    }
    if (low < 0) return 0;

    // The highest digit outweighs all below it, and so has the sign.
    finite->negative = sums->planes[high][cell] < 0;
    finite->scale = low + (WF_UNIT_EXPONENT >> 5);
    int64_t factor = (finite->negative ? -1 : 1) * (INT64_C(1) << (WF_UNIT_EXPONENT & 31));
    int64_t carry = 0;
    for (int k = low; k <= high + 1; k++) {
        if (sums->used & wf_plane_bit(k)) carry += factor * sums->planes[k][cell];
        finite->limbs[finite->size++] = (uint32_t)carry;
        carry >>= 32;
    }
    wf_big_trim(finite);
    return 0;
}
