// stdlib.h: abs, labs and llabs are built in. A kernel has no heap, and does not exit.
#include <stddef.h>
