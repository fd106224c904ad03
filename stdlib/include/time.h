// time.h: lets pasted code compile. A kernel has no clock.
#include <stddef.h>
