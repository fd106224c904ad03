// stdlib.h: abs, rand, malloc, exit and their kin are built in.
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

typedef struct {
    int quot, rem;
} div_t;

typedef struct {
    long quot, rem;
} ldiv_t, lldiv_t;

div_t div(int x, int y) { return (div_t){x / y, x % y}; }
ldiv_t ldiv(long x, long y) { return (ldiv_t){x / y, x % y}; }
lldiv_t lldiv(long x, long y) { return ldiv(x, y); }

// Shell's method, with gaps of 1, 4, 13 and so on. Up to 35 elements take only the first, which keeps
// equal ones in order. An element may be several of the array's own, as a row is.
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    __typeof__(*__elements(base)) *a = __elements(base), held;
    assert(size % sizeof held == 0 && size && count <= len(a) / (size / sizeof held));
    int width = size / sizeof held, gap = 1;
    while (3 * gap + 1 <= count / 9) gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        int step = gap * width;
        for (int i = step; i < (int)count * width; i += width)
            for (int k = i; k >= step && compare(a + k - step, a + k) > 0; k -= step)
                for (int j = k; j < k + width; j++) held = a[j], a[j] = a[j - step], a[j - step] = held;
    }
}

void *bsearch(const void *key, const void *base, size_t count, size_t size,
              int (*compare)(const void *, const void *)) {
    __typeof__(*__elements(base)) *a = __elements(base);
    assert(size % sizeof *a == 0);
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2, at = middle * (size / sizeof *a);
        int order = compare(key, a + at);
        if (!order) return a + at;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
