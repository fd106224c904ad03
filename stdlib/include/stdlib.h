// stdlib.h: abs, rand, exit and their kin are built in. A kernel has no heap.
#include <stddef.h>

#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
