// rounding.h: the test that a device and its compiler must pass before their answers count.
#ifndef WF_DEVICE_ROUNDING_H
#define WF_DEVICE_ROUNDING_H

#include "base/error.h"

enum { WF_ROUNDING_CASES = 128, WF_ROUNDING_WIDTH = 8 };

typedef struct wf_rounding_sheet {
    double doubles[WF_ROUNDING_CASES][WF_ROUNDING_WIDTH];
    float floats[WF_ROUNDING_CASES][WF_ROUNDING_WIDTH];
} wf_rounding_sheet;

// In every dialect this defines `wf_rounding(sheet, int32 cases)`, for one thread to run.
const char *wf_rounding_source(void);

// Writes the operands.
void wf_rounding_pose(wf_rounding_sheet *);

// WF_EDEVICE names the first operation whose result is not IEEE 754's.
wf_status wf_rounding_check(const wf_rounding_sheet *, wf_error *err);

#endif
