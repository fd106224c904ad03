// zip.c: the central directory of PKWARE's format, with its 64-bit extension.
#include "format/npy/zip.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

#include "base/fuzzing.h"

enum {
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    ENTRY_BYTES = 46,
    LOCAL_BYTES = 30,
    LONGEST_COMMENT = 65535,
    BEST_RATIO = 1032, // that deflate can reach
};

static uint64_t number(const uint8_t *at, size_t size) {
    uint64_t value = 0; // little-endian, like the host
    memcpy(&value, at, size);
    return value;
}

static wf_status damaged(const char *what, uint64_t at, wf_error *err) {
    return wf_fail(err, WF_EDATA, "damaged: %s at byte %" PRIu64 " is malformed", what, at);
}

typedef struct directory {
    uint64_t entries, size, at;
} directory;

static wf_status find_directory(const wf_input_file *file, wf_arena *arena, directory *out,
                                wf_error *err) {
    size_t size = LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT;
    if (size > file->size) size = file->size;
    uint8_t *tail = wf_arena_alloc(arena, size, 1), record[END64_BYTES];
    WF_TRY(wf_input_file_read(file, file->size - size, size, tail, err));
    ptrdiff_t at = (ptrdiff_t)size - END_BYTES;
    while (at >= 0 && (memcmp(tail + at, "PK\5\6", 4) != 0 ||
                       number(tail + at + 20, 2) > size - END_BYTES - (size_t)at))
        at--;
    if (at < 0)
        return wf_fail(err, WF_EDATA,
                       "truncated: the archive ends at byte %" PRIu64 " with no directory",
                       file->size);
    const uint8_t *end = tail + at;
    *out = (directory){number(end + 10, 2), number(end + 12, 4), number(end + 16, 4)};
    if (at < LOCATOR_BYTES || memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) != 0) return WF_OK;
    uint64_t record_at = number(end - LOCATOR_BYTES + 8, 8);
    WF_TRY(wf_input_file_read(file, record_at, sizeof record, record, err));
    if (memcmp(record, "PK\6\6", 4) != 0) return damaged("the zip64 record", record_at, err);
    *out = (directory){number(record + 32, 8), number(record + 40, 8), number(record + 48, 8)};
    return WF_OK;
}

// The numbers that did not fit in 32 bits are in an extra field, in this order.
static void widen(const uint8_t *extra, size_t size, wf_zip_member *member) {
    for (size_t at = 0; at + 4 <= size; at += 4 + number(extra + at + 2, 2)) {
        if (number(extra + at, 2) != 1) continue;
        uint64_t *fields[] = {&member->size, &member->packed_size, &member->at};
        for (size_t i = 0, next = at + 4; i < WF_COUNT_OF(fields) && next + 8 <= size; i++) {
            if (*fields[i] != UINT32_MAX) continue;
            *fields[i] = number(extra + next, 8);
            next += 8;
        }
        return;
    }
}

// Moves `at` from the member's own header to its data.
static wf_status locate(const wf_input_file *file, wf_zip_member *member, wf_error *err) {
    uint8_t header[LOCAL_BYTES];
    WF_TRY(wf_input_file_read(file, member->at, sizeof header, header, err));
    bool sizes_agree = member->packing ? member->size / BEST_RATIO <= member->packed_size
                                       : member->size == member->packed_size;
    if (memcmp(header, "PK\3\4", 4) != 0 || (!member->refusal && !sizes_agree))
        return damaged("the member", member->at, err);
    member->at += LOCAL_BYTES + number(header + 26, 2) + number(header + 28, 2);
    return wf_input_file_check(file, member->at, member->packed_size, err);
}

wf_status wf_zip_list(const wf_input_file *file, wf_arena *arena, wf_zip_member **out, int *count,
                      wf_error *err) {
    directory d;
    WF_TRY(find_directory(file, arena, &d, err));
    WF_TRY(wf_input_file_check(file, d.at, d.size, err));
    if (d.size > INT32_MAX) return damaged("the directory", d.at, err);
    uint8_t *bytes = wf_arena_alloc(arena, d.size + ENTRY_BYTES, 1);
    WF_TRY(wf_input_file_read(file, d.at, d.size, bytes, err));
    *out = NULL;
    *count = 0;
    for (size_t at = 0, next; at < d.size; at = next) {
        const uint8_t *entry = bytes + at;
        size_t name_size = number(entry + 28, 2), extra_size = number(entry + 30, 2);
        next = at + ENTRY_BYTES + name_size + extra_size + number(entry + 32, 2);
        if (memcmp(entry, "PK\1\2", 4) != 0 || next > d.size)
            return damaged("the directory", d.at + at, err);
        uint64_t method = number(entry + 10, 2);
        wf_zip_member member = {wf_arena_copy(arena, entry + ENTRY_BYTES, name_size),
                                .packing = method == 8 ? WF_PACKED_DEFLATE : WF_PACKED_NOT,
                                .at = number(entry + 42, 4),
                                .packed_size = number(entry + 20, 4),
                                .size = number(entry + 24, 4),
                                .crc = (uint32_t)number(entry + 16, 4)};
        if (method != 0 && method != 8) member.refusal = "it is compressed, but not with deflate";
        if (entry[8] & 1) member.refusal = "it is encrypted";
        widen(entry + ENTRY_BYTES + name_size, extra_size, &member);
        WF_TRY(locate(file, &member, err));
        WF_PUSH(arena, *out, *count, member);
    }
    return (uint64_t)*count == d.entries ? WF_OK : damaged("the directory", d.at, err);
}

typedef struct head {
    uint8_t *into;
    size_t left;
} head;

static wf_status take_head(void *context, const uint8_t *bytes, size_t size, wf_error *err) {
    (void)err;
    head *h = context;
    if (size > h->left) size = h->left;
    h->into = mempcpy(h->into, bytes, size);
    h->left -= size;
    return h->left ? WF_OK : WF_EDECLINED;
}

wf_status wf_zip_read_head(const wf_input_file *file, const wf_zip_member *member, size_t size,
                           void *into, wf_error *err) {
    head h = {into, size};
    WF_TRY(wf_pour(file, member->at, member->packed_size, member->packing, take_head, &h, err));
    if (!h.left) return WF_OK;
    return wf_fail(err, WF_EDATA, "truncated or damaged: %zu bytes are needed, but it ends at %zu",
                   size, size - h.left);
}

typedef struct unpacking {
    const wf_zip_member *member;
    const wf_input_file *spool;
    uint64_t at, size;
    uint32_t crc;
} unpacking;

static wf_status take_piece(void *context, const uint8_t *bytes, size_t size, wf_error *err) {
    unpacking *u = context;
    u->crc = libdeflate_crc32(u->crc, bytes, size);
    u->size += size;
    if (u->size > u->member->size) return WF_EDECLINED;
    if (!u->member->packing) return WF_OK;
    return wf_spool_write(u->spool, u->at + u->size - size, bytes, size, err);
}

wf_status wf_zip_unpack(const wf_input_file *file, const wf_zip_member *member,
                        const wf_input_file *spool, uint64_t at, wf_error *err) {
    unpacking u = {member, spool, .at = at};
    WF_TRY(wf_pour(file, member->at, member->packed_size, member->packing, take_piece, &u, err));
    if (u.size == member->size && wf_checks_out(u.crc == member->crc)) return WF_OK;
    return wf_fail(err, WF_EDATA, "damaged: the data from byte %" PRIu64 " on have the wrong %s",
                   member->at, u.size == member->size ? "checksum" : "size");
}
