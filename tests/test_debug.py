"""`warpfold debug` shows one event, and printf costs a run nothing."""

import ctypes

import numpy as np
import pytest

KERNEL = """#include <stdio.h>
input float pt[]; input int run; input double unused = 0; input bool good = true;
output histogram h(category("low", "high"), regular(4, 0, 8));
output rows r(int run, float pt[], double twice[2]);
static double root(double x) { return sqrt(x); }
void event(void) {
    for (int i = 0; i < len(pt); i++) {
        printf("pt[%d] = %.2f", i, pt[i]);
        fill(h, pt[i] > 2 && good, root(pt[i]));
    }
    fprintf(stderr, "%s\\n", run > 1 ? "late" : "soon");
    fill(r, run, pt, (double[2]){run, 2 * run});
}
"""


@pytest.fixture
def job(warpfold):
    (warpfold.folder / "in.csv").write_text('run,pt\n1,[]\n2,"[1,4]"\n3,"[9,-4]"\n')
    warpfold.kernel(KERNEL, "k.wf")
    return ["k.wf", "in.csv"]


def printed(warpfold, body, *words, status=0):
    warpfold.kernel(f"output sum s;\nvoid event(void) {{\n{body}\n}}", "k.wf")
    done = warpfold("debug", "k.wf", "--event", 3, *words, status=status)
    return done.stderr if status else done.stdout.removeprefix("event 3\n")


def test_an_event_shows_its_inputs_prints_and_fills(warpfold, job):
    assert warpfold("debug", *job, "--event", 1).stdout.splitlines() == [
        "event 1 (in.csv, entry 1)",
        "pt = [1, 4]",
        "run = 2",
        "good = 1 (its default)",
        "pt[0] = 1.00",
        'k.wf:9: fill(h, "low", 1)',
        "pt[1] = 4.00",
        'k.wf:9: fill(h, "high", 2)',
        "late",
        "k.wf:12: fill(r, 2, [1, 4], [2, 4])",
    ]
    assert "there is no event 3" in warpfold("debug", *job, "--event", 3, status=2).stderr


def test_a_trap_finds_the_first_nan_with_its_calls(warpfold, job):
    done = warpfold("debug", *job, "--trap", "nan", status=1)
    assert done.stdout.startswith("event 2 (in.csv, entry 2)\npt = [9, -4]\n")
    assert done.stdout.endswith("pt[1] = -4.00\n")
    assert "k.wf:5:39: sqrt(-4) makes a NaN" in done.stderr
    assert "in root, called from k.wf:9" in done.stderr
    assert "none of the 2 events" in warpfold("debug", *job, "-n", 2, "--trap", "nan").stdout


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("z / z", "0 / 0 makes a NaN"),
        ("1 / z - 1 / z", "inf - inf makes a NaN"),
        ("logf(z - 2)", "logf(-2) makes a NaN"),
        ("pow(z - 2, 0.5)", "pow(-2, 0.5) makes a NaN"),
        ("exp(NAN + z)", "a NaN is filled that no operation made"),
    ],
)
def test_a_trap_names_the_operands(warpfold, value, message):
    body = f"double z = event_number() - 3; z += exp(-1 / z) * pow(z, 3); fill(s, {value});"
    assert message in printed(warpfold, body, "--trap", "nan", status=1)


def test_formats_are_the_c_librarys(warpfold):
    form = "%5d|%-5d|%+.3e|%#x|%08.3f|%lu|%c|%6.2s|%*.*g|%%|%u|%lld|%a"
    text = '-4, 7, 1.5f, 255, -2.5, -1ul, 65, "text", 9, 3, 1234.5, -1, -5ll, 0.75'
    long, real = ctypes.c_long, ctypes.c_double
    values = [-4, 7, real(1.5), 255, real(-2.5), long(-1), 65, b"text", 9, 3, real(1234.5), -1]
    room = ctypes.create_string_buffer(200)
    ctypes.CDLL(None).snprintf(room, 200, form.encode(), *values, long(-5), real(0.75))
    assert printed(warpfold, f'printf("{form}\\n", {text});') == room.value.decode() + "\n"


