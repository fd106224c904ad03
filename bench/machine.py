"""What this machine has for the benchmarks: its devices, its peers and its input files."""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLE = "root/NanoAODv5_sample.root"
CODECS = ["zlib", "zstd", "lzma"]
PACKAGES = [
    "pyarrow",
    "coffea",
    "polars",
    "aiohttp",
    "numpy",
    "uproot",
    "awkward",
    "numba",
    "torch",
    "cupy",
]
PACKAGES += ["correctionlib", "xgboost", "pandas", "onnx", "onnxruntime", "iminuit", "vegas", "jax"]
PACKAGES += ["duckdb"]


def compiler_version(program: str) -> str:
    about, number = (
        subprocess.run([program, option], capture_output=True, text=True).stdout.strip()
        for option in ("--version", "-dumpversion")
    )
    return f"{'clang' if 'clang' in about else 'gcc'} {number}"


class Machine:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.build: Path = options.build.resolve()
        self.data: Path = options.data.resolve()
        self.folder: Path = (options.inputs or self.build / "bench" / "inputs").resolve()
        self.files = {codec: self.folder / f"adl-{codec}.root" for codec in CODECS}
        self.files["adl"] = (options.adl or self.files["zlib"]).resolve()
        # ROOT's folder comes last, since it may hold another compiler or Python.
        path = [os.environ["PATH"], *([str(options.root / "bin")] if options.root else [])]
        self.env = {**os.environ, "PATH": os.pathsep.join(path), "WARPFOLD_DATA": str(self.data)}
        modules = [str(self.build / "python"), os.environ.get("PYTHONPATH", "")]
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, modules))

    @cached_property
    def devices(self) -> list[Any]:
        text = subprocess.check_output([self.build / "warpfold", "devices", "--json"])
        return [device for device in json.loads(text)["devices"] if device["usable"]]

    def device(self, kind: str) -> Any:
        """The first that is usable of cpu, cuda, pocl or opencl, which means one on a GPU."""

        def kind_of(device: Any) -> str:
            return "pocl" if "PoCL" in device.get("driver", "") else device["name"].split(":")[0]

        return next((device for device in self.devices if kind_of(device) == kind), None)

    def name(self) -> str:
        """Such as H100 or EPYC."""
        text = (self.device("cuda") or self.device("cpu") or {}).get("description", "")
        words = re.sub(r"\(\w+\)|\b(NVIDIA|GeForce|Tesla|AMD|Intel)\b", " ", text).split()
        return " ".join(words[: 2 if words[:1] == ["RTX"] else 1]) or os.uname().machine

    def description(self) -> str:
        parts = []
        if gpu := self.device("cuda"):
            parts.append(gpu["description"])
        if cpu := self.device("cpu"):
            cores = f"{cpu['compute_units']} cores of {cpu['description']}"
            parts.append(f"{cores} ({cpu['architecture']})")
            parts.append(compiler_version(cpu["compiler"]))
        return "; ".join(parts)

    def lacks(self, need: str) -> str | None:
        """Why a benchmark with this need cannot run here, if it cannot."""
        if need in self.files:
            if self.files[need].exists():
                return None
            if need == "adl" and self.options.adl:
                return f"no {self.options.adl}"
            reason = self.lacks("uproot") or self.lacks("awkward") or self.lacks(SAMPLE)
            return reason and f"no {self.files[need].name}, and {reason} to make it"
        if need in PACKAGES:
            return None if importlib.util.find_spec(need) else f"no {need}"
        if "/" in need:
            return None if (self.data / need).exists() else f"no {need} under --data"
        acts = self.options.acts
        has, reason = {
            "cpu": (self.device("cpu"), "no C compiler"),
            "cuda": (self.device("cuda"), "no CUDA GPU"),
            "opencl": (self.device("opencl"), "no GPU under OpenCL"),
            "pocl": (self.device("pocl"), "no PoCL"),
            "nvcc": (self.options.no_build or self.finds("nvcc", "/usr/local/cuda/bin"), "no nvcc"),
            "root": (self.finds("root-config"), "no ROOT (--root)"),
            "acts": (acts and (acts / "include" / "Acts").is_dir(), "no ACTS (--acts)"),
            "mpi": (self.finds("mpiexec") and (self.build / "warpfold-mpi").exists(), "no MPI"),
            "ports": ((self.build / "ports" / "gsl").is_dir(), "no sources (tools/fetch_ports.sh)"),
            "nginx": (self.finds("nginx", "/usr/sbin"), "no nginx"),
            "xrootd": (self.finds("xrootd"), "no xrootd"),
            "time": (self.finds("time"), "no GNU time"),
            "valgrind": (self.finds("valgrind"), "no valgrind"),
            "package": (any(self.build.glob("python/warpfold/_core*.so")), "no Python package"),
        }[need]
        return None if has else reason

    def finds(self, program: str, *folders: str) -> bool:
        return bool(shutil.which(program, path=os.pathsep.join([self.env["PATH"], *folders])))

    def make_input(self, need: str) -> None:
        if need not in self.files or self.files[need].exists():
            return
        path, codec = self.files[need], need if need in CODECS else "zlib"
        print(f"Making {path}", flush=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        events = "1e5" if codec == "lzma" else "2e6"
        script = HERE / "adl" / "make_input.py"
        subprocess.run(
            [sys.executable, script, self.data / SAMPLE, path, codec, events], check=True
        )

    def command(self, text: str) -> list[str]:
        """Fills in a benchmark's command, whose first word is a script here or a built program."""
        places = {"build": self.build, "warpfold": self.build / "warpfold", "data": self.data}
        devices = {kind: (self.device(kind) or {}).get("name") for kind in ("pocl", "opencl")}
        values = {**places, **self.files, **devices, "acts": self.options.acts}
        first, *rest = (word.format(**values) for word in text.split())
        if first.endswith(".py"):
            return [sys.executable, "-u", str(HERE / first), *rest]
        return [str(self.build / "bench" / first), *rest]
