// string.h: memset and memcpy are built in.
#include <stddef.h>
