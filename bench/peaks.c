// peaks.c: a CPU's peak rates and memory bandwidth in plain C and OpenMP, sharing no code with the
// probe. It prints JSON, for bench/probe.py. The argument is the number of threads.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
enum { WIDTH = 64 };
#elif defined(__AVX__)
enum { WIDTH = 32 };
#else
enum { WIDTH = 16 };
#endif

enum { SUMS = 12, STEPS = 400000, REPEATS = 60, BYTES = 1 << 30 };

static volatile double unknown = 0.75, kept;

// Each returns the work that all threads did together.
#define POLYNOMIALS(name, type)                                                   \
    static double name(void) {                                                    \
        typedef type vector __attribute__((vector_size(WIDTH)));                  \
        _Pragma("omp parallel") {                                                 \
            vector x = (vector){0} + (type)unknown, p[SUMS], total = {0};         \
            for (int k = 0; k < SUMS; k++) p[k] = x * (type)k;                    \
            for (int i = 0; i < STEPS; i++)                                       \
                for (int k = 0; k < SUMS; k++) p[k] = p[k] * x + x;               \
            for (int k = 0; k < SUMS; k++) total += p[k];                         \
            for (size_t k = 0; k < WIDTH / sizeof(type); k++) kept = total[k];    \
        }                                                                         \
        return 2.0 * STEPS * SUMS * WIDTH / sizeof(type) * omp_get_max_threads(); \
    }

POLYNOMIALS(in_float, float)
POLYNOMIALS(in_double, double)

static long *values;

static double sum_of_memory(void) {
    long sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum) simdlen(WIDTH / 4)
    for (size_t i = 0; i < BYTES / sizeof *values; i++) sum += values[i];
    kept = (double)sum;
    return BYTES;
}

static double best_rate(double (*work)(void), int repeats) {
    double best = 0;
    for (int i = 0; i < repeats; i++) {
        double start = omp_get_wtime(), done = work(), rate = done / (omp_get_wtime() - start);
        if (rate > best) best = rate;
    }
    return best;
}

int main(int argc, char **argv) {
    if (argc > 1) omp_set_num_threads((int)strtol(argv[1], NULL, 10));
    values = aligned_alloc(2 << 20, BYTES);
    if (!values) return 1;
    madvise(values, BYTES, MADV_HUGEPAGE);
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < BYTES / sizeof *values; i++) values[i] = (long)i;
    printf("{\"float_rate\": %g, ", best_rate(in_float, REPEATS));
    printf("\"double_rate\": %g, ", best_rate(in_double, REPEATS));
    printf("\"memory_bandwidth\": %g}\n", best_rate(sum_of_memory, REPEATS / 4));
    free(values);
    return 0;
}
