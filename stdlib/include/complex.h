// complex.h: the names of C's complex arithmetic.
#pragma once

#define complex _Complex
#define I 1.0fi
#define _Complex_I CMPLXF(0, 1)
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))

#include <warpfold/complex.wf>
