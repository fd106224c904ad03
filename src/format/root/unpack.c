// unpack.c: hands each block of a record to its codec's library.
#include "format/root/unpack.h"

#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

#include "format/root/bytes.h"

enum { HEADER_BYTES = 9, LZ4_CHECKSUM_BYTES = 8, LZMA_MEMORY_LIMIT = 128 << 20 };

struct wf_root_lzma {
    lzma_stream stream;
};

typedef struct block {
    const uint8_t *packed;
    size_t packed_size, size;
} block;

static wf_status verdict(bool sound) { return sound ? WF_OK : WF_EDATA; }

static bool have_deflate(wf_root_unpacker *unpacker) {
    if (!unpacker->deflate) unpacker->deflate = libdeflate_alloc_decompressor();
    return unpacker->deflate;
}

static wf_status unpack_zlib(wf_root_unpacker *unpacker, block in, uint8_t *into) {
    if (!have_deflate(unpacker)) return WF_ENOMEM;
    return verdict(libdeflate_zlib_decompress(unpacker->deflate, in.packed, in.packed_size, into,
                                              in.size, NULL) == LIBDEFLATE_SUCCESS);
}

static wf_status unpack_deflate(wf_root_unpacker *unpacker, block in, uint8_t *into) {
    if (!have_deflate(unpacker)) return WF_ENOMEM;
    return verdict(libdeflate_deflate_decompress(unpacker->deflate, in.packed, in.packed_size, into,
                                                 in.size, NULL) == LIBDEFLATE_SUCCESS);
}

static wf_status unpack_zstd(wf_root_unpacker *unpacker, block in, uint8_t *into) {
    if (!unpacker->zstd) unpacker->zstd = ZSTD_createDCtx();
    if (!unpacker->zstd) return WF_ENOMEM;
    return verdict(ZSTD_decompressDCtx(unpacker->zstd, into, in.size, in.packed, in.packed_size) ==
                   in.size);
}

static wf_status unpack_lz4(wf_root_unpacker *unpacker, block in, uint8_t *into) {
    (void)unpacker;
    if (in.packed_size < LZ4_CHECKSUM_BYTES) return WF_EDATA;
    const char *packed = (const char *)in.packed + LZ4_CHECKSUM_BYTES;
    size_t size = in.packed_size - LZ4_CHECKSUM_BYTES;
    if (XXH64(packed, size, 0) != wf_root_load64(in.packed)) return WF_EDATA;
    return verdict(LZ4_decompress_safe(packed, (char *)into, (int)size, (int)in.size) ==
                   (int)in.size);
}

static wf_status unpack_lzma(wf_root_unpacker *unpacker, block in, uint8_t *into) {
    if (!unpacker->lzma) unpacker->lzma = calloc(1, sizeof *unpacker->lzma);
    if (!unpacker->lzma) return WF_ENOMEM;
    lzma_stream *stream = &unpacker->lzma->stream; // starting it again keeps its dictionary
    if (lzma_stream_decoder(stream, LZMA_MEMORY_LIMIT, 0) != LZMA_OK) return WF_ENOMEM;
    stream->next_in = in.packed;
    stream->avail_in = in.packed_size;
    stream->next_out = into;
    stream->avail_out = in.size;
    lzma_ret result = lzma_code(stream, LZMA_FINISH);
    if (result == LZMA_MEM_ERROR) return WF_ENOMEM;
    return verdict(result == LZMA_STREAM_END && stream->avail_out == 0);
}

static const struct codec {
    const char *tag, *name;
    wf_status (*unpack)(wf_root_unpacker *, block, uint8_t *into);
} codecs[] = {
    {"ZL", "zlib", unpack_zlib}, {"ZS", "zstd", unpack_zstd},       {"L4", "lz4", unpack_lz4},
    {"XZ", "lzma", unpack_lzma}, {"CS", "deflate", unpack_deflate},
};

static size_t load24(const uint8_t *bytes) { return bytes[0] | bytes[1] << 8 | bytes[2] << 16; }

// Returns the next block's codec, or NULL if there is no whole block of a known one.
static const struct codec *next_block(wf_root_bytes *in, block *out) {
    const uint8_t *header = wf_root_take(in, HEADER_BYTES);
    if (!header) return NULL;
    *out = (block){.packed_size = load24(header + 3), .size = load24(header + 6)};
    out->packed = wf_root_take(in, out->packed_size);
    for (size_t i = 0; out->packed && i < WF_COUNT_OF(codecs); i++)
        if (memcmp(header, codecs[i].tag, 2) == 0) return &codecs[i];
    return NULL;
}

static wf_status bad_header(wf_error *err) {
    return wf_fail(err, WF_EDATA, "damaged: a compressed block has a wrong size or codec");
}

wf_status wf_root_check_blocks(const uint8_t *packed, size_t packed_size, size_t size,
                               wf_error *err) {
    size_t promised = 0;
    for (wf_root_bytes in = {.start = packed, .size = packed_size}; in.at < in.size;) {
        block next;
        if (!next_block(&in, &next)) return bad_header(err);
        promised += next.size;
    }
    return promised == size ? WF_OK : bad_header(err);
}

wf_status wf_root_unpack(wf_root_unpacker *unpacker, const uint8_t *packed, size_t packed_size,
                         uint8_t *into, wf_error *err) {
    for (wf_root_bytes in = {.start = packed, .size = packed_size}; in.at < in.size;) {
        block next;
        const struct codec *codec = next_block(&in, &next);
        if (!codec) return bad_header(err);
        wf_status status = codec->unpack(unpacker, next, into);
        if (status == WF_ENOMEM) return wf_out_of_memory(err);
        if (status)
            return wf_fail(err, status,
                           "damaged: %s data do not decompress, or fail their checksum",
                           codec->name);
        into += next.size;
    }
    return WF_OK;
}

void wf_root_unpacker_release(wf_root_unpacker *unpacker) {
    if (unpacker->deflate) libdeflate_free_decompressor(unpacker->deflate);
    ZSTD_freeDCtx(unpacker->zstd);
    if (unpacker->lzma) lzma_end(&unpacker->lzma->stream);
    free(unpacker->lzma);
    *unpacker = (wf_root_unpacker){0};
}

wf_status wf_root_unpack_in_arena(const uint8_t *packed, size_t packed_size, size_t size,
                                  wf_arena *arena, const uint8_t **out, wf_error *err) {
    *out = packed;
    if (packed_size == size) return WF_OK;
    WF_TRY(wf_root_check_blocks(packed, packed_size, size, err));
    uint8_t *object = wf_arena_alloc(arena, size, 1);
    *out = object;
    wf_root_unpacker unpacker = {0};
    wf_status status = wf_root_unpack(&unpacker, packed, packed_size, object, err);
    wf_root_unpacker_release(&unpacker);
    return status;
}
