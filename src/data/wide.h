// wide.h: compiles a loop over a column twice: for wide vectors, and for processors that lack them.
//
// The loop is a WF_INLINE function. A WF_WIDE one calls it too, and may itself be called only if
// wf_has_wide_vectors(), which on x86-64 means AVX2. A few loops gain from WF_WIDEST, for AVX-512.
#ifndef WF_DATA_WIDE_H
#define WF_DATA_WIDE_H

#include <stdbool.h>

#define WF_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define WF_WIDE __attribute__((target("avx2")))
static inline bool wf_has_wide_vectors(void) { return __builtin_cpu_supports("avx2"); }
#define WF_WIDEST __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw")))
static inline bool wf_has_widest_vectors(void) {
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw");
}
#else
#define WF_WIDE
static inline bool wf_has_wide_vectors(void) { return true; }
#define WF_WIDEST
static inline bool wf_has_widest_vectors(void) { return false; }
#endif

#endif
