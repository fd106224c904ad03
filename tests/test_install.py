"""What `cmake --install` leaves, used as a C or C++ programmer and a shell would use it."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT

EXAMPLE = ROOT / "examples" / "c"


def call(*words, **env):
    done = subprocess.run(words, env={**os.environ, **env}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def prefix(binary, tmp_path_factory):
    """An installed tree, which has since been moved."""
    if not (binary.parent / "lib" / "libwarpfold.so").exists():
        pytest.skip("this build has no libraries to install")
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", binary.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def find(prefix, name):
    return next(prefix.rglob(name))


def test_only_the_headers_functions_are_exported(prefix):
    code = call("cc", "-E", "-P", find(prefix, "warpfold.h"))
    declared = set(re.findall(r"\b(wf_\w+)\(", re.sub(r"typedef[^;{]*;", "", code)))
    assert {"wf_job_run", "wf_version"} < declared
    for flag, name in (("-D", "libwarpfold.so"), ("-g", "libwarpfold.a")):
        listed = call("nm", flag, "--defined-only", find(prefix, name))
        assert set(re.findall(r"(?m)^\w+ \w (\S+)$", listed)) == declared
    assert "[libwarpfold.so.0]" in call("readelf", "-d", find(prefix, "libwarpfold.so"))


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_pkg_config(prefix, compiler, tmp_path):
    need(compiler[0])
    folder, program = find(prefix, "pkgconfig"), tmp_path / "sum"

    def build(*options, library="-lwarpfold"):
        asked = (need("pkg-config"), *options, "--cflags", "--libs", "warpfold")
        flags = call(*asked, PKG_CONFIG_PATH=folder).replace("-lwarpfold", library).split()
        strict = ("-Wall", "-Wextra", "-pedantic", "-Werror")
        call(*compiler, *strict, EXAMPLE / "sum.c", "-o", program, *flags)

    build()
    libraries = os.pathsep.join(filter(None, [str(folder.parent), os.getenv("LD_LIBRARY_PATH")]))
    assert call(program, LD_LIBRARY_PATH=libraries) == "2\n"
    build("--static", library="-l:libwarpfold.a")
    assert call(program) == "2\n"


def test_cmake_package(prefix, tmp_path):
    call("cmake", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path)
    assert call(tmp_path / "sum") == call(tmp_path / "sum_static") == "2\n"
    assert "libwarpfold" not in call("readelf", "-d", tmp_path / "sum_static")


def test_the_man_page_has_every_command_and_option(prefix):
    page, program = find(prefix, "warpfold.1").read_text(), prefix / "bin" / "warpfold"
    sections = {part.split()[1]: part.replace("\\-", "-") for part in page.split("\n.SS ")[1:]}
    assert list(sections) == re.findall(r"(?m)^  (\w+)", call(program, "--help"))
    for command, section in sections.items():
        options = re.findall(r"(?m)^  (-\S+)", call(program, command, "--help"))
        assert re.findall(r"(?m)^\.BI? (-\S+)", section) == options


@pytest.mark.parametrize(
    "line, offered", [("me", "merge"), ("run k.wf --sha", "--shard"), ("run --device cu", "cuda")]
)
def test_bash_completion(prefix, line, offered):
    script = f"""source {find(prefix, "completions") / "warpfold"}
        COMP_WORDS=({prefix}/bin/warpfold {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _warpfold "$COMP_WORDS" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    assert call(need("bash"), "-c", script).split() == [offered]
