// integration.h: puts an integration into words. Each appends a sentence, or nothing.
#ifndef WF_REPORT_INTEGRATION_H
#define WF_REPORT_INTEGRATION_H

#include "result/integration.h"

typedef enum wf_doubt {
    WF_DOUBT_TOLERANCE,
    WF_DOUBT_FEW_POINTS,
    WF_DOUBT_MISSED_PEAK,
    WF_DOUBT_CHI_SQUARE,
    WF_DOUBT_OVERWEIGHT,
    WF_DOUBT_NEGATIVE,
    WF_DOUBTS
} wf_doubt;

void wf_say_doubt(const wf_result *, wf_doubt, wf_text *out);

// A checkpoint holds one stage, with the sampler's outputs after the kernel's own.
bool wf_is_stage_of_integration(const wf_result *);

// All that a report says, from line 0: the sampler and its chi-square, the unweighting, and each
// doubt.
enum { WF_INTEGRATION_LINES = 2 + WF_DOUBTS };
void wf_say_integration(const wf_result *, int line, wf_text *out);

#endif
