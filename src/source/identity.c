// identity.c: tells the files of a chain apart, and gives each its streams of random numbers.
//
// docs/language.md specifies the streams, which may never change.
#include "source/identity.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/small.h"
#include "base/thread.h"
#include "format/phrases.h"
#include "io/remote.h"
#include "source/chain.h"

enum {
    BLOCK_BYTES = 1 << 18,      // is hashed by itself, while it is in the cache
    STRIPES = 64,               // of blocks, for threads to share
    WHOLE_ARRAY_BYTES = 1 << 20 // the fingerprint of an .npy file covers all of this much
};

typedef struct hashing {
    const wf_input_file *file;
    uint64_t blocks, *hashes;
} hashing;

static wf_status hash_stripe(void *context, int stripe, wf_error *err) {
    const hashing *h = context;
    uint64_t end = h->blocks * (uint64_t)(stripe + 1) / STRIPES;
    uint64_t block = h->blocks * (uint64_t)stripe / STRIPES;
    if (block == end) return WF_OK;
    void *bytes = malloc(BLOCK_BYTES);
    wf_status status = bytes ? WF_OK : wf_out_of_memory(err);
    for (; block < end && !status; block++) {
        size_t size = wf_smaller(BLOCK_BYTES, h->file->size - block * BLOCK_BYTES);
        status = wf_input_file_read(h->file, block * BLOCK_BYTES, size, bytes, err);
        if (!status) h->hashes[block] = XXH3_64bits(bytes, size);
    }
    free(bytes);
    return status;
}

// *hash is that of the files before this one.
static wf_status hash_file(const wf_part_file *file, int threads, uint64_t *hash, wf_error *err) {
    hashing h = {&file->file, .blocks = (file->file.size + BLOCK_BYTES - 1) / BLOCK_BYTES};
    h.hashes = calloc(h.blocks + 1, sizeof *h.hashes);
    if (!h.hashes) return wf_out_of_memory(err);
    if (file->file.remote) threads = WF_MOST_CONNECTIONS;
    wf_status status = wf_in_parallel(
        STRIPES, (int)wf_smaller((uint64_t)threads, 1 + h.blocks / 16), hash_stripe, &h, err);
    if (status) wf_error_prefix(err, "%s: ", file->path);
    *hash = XXH3_64bits_withSeed(h.hashes, h.blocks * sizeof *h.hashes, *hash);
    free(h.hashes);
    return status;
}

// A ROOT file has a UUID, an archive has its members' checksums, and text is read whole.
static bool fingerprint_suffices(const wf_part_file *file) {
    const wf_format *format = file->format;
    if (format == &wf_npy_format) return file->file.size <= WHOLE_ARRAY_BYTES;
    return format == &wf_root_format || format == &wf_npz_format || format == &wf_csv_format;
}

wf_status wf_source_hash_part(wf_source *source, int index, int threads, uint64_t *out,
                              wf_error *err) {
    const wf_part *part;
    WF_TRY(wf_harmless_failure(wf_chain_acquire(source, index, &part, err), err));
    uint64_t hash = 0;
    wf_status status = WF_OK;
    for (int i = 0; i < part->file_count && !status; i++)
        status = hash_file(&part->files[i], threads, &hash, err);
    status = wf_part_check_unchanged(part, status, err);
    wf_chain_release(source, index);
    if (!status) *out = hash | 1;
    return wf_harmless_failure(status, err);
}

wf_part_stamp wf_source_stamp_part(const wf_source *source, int index) {
    wf_part_stamp all = {0};
    for (int i = 0; wf_link_file(&source->links[index], i); i++) {
        const wf_file_stamp *stamp = &wf_link_file(&source->links[index], i)->stamp;
        const uint64_t words[] = {stamp->size, stamp->modified};
        all = (wf_part_stamp){all.bytes + stamp->size,
                              XXH3_64bits_withSeed(words, sizeof words, all.hash)};
    }
    return all;
}

void wf_link_judge_fingerprint(wf_link *link, const wf_part *part) {
    for (int i = 0; i < part->file_count; i++)
        link->is_sampled |= !fingerprint_suffices(&part->files[i]);
}

// A part that has entries.
typedef struct member {
    const wf_link *link;
    int index;
    uint64_t hash;
    uint64_t draw; // how often its streams have been chosen before
    uint64_t first_stream;
} member;

