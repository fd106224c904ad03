// fenv.h: rounding is always to nearest, and there are no flags.
#define FE_TONEAREST 0

int fegetround(void) { return FE_TONEAREST; }
