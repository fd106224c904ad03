// number.h: reads the numbers that users type.
#ifndef WF_DATA_NUMBER_H
#define WF_DATA_NUMBER_H

#include "data/type.h"

// Reads one value straight into `type`, and refuses what the type cannot hold.
wf_status wf_parse_scalar(wf_type, const char *text, wf_scalar *out, wf_error *err);

#endif
