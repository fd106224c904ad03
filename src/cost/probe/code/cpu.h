// cpu.h: the probe's loops, as one core runs them. Each returns something that depends on all its
// work. They are compiled as kernels are, after common.h, and so use the same instructions.
typedef unsigned u32;
typedef unsigned long long u64;

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef u64 integers __attribute__((vector_size(VECTOR_BYTES)));

#if defined(__FMA__)
#define STEP_floats(x) __asm__("vfmadd213ps %2, %1, %0" : "+x"(x) : "x"(factor), "x"(term));
#define STEP_doubles(x) __asm__("vfmadd213pd %2, %1, %0" : "+x"(x) : "x"(factor), "x"(term));
#else
#define STEP_floats(x) x = x * factor + term;
#define STEP_doubles STEP_floats
#endif

#define RUN(count, type)                                             \
    case count:                                                      \
        for (int i = 0; i < rounds * (WF_STEPS_IN_ROUND / 4); i++) { \
            WF_FOUR_TIMES(WF_CHAINS_##count(STEP_##type))            \
        }                                                            \
        return (u64)(WF_CHAINS_##count(WF_ADDED) term)[0];

#define ARITHMETIC(type, scalar)                                             \
    u64 wf_probe_##type(int rounds, int chains) {                            \
        const type factor = (type){0} + (scalar)0.5, term = factor + factor; \
        const type first = term * (scalar)rounds;                            \
        WF_DECLARE_CHAINS(type, first, term)                                 \
        switch (chains) { WF_CHAIN_COUNTS(RUN, type) }                       \
        return 0;                                                            \
    }

ARITHMETIC(floats, float)
ARITHMETIC(doubles, double)

// `bytes` is a multiple of 512.
u64 wf_probe_stream(const u32 *words, u64 bytes, int passes) {
    integers a = {0}, b = {0}, c = {0}, d = {0};
    const integers *end = (const integers *)(words + bytes / 4);
    for (int pass = 0; pass < passes; pass++) {
        for (const integers *v = (const integers *)words; v < end; v += 8) {
            a ^= v[0], b ^= v[1], c ^= v[2], d ^= v[3];
            a += v[4], b += v[5], c += v[6], d += v[7];
        }
    }
    a += b + c + d;
    u64 sum = 0;
    for (int i = 0; i < VECTOR_BYTES / 8; i++) sum += a[i];
    return sum;
}

// `count` is a multiple of 4.
u64 wf_probe_stride(const u32 *words, u64 count, u64 stride) {
    u32 a = 0, b = 0, c = 0, d = 0;
    for (u64 i = 0; i < count; i += 4, words += 4 * stride)
        a += words[0], b += words[stride], c += words[2 * stride], d += words[3 * stride];
    return a + b + c + d;
}

u64 wf_probe_chase(const u32 *words, u32 lines, u32 line_words, int steps, u32 seed) {
    u32 at = 0, expected = 0;
    for (int i = 0; i < steps; i++) WF_CHASE(words, at, expected, seed, lines, line_words)
    return at;
}
