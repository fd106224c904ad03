// common.c: strings, paths and names, as every part of the public interface handles them.
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "api/api.h"
#include "base/unicode.h"

const char *wf_version(void) { return WF_VERSION; }

void wf_text_free(char *text) { free(text); }

void wf_make_printable(const char *name, char *out, size_t size) {
    wf_copy_harmless(out, size, name, false);
    if (size) wf_hide_secrets(out);
}

void wf_offer_name(const char *name, const char *candidate, const char **best) {
    wf_nearest nearest = {.wanted = name};
    if (*best) wf_nearest_offer(&nearest, *best);
    wf_nearest_offer(&nearest, candidate);
    *best = nearest.best;
}

wf_status wf_hand_over(wf_status status, wf_text *text, char **out, wf_error *err) {
    wf_text_put(text, "");
    if (!status) status = wf_text_status(text, err);
    if (status) {
        wf_text_release(text);
        return status;
    }
    *out = text->data;
    return WF_OK;
}

wf_status wf_save_text(wf_status status, wf_text *text, const char *path, wf_error *err) {
    if (!status) status = wf_text_status(text, err);
    if (!status) status = wf_file_replace(path, text->data, text->size, err);
    wf_text_release(text);
    return status;
}

wf_status wf_keep_string(char **kept, const char *string, wf_error *err) {
    char *copy = string ? strdup(string) : NULL;
    if (string && !copy) return wf_out_of_memory(err);
    free(*kept);
    *kept = copy;
    return WF_OK;
}

bool wf_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

wf_status wf_check_writable(const char *path, wf_error *err) {
    struct stat file;
    // Opening and closing a pipe would tell its reader that nothing is coming.
    if (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)) return WF_OK;
    wf_draft draft;
    WF_TRY(wf_draft_open(&draft, path, err));
    wf_draft_discard(&draft);
    return WF_OK;
}

// NULL beyond the last.
static const char *declared_name(const wf_module *module, wf_name_kind kind, int i) {
    switch (kind) {
    case WF_DECLARED_INPUT: return i < module->input_count ? module->inputs[i].name : NULL;
    case WF_DECLARED_PARAM: return i < module->param_count ? module->params[i].name : NULL;
    case WF_DECLARED_TABLE: return i < module->table_count ? module->tables[i].name : NULL;
    case WF_DECLARED_OUTPUT: return i < module->output_count ? module->outputs[i].name : NULL;
    }
    return NULL;
}

wf_status wf_find_declared(const wf_module *module, wf_name_kind kind, const char *name, int *out,
                           wf_error *err) {
    static const char *const keywords[] = {"input", "param", "table", "output"};
    wf_nearest nearest = {.wanted = name};
    const char *declared;
    for (int i = 0; (declared = declared_name(module, kind, i)); i++) {
        *out = i;
        if (strcmp(declared, name) == 0) return WF_OK;
    }
    wf_error known = {""};
    for (int i = 0; (declared = declared_name(module, kind, i)); i++) {
        if (kind == WF_DECLARED_TABLE && module->tables[i].hidden) continue;
        if (strncmp(declared, name, strlen(name)) == 0 && declared[strlen(name)] == '.')
            return wf_fail(err, WF_EUSAGE,
                           "%s '%s' is a struct, whose members are named one by one, as in '%s'",
                           keywords[kind], name, declared);
        wf_nearest_offer(&nearest, declared);
        wf_error_set(&known, "%s%s %s", known.message, *known.message ? "," : "; it has", declared);
    }
    if (nearest.best) wf_error_set(&known, "; did you mean '%s'?", nearest.best);
    return wf_fail(err, WF_EUSAGE, "%s has no %s '%s'%s", module->name, keywords[kind], name,
                   known.message);
}
