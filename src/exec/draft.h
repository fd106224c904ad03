// draft.h: the making of one of a plan cache's plans: which schedule it follows, and what is to be
// noted.
#ifndef WF_EXEC_DRAFT_H
#define WF_EXEC_DRAFT_H

#include "exec/plan_cache.h"

typedef struct wf_plan_choice {
    // The caller sets these. The recipe comes back with the schedule of a forecast, if any.
    const wf_plan_cache *plans;
    wf_recipe recipe;
    wf_compile_mode mode;
    bool in_background;
    double affordable; // the seconds that a revision may take

    wf_plan *plan; // NULL if it is not in the cache, or a revision changes nothing
    bool remembered;
    double revising_seconds; // as in wf_plan_slot
    double foreseen;         // as in wf_pace
} wf_plan_choice;

// Follows the recipe as it is.
wf_status wf_draft_plainly(wf_plan_choice *, wf_error *err);

// Follows the winner of a search, or else a forecast, or else the usual rules.
wf_status wf_draft_best(wf_plan_choice *, wf_error *err);

// Follows a patient forecast, if it differs from the one that a plan follows, and is affordable.
wf_status wf_draft_revision(wf_plan_choice *, const wf_schedule *followed, wf_error *err);

#endif
