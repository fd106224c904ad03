// ep_plain.h: NAS EP as one would write it without Warpfold.
#ifndef WF_BENCH_EP_PLAIN_H
#define WF_BENCH_EP_PLAIN_H

#include <stdint.h>

typedef struct ep_totals {
    double sx, sy;
    unsigned long long annuli[10];
} ep_totals;

ep_totals ep_plain(uint64_t pairs);

#endif
