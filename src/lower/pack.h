// pack.h: how a program's read-only data are made from a run's seed, parameters and tables.
#ifndef WF_LOWER_PACK_H
#define WF_LOWER_PACK_H

#include "lower/lower.h"

// It needs nothing of the lowered code. Its bytes hold no pointer, so the cache can keep them.
typedef struct wf_packer {
    wf_text bytes;
    wf_prologue_code *_Atomic code; // NULL while the prologue is interpreted
} wf_packer;

// Fills a zeroed packer, whose bytes the caller releases in any case.
wf_status wf_packer_make(const wf_lowered *, wf_packer *, wf_error *err);

wf_prologue wf_packer_prologue(const wf_packer *);
size_t wf_packer_head_bytes(const wf_packer *); // those before the tables' values

// Fills an empty `out` with the data, which must be aligned to 8 bytes where they are used.
wf_status wf_pack(const wf_packer *, const wf_module *, const wf_bindings *, wf_text *out,
                  wf_error *err);

// Brings their head up to date with the seed and the parameters.
wf_status wf_pack_params(const wf_packer *, const wf_module *, const wf_bindings *, char *data,
                         wf_error *err);

#endif
