// describe.c: tells files of corrections and models from others, and has them listed.
#include "front/import/describe.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "front/c/token.h"
#include "front/import/import.h"

#define AS_SPELLING(name, spelling) spelling,

bool wf_put_identifier(wf_text *out, const char *name) {
    static const char *const keywords[] = {WF_KEYWORDS(AS_SPELLING) "event", "bool"};
    bool needs_prefix = !*name || isdigit((unsigned char)*name), same = true;
    for (size_t i = 0; i < WF_COUNT_OF(keywords); i++) needs_prefix |= !strcmp(name, keywords[i]);
    if (needs_prefix) wf_text_put(out, "_");
    for (; *name; name++) {
        bool fits = isalnum((unsigned char)*name) || *name == '_';
        wf_text_append(out, fits ? name : "_", 1);
        same &= fits;
    }
    return same && !needs_prefix;
}

void wf_put_from(wf_text *out, const char *key) {
    wf_text_put(out, " from \"");
    for (; *key; key++) {
        bool is_plain = isprint((unsigned char)*key) && !strchr("\"\\?", *key);
        wf_text_printf(out, is_plain ? "%c" : "\\%03o", (unsigned char)*key);
    }
    wf_text_put(out, "\"");
}

static bool ends_in(const char *path, const char *ending) {
    size_t size = strlen(path), tail = strlen(ending);
    return size >= tail && strcasecmp(path + size - tail, ending) == 0;
}

static bool is_binary(const char *path) { return ends_in(path, ".ubj") || ends_in(path, ".onnx"); }

static bool mentions(const wf_import_file *file, const char *word) {
    return memmem(file->bytes, file->size, word, strlen(word));
}

// A result is JSON too, and so is a luminosity mask.
static void describe(wf_import_file *file, unsigned flags, wf_text *out) {
    wf_import_read(file);
    wf_import_unpack(file);
    if (is_binary(file->path) ||
        (mentions(file, "\"learner\"") && mentions(file, "\"gradient_booster\"")))
        wf_describe_model(file, flags, out);
    else if (mentions(file, "\"schema_version\"") && mentions(file, "\"corrections\""))
        wf_describe_corrections(file, flags, out);
    else
        *file->status = WF_EDECLINED;
}

static void try_to_describe(wf_import_file *file, unsigned flags, wf_text *out) {
    jmp_buf failure;
    file->arena->on_failure = &failure;
    if (!setjmp(failure))
        describe(file, flags, out);
    else if (!*file->status)
        *file->status = wf_out_of_memory(file->err);
    file->arena->on_failure = NULL;
}

wf_status wf_import_describe(const char *path, unsigned flags, wf_text *out, wf_error *err) {
    if (!is_binary(path) && !ends_in(path, ".json") && !ends_in(path, ".json.gz"))
        return WF_EDECLINED;
    wf_arena arena = {0};
    wf_status status = WF_OK;
    wf_error why;
    try_to_describe(&(wf_import_file){&arena, &status, &why, .path = path}, flags, out);
    wf_arena_release(&arena);
    return status && status != WF_EDECLINED ? wf_fail(err, status, "%s", why.message) : status;
}
