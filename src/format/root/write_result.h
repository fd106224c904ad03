// write_result.h: a result as a ROOT file, with one object for each output.
#ifndef WF_FORMAT_ROOT_WRITE_RESULT_H
#define WF_FORMAT_ROOT_WRITE_RESULT_H

#include "result/result.h"

// WF_EUSAGE, with the reason, if ROOT has no form for the output.
wf_status wf_root_check_output(const wf_output *, wf_error *err);

// Appends the whole file to an empty text. Every output must have passed that check.
wf_status wf_root_write_result(const wf_result *, wf_text *out, wf_error *err);

// write_histogram.c: a histogram, a sum or a mean as a TH1D, TProfile or the like, whose name it
// returns. A mean without axes, or a scaled count, gets one bin.
const char *wf_root_put_histogram(const wf_result *, int index, wf_text *out);

#endif
