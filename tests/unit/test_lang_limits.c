// test_lang_limits.c: a kernel that is huge, endless or mangled compiles or is refused, and no
// more.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "front/c/lang.h"
#include "support/support.h"

// Returns the status, after making sure that whatever compiled is sound.
static wf_status compile(const char *name, const wf_text *text, wf_error *err) {
    wf_module *module = NULL;
    assert_false(text->failed);
    wf_status status = wf_lang_compile(name, text->data, text->size, NULL, &module, err);
    if (status) return status;
    if (wf_module_verify(module, "parsing", err)) fail_msg("%s in:\n%s", err->message, text->data);
    wf_module_free(module);
    return WF_OK;
}

// A NULL message means that the kernel compiles. Releases the text.
static void expect(wf_text *text, const char *message) {
    wf_error err = {""};
    wf_status status = compile("k.wf", text, &err);
    if (message ? status != WF_ECOMPILE || !strstr(err.message, message) : status != WF_OK)
        fail_msg("wanted \"%s\" for %.80s, got: %s", message ? message : "", text->data,
                 err.message);
    wf_text_release(text);
}

static void repeat(wf_text *text, const char *piece, int times) {
    while (times--) wf_text_put(text, piece);
}

#define BODY "output sum s; void event(void) { int x, a[1]; "

static void test_deep_nesting(void **state) {
    (void)state;
    static const struct {
        const char *before, *open, *middle, *close, *after;
    } nests[] = {{BODY "x = ", "(", "1", ")", "; }"},
                 {BODY "x = ", "- ", "1", "", "; }"},
                 {BODY "x = ", "(int)", "1", "", "; }"},
                 {BODY "x = ", "a[", "0", "]", "; }"},
                 {BODY "x = ", "abs(", "0", ")", "; }"},
                 {BODY "x = ", "x ? 1 : ", "0", "", "; }"},
                 {BODY, "x = ", "1", "", "; }"},
                 {BODY, "{", "", "}", "}"},
                 {BODY, "while (x) ", ";", "", "}"},
                 {BODY, "if (x) x++; else ", ";", "", "}"},
                 {BODY, "switch (x) case 0: ", ";", "", "}"},
                 {BODY "int y = ", "{", "1", "}", "; }"},
                 {BODY "int ", "(", "y", ")", "; }"},
                 {BODY, "struct { ", "int y;", "} z;", "}"},
                 {"#if ", "(", "1", ")", "\n#endif\n" BODY "}"},
                 {"#define F(x) x\n" BODY, "F(", "x", ")", "; }"}};
    for (size_t i = 0; i < WF_COUNT_OF(nests); i++) {
        for (int depth = 60; depth < 10000; depth *= 20) {
            wf_text text = {0};
            wf_text_put(&text, nests[i].before);
            repeat(&text, nests[i].open, depth);
            wf_text_put(&text, nests[i].middle);
            repeat(&text, nests[i].close, depth);
            wf_text_put(&text, nests[i].after);
            expect(&text, depth == 60 ? NULL : " nested ");
        }
    }
}

static void test_long_flat_code_compiles(void **state) {
    (void)state;
    wf_text text = {0};
    wf_text_put(&text, "const float t[] = {");
    repeat(&text, "-1.5, ", 50000);
    wf_text_put(&text, "};" BODY "x = t[x]");
    repeat(&text, " + x", 10000);
    repeat(&text, " || a[x]", 2000);
    wf_text_put(&text, "; switch (x) {");
    for (int i = 0; i < 2000; i++) wf_text_printf(&text, "case %d: x++;", i);
    wf_text_put(&text, "}");
    repeat(&text, "if (x) x++; else ", 500);
    wf_text_put(&text, "; }");
    expect(&text, NULL);
}

static void test_macros_that_explode(void **state) {
    (void)state;
    static const char *const seeds[] = {"x;", ""};
    wf_text text = {0};
    for (size_t seed = 0; seed < WF_COUNT_OF(seeds); seed++) {
        wf_text_printf(&text, "#define M0 %s\n", seeds[seed]);
        for (int i = 0; i < 60; i++) wf_text_printf(&text, "#define M%d M%d M%d\n", i + 1, i, i);
        wf_text_put(&text, BODY "M60 }");
        expect(&text, "macros expand to more than");
    }
    wf_text_put(&text, "#define JOIN(x) x##x\n#define J(x) JOIN(x)\n");
    repeat(&text, "J(", 60);
    wf_text_put(&text, "x");
    repeat(&text, ")", 60);
    expect(&text, "macros expand to more than");
}

static void test_long_chains_of_calls(void **state) {
    (void)state;
    for (int length = 200; length <= 2000; length *= 10) {
        wf_text text = {0};
        wf_text_put(&text, "void f0(void) {}\n");
        for (int i = 0; i < length; i++)
            wf_text_printf(&text, "void f%d(void) { f%d(); }\n", i + 1, i);
        wf_text_printf(&text, "void event(void) { f%d(); }", length);
        expect(&text, length == 200 ? NULL : "nested more than 1024 deep");
    }
}

