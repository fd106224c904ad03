// load.c: gives a declared correction or model its file.
#include <string.h>
#include <unistd.h>

#include "front/import/correction.h"
#include "front/import/import.h"
#include "front/import/model.h"
#include "io/url.h"

// Cuts ":KEY" off, and returns the key, or NULL. A file's name, and a key, may have colons too.
static const char *split_key(char *given) {
    if (wf_is_remote(given)) {
        char *colon = strchr(strrchr(given, '/'), ':');
        if (colon) *colon++ = 0;
        return colon;
    }
    if (access(WF_LOCAL(given), F_OK) == 0) return NULL;
    for (char *colon = given; (colon = strchr(colon, ':')); *colon++ = ':') {
        bool is_last = !strchr(colon + 1, ':') && colon[1] != '/';
        *colon = 0;
        if (is_last || access(WF_LOCAL(given), F_OK) == 0) return colon + 1;
    }
    return NULL;
}

// Many corrections may come from one file, which is then read once.
static wf_import_file *open_file(wf_compiler *c, const char *path) {
    wf_import_file *file = c->imported_files;
    while (file && strcmp(file->path, path) != 0) file = file->next;
    if (file) return file;
    file = WF_NEW(&c->arena, wf_import_file, 1);
    *file = (wf_import_file){&c->arena, &c->status, c->err, path, .next = c->imported_files};
    wf_import_read(file);
    return c->imported_files = file;
}

void wf_import_load(wf_compiler *c, wf_imported *imported, wf_import *out) {
    char *path = wf_arena_copy(&c->module->arena, imported->given, strlen(imported->given));
    const char *key = split_key(path);
    if (!key) key = imported->key;
    wf_import_file *file = open_file(c, path);
    if (out->is_model) {
        const wf_model *model = wf_model_read(file, key);
        wf_import_model(c, imported, model);
        key = model->key;
    } else {
        const wf_correction *correction = wf_correction_load(file, key, out->name);
        wf_import_correction(c, imported, correction);
        key = correction->text;
    }
    out->path = path;
    out->key = wf_arena_copy(&c->module->arena, key, strlen(key));
    memcpy(out->hash, file->hash, sizeof out->hash);
}

wf_status wf_import_check_given(const wf_module *module, wf_error *err) {
    for (const wf_import *i = module->imports; i < module->imports + module->import_count; i++) {
        const char *kind = i->is_model ? "model" : "correction";
        if (!i->path)
            return wf_fail(err, WF_EUSAGE, "%s '%s' needs a file (--%s %s=FILE)", kind, i->name,
                           kind, i->name);
    }
    return WF_OK;
}
