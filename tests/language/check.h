// check.h: lets the files beside it run both as kernels and as C programs, counting their checks.
#pragma once
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __WARPFOLD__
output count checks;
#define CHECK(...) (assert((__VA_ARGS__)), fill(checks))
#define ONE (1 + (int)(event_number() >> 40)) // which no compiler can know
#else
#include <stdio.h>
static int checks;
#define ONE 1
#define CHECK(...) (assert((__VA_ARGS__)), (void)checks++)
void event(void);
int main(void) {
    event();
    printf("%d\n", checks);
}
#endif
