// test_lang_module.c: what the front end tells later stages, besides what the code computes.
#include <string.h>

#include "front/c/lang.h"
#include "support/support.h"

static wf_module *compile(const char *text) {
    wf_module *module = NULL;
    wf_error err;
    if (wf_lang_compile("k.wf", text, strlen(text), NULL, &module, &err) ||
        wf_module_verify(module, "parsing", &err))
        fail_msg("%s", err.message);
    return module;
}

typedef struct census {
    int ops[WF_OP_TOTAL], functions;
    int32_t size; // of the array named "sized"
    int degree;
    bool growing;
} census;

static void count_block(const wf_block *block, census *found) {
    WF_EACH (inst, block) {
        found->ops[inst->op]++;
        count_block(&inst->body, found);
        count_block(&inst->otherwise, found);
        if (inst->op != WF_OP_DECLARE || strncmp(inst->var->name, "sized", 5) != 0) continue;
        found->size = inst->var->size;
        found->degree = inst->var->degree;
        assert_int_equal(inst->arg_count, found->degree > 0);
    }
}

static census census_of(const char *declarations, const char *statements) {
    wf_text text = {0};
    wf_text_printf(
        &text, "input float pt[], eta[]; input int n; output sum s; %s\nvoid event(void) { %s }",
        declarations, statements);
    wf_module *module = compile(text.data);
    wf_text_release(&text);
    census found = {.growing = module->growing_arrays};
    jmp_buf failure;
    wf_arena arena = {.on_failure = &failure};
    if (setjmp(failure)) fail_msg("out of memory");
    wf_function **functions = wf_reachable(&arena, module, module->event, &found.functions);
    for (int i = 0; i < found.functions; i++) count_block(&functions[i]->body, &found);
    wf_arena_release(&arena);
    wf_module_free(module);
    return found;
}

static void test_declarations(void **state) {
    (void)state;
    wf_module *module = compile(
        "input uint8_t a, b[2][3] = {1, 2}, c[][2] from \"x\", \"y\" \"z\" = {1, 2, 3}, d[] = {};"
        "param float p = 0.1, q[4]; table short t[][5] = {};"
        "output rows r(bool ok, double cov[2][2]); output sum unfilled, whole, mixed;"
        "output weighted mean m(logarithmic(1e2, 1, 10, \"p\" \"T\"));"
        "void never(void) { fill(whole, 0.5); }"
        "void event(void) { float v[2][2]; fill(r, 2.5, v); fill(whole, a); fill(mixed, p); "
        "fill(mixed, a); }");
    const wf_input *in = module->inputs;
    assert_int_equal(module->input_count, 4);
    assert_true(in[0].shape.type == WF_U8 && !in[0].optional && !strcmp(in[0].columns[0], "a"));
    assert_true(in[1].optional && !in[1].shape.open && wf_shape_width(&in[1].shape) == 6);
    assert_memory_equal(in[1].fallback, "\1\2\0\0\0\0", 6);
    assert_true(in[2].shape.open && in[2].column_count == 2 && in[2].fallback_length == 2);
    assert_string_equal(in[2].columns[1], "yz");
    assert_memory_equal(in[2].fallback, "\1\2\3\0", 4);
    assert_true(in[3].optional && !in[3].fallback_length);
    assert_true(*(const float *)module->params[0].initial == 0.1f && !module->params[1].initial);
    assert_true(module->tables[0].optional && module->tables[0].shape.extents[0] == 5);

    const wf_output *out = module->outputs;
    assert_true(out[0].field_count == 2 && out[0].fields[1].shape.rank == 2);
    assert_true(!out[1].integer && out[2].integer && !out[3].integer);
    assert_true(out[4].weighted && out[4].axes[0].bins == 100);
    assert_string_equal(out[4].axes[0].label, "pT");
    wf_module_free(module);
}

static bool same_fingerprint(const char *a, const char *b) {
    wf_module *first = compile(a), *second = compile(b);
    bool same = !memcmp(first->fingerprint, second->fingerprint, sizeof first->fingerprint);
    wf_module_free(first);
    wf_module_free(second);
    return same;
}

