// identity.h: tells the files of a chain apart, and gives each its streams of random numbers.
//
// A fingerprint is quick, and in some formats covers only part of a file. Where that is not enough,
// a hash of every byte decides.
#ifndef WF_SOURCE_IDENTITY_H
#define WF_SOURCE_IDENTITY_H

#include "data/streams.h"
#include "source/source.h"

typedef struct wf_identity_request {
    bool draws;          // so the files need streams
    bool allows_repeats; // or else a file that is given twice is WF_EUSAGE
    int threads;
} wf_identity_request;

// Both arrays are by part, and belong to the source.
typedef struct wf_identities {
    uint64_t *hashes;   // of all its bytes, or 0 where that was not needed
    wf_streams streams; // empty unless it draws
} wf_identities;

// For a source of files, before any other thread uses it.
wf_status wf_source_identify(wf_source *, const wf_identity_request *, wf_identities *out,
                             wf_error *err);

// Reads all the bytes of a part's files. The hash is never 0.
wf_status wf_source_hash_part(wf_source *, int index, int threads, uint64_t *out, wf_error *err);

// Their size, and a hash of their sizes and times of modification.
typedef struct wf_part_stamp {
    uint64_t bytes, hash;
} wf_part_stamp;
wf_part_stamp wf_source_stamp_part(const wf_source *, int index);

#endif
