"""Pointers, puns, complex numbers and structs: in random kernels, and through the command."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from kernelgen import devices as matrix
from kernelgen.devices import ORACLE, REFERENCE, Bench
from kernelgen.indirect import FAULTS, LeanIndirectAuthor, generate_indirect

POLES = """#include <complex.h>
typedef struct { double mass; short spin; double complex g; float v[2]; } Pole;
table Pole poles[]; param Pole lone = {1, 2}; output sum s;
double weigh(const Pole *p) { return p->mass + 10 * p->spin + 100 * cimag(p->g) + 1000 * p->v[1]; }
void event(void) { fill(s, weigh(&poles[len(poles) - 1]) + 1e4 * weigh(&lone)); }
"""
RECORDS = np.array(
    [(0, 0, 0, (0, 0)), (2, 1.5, 3j, (0, 4))],
    [("spin", "i8"), ("mass", "f4"), ("g", "c16"), ("v", "f8", 2)],
)


@pytest.fixture
def bench(binary, cache, tmp_path):
    return Bench(binary, tmp_path, cache)


def check(bench, kernel, variant, status=0):
    expected = bench.run(kernel, REFERENCE)
    assert expected.status == status, expected.summary
    followed, problem = bench.compare(kernel, variant, expected)
    assert not problem, f"{problem}\n{bench.command(kernel, followed)}"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.toolchain
def test_random_kernels_mean_what_gcc_says(bench, seed):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    check(bench, generate_indirect("plain", seed, 10), ORACLE)


@pytest.mark.parametrize(("flavour", "seed", "status"), [("full", 2, 0), ("faulty", 5, 1)])
def test_random_kernels_agree_across_devices(bench, device, flavour, seed, status):
    kernel = LeanIndirectAuthor(flavour, seed).write_lean(1, 300)
    variant = matrix.variant(device, 4)
    if device not in ("reference", "cpu"):
        variant = replace(variant, schedule=f"{variant.schedule},unroll=1,inline=1")
    check(bench, kernel, variant, status)


@pytest.mark.parametrize("seed", range(len(FAULTS)))
def test_each_planted_fault_fails_the_run(bench, seed):
    outcome = bench.run(LeanIndirectAuthor("faulty", seed).write_lean(1, 900), REFERENCE)
    assert outcome.status == 1, outcome.summary


def total(warpfold, kernel, *words):
    return warpfold.run(kernel, *words, "--device", "reference")["outputs"]["s"]["value"]


@pytest.fixture
def files(tmp_path):
    np.save(tmp_path / "poles.npy", RECORDS)
    np.savez(tmp_path / "poles.npz", **{f"p.{name}": RECORDS[name] for name in RECORDS.dtype.names})
    np.save(tmp_path / "z.npy", RECORDS["g"])
    np.save(tmp_path / "x.npy", RECORDS["mass"])
    header = "name,Spin,mass [GeV],g_re,g.im,v[0],v_1"
    (tmp_path / "poles.csv").write_text(f"{header}\nrho,0,0,0,0,0,0\nphi,2,1.5,0,3,0,4\n")
    (tmp_path / "bare.csv").write_text("1.5,2,0,3,0,4\n")
    (tmp_path / "short.csv").write_text("mass,spin\n1,2\n")


@pytest.mark.parametrize("file", ["poles.npy", "poles.npz:p", "poles.csv", "bare.csv"])
@pytest.mark.usefixtures("files")
def test_a_table_of_structs_is_read_by_name_or_in_order(warpfold, file):
    assert total(warpfold, POLES, "-n", 1, "--table", f"poles={file}") == 214321.5


@pytest.mark.usefixtures("files")
def test_members_are_set_one_by_one_and_recorded(warpfold):
    words = ["-n", 1, "--table", "poles=poles.npy", "--device", "reference"]
    for text in "1-2i", "1 - 2 * I", "(1-2j)", "1e+0-20e-1i", "1,-2":
        result = warpfold.run(POLES, *words, "--set", "lone.spin=3", "--set", f"lone.g={text}")
        assert result["outputs"]["s"]["value"] == 4321.5 - 169e4
        assert result["origin"]["params"]["lone.g"] == "1,-2"


@pytest.mark.usefixtures("files")
def test_explain_names_a_table_of_structs_by_its_members(warpfold):
    words = ["-n", 99, "--table", "poles=poles.npy", "--device", "cpu", "--no-timing"]
    text = warpfold("explain", warpfold.kernel(POLES), *words).stdout
    assert "\npoles.spin " in text and "coordinates" not in text


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--table poles=short.csv", 1, "no column for the member 'g.re'"),
        ("--table poles=x.npy", 1, "no field or array 'mass'"),
        ("--table poles.mass=x.npy", 2, "no table 'poles.mass'; it has poles\n"),
        ("--table poles.spin=x.npy", 2, "is part of a table, which is bound as a whole"),
        ("--set lone=1,2", 2, "is a struct, whose members are named one by one"),
        ("--set lone.g=1+", 2, "'1+' is not a number"),
        ("--set lone.g=1,2,3", 2, "it holds 1 value, but is given 3"),
    ],
)
@pytest.mark.usefixtures("files")
def test_what_does_not_suit_a_struct_is_named(warpfold, words, status, message):
    assert message in warpfold.fail(POLES, "-n", 1, *words.split(), status=status)


@pytest.mark.parametrize(
    ("declaration", "word", "advice"),
    [
        ("input double complex z;", "x.npy", "holds real numbers, but input 'z' is complex"),
        ("input float complex z[3];", "z.npy", "declare it as `input double complex z`"),
        ("table float complex z[][3];", "--table=z=z.npy", "as `table double complex z[]`"),
    ],
)
@pytest.mark.usefixtures("files")
def test_a_file_of_another_shape_gets_advice(warpfold, declaration, word, advice):
    use = f"output sum s; void event(void) {{ fill(s, creal(z{'[0]' * declaration.count('[')})); }}"
    assert advice in warpfold.fail(f"#include <complex.h>\n{declaration} {use}", word, "-n", 1)


@pytest.mark.parametrize("name", ["r.npz", "r.root", "r.csv"])
def test_complex_rows_are_read_back(warpfold, tmp_path, name):
    write = "output rows r(float complex z); void event(void) { fill(r, 1 + I * event_number()); }"
    read = "input double complex z; output sum s; void event(void) { fill(s, cimag(z * z)); }"
    words = ["-n", 4, "--rows", f"r={name}", "--device", "reference"]
    warpfold.run(f"#include <complex.h>\n{write}", *words)
    assert total(warpfold, f"#include <complex.h>\n{read}", name) == 12
    if name == "r.npz":
        assert np.load(tmp_path / name)["z"].tolist() == [1, 1 + 1j, 1 + 2j, 1 + 3j]


def test_gluons_follow_the_closed_form(warpfold, examples, device):
    words = [examples / "gluons.wf", "-n", 200, "-D", "GLUONS=5"]
    result = warpfold.run(*words, "--device", device)
    assert 0 < result["outputs"]["deviation"]["value"] < 1e-9
    assert result["digest"] == warpfold.run(*words, "--device", "reference")["digest"]


def test_gluons_in_structs_have_the_same_bits(warpfold, examples):
    text = (examples / "gluons.wf").read_text()
    own = text[text.index("// Four-vectors") : text.index("void event")]
    structs = (examples.parent / "bench" / "kernels" / "gluons_structs.wf").read_text()
    first, second = (
        warpfold.run(kernel, "-n", 100, "--device", "reference")["outputs"]
        for kernel in (text, text.replace(own, structs))
    )
    assert first == second
    assert first["deviation"]["value"] < 1e-7
