"""What kernels mean: C's rules, with a C compiler as the judge, and what the language adds to C."""

import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = sorted((Path(__file__).parent / "language").glob("*.wf"))
REFERENCE = ("--device", "reference")


def values(result):
    return {name: output["value"] for name, output in result["outputs"].items()}


def bins(histogram):
    return histogram["storage"]["values"]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_passes_the_same_checks_as_in_c(warpfold, devices, tmp_path, program):
    compiler = shutil.which("cc")
    if not compiler:
        pytest.skip("there is no C compiler")
    flags = ["-w", "-fsigned-char", "-ffp-contract=off", "-x", "c"]
    subprocess.run([compiler, *flags, program, "-o", tmp_path / "program", "-lm"], check=True)
    checks = int(subprocess.check_output(tmp_path / "program"))
    assert checks >= program.read_text().count("    CHECK(") > 0
    for device in devices:
        assert values(warpfold.run(program, "-n", 3, "--device", device)) == {"checks": 3 * checks}


# Each is (declarations, statements, an expression, its value).
DEFINED = {
    "operands go left to right": ("", "int i = 1;", "i++ * 100 + i++ * 10 + i", 123),
    "a value is read before a later change": ("", "int i = 1;", "i + (i = 5)", 6),
    "arguments go left to right": (
        "typedef struct { int a[2]; } S; int f(S s, int x, int y) { return s.a[0] + x - y; }",
        "S s = {{100}}; int i = 1;",
        "f(s, i++, (s.a[0] = 0) + i * 10)",
        81,
    ),
    "the target comes first": ("", "int a[3], i = 0; a[i++] = i + 5;", "a[0]", 6),
    "variables start at zero each time": (
        "",
        "int n; for (int i = 0; i < 3; i++) { double a[2]; int k; n += ++k + a[1]++; }",
        "n",
        3,
    ),
    "a missing return is zero": ("int f(int x) { if (x) return 7; }", "", "f(1) + f(0)", 7),
    "integers wrap": ("", "int big = INT32_MAX;", "big + 1", -(2**31)),
    "the lowest integer over -1": ("", "int m = INT32_MIN, n = -1;", "m / n + m % n", -(2**31)),
    "shift counts are masked": ("", "int n = 33;", "(1 << n) + (1L << (n + 32)) + (8 >> -n)", 4),
    "a NaN has one set of bits": (
        "",
        "float zero = 0, nan = -(zero / zero); uint32_t bits; memcpy(&bits, &nan, 4);",
        "bits",
        0x7FC00000,
    ),
    "len follows pointers": (
        "int count(const double *p) { return len(p); }",
        "double a[5], m[2][3], x; int i = 2;",
        "count(a) * 1000 + count(&a[i]) * 100 + count(m[1]) * 10 + count(&x)",
        5331,
    ),
    "a function needs no prototype": (
        "int f() { return g(); } int g() { return 4; }",
        "",
        "f()",
        4,
    ),
    "a constant may call functions": (
        "typedef struct { double v[9]; } T;"
        "T roots(void) { T t; for (int i = 0; i < 9; i++) t.v[i] = sqrt(i); return t; }"
        "const T t = roots(); const int n = t.v[4] + pow(2, 3); enum { N = n - 8 };",
        "",
        "t.v[N]",
        math.sqrt(2),
    ),
    "names shadow built-ins": (
        "const double M_PI = 3; double sqrt(double x) { return -x; } typedef int bool;",
        "bool b = 5;",
        "M_PI + sqrt(1) + b + hypot(3, 4)",
        12,
    ),
    "names shadow a library": (
        "#include <physics.wf>\ntypedef int p4; p4 p4_add(p4 a) { return a + 1; }",
        "",
        "p4_add(1)",
        2,
    ),
    "the library's macros and private names stay there": (
        "#define x 1\nconst int FMA = 2, ln2 = 3;",
        "",
        "FMA + ln2 + exp2(x)",
        7,
    ),
    "names may be Greek": ("", "double η = 2, φ = 3;", "η * φ", 6),
}


@pytest.mark.parametrize("case", DEFINED)
def test_what_c_leaves_open_is_defined(warpfold, case):
    declarations, statements, expression, expected = DEFINED[case]
    kernel = (
        f"{declarations}\noutput sum r;\nvoid event() {{ {statements} fill(r, {expression}); }}"
    )
    assert values(warpfold.run(kernel, "-n", 1, *REFERENCE)) == {"r": expected}


