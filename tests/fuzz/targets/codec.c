// codec.c: a packed stream, behind a byte for its codec and alignment and two for its size. What a
// GPU's decoder accepts, the library must accept too, with the same bytes.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fuzz/fuzz.h"
#include "support/streams.h"

enum { HEADER = 3, LZ4_HASH = 8 };

bool fuzz(const char *bytes, size_t size) {
    if (size < HEADER) return false;
    uint8_t *copy = malloc(size);
    REQUIRE(copy);
    memcpy(copy, bytes, size);
    const wf_compressed stream = {(wf_codec)(copy[0] % CODECS), copy + HEADER, size - HEADER,
                                  copy[1] | (size_t)copy[2] << 8};
    // Every other codec has a form without a checksum.
    if (stream.codec == WF_CODEC_LZ4 && stream.packed_size > LZ4_HASH)
        XXH64_canonicalFromHash((XXH64_canonical_t *)(copy + HEADER),
                                XXH64(stream.packed + LZ4_HASH, stream.packed_size - LZ4_HASH, 0));
    uint8_t *ours = malloc(2 * stream.size + 1), *theirs = ours + stream.size;
    REQUIRE(ours);
    bool accepted = decode_as_a_team(stream, copy[0] / CODECS % 4, ours);
    if (accepted) {
        wf_decompressor library = {0};
        MUST_SUCCEED(wf_decompress(&library, stream, theirs, &error));
        REQUIRE(memcmp(ours, theirs, stream.size) == 0);
        wf_decompressor_release(&library);
    }
    free(ours);
    free(copy);
    return accepted;
}
