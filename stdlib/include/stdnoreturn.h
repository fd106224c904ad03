// stdnoreturn.h: the short spelling of _Noreturn.
#define noreturn _Noreturn
