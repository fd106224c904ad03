// lang.h: turns a kernel's text into checked IR.
#ifndef WF_FRONT_C_LANG_H
#define WF_FRONT_C_LANG_H

#include "ir/ir.h"

enum { WF_MAX_SOURCE_BYTES = 1 << 24 }; // of a kernel or a source file, with its includes

typedef struct wf_import_file_name {
    const char *text; // "NAME=FILE" or "NAME=FILE:KEY"
    bool is_model;
} wf_import_file_name;

// Reads the file of a correction or a model, and fills in the rest of both. See imported.h.
struct wf_compiler;
struct wf_imported;
typedef void wf_import_loader(struct wf_compiler *, struct wf_imported *, wf_import *);

typedef struct wf_lang_options {
    const char *const *include_folders; // -I
    int include_count;
    const char *const *defines; // -D: "NAME" or "NAME=VALUE"
    int define_count;
    const char *const *sources; // the paths of further translation units
    int source_count;
    const char *function; // NULL, or one to call in place of event(): see wrapper.c
    const char *point;    // NULL, or "X,Y,...": the samples of every event
    wf_text *errors;      // NULL, or takes them all in full, which a wf_error has no room for
    const wf_import_file_name *imports; // --correction and --model
    int import_count;
    wf_import_loader *load_import;
    // For the engine's own kernels, which may reach memory directly: where their includes are
    // embedded. Those count in the fingerprint, as a user's do.
    const char *own_folder;
} wf_lang_options;

// `name` is the kernel's path, or any label: messages show it, and "quoted" includes are looked
// for beside it. `options` may be NULL. A kernel at fault is WF_ECOMPILE, with each error's source
// line and a caret. The caller frees *out with wf_module_free; it does not refer to the arguments.
wf_status wf_lang_compile(const char *name, const char *text, size_t size,
                          const wf_lang_options *options, wf_module **out, wf_error *err);

#endif
