// record.h: what the files that build, write and read results share among themselves.
#ifndef WF_FOLD_RECORD_H
#define WF_FOLD_RECORD_H

#include "fold/result.h"

enum { WF_RESULT_FORMAT = 1 };

// A copy that is valid UTF-8, so that JSON can hold it. NULL only if memory has run out.
const char *wf_record_string(wf_arena *, const char *string);

// The first run of entries within a range that the part covers, or {0, 0} if there is none.
wf_range wf_part_overlap(const wf_part *, wf_range);

// Covers entries that the part does not cover yet, and adds them to the result's events.
wf_status wf_part_cover(wf_result *, wf_part *, wf_range, wf_error *err);

// A hash of all that the digest leaves out, and of the digest.
void wf_record_checksum(const wf_result *, const char *digest, char checksum[33]);

// Appends the object under "outputs" in the file.
wf_status wf_record_write_outputs(const wf_result *, wf_text *out, wf_error *err);

// The file's spellings.
const char *wf_role_key(wf_role);
const char *wf_setting_key(wf_setting_kind);
const char *wf_part_kind_name(wf_part_kind);

#endif
