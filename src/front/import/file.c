// file.c: reads, hashes and unpacks a file of corrections or a model.
#include "front/import/file.h"

#include <libdeflate.h>
#include <stdio.h>
#include <string.h>

#include "base/pages.h"
#include "fold/hash.h"
#include "io/input_file.h"

static _Noreturn void fail(const wf_import_file *file, wf_status status) {
    *file->status = status;
    longjmp(*file->arena->on_failure, 1);
}

void wf_refuse(const wf_import_file *file, const char *format, ...) {
    char message[800];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fail(file, wf_fail(file->err, WF_EDATA, "%s%s%.200s: %s", file->path, file->part ? ":" : "",
                       file->part ? file->part : "", message));
}

const char *wf_import_keep(const wf_import_file *file, wf_status status, wf_text *text) {
    jmp_buf *on_failure = file->arena->on_failure;
    if (!status) status = wf_text_status(text, file->err);
    file->arena->on_failure = NULL;
    const char *kept =
        status ? NULL : wf_arena_copy(file->arena, text->size ? text->data : "", text->size);
    file->arena->on_failure = on_failure;
    wf_text_release(text);
    if (!kept) fail(file, status ? status : wf_out_of_memory(file->err));
    return kept;
}

void wf_import_read(wf_import_file *file) {
    wf_text text = {0};
    wf_status status = wf_read_path_or_url(file->path, WF_MAX_IMPORT_BYTES, &text, file->err);
    file->size = text.size;
    file->bytes = wf_import_keep(file, status, &text);
    file->is_packed = file->size >= 2 && memcmp(file->bytes, "\x1f\x8b", 2) == 0;
    wf_hash hash;
    wf_hash_start(&hash);
    wf_hash_bytes(&hash, file->bytes, file->size);
    wf_hash_finish(&hash, file->hash);
}

void wf_import_unpack(wf_import_file *file) {
    enum { MOST_RATIO = 1032 }; // that deflate can reach
    if (!file->is_packed) return;
    uint32_t size = 0;
    if (file->size > sizeof size)
        memcpy(&size, file->bytes + file->size - sizeof size, sizeof size);
    bool unpacked = false;
    if (size <= WF_MAX_IMPORT_BYTES && size / MOST_RATIO <= file->size) {
        char *text = WF_NEW(file->arena, char, (size_t)size + 1);
        wf_pages_expect_dense(text, size);
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater) fail(file, wf_out_of_memory(file->err));
        unpacked = !libdeflate_gzip_decompress(inflater, file->bytes, file->size, text, size, NULL);
        libdeflate_free_decompressor(inflater);
        file->bytes = text;
    }
    if (!unpacked)
        wf_refuse(file, "its gzip stream is damaged or cut short, or holds more than %d MiB",
                  WF_MAX_IMPORT_BYTES >> 20);
    file->size = size;
    file->is_packed = false;
}

wf_json wf_import_json(wf_import_file *file) {
    if (file->root.at) return file->root;
    wf_import_unpack(file);
    const char *text = file->bytes;
    size_t size = file->size;
    wf_error why;
    if (wf_is_ubjson(text, size)) {
        wf_text json = {0};
        wf_status status = wf_ubjson_to_json(text, size, &json, file->err);
        if (status) wf_error_prefix(file->err, "%s: ", file->path);
        size = json.size;
        text = wf_import_keep(file, status, &json);
    } else if (strncmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        size -= 3;
    }
    if (wf_json_scan_lax(file->arena, text, size, &file->root, &why))
        wf_refuse(file, "%s", why.message);
    return file->root;
}

const char *wf_need_text(const wf_import_file *file, wf_json object, const char *key) {
    const char *text = wf_json_text(wf_json_get(object, key));
    if (!text) wf_refuse(file, "\"%s\" is missing, or is no string", key);
    return text;
}

wf_json wf_need_array(const wf_import_file *file, wf_json object, const char *key) {
    wf_json array = wf_json_get(object, key);
    if (!wf_json_is_array(array)) wf_refuse(file, "\"%s\" is missing, or is no list", key);
    return array;
}

double wf_need_number(const wf_import_file *file, wf_json value, const char *role) {
    double number;
    if (!wf_json_number(value, &number)) wf_refuse(file, "%s is missing, or is no number", role);
    return number;
}

const char *wf_list_choices(wf_arena *arena, const char *wanted, const char *const *names,
                            int count) {
    enum { ROOM = 640, LONGEST = 100 };
    char *text = WF_NEW(arena, char, ROOM);
    wf_nearest nearest = {.wanted = wanted};
    for (int i = 0; wanted && i < count; i++) wf_nearest_offer(&nearest, names[i]);
    int size = nearest.best ? snprintf(text, ROOM, "; did you mean '%s'? It has", nearest.best)
                            : snprintf(text, ROOM, "; it has%s", count ? "" : " none");
    int i = 0;
    for (; i < count && size < ROOM - 2 * LONGEST; i++)
        size +=
            snprintf(text + size, ROOM - (size_t)size, "%s %.*s", i ? "," : "", LONGEST, names[i]);
    if (i < count)
        snprintf(text + size, ROOM - (size_t)size, " and %d more, which 'warpfold ls' lists",
                 count - i);
    return text;
}
