// envelope.h: the containers of an RNTuple's metadata: envelopes, frames and locators.
//
// Unlike the rest of a ROOT file, all of this is little-endian.
#ifndef WF_FORMAT_ROOT_ENVELOPE_H
#define WF_FORMAT_ROOT_ENVELOPE_H

#include "format/root/file.h"

// An unsigned number of up to 8 bytes.
static inline uint64_t wf_ntuple_number(wf_root_bytes *in, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = wf_root_take(in, size);
    if (bytes) memcpy(&value, bytes, size);
    return value;
}

wf_root_string wf_ntuple_string(wf_root_bytes *);

// Each steps over a frame, and returns a cursor of its own for the inside. A list's `count` is no
// more than its frame has room for.
wf_root_bytes wf_ntuple_record(wf_root_bytes *);
wf_root_bytes wf_ntuple_list(wf_root_bytes *, uint32_t *count);

// Where some bytes lie in the file, as they are stored.
typedef struct wf_ntuple_locator {
    uint64_t position, size;
} wf_ntuple_locator;

// A locator that points outside of files, into an object store, fails the cursor.
wf_ntuple_locator wf_ntuple_read_locator(wf_root_bytes *);

typedef struct wf_ntuple_link {
    wf_ntuple_locator stored;
    uint64_t size; // unpacked
} wf_ntuple_link;

// What a key of class RNTuple holds.
typedef struct wf_ntuple_anchor {
    wf_ntuple_link header, footer;
    uint64_t largest_key; // or 0; anything larger is spread over several keys
} wf_ntuple_anchor;

// NULL, or why a key cannot be read, as far as its class tells.
const char *wf_ntuple_refusal(const wf_root_key *);

wf_status wf_ntuple_read_anchor(const wf_root_file *, const wf_root_key *, wf_arena *,
                                wf_ntuple_anchor *out, wf_error *err);

// Fails unless the file holds these bytes in one piece.
wf_status wf_ntuple_check_locator(const wf_root_file *, const wf_ntuple_anchor *, wf_ntuple_locator,
                                  wf_error *err);

typedef enum { WF_NTUPLE_HEADER = 1, WF_NTUPLE_FOOTER, WF_NTUPLE_PAGE_LIST } wf_ntuple_kind;

typedef struct wf_ntuple_envelope {
    wf_ntuple_kind kind;
    uint64_t position, checksum;
    wf_root_bytes payload;
} wf_ntuple_envelope;

// Reads and unpacks an envelope, and verifies its checksum.
wf_status wf_ntuple_read_envelope(const wf_root_file *, const wf_ntuple_anchor *, wf_ntuple_link,
                                  wf_ntuple_kind, wf_arena *, wf_ntuple_envelope *out,
                                  wf_error *err);

// Fails with a message that names the envelope, followed by `problem`.
wf_status wf_ntuple_damaged(const wf_ntuple_envelope *, const char *problem, wf_error *err);

#endif