FAULTS = [
    ("int a[2][3]; a[0][n] = 1;", "index 3 is out of range for a[0], which has 3 elements"),
    ("int a[2]; a[-1] = 1;", "index -1 is out of range for a,"),
    ("int a[2]; a[1L << (n + 29)] = 1;", "index 4294967296 is out of range"),
    ("int a[3]; int *p = &a[n]; *p = 1;", "index 3 is out of range for the array of p,"),
    ("int a[3], *p = a; while (n--) *--p = 1;", "index -1 is out of range for the array of --p,"),
    ("int a[9], b[2], *p = a; if (n) p = b; p[n] = 1;", "of p, which has 2 elements"),
    ("int *p; if (!n) p = &n; n = *p;", "of p, which is empty"),
    ("struct { int a[2], b; } s; int *p = s.a; p++; p[1] = 0;", "which has 2 elements"),
    ("int *p = 0; while (n--) { if (p) *p = 1; int a; p = &a; }", "which is empty"),
    ("int a[2], *p = a + (1L << (n + 29));", "a pointer moves by fewer than 2^31 elements"),
    ("int a[2], b[2]; n = a - (n ? b : a);", "both sides of '-' point into one array"),
    ("static const int k = 1; int *p = &n; p = (int *)&k; *p = 2;", "k is not written through"),
    ("double x; n = ((int *)&x)[n - 1];", "which has 2 elements"),
    ("int a[8]; n = *(double *)(a + n);", "the pointer is a multiple of 8 bytes"),
    ("double (*f)(double); if (!n) f = sin; f(1);", "assertion failed: f != NULL"),
    ("int *p = &n; p[1] = 0;", "index 1 is out of range for p, which has 1 element"),
    ("int *p = NULL; n = *p;", "for p, which is empty"),
    ("double (*f)(double) = NULL; f(1);", "assertion failed: f != NULL"),
    ("n = 1 / (n - 3);", "division by zero"),
    ("n = 1 % 0;", "division by zero"),
    ("n = n * 1e9;", "does not fit in int"),
    ("uint8_t u = n * 85.5;", "256.5 does not fit in uint8_t"),
    ("short s = NAN;", "nan does not fit in int16_t"),
    ('assert(n < 2 && "too many");', 'assertion failed: n < 2 && "too many"'),
    ("double a[n - 4];", "the array a cannot have length -1"),
    ("double a[n * 1000][n * 1000];", "the array a cannot have length 9000000"),
    ("double a[2]; memset(a, 0, n * 8);", "memset covers whole elements"),
    ("fill(h, n);", "index 3 is out of range for the categories of h"),
    ("for (;;) continue;", "more than 1000 loop iterations"),
]


@pytest.mark.parametrize(("statements", "message"), FAULTS)
def test_a_fault_fails_the_run_and_names_its_line(warpfold, statements, message):
    kernel = f'output histogram h(category("a", "b"));\nvoid event() {{ int n = 3;\n{statements} }}'
    stderr = warpfold.fail(kernel, "-n", 1, "--max-steps", 1000, *REFERENCE)
    assert message in stderr
    assert ".wf:3:" in stderr


def test_only_loops_in_the_source_take_steps(warpfold):
    kernel = """
        typedef struct { double v[100]; } big;
        output sum s;
        void event(void) {
            big a, b;
            for (int i = 0; i < 5; i++) { b = a; fill(s, fmod(1e300, 7 + i)); }
        }"""
    expected = sum(math.fmod(1e300, 7 + i) for i in range(5))
    assert values(warpfold.run(kernel, "-n", 1, "--max-steps", 5, *REFERENCE)) == {"s": expected}
    assert "loop iterations" in warpfold.fail(kernel, "-n", 1, "--max-steps", 4, *REFERENCE)


def test_lists_tables_outputs_and_functions_are_arguments(warpfold, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, 2, 3], [4, 5, 6]], np.float32))
    np.save(tmp_path / "t.npy", np.array([[1.0, 10], [2, 20], [3, 30]]))
    kernel = """
        input float x[];
        input short event = 7, absent[] = {1, 2};
        param int scale[] = {2, 3};
        table double t[][2], unbound[] = {};
        output sum doubled, squared, looked_up, given, pairs;
        output histogram cuts(category("all", "large"));

        double twice(double v) { return scale[0] * v; }
        double square(double v) { return v * v; }
        void add_up(output sum s, const float list[], double f(double)) {
            double copy[len(list)];
            for (int i = 0; i < len(copy); i++) fill(s, f(copy[i] = list[i]));
        }
        double last(const double rows[][2]) { return has(rows) ? rows[len(rows) - 1][1] : 0; }
        void pass(const char *cut) { fill(cuts, cut); }

        void event(void) {
            add_up(doubled, x, twice);
            for (int i = 2; i <= len(x); i++) add_up(squared, &x[i], square);
            fill(looked_up, last(t) + event + absent[1]);
            fill(given, has(x) + 2 * has(event) + 4 * has(t) + 8 * has(unbound));
            size_t n = len(x);
            struct { int i, j[2]; } pair[n * (n - 1)];
            fill(pairs, len(pair));
            pass("all");
            if (x[0] > 2) pass("large");
        }"""
    result = values(warpfold.run(kernel, "x=x.npy", "--table", "t=t.npy", *REFERENCE))
    assert bins(result.pop("cuts")) == [2, 1]
    assert result == {"doubled": 42, "squared": 45, "looked_up": 78, "given": 10, "pairs": 12}


