// space.c: the one table of choices. The parser, the printer and the search know none by name.
#include "schedule/space.h"

// first, first * factor, … as far as last.
static int series(int first, int factor, int last, int *values) {
    int count = 0;
    for (int value = first; value <= last && count < WF_MOST_CANDIDATES; value *= factor)
        values[count++] = value;
    return count;
}

#define LIST(name, ...)                                                      \
    static int name(const wf_target *target, unsigned traits, int *values) { \
        (void)target, (void)traits, (void)values;                            \
        return __VA_ARGS__;                                                  \
    }

LIST(none, 0)
LIST(block_sizes, target->serial ? series(target->warp, 4,
                                          target->max_block < 64 ? target->max_block : 64, values)
                                 : series(2 * target->warp, 2, target->max_block, values))
LIST(block_counts, series(1, target->serial ? 4 : 2, 64, values))
LIST(event_counts, traits &WF_TRAIT_SINGLES ? series(64, 4, 1024, values) : 0)
LIST(unrollings,
     traits &WF_TRAIT_LIGHT ? series(1, 2, traits &WF_TRAIT_SINGLES ? 32 : 4, values) : 0)
LIST(one_two_four, series(1, 2, 4, values))
LIST(replica_counts, series(1, 4, target->serial ? 1 : target->warp, values))
LIST(budgets, series(1, 64, 4096, values))

static int register_counts(const wf_target *target, unsigned traits, int *values) {
    static const int counts[] = {128, 64, 48, 40, 32};
    int count = target->dialect != WF_DIALECT_CUDA ? 0 : traits & WF_TRAIT_LIGHT ? 5 : 3;
    for (int i = 0; i < count; i++) values[i] = counts[i];
    return count;
}

static int combinations(const wf_target *target, unsigned traits, int *values) {
    (void)traits;
    int count = 0;
    for (int way = 1; way <= WF_COMBINE_ATOMICS; way++)
        if (way != WF_COMBINE_SHUFFLE || target->sub_groups) values[count++] = way;
    return count;
}

static int bin_homes(const wf_target *target, unsigned traits, int *values) {
    (void)target;
    values[0] = WF_BINS_GLOBAL;
    values[1] = WF_BINS_BLOCK;
    values[2] = traits & WF_TRAIT_MANY_BINS ? WF_BINS_TILED : WF_BINS_THREAD;
    values[3] = WF_BINS_PACKED;
    return traits & WF_TRAIT_MANY_COUNTS ? 4 : 3;
}

static int gatherings(const wf_target *target, unsigned traits, int *values) {
    int count = 0;
    values[count++] = WF_OFF;
    for (int way = WF_GATHER_CUTS; way <= WF_GATHER_NESTS && !target->serial; way++)
        if (traits & wf_gathering_trait(way)) values[count++] = way;
    return count;
}

static int lane_counts(const wf_target *target, unsigned traits, int *values) {
    int width = wf_isa_lanes(target->isa);
    values[0] = 1;
    return 1 + series(width, 2, (traits & WF_TRAIT_LIGHT ? 8 : 4) * width, values + 1);
}

static int instruction_sets(const wf_target *target, unsigned traits, int *values) {
    (void)traits;
    values[0] = WF_ISA_AVX2;
    values[1] = WF_ISA_AVX512;
    return target->isa == WF_ISA_AVX512 ? 2 : 0;
}

#define AT(field) offsetof(wf_schedule, field)
#define WORDS(...)                                                                  \
    sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), (const char *const[]) { \
        NULL, __VA_ARGS__                                                           \
    }

enum { CPU = WF_ON_CPU, GPU = WF_ON_GPU };
enum { SLOTS = WF_TRAIT_SUMS | WF_TRAIT_COUNTS };

