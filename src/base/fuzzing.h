// fuzzing.h: all that differs in the fuzzers' build. docs/contributing.md has the rest.
#ifndef WF_BASE_FUZZING_H
#define WF_BASE_FUZZING_H

#include <stdbool.h>

#ifdef WF_FUZZING
#include <sanitizer/asan_interface.h>

// A fuzzer cannot keep a checksum right, but a faulty writer can, so what follows must hold anyway.
static inline bool wf_checks_out(bool matches) { return (void)matches, true; }

// The sanitizer sees an arena's page as one block, unless the pieces in it are fenced.
enum { WF_FENCE_BYTES = 16 };
#define WF_FENCE(bytes, size) ASAN_POISON_MEMORY_REGION(bytes, size)
#define WF_UNFENCE(bytes, size) ASAN_UNPOISON_MEMORY_REGION(bytes, size)
#else
static inline bool wf_checks_out(bool matches) { return matches; }

enum { WF_FENCE_BYTES = 0 };
#define WF_FENCE(bytes, size) ((void)0)
#define WF_UNFENCE(bytes, size) ((void)0)
#endif

#endif
