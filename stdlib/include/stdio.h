// stdio.h: the streams that fprintf may be given. A debugger shows all alike, and a run none.
#include <stddef.h>

typedef struct {
    int descriptor;
} FILE;

static FILE __streams[2];
#define stdout (&__streams[0])
#define stderr (&__streams[1])
#define EOF (-1)
