// streams.c: data of many textures, packed with every level and strategy that the libraries have.
#include "support/streams.h"

#include <libdeflate.h>
#include <lz4hc.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

uint32_t draw(uint64_t *seed, uint32_t below) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed ^ *seed >> 29) * 0xbf58476d1ce4e5b9U >> 32) % below;
}

static void fill_stretch(uint8_t *bytes, size_t at, size_t end, uint64_t *seed) {
    uint32_t texture = draw(seed, 8), alphabet = 1 + draw(seed, 1U << draw(seed, 9)), word = 0;
    for (size_t distance = 0; at < end; at++) {
        if (at % 4 == 0)
            word =
                texture == 4 ? word + 4 * draw(seed, 7) : 0x41000000 + (draw(seed, 1 << 12) << 13);
        if (texture >= 6 && at && draw(seed, texture == 6 ? 5 : 300) == 0)
            distance = draw(seed, 3) ? 1 + draw(seed, (uint32_t)at) % (4U << draw(seed, 18)) : 0;
        bytes[at] =
            (uint8_t)(distance       ? bytes[at - distance]
                      : texture == 0 ? draw(seed, 256)
                      : texture == 1 ? alphabet
                      : texture == 2 ? draw(seed, 1U << __builtin_ctz(draw(seed, 256) | 256))
                      : texture == 4 || texture == 5 ? word >> (24 - at % 4 * 8) // offsets, floats
                                                     : draw(seed, alphabet));
    }
}

typedef struct packing {
    const uint8_t *plain;
    size_t size;
    uint8_t *into;
    size_t room;
    uint64_t *seed;
} packing;

// How much to pack before the next flush.
static size_t next_portion(const packing *p, size_t done) {
    size_t left = p->size - done;
    return draw(p->seed, 3) ? left : draw(p->seed, (uint32_t)left + 1);
}

static size_t pack_deflate(const packing *p, bool wrapped) {
    if (draw(p->seed, 4) == 0) {
        struct libdeflate_compressor *c = libdeflate_alloc_compressor((int)draw(p->seed, 13));
        size_t size = (wrapped ? libdeflate_zlib_compress : libdeflate_deflate_compress)(
            c, p->plain, p->size, p->into, p->room);
        libdeflate_free_compressor(c);
        return size;
    }
    z_stream z = {.next_in = (Bytef *)p->plain, .next_out = p->into, .avail_out = (uInt)p->room};
    int level = (int)draw(p->seed, 10), bits = 15 - (int)draw(p->seed, 7) * (int)draw(p->seed, 2);
    int memory = 9 - (int)draw(p->seed, 6), strategy = (int)draw(p->seed, 8);
    deflateInit2(&z, level, Z_DEFLATED, wrapped ? bits : -bits, memory,
                 strategy > Z_FIXED ? 0 : strategy);
    while (z.total_in < p->size) {
        z.avail_in = (uInt)next_portion(p, z.total_in);
        deflate(&z, (int)draw(p->seed, 4));
    }
    deflate(&z, Z_FINISH);
    deflateEnd(&z);
    return z.total_out;
}

static size_t pack_zstd(const packing *p) {
    ZSTD_CCtx *c = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(c, ZSTD_c_compressionLevel, (int)draw(p->seed, 26) - 3);
    ZSTD_CCtx_setParameter(c, ZSTD_c_checksumFlag, (int)draw(p->seed, 2));
    ZSTD_CCtx_setParameter(c, ZSTD_c_contentSizeFlag, (int)draw(p->seed, 4));
    if (draw(p->seed, 4) == 0)
        ZSTD_CCtx_setParameter(c, ZSTD_c_windowLog, 10 + (int)draw(p->seed, 8));
    ZSTD_CCtx_setPledgedSrcSize(c, p->size);
    ZSTD_inBuffer in = {p->plain, 0, 0};
    ZSTD_outBuffer out = {p->into, p->room, 0};
    do {
        in.size += next_portion(p, in.size);
        ZSTD_compressStream2(c, &out, &in, in.size < p->size ? ZSTD_e_flush : ZSTD_e_end);
    } while (in.size < p->size);
    ZSTD_freeCCtx(c);
    return out.pos;
}

