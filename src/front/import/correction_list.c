// correction_list.c: lists a file's corrections: in words, as declarations, or as JSON.
#include <stdlib.h>
#include <string.h>

#include "base/json_write.h"
#include "base/unicode.h"
#include "front/import/correction.h"
#include "front/import/describe.h"

static const char *const type_names[] = {"real", "int", "string"};

// NULL, with the cause in the file's error, if it is flawed or not supported.
static const wf_correction *try_to_read(wf_import_file *file, const char *name) {
    jmp_buf failure, *outer = file->arena->on_failure;
    const wf_correction *volatile correction = NULL;
    file->arena->on_failure = &failure;
    if (!setjmp(failure)) correction = wf_correction_read(file, name);
    file->arena->on_failure = outer;
    if (!correction && *file->status != WF_EDATA) longjmp(*outer, 1);
    *file->status = WF_OK;
    file->part = NULL;
    return correction;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// The strings that any category has for an input.
static const char **choices_of(wf_arena *arena, const wf_correction *correction, int32_t input,
                               size_t *count) {
    const char **names = NULL;
    size_t total = 0;
    for (int32_t i = 0; i < correction->nodes_size; i++) {
        const wf_node *node = &correction->nodes[i];
        if (node->kind != WF_NODE_NAMES || node->input != input) continue;
        const char *name = correction->text + node->text;
        for (int32_t k = 0; k < node->count; k++, name += strlen(name) + 1)
            WF_PUSH(arena, names, total, name);
    }
    if (total) qsort(names, total, sizeof *names, by_name);
    *count = 0;
    for (size_t i = 0; i < total; i++)
        if (!i || strcmp(names[i], names[*count - 1]) != 0) names[(*count)++] = names[i];
    return names;
}

static void put_declaration(const wf_correction *correction, wf_text *out) {
    static const char *const types[] = {"double ", "int64_t ", "const char *"};
    wf_text_put(out, "correction double ");
    bool is_own_name = wf_put_identifier(out, correction->text);
    wf_text_put(out, correction->inputs_size ? "(" : "(void");
    for (int32_t i = 0; i < correction->inputs_size; i++) {
        wf_text_printf(out, "%s%s", i ? ", " : "", types[correction->inputs[i].kind]);
        wf_put_identifier(out, correction->text + correction->inputs[i].name);
    }
    wf_text_put(out, ")");
    if (!is_own_name) wf_put_from(out, correction->text);
    wf_text_put(out, ";\n");
}

static void put_in_words(wf_arena *arena, const wf_correction *correction, const char *description,
                         wf_text *out) {
    wf_text_put_harmless(out, correction->text);
    if (description && *description) {
        wf_text_put(out, ": ");
        wf_text_put_harmless(out, description);
    }
    for (int32_t i = 0; i < correction->inputs_size; i++) {
        size_t count;
        const char **names = choices_of(arena, correction, i, &count);
        wf_text_printf(out, "\n  %-7s", type_names[correction->inputs[i].kind]);
        wf_text_put_harmless(out, correction->text + correction->inputs[i].name);
        for (size_t k = 0; k < count; k++) {
            wf_text_put(out, k ? ", " : ": ");
            wf_text_put_harmless(out, names[k]);
        }
    }
    wf_text_put(out, "\n");
}

static void put_inputs_as_json(wf_arena *arena, const wf_correction *correction, wf_text *out) {
    wf_json_begin_list(out, "inputs");
    for (int32_t i = 0; i < correction->inputs_size; i++) {
        size_t count;
        const char **names = choices_of(arena, correction, i, &count);
        wf_json_begin(out, NULL);
        wf_json_put_string(out, "name", correction->text + correction->inputs[i].name);
        wf_json_put_string(out, "type", type_names[correction->inputs[i].kind]);
        wf_json_key(out, "choices");
        wf_json_strings(out, names, count);
        wf_json_end(out);
    }
    wf_json_end_list(out);
}

static void put_correction(wf_import_file *file, const char *name, unsigned flags, wf_text *out) {
    const char *description =
        wf_json_text(wf_json_get(wf_correction_entry(file, name), "description"));
    const wf_correction *correction = try_to_read(file, name);
    if (flags & WF_AS_JSON) {
        wf_json_begin(out, NULL);
        wf_json_put_string(out, "name", name);
        wf_json_put_string(out, "description", description);
        wf_json_put_string(out, "refused", correction ? NULL : file->err->message);
        if (correction) put_inputs_as_json(file->arena, correction, out);
        wf_json_end(out);
    } else if (!correction) {
        wf_text_printf(out, "%s%s.\n", flags & WF_AS_INPUTS ? "// " : "", file->err->message);
    } else if (flags & WF_AS_INPUTS) {
        put_declaration(correction, out);
    } else {
        put_in_words(file->arena, correction, description, out);
    }
}

void wf_describe_corrections(wf_import_file *file, unsigned flags, wf_text *out) {
    int count;
    const char **names = wf_correction_names(file, &count);
    if (flags & WF_AS_JSON) {
        wf_text_put(out, "{");
        wf_json_put_string(out, "format", "correctionlib");
        wf_json_put_string(out, "hash", file->hash);
        wf_json_begin_list(out, "corrections");
    }
    for (int i = 0; i < count; i++) put_correction(file, names[i], flags, out);
    if (flags & WF_AS_JSON) wf_text_put(out, "]}\n");
}
