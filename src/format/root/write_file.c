// write_file.c: keys, compression, the directory and the header.
#include "format/root/write_file.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <zstd.h>

// A version that is raised by 1000, or the file's by a million, has 64-bit positions.
enum { FILE_VERSION = 1062400, KEY_VERSION = 1004, DIRECTORY_VERSION = 1005, FREE_VERSION = 1001 };
enum { DIRECTORY_AT = 100, DIRECTORY_SIZE = 60, KEY_NUMBERS_SIZE = 34 };
enum { BLOCK_HEADER_SIZE = 9, LARGEST_BLOCK = 0xffffff, ZLIB = 101 };

// Readers go by the name that they opened the file with.
static const char file_name[] = "warpfold.root";

static uint32_t date_and_time(void) {
    struct tm t;
    if (!localtime_r(&(time_t){time(NULL)}, &t) || t.tm_year < 95) return 1 << 22 | 1 << 17;
    return (uint32_t)(t.tm_year - 95) << 26 |
           (uint32_t)((t.tm_mon + 1) << 22 | t.tm_mday << 17 | t.tm_hour << 12 | t.tm_min << 6 |
                      t.tm_sec);
}

size_t wf_root_key_size(const wf_root_label *label) {
    return KEY_NUMBERS_SIZE + wf_root_string_size(label->class_name) +
           wf_root_string_size(label->name) + wf_root_string_size(label->title) +
           (label->extra ? label->extra->size : 0);
}

// The key of an object that is stored as it is.
static void put_key(wf_text *out, uint64_t position, const wf_root_label *label, size_t size) {
    wf_root_put(out, wf_root_key_size(label) + size, 4);
    wf_root_put(out, KEY_VERSION, 2);
    wf_root_put(out, size, 4);
    wf_root_put(out, date_and_time(), 4);
    wf_root_put(out, wf_root_key_size(label), 2);
    wf_root_put(out, 1, 2); // the cycle
    wf_root_put(out, position, 8);
    wf_root_put(out, position == DIRECTORY_AT ? 0 : DIRECTORY_AT, 8);
    wf_root_put_string(out, label->class_name);
    wf_root_put_string(out, label->name);
    wf_root_put_string(out, label->title);
    if (label->extra) wf_text_append(out, label->extra->data, label->extra->size);
}

void wf_root_packer_release(wf_root_packer *packer) {
    if (packer->zstd) {
        ZSTD_freeCCtx(packer->context);
    } else {
        libdeflate_free_compressor(packer->context);
    }
    free(packer->block);
    *packer = (wf_root_packer){.zstd = packer->zstd};
}

static bool make_ready(wf_root_packer *packer, size_t size) {
    if (!packer->context && !packer->zstd) packer->context = libdeflate_alloc_compressor(1);
    if (!packer->context && packer->zstd && (packer->context = ZSTD_createCCtx())) {
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1);
    }
    if (size > packer->capacity) {
        free(packer->block);
        packer->block = malloc(size);
        packer->capacity = packer->block ? size : 0;
    }
    return packer->context && packer->block;
}

// Appends one block, or returns false if it would not be smaller than its bytes.
static bool put_block(wf_text *out, wf_root_packer *packer, const char *bytes, size_t size) {
    if (size <= BLOCK_HEADER_SIZE + 1) return false;
    size_t room = size - BLOCK_HEADER_SIZE - 1;
    size_t packed =
        packer->zstd ? ZSTD_compress2(packer->context, packer->block, room, bytes, size)
                     : libdeflate_zlib_compress(packer->context, bytes, size, packer->block, room);
    if (!packed || packed > room) return false;
    wf_text_put(out, packer->zstd ? "ZS\1" : "ZL\10");
    wf_text_append(out, &packed, 3); // these two are little-endian
    wf_text_append(out, &size, 3);
    wf_text_append(out, packer->block, packed);
    return true;
}

// The blocks are of equal size, so that none is too short to shrink.
static bool put_blocks(wf_text *out, wf_root_packer *packer, const char *bytes, size_t size) {
    for (size_t blocks = size / LARGEST_BLOCK + 1; blocks; blocks--) {
        size_t taken = (size + blocks - 1) / blocks;
        if (!put_block(out, packer, bytes, taken)) return false;
        bytes += taken;
        size -= taken;
    }
    return true;
}

wf_status wf_root_put_record(wf_text *out, uint64_t position, const wf_root_label *label,
                             const void *object, size_t size, wf_root_packer *packer,
                             wf_error *err) {
    if (size > WF_ROOT_LARGEST_OBJECT)
        return wf_fail(err, WF_EIO, "'%s' needs a record of %zu bytes, and ROOT's limit is 1 GB",
                       label->name, size);
    if (!make_ready(packer, size < LARGEST_BLOCK ? size + 1 : LARGEST_BLOCK))
        return wf_out_of_memory(err);
    size_t start = out->size;
    put_key(out, position, label, size);
    size_t key_end = out->size;
    if (!put_blocks(out, packer, object, size)) {
        out->size = key_end;
        wf_text_append(out, object, size);
    }
    wf_root_patch(out, start, out->size - start, 4);
    return wf_text_status(out, err);
}

