// fault.h: says why an event failed.
#ifndef WF_INTERP_FAULT_H
#define WF_INTERP_FAULT_H

#include "interp/program.h"

typedef struct wf_fault {
    const wf_inst *inst;
    const wf_scalar *slots;      // its operands' values, by id
    const wf_scalar *variables;  // those that have slots, by id
    const wf_step *const *calls; // that led there, the outermost first
    int call_count;
    uint64_t max_steps;
    const wf_scalar *point; // of a kernel's sample, or NULL
    int dimensions;
} wf_fault;

// Where it lies, or the innermost call in the user's own code if that is in a library.
wf_location wf_users_place(const wf_fault *);

// Writes the message, and returns WF_EFAULT.
wf_status wf_fault_describe(const wf_fault *, wf_error *err);

#endif
