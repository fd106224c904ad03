"""Tries one random kernel for each seed, several at a time, and shrinks each that shows a bug."""

import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from .devices import ORACLE, REFERENCE, Bench, Variant, random_variant
from .indirect import IndirectAuthor, LeanIndirectAuthor
from .kernel import FLAVOURS, Author, Kernel
from .lean import LeanAuthor
from .ledger import Ledger
from .oracle import NotPlainError
from .pasted import LeanPastedAuthor, PastedAuthor
from .resident import ResidentBench
from .sampled import generate_sampled
from .shrink import shrink

AUTHORS: list[tuple[type[Author], type[LeanAuthor]]] = [
    (Author, LeanAuthor),
    (Author, LeanAuthor),
    (IndirectAuthor, LeanIndirectAuthor),
    (PastedAuthor, LeanPastedAuthor),
]


@dataclass(frozen=True)
class Settings:
    """The command line's options."""

    devices: str
    large: float
    oclgrind: float
    jobs: int
    seconds: float
    patience: float
    shrink: float
    binary: Path
    keep: Path


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    flavour: str
    size: str
    statuses: set[int]  # that the reference may give
    variants: list[Variant]


def trial_of(seed: int, settings: Settings) -> Trial:
    random = Random(f"trial {seed}")
    is_large, is_simulated = random.random() < settings.large, random.random() < settings.oclgrind
    devices = settings.devices.split(",")
    author, lean = Random(f"author {seed}").choice(AUTHORS)
    if is_large:
        flavour, size = random.choice(list(FLAVOURS)), random.randint(2, 10)
        author = Author if flavour == "nested" else author
        kernel, statuses = author(flavour, seed).write(size), FLAVOURS[flavour]
    elif not is_simulated and Random(f"sampled {seed}").random() < 0.08:
        flavour, size = "sampled", random.randint(1, 2)
        kernel, statuses = generate_sampled(seed, size), {0, 1}
    else:
        flavour = random.choices(["full", "careless", "faulty"], [7, 2, 1])[0]
        size = random.choices([1, 2, 3], [6, 3, 1])[0]
        events = random.randint(40, 110) if is_simulated else random.randint(300, 900)
        kernel = lean(flavour, seed).write_lean(size, events)
        statuses = FLAVOURS[flavour] | {0}  # its few events may all miss a fault
    if is_simulated and not is_large:
        devices = ["oclgrind" if device == "opencl" else device for device in devices]
    variants = [random_variant(d, Random(f"{d} {seed}")) for d in devices if d != "gcc"]
    variants += [ORACLE] * (flavour == "plain" and "gcc" in devices)
    return Trial(kernel, flavour, f"{'large' if is_large else 'lean'}-{size}", statuses, variants)


def shrink_failure(bench: Bench, kernel: Kernel, how: Variant, seconds: float) -> None:
    status = bench.run(kernel, REFERENCE).status

    def shows_bug() -> bool:
        expected = bench.run(kernel, REFERENCE)
        try:
            return expected.status == status and bool(bench.compare(kernel, how, expected)[1])
        except NotPlainError:
            return False

    shrink(kernel.tree, shows_bug, seconds)


class Campaign:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.settings, self.ledger = settings, ledger
        self.deadline = time.monotonic() + settings.seconds
        self.lock = threading.Lock()  # for the ledger, the seeds and the output

    def report(self, bench: ResidentBench, kernel: Kernel, how: Variant, problem: str) -> None:
        with self.lock:
            self.ledger.failures[kernel.name] = problem[:1000]
            self.ledger.save()
            print(f"{kernel.name}: {problem}", flush=True)
        self.settings.keep.mkdir(parents=True, exist_ok=True)
        keeper = Bench(bench.binary, self.settings.keep, bench.folder)
        command = keeper.command(kernel, how)
        (keeper.folder / f"{kernel.name}.txt").write_text(f"{problem}\n{command}\n")
        bench.restart(how)
        if how != REFERENCE:
            shrink_failure(bench, kernel, how, self.settings.shrink)
            bench.restart(how)
        print(keeper.command(kernel, how), flush=True)

    def examine(self, bench: ResidentBench, seed: int) -> None:
        start = bench.seconds()
        trial = trial_of(seed, self.settings)
        kernel, operations = trial.kernel, set[str]()
        expected = bench.run(kernel, REFERENCE)
        facts = [("flavours", trial.flavour), ("sizes", trial.size)]
        facts.append(("outcomes", "fault" if expected.status else "digest"))
        if expected.status not in trial.statuses:
            problem = f"status {expected.status} from the reference: {expected.summary}"
            self.report(bench, kernel, REFERENCE, problem)
        else:
            operations = bench.ops(kernel)
            found = [bench.compare(kernel, how, expected) for how in trial.variants]
            facts += [("devices", f"{how.device} {how.compiler}".strip()) for how, _ in found]
            for how, problem in [(how, problem) for how, problem in found if problem][:1]:
                self.report(bench, kernel, how, problem)
        for path in bench.folder.glob(f"{kernel.name}*"):
            path.unlink()
        with self.lock:
            self.ledger.add(seed, facts)
            self.ledger.operations |= operations
            self.ledger.seconds += bench.seconds() - start
            self.ledger.save()

    def work(self, seeds: Iterator[int]) -> None:
        with tempfile.TemporaryDirectory(prefix="kernelgen-") as folder:
            bench = ResidentBench(self.settings.binary, Path(folder), self.settings.patience)
            try:
                while time.monotonic() < self.deadline:
                    with self.lock:
                        seed = next(seeds, None)
                    if seed is None:
                        return
                    self.examine(bench, seed)
            finally:
                bench.close()

    def run(self, seeds: range) -> None:
        """Goes through the seeds that the ledger lacks, until the time is up."""
        left = (seed for seed in seeds if seed not in self.ledger.seeds)
        with ThreadPoolExecutor(self.settings.jobs) as pool:
            try:
                list(pool.map(self.work, [left] * self.settings.jobs))
            finally:
                self.deadline = 0
