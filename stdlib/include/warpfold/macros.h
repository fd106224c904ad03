// macros.h: the macros that every kernel has, with no include.
#define __WARPFOLD__ 1
#define __STDC__ 1
#define __STDC_VERSION__ 201112L
#define __LP64__ 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__

// Other compilers' spellings, so that pasted functions need no editing.
#define __inline inline
#define __inline__ inline
#define __forceinline__ inline
#define __restrict restrict
#define __restrict__ restrict
#define __const const
#define __volatile__ volatile
#define __signed__ signed
#define __alignof__ _Alignof
#define __extension__
#define __typeof __typeof__
#define __thread
#define _Thread_local
#define __attribute __attribute__
#define __FUNCTION__ __func__
#define __PRETTY_FUNCTION__ __func__
#define __builtin_popcountll __builtin_popcountl
#define __builtin_clzll __builtin_clzl
#define __builtin_ctzll __builtin_ctzl
#define __builtin_parityll __builtin_parityl
#define __builtin_ffsll __builtin_ffsl
#define __builtin_inf() (1.0 / 0.0)
#define __builtin_huge_val() (1.0 / 0.0)
#define __builtin_inff() (1.0f / 0.0f)
#define __builtin_memcpy memcpy
#define __builtin_memmove memmove
#define __builtin_memset memset
#define __builtin_prefetch(...) ((void)0)
#define __builtin_unreachable() abort()
#define __device__
#define __host__
#define __builtin_expect(value, expected) (value)
#define _Pragma(text)

#include <stdint.h>