// clang-format off
static const wf_choice choices[] = {
    {"lanes", "lanes", AT(lanes), CPU, 64, NULL, 0, lane_counts},
    {"isa", "lanes", AT(isa), CPU, WORDS("portable", "avx2", "avx512"), 0, instruction_sets},
    {"effort", "compiling", AT(effort), CPU, 2, NULL, 0, none},

    {"block", "thread hierarchy", AT(block), GPU, 4096, NULL, 0, block_sizes},
    {"blocks", "thread hierarchy", AT(blocks), GPU, 1024, NULL, 0, block_counts},
    {"registers", "thread hierarchy", AT(registers), GPU, 255, NULL, 0, register_counts},

    {"events", "work per thread", AT(events), GPU, 1 << 20, NULL, 0, event_counts},
    {"unroll", "work per thread", AT(unroll), GPU, 32, NULL, 0, unrollings},
    {"accumulators", "work per thread", AT(accumulators), GPU, 4, NULL, WF_TRAIT_SUMS, one_two_four},

    {"order", "memory access", AT(order), GPU, WORDS("interleaved", "contiguous"), WF_TRAIT_SINGLES, NULL},
    {"width", "memory access", AT(width), GPU, 4, NULL, WF_TRAIT_SINGLES, one_two_four},
    {"prefetch", "memory access", AT(prefetch), CPU | GPU, WORDS("off", "on"), WF_TRAIT_SINGLES | WF_TRAIT_RUNS, NULL},
    {"transpose", "memory access", AT(transpose), CPU | GPU, WORDS("off", "on"), WF_TRAIT_RUNS, NULL},
    {"reads", "memory access", AT(reads), GPU, WORDS("plain", "read-only"), WF_TRAIT_SINGLES | WF_TRAIT_TABLES | WF_TRAIT_RUNS, NULL},

    {"layout", "table layout", AT(layout), CPU | GPU, WORDS("rows", "cells", "tiles"), WF_TRAIT_GRIDS, NULL},

    {"combine", "combining in a block", AT(combine), GPU,
     WORDS("interleaved", "sequential", "unrolled", "shuffle", "atomics"), SLOTS, combinations},
    {"finish", "combining blocks", AT(finish), GPU, WORDS("pass", "atomics", "last"), SLOTS | WF_TRAIT_BINS, NULL},
    {"atomics", "combining blocks", AT(atomics), GPU, WORDS("32", "64"), 0, none},

    {"window", "accumulators", AT(window), GPU, WORDS("float", "integer"), WF_TRAIT_SUMS, NULL},
    {"depth", "accumulators", AT(depth), CPU | GPU, 3, NULL, WF_TRAIT_SUMS, NULL},
    {"checks", "accumulators", AT(checks), GPU, WORDS("fill", "batch"), WF_TRAIT_SUMS, NULL},

    {"bins", "histogram bins", AT(bins), GPU, WORDS("global", "block", "thread", "tiled", "packed"), WF_TRAIT_BINS, bin_homes},
    {"replicas", "histogram bins", AT(replicas), GPU, 1024, NULL, WF_TRAIT_BINNED_SUMS, replica_counts},

    {"refill", "refilling", AT(refill), CPU | GPU, WORDS("off", "half", "quarter", "eighth"), WF_TRAIT_RAGGED_LOOP, NULL},
    {"gather", "refilling", AT(gather), CPU | GPU, WORDS("off", "cuts", "loops", "nests"), WF_TRAIT_GATHERS, gatherings},
    {"coalesce", "refilling", AT(coalesce), CPU, WORDS("off", "on"), WF_TRAIT_RAGGED_NEST, NULL},
    {"spread", "lanes", AT(spread), CPU | GPU, WORDS("off", "on"), WF_TRAIT_SPREADS, NULL},
    {"sort", "sorting events", AT(sort), CPU | GPU, WORDS("off", "on"), WF_TRAIT_LENGTHS, NULL},
    {"flatten", "flattening", AT(flatten), CPU, WORDS("off", "on"), WF_TRAIT_FLAT, NULL},
    {"inline", "compiling", AT(inlining), CPU | GPU, 1000000, NULL, WF_TRAIT_CALLS, budgets},
};
// clang-format on

const wf_choice *wf_choice_at(int index) {
    return index >= 0 && (size_t)index < WF_COUNT_OF(choices) ? &choices[index] : NULL;
}

int wf_choice_get(const wf_choice *choice, const wf_schedule *schedule) {
    return *(const int *)((const char *)schedule + choice->offset);
}

void wf_choice_set(const wf_choice *choice, wf_schedule *schedule, int value) {
    *(int *)((char *)schedule + choice->offset) = value;
}

// `events` and `blocks` are two ways to give the size of a launch.
bool wf_choice_is_open(const wf_choice *choice, const wf_schedule *pinned) {
    if (choice->offset == AT(events) || choice->offset == AT(blocks))
        return !pinned->events && !pinned->blocks;
    return !wf_choice_get(choice, pinned);
}

int wf_choice_candidates(const wf_choice *choice, const wf_target *target, unsigned traits,
                         int values[WF_MOST_CANDIDATES]) {
    if (!wf_choice_applies(choice, target->dialect) || (choice->needs && !(choice->needs & traits)))
        return 0;
    if (choice->list) return choice->list(target, traits, values);
    for (int i = 0; i < choice->most; i++) values[i] = i + 1;
    return choice->most;
}
