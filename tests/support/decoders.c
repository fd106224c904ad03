// decoders.c: compiles the GPUs' decoders for the host.
#include <stdlib.h>
#include <string.h>

#include "support/streams.h"

// clang-format off
#include "codec/code/layout.h"
#include "codec/code/team.h"
#include "codec/code/bits.h"
#include "codec/code/sequences.h"
#include "codec/code/checksums.h"
#include "codec/code/deflate.h"
#include "codec/code/lz4.h"
#include "codec/code/zstd_entropy.h"
#include "codec/code/zstd.h"
#include "codec/code/lzma.h"
#include "codec/code/xz.h"
// clang-format on

// Nothing may depend on what memory held before.
static void *dirty(size_t size) {
    void *bytes = malloc(size);
    if (!bytes) abort();
    return memset(bytes, (int)(size * 37 + 1), size);
}

bool decode_as_a_team(wf_compressed stream, unsigned misalignment, uint8_t *into) {
    const size_t memory_sizes[CODECS] = {sizeof(deflate_memory), sizeof(zstd_memory), 1,
                                         sizeof(lzma_memory), sizeof(deflate_memory)};
    u32 team[WF_LANES], size = (u32)stream.packed_size;
    u8 *padded = dirty(2 * WF_STREAM_SLACK + misalignment + size);
    const u8 *in = memcpy(padded + WF_STREAM_SLACK + misalignment, stream.packed, size);
    void *memory = dirty(memory_sizes[stream.codec]), *scratch = dirty(WF_DEFLATE_SCRATCH);
    wf_window w = {dirty(stream.size + WF_STREAM_SLACK), 0, (u32)stream.size};
    bool sound = false;
    switch (stream.codec) {
    case WF_CODEC_ZLIB: sound = wf_decode_zlib(team, memory, in, size, scratch, &w); break;
    case WF_CODEC_DEFLATE: sound = wf_decode_deflate(team, memory, in, size, scratch, &w); break;
    case WF_CODEC_ZSTD: sound = wf_decode_zstd(team, memory, in, size, &w); break;
    case WF_CODEC_LZ4: sound = wf_decode_lz4(team, in, size, &w); break;
    case WF_CODEC_LZMA: sound = wf_decode_xz(team, memory, in, size, &w); break;
    }
    if (sound) memcpy(into, w.bytes, stream.size);
    free(w.bytes);
    free(scratch);
    free(memory);
    free(padded);
    return sound;
}

uint64_t xxh3_as_a_team(const uint8_t *bytes, size_t size) {
    u32 team[WF_LANES];
    u8 *padded = dirty(2 * WF_STREAM_SLACK + size);
    uint64_t hash =
        wf_xxh3(team, memcpy(padded + WF_STREAM_SLACK - size % 4, bytes, size), (u32)size);
    free(padded);
    return hash;
}
