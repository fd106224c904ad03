"""Installs the package as users do: outside the checkout, in clean virtual environments.

The engine is compiled once. pip keeps the wheel that it builds from a commit, and that is the wheel
whose libraries are then bundled.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

DIMUON = """
import sys, warpfold
assert warpfold.__file__.startswith(sys.prefix) and warpfold.sum([1, 2], device="reference") == 3
print(warpfold.Kernel.from_file("dimuon.wf").run("muons.root", device="reference").digest)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libjansson" in line})"""


def test_pip_installs_from_git_and_from_a_wheel(dimuon, muons, tmp_path):
    pytest.importorskip("auditwheel")
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"  # for patchelf
    env["SKBUILD_CMAKE_BUILD_TYPE"] = "None"  # unoptimised code is built in half the time

    def call(*words, cwd=tmp_path):
        done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check_install(name, requirement):
        """Returns the file from which Jansson is loaded."""
        programs = tmp_path / name / "bin"
        call(sys.executable, "-m", "venv", "--without-pip", name)
        pip = (sys.executable, "-m", "pip", "--python", programs / "python")
        call(*pip, "install", "--no-compile", "--cache-dir", tmp_path / "pip", requirement)
        digest, jansson = call(programs / "python", "-c", DIMUON).split()
        assert digest == dimuon.run(muons, device="reference").digest
        assert digest in call(programs / "warpfold", "run", "dimuon.wf", "muons.root")
        return Path(jansson)

    source = tmp_path / "source"  # the working tree, with whatever is not committed yet
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *words)
    commit = call(*git, "rev-parse", "HEAD").strip()
    shutil.copy(ROOT / "examples" / "dimuon.wf", tmp_path)
    shutil.copy(muons, tmp_path)

    check_install("from-git", f"git+file://{source}@{commit}")
    shutil.rmtree(source)
    (built,) = (tmp_path / "pip").rglob("warpfold-*.whl")
    call(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", "dist", built)
    (wheel,) = (tmp_path / "dist").glob("warpfold-*-cp311-abi3-manylinux*.whl")
    assert check_install("from-wheel", wheel).parent.name == "warpfold.libs"
    assert list((tmp_path / "from-wheel").rglob("warpfold/py.typed"))
