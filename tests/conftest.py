"""Fixtures for the end-to-end tests, which drive the warpfold binary as a user would.

WARPFOLD_BIN           the binary (default: build/warpfold)
WARPFOLD_DATA          the shared data (default: ../shared/data); tests that need it skip without it
WARPFOLD_TEST_CACHE    a compile cache to share with other workers and runs (default: a new one)
WARPFOLD_TEST_DEVICES  a comma list of the devices to test, each of which must then be usable
"""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from kernelgen.devices import NO_NVRTC

ROOT = Path(__file__).resolve().parent.parent
KINDS = ["reference", "cpu", "opencl", "cuda"]
REQUIRED = [name for name in os.environ.get("WARPFOLD_TEST_DEVICES", "").split(",") if name]
os.environ["WARPFOLD_VERIFY"] = "1"  # the IR, after every pass

# The process that gathers the workers' warnings needs the package too, for their classes.
PACKAGE = (
    Path(os.environ.get("WARPFOLD_BIN", ROOT / "build" / "warpfold")).resolve().parent / "python"
)
sys.path.insert(0, str(PACKAGE))

# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Warpfold:
    """Runs the binary in a folder of its own. A kernel is a Path, or else its text."""

    def __init__(self, binary, cache, folder):
        self.binary = binary
        self.folder = folder
        self.env = {**os.environ, "WARPFOLD_CACHE": str(cache), "LC_ALL": "C.UTF-8"}
        self.env["POCL_WORK_GROUP_SPECIALIZATION"] = "0"  # or PoCL compiles everything twice
        self._numbers = itertools.count()

    def kernel(self, text, name=None):
        """Writes a kernel to a file, and returns the file's path."""
        if isinstance(text, Path):
            return text
        path = self.folder / (name or f"kernel{next(self._numbers)}.wf")
        path.write_text(text)
        return path

    def start(self, *words, env=None, before=(), **options):
        """Starts a command, under the program `before` if there is one, and returns its Popen."""
        return subprocess.Popen(
            [str(word) for word in (*before, self.binary, *words)],
            cwd=self.folder,
            env={**self.env, **{name: str(value) for name, value in (env or {}).items()}},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
        )

    def __call__(self, *words, status=0, env=None, timeout=600):
        """Runs a command, checks its exit status, and returns its CompletedProcess."""
        with self.start(*words, env=env) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == status, f"{process.args}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, kernel, *words, env=None):
        """Runs a kernel, and returns its result as parsed JSON."""
        return json.loads(self("run", self.kernel(kernel), *words, "--json", env=env).stdout)

    def fail(self, kernel, *words, status=1, env=None):
        """Runs a kernel that must fail with that status, and returns the message."""
        done = self("run", self.kernel(kernel), *words, status=status, env=env)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("WARPFOLD_BIN", ROOT / "build" / "warpfold")).resolve()
    assert path.is_file(), f"{path} is missing: run make, or set WARPFOLD_BIN"
    return path


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """A compile cache that the tests share, apart from the user's."""
    return Path(os.environ.get("WARPFOLD_TEST_CACHE") or tmp_path_factory.mktemp("cache"))


@pytest.fixture
def warpfold(binary, cache, tmp_path):
    return Warpfold(binary, cache, tmp_path)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def shared_data():
    """A function from a name to the path of a shared file. It skips the test if there is none."""
    folder = Path(os.environ.get("WARPFOLD_DATA", ROOT.parent / "shared" / "data")).resolve()

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{folder / name} is not there")
        return folder / name

    return find


@pytest.fixture(scope="session")
def unusable(binary, cache, tmp_path_factory):
    """For each kind of device under test that cannot be used, the reason."""
    warpfold = Warpfold(binary, cache, tmp_path_factory.mktemp("devices"))
    listed = json.loads(warpfold("devices", "--json").stdout)["devices"]
    reasons = {}
    for name in REQUIRED or KINDS:
        entries = [entry for entry in listed if entry["name"] in (name, f"{name}:0")]
        if not entries or not entries[0]["usable"]:
            reasons[name] = entries[0]["reason"] if entries else "there is no such device"
    needed = {name: why for name, why in reasons.items() if name in (REQUIRED or KINDS[:2])}
    assert not needed, f"devices that the tests need are unusable: {needed}"
    return reasons


@pytest.fixture(scope="session")
def devices(unusable):
    """The names of all usable devices under test."""
    return [name for name in REQUIRED or KINDS if name not in unusable]


@pytest.fixture(params=REQUIRED or KINDS)
def device(request, unusable):
    """Repeats a test on each device, and says why it skips one."""
    if request.param in unusable:
        pytest.skip(f"{request.param}: {unusable[request.param]}")
    return request.param


@pytest.fixture(scope="session")
def libraries_in():
    """A function from a folder to the environment in which its libraries come before all others."""
    others = os.environ.get("LD_LIBRARY_PATH", "")
    return lambda folder: {"LD_LIBRARY_PATH": f"{folder}:{others}".strip(":")}


@pytest.fixture
def mock_gpu(binary, tmp_path, libraries_in):
    """The environment of a machine whose GPU checks how it is driven, but computes nothing."""
    tools = binary.parent / "tests"
    if subprocess.run([tools / "compile_cuda", os.devnull]).returncode == NO_NVRTC:
        pytest.skip("NVRTC is not installed")
    return {**libraries_in(tools / "mock"), "WARPFOLD_CACHE": tmp_path / "cache"}
