// file.h: a file of corrections or a model, read whole. The first flaw in it ends in a longjmp.
#ifndef WF_FRONT_IMPORT_FILE_H
#define WF_FRONT_IMPORT_FILE_H

#include "base/json_read.h"
#include "base/text.h"

enum { WF_MAX_IMPORT_BYTES = 1 << 29 }; // as it is stored, and unpacked

typedef struct wf_import_file {
    wf_arena *arena; // its `on_failure` is where to jump
    wf_status *status;
    wf_error *err;
    const char *path;
    const char *part; // what is being read from it, for messages; or NULL

    char hash[33]; // XXH3-128 of the file as it is stored
    const char *bytes;
    size_t size;
    bool is_packed; // until it is first needed
    wf_json root;   // likewise absent
    struct wf_import_file *next;
} wf_import_file;

// The first four fields are set.
void wf_import_read(wf_import_file *);
void wf_import_unpack(wf_import_file *);
wf_json wf_import_json(wf_import_file *); // from JSON, or from UBJSON

_Noreturn void wf_refuse(const wf_import_file *, const char *format, ...) WF_PRINTF(2, 3);

// Moves a text into the arena, or jumps if it or `status` has failed.
const char *wf_import_keep(const wf_import_file *, wf_status status, wf_text *);

// Members that must be there.
const char *wf_need_text(const wf_import_file *, wf_json object, const char *key);
wf_json wf_need_array(const wf_import_file *, wf_json object, const char *key);
double wf_need_number(const wf_import_file *, wf_json value, const char *role);

// "; did you mean 'x'? The choices are a, b, c", for as many as a message has room for.
const char *wf_list_choices(wf_arena *, const char *wanted, const char *const *names, int count);

// ubjson.c: appends the same document as JSON.
bool wf_is_ubjson(const char *bytes, size_t size);
wf_status wf_ubjson_to_json(const char *bytes, size_t size, wf_text *out, wf_error *err);

#endif
