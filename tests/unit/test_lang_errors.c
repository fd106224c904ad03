// test_lang_errors.c: each mistake in a kernel gets one message that says what to write.
#include <stdio.h>
#include <string.h>

#include "front/c/lang.h"
#include "support/support.h"

typedef struct mistake {
    const char *text, *message;
} mistake;

static wf_error error_of(const char *text, size_t size) {
    wf_module *module = NULL;
    wf_error err = {""};
    wf_status status = wf_lang_compile("k.wf", text, size, NULL, &module, &err);
    if (status != WF_ECOMPILE) snprintf(err.message, sizeof err.message, "status %d", status);
    wf_module_free(module);
    return err;
}

static void expect_all(const char *before, const mistake *mistakes, size_t count,
                       const char *after) {
    int wrong = 0;
    for (const mistake *m = mistakes; m < mistakes + count; m++) {
        wf_text text = {0};
        wf_text_printf(&text, "%s%s%s", before, m->text, after);
        wf_error err = error_of(text.data, text.size);
        wf_text_release(&text);
        if (strstr(err.message, m->message)) continue;
        print_error("wanted \"%s\" in:\n%s\n", m->message, err.message);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

// clang-format off
static const mistake in_directives[] = {
    {"#include <phisics.wf>", "cannot find 'phisics.wf'; did you mean 'physics.wf'?"},
    {"#include <cmath>", "did you mean 'math.h'?"},
    {"#include \"absent/own.h\"", "name its folder with -I"},
    {"#include <builtin/exp.wf>", "cannot find"},
    {"#include <math.h", "expected \"FILE\" or <FILE>"},
    {"#defne X", "did you mean 'define'?"},
    {"# a comment from Python", "a comment starts with //"},
    {"#error too  few bins", "error: #error too few bins"},
    {"#if 1", "this #if has no #endif"},
    {"#endif", "#endif has no #if"},
    {"#if 0\n#else\n#elif 1\n#endif", "#elif comes after #else"},
    {"#if\n#endif", "expected an expression"},
    {"#if 1 / 0\n#endif", "division by zero"},
    {"#if 1.5\n#endif", "only integers"},
    {"#if defined(\n#endif", "write defined(NAME)"},
    {"#define F(a, a) a", "two parameters named 'a'"},
    {"#define F(a) #b", "'#' must be followed"},
    {"#define F(a) a ##", "'##' needs a token"},
    {"#define F(a, b) a\nF(1)", "macro 'F' takes 2 arguments, not 1"},
    {"#define F(a) a\nF(1", "lack a ')'"},
    {"#define F(a, b) a##b\nF(/, *)", "not one token"},
    {"/* open", "never closed"},
    {"input vector<float> x;", "write x[] for a list"},
    {"const double x = \u2212 1;", "is a typeset character; write -"},
    {"const int x = 1 @ 2;", "stray '@'"},
    {"const char s[] = \"open;", "the closing \" is missing"},
};

// Most are errors only once event() needs what they declare.
#define USED(code) "\n#define USE " code
static const mistake at_file_scope[] = {
    {"int calls = 0;" USED("calls++"), "'calls' would be shared by all events"},
    {"long double x;" USED("x"), "there is no long double; write double"},
    {"union u { int i, *p; };" USED("union u v"), "a union holds numbers, not pointers"},
    {"flaot f(void);" USED("f()"), "unknown type 'flaot'; did you mean 'float'?"},
    {"ouput sum s;", "did you mean 'output'?"},
    {"p4 f(void);" USED("f()"), "add #include <physics.wf>"},
    {"struct s { int x; }; s f(void);" USED("f()"), "write struct or enum before it"},
    {"struct s { int x; } void f(void) {}", "is a ';' missing"},
    {"struct s { int x; struct { int x; }; };" USED("struct s v"), "two members named 'x'"},
    {"struct s { struct s inner; };" USED("struct s v"), "struct s is not defined yet"},
    {"struct s { float x : 3; };" USED("struct s v"), "a bit-field is an integer"},
    {"struct { int x : 3; } v;" USED("&v.x"), "a bit-field has no address"},
    {"input struct { int x : 3; } v;", "'v.x' is a bit-field"},
    {"__attribute__((constructor)) void f(void) {}" USED("1"), "no attribute 'constructor'"},
    {"typedef int t __attribute__((__mode__(TI)));" USED("t x"), "no attribute 'mode'"},
    {"typedef float t __attribute__((vector_size(16)));" USED("t x"), "write an array"},
    {"union { struct __attribute__((packed)) { char c; int i; } s; } u;" USED("u.s.i"), "is packed"},
    {"per_event int *p;" USED("int n; p = &n"), "'p' outlasts the local 'n'"},
    {"per_event *; int *p;" USED("p = 0"), "write `per_event p;` too"},
    {"heap(4);" USED("malloc(sizeof(long))"), "does not fit in `heap(4);`"},
    {"heap(0);" USED("1"), "a heap has 1 to"},
    {"struct s { int x, x; };" USED("struct s v"), "two members named 'x'"},
    {"enum { BIG = 1L << 40 };" USED("BIG"), "must fit in an int"},
    {"const int n = 1; input int n;", "'n' is already declared, at k.wf:1"},
    {"int f(int); double f(int x) { return x; }" USED("f(1)"), "was declared as int (int)"},
    {"void f(void) {} void f(void) {}", "'f' is already declared"},
    {"void f(double &x) {}" USED("f(1)"), "no references"},
    {"int f(int n, ...) { return va_arg(n, int); }" USED("f(1)"), "pass an array"},
    {"int f(int n) { return n ? f(n - 1) : 0; }" USED("f(1)"),
     "'f' calls itself; say how deep"},
    {"void f(void) { g(); } void g(void) { f(); }" USED("f()"), "'f' calls itself through 'g'"},
    {"void f(int a[]) { f(&a[1]); }" USED("int a[9]; f(a)"), "`recursive(8) f;`"},
    {"int f(void) { static const int n = f(); return n; }" USED("f()"), "`recursive(8) f;`"},
    {"int f(void); int g(void) { return f(); }" USED("g()"),
     "'f' has a prototype, but no definition"},
    {"void f(void) { return 1; }" USED("f()"), "'f' is void"},
    {"int f(void) { return; }" USED("f()"), "'f' must return int"},
    {"void f(void) { if (1) { }", "this '{' is never closed"},
    {"param double p = 1; const double q = 2 * p;" USED("q"),
     "uses 'p', which is only known at run time"},
    {"const double u = uniform();" USED("u"), "must be a constant, but it depends on the event"},
    {"const int n = 1 / 0;" USED("n"), "divides an integer by zero"},
    {"const int n = 1e10;" USED("n"), "does not fit its integer type"},
    {"const int a[1] = {1}, n = a[1];" USED("n"), "has an index outside a"},
    {"const int n;" USED("n"), "needs a value"},
    {"_Static_assert(sizeof(int) == 8, \"wide\");", "static assertion failed: wide"},
    {"event_state int x;", "unknown type 'event_state'"},
    {"input pt[];", "'pt' needs a type"},
    {"typedef struct { int n; } s; input s *x;", "an input holds numbers"},
    {"input struct { int a; } x[][];", "a nested list holds numbers"},
    {"input float x[2][];", "only the first dimension"},
    {"input float x from y;", "expected a string"},
    {"param double p[];", "a param needs a fixed size"},
    {"table double t;", "write t[]"},
    {"table double t[] = {1};", "write = {} to make it optional"},
    {"table grid double B[2];", "a [] for each of its axes"},
    {"table grid double B[][2][];", "open dimensions come first"},
    {"table grid B[][];", "as in: table grid double B"},
    {"table double t[]; int f(void) { return len(coordinates(t, 0)); }" USED("f()"),
     "takes a whole grid"},
    {"table grid int B[][]; int f(void) { return len(coordinates(B[0], 0)); }" USED("f()"),
     "a whole grid"},
    {"table grid int B[][]; int f(void) { return len(coordinates(B, 2)); }" USED("f()"),
     "from 0 to 1"},
    {"output rows r(float pt[]); void f(void) { fill(r, 1); }" USED("f()"),
     "an array like float[]"},
    {"output rows r(int p[][2]); void f(void) { int a[2][3]; fill(r, a); }" USED("f()"), "[][2]"},
    {"void f(void) { first(1, 1); }" USED("f()"), "first() takes a list or an array"},
    {"output rows r(int n, int n);", "two fields named 'n'"},
    {"output histgram h;", "did you mean 'histogram'?"},
    {"output double x;", "write count, sum, mean"},
    {"output weighted sum s;", "only a histogram or a mean"},
    {"output histogram h;", "a histogram needs an axis"},
    {"output count n(integer(0, 2));", "declare a histogram"},
    {"output sum s[3];", "add an axis"},
    {"output histogram h(100, 0, 1);", "write regular(bins, lo, hi)"},
    {"output histogram h(reglar(9, 0, 1));", "did you mean 'regular'?"},
    {"output histogram h(regular(0, 1));", "write regular(bins, lo, hi)"},
    {"output histogram h(regular(0.5, 1, 10));", "must be a whole number"},
    {"output histogram h(edges(1, 3, 2));", "k.wf:1:20: error: "},
    {"output histogram h(integer(0, 1, \"\xe9\"));", "not UTF-8"},
    {"#define A integer(0, 1)\noutput histogram h(A, A, A, A, A, A, A, A, A);", "at most 8 axes"},
    {"#define A integer(0, 999)\noutput histogram h(A, A, A);", "at most 67108864 bins"},
};

static const char prologue[] =
    "input float pt[]; input int n; param double cut = 1; table double map[][2];\n"
    "output sum total; output histogram h(category(\"all\", \"two muons\"), regular(2, 0, 1));\n"
    "output rows r(int i, float v[3]); typedef struct { double px, py; } pair;\n"
    "void clear(float x[]) { x[0] = 0; } void add(output mean m, double f(double)) {}\n"
    "void event(void) { int i; double x, a[3]; pair p;\n";

static const mistake in_a_body[] = {
    {"x = cutt;", "unknown name 'cutt'; did you mean 'cut'?"},
    {"x = sqr(x);", "unknown function 'sqr'; did you mean 'sqrt'?"},
    {"x = p.pz;", "pair has no member 'pz'; did you mean 'px'?"},
    {"x = DBL_MAX;", "add #include <float.h>"},
    {"x = __bits_of_double(x);", "unknown function"},
    {"doubel y = 0;", "unknown type 'doubel'; did you mean 'double'?"},
    {"x = *(a + x);", "'+' cannot take double * and double"},
    {"void *q = a; x = *q;", "cast it to its real type"},
    {"double *q = a; q = &i;", "expected double *, but this is int *"},
    {"double *q; if (i) { double b[len(pt)]; q = b; } x = *q;", "beyond the life of 'b'"},
    {"double b[2][len(pt)], (*q)[len(pt)] = b; q++;", "is bound once"},
    {"struct { int i; double d; } b; long *q = (long *)&b;", "cannot be seen as int64_t"},
    {"double *q = x;", "take its address with &"},
    {"void *q = malloc(8);", "cast its result here"},
    {"atan2l(1, 2);", "drop the l"},
    {"printf(i);", "printf() needs a format"},
    {"i = gRandom->Rndm();", "call uniform()"},
    {"goto ned; end: ;", "no label 'ned'; did you mean 'end'?"},
    {"goto end; end: ; end: ;", "the label 'end' is already on line"},
    {"goto end; double b[len(pt)]; end: ;", "skips the declaration of 'b'"},
    {"{ double b[len(pt)]; in: ; } goto in;", "skips the declaration of 'b'"},
    {"static int seen; seen++;", "write `per_event seen;`"},
    {"extern double mass; x = mass;", "no file defines it"},
    {"x = 1.0L;", "there is no long double"},
    {"x = abs(x);", "write fabs()"},
    {"x = abs(pt[0]);", "write fabsf()"},
    {"x = x ^ 2;", "write pow(x, y)"},
    {"x = x ** 2;", "write pow(x, y)"},
    {"x = x % 2;", "write fmod(x, y)"},
    {"i = 09;", "a leading 0 makes a number octal"},
    {"i = 1x;", "'1x' is not a valid number"},
    {"i = 18446744073709551616;", "does not fit in 64 bits"},
    {"i = 'ab';", "single quotes hold one character"},
    {"if (pt > 20) return;", "pick an element with [i]"},
    {"i = pt.size();", "len() gives its length"},
    {"x = a[x];", "an index must be an integer"},
    {"x = n[0];", "'n' is int, not an array"},
    {"x = p->px;", "write '.'"},
    {"x = p + 1;", "pick one of its members"},
    {"x = total;", "cannot be read"},
    {"total += x;", "write fill(total, ...)"},
    {"pt[0] = 1;", "'pt' is an input"},
    {"cut++;", "'cut' is a param"},
    {"map[0][1] = 1;", "'map' is a table"},
    {"const int k = n; k = 2;", "'k' is const"},
    {"const double *q = a; q[0] = 2;", "'q' is const"},
    {"clear(pt);", "k.wf:6:1: note: with the arguments of this call"},
    {"clear(a);", "expected float *, but this is double[3]"},
    {"add(total, sin);", "expected output mean, but this is output sum"},
    {"x + 1 = 2;", "'=' needs a variable"},
    {"a = a;", "an array cannot be assigned"},
    {"x = pow(x);", "too few arguments: 'pow' takes 2"},
    {"x = uniform(0, 1);", "too many arguments: 'uniform' takes 0"},
    {"x = cut(1);", "not a function"},
    {"i = len(n);", "len() takes a list or an array"},
    {"i = has(cut);", "has() takes an input or a table"},
    {"i = event_number;", "can only be called"},
    {"fill(x, 1);", "fill() takes an output first"},
    {"fill(total);", "too few arguments: write fill(total, value)"},
    {"fill(h, 0, x, 2);", "write fill(h, category, y), or declare it 'output weighted'"},
    {"fill(h, \"two muon\", x);", "did you mean 'two muons'?"},
    {"fill(h, x, x);", "a category's index must be an integer"},
    {"fill(r, i, map);", "field 'v' needs an array like float[3]"},
    {"double b[n];", "the size of 'b' must be made of len() and constants"},
    {"for (; i < 3; i++) { double b[i]; }", "the size of 'b' must be made of len()"},
    {"int k = 1, *q = &k; memcpy(q, &n, 4); double b[k];", "the size of 'b'"},
    {"double b[(unsigned)(len(pt) - 9) / 100000];", "the size of 'b'"},
    {"double b[len(pt)] = {1};", "set its elements in a loop"},
    {"double b[2.5];", "must be an integer, not double"},
    {"double b[-1];", "must be positive"},
    {"double b[10000000];", "at most 1048576 values"},
    {"auto b = 1.5;", "auto is no type"},
    {"double b = double(i);", "a cast is written (double)x"},
    {"double b = static_cast<double>(i);", "a cast is written (double)x"},
    {"for (const auto &b : pt) x += b;", "no range loops; write for (int i = 0; i < len(list)"},
    {"x = Electron_eta[0];", "'Electron_eta'; a column must be declared as an input"},
    {"if (i and 1) return;", "write && and ||"},
    {"double b = TMath::Pi();", "pi is M_PI"},
    {"Double_t b;", "write C's own type"},
    {"double b[0];", "must be positive"},
    {"double b[];", "'b' needs a size"},
    {"double b[2000][2000];", "an array holds at most"},
    {"double b[2] = {1, 2, 3};", "too many values for double[2]"},
    {"double b[2] = {[2] = 1};", "outside double[2]"},
    {"double b[2] = a;", "go in braces"},
    {"pair q = 1;", "expected pair, but this is int"},
    {"static const int b[1] = {i};", "uses 'i'"},
    {"switch (i) { case 1: case 2 - 1: ; }", "already has this case"},
    {"switch (i) { case n: ; }", "must be a constant"},
    {"switch (i) { case 0: if (x) { case 1: ; } }", "must be directly inside a switch"},
    {"switch (i) { case 0: ; double *q = a; case 1: *q = 0; }", "set up under another case"},
    {"total.Fill(1);", "write fill(total, ...)"},
    {"continue;", "not inside a loop"},
    {"return; y = 1;", "unknown name 'y'"},
    {"output sum s;", "go outside functions"},
    {"long b = (long)a;", "expected a number"},
};

static const mistake in_whole_files[] = {
    {"", "the kernel needs a function void event(void)"},
    {"\nint main(void) { return 0; }", "k.wf:2:5: error: the kernel needs a function void event"},
    {"int event(int n) { return n; }", "write void event(void)"},
    {"\xff\xfev", "save it as UTF-8"},
    {"void f(void) { one; }\nvoid event(void) { other; f(); }", "k.wf:1:16: error: unknown name 'one'"},
    {"#define A \\\r\n 1\r\nvoid event(void) {\r\n  wrong; }", "k.wf:4:3: error"},
    {"void event(void) {\n    int x = 1\n    x++;\n}", "k.wf:2:14: error: expected ';' before 'x'"},
};
// clang-format on

static void test_directives(void **state) {
    (void)state;
    expect_all("", in_directives, WF_COUNT_OF(in_directives), "\nvoid event(void) {}");
}

static void test_file_scope(void **state) {
    (void)state;
    expect_all("", at_file_scope, WF_COUNT_OF(at_file_scope),
               "\n#ifndef USE\n#define USE\n#endif\nvoid event(void) { USE; }");
}

static void test_bodies(void **state) {
    (void)state;
    expect_all(prologue, in_a_body, WF_COUNT_OF(in_a_body), "\n}");
}

static void test_whole_files(void **state) {
    (void)state;
    expect_all("", in_whole_files, WF_COUNT_OF(in_whole_files), "");
    assert_non_null(strstr(error_of("root\0\0\1", 7).message, "k.wf is a binary file"));
}

static void test_the_caret_lies_where_a_macro_is_used(void **state) {
    (void)state;
    const char text[] = "#define HALF(x) (x / tow)\nconst int two = 2;\n"
                        "void event(void) { int y = HALF(4); }\n";
    assert_string_equal(error_of(text, strlen(text)).message,
                        "k.wf:3:28: error: unknown name 'tow'; did you mean 'two'?\n"
                        "    3 | void event(void) { int y = HALF(4); }\n"
                        "      |                            ^~~~");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_directives), cmocka_unit_test(test_file_scope),
        cmocka_unit_test(test_bodies), cmocka_unit_test(test_whole_files),
        cmocka_unit_test(test_the_caret_lies_where_a_macro_is_used)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
