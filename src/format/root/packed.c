// packed.c: restores packed floats with ROOT's own arithmetic, and so to the same bits.
#include "format/root/packed.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bits.h"
#include "data/convert.h"
#include "format/root/bytes.h"

enum { DEFAULT_MANTISSA = 12, LONGEST_MANTISSA = 14 };

// Reads a number, or one of the multiples of pi that ROOT allows, and steps over it.
static bool parse_bound(const char **at, double *out) {
    static const struct {
        const char *name;
        double value;
    } angles[] = {{"2pi", 2 * M_PI},  {"2*pi", 2 * M_PI}, {"twopi", 2 * M_PI},
                  {"pi/2", M_PI / 2}, {"pi/4", M_PI / 4}, {"pi", M_PI}};
    const char *start = *at + strspn(*at, " "), *name = start + (*start == '-' || *start == '+');
    char *after;
    *out = wf_parse_double(start, &after);
    const char *end = after;
    for (size_t i = 0; i < WF_COUNT_OF(angles); i++) {
        if (strncasecmp(name, angles[i].name, strlen(angles[i].name)) != 0) continue;
        *out = *start == '-' ? -angles[i].value : angles[i].value;
        end = name + strlen(angles[i].name);
        break;
    }
    *at = end + strspn(end, " ");
    return end != start && (**at == ',' || **at == ']');
}

bool wf_root_parse_packing(wf_type type, const char *title, wf_root_packing *out) {
    const char *at = strchr(title, '['); // brackets without a comma are dimensions
    while (at && at[strcspn(at, ",]")] != ',') at = strchr(at + 1, '[');
    double low = 0, high = 0;
    long bits = 32;
    if (at) {
        at++;
        if (!parse_bound(&at, &low) || *at++ != ',' || !parse_bound(&at, &high)) return false;
        if (*at == ',') bits = strtol(at + 1, NULL, 10);
        if (bits < 2 || bits > 32) bits = 32;
    }
    if (low < high) {
        double steps = bits < 32 ? (double)(UINT32_C(1) << bits) : UINT32_MAX;
        *out = (wf_root_packing){WF_ROOT_SCALED, .low = low, .factor = steps / (high - low)};
    } else if (bits <= LONGEST_MANTISSA) {
        *out = (wf_root_packing){WF_ROOT_TRUNCATED, .bits = (int)bits};
    } else if (low >= 1) {
        return false; // ROOT takes the lower bound of an empty range for a number of bits
    } else if (type == WF_F32) {
        *out = (wf_root_packing){WF_ROOT_TRUNCATED, .bits = DEFAULT_MANTISSA};
    } else {
        *out = (wf_root_packing){.kind = WF_ROOT_NARROWED};
    }
    return true;
}

size_t wf_root_packed_size(wf_type type, const wf_root_packing *packing) {
    if (packing->kind == WF_ROOT_WHOLE) return wf_type_size(type);
    return packing->kind == WF_ROOT_TRUNCATED ? 3 : 4;
}

static double decode_one(const wf_root_packing *packing, const uint8_t *stored) {
    if (packing->kind == WF_ROOT_NARROWED) return wf_float_of_bits(wf_root_load32(stored));
    if (packing->kind == WF_ROOT_SCALED)
        return wf_root_load32(stored) / packing->factor + packing->low;
    uint32_t mantissa = stored[1] << 8 | stored[2], sign = UINT32_C(2) << packing->bits;
    float magnitude = wf_float_of_bits((uint32_t)stored[0] << 23 | (mantissa & (sign - 1))
                                                                       << (23 - packing->bits));
    return mantissa & sign ? -magnitude : magnitude;
}

void wf_root_decode(wf_type type, const wf_root_packing *packing, void *into, const uint8_t *stored,
                    size_t count) {
    size_t size = wf_root_packed_size(type, packing);
    if (packing->kind == WF_ROOT_WHOLE)
        wf_swap_bytes(into, stored, count, size);
    else if (type == WF_F32)
        for (size_t i = 0; i < count; i++)
            ((float *)into)[i] = (float)decode_one(packing, stored + i * size);
    else
        for (size_t i = 0; i < count; i++)
            ((double *)into)[i] = decode_one(packing, stored + i * size);
}