static void test_copies_that_multiply(void **state) {
    (void)state;
    wf_text text = {0};
    wf_text_put(&text, "#define P int a[], int b[], int c[], int d[]\n");
    wf_text_put(&text, "void f0(P) {}\n");
    for (int i = 0; i < 60; i++)
        wf_text_printf(&text, "void f%d(P) { int e[%d]; f%d(b, c, d, e); f%d(a, b, c, d); }\n",
                       i + 1, i + 1, i, i);
    wf_text_put(&text, "void event(void) { int a[1]; f60(a, a, a, a); }");
    expect(&text, "for each list or function that it is given");
}

static void test_sizes(void **state) {
    (void)state;
    wf_text text = {0};
    wf_text_put(&text, "int f(void) { for (;;) {} } void event(void) { static int n = f(); }");
    expect(&text, "takes too long to compute");
    wf_text_put(&text, "typedef struct { int a, b; } s0;");
    for (int i = 0; i < 60; i++)
        wf_text_printf(&text, "typedef struct { s%d a, b; } s%d;", i, i + 1);
    wf_text_put(&text, "void event(void) { s60 s; }");
    expect(&text, "a struct has at most");
    wf_text_put(&text, "const char a[] = {[1L << 32] = 1}; void event(void) { a; }");
    expect(&text, "this index is outside");
    wf_text_put(&text, "typedef int t[1][1][1][1][1][1][1]; void event(void) { t a; }");
    expect(&text, "at most 6 dimensions");
    repeat(&text, "                                                                ", 1 << 18);
    expect(&text, "exceed 16 MiB");
    repeat(&text, ";;;;;;;;;;;;;;;;", 1 << 17);
    expect(&text, "tokens");
}

static void test_a_file_that_includes_itself(void **state) {
    (void)state;
    char path[] = "/tmp/warpfold-include-XXXXXX";
    int descriptor = mkstemp(path);
    assert_true(descriptor >= 0 && dprintf(descriptor, "#include __FILE__\n") > 0);
    close(descriptor);
    wf_text text = {0};
    wf_text_printf(&text, "#include \"%s\"\n", path);
    expect(&text, "includes are nested more than 64 deep");
    unlink(path);
}

static size_t random_below(uint64_t *seed, size_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

// A word, or else one other character.
static size_t word_size(const char *at) {
    size_t size = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return size ? size : 1;
}

static size_t random_word(uint64_t *seed, const wf_text *text, size_t from, size_t span) {
    size_t wanted = from + random_below(seed, span), at = 0;
    while (at < text->size && (at < wanted || strchr(" \n", text->data[at])))
        at += word_size(text->data + at);
    return at < text->size ? at : 0;
}

// Each mutant has one word replaced by one from nearby.
static void test_mutants(void **state) {
    (void)state;
    static const char *const programs[] = {"tests/language/aggregates", "tests/language/control",
                                           "tests/language/macros",     "tests/language/numbers",
                                           "tests/language/pointers",   "examples/dimuon"};
    const char *asked = getenv("WARPFOLD_MUTANTS");
    long rounds = asked ? strtol(asked, NULL, 10) : 150, compiled = 0, refused = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < WF_COUNT_OF(programs); i++) {
        wf_text path = {0}, original = {0};
        wf_error err;
        wf_text_printf(&path, "%s/%s.wf", WF_SOURCE_DIR, programs[i]);
        assert_int_equal(wf_file_read(path.data, 1 << 20, &original, &err), WF_OK);
        assert_int_equal(compile(path.data, &original, &err), WF_OK);
        for (long round = 0; round < rounds; round++) {
            size_t at = random_word(&seed, &original, 0, original.size);
            size_t donor = random_word(&seed, &original, at > 200 ? at - 200 : 0, 300);
            wf_text mutant = {0};
            wf_text_printf(&mutant, "%.*s %.*s %s", (int)at, original.data,
                           (int)word_size(original.data + donor), original.data + donor,
                           original.data + at + word_size(original.data + at));
            wf_status status = compile(path.data, &mutant, &err);
            assert_true(status == WF_OK || status == WF_ECOMPILE);
            *(status ? &refused : &compiled) += 1;
            wf_text_release(&mutant);
        }
        wf_text_release(&path);
        wf_text_release(&original);
    }
    assert_true(compiled > rounds / 2 && refused > rounds);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_deep_nesting),
                                       cmocka_unit_test(test_long_flat_code_compiles),
                                       cmocka_unit_test(test_macros_that_explode),
                                       cmocka_unit_test(test_long_chains_of_calls),
                                       cmocka_unit_test(test_copies_that_multiply),
                                       cmocka_unit_test(test_sizes),
                                       cmocka_unit_test(test_a_file_that_includes_itself),
                                       cmocka_unit_test(test_mutants)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
