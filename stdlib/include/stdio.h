// stdio.h: lets pasted code compile. A kernel has no files, and does not print.
#include <stddef.h>
