// direct.h: the intrinsics of the engine's own kernels. Each parses a call from its "(".
#ifndef WF_FRONT_C_DIRECT_H
#define WF_FRONT_C_DIRECT_H

#include "front/c/parse.h"

wf_value wf_parse_get(wf_compiler *, const wf_token *name);
wf_value wf_parse_put(wf_compiler *, const wf_token *name);

#endif
