"""Complex numbers through Python, and the accuracy and the derivatives of <complex.h>."""

import itertools

import awkward as ak
import mpmath
import numpy as np
import pyarrow as pa
import pytest
from kernelgen.devices import instruction_sets

Z = np.array([1 + 2j, -3j, 0.5, 4 - 1j])
FUNCTIONS = "sqrt exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()


def kernel_of(wf, declarations, body):
    return wf.Kernel(f"#include <complex.h>\n{declarations}\nvoid event(void) {{ {body} }}")


def test_columns_params_tables_and_rows(wf, device):
    kernel = kernel_of(
        wf,
        """input double complex z, two[2]; input float complex list[];
        param double complex c = I, d[2]; table float complex t[][2];
        output rows r(double complex w, float complex list[], double complex two[2]);""",
        "fill(r, c * z + d[1] * t[1][0] + (len(list) ? list[0] : 0), list, two);",
    )
    assert (kernel.inputs["two"].dtype, kernel.inputs["two"].shape) == ("complex128", (2,))
    lists, two = [[1j, 2], [], [3 + 1j], [0.5j]], np.stack([Z, 2 * Z], 1)
    data = {"z": np.repeat(Z, 2)[::2], "two": two, "list": ak.Array(lists)}
    options = {"params": {"d": [0, 1 - 1j]}, "tables": {"t": [[0, 0], [2j, 0]]}, "device": device}
    rows = kernel.run(data, **options)["r"]
    assert rows["w"].tolist() == list(1j * Z + (2 + 2j) + [1j, 0, 3 + 1j, 0.5j])
    assert [list(items) for items in rows["list"]] == lists
    assert rows["list"].values.dtype == "complex64" and (rows["two"] == two).all()

    again = {"z": list(Z), "two": pa.table(rows)["two"], "list": lists}
    out = {"r": {"w": np.zeros(4, complex)}}
    kernel.run(again, out=out, **options)
    assert (out["r"]["w"] == rows["w"]).all()
    with pytest.raises(wf.UsageError, match="'w' needs an array of complex128"):
        kernel.run(again, out={"r": {"w": np.zeros((4, 2))}}, **options)


@pytest.mark.parametrize("isa", instruction_sets())
def test_whole_registers_of_pairs_are_read_and_written(wf, isa):
    kernel = kernel_of(
        wf,
        "input double complex z; input float complex f;"
        "output rows r(double complex z, short n[2], float complex f);",
        "fill(r, f, (short[]){creal(z), -cimag(z)}, event_number() % 41 ? z : 0);",
    )
    n = np.arange(101)
    z = n + 1j * (n + 200)
    rows = kernel.run({"z": z, "f": (2 * z).astype("c8")}, device="cpu", schedule=f"isa={isa}")["r"]
    assert (rows["z"] == 2 * z).all() and (rows["f"] == z * (n % 41 > 0)).all()
    assert (rows["n"] == np.stack([n, -200 - n], 1)).all()


def test_what_else_a_complex_column_may_be(wf):
    def total(declaration, value, column):
        kernel = kernel_of(wf, f"input {declaration}; output sum s;", f"fill(s, {value});")
        return float(kernel.run({"z": column}, device="reference")["s"])

    both = "creal(z) + 10 * cimag(z)"
    assert total("double complex z", both, np.arange(4)) == 6
    assert total("double complex z", both, np.array([[1.0, 2]])) == 21
    assert total("double complex z", both, Z.astype(">c8")) == -14.5
    assert total("double complex z = I", both, np.ma.array(Z, mask=[0, 1, 1, 1])) == 51
    assert total("double complex z[][]", "cimag(z[1][0])", ak.Array([[[], [3j]]])) == 3
    assert total("struct { double complex a; } z[]", "cimag(z[0].a)", ak.Array([[{"a": 2j}]])) == 2
    for declaration, value, message in [
        ("double z[2]", "z[0]", "given complex numbers"),
        ("double complex z[2]", "creal(z[0])", r"\(events, 2\) of complex numbers, not \(4,\)"),
    ]:
        with pytest.raises(wf.DataError, match=message):
            total(declaration, value, Z)
    with pytest.raises(wf.Error, match="unchanged"):
        total("float complex z", both, Z / 3)


