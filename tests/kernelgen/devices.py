"""Runs a kernel on each device and schedule, and compares what comes of it with the reference."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from random import Random

from . import oracle, schedules
from .kernel import Kernel

REPOSITORY = Path(__file__).resolve().parent.parent.parent
NO_NVRTC = 77
SECONDS = 300
OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
OCLGRIND_SETTINGS = {
    "OCL_ICD_VENDORS": str(OCLGRIND),
    "OCL_ICD_FILENAMES": "",
    "OCLGRIND_NUM_THREADS": "1",
}
SIMULATORS = {
    "oclgrind": OCLGRIND_SETTINGS,
    "oclgrind-unoptimised": {**OCLGRIND_SETTINGS, "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable"},
}

# How many events a register holds, and the processor's flags that it needs.
INSTRUCTION_SETS = {
    "portable": (2, set[str]()),
    "avx2": (4, {"avx2", "fma"}),
    "avx512": (8, {"avx512f", "avx512dq", "avx512vl", "avx512bw"}),
}


@dataclass(frozen=True)
class Variant:
    """One way to run a kernel.

    Some devices are not Warpfold's own: "nvrtc" only compiles, "gcc" is the oracle, and those in
    SIMULATORS are opencl on Oclgrind.
    """

    device: str
    schedule: str = ""
    threads: int = 1
    compiler: str = ""

    def __str__(self) -> str:
        words = [self.device, self.schedule, f"threads={self.threads}", self.compiler]
        return " ".join(word for word in words if word)

    @property
    def flag(self) -> str:
        """The value of --device."""
        return "opencl" if self.device in SIMULATORS else self.device

    @property
    def environment(self) -> dict[str, str]:
        if self.device in SIMULATORS:
            return SIMULATORS[self.device]
        return {"WARPFOLD_CC": self.compiler} if self.compiler else {}


REFERENCE, ORACLE = Variant("reference"), Variant("gcc")


@cache
def instruction_sets() -> list[str]:
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return [isa for isa, (_, needs) in INSTRUCTION_SETS.items() if needs <= flags]


@cache
def compilers() -> list[str]:
    return [name for name in ("gcc", "clang") if shutil.which(name)]


def cpu_variant(turn: int) -> Variant:
    """Steps through the choices at different rates, so that a few turns meet each of them."""
    isas, programs = instruction_sets(), compilers() or [""]
    shapes = [f"isa={isas[-1]},lanes=1"]
    for registers in (1, 2):
        shapes += [f"isa={isa},lanes={registers * INSTRUCTION_SETS[isa][0]}" for isa in isas]
    shapes.append(f"isa={isas[-1]},lanes={3 * INSTRUCTION_SETS[isas[-1]][0]}")
    lap, place = divmod(turn, len(shapes))
    inlining = [",inline=1", "", ",inline=1", ",inline=2000", ""][turn % 5]
    effort = 2 if turn % 7 == 1 else 1
    schedule = f"{shapes[place]}{inlining},effort={effort},depth={[2, 1, 2, 3][turn % 4]}"
    schedule += f",refill={['half', 'off', 'eighth'][turn // 2 % 3]}"
    schedule += f",sort={['on', 'on', 'off'][turn % 3]}"
    schedule += f",gather={['off', 'nests', 'cuts', 'off', 'loops'][turn % 5]}"
    schedule += (
        f",coalesce={['on', 'off'][turn // 3 % 2]},spread={'on' if turn % 4 == 2 else 'off'}"
    )
    schedule += f",layout={['rows', 'cells'][turn % 2]}"
    return Variant("cpu", schedule, [1, 3, 8][turn % 3], programs[(lap + place) % len(programs)])


def random_variant(device: str, random: Random) -> Variant:
    """Leans towards what compiles quickly, but can make any choice."""
    if device != "cpu":
        choices = schedules.some_of(schedules.GPU_CHOICES, random)
        if device == "oclgrind":
            return Variant(device, schedules.spell(choices))
        choices |= {"unroll": 1} if random.random() < 0.7 else {}
        return Variant(device, schedules.spell(choices), random.randint(1, 2))
    isa = random.choice(instruction_sets())
    registers = random.choices([0, 1, 2, 3, 4], [3, 12, 4, 0.5, 0.5])[0]
    fixed = {"isa": isa, "lanes": registers * INSTRUCTION_SETS[isa][0] or 1}
    fixed["effort"] = random.choice([1, 1, 1, 2])
    schedule = schedules.spell(schedules.some_of(schedules.CPU_CHOICES, random) | fixed)
    compiler = random.choice(compilers()[:1] + compilers() or [""])
    return Variant(device, schedule, random.choice([1, 3, 8]), compiler)


def variant(device: str, turn: int) -> Variant:
    if device == "cpu":
        return cpu_variant(turn)
    if device == "reference":
        return Variant(device, threads=3)
    return Variant(device, schedules.random_for_gpu(turn), threads=1 + turn % 2)


@dataclass(frozen=True)
class Outcome:
    status: int
    summary: str  # the digest, or the message


class Bench:
    """The binary, and a folder to work in."""

    def __init__(self, binary: Path, folder: Path, cache: Path) -> None:
        self.binary, self.folder = binary, folder
        self.cuda_compiler = binary.parent / "tests" / "compile_cuda"
        self.environment = {**os.environ, "WARPFOLD_CACHE": str(cache)}
        self.environment["POCL_CACHE_DIR"] = str(cache / "pocl")
        self.environment["POCL_WORK_GROUP_SPECIALIZATION"] = "0"  # or it compiles everything twice

    def call(self, *words: object, how: Variant = REFERENCE) -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in words]
        environment = {**self.environment, **how.environment}
        try:
            return subprocess.run(
                command, env=environment, capture_output=True, errors="replace", timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, -1, "", f"no end after {SECONDS} s")

    def warpfold(self, words: list[str], how: Variant) -> subprocess.CompletedProcess[str]:
        return self.call(*words, how=how)

    def arguments(self, kernel: Kernel, how: Variant) -> list[str]:
        command = "integrate" if "--sampler" in kernel.arguments else "run"
        words = [str(self.binary), command, *kernel.write(self.folder), "--json"]
        words += ["--device", how.flag, "--threads", str(how.threads)]
        return words + (["--schedule", how.schedule] if how.schedule else [])

    def command(self, kernel: Kernel, how: Variant) -> str:
        """What to type to see it again."""
        if how.device == "nvrtc":
            return f"{shlex.join(self.emission(kernel, how))} | {self.cuda_compiler} /dev/stdin"
        setting = "".join(f"{name}={shlex.quote(v)} " for name, v in how.environment.items())
        return setting + shlex.join(self.arguments(kernel, REFERENCE if how == ORACLE else how))

    def run(self, kernel: Kernel, how: Variant) -> Outcome:
        """A digest does not show where rows were stored, so their files are compared too."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            names = re.findall(r"output rows (\w+)", kernel.text())
            files = [Path(folder, f"{name}.npz") for name in names]
            words = [word for path in files for word in ("--rows", f"{path.stem}={path}")]
            done = self.warpfold(self.arguments(kernel, how) + words, how)
            columns = [sha256(path.read_bytes()).hexdigest()[:8] for path in files if path.exists()]
        if done.returncode:
            return Outcome(done.returncode, done.stderr)
        result = json.loads(done.stdout)
        workers = {d["name"].partition(":")[0] for d in result["run"]["devices"] if d["events"]}
        if workers != {how.flag.partition(":")[0]}:
            return Outcome(-1, f"the events ran on {workers}\n{done.stderr}")
        hashes = result["outputs"]["hashes"]["exact"]
        return Outcome(0, f"digest {result['digest']}, columns {columns}, hashes {hashes}")

    def emission(self, kernel: Kernel, how: Variant) -> list[str]:
        path = kernel.write(self.folder)[0]
        return [str(self.binary), "emit", path, "--device", "cuda", "--schedule", how.schedule]

    def has_nvrtc(self) -> bool:
        return self.call(self.cuda_compiler, os.devnull).returncode != NO_NVRTC

    def compile_for_cuda(self, kernel: Kernel, how: Variant) -> Outcome:
        done = self.call(*self.emission(kernel, how))
        if not done.returncode:
            source = self.folder / f"{kernel.name}.cu"
            source.write_text(done.stdout)
            done = self.call(self.cuda_compiler, source)
        return Outcome(done.returncode, done.stderr)

    def compare(
        self, kernel: Kernel, how: Variant, expected: Outcome
    ) -> tuple[Variant, str | None]:
        """The variant that the device could follow, and how it departs from the reference."""
        if how == ORACLE:
            total = oracle.sum_of_hashes(kernel, self.folder)
            agrees = expected.summary.endswith(f"hashes {total}")
            return how, None if agrees else f"gcc: hashes {total}\nreference: {expected.summary}"
        found = (self.compile_for_cuda if how.device == "nvrtc" else self.run)(kernel, how)
        if fewer := schedules.without_declined(how.schedule, found.summary):
            return self.compare(kernel, replace(how, schedule=fewer), expected)
        if how.device == "nvrtc":
            return how, f"NVRTC does not compile it: {found.summary}" if found.status else None
        if found == expected:
            return how, None
        if how.device == "oclgrind":  # it misreads the odd-sized integers of its own optimiser
            return self.compare(kernel, replace(how, device="oclgrind-unoptimised"), expected)
        problem = f"{how} (status {found.status}): {found.summary}"
        return how, f"{problem}\nreference: {expected.summary}"

    def ops(self, kernel: Kernel) -> set[str]:
        """The operations in a kernel's IR."""
        path = kernel.write(self.folder)[0]
        done = self.warpfold([str(self.binary), "emit", path, "--ir"], REFERENCE)
        done.check_returncode()
        return set(re.findall(r"^ +(?:%\d+: [^=]+ = )?(\w+)", done.stdout, re.MULTILINE)) - {"else"}


def source_ops() -> set[str]:
    """Every operation that a user's kernel can have. The array functions' tests cover the rest."""
    table = (REPOSITORY / "src" / "ir" / "ops.h").read_text().partition("define WF_LOWERED_OPS")[0]
    return set(re.findall(r'X\(\w+, "(\w+)"', table)) - {"get", "got", "put"}
