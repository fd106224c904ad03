"""Random kernels give one digest, or one message, on every device and under every schedule."""

import json
import shlex
import shutil
import sys
from dataclasses import replace

import pytest
from kernelgen import devices as matrix
from kernelgen import plant
from kernelgen.__main__ import main
from kernelgen.devices import ORACLE, REFERENCE, Bench, Outcome, Variant
from kernelgen.kernel import FAULTS, FLAVOURS, Kernel, generate
from kernelgen.resident import ResidentBench
from kernelgen.sampled import generate_sampled
from kernelgen.shrink import shrink
from kernelgen.tree import Node

SIZE = 7
FULL = [("full", seed, SIZE) for seed in range(3)]
FAULTY = [("faulty", seed, 3) for seed in range(len(FAULTS))]
# PoCL and NVRTC take seconds over each kernel, so they get a fault of each family and no more.
FEWER_FAULTY = [FAULTY[seed] for seed in (1, 3, 6, 8)]
CARELESS = [("careless", seed, 3) for seed in range(4)]
NESTED = [("nested", 0, 2)]
CPU_TURNS, GPU_TURNS = 3, 1  # for each full kernel


@pytest.fixture
def bench(binary, cache, tmp_path):
    return Bench(binary, tmp_path, cache)


def check(bench, recipe, variants):
    kernel = generate(*recipe)
    expected = bench.run(kernel, REFERENCE)
    assert expected.status in FLAVOURS[recipe[0]], expected.summary
    for variant in variants:
        followed, problem = bench.compare(kernel, variant, expected)
        assert not problem, f"{problem}\n{bench.command(kernel, followed)}"


def variants_of(device, recipe):
    flavour, seed, _ = recipe
    turns = 1 if flavour != "full" else CPU_TURNS if device == "cpu" else GPU_TURNS
    variants = [matrix.variant(device, seed * turns + turn) for turn in range(turns)]
    if device in ("reference", "cpu"):
        return variants
    # A GPU's compiler takes seconds over each copy of these kernels. A campaign makes the copies.
    return [replace(v, schedule=f"{v.schedule},unroll=1,inline=1") for v in variants]


def name_of(recipe):
    return f"{recipe[0]}-{recipe[1]}"


@pytest.mark.parametrize("recipe", FULL + FEWER_FAULTY + NESTED, ids=name_of)
def test_devices_agree(bench, device, recipe):
    check(bench, recipe, variants_of(device, recipe))


@pytest.mark.parametrize("recipe", sorted({*FAULTY, *CARELESS} - {*FEWER_FAULTY}), ids=name_of)
def test_the_other_faults_agree_on_the_cpu(bench, recipe):
    check(bench, recipe, variants_of("cpu", recipe))


def test_integrations_agree_on_the_cpu(bench):
    kernel = generate_sampled(1, 1)
    expected = bench.run(kernel, REFERENCE)
    assert expected.status == 0, expected.summary
    followed, problem = bench.compare(kernel, matrix.cpu_variant(2), expected)
    assert not problem, f"{problem}\n{bench.command(kernel, followed)}"


@pytest.mark.parametrize("recipe", FULL + FEWER_FAULTY, ids=name_of)
@pytest.mark.toolchain
def test_cuda_source_compiles_without_a_gpu(bench, devices, recipe):
    if "cuda" in devices:
        pytest.skip("the kernel runs on CUDA instead")
    if not bench.has_nvrtc():
        pytest.skip("NVRTC is not installed, so generated CUDA is not compiled")
    check(bench, recipe, variants_of("nvrtc", recipe))


