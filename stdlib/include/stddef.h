// stddef.h: size_t, ptrdiff_t and NULL are built in. This macro lets #ifdef see NULL.
#define NULL NULL

#define offsetof __builtin_offsetof
