// sys/types.h: BSD's names for the unsigned integers.
#include <endian.h>
#include <sys/cdefs.h>

typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, ushort, u_int16_t;
typedef unsigned u_int, uint, u_int32_t;
typedef unsigned long u_long, ulong, u_int64_t;
typedef long off_t;
