// resume.h: lets code break off at chosen places, and take up an event there again.
#ifndef WF_LOWER_RESUME_H
#define WF_LOWER_RESUME_H

#include "lower/passes.h"

// A value or a variable that an event needs, to go on from a stop.
typedef struct wf_live {
    wf_inst *value;
    wf_var *var;   // for a value, once the function is resumable
    bool steers;   // the value is the condition of a branch around the stop, so
    bool is_taken; // it is known to be this
} wf_live;

typedef struct wf_stop {
    wf_inst *marker; // an empty BLOCK, for the caller to fill
    int64_t weight;  // of the code that a gang would run with idle lanes, were there no stop
    wf_live *live;
    int live_count;
    int64_t state; // the values, and elements of arrays, among those
} wf_stop;

enum { WF_PARKING_COST = 6 }; // for each value of the state

// Marks at most so many places where gathering may pay, in the order of the code, and returns their
// count. On a CPU they have what is live.
int wf_find_stops(wf_lowered *, int most, wf_stop **out);

// Fills in what is live at each.
void wf_find_live(wf_module *, wf_stop *, int count);

// While `resume` is 1 + the number of a stop, the code skips all before that stop, whose marker
// must clear it. With one stop it may be a bool. What the skipped code leaves for later code moves
// to variables, which `outside` declares. The code is taken from its block, and returned.
wf_block wf_make_resumable(wf_builder *outside, wf_block *code, wf_stop *, int count,
                           wf_var *resume);

// Each puts something before a statement of the block: `code`, or a new marker.
void wf_insert_before(wf_block *, const wf_inst *place, wf_block *code);
wf_inst *wf_mark_before(wf_module *, wf_block *, const wf_inst *place);

#endif
