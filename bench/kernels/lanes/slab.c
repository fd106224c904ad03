// The peer of slab.wf: the same code, with xorshift and the C library.
#define _DEFAULT_SOURCE
#include <math.h>
#include <stdint.h>

static uint64_t state = 88172645463325252;

static inline double uniform(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return ((double)(state >> 12) + 0.5) * 0x1p-52;
}

#include "slab.h"

void run(int64_t events, int photons, int64_t fates[3]) {
    for (int64_t i = 0; i < events; i++) fates[photons ? photon() : neutron()]++;
}
