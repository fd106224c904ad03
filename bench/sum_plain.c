// sum_plain.c: enough independent sums to fill the vector units, on OpenMP's threads.
#include "sum_plain.h"

enum { SUMS = 32, PIECE = 1 << 16 }; // the count is a multiple of PIECE

double sum_plain(const double *values, size_t count) {
    double total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 4)
    for (size_t first = 0; first < count; first += PIECE) {
        double sums[SUMS] = {0};
        for (const double *x = values + first; x < values + first + PIECE; x += SUMS)
            for (int i = 0; i < SUMS; i++) sums[i] += x[i];
        for (int i = 0; i < SUMS; i++) total += sums[i];
    }
    return total;
}