static wf_root_label label_of_file(const char *title) {
    return (wf_root_label){"TFile", file_name, title, NULL};
}

static size_t names_size(const char *title) {
    return wf_root_string_size(file_name) + wf_root_string_size(title);
}

size_t wf_root_header_size(const char *title) {
    wf_root_label label = label_of_file(title);
    return DIRECTORY_AT + wf_root_key_size(&label) + names_size(title) + DIRECTORY_SIZE;
}

static uint64_t end_of(const wf_root_draft *draft) { return draft->origin + draft->bytes.size; }

static wf_status add_record(wf_root_draft *draft, const wf_root_label *label, wf_text *object,
                            wf_error *err) {
    wf_status status = wf_text_status(object, err);
    if (!status)
        status = wf_root_put_record(&draft->bytes, end_of(draft), label, object->data, object->size,
                                    &draft->packer, err);
    wf_text_release(object);
    return status;
}

wf_status wf_root_draft_add(wf_root_draft *draft, const wf_root_label *label, wf_text *object,
                            wf_error *err) {
    size_t start = draft->bytes.size;
    WF_TRY(add_record(draft, label, object, err));
    wf_text_append(&draft->keys, draft->bytes.data + start, wf_root_key_size(label));
    draft->key_count++;
    return wf_text_status(&draft->keys, err);
}

// Where the file's last three records start, and where they end.
typedef struct ending {
    uint64_t streamers, keys, free, end;
} ending;

static void put_header(const char *title, const ending *at, const uint8_t uuid[16], wf_text *out) {
    wf_root_label label = label_of_file(title);
    size_t start = out->size, named_size = wf_root_key_size(&label) + names_size(title);
    wf_text_put(out, "root");
    wf_root_put(out, FILE_VERSION, 4);
    wf_root_put(out, DIRECTORY_AT, 4);
    wf_root_put(out, at->end, 8);
    wf_root_put(out, at->free, 8);
    wf_root_put(out, at->end - at->free, 4);
    wf_root_put(out, 1, 4); // free segments
    wf_root_put(out, named_size, 4);
    wf_root_put(out, 8, 1); // bytes in a position
    wf_root_put(out, ZLIB, 4);
    wf_root_put(out, at->streamers, 8);
    wf_root_put(out, at->keys - at->streamers, 4);
    wf_root_put(out, 1, 2);
    wf_text_append(out, uuid, 16);
    wf_root_put_zeros(out, start + DIRECTORY_AT - out->size);

    put_key(out, DIRECTORY_AT, &label, names_size(title) + DIRECTORY_SIZE);
    wf_root_put_string(out, file_name);
    wf_root_put_string(out, title);
    wf_root_put(out, DIRECTORY_VERSION, 2);
    wf_root_put(out, date_and_time(), 4); // created
    wf_root_put(out, date_and_time(), 4); // modified
    wf_root_put(out, at->free - at->keys, 4);
    wf_root_put(out, named_size, 4);
    wf_root_put(out, DIRECTORY_AT, 8);
    wf_root_put(out, 0, 8); // it has no parent
    wf_root_put(out, at->keys, 8);
    wf_root_put(out, 1, 2);
    wf_text_append(out, uuid, 16);
}

wf_status wf_root_draft_finish(wf_root_draft *draft, wf_text *header, wf_error *err) {
    enum { FREE_SEGMENT_SIZE = 18, GIGABYTE = 1000000000 };
    wf_text *out = &draft->bytes, streamers = {0};
    ending at = {.streamers = end_of(draft)};
    wf_root_put_streamers(&streamers);
    WF_TRY(add_record(draft, &(wf_root_label){"TList", "StreamerInfo", "", NULL}, &streamers, err));

    wf_root_label label = label_of_file(draft->title);
    at.keys = end_of(draft);
    put_key(out, at.keys, &label, 4 + draft->keys.size);
    wf_root_put(out, draft->key_count, 4);
    if (draft->key_count) wf_text_append(out, draft->keys.data, draft->keys.size);

    at.free = end_of(draft);
    put_key(out, at.free, &label, FREE_SEGMENT_SIZE);
    at.end = end_of(draft) + FREE_SEGMENT_SIZE;
    wf_root_put(out, FREE_VERSION, 2);
    wf_root_put(out, at.end, 8);
    wf_root_put(out, (at.end / GIGABYTE + 2) * GIGABYTE, 8);

    // Caches and chains tell files apart by this.
    uint8_t uuid[16];
    if (getentropy(uuid, sizeof uuid) != 0)
        return wf_fail(err, WF_EIO, "the system gives no random bytes for a ROOT file's identity");
    uuid[6] = (uuid[6] & 0x0f) | 0x40;
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
    put_header(draft->title, &at, uuid, header);
    WF_TRY(wf_text_status(out, err));
    return wf_text_status(header, err);
}

void wf_root_draft_release(wf_root_draft *draft) {
    wf_text_release(&draft->bytes);
    wf_text_release(&draft->keys);
    wf_root_packer_release(&draft->packer);
}
