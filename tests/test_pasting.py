"""Pasted C: several source files, all the errors at once, globals, recursion and C's generators."""

import json
import math
import os
import re
import shutil
import subprocess
import sys

import pytest
from kernelgen.devices import ORACLE, Bench, Variant, variant
from kernelgen.kernel import PLAIN_EVENTS, Kernel
from kernelgen.pasted import LeanPastedAuthor, PastedAuthor
from kernelgen.tree import Node

REFERENCE = ("--device", "reference")
SERIAL_OPENCL = {"dialect": "opencl", "serial": True, "warp": 1, "max_block": 256}
SERIAL_OPENCL |= {"shared_bytes": 32768, "sub_groups": False, "wide_atomics": True}


def values(result):
    return {name: output["value"] for name, output in result["outputs"].items()}


FILES = {
    "series.h": "typedef struct { double *c; int order; } series;\ndouble at(series *, double);\n",
    "one.c": """
        #include <math.h>
        #include <physics.wf>
        #include "series.h"
        #define SIZE 2
        static double data[SIZE] = {1, 2};
        series line = {data, SIZE - 1};
        int sign;
        extern double shift;
        static double helper(double x) { return x + data[1]; }
        double one(double x) { sign = x < 0 ? -1 : 1; return helper(x) + shift; }
        int main(int count, char **words) { long double x = strtold(words[1], 0); }
    """,
    "two.c": """
        #include <physics.wf>
        #include "series.h"
        #ifdef SIZE
        #error a macro has left its file
        #endif
        typedef int data;
        int sign;
        static double helper(double x) { return SCALE * x; }
        double at(s, x) series *s; double x; { data n = s->order; return helper(s->c[n] * x); }
        double cbrt(double x) { return -1; }
        double fill(double x) { return x; }
    """,
    "k.wf": """
        #include "series.h"
        extern series line;
        extern int sign;
        per_event sign;
        param double shift = 100;
        output sum s, signs, own;
        static double helper(void) { return 1000; }
        void event(void) {
            fill(s, one(-1) + at(&line, 3) + helper());
            fill(signs, sign), fill(own, cbrt(8));
        }
    """,
}
EXPECTED = {"s": 2 * (101 + 60 + 1000), "signs": -2, "own": -2}


