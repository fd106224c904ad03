// space.h: the choices that make up a schedule, in classes that combine freely.
#ifndef WF_SCHEDULE_SPACE_H
#define WF_SCHEDULE_SPACE_H

#include "schedule/schedule.h"

// What a kernel does, as far as that decides which choices matter to it.
enum {
    WF_TRAIT_SINGLES = 1,           // reads columns of single values
    WF_TRAIT_LIGHT = 2,             // is small enough to repeat
    WF_TRAIT_CALLS = 4,             // calls some function from several places
    WF_TRAIT_SUMS = 8,              // has exact sums without axes
    WF_TRAIT_COUNTS = 16,           // has counts without axes
    WF_TRAIT_BINS = 32,             // has counts or sums with axes
    WF_TRAIT_BINNED_SUMS = 64,      // has sums with axes
    WF_TRAIT_MANY_BINS = 128,       // has more of them than local memory holds
    WF_TRAIT_RAGGED_LOOP = 256,     // has a loop that some events leave sooner than others
    WF_TRAIT_TABLES = 512,          // reads tables
    WF_TRAIT_GRIDS = 1024,          // reads grids with several axes
    WF_TRAIT_LENGTHS = 2048,        // branches on the length of a list
    WF_TRAIT_FLAT = 4096,           // only does the same to each item of its lists
    WF_TRAIT_MANY_COUNTS = 8192,    // has more counts than local memory holds
    WF_TRAIT_SPREADS = 1 << 14,     // spends much on a loop whose rounds may run side by side
    WF_TRAIT_RAGGED_NEST = 1 << 15, // has a loop that lanes leave one by one, inside another
    // Has much work where lanes may be missing: outside loops, in one, or in several.
    WF_TRAIT_CUTS = 1 << 16,
    WF_TRAIT_LOOP_CUTS = 1 << 17,
    WF_TRAIT_NEST_CUTS = 1 << 18,
    WF_TRAIT_FILLS_IN_TURN = 1 << 21, // has a loop to spread, whose counter picks bins of a sum
    WF_TRAIT_RUNS = 1 << 24,          // moves runs of values with GET or PUT
    WF_TRAIT_GATHERS = WF_TRAIT_CUTS | WF_TRAIT_LOOP_CUTS | WF_TRAIT_NEST_CUTS
};

// The trait for which one way to gather finds more than those before it do.
static inline unsigned wf_gathering_trait(int way) {
    return WF_TRAIT_CUTS << (way - WF_GATHER_CUTS);
}

enum { WF_ON_CPU = 1, WF_ON_GPU = 2 };
enum { WF_MOST_CANDIDATES = 16 };

typedef struct wf_choice {
    const char *name, *class_name;
    size_t offset;            // of its int in wf_schedule
    int devices;              // WF_ON_CPU, WF_ON_GPU or both
    int most;                 // values run from 1 to this
    const char *const *words; // their spellings from 1 on, if they are not numbers
    unsigned needs;           // it matters only to a kernel with one of these traits, if any
    // Lists the values worth trying, the plainest first, and returns their count. NULL lists all.
    int (*list)(const wf_target *, unsigned traits, int *values);
} wf_choice;

// NULL past the last.
const wf_choice *wf_choice_at(int index);

int wf_choice_get(const wf_choice *, const wf_schedule *);
void wf_choice_set(const wf_choice *, wf_schedule *, int value);

// Whether the pinned choices leave this one open: they neither make it, nor would it undo them.
bool wf_choice_is_open(const wf_choice *, const wf_schedule *pinned);

static inline bool wf_choice_applies(const wf_choice *choice, wf_dialect dialect) {
    return choice->devices & (dialect == WF_DIALECT_C ? WF_ON_CPU : WF_ON_GPU);
}

// The values worth trying on this target for a kernel with these traits, the plainest first. There
// are fewer than two if the choice does not matter.
int wf_choice_candidates(const wf_choice *, const wf_target *, unsigned traits,
                         int values[WF_MOST_CANDIDATES]);

#endif
