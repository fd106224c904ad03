// test_declare.c: the lines that `ls --declare` prints must compile, and name the right columns.
#include <ctype.h>
#include <glob.h>
#include <string.h>

#include "base/embedded.h"
#include "front/c/lang.h"
#include "source/declare.h"
#include "support/sources.h"

// Appends an event function that needs the built-ins. The caller frees the module.
static wf_module *compile(wf_text *text) {
    wf_text_put(text, "output count fills_of_the_test;\n"
                      "void event(void) { uint8_t a[2]; bool b = true; "
                      "if (b && len(a) == 2) fill(fills_of_the_test); }\n");
    wf_module *module;
    wf_error err;
    assert_succeeds(wf_lang_compile("declared", text->data, text->size, NULL, &module, &err), &err);
    return module;
}

static wf_text declare_floats(const char *const *names, int count) {
    wf_arena arena = {0};
    wf_stored_column *columns = WF_NEW(&arena, wf_stored_column, (size_t)count);
    for (int i = 0; i < count; i++)
        columns[i] = (wf_stored_column){names[i], .file_type = "float", .shape.type = WF_F32};
    wf_text text = {0};
    wf_declare_columns(&(wf_catalog){.columns = columns, .column_count = count}, &arena, &text);
    wf_arena_release(&arena);
    return text;
}

static void assert_each_is_declared(const char *const *names, int count) {
    wf_text text = declare_floats(names, count);
    wf_module *module = compile(&text);
    assert_int_equal(module->input_count, count);
    for (int i = 0; i < count; i++) assert_string_equal(module->inputs[i].columns[0], names[i]);
    wf_module_free(module);
    wf_text_release(&text);
}

static void awkward_names_get_readable_ones(void **state) {
    (void)state;
    const char *names[] = {"a.b",   "a_b",     "a b",   "int",      "2nd", "E (GeV)", "\u03b7",
                           "event", "\"q\"\\", "\0331", "__LINE__", "",    "a_b",     "caf\xe9"};
    wf_text text = declare_floats(names, WF_COUNT_OF(names));
    assert_string_equal(text.data,
                        "input float a_b_2 from \"a.b\";\n"
                        "input float a_b;\n"
                        "input float a_b_3 from \"a b\";\n"
                        "input float int_ from \"int\";\n"
                        "input float _2nd from \"2nd\";\n"
                        "input float E_GeV from \"E (GeV)\";\n"
                        "input float column_7 from \"\u03b7\";\n"
                        "input float event;\n"
                        "input float q from \"\\\"q\\\"\\\\\";\n"
                        "input float _1 from \"\\0331\";\n"
                        "input float LINE from \"__LINE__\";\n"
                        "input float column_12 from \"\";\n"
                        "// a_b (float) cannot be read: an earlier column has the same name.\n"
                        "// caf\\xe9 (float) cannot be read: its name is not UTF-8 text.\n");
    wf_module_free(compile(&text));
    wf_text_release(&text);
    assert_each_is_declared(names, WF_COUNT_OF(names) - 2);
}

static void shapes_beyond_the_language_become_comments(void **state) {
    (void)state;
    const wf_stored_column columns[] = {
        {"widest", .file_type = "u1", .shape = {WF_U8, true, 2, .extents = {1024, 1024}}},
        {"wider", .file_type = "u1", .shape = {WF_U8, false, 2, .extents = {1024, 1025}}},
        {"deepest", .file_type = "u1", .shape = {WF_U8, false, 6, .extents = {1, 1, 1, 1, 1, 2}}},
        {"deeper", .file_type = "u1", .shape = {WF_U8, true, 6, .extents = {1, 1, 1, 1, 1, 2}}}};
    wf_arena arena = {0};
    wf_text text = {0};
    wf_declare_columns(&(wf_catalog){.columns = columns, .column_count = 4}, &arena, &text);
    assert_string_equal(
        text.data, "input uint8_t widest[][1024][1024];\n"
                   "// wider (u1) cannot be read: it is too large for an input.\n"
                   "input uint8_t deepest[1][1][1][1][1][2];\n"
                   "// deeper (u1) cannot be read: it has too many dimensions for an input.\n");
    wf_module_free(compile(&text));
    wf_text_release(&text);
    wf_arena_release(&arena);
}