static int order_of(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int compare_fingerprints(const member *a, const member *b) {
    return memcmp(a->link->summary.fingerprint, b->link->summary.fingerprint, WF_FINGERPRINT_BYTES);
}

static int by_content(const void *left, const void *right) {
    const member *a = left, *b = right;
    int order = compare_fingerprints(a, b);
    if (!order) order = order_of(a->hash, b->hash);
    return order ? order : a->index - b->index;
}

static int by_stream(const void *left, const void *right) {
    const member *a = left, *b = right;
    int order = order_of(a->first_stream, b->first_stream);
    return order ? order : by_content(a, b);
}

static bool is_same_file(const member *a, const member *b) {
    const wf_file_stamp *x = &a->link->request.files->stamp, *y = &b->link->request.files->stamp;
    return x->inode && x->inode == y->inode && x->changed == y->changed;
}

// Hashes those whose streams or whose difference from a neighbour depend on it.
static wf_status take_hashes(wf_source *source, const wf_identity_request *request, member *all,
                             int count, wf_error *err) {
    qsort(all, (size_t)count, sizeof *all, by_content);
    for (int i = 0; i < count; i++) {
        bool follows = i > 0 && !compare_fingerprints(&all[i - 1], &all[i]);
        bool leads = i + 1 < count && !compare_fingerprints(&all[i], &all[i + 1]);
        if (follows && is_same_file(&all[i - 1], &all[i]))
            all[i].hash = all[i - 1].hash;
        else if (follows || leads || (request->draws && all[i].link->is_sampled))
            WF_TRY(wf_source_hash_part(source, all[i].index, request->threads, &all[i].hash, err));
    }
    qsort(all, (size_t)count, sizeof *all, by_content);
    return WF_OK;
}

static wf_status refuse_repeat(const member *first, const member *again, wf_error *err) {
    const char *name = first->link->summary.name, *other = again->link->summary.name;
    wf_error cause;
    if (strcmp(name, other) == 0)
        wf_error_set(&cause, "%s is given twice", name);
    else
        wf_error_set(&cause, "%s is %s %s", other,
                     is_same_file(first, again) ? "the same file as" : "a copy of", name);
    return wf_harmless_failure(
        wf_fail(err, WF_EUSAGE,
                "%s, so its events would count twice; if that is meant, give --allow-repeats",
                cause.message),
        err);
}

// Above all streams of events in memory, and with room for any file.
static void choose_streams(member *m) {
    uint64_t words[4] = {0, 0, m->link->is_sampled ? m->hash : 0, m->draw++};
    memcpy(words, m->link->summary.fingerprint, WF_FINGERPRINT_BYTES);
    m->first_stream = UINT64_C(1) << 63 | XXH3_64bits(words, sizeof words) >> 2;
}

// A part whose streams meet those of another chooses again, as a repeated file does.
static wf_status give_streams(member *all, int count, wf_error *err) {
    for (int i = 0; i < count; i++) choose_streams(&all[i]);
    for (int round = 0; round < 64; round++) {
        qsort(all, (size_t)count, sizeof *all, by_stream);
        bool apart = true;
        for (int i = 1, before = 0; i < count; i++) {
            if (all[i].first_stream - all[before].first_stream >=
                all[before].link->summary.entries) {
                before = i;
            } else {
                choose_streams(&all[i]);
                apart = false;
            }
        }
        if (apart) return WF_OK;
    }
    return wf_fail(err, WF_EDATA, "the chain has too many events to give each its random numbers");
}

static wf_status identify(wf_source *source, const wf_identity_request *request, member *all,
                          wf_identities *out, wf_error *err) {
    int count = 0;
    for (int i = 0; i < source->link_count; i++)
        if (source->links[i].summary.entries)
            all[count++] = (member){&source->links[i], .index = i};
    WF_TRY(take_hashes(source, request, all, count, err));
    for (int i = 1; i < count; i++) {
        if (compare_fingerprints(&all[i - 1], &all[i]) || all[i - 1].hash != all[i].hash) continue;
        if (!request->allows_repeats) return refuse_repeat(&all[i - 1], &all[i], err);
        all[i].draw = all[i - 1].draw + 1;
    }
    if (request->draws) WF_TRY(give_streams(all, count, err));

    uint64_t *hashes = WF_NEW(&source->arena, uint64_t, (size_t)source->link_count);
    wf_stream_run *runs = WF_NEW(&source->arena, wf_stream_run, (size_t)source->link_count);
    if (!hashes || !runs) return wf_out_of_memory(err);
    for (int i = 0; i < source->link_count; i++)
        runs[i].end = source->links[i].summary.first_event + source->links[i].summary.entries;
    for (const member *m = all; m < all + count; m++) {
        hashes[m->index] = m->hash;
        runs[m->index].shift = m->first_stream - m->link->summary.first_event;
    }
    *out = (wf_identities){hashes, {runs, request->draws ? source->link_count : 0}};
    return WF_OK;
}

wf_status wf_source_identify(wf_source *source, const wf_identity_request *request,
                             wf_identities *out, wf_error *err) {
    member *all = calloc((size_t)source->link_count, sizeof *all);
    wf_status status = all ? identify(source, request, all, out, err) : wf_out_of_memory(err);
    free(all);
    return status;
}
