// common.h: what the probe's loops share on all devices. The host includes it for the constants.
#ifndef WF_COST_PROBE_CODE_COMMON_H
#define WF_COST_PROBE_CODE_COMMON_H

// A chain is a run of multiply-adds, each of which needs the one before. In a round, each chain
// takes this many steps.
#define WF_STEPS_IN_ROUND 32

#define WF_CHAIN_COUNTS(X, argument) \
    X(1, argument)                   \
    X(2, argument)                   \
    X(3, argument) X(4, argument) X(6, argument) X(8, argument) X(12, argument) X(16, argument)

#define WF_CHAINS_1(X) X(x0)
#define WF_CHAINS_2(X) WF_CHAINS_1(X) X(x1)
#define WF_CHAINS_3(X) WF_CHAINS_2(X) X(x2)
#define WF_CHAINS_4(X) WF_CHAINS_3(X) X(x3)
#define WF_CHAINS_6(X) WF_CHAINS_4(X) X(x4) X(x5)
#define WF_CHAINS_8(X) WF_CHAINS_6(X) X(x6) X(x7)
#define WF_CHAINS_12(X) WF_CHAINS_8(X) X(x8) X(x9) X(x10) X(x11)
#define WF_CHAINS_16(X) WF_CHAINS_12(X) X(x12) X(x13) X(x14) X(x15)

// NOLINTBEGIN(bugprone-macro-parentheses): these are statements, and parts of them
// No two start alike, or a compiler would compute only one of them.
#define WF_DECLARE_CHAINS(type, first, gap)                                                     \
    type x0 = first, x1 = x0 + gap, x2 = x1 + gap, x3 = x2 + gap, x4 = x3 + gap, x5 = x4 + gap, \
         x6 = x5 + gap, x7 = x6 + gap, x8 = x7 + gap, x9 = x8 + gap, x10 = x9 + gap,            \
         x11 = x10 + gap, x12 = x11 + gap, x13 = x12 + gap, x14 = x13 + gap, x15 = x14 + gap;

#define WF_ADDED(x) x +
#define WF_FOUR_TIMES(code) code code code code

#define WF_NEXT_RANDOM(seed) (seed = seed * 1664525u + 1013904223u)

// Reads a line at random. Each word holds its own index, so `at` always equals `expected`; but the
// processor cannot know that, and must finish one read before it has the address of the next.
#define WF_CHASE(words, at, expected, seed, lines, line_words)                  \
    {                                                                           \
        u32 next = (u32)((u64)WF_NEXT_RANDOM(seed) * lines >> 32) * line_words; \
        at = words[at + (next - expected)];                                     \
        expected = next;                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define WF_READS_IN_ROUND 4 // that a GPU's thread has under way

#endif
