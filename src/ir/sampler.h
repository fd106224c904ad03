// sampler.h: what stdlib/sampler/ shares with the host, which steers it through hidden tables and
// learns from its hidden outputs. The library sees each name here without its WF_.
#ifndef WF_IR_SAMPLER_H
#define WF_IR_SAMPLER_H

#include <stdbool.h>

// clang-format off
#define WF_SAMPLER_CONSTANTS(X)                                                                    \
    X(SAMPLE_MAP_BITS, 8)        /* the map has 2^this bins along each dimension */                \
    X(SAMPLE_CUBE_BITS, 12)      /* a channel has at most 2^this hypercubes */                     \
    X(SAMPLE_MOST_INTEGRALS, 16) /* that the map adapts to */                                      \
    /* What a run is for. */                                                                       \
    X(SAMPLE_MEASURE, 0)                                                                           \
    X(SAMPLE_ADAPT, 1)                                                                             \
    X(SAMPLE_SEARCH, 2)          /* flat points, for what the channels hardly reach */             \
    X(SAMPLE_COUNT, 3)           /* the accepted events in each block */                           \
    X(SAMPLE_UNWEIGHT, 4)                                                                          \
    X(SAMPLE_LOCATE, 5)          /* the coordinates of its one point */                            \
    /* The rows of the table of settings. */                                                       \
    X(SAMPLE_PURPOSE, 0)                                                                           \
    X(SAMPLE_DROPS_ROWS, 1)                                                                        \
    X(SAMPLE_SOBOL_BITS, 2)      /* that a Sobol point's index has at most; 0 for random points */ \
    X(SAMPLE_THRESHOLD, 3)       /* the weight, in units, above which a search heeds a point */    \
    X(SAMPLE_CEILING, 4)         /* the weight that is accepted for certain */                     \
    X(SAMPLE_FIRST_EVENT, 5)     /* of the first block */                                          \
    X(SAMPLE_BLOCK_BITS, 6)      /* a block has 2^this events */                                   \
    X(SAMPLE_COARSE, 7)          /* what is added and taken away again, to round a statistic */    \
    X(SAMPLE_SLOT_BITS, 8)       /* a sweep over the hypercubes has 2^this points */               \
    X(SAMPLE_UNITS, 9)           /* for each integral, a factor that brings it near 1 */           \
    /* The bins of the output of totals. */                                                        \
    X(SAMPLE_OVERWEIGHT, 0)      /* events above the ceiling */                                    \
    X(SAMPLE_EXCESS, 1)          /* how far above it they are, in ceilings */                      \
    X(SAMPLE_NEGATIVE, 2)        /* accepted events */                                             \
    X(SAMPLE_SQUARES, 3)         /* of the sum of the magnitudes below */                          \
    X(SAMPLE_SIZES, 4)           /* for each integral, its weights' magnitudes */
// clang-format on

#define WF_SAMPLER_AS_ENUM(name, value) WF_##name = (value),
enum { WF_SAMPLER_CONSTANTS(WF_SAMPLER_AS_ENUM) };

enum { WF_MAX_SAMPLE_DIMENSIONS = 256 };

// The library declares its tables and outputs in this order.
enum {
    WF_SAMPLER_SETTINGS,
    WF_SAMPLER_MAP,
    WF_SAMPLER_DENSITIES,
    WF_SAMPLER_SLOTS,
    WF_SAMPLER_TABLES
};
enum {
    WF_SAMPLER_PROFILE,
    WF_SAMPLER_CUBES,
    WF_SAMPLER_TOTALS,
    WF_SAMPLER_LARGEST,
    WF_SAMPLER_OUTPUTS
};

typedef struct wf_sampler {
    int dimensions; // 0 if the kernel declares no `sample`, and so has no sampler
    int integrals;  // that the map adapts to
    int first_table, first_output;
    int point;         // the id of the variable that holds it, before lowering
    bool shows_weight; // the kernel calls sample_weight()
} wf_sampler;

#endif