@pytest.mark.parametrize("isa", matrix.INSTRUCTION_SETS)
def test_each_instruction_set_is_tried(isa):
    if isa not in matrix.instruction_sets():
        pytest.skip(f"this processor lacks {isa}")
    tried = [variant for recipe in FULL for variant in variants_of("cpu", recipe)]
    lanes = matrix.INSTRUCTION_SETS[isa][0]
    for shape in (f"isa={isa},lanes={lanes},", f"isa={isa},lanes={2 * lanes},"):
        assert any(variant.schedule.startswith(shape) for variant in tried)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_compiler_is_tried(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    assert compiler in {v.compiler for recipe in FULL for v in variants_of("cpu", recipe)}


def test_every_operation_is_covered(bench):
    covered = set().union(*(bench.ops(generate(*recipe)) for recipe in FULL))
    print("operations covered:", *sorted(covered))
    assert covered == matrix.source_ops()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.toolchain
def test_the_language_means_what_gcc_says(bench, seed):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    check(bench, ("plain", seed, 3 * SIZE), [ORACLE])


@pytest.mark.parametrize("bug", plant.BUGS)
@pytest.mark.toolchain
def test_a_planted_bug_is_caught(bench, tmp_path, bug):
    compiler, log = tmp_path / "planting-cc", tmp_path / "edits"
    command = shlex.join([sys.executable, plant.__file__, bug, str(log)])
    compiler.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    compiler.chmod(0o755)
    isa = "avx2" if "avx2" in matrix.instruction_sets() else "portable"
    schedule = f"isa={isa},lanes={matrix.INSTRUCTION_SETS[isa][0]},inline=1,effort=1"

    for recipe in FULL:
        kernel = generate(*recipe)
        found = bench.run(kernel, Variant("cpu", schedule, compiler=str(compiler)))
        assert int(log.read_text().split()[-1]) > 0, "the generated code has changed: see plant.py"
        if found != bench.run(kernel, REFERENCE):
            # The bug itself must be what shows, and not a source that no longer compiles.
            assert "C compiler" not in found.summary
            print(f"{kernel.name} caught it: {found}")
            return
    pytest.fail("no kernel caught it")


def test_the_shrinker_leaves_little_but_the_cause(bench):
    kernel = generate("faulty", 3, 4)
    lines = len(kernel.text().splitlines())

    def still_fails():
        outcome = bench.run(kernel, Variant("reference"))
        return outcome.status == 1

    shrink(kernel.tree, still_fails, seconds=120)
    assert still_fails()
    assert len(kernel.text().splitlines()) < 25 < lines


@pytest.fixture
def campaign(binary, tmp_path, capsys):
    """A function that runs one, and returns its exit status, its ledger and what it printed."""
    if not (binary.parent / "python" / "warpfold" / "_core.abi3.so").exists():
        pytest.skip("this build has no Python package")

    def run(*words):
        ledger = tmp_path / "ledger.json"
        common = ["--binary", binary, "--keep", tmp_path, "--ledger", ledger, "--large", 0]
        status = main([str(word) for word in (*common, "--jobs", 2, *words)])
        return status, json.loads(ledger.read_text()), capsys.readouterr().out

    return run


def test_a_campaign_keeps_count_and_resumes(campaign):
    assert campaign("--seeds", "3:20", "--devices", "reference")[1]["seeds"] == [[3, 20]]
    assert campaign("--seeds", "0:99", "--seconds", 0)[1]["seeds"] == [[3, 20]]
    status, ledger, printed = campaign("--seeds", "1:21", "--devices", "cpu")
    assert (status, ledger["seeds"], ledger["failures"]) == (0, [[1, 21]], {})
    devices = ledger["counts"]["devices"]
    assert devices.pop("reference") == 17 and sum(devices.values()) == 3
    assert "0 of 20 kernels failed" in printed


@pytest.mark.parametrize(
    ("planted", "sign"),
    [
        ("s/0x9e3779b97f4a7c15/0x9e3779b97f4a7c17/", "digest"),
        ("$a __attribute__((constructor)) static void crash(void) { __builtin_trap(); }", "ended"),
    ],
    ids=["wrong", "crash"],
)
@pytest.mark.toolchain
def test_a_campaign_reports_a_failure_and_goes_on(campaign, tmp_path, monkeypatch, planted, sign):
    compiler, done = tmp_path / "planting-cc", tmp_path / "planted"
    edit = f"test -e {done} || sed -i '{planted}' \"$1\"; touch {done}"
    compiler.write_text(f'#!/bin/sh\n{edit}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setattr(matrix, "compilers", lambda: [str(compiler)])
    status, ledger, printed = campaign("--seeds", "0:2", "--jobs", 1, "--shrink", 0)
    assert (status, ledger["seeds"], list(ledger["failures"])) == (1, [[0, 2]], ["full-0"])
    assert sign in ledger["failures"]["full-0"]
    assert str(tmp_path / "full-0.wf") in printed and (tmp_path / "full-0.wf").exists()


def test_a_run_that_hangs_is_ended(campaign, binary, tmp_path):
    bench = ResidentBench(binary, tmp_path, patience=0.5)
    endless = Node("uint64_t simulate(uint64_t n) { while (n != 1) n += 2; return n; }")
    kernel = Kernel("endless", endless, ["-n", "1", "--max-steps", "2^60"])
    assert bench.run(kernel, REFERENCE) == Outcome(-1, "no end after 0.5 s")
    bench.patience = 300
    assert bench.run(generate("full", 0, 1), REFERENCE).status == 0
    bench.close()
