"""More inputs than a GPU's kernel can take as arguments: see src/emit/arguments.h."""

import subprocess

import numpy as np
import pytest
from kernelgen.devices import NO_NVRTC

EVENTS = 301
KINDS = ["float {}[]", "int16_t {}", "double {}[2]", "int8_t {}[] = {{}}", "int {} = 7"]


def kernel_of(inputs, used):
    """Those of the last kind have no column."""
    declared = "".join(f"input {KINDS[i % 5].format(f'c{i}')};\n" for i in range(inputs))
    terms = ["len({0}) ? {0}[len({0}) - 1] : 0", "{0}", "{0}[1]", "len({0})", "{0}"]
    steps = "".join(f"y += {i + 1}.0 * ({terms[i % 5].format(f'c{i}')});\n" for i in used)
    body = f"double y = 0; {steps} fill(s, y); fill(r, y);"
    return f"{declared} output sum s; output rows r(double y); void event(void) {{ {body} }}"


def write_columns(path, inputs, used):
    """Returns what kernel_of's sum must be."""
    ak, uproot = pytest.importorskip("awkward"), pytest.importorskip("uproot")
    rng = np.random.default_rng(1)
    lengths = rng.integers(0, 3, EVENTS)
    tree, total = {}, 0
    for i in range(inputs):
        values = rng.integers(-99, 99, (EVENTS, 2))
        if i % 5 in (0, 3):
            items = values[np.arange(2) < lengths[:, None]].astype("i1" if i % 5 else "f4")
            tree[f"c{i}"] = ak.unflatten(items, lengths)
        elif i % 5 < 3:
            tree[f"c{i}"] = values[:, 1].astype("i2") if i % 5 == 1 else values.astype("f8")
        last = np.where(lengths, values[np.arange(EVENTS), lengths - 1], 0)
        terms = [last, values[:, 1], values[:, 1], lengths, np.full(EVENTS, 7)]
        total += (i + 1) * int(terms[i % 5].sum()) * (i in used)
    with uproot.recreate(path, compression=None) as file:
        file["Events"] = tree
    return total


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path, used = tmp_path_factory.mktemp("wide") / "wide.root", [*range(5), *range(340, 350)]
    return kernel_of(350, used), path, write_columns(path, 350, used)


def test_hundreds_of_inputs_of_every_kind(warpfold, device, wide):
    kernel, path, total = wide
    found = warpfold.run(kernel, path, "--device", device)
    assert found["outputs"]["s"]["value"] == total
    assert found["digest"] == warpfold.run(kernel, path, "--device", "reference")["digest"]


@pytest.mark.toolchain
def test_thousands_of_inputs_take_a_cuda_kernel_few_arguments(warpfold, binary, tmp_path):
    source = warpfold("emit", warpfold.kernel(kernel_of(5000, range(5))), "--device", "cuda").stdout
    (tmp_path / "k.cu").write_text(source)  # unbundled, 72000 bytes: too many for any NVRTC
    status = subprocess.run(
        [binary.parent / "tests" / "compile_cuda", tmp_path / "k.cu"]
    ).returncode
    if status == NO_NVRTC:
        pytest.skip("NVRTC is not installed")
    assert status == 0
