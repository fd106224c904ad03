// maths_system.c: the system's libm, as the authority on C's special cases and on exact functions.
#include <math.h>
#include <stdlib.h>

#define IS_NORMAL isnormal
#define CLASSIFY fpclassify
#define MATHS_TABLE maths_system
#include "maths_table.h"
