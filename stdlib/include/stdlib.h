// stdlib.h: abs, rand, exit and their kin are built in. A kernel has no heap.
#include <stddef.h>

#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

// POSIX's generator, on a state of the caller's.
static uint64_t __next48(unsigned short state[3]) {
    uint64_t x = state[0] | (uint64_t)state[1] << 16 | (uint64_t)state[2] << 32;
    x = (x * 0x5deece66d + 11) & 0xffffffffffff;
    for (int i = 0; i < 3; i++) state[i] = x >> 16 * i;
    return x;
}

double erand48(unsigned short state[3]) { return __next48(state) * 0x1p-48; }
long nrand48(unsigned short state[3]) { return __next48(state) >> 17; }
long jrand48(unsigned short state[3]) { return (int)(__next48(state) >> 16); }
