// lang.c: runs the stages of the front end in order, and cleans up after them.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "front/c/imported.h"
#include "front/c/sample.h"

// Spacing, comments, file names and macros that are never used do not count. Nor does the
// library's text: the arithmetic revision stands for that, so that checkpoints outlast a release.
static void take_fingerprint(wf_compiler *c) {
    size_t count = 0;
    for (int i = 0; i < c->unit_count; i++) count += c->units[i].count;
    uint64_t *hashes = WF_NEW(&c->arena, uint64_t, count);
    count = 0;
    for (const wf_tokens *unit = c->units; unit < c->units + c->unit_count; unit++)
        for (const wf_token *t = unit->items + 1; t < unit->items + unit->count; t++)
            if (!wf_is_library_token(t)) hashes[count++] = t->name->hash;
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(hashes, count * sizeof *hashes));
    memcpy(c->module->fingerprint, digest.digest, sizeof c->module->fingerprint);
}

static void compile(wf_compiler *c, const char *name, const char *text, size_t size) {
    c->module->name = wf_arena_copy(&c->module->arena, name, strlen(name));
    c->frame = WF_NEW(&c->arena, wf_function_frame, 1);
    wf_names_start(c);
    const wf_token *builtins = wf_preprocess_builtins(c);
    wf_preprocess_units(c, &(wf_source_file){c->module->name, text, size, .library = false});
    take_fingerprint(c);

    wf_declare_intrinsics(c);
    wf_parse_unit(c, builtins);
    for (; c->frame->unit < c->unit_count; c->frame->unit++)
        wf_parse_unit(c, c->units[c->frame->unit].items + 1);
    c->frame->unit = 0;
    c->frame->level = LEVEL_USER;
    wf_finish_imports(c);
    if (c->options->function) {
        wf_wrap_function(c, c->options->function);
    } else {
        wf_add_sampler(c);
    }
    wf_link(c);
    if (c->options->function) wf_drop_uncalled_imports(c);
    c->module->draws = wf_draws_own_numbers(&c->arena, c->module);
}

static wf_status try_to_compile(wf_compiler *c, const char *name, const char *text, size_t size) {
    // A failed allocation jumps here too, with no status and no error.
    if (setjmp(c->failure))
        return c->status        ? c->status
               : c->error_count ? wf_list_errors(c)
                                : wf_out_of_memory(c->err);
    compile(c, name, text, size);
    return WF_OK;
}

wf_status wf_lang_compile(const char *name, const char *text, size_t size,
                          const wf_lang_options *options, wf_module **out, wf_error *err) {
    static const wf_lang_options defaults = {0};
    wf_module *module = calloc(1, sizeof *module);
    if (!module) return wf_out_of_memory(err);
    wf_compiler c = {module, .options = options ? options : &defaults, .err = err,
                     .b.module = module};
    c.arena.on_failure = module->arena.on_failure = &c.failure;
    wf_status status = try_to_compile(&c, name, text, size);
    module->arena.on_failure = NULL;
    free(c.builtins.items);
    for (int i = 0; i < c.unit_count; i++) free(c.units[i].items);
    free(c.sampler.items);
    free(c.wrapper.items);
    wf_arena_release(&c.arena);
    if (status)
        wf_module_free(module);
    else
        *out = module;
    return status;
}
