// sum_plain.h: a sum of doubles as a careful programmer writes it, with no thought of exactness.
#ifndef WF_BENCH_SUM_PLAIN_H
#define WF_BENCH_SUM_PLAIN_H

#include <stddef.h>

// On every core that OpenMP is given.
double sum_plain(const double *values, size_t count);

#endif
