// inttypes.h: a kernel does not print, so this holds no more than stdint.h.
#include <stdint.h>
