"""Jobs whose files a device unpacks: the same results and messages as when cores do."""

import json
from collections import Counter

import numpy as np
import pytest
from test_opencl import oclgrind  # noqa: F401

FORCED = {"WARPFOLD_UNPACK": "device"}
LISTS = """input float list[]; input int entry; input double unused[] from "list";
input int absent = 7; output sum s; output histogram n(regular(10, 0, 10));
void event(void) {
    fill(n, len(list));
    for (int i = 0; i < len(list); i++) fill(s, list[i] * (entry + i + absent));
}"""
CODECS = ["zlib", "zstd", "lz4", "lzma", "stored"]


@pytest.fixture
def gpu(device):
    if device in ("reference", "cpu"):
        pytest.skip("cores always unpack for themselves")
    return device


def spans(warpfold):
    trace = json.loads((warpfold.folder / "trace.json").read_text())
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    return Counter(event["name"] for event in events if event["ph"] == "X")


def unpacked(warpfold, kernel, *words, device, env=None):
    words = [*words, "--device", device, "--trace", "trace.json"]
    return warpfold.run(kernel, *words, env=FORCED | (env or {}))["digest"]


def on_cores(warpfold, kernel, *words):
    return warpfold.run(kernel, *words, "--device", "reference")["digest"]


def test_a_batch_spans_files_of_every_codec(warpfold, fixtures, gpu):
    files = [*(fixtures / f"shapes-{codec}.root" for codec in CODECS * 4), "--allow-repeats"]
    assert unpacked(warpfold, LISTS, *files, device=gpu) == on_cores(warpfold, LISTS, *files)
    seen = spans(warpfold)
    assert 0 < seen["unpack"] == seen["fetch"] < 20 and not seen["read"]
    assert unpacked(warpfold, LISTS, *files, device=f"cpu,{gpu}") == on_cores(
        warpfold, LISTS, *files
    )


def test_little_memory_makes_small_batches(warpfold, fixtures, gpu):
    words = [*[fixtures / "shapes-zlib.root"] * 20, "--allow-repeats", "--threads", 1]
    unpacked(warpfold, LISTS, *words, device=gpu)
    roomy = spans(warpfold)["unpack"]
    small = unpacked(warpfold, LISTS, *words, device=gpu, env={"WARPFOLD_UNPACK_MEMORY": 2})
    assert small == on_cores(warpfold, LISTS, *words)
    assert spans(warpfold)["fetch"] > roomy
    none = unpacked(warpfold, LISTS, *words, device=gpu, env={"WARPFOLD_UNPACK_MEMORY": 0})
    assert none == small and not spans(warpfold)["fetch"]


def test_cores_take_over_at_a_file_in_another_format(warpfold, fixtures, gpu):
    kernel = "input int entry; output sum s; void event(void) { fill(s, entry); }"
    np.savez(warpfold.folder / "a.npz", entry=np.arange(50))
    files = [*[fixtures / "shapes-zstd.root"] * 9, "a.npz", fixtures / "shapes-lz4.root"]
    files.append("--allow-repeats")
    assert unpacked(warpfold, kernel, *files, device=gpu) == on_cores(warpfold, kernel, *files)
    assert spans(warpfold)["unpack"] and spans(warpfold)["read"]


def test_rows_keep_their_order(warpfold, fixtures, gpu):
    kernel = """input float list[]; output rows r(float x);
    void event(void) { for (int i = 0; i < len(list); i++) fill(r, list[i]); }"""
    files = [*[fixtures / "shapes-zlib.root"] * 9, "--allow-repeats"]
    unpacked(warpfold, kernel, *files, "--rows", "r=a.csv", device=gpu)
    on_cores(warpfold, kernel, *files, "--rows", "r=b.csv")
    assert spans(warpfold)["unpack"]
    assert (warpfold.folder / "a.csv").read_text() == (warpfold.folder / "b.csv").read_text()


def test_messages_are_the_cores(warpfold, fixtures, gpu):
    sound = fixtures / "shapes-zlib.root"
    data = bytearray(sound.read_bytes())
    data[data.index(b"ZL\x08", data.index(b"\x07TBasket\x04list")) + 40] ^= 4
    (warpfold.folder / "bad.root").write_bytes(data)
    narrow = LISTS.replace("int entry", "int8_t entry")
    faulty = LISTS.replace("fill(n, len(list))", "fill(n, list[3])")
    for kernel, file, words in [
        (LISTS, "bad.root", "damaged"),
        (narrow, sound, "cannot hold"),
        (faulty, sound, "failed"),
    ]:
        path = warpfold.kernel(kernel)
        with warpfold.start("run", path, file, "--device", "reference") as core:
            right = core.communicate()[1]
        told = warpfold.fail(path, file, "--device", gpu, status=core.returncode, env=FORCED)
        assert told == right and words in told


def test_small_jobs_are_left_to_the_cores(warpfold, fixtures, gpu):
    unpacked(
        warpfold, LISTS, fixtures / "shapes-zlib.root", device=gpu, env={"WARPFOLD_UNPACK": ""}
    )
    assert not spans(warpfold)["equip"]


@pytest.mark.toolchain
@pytest.mark.parametrize("codec", CODECS[:4])
def test_oclgrind_finds_no_race_among_the_lanes(warpfold, fixtures, oclgrind, codec):  # noqa: F811
    words = [warpfold.kernel(LISTS), fixtures / f"shapes-{codec}.root", "-n", 20, "--threads", 1]
    env = {**oclgrind, **FORCED, "WARPFOLD_UNPACK_MEMORY": 4}
    env["OCLGRIND_BUILD_OPTIONS"] = "-cl-opt-disable"  # it lacks what its optimiser calls
    done = warpfold("run", *words, "--device", "opencl", "--json", "--trace", "trace.json", env=env)
    assert done.stderr.count("\n") == 1 and "default" in done.stderr and spans(warpfold)["unpack"]
    assert json.loads(done.stdout)["digest"] == on_cores(warpfold, *words)


def test_explain_shows_the_stages(warpfold, fixtures, gpu):
    words = ["explain", warpfold.kernel(LISTS), fixtures / "shapes-lzma.root", "--device", gpu]
    limits = [
        json.loads(warpfold(*words, "--json", env=env).stdout)["limits"] for env in (FORCED, {})
    ]
    assert limits[0]["unpacking"] > 0 and limits[0]["reading"] > 0
    assert limits[1]["unpacking"] == 0