static void seal_lz4(uint8_t *bytes, size_t size) {
    XXH64_canonicalFromHash((XXH64_canonical_t *)bytes, XXH64(bytes + 8, size - 8, 0));
}

static size_t pack_lz4(const packing *p) {
    int level = (int)draw(p->seed, 16) - 3;
    size_t size = 8 + (size_t)(level > 0 ? LZ4_compress_HC : LZ4_compress_fast)(
                          (const char *)p->plain, (char *)p->into + 8, (int)p->size,
                          (int)p->room - 8, abs(level));
    seal_lz4(p->into, size);
    return size;
}

static size_t pack_xz(const packing *p) {
    static const lzma_check checks[] = {LZMA_CHECK_NONE, LZMA_CHECK_CRC32, LZMA_CHECK_CRC64};
    lzma_options_lzma options;
    lzma_lzma_preset(&options, draw(p->seed, 10));
    options.dict_size = 4096U << draw(p->seed, 7);
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    lzma_check check = checks[draw(p->seed, 3)];
    size_t size = 0;
    if (draw(p->seed, 2)) // this one states the block's sizes
        return lzma_stream_buffer_encode(filters, check, NULL, p->plain, p->size, p->into, &size,
                                         p->room)
                   ? 0
                   : size;
    lzma_stream z = {.next_in = p->plain, .next_out = p->into, .avail_out = p->room};
    lzma_ret result = lzma_stream_encoder(&z, filters, check);
    while (result <= LZMA_STREAM_END && z.total_in < p->size) {
        z.avail_in = next_portion(p, z.total_in);
        result = lzma_code(&z, LZMA_SYNC_FLUSH);
    }
    size = lzma_code(&z, LZMA_FINISH) == LZMA_STREAM_END ? z.total_out : 0;
    lzma_end(&z);
    return size;
}

made_stream make_stream(wf_codec codec, uint64_t seed, uint32_t largest) {
    seed = seed * CODECS + codec;
    size_t size = 1 + draw(&seed, largest >> draw(&seed, 3) * draw(&seed, 5)),
           room = 2 * size + 4096;
    uint8_t *plain = malloc(size + 8), *packed = malloc(room);
    if (!plain || !packed) abort();
    const packing p = {plain, size, packed, room, &seed};
    for (size_t at = 0, end; at < size; at = end) {
        end = at + (draw(&seed, 2) ? next_portion(&p, at) : draw(&seed, (uint32_t)(size - at) + 1));
        fill_stretch(plain, at, end, &seed);
    }
    size_t packed_size = codec == WF_CODEC_ZSTD   ? pack_zstd(&p)
                         : codec == WF_CODEC_LZ4  ? pack_lz4(&p)
                         : codec == WF_CODEC_LZMA ? pack_xz(&p)
                                                  : pack_deflate(&p, codec == WF_CODEC_ZLIB);
    return (made_stream){{codec, packed, packed_size, size}, plain};
}

void free_stream(made_stream *stream) {
    free((void *)stream->in.packed);
    free(stream->plain);
}

void damage_stream(made_stream *stream, uint64_t seed) {
    uint8_t *bytes = (uint8_t *)stream->in.packed;
    uint32_t size = (uint32_t)stream->in.packed_size, how = draw(&seed, 16);
    if (how == 0) stream->in.packed_size = draw(&seed, size);
    if (how == 1) stream->in.size = draw(&seed, (uint32_t)stream->in.size + 8);
    for (uint32_t left = how < 2 ? 0 : 1 + how / 14; left; left--) {
        uint32_t place = draw(&seed, 3), at = draw(&seed, place == 0 || size < 48 ? size : 48);
        if (place == 1) at = size - 1 - at;
        bytes[at] ^= (uint8_t)(how % 4 ? 1U << draw(&seed, 8) : 1 + draw(&seed, 255));
    }
    if (stream->in.codec == WF_CODEC_LZ4 && stream->in.packed_size > 8 && draw(&seed, 8))
        seal_lz4(bytes, stream->in.packed_size);
}
