// internal.h: what the files that build, write and read results share among themselves.
#ifndef WF_RESULT_INTERNAL_H
#define WF_RESULT_INTERNAL_H

#include "fold/view.h"
#include "result/result.h"

// A file has the second only if some state is packed, so that earlier versions read all they can.
enum { WF_PLAIN_FORMAT = 2, WF_RESULT_FORMAT = 3 };

// A copy that is valid UTF-8, so that JSON can hold it. NULL only if memory has run out.
const char *wf_result_string(wf_arena *, const char *string);

// The first run of entries within a range that the part covers, or {0, 0} if there is none.
wf_range wf_part_overlap(const wf_covered_part *, wf_range);

// Covers entries that the part does not cover yet, and adds them to the result's events.
wf_status wf_part_cover(wf_result *, wf_covered_part *, wf_range, wf_error *err);

// The first run of entries within a range that the part does not cover, or {0, 0}.
wf_range wf_part_gap(const wf_covered_part *, wf_range);

// Those of a job's events that are in the part, as its entries, or {0, 0}.
wf_range wf_part_entries(const wf_covered_part *, wf_range events);

// Adds a split to the part, unless it has it, or covers all its entries of it.
wf_status wf_part_expect(wf_result *, wf_covered_part *, const wf_split *, wf_error *err);

// part_index.c: parts are twins if they number the same events, wherever in a job they stand. The
// other functions know the parts that the result had at its last update.
bool wf_parts_are_twins(const wf_covered_part *, const wf_covered_part *);
wf_status wf_part_index_update(wf_result *, wf_error *err);
// Steps through the twins of `wanted`, from a `last` of NULL. Returns NULL after them.
wf_covered_part *wf_part_index_next(const wf_result *, const wf_covered_part *wanted,
                                    const wf_covered_part *last);
// Whether it is certain that no part, twins apart, has any of that one's streams.
bool wf_part_index_is_clear(const wf_result *, const wf_covered_part *);
// A seed other than that one, of a file, or NULL.
const uint64_t *wf_part_index_other_seed(const wf_result *, uint64_t seed);

// spans.c. The first gives a sum the spans of its samples. It fails if two hold the same events of
// one analysis, and remarks on any other overlap.
wf_status wf_result_gather_spans(wf_result *sum, const wf_result *const *samples, wf_error *err);
wf_status wf_result_add_span(wf_result *, const wf_event_span *, wf_error *err);

// The streams of some of a part's entries.
static inline wf_range wf_part_streams(const wf_covered_part *part, wf_range entries) {
    uint64_t first = part->first_event + part->stream_shift;
    return (wf_range){first + entries.begin, first + entries.end};
}

// Also adds the sample's events to the result's.
wf_status wf_result_add_sample(wf_result *, const wf_sample *, wf_error *err);

// "not set" if the result has no setting of that kind and name.
const char *wf_result_setting(const wf_result *, const wf_setting *);

// A hash of all that the digest leaves out, and of the digest.
void wf_result_checksum(const wf_result *, const char *digest, char checksum[33]);

// Appends the members "grad" and "hessian" of an output that has them.
void wf_result_write_derivatives(const wf_result *, int output, const wf_dense_view *,
                                 wf_text *out);

// Appends the object under "outputs" in the file.
wf_status wf_result_write_outputs(const wf_result *, wf_text *out, wf_error *err);

// sparse.c: a `top`'s members among those, and a sparse output's in the state.
void wf_write_top(wf_text *out, const wf_tally *, const wf_output *, int index);
void wf_write_items(wf_text *out, const wf_tally *, const wf_output *, int index);

// planes.c. It writes nothing, and returns false, where a list of cells is the better form.
bool wf_write_packed(wf_text *out, const wf_tally *, int output, wf_role);

// The file's spellings.
const char *wf_role_key(wf_role);
const char *wf_setting_key(wf_setting_kind);
const char *wf_part_kind_name(wf_part_kind);
const char *wf_remark_kind_name(wf_remark_kind);
const char *wf_remark_number_key(wf_remark_kind); // NULL if it has no number

#endif