def test_every_kind_of_output_takes_its_arguments_in_order(warpfold):
    kernel = """
        const double cuts[] = {0, 1, 4};
        output count count;
        output sum whole, real, keyed(integer(0, 2));
        output min low;
        output max high;
        output weighted mean average;
        output weighted histogram map(edges(cuts, "x"), category("even", "odd", label = "parity"));
        void event(void) {
            int n = event_number();
            fill(count);
            fill(whole, n > 1), fill(whole, 1L << 60), fill(real, n), fill(real, 0.5f);
            fill(keyed, n % 2, n);
            fill(low, n - 1), fill(high, n);
            fill(average, n, n);
            fill(map, n, n % 2, 0.5);
        }"""
    result = warpfold.run(kernel, "-n", 4, *REFERENCE)
    assert result["outputs"]["whole"]["exact"] == str(2**62 + 2)
    assert "exact" not in result["outputs"]["real"]
    found = values(result)
    assert [found[name] for name in ("count", "real", "low", "high")] == [4, 8, -1, 3]
    assert found["average"] == 14 / 6
    assert bins(found["keyed"]) == [0, 2, 4, 0]
    assert bins(found["map"]) == [[0, 0], [0.5, 0], [0.5, 1], [0, 0]]


def test_includes_and_definitions_come_from_the_command_line(warpfold, tmp_path):
    (tmp_path / "lib" / "inner").mkdir(parents=True)
    (tmp_path / "lib" / "inner" / "a.h").write_text(
        '#pragma once\n#include "b.h"\nconst int a = 1;'
    )
    (tmp_path / "lib" / "inner" / "b.h").write_text('#include "../inner/a.h"\n#define B 20')
    kernel = """
        #include <assert.h>
        #include <inner/a.h>
        output sum s;
        void event(void) { assert(0); fill(s, a + B + C(3) + NDEBUG); }"""
    options = ("-I", "lib", "-D", "C(x)=x*100", "-D", "NDEBUG")
    assert values(warpfold.run(kernel, "-n", 1, *options, *REFERENCE)) == {"s": 322}


def test_a_kernel_that_does_not_compile_exits_with_2(warpfold):
    kernel = warpfold.kernel("output sum total;\nvoid event(void) { fill(totl, 1); }", "typo.wf")
    stderr = warpfold.fail(kernel, "-n", 1, status=2)
    assert "typo.wf:2:25: error: unknown name 'totl'; did you mean 'total'?" in stderr


def test_nesting_may_be_deeper_than_c_compilers_allow(warpfold, device):
    chain = " else ".join(f"if (k == {i}) v = {i * i};" for i in range(270))
    kernel = f"""output sum s;
        void event(void) {{
            int k = event_number(), v = 0;
            {chain} else for (int i = 0; i < k; i++) {{ if (i % 2) continue; v++; }}
            fill(s, v);
        }}"""
    env = {"WARPFOLD_CC": "clang"} if shutil.which("clang") else {}
    result = warpfold.run(kernel, "-n", 280, "--device", device, env=env)
    expected = sum(k * k if k < 270 else (k + 1) // 2 for k in range(280))
    assert values(result) == {"s": expected}


def test_the_comparison_functions_of_math_h(warpfold):
    names = "isgreater isgreaterequal isless islessequal islessgreater isunordered".split()
    kernel = "const float y[] = {0, 1, 2, NAN};" + "".join(f"output sum {n}_;" for n in names)
    fills = "".join(f"fill({n}_, {n}(1, y[event_number()]) << event_number());" for n in names)
    found = values(warpfold.run(f"{kernel} void event(void) {{ {fills} }}", "-n", 4, *REFERENCE))
    assert list(found.values()) == [0b0001, 0b0011, 0b0100, 0b0110, 0b0101, 0b1000]