static void test_the_fingerprint_follows_the_tokens(void **state) {
    (void)state;
    const char *plain = "void event(void) { int x = 1; }";
    assert_true(same_fingerprint(plain, "\xef\xbb\xbf#define ONE \\\r\n1\r\nvoid "
                                        "event(void)\r\n{\r\n\tint\xc2\xa0x=ONE; // one\r\n}\r\n"));
    assert_true(same_fingerprint(plain, "// old line ends\rvoid event(void) { int x = 1; }"));
    assert_true(same_fingerprint(plain, "#include <physics.wf>\nvoid event(void) { int x = 1; }"));
    assert_false(same_fingerprint(plain, "void event(void) { int x = 2; }"));
}

static void test_growing_arrays(void **state) {
    (void)state;
    static const struct {
        const char *declarations, *statements;
        int size, degree;
    } cases[] = {{"", "double sized[len(pt)];", 1, 1},
                 {"", "int k = len(pt); double sized[2 * k + 1][3];", 9, 1},
                 {"", "size_t k = len(pt); double sized[k * (k - 1) / 2];", 1, 2},
                 {"", "struct { double v[4]; } sized[len(pt) * len(eta)];", 4, 2},
                 {"void f(const float x[]) { float sized[len(x)]; }", "f(&pt[n]);", 1, 1},
                 {"void f(int k) { float sized[k]; }", "f(3); f(7);", 7, 0},
                 {"void f(int k) { float sized[k]; }", "f(3); f(len(pt));", 3, 1}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        census found = census_of(cases[i].declarations, cases[i].statements);
        assert_int_equal(found.size, cases[i].size);
        assert_int_equal(found.degree, cases[i].degree);
        assert_int_equal(found.growing, cases[i].degree > 0);
    }
}

static void test_a_function_is_copied_only_where_it_must_be(void **state) {
    (void)state;
    const char *first = "float first(const float x[]) { return x[0]; }";
    assert_int_equal(census_of(first, "first(pt); first(pt); first(eta);").functions, 3);
    assert_int_equal(census_of(first, "float a[4], b[4]; first(a); first(b);").functions, 2);
    assert_int_equal(
        census_of(first, "float a[4], b[9]; first(&a[1]); first(&a[2]); first(&b[n]);").functions,
        3);
}

static void test_a_branch_only_guards_what_could_be_noticed(void **state) {
    (void)state;
    census plain = census_of("", "int k; if (n > 1 && n < 5 || !k) fill(s, n ? k / 2 : 3);");
    assert_true(plain.ops[WF_OP_IF] == 1 && plain.ops[WF_OP_SELECT] == 1 &&
                !plain.ops[WF_OP_CONVERT]);
    static const char *const guarded[] = {"n && pt[0];", "n ? 1 / n : 0;", "int k; n || k++;",
                                          "double x; n ? (int)x : 0;"};
    for (size_t i = 0; i < WF_COUNT_OF(guarded); i++)
        assert_int_equal(census_of("", guarded[i]).ops[WF_OP_IF], 1);
}

static void test_a_local_table_of_constants_is_not_built_for_each_event(void **state) {
    (void)state;
    census found = census_of("", "const double c[] = {1, 2.0 / 3, -4}; fill(s, c[n]);");
    assert_true(!found.ops[WF_OP_STORE] && !found.ops[WF_OP_DECLARE] &&
                found.ops[WF_OP_CHECK_INDEX] == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_declarations),
        cmocka_unit_test(test_the_fingerprint_follows_the_tokens),
        cmocka_unit_test(test_growing_arrays),
        cmocka_unit_test(test_a_function_is_copied_only_where_it_must_be),
        cmocka_unit_test(test_a_branch_only_guards_what_could_be_noticed),
        cmocka_unit_test(test_a_local_table_of_constants_is_not_built_for_each_event)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
