"""kernel.function calls one function of a kernel on arrays."""

import pytest

FUNCTIONS = """#include <complex.h>
input float unread[]; param double scale = 2; output sum s;
param int unset; table float rows[]; table grid float map[][]; correction double sf(double x);
table struct { int n; double x; } pairs[];
double with_param(void) { return unset; }
double with_table(void) { return len(rows); }
double with_grid(void) { return coordinates(map, 1)[0]; }
double with_member(void) { return pairs[0].x; }
double with_file(void) { return sf(1); }
typedef struct { double e; struct { float p[2]; int q; } in; } Track;
static double line(double x, int n) { return scale * x + n; }
double dot(const double *a, const double b[2]) { return a[0] * b[0] + a[1] * b[1]; }
void split(double x, double *whole, int out[2]) { out[1] += modf(x, whole) > 0; }
Track boost(const Track *t, float by) { Track u = *t; u.in.p[1] *= by; u.in.q++; return u; }
double complex twice(double complex z) { return 2 * I * z; }
double apply(double f(double)) { return f(1); }
double first_of(void) { return unread[0]; }
sample double point;
double peek(void) { return point; }
uint64_t next(uint64_t n) { return n + 1; }
void event(void) { fill(s, 1); }
"""


def test_one_function_is_called_on_arrays(device):
    wf = pytest.importorskip("warpfold")
    kernel = wf.Kernel(FUNCTIONS)
    line = kernel.function("line", device=device, params={"scale": 3})
    assert line([1, 2], [[0], [10]]).tolist() == [[3, 6], [13, 16]]
    assert (line(n=1, x=0.5), line([], 1).shape) == (2.5, (0,))


def test_a_function_takes_arrays_pointers_and_structs():
    wf = pytest.importorskip("warpfold")
    kernel = wf.Kernel(FUNCTIONS)

    def function(name):
        return kernel.function(name, device="reference")

    assert function("dot")([[1, 2], [3, 4]], [10, 1]).tolist() == [12, 34]
    whole, out = function("split")([1.5, 2], out=[7, 7])
    assert (whole.tolist(), out.tolist()) == ([1, 2], [[7, 8], [7, 7]])
    assert function("split")(1.5)[1].tolist() == [0, 1]
    track = function("boost")({"e": 1, "in": {"p": [2, 3], "q": [0, 5]}}, 2)
    assert function("boost")(track, 0.5)["in"]["q"].tolist() == [2, 7]
    assert track["in"]["p"].tolist() == [[2, 6], [2, 6]]
    assert function("twice")([1 + 1j]).tolist() == [-2 + 2j]
    assert function("exp")(0) == 1
    assert function("next")([2**63 + 1, 1]).tolist() == [2**63 + 2, 2]
    for name, arguments, message in [
        ("lime", (), "did you mean 'line'"),
        ("apply", (), "cannot be called on arrays"),
        ("line", (1,), "needs the argument n"),
        ("line", (1, 2, 3), "takes x, n"),
        ("line", (1, 2.5), "2.5"),
        ("dot", ([1], [1, 2]), "index 1 is out of range"),
        ("line", ("1.5", 1), "takes float64"),
        ("line", (1j, 1), "not complex"),
        ("line", ([1, None], 1), "None"),
        ("peek", (), "has no sample"),
        ("first_of", (), "unread"),
        ("with_param", (), "'unset' needs a value"),
        ("with_table", (), "'rows' needs values"),
        ("with_grid", (), "'map' needs values"),
        ("with_member", (), "'pairs' needs values"),
        ("with_file", (), "'sf' needs a file"),
    ]:
        with pytest.raises(wf.Error, match=message):
            function(name)(*arguments)


def test_a_static_function_is_found_unless_two_files_have_it(tmp_path):
    wf = pytest.importorskip("warpfold")
    files = [tmp_path / "a.c", tmp_path / "b.c"]
    for number, file in enumerate(files):
        file.write_text(f"static int own(void) {{ return {number}; }}")
    empty = "void event(void) {}"
    assert wf.Kernel(empty, sources=files[1:]).function("own", device="reference")() == 1
    with pytest.raises(wf.CompileError, match="a.c has a static 'own' too"):
        wf.Kernel(empty, sources=files).function("own")