def test_no_format_is_undefined(warpfold):
    body = r"""char open[2] = {'a', 'b'};
        printf("%s %d %f %n %s %9999999999d|", 1, 2.5, 3, 4, open); puts("\033[2J");
        putchar('x'); fputs("y", stdout); fflush(stdout); printf("%");"""
    assert printed(warpfold, body) == "1 2.5 3 4 ab %9999999999d|\\x1b[2J\nxy%\n"


def test_a_run_is_the_same_without_its_prints(warpfold, device):
    text = """output sum s; void event(void) { double x = uniform(), a[2] = {x}; int n = 0;
        PRINT("%g %g\\n", tgamma(x), a[event_number()]);
        SIDE(printf("%d %g\\n", n++, uniform()), (n++, uniform()));
        fill(s, x + n + uniform()); }"""
    kernel = warpfold.kernel(text)
    loud, quiet = ["-DPRINT=printf", "-DSIDE(a,b)=a"], ["-DPRINT(...)=", "-DSIDE(a,b)=b"]
    done = [warpfold("run", kernel, "-n", 99, "--device", device, *w) for w in (loud, quiet)]
    assert done[0].stdout.splitlines()[0] == done[1].stdout.splitlines()[0]
    assert [run.stderr.count("printf is silent") for run in done] == [1, 0]
    code = [warpfold("emit", kernel, "--lowered", *w).stdout for w in (loud, quiet)]
    assert len(code[0].splitlines()) == len(code[1].splitlines())


def test_line_directives_name_the_original(warpfold):
    body = '#define AT 70\n#line AT "a.y"\n\nprintf("%s:%d", __FILE__, __LINE__);\n# 5 "b.c" 2\n'
    assert printed(warpfold, body + "fill(s, 1);") == "a.y:71\nb.c:5: fill(s, 1)\n"
    assert "b.c:9:1: error" in printed(warpfold, body + "#line 9\nnothing;", status=2)
    assert "write #line 12" in printed(warpfold, "#line x", status=2)


def test_python_has_the_event_the_file_and_the_line(warpfold, capsys):
    wf = pytest.importorskip("warpfold")
    kernel = wf.Kernel("input int n; output sum s;\nvoid event(void) { fill(s, 6 / n); }", name="k")
    np.save(path := warpfold.folder / "n.npy", np.array([1, 2, 0], "i4"))
    with pytest.raises(wf.EventError) as caught:
        kernel.run([path, path], device="reference", events=(3, 6), allow_repeats=True)
    error = caught.value
    assert (error.event, error.input, error.entry) == (5, str(path), 2)
    assert (error.file, error.line) == ("k", 2)
    with pytest.raises(wf.EventError, match="6 / 0"):
        kernel.debug({"n": np.load(path)})
    kernel.debug(path, event=1)
    assert capsys.readouterr().out.endswith("n = 2\nk:2: fill(s, 3)\n")
    wf.Kernel("sample double x; output integral s; void event(void) { fill(s, x); }").debug(
        point=[0.1]
    )
    assert capsys.readouterr().out.endswith("fill(s, 0.1)\n")


def test_the_point_at_which_an_integration_fails_is_replayed(warpfold):
    kernel = warpfold.kernel("""sample double x, y[1]; output integral total;
        void event(void) { fill(total, x * sqrt(0.999 - y[0])); }""")
    message = warpfold("integrate", kernel, "--device", "reference", status=1).stderr
    point = message[message.rindex("(") + 1 : message.rindex(")")]
    message = warpfold("debug", kernel, "--point", point, "--trap", "nan", status=1).stderr
    assert "makes a NaN" in message and f"({point})" in message
    filled = 0.5 * (0.999 - 0.25) ** 0.5
    assert f"fill(total, {filled})" in warpfold("debug", kernel, "--point", "0.5,0.25").stdout
    for wrong in "0.5", "0.5,1", "0.5,0.5,0.5", "0.5,x":
        assert "is 2 numbers" in warpfold("debug", kernel, "--point", wrong, status=2).stderr


def test_a_complex_argument_is_printed_as_two(warpfold):
    body = 'float _Complex z = 1 - 2.5i; printf("%g%+gi %g%+gi", z, z * z);'
    assert printed(warpfold, body) == "1-2.5i -5.25-5i\n"
