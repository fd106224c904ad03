// integration.h: what a result says about the integration that made it.
#ifndef WF_RESULT_INTEGRATION_H
#define WF_RESULT_INTEGRATION_H

#include "base/json_read.h"
#include "fold/hash.h"
#include "result/result.h"

typedef enum wf_sampler_kind {
    WF_SAMPLER_VEGAS, // the default
    WF_SAMPLER_SOBOL,
    WF_SAMPLER_FLAT,
    WF_SAMPLER_KINDS
} wf_sampler_kind;

const char *wf_sampler_name(wf_sampler_kind);

enum { WF_MOST_ITERATIONS = 160 };

typedef struct wf_integration_record {
    wf_sampler_kind sampler;
    wf_integration shown; // its pointers are set by wf_record_show
    wf_iteration iterations[WF_MOST_ITERATIONS];
} wf_integration_record;

const wf_integration *wf_record_show(wf_integration_record *);

// Appends an iteration, and brings the chi-square up to date. One that is not `resolved` had too
// few points where they matter, so neither it nor any before it counts in that.
void wf_record_iteration(wf_integration_record *, wf_iteration);

// Appends the estimate of a result's integral as the last iteration, and returns that.
wf_iteration wf_record_measurement(wf_integration_record *, const wf_result *, int output);

// Whether the iterations disagree by more than chance would have them.
bool wf_integration_is_inconsistent(const wf_integration *);

// Gives the result a copy.
wf_status wf_result_set_integration(wf_result *, const wf_integration_record *, wf_error *err);

// After a merge: makes its last iteration the result's own estimate again.
void wf_result_update_integration(wf_result *);

// The record as a JSON object. Reading it is WF_EDATA if it is none.
void wf_integration_write(const wf_integration_record *, wf_text *out);
wf_status wf_integration_read(wf_json, wf_integration_record *out, wf_error *err);

void wf_integration_hash(const wf_integration_record *, wf_hash *); // for the checksum

// Members of a struct that are those of a JSON object too. A table of them ends in a NULL key.
typedef struct wf_stored_member {
    const char *key;
    size_t offset;
    wf_type type; // WF_U64, WF_F64, or for an int WF_I32 or WF_BOOL
} wf_stored_member;

void wf_write_members(const wf_stored_member *, const void *object, wf_text *out);
wf_status wf_read_members(const wf_stored_member *, wf_json, void *object, wf_error *err);

#endif
