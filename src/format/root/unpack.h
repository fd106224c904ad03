// unpack.h: ROOT's compressed records: a run of blocks, each with its codec and sizes in front.
#ifndef WF_FORMAT_ROOT_UNPACK_H
#define WF_FORMAT_ROOT_UNPACK_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

// One thread's decompressors, each made when first needed. Starts zeroed.
typedef struct wf_root_unpacker {
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
    struct wf_root_lzma *lzma;
} wf_root_unpacker;

// Checks that the blocks fill `packed_size` bytes and promise `size`, which is then safe to
// allocate: damage to a single number cannot pass.
wf_status wf_root_check_blocks(const uint8_t *packed, size_t packed_size, size_t size,
                               wf_error *err);

// Decompresses blocks that passed that check, and verifies the checksums they have.
wf_status wf_root_unpack(wf_root_unpacker *, const uint8_t *packed, size_t packed_size,
                         uint8_t *into, wf_error *err);

void wf_root_unpacker_release(wf_root_unpacker *);

// Checks and unpacks metadata. Bytes that already have their full size are not compressed, and stay
// where they are.
wf_status wf_root_unpack_in_arena(const uint8_t *packed, size_t packed_size, size_t size,
                                  wf_arena *, const uint8_t **out, wf_error *err);

#endif
