"""These tests import the package from the build folder. A sanitized build has none."""

import os
import subprocess
import sys

import pytest
from conftest import PACKAGE


@pytest.fixture(scope="session", autouse=True)
def wf(cache):
    """The package."""
    if not (PACKAGE / "warpfold" / "_core.abi3.so").exists() or sys.version_info < (3, 11):
        pytest.skip("this build has no Python package")
    os.environ.setdefault("WARPFOLD_CACHE", str(cache))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")])
    )
    import warpfold

    return warpfold


@pytest.fixture(scope="session")
def dimuon(wf, examples):
    return wf.Kernel.from_file(examples / "dimuon.wf")


@pytest.fixture(scope="session")
def muons(fixtures):
    return fixtures / "muons.root"


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and returns what it prints."""

    def run(script, *arguments, env=None):
        done = subprocess.run(
            [sys.executable, "-c", script, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
