// plan.h: the entries of the one parameter that the array kernels have. Both sides include this
// file.
//
// A line is the items that are summed together, and a tile is the part of it that one event takes.
// Events are numbered by outer index, tile and inner index, in C order. So are the tiles' totals,
// and at each further level those of 2^PLAN_FAN neighbouring ones.
#ifndef WF_ARRAY_CODE_PLAN_H
#define WF_ARRAY_CODE_PLAN_H

enum { PLAN_MOST_LEVELS = 48, PLAN_MOST_RANK = 8 };

enum { PANEL_EVENTS = 8, PANEL_TURNS = 64 };

enum { STAT_SUM, STAT_MEAN, STAT_VARIANCE, STAT_MIN, STAT_MAX, STAT_ARGMIN, STAT_ARGMAX, STATS };

// The bits of VARIANT: what is known of the lines when a kernel is compiled.
#define PLAN_LISTS 1   // they have offsets
#define PLAN_WHOLE 2   // each is one tile
#define PLAN_DENSE_X 4 // a tile's items are neighbours
#define PLAN_DENSE_Y 8 // and so are their results
#define PLAN_PICKS 16  // quantiles are items, of the same type

enum {
    PLAN_X, // the address of the items, and their strides in bytes
    PLAN_X_OUTER,
    PLAN_X_INNER,
    PLAN_X_STEP,
    PLAN_Y,                        // the address of the results; or of each statistic, or 0
    PLAN_Y_OUTER = PLAN_Y + STATS, // their strides, in results
    PLAN_Y_INNER,
    PLAN_Y_STEP,

    PLAN_INNERS,
    PLAN_LENGTH,  // of a line; or that of the longest list which is taken
    PLAN_HORIZON, // no tile reaches beyond this position in its line

    PLAN_OFFSETS, // 0, or those of lists, which are then the lines
    PLAN_ITEMS,   // that there are for them
    PLAN_CHOSEN,  // 0, or the number of the list for each outer index

    PLAN_TILE,  // the items in a tile
    PLAN_WEAVE, // 2^this neighbouring tiles take turns at items
    PLAN_TILES, // of a line, at the lowest level
    PLAN_AHEAD, // bytes from an item to one that is read a little later
    PLAN_PANEL, // see panels.wf
    PLAN_FAN,
    PLAN_LEVEL,  // that is being made
    PLAN_LEVELS, // that have totals in memory. The one above them gives the results
    PLAN_TOTALS, // for each of those, their address
    PLAN_SIZE = PLAN_TOTALS + PLAN_MOST_LEVELS
};

// pack.wf has these after PLAN_X and PLAN_Y, for each dimension from the last.
enum { PLAN_RANK = PLAN_Y_OUTER, PLAN_EXTENTS, PLAN_STRIDES = PLAN_EXTENTS + PLAN_MOST_RANK };

// groups.wf has these: the bits of a label that are its band, two bands, and the exponent of the
// unit of band 0.
enum { PLAN_BAND_MASK = PLAN_Y, PLAN_BAND_NAN, PLAN_BAND_WHOLE, PLAN_BAND_UNIT };

// bisect.wf has these in place of the tiles'. A place is a rank and a share, as in methods.h. There
// is one for each quantile, and for lists that for each length from 0.
enum { PLAN_LINES = PLAN_LEVEL, PLAN_QUANTILES, PLAN_PLACES };

// Which item of stretch `n` a sample takes, if those have `length` items.
#define PLAN_JITTER(n, length) ((((n) * (n)*0x9e3779b97f4a7c15 + (n)) >> 48) * (length) >> 16)

#endif
