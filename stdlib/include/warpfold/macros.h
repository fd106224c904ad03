// macros.h: the macros that every kernel has, with no include.
#define __WARPFOLD__ 1
#define __STDC__ 1
#define __STDC_VERSION__ 201112L
#define __LP64__ 1

// Other compilers' spellings, so that pasted functions need no editing.
#define __inline inline
#define __inline__ inline
#define __forceinline__ inline
#define __restrict restrict
#define __restrict__ restrict
#define __device__
#define __host__
#define __builtin_expect(value, expected) (value)
#define _Pragma(text)

#include <stdint.h>
