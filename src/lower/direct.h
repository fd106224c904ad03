// direct.h: lowering for kernels with GET and PUT.
#ifndef WF_LOWER_DIRECT_H
#define WF_LOWER_DIRECT_H

#include "lower/passes.h"

// Chooses `transpose`, once a GPU's block and its tiles are known.
void wf_place_runs(wf_lowered *);

#endif
