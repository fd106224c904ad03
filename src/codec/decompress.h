// decompress.h: decompresses one stream of known size on a core, and verifies its checksum.
#ifndef WF_CODEC_DECOMPRESS_H
#define WF_CODEC_DECOMPRESS_H

#include "base/error.h"

// LZ4 is a bare block behind its big-endian XXH64, and LZMA is an .xz stream.
typedef enum wf_codec {
    WF_CODEC_ZLIB,
    WF_CODEC_ZSTD,
    WF_CODEC_LZ4,
    WF_CODEC_LZMA,
    WF_CODEC_DEFLATE
} wf_codec;

typedef struct wf_compressed {
    wf_codec codec;
    const uint8_t *packed;
    size_t packed_size, size;
} wf_compressed;

// One thread's decompressors, each made when first needed. Starts zeroed.
typedef struct wf_decompressor {
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
    void *lzma;
} wf_decompressor;

// WF_EDATA unless the stream gives exactly its size.
wf_status wf_decompress(wf_decompressor *, wf_compressed, uint8_t *into, wf_error *err);
void wf_decompressor_release(wf_decompressor *);

#endif