// Every word of the standard library, comments too: its types, macros, functions and keywords.
static void no_word_of_the_language_is_a_trap(void **state) {
    (void)state;
    static const char *const words[] = {"input",   "param", "table", "output",   "from", "grid",
                                        "defined", "goto",  "union", "_Generic", "fill", "len"};
    wf_arena arena = {0};
    const char **names = NULL;
    int count = 0;
    for (size_t i = 0; i < WF_COUNT_OF(words); i++) WF_PUSH(&arena, names, count, words[i]);
    for (const wf_embedded *file = wf_embedded_files; file->path; file++) {
        if (strncmp(file->path, "stdlib/", 7) != 0) continue;
        for (const char *at = file->text; *at;) {
            size_t size = 0;
            while (isalnum((unsigned char)at[size]) || at[size] == '_') size++;
            bool known = size == 0 || isdigit((unsigned char)*at);
            for (int i = 0; i < count && !known; i++)
                known = strncmp(names[i], at, size) == 0 && !names[i][size];
            if (!known) WF_PUSH(&arena, names, count, wf_arena_copy(&arena, at, size));
            at += size ? size : 1;
        }
    }
    assert_true(count > 1000);
    assert_each_is_declared(names, count);
    wf_arena_release(&arena);
}

// Returns the number of inputs, or -1 if the file needs --tree or cannot be read at all.
static int bind_declarations(const char *path, const char *tree) {
    wf_text text = {0};
    wf_error err;
    if (wf_source_declare(path, NULL, NULL, tree, &text, &err)) {
        assert_true(strstr(err.message, "--tree") || strstr(err.message, "before RNTuple 1.0"));
        return -1;
    }
    wf_module *module = compile(&text);
    int count = module->input_count;
    wf_source_request request = {.inputs = module->inputs,
                                 .input_count = count,
                                 .paths = &path,
                                 .path_count = 1,
                                 .tree = tree};
    wf_source *source;
    assert_succeeds(wf_source_open(&request, &source, &err), &err);
    wf_source_close(source);
    wf_module_free(module);
    wf_text_release(&text);
    return count;
}

static void declarations_bind_to_their_file(void **state) {
    (void)state;
    assert_int_equal(bind_declarations(FIXTURE("trees.root"), "first"), 2);
    assert_int_equal(bind_declarations(FIXTURE("trees.root"), NULL), -1);
    assert_int_equal(bind_declarations(FIXTURE("fortran.npy"), NULL), 1);
    assert_int_equal(bind_declarations(FIXTURE("records.npy"), NULL), 5);
    assert_true(bind_declarations(FIXTURE("layouts.root"), "ragged") > 16);
}

static void so_do_those_of_experiments_files(void **state) {
    (void)state;
    assert_true(bind_declarations(shared_data("root/PHYSLITE_example.root"), "CollectionTree") >
                400);
    wf_text pattern = {0};
    wf_text_printf(&pattern, "%s/*.root", shared_data("root"));
    glob_t files;
    assert_int_equal(glob(pattern.data, 0, NULL, &files), 0);
    size_t bound = 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        bound += bind_declarations(files.gl_pathv[i], NULL) >= 0;
    assert_true(bound >= 35);
    globfree(&files);
    wf_text_release(&pattern);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_names_get_readable_ones),
        cmocka_unit_test(shapes_beyond_the_language_become_comments),
        cmocka_unit_test(no_word_of_the_language_is_a_trap),
        cmocka_unit_test(declarations_bind_to_their_file),
        cmocka_unit_test(so_do_those_of_experiments_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
