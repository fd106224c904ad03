// read.h: what the files that read a result share: its members by type, and its outputs.
#ifndef WF_RESULT_READ_H
#define WF_RESULT_READ_H

#include "base/json_read.h"
#include "result/internal.h"

#define WF_DAMAGED "the result is damaged or was edited: "

static inline wf_status wf_read_invalid(const char *key, wf_error *err) {
    return wf_fail(err, WF_EDATA, WF_DAMAGED "\"%s\" is missing or invalid", key);
}

// read_members.c. These undo what base/json_write.h does.

bool wf_read_is(wf_json, const char *short_string);
bool wf_read_as_count(wf_json, uint64_t *out);
bool wf_read_as_double(wf_json, double *out);
bool wf_read_as_range(wf_json, wf_range *out);

// Each reads a member of an object, and names it if it is missing or invalid.
wf_status wf_read_count(wf_json, const char *key, uint64_t most, uint64_t *out, wf_error *err);
wf_status wf_read_double(wf_json, const char *key, double *out, wf_error *err);
wf_status wf_read_string(wf_json, const char *key, const char **out, wf_error *err);
wf_status wf_read_array(wf_json, const char *key, wf_json *out, wf_error *err);
wf_status wf_read_hash(wf_json, const char *key, uint8_t bytes[16], wf_error *err);

// read_state.c. Both take an item of the file's "state".

// The declaration borrows its strings from the JSON. Its cells are taken from *room, which is how
// many the file can rightly declare.
wf_status wf_read_output(wf_arena *, wf_json, uint64_t *room, wf_output *out, wf_error *err);
wf_status wf_read_state(wf_tally *, int output, wf_json, wf_error *err);

// sparse.c. The first reads the member "type", and the others an item of the "state".
wf_status wf_read_type(wf_json, wf_type *type, wf_error *err);
wf_status wf_read_top(wf_arena *, wf_json, wf_output *out, wf_error *err);
wf_status wf_read_items(wf_tally *, const wf_output *, int index, wf_json, wf_error *err);

// planes.c: an accumulator in its packed form, into a state that is still empty.
wf_status wf_read_packed(wf_tally *, int output, wf_role, wf_json, wf_error *err);

#endif
