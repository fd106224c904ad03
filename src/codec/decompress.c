// decompress.c: hands each stream to its codec's library.
#include "codec/decompress.h"

#include <endian.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>

enum { LZ4_CHECKSUM_BYTES = 8, LZMA_MEMORY_LIMIT = 128 << 20 };

static wf_status verdict(bool sound) { return sound ? WF_OK : WF_EDATA; }

static bool have_deflate(wf_decompressor *d) {
    if (!d->deflate) d->deflate = libdeflate_alloc_decompressor();
    return d->deflate;
}

static wf_status unpack_zlib(wf_decompressor *d, wf_compressed in, uint8_t *into) {
    if (!have_deflate(d)) return WF_ENOMEM;
    return verdict(libdeflate_zlib_decompress(d->deflate, in.packed, in.packed_size, into, in.size,
                                              NULL) == LIBDEFLATE_SUCCESS);
}

static wf_status unpack_deflate(wf_decompressor *d, wf_compressed in, uint8_t *into) {
    if (!have_deflate(d)) return WF_ENOMEM;
    return verdict(libdeflate_deflate_decompress(d->deflate, in.packed, in.packed_size, into,
                                                 in.size, NULL) == LIBDEFLATE_SUCCESS);
}

static wf_status unpack_zstd(wf_decompressor *d, wf_compressed in, uint8_t *into) {
    if (!d->zstd) d->zstd = ZSTD_createDCtx();
    if (!d->zstd) return WF_ENOMEM;
    return verdict(ZSTD_decompressDCtx(d->zstd, into, in.size, in.packed, in.packed_size) ==
                   in.size);
}

static wf_status unpack_lz4(wf_decompressor *d, wf_compressed in, uint8_t *into) {
    (void)d;
    if (in.packed_size < LZ4_CHECKSUM_BYTES) return WF_EDATA;
    const char *packed = (const char *)in.packed + LZ4_CHECKSUM_BYTES;
    size_t size = in.packed_size - LZ4_CHECKSUM_BYTES;
    uint64_t checksum;
    memcpy(&checksum, in.packed, sizeof checksum);
    if (XXH64(packed, size, 0) != be64toh(checksum)) return WF_EDATA;
    return verdict(LZ4_decompress_safe(packed, (char *)into, (int)size, (int)in.size) ==
                   (int)in.size);
}

static wf_status unpack_lzma(wf_decompressor *d, wf_compressed in, uint8_t *into) {
    if (!d->lzma) d->lzma = calloc(1, sizeof(lzma_stream));
    if (!d->lzma) return WF_ENOMEM;
    lzma_stream *stream = d->lzma; // starting it again keeps its dictionary
    if (lzma_stream_decoder(stream, LZMA_MEMORY_LIMIT, 0) != LZMA_OK) return WF_ENOMEM;
    stream->next_in = in.packed;
    stream->avail_in = in.packed_size;
    stream->next_out = into;
    stream->avail_out = in.size;
    lzma_ret result = lzma_code(stream, LZMA_FINISH);
    if (result == LZMA_MEM_ERROR) return WF_ENOMEM;
    return verdict(result == LZMA_STREAM_END && stream->avail_out == 0);
}

static const struct {
    const char *name;
    wf_status (*unpack)(wf_decompressor *, wf_compressed, uint8_t *into);
} codecs[] = {
    [WF_CODEC_ZLIB] = {"zlib", unpack_zlib},
    [WF_CODEC_ZSTD] = {"zstd", unpack_zstd},
    [WF_CODEC_LZ4] = {"lz4", unpack_lz4},
    [WF_CODEC_LZMA] = {"lzma", unpack_lzma},
    [WF_CODEC_DEFLATE] = {"deflate", unpack_deflate},
};

wf_status wf_decompress(wf_decompressor *d, wf_compressed in, uint8_t *into, wf_error *err) {
    wf_status status = codecs[in.codec].unpack(d, in, into);
    if (status != WF_EDATA) return status ? wf_out_of_memory(err) : WF_OK;
    return wf_fail(err, status, "damaged: %s data do not decompress, or fail their checksum",
                   codecs[in.codec].name);
}

void wf_decompressor_release(wf_decompressor *d) {
    if (d->deflate) libdeflate_free_decompressor(d->deflate);
    ZSTD_freeDCtx(d->zstd);
    if (d->lzma) lzma_end(d->lzma);
    free(d->lzma);
    *d = (wf_decompressor){0};
}
