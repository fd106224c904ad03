// ep_plain.c: the peer for EP on one core: careful scalar C with libm, built at -O3 -march=native.
#include "ep_plain.h"

#include <math.h>

ep_totals ep_plain(uint64_t pairs) {
    const uint64_t multiplier = 1220703125, mask = (UINT64_C(1) << 46) - 1;
    const uint64_t squared = multiplier * multiplier & mask;
    uint64_t first = 271828183 * multiplier & mask;
    double sx = 0, sy = 0;
    ep_totals totals = {0};
    for (uint64_t i = 0; i < pairs; i++) {
        uint64_t second = first * multiplier & mask;
        double x = (double)(int64_t)first * 0x1p-45 - 1, y = (double)(int64_t)second * 0x1p-45 - 1;
        first = first * squared & mask;
        double t = x * x + y * y;
        if (t > 1) continue;
        double factor = sqrt(-2 * log(t) / t), gx = x * factor, gy = y * factor;
        sx += gx;
        sy += gy;
        totals.annuli[(int)(fabs(gx) > fabs(gy) ? fabs(gx) : fabs(gy))]++;
    }
    totals.sx = sx;
    totals.sy = sy;
    return totals;
}
