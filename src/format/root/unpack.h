// unpack.h: ROOT's compressed records: a run of blocks, each with its codec and sizes in front.
#ifndef WF_FORMAT_ROOT_UNPACK_H
#define WF_FORMAT_ROOT_UNPACK_H

#include "base/arena.h"
#include "codec/decompress.h"
#include "format/root/bytes.h"

// Steps over a block. Fails unless there is a whole one, of a known codec.
wf_status wf_root_next_block(wf_root_bytes *, wf_compressed *out, wf_error *err);

// Checks that the blocks fill `packed_size` bytes and promise `size`, which is then safe to
// allocate: damage to a single number cannot pass.
wf_status wf_root_check_blocks(const uint8_t *packed, size_t packed_size, size_t size,
                               wf_error *err);

// Decompresses blocks that passed that check, and verifies the checksums they have.
wf_status wf_root_unpack(wf_decompressor *, const uint8_t *packed, size_t packed_size,
                         uint8_t *into, wf_error *err);

// Checks and unpacks metadata. Bytes that already have their full size are not compressed, and stay
// where they are.
wf_status wf_root_unpack_in_arena(const uint8_t *packed, size_t packed_size, size_t size,
                                  wf_arena *, const uint8_t **out, wf_error *err);

#endif
