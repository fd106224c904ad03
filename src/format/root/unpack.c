// unpack.c: finds the blocks of a compressed record.
#include "format/root/unpack.h"

enum { HEADER_BYTES = 9 };

static size_t load24(const uint8_t *bytes) { return bytes[0] | bytes[1] << 8 | bytes[2] << 16; }

static wf_status bad_header(wf_error *err) {
    return wf_fail(err, WF_EDATA, "damaged: a compressed block has a wrong size or codec");
}

wf_status wf_root_next_block(wf_root_bytes *in, wf_compressed *out, wf_error *err) {
    static const char *const tags[] = {[WF_CODEC_ZLIB] = "ZL",
                                       [WF_CODEC_ZSTD] = "ZS",
                                       [WF_CODEC_LZ4] = "L4",
                                       [WF_CODEC_LZMA] = "XZ",
                                       [WF_CODEC_DEFLATE] = "CS"};
    const uint8_t *header = wf_root_take(in, HEADER_BYTES);
    const uint8_t *packed = header ? wf_root_take(in, load24(header + 3)) : NULL;
    for (wf_codec codec = 0; packed && codec < WF_COUNT_OF(tags); codec++) {
        *out = (wf_compressed){codec, packed, load24(header + 3), load24(header + 6)};
        if (memcmp(header, tags[codec], 2) == 0) return WF_OK;
    }
    return bad_header(err);
}

wf_status wf_root_check_blocks(const uint8_t *packed, size_t packed_size, size_t size,
                               wf_error *err) {
    wf_compressed block;
    for (wf_root_bytes in = {.start = packed, .size = packed_size}; in.at < in.size;
         size -= block.size)
        WF_TRY(wf_root_next_block(&in, &block, err));
    return size ? bad_header(err) : WF_OK;
}

wf_status wf_root_unpack(wf_decompressor *unpacker, const uint8_t *packed, size_t packed_size,
                         uint8_t *into, wf_error *err) {
    wf_compressed block;
    for (wf_root_bytes in = {.start = packed, .size = packed_size}; in.at < in.size;
         into += block.size) {
        WF_TRY(wf_root_next_block(&in, &block, err));
        WF_TRY(wf_decompress(unpacker, block, into, err));
    }
    return WF_OK;
}

wf_status wf_root_unpack_in_arena(const uint8_t *packed, size_t packed_size, size_t size,
                                  wf_arena *arena, const uint8_t **out, wf_error *err) {
    *out = packed;
    if (packed_size == size) return WF_OK;
    WF_TRY(wf_root_check_blocks(packed, packed_size, size, err));
    uint8_t *object = wf_arena_alloc(arena, size, 1);
    *out = object;
    wf_decompressor unpacker = {0};
    wf_status status = wf_root_unpack(&unpacker, packed, packed_size, object, err);
    wf_decompressor_release(&unpacker);
    return status;
}