def test_complex_arrays_stay_on_a_gpu(wf, devices):
    if "cuda" not in devices:
        pytest.skip("cuda is not among the usable devices")
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    declarations = "input double complex z[2]; output rows r(double complex w[2]);"
    kernel = kernel_of(wf, declarations, "fill(r, (double complex[]){I * z[0], I * z[1]});")
    z = np.stack([Z, 2 * Z], 1)
    first = kernel.run(torch.tensor(z.conj(), device="cuda").conj(), rows_on="device")["r"]["w"]
    assert (torch.from_dlpack(first).cpu().numpy() == 1j * z).all()
    assert (cupy.asarray(first.reshape((-1,))).get() == 1j * z.ravel()).all()
    out = cupy.zeros((4, 2), complex)
    kernel.run(first, out={"r": {"w": out}})
    assert (kernel.run(out)["r"]["w"] == -1j * z).all()


def test_a_fit_of_complex_params(wf):
    from iminuit import Minuit

    kernel = kernel_of(
        wf,
        "input double complex x, y; param struct { double complex slope, c[2]; int n; } line;"
        "output sum chi2;",
        "double complex d = line.slope * x + line.c[event_number() % line.n] - y;"
        "fill(chi2, creal(d * conj(d)));",
    )
    data = {"x": Z, "y": (2 - 1j) * Z + [1j, 3, 1j, 3]}
    job = kernel.bind(data, params={"line.n": 2}, device="reference")
    cost = wf.cost(job, "chi2", params=["line"])
    assert cost.parameters[:3] == ("line.slope.re", "line.slope.im", "line.c[0].re")
    found = cost.unpack(Minuit(cost, cost.pack(line={"slope": 1j, "c": 0})).migrad().values)
    assert found["line.slope"] == pytest.approx(2 - 1j, abs=1e-3)
    assert found["line.c"] == pytest.approx([1j, 3], abs=1e-3)
    sets = job.run_many({"line": {"slope": [2 - 1j, 2], "c": [1j, 3]}})
    assert [float(result["chi2"]) for result in sets] == [0, 31.25]


def all_functions(wf, real):
    suffix = "f" * (real == "float")
    calls = ", ".join(f"c{name}{suffix}(z)" for name in FUNCTIONS)
    declarations = f"input {real} complex z; output rows r({real} complex w[{len(FUNCTIONS)}]);"
    return kernel_of(wf, declarations, f"{real} complex w[] = {{{calls}}}; fill(r, w);")


def numpy_function(name):
    return getattr(np, f"arc{name[1:]}" if name[0] == "a" else name)


def arguments(dtype, count):
    """Usual sizes, all sizes, and the neighbourhoods of the unit circle, the cuts and overflow."""
    random, info = np.random.default_rng(1), np.finfo(dtype)

    def sizes(least, most):
        return random.choice([-1, 1], count) * 2 ** random.uniform(least, most, count)

    everywhere = (info.minexp - info.nmant, info.maxexp - 0.01)
    circle = np.exp(7j * random.random(count)) * (1 + sizes(-60, -1))
    edge = np.log(float(info.max)) + sizes(-3, 3) + 1j * sizes(-30, 3)
    ones = random.choice([-1, 1], count) + sizes(-60, 0) + 1j * sizes(-80, 0)
    parts = [sizes(*r) + 1j * sizes(*r) for r in [(-3, 3), (-30, 10), everywhere]]
    return np.concatenate([*parts, circle, edge, 1j * edge, ones, 1j * ones]).astype(dtype)