@pytest.fixture
def files(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_each_source_file_has_its_own_names(warpfold, files, device):
    words = ("one.c", "--source", "two.c", "-D", "SCALE=10", "-n", 2, "--device", device)
    assert values(warpfold.run(files / "k.wf", *words)) == EXPECTED


def test_python_takes_source_files_and_lists_all_errors(binary, files):
    if not (binary.parent / "python" / "warpfold" / "_core.abi3.so").exists():
        pytest.skip("this build has no Python package")
    script = f"""if True:
        import pathlib, pickle, pytest, warpfold
        sources = pathlib.Path().glob("*.c")
        kernel = warpfold.Kernel.from_file("k.wf", sources=sources, define={{"SCALE": 10}})
        result = pickle.loads(pickle.dumps(kernel)).run(n=2, device="reference")
        assert {{name: float(result[name]) for name in kernel.outputs}} == {EXPECTED}
        body = "".join(f"unknown_{{i}}();\\n" for i in range(60))
        with pytest.raises(warpfold.CompileError, match="(?s)unknown_0.*unknown_59.*60 errors$"):
            warpfold.Kernel(f"void event(void) {{{{ {{body}} }}}}")
    """
    env = os.environ | {"PYTHONPATH": str(binary.parent / "python"), "WARPFOLD_CACHE": str(files)}
    subprocess.run([sys.executable, "-c", script], cwd=files, env=env, check=True)


def test_a_source_file_is_part_of_the_kernel(warpfold, files):
    words = ("one.c", "two.c", "-DSCALE=1", "-n", 4, *REFERENCE)
    warpfold("run", "k.wf", *words, "--events", "0:2", "-o", "a.json")
    (files / "one.c").write_text(FILES["one.c"].replace("{1, 2}", "{1, 3}"))
    warpfold("run", "k.wf", *words, "--events", "2:4", "-o", "b.json")
    assert "kernel" in warpfold("merge", "a.json", "b.json", "-o", "c.json", status=1).stderr


def test_what_is_wrong_between_files(warpfold, files):
    def fails(*words):
        return warpfold.fail(files / "k.wf", *words, "-DSCALE=1", "-n", 1, status=2)

    assert "'at' has a prototype, but no definition; add the source file" in fails("one.c")
    assert "absent.c" in fails("one.c", "absent.c")
    (files / "three.c").write_text("double one(double x) { return 0; }")
    assert "'one' is defined at one.c:11 and at three.c:1" in fails("one.c", "two.c", "three.c")


def test_a_definition_with_an_error_does_not_fall_back_on_the_library(warpfold):
    kernel = "double erf(long double x) { return x; } void event(void) { erf(1); }"
    assert "no long double" in warpfold.fail(kernel, "-n", 1, status=2)


# Each line with a comment has one error, which the comment is part of. No other line has any.
MISTAKES = {
    "in statements": """
        input float pt[];
        output sum total;
        int calls;
        double weight(double x) {
            calls++;                                // `per_event calls;`
            calls += 2;
            long double y = x, z = 2 * y;           // write double
            return y + z;
        }
        double hidden(double x) { return x ^ 2; }   // write pow(x, y)
        void event(void) {
            double *p = malloc(8 * sizeof *p);      // `heap(4096);`
            double sum = 0                          // expected ';'
            int n = 0;
            flaot a = 1, b = 2;                     // did you mean 'float'?
            for (int i = 0; i < pt.size(); i++) {   // len() gives its length
                sum += weight(ptt[i]) * a * b;      // did you mean 'pt'?
                sum += ptt[i] + p[0] + n;
                if (sum % 2) break;                 // write fmod(x, y)
            }
            for (auto x : pt)                       // no range loops
                fill(totl, hidden(x));              // did you mean 'total'?
            if (sum > 1 and n) n++;                 // write && and ||
            n = ({ int k = n; return; k; });        // write a function
            unsigned __int128 wide = n;             // no 128-bit integers
            sum += j0(sum) + wide;                  // Bessel
            double scratch[n ? (int)sum : 1];       // made of len() and constants
        }""",
    "in declarations": """
        ouput sum s;                                // did you mean 'output'?
        output histogram h(reglar(9, 0, 1));        // did you mean 'regular'?
        input float eta[]                           // expected ';'
        input float phi[];
        typedef long double real;                   // write double
        typedef struct {
            int flags : 33;                         // 1 to 32 bits
            real x;
            vector v;                               // write x[] for a list
        } record;
        const double minus = − 1;                   // typeset character
        recursive(3) int up(int n) { return n ? up(n - 1) + nn : 0; }   // unknown name 'nn'
        real twice(real x) { return 2 * x; }
        int down(int n) { return n ? down(n - 1) + around(n) : 0; }   // `recursive(8) down;`
        int around(int n) { return down(n - 2); }
        void event(void) {
            record r = {0};
            real y = twice(r.x) + minus;
            fill(s, y), fill(h, eta[0] + phi[0]);
            fill(h, down(3));
            down(2), up(2);
        }""",
    "of brackets": """
        output sum s;
        void event(void) {
            double x = (1 + 2;                      // expected ')'
            if (x > 1 {                             // expected ')'
                fill(s, x, 2);                      // fill(s, value)
            }
            std::vector<double> v;                  // C, not C++
            fill(s, v[0]));
            fill(s, x));                            // expected ';'
        }
        }                                           // expected a declaration
        fill(s, 1);
        return;""",
    "of includes": """
        #include <cmath>                            // did you mean 'math.h'?
        #include "nowhere/x.h"                      // name its folder with -I
        void event(void) { from_there(); }""",
}


@pytest.mark.parametrize("case", MISTAKES)
def test_all_errors_come_at_once_and_no_more(warpfold, case):
    lines = MISTAKES[case].splitlines()
    stderr = warpfold.fail(MISTAKES[case], "-n", 1, status=2)
    found = re.findall(r"^\S+\.wf:(\d+):\d+: error: (.*)", stderr, re.M)
    wanted = {n: line.split("// ")[1] for n, line in enumerate(lines, 1) if "// " in line}
    assert [int(number) for number, _ in found] == list(wanted), stderr
    for number, message in found:
        assert wanted[int(number)] in message
    assert stderr.endswith(f"\n{len(wanted)} errors\n")


def test_there_is_an_end_to_errors(warpfold):
    body = "".join(f"unknown_{i}();\n" for i in range(300))
    stderr = warpfold.fail(f"void event(void) {{ {body} }}", "-n", 1, status=2)
    assert stderr.count("error: ") == 200 and "stopped after 200 errors" in stderr


def test_a_global_that_changes_through_a_pointer_is_an_error(warpfold):
    kernel = "double work[4]; void set(double *p) { p[1] = 2; } void event(void) { set(work); }"
    stderr = warpfold.fail(kernel, "-n", 1, status=2)
    assert "`per_event work;`" in stderr and "an output" in stderr


def test_all_globals_may_be_per_event(warpfold, device):
    kernel = """
        per_event *;
        double squares[40] = {1, 4, 9}, sum = 0.5;
        output sum s;
        double f2c(int *n) {
            static int i;
            static double x;
            for (; i < *n; ++i) x += squares[i];
            return x;
        }
        void event(void) { int n = event_number() % 4; sum += f2c(&n); fill(s, sum); }"""
    assert values(warpfold.run(kernel, "-n", 40, "--device", device)) == {"s": 20 + 10 * 20}


SIMPSON = """
    recursive(DEPTH) double adapt(double f(double), double a, double b, double whole, int depth) {
        double m = (a + b) / 2, left = (m - a) * f((a + m) / 2), right = (b - m) * f((m + b) / 2);
        if (!depth || fabs(left + right - whole) < 1e-6) return left + right;
        return adapt(f, a, m, left, depth - 1) + adapt(f, m, b, right, depth - 1);
    }
    output sum s;
    void event(void) { fill(s, adapt(sqrt, 0, 1 + event_number(), 0, DEPTH - 1)); }"""


def test_recursion_may_branch_at_each_of_many_depths(warpfold, device):
    def run(depth, device):
        return values(warpfold.run(SIMPSON, f"-DDEPTH={depth}", "-n", 20, "--device", device))["s"]

    depth = 14 if device == "opencl" else 40
    assert run(depth, device) == run(depth, "reference")
    assert run(depth, device) == pytest.approx(sum(2 / 3 * n**1.5 for n in range(1, 21)), rel=1e-5)


def test_opencl_on_a_cpu_declines_what_it_would_never_compile(warpfold, fixtures):
    profile = json.loads((fixtures / "profiles" / "cpu.json").read_text())
    described = warpfold.folder / "pocl.json"
    described.write_text(json.dumps(profile | SERIAL_OPENCL))
    (warpfold.folder / "k.wf").write_text(SIMPSON)
    done = warpfold("explain", "k.wf", "-DDEPTH=40", "-n", 9, "--profile", described, status=2)
    assert "chains of calls" in done.stderr


def test_recursion_may_move_its_pointers(warpfold):
    kernel = """
        recursive(4) int walk(int *p, int *q, int n) {
            if (!n) return *p + 10 * (p == q) + 100 * !q;
            int own[2] = {7, 8}, *next = own;
            p++, next++;
            if (q) q++;
            return walk(p, q, n - 1) + (n == 2 ? 1000 * walk(next, NULL, 0) : 0);
        }
        output sum s;
        void event(void) { int a[] = {1, 2, 3, 4}; fill(s, walk(a, event_number() ? a : 0, 3)); }"""
    assert values(warpfold.run(kernel, "-n", 2, *REFERENCE)) == {"s": 104 + 14 + 2 * 108000}


def test_recursion_may_walk_a_tree(warpfold, device):
    kernel = """
        struct node { int value; struct node *left, *right; };
        recursive(4) int total(struct node *n) {
            return n ? n->value + total(n->left) + 2 * total(n->right) : 0;
        }
        output sum s;
        void event(void) {
            struct node a = {1}, b = {10, &a}, root = {100, event_number() ? &a : NULL, &b};
            fill(s, total(&root));
        }"""
    assert values(warpfold.run(kernel, "-n", 2, "--device", device)) == {"s": 122 + 123}


FAULTS = {
    "the recursion of f is at most 3 deep": "recursive(3) f; int f(n) { return n && f(n - 1); }",
    "the recursion of f is at most 4 deep": """recursive(4) *;
        int f(int n) { return n && g(n == 3 ? 4 : n < 3 ? n : n - 1); }
        int g(int n) { return f(n - 1); }""",
    "loop iterations": """recursive(60) int f(int n) {
        return n < 3 || n < 60 && f(n + 1) + f(n + 1) + 1 || n == 60; }""",
    "more than 1000 loop": "int f(int n) { again: if (n == 3) goto again; return 0; }",
    "no event calls exit(2)": "int f(int n) { if (n == 3) exit(2); return 0; }",
    "index 0 is out of range": "int f(int n) { if (n == 3) goto on; int *p = &n; on: return *p; }",
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_fourth_event_fails(warpfold, message):
    kernel = f"{FAULTS[message]} output sum s; void event(void) {{ fill(s, f(event_number())); }}"
    warpfold.run(kernel, "-n", 3, "--max-steps", 1000, *REFERENCE)
    assert message in warpfold.fail(kernel, "-n", 4, "--max-steps", 1000, *REFERENCE)


def test_the_generators_of_c_draw_from_the_events_stream(warpfold):
    def run(expression):
        kernel = f"output sum s; void event(void) {{ fill(s, {expression}); }}"
        return values(warpfold.run(kernel, "-n", 50, *REFERENCE))["s"]

    assert run("drand48()") == run("uniform()")
    assert run("rand()") == run("random_bits() >> 33") != run("(srand(1), rand())")
    assert run("popcount(-1) + popcount(-1L) + __builtin_clz(0) + __builtin_ctzl(0)") == 50 * 192


def test_a_variable_is_seen_as_its_file_declares_it(warpfold, tmp_path, device):
    (tmp_path / "shorts.c").write_text("""
        unsigned short pi[4] = {0x2d18, 0x5444, 0x21fb, 0x4009};
        static short pair[] = {0, 0, 0, 0x3ff0, 0, 0, 0, -0x3ff8};
        double at(const double *table, int i) { return table[i]; }
        double either(int i) { return at((double *)pair, i) * ((short *)(double *)pair == pair); }
        float narrow;
    """)
    kernel = """extern double pi, narrow; output sum s;
        void event(void) { fill(s, pi * either(event_number() % 2) MORE); }"""
    found = warpfold.run(kernel, "shorts.c", "-DMORE=", "-n", 2, "--device", device)
    assert values(found) == {"s": -2 * math.pi}
    stderr = warpfold.fail(kernel, "shorts.c", "-DMORE=+narrow", "-n", 2, status=2)
    assert "'narrow' is defined as float" in stderr


def test_cases_that_differ_only_in_constants_become_a_table(warpfold, device):
    forms = ["case @: { double t = x - @; return @ + 0.25 + t * 3; }", "case @: return @ + 0.25;"]
    cases = "".join(forms[k % 5 < 2].replace("@", str(k)) for k in KEYS)
    kernel = f"""double f(double x) {{ switch ((int)x) {{ {cases} }} return 1000; }}
        output sum s;
        void event(void) {{ double x = event_number() - 30.0; fill(s, f(x) * x); }}"""
    wanted = sum((x + 0.25 if x in KEYS else 1000) * x for x in range(-30, 70))
    assert values(warpfold.run(kernel, "-n", 100, "--device", device)) == {"s": wanted}
    passes = warpfold("emit", warpfold.kernel(kernel), "--passes").stdout.split("== after ")
    branches = {text.split()[0]: len(re.findall(r"^ +if ", text, re.M)) for text in passes[1:]}
    assert (branches["inline"], branches["cases"]) == (len(KEYS), 6)


KEYS = [*range(-25, 0), *range(1, 50)]
HABITS = """
    #include <ctype.h>
    #include <inttypes.h>
    #include <math.h>
    #include <stdarg.h>
    #include <stdio.h>
    #include <stdlib.h>
    double erand48(), lgamma_r(double, int *);
    long nrand48(), jrand48();
    int finite(double);
    #define SWAP(a, b) do { __typeof__(a) kept = a; a = b; b = kept; } while (0)
    static _Thread_local uint64_t start = 7;
    static void warn(int level, const char *format, ...) {
        va_list rest;
        va_start(rest, format);
        if (level) vfprintf(stderr, format, rest);
        va_end(rest);
    }
    static uint64_t simulate(uint64_t n) {
        unsigned short state[3] = {n, 3 * n, 65535 - n};
        uint64_t hash = start, other = n;
        warn(0, "%" PRIu64 " %s", hash++, "up");
        uint64_t *__attribute__((unused)) spare = &hash;
        switch (n % 2) {
        case 0: hash += 3; __attribute__((fallthrough));
        default: SWAP(hash, other);
        }
        int c = n % 128, sign;
        lgamma_r(n == 40 ? -0.0 : n * 0.25 - 10, &sign);
        int seen[] = {erand48(state) * 0x1p30, nrand48(state), jrand48(state), sign, other,
            !isdigit(c), !isalpha(c), !isalnum(c), !isspace(c), tolower(c), toupper(c),
            !finite(1.0 / c), __builtin_sqrt(n), !__builtin_isnan(0.0 / c)};
        for (int i = 0; i < sizeof seen / sizeof *seen; i++) hash = hash * 1000003 + seen[i];
        return hash;
    }
"""


@pytest.fixture
def bench(binary, cache, tmp_path):
    return Bench(binary, tmp_path, cache)


def agree(bench, kernel, how):
    if how == ORACLE and not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    expected = bench.run(kernel, Variant("reference"))
    assert expected.status == 0, expected.summary
    followed, problem = bench.compare(kernel, how, expected)
    assert not problem, f"{problem}\n{bench.command(kernel, followed)}"


@pytest.mark.toolchain
def test_the_habits_of_libraries_mean_what_gcc_says(bench):
    agree(bench, Kernel("habits", Node(HABITS), ["-n", str(PLAIN_EVENTS)]), ORACLE)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.toolchain
def test_random_kernels_mean_what_gcc_says(bench, seed):
    agree(bench, PastedAuthor("plain", seed).write(4), ORACLE)


@pytest.mark.parametrize("seed", range(2))
def test_random_kernels_agree_across_devices(bench, device, seed):
    agree(bench, LeanPastedAuthor("full", seed).write_lean(1, 300), variant(device, 2 + 2 * seed))


def test_a_term_stops_shrinking_in_lanes_that_have_left_its_series(warpfold):
    def selections(operator):
        kernel = f"""input double x; output sum s;
            void event(void) {{
                double term = x, total = 0;
                do total += term {operator} x; while (term > 1e-16);
                fill(s, total);
            }}"""
        words = "--device", "cpu", "--schedule", "isa=portable,lanes=2,refill=off"
        source = warpfold("emit", warpfold.kernel(kernel), *words).stdout
        return source.partition("void wf_event(")[2].count("wf_select(f64")

    assert selections("*=") == selections("/=") == selections("-=") + 1


HEAP_FAULTS = [
    ("p[n + 1] = 1;", "index 3 is out of range for p, which has 3 elements"),
    ("p[-1] = 1;", "index -1 is out of range"),
    ("free(p + 1);", "free() gets a block that is allocated"),
    ("free(p), free(p);", "free() gets a block that is allocated"),
    ("free((char *)p - 3);", "free() gets a block that is allocated"),
    ("free(&n);", "free() gets a block that is allocated"),
    ('sprintf(malloc(9), "%d", n);', "no event calls sprintf()"),
    ("malloc(n * sizeof *p);", "malloc() finds room in `heap(24);`"),
    ("calloc((size_t)n << 61, sizeof *p);", "calloc() finds room"),
    ("int (*rows)[n] = (void *)p; rows[0][0] = 1;", "a whole number of rows"),
    ("int (*rows)[n] = (void *)(p + 1); rows[1][0] = 1;", "index 1 is out of range"),
]


def test_a_block_is_checked_like_any_array(warpfold):
    cases = "".join(f"case {i}: {{ {code} }} break;\n" for i, (code, _) in enumerate(HEAP_FAULTS))
    kernel = f"""heap(24); param int which; void event(void) {{
        int n = 2, *before = malloc(3 * sizeof(int)), *p = malloc(3 * sizeof(int));
        switch (which) {{ {cases} }} }}"""
    for i, (_, message) in enumerate(HEAP_FAULTS):
        assert message in warpfold.fail(kernel, "-n", 1, "--set", f"which={i}", *REFERENCE)


def test_a_long_list_of_numbers_is_a_constant(warpfold):
    kernel = f"const int t[] = {{{'-1, ' * 400_000} 7}}; output sum s;"
    kernel += "void event(void) { fill(s, t[399999 + event_number()]); }"
    assert values(warpfold.run(kernel, "-n", 2, *REFERENCE)) == {"s": 6}