def errors(found, exact):
    """In ulp of each part. An overflow is right if the exact value rounds to it."""
    found, exact = (np.stack([z.real, z.imag]) for z in (found, exact))
    rounded = exact.astype(found.dtype)
    unit = np.spacing(np.minimum(abs(rounded), np.finfo(found.dtype).max / 2))
    return np.where(found == rounded, 0, abs(found - exact) / unit)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is too short")
@pytest.mark.parametrize(("real", "dtype"), [("double", "complex128"), ("float", "complex64")])
def test_each_part_of_each_function_is_accurate(wf, real, dtype):
    z = arguments(dtype, 400)
    found = all_functions(wf, real).run(z, device="reference")["r"]["w"]
    with np.errstate(all="ignore"):
        for name, w in zip(FUNCTIONS, found.T, strict=True):
            error = errors(w, numpy_function(name)(z.astype(np.clongdouble))).max(0)
            bound = 6 if real == "double" or name == "exp" else 1
            assert error.max() <= bound, (name, z[error.argmax()])


def test_cuts_zeros_and_infinities_are_those_of_the_c_library(wf):
    values = [sign * x for x in (0, 0.5, 1, 2, 1e300, np.inf) for sign in (1.0, -1.0)] + [np.nan]
    z = np.array([complex(x, y) for x, y in itertools.product(values, repeat=2)])
    found = all_functions(wf, "double").run(z, device="reference")["r"]["w"]
    with np.errstate(all="ignore"):
        for name, w in zip(FUNCTIONS, found.T, strict=True):
            wanted = numpy_function(name)(z)
            # C leaves the sign open beside a NaN, and where both parts are infinite.
            is_open = np.isnan(wanted) | np.isnan(z) | (np.isinf(z.real) & np.isinf(z.imag))
            for a, b in (w.real, wanted.real), (w.imag, wanted.imag):
                np.testing.assert_allclose(abs(a), abs(b), 1e-14, err_msg=name)
                assert not z[(np.signbit(a) != np.signbit(b)) & ~is_open].size, name


def test_powers(wf):
    power = kernel_of(wf, "double complex f(double complex z, double complex w) {"
                      "return cpow(z, w); }", "").function("f", device="reference")  # fmt: skip
    assert power(1 + 1j, np.arange(-15, 16)).tolist() == [(1 + 1j) ** n for n in range(-15, 16)]
    assert power(0, [0, 2.5, 1 + 1j]).tolist() == [1, 0, 0]
    z, w = Z[:, None], np.array([0.5, -2.5 + 1j, 17, 1j])
    np.testing.assert_allclose(power(z, w), z.astype(np.clongdouble) ** w, 1e-14)


def test_each_function_has_its_derivatives(wf):
    at = 0.7 - 1.3j
    functions = {f"c{name}(c)": getattr(mpmath, name) for name in FUNCTIONS}
    functions |= {
        "cpow(c, 3) / (c + I)": lambda z: z**3 / (z + 1j),
        "cpow(c, c)": lambda z: z**z,
        "cabs(c) + I * carg(c)": lambda z: abs(z) + 1j * mpmath.arg(z),
    }
    fills = "".join(
        f"z = {call}; fill(s, {i}, creal(z) + 3 * cimag(z));" for i, call in enumerate(functions)
    )
    declarations = f"param double complex c; output sum s(integer(0, {len(functions)}));"
    kernel = kernel_of(wf, declarations, f"double complex z; {fills}")
    result = kernel.run(n=1, params={"c": at}, hessian=True, device="reference")
    found = zip(functions.items(), result.grad("s")["c"], result.hessian("s"), strict=True)
    for (call, f), gradient, hessian in found:
        wanted = [
            complex(mpmath.diff(lambda x, y, f=f: f(mpmath.mpc(x, y)), (at.real, at.imag), order))
            for order in [(1, 0), (0, 1), (2, 0), (1, 1), (1, 1), (0, 2)]
        ]
        wanted = [z.real + 3 * z.imag for z in wanted]
        assert [*gradient, *hessian.ravel()] == pytest.approx(wanted, 1e-12), call
