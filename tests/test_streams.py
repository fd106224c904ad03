"""An event of a file draws numbers that follow the file and the entry, and counts only once."""

import json
import os
import shutil

import numpy as np
import pytest
from pieces import saved_events, wait_until

SMEAR = """input double x; output sum s; output count n; output rows r(double x, uint64_t bits);
void event(void) { fill(r, x, random_bits()); fill(s, x * normal()); fill(n); }"""
SUM = "input double x; output sum s; output count n; void event(void) { fill(s, x); fill(n); }"
ONE = ["--device", "reference"]
LARGE = 200_000  # doubles, of which a fingerprint does not cover all
UNSAMPLED = 2500


@pytest.fixture
def files(warpfold):
    (warpfold.folder / "a.csv").write_text("x\n" + "".join(f"{i}\n" for i in range(70)))
    (warpfold.folder / "empty.csv").write_text("x\n")
    np.save(warpfold.folder / "b.npy", np.arange(70.0, 101))
    np.savez(warpfold.folder / "c.npz", x=np.arange(101.0, 300))
    return ["a.csv", "empty.csv", "b.npy", "c.npz"]


def values(result):
    return result["outputs"]["s"]["value"], result["outputs"]["n"]["value"]


def merged(warpfold, *names):
    return json.loads(warpfold("merge", *names, "--json").stdout)


def bits_of(warpfold, *words):
    warpfold.run(SMEAR, *words, "--rows", "r=r.csv")
    lines = (warpfold.folder / "r.csv").read_text().splitlines()[1:]
    return sorted((float(x), int(bits)) for x, bits in (line.split(",") for line in lines))


def test_any_order_on_any_device_draws_what_each_file_draws_alone(warpfold, files, device):
    alone = sorted(pair for name in files for pair in bits_of(warpfold, name, *ONE))
    assert len({bits for _, bits in alone}) == 300
    for order in files, files[::-1]:
        assert bits_of(warpfold, *order, "--device", device) == alone


def test_jobs_by_file_and_by_shard_merge_into_the_chain(warpfold, files):
    kernel = warpfold.kernel(SMEAR)
    for i, name in enumerate(files):
        warpfold.run(kernel, name, *ONE, "-o", f"file{i}.json")
        warpfold.run(kernel, *files, *ONE, "--shard", f"{i}/4", "-o", f"shard{i}.json")
    whole = warpfold.run(kernel, *files, *ONE)
    assert values(merged(warpfold, "file*.json")) == values(whole)
    assert merged(warpfold, "shard*.json")["digest"] == whole["digest"]
    assert values(warpfold.run(kernel, *files, *ONE, "--seed", 1)) != values(whole)


def test_a_files_streams_are_as_specified(warpfold, files):
    (part,) = warpfold.run(SMEAR, "a.csv", *ONE)["coverage"]
    assert part["first_stream"] == "12996804454057509151"  # for ever
    first = int(part["first_stream"])
    generator = SMEAR.replace("input double x;", "const double x = 0;")
    warpfold.run(generator, "--events", f"{first}:{first + 70}", *ONE, "--rows", "r=made.csv")
    made = (warpfold.folder / "made.csv").read_text().splitlines()[1:]
    assert [bits for _, bits in bits_of(warpfold, "a.csv", *ONE)] == [
        int(line.split(",")[1]) for line in made
    ]


def test_a_device_that_unpacks_draws_by_file(warpfold, fixtures, device):
    kernel = warpfold.kernel("""input float Muon_pt[]; output sum s;
        void event(void) { if (len(Muon_pt)) fill(s, Muon_pt[0] * uniform()); }""")
    job = [kernel, fixtures / "muons.root", fixtures / "nano.root"]
    unpacked = warpfold.run(*job, "--device", device, env={"WARPFOLD_UNPACK": "device"})
    assert unpacked["digest"] == warpfold.run(*job, *ONE)["digest"]


def test_files_side_by_side_draw_by_both(warpfold):
    kernel = "input double x, y; output sum s; void event(void) { fill(s, uniform()); }"
    for name, value in ("a", 1.0), ("b", 2.0), ("c", 3.0):
        np.save(warpfold.folder / f"{name}.npy", [value])
    pairs = [("x=a.npy", "y=b.npy"), ("y=b.npy", "x=a.npy"), ("x=a.npy", "y=c.npy")]
    first, swapped, other = (warpfold.run(kernel, *pair, *ONE)["digest"] for pair in pairs)
    assert first == swapped != other


def test_a_fault_that_depends_on_a_draw_is_found_again(warpfold, files, device):
    x, bits = max(bits_of(warpfold, "c.npz", *ONE), key=lambda pair: pair[1])
    kernel = """input double x; param uint64_t bad; output count n;
        void event(void) { assert(random_bits() != bad); fill(n); }"""
    message = warpfold.fail(kernel, *files, "--set", f"bad={bits}", "--device", device)
    assert f"event {x:.0f} (c.npz, entry {x - 101:.0f})" in message


@pytest.mark.parametrize(
    ("body", "draws"),
    [
        ("fill(s, x);", False),
        ("if (x > 0) fill(s, normal());", True),
        ("reseed(x, 0); fill(s, normal());", False),
        (
            "if (x < 0) return; for (int i = 0; i < x; i++) { reseed(x, i); fill(s, uniform()); }",
            False,
        ),
        ("if (x > 0) reseed(x, 0); else reseed(0, 1); fill(s, uniform());", False),
        ("if (x > 0) reseed(x, 0); fill(s, uniform());", True),
        ("for (int i = 0; i < x; i++) reseed(x, i); fill(s, uniform());", True),
        ("maybe(x); fill(s, uniform());", True),
        ("fill(s, uniform()); reseed(x, 0);", True),
    ],
)
def test_a_result_says_whether_its_kernel_draws(warpfold, files, body, draws):
    kernel = f"""input double x; output sum s;
        void maybe(double v) {{ if (v < 5) return; reseed(v, 0); }} void event(void) {{ {body} }}"""
    assert warpfold.run(kernel, "a.csv", *ONE)["origin"]["draws"] is draws


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (None, "is given twice"),
        (os.symlink, "same file"),
        (os.link, "same file"),
        (shutil.copy, "a copy of"),
    ],
)
def test_a_file_given_twice_is_refused_unless_it_is_meant(warpfold, files, make, words):
    again = "again.csv" if make else "a.csv"
    if make:
        make(warpfold.folder / "a.csv", warpfold.folder / again)
    chain = ["a.csv", "b.npy", again, *ONE]
    assert words in warpfold.fail(SUM, *chain, status=2)
    assert words in warpfold("stats", "x", *chain, status=2).stderr
    warpfold("stats", "x", *chain, "--allow-repeats")
    twice = bits_of(warpfold, *chain, "--allow-repeats")
    assert len({bits for _, bits in twice}) == len(twice) == 171
    assert warpfold.run(SUM, "empty.csv", "empty.csv", *ONE)["events"] == 0


def test_large_arrays_that_differ_in_one_value_are_two_files(warpfold):
    x = np.zeros(LARGE)
    for name in "a", "copy", "b":
        x[UNSAMPLED] = name == "b"
        np.save(warpfold.folder / f"{name}.npy", x)
        warpfold.run(SUM, f"{name}.npy", "-o", f"{name}.json")
    both = warpfold.run(SUM, "a.npy", "b.npy")
    assert len({part["fingerprint"] for part in both["coverage"]}) == 1
    assert values(both) == values(merged(warpfold, "a.json", "b.json")) == (1, 2 * LARGE)
    assert "overlap" in warpfold("merge", "a.json", "copy.json", status=1).stderr
    assert "a copy of" in warpfold.fail(SUM, "a.npy", "b.npy", "copy.npy", status=2)
    first = [bits_of(warpfold, f"{name}.npy", "-n", 1, *ONE) for name in ("a", "copy", "b")]
    assert first[0] == first[1] != first[2]


@pytest.mark.parametrize("name", ["x.npy", "x.root"])
def test_a_checkpoint_notices_any_changed_byte(warpfold, fixtures, name):
    path = warpfold.folder / name
    if name == "x.npy":
        np.save(path, np.ones(LARGE))
    else:
        shutil.copy(fixtures / "muons.root", path)
    kernel = warpfold.kernel("output count n; void event(void) { fill(n); }")
    job = ["--checkpoint", "c.json", "-n", 9, *ONE]
    warpfold.run(kernel, name, *job)
    shutil.copy(path, warpfold.folder / f"moved-{name}")
    assert warpfold.run(kernel, f"moved-{name}", *job)["events"] == 9
    before = path.stat()
    content = bytearray(path.read_bytes())
    content[8 * UNSAMPLED if name == "x.npy" else 1000] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{name} has changed since" in warpfold.fail(kernel, name, *job)


def test_a_checkpoint_of_a_huge_file_goes_by_its_time(warpfold):
    path = warpfold.folder / "x.npy"
    np.lib.format.open_memmap(path, "w+", "f8", (10**9,))  # sparse
    job = [warpfold.kernel(SUM), "x.npy", "--checkpoint", "c.json", "-n", 9, *ONE]
    assert "identity" not in warpfold.run(*job)["coverage"][0]
    assert warpfold.run(*job)["events"] == 9
    os.utime(path, (1, 1))
    assert "has been written since" in warpfold.fail(*job)
    path.unlink()


def test_a_killed_job_draws_and_counts_as_a_whole_one(warpfold):
    kernel = warpfold.kernel("""input double x = 2; param int work = 5000; output sum s;
        void event(void) { double t = 0; for (int i = 0; i < work; i++) t += x;
                           fill(s, t * uniform()); }""")
    for name in "ab":
        rows = "".join(f"{name},{'' if i % 3 else i}\n" for i in range(600))
        (warpfold.folder / f"{name}.csv").write_text("name,x\n" + rows)
    job = [kernel, "a.csv", "b.csv", "--checkpoint", "c.json"]
    checkpoint = warpfold.folder / "c.json"
    with warpfold.start("run", *job, *ONE, "--threads", 1, "--checkpoint-every", 0.01) as process:
        wait_until(lambda: saved_events(checkpoint) > 0, process)
        process.terminate()
    resumed, whole = warpfold.run(*job), warpfold.run(*job[:3])
    assert resumed["digest"] == whole["digest"]
    assert (
        resumed["remarks"] == whole["remarks"] == [{"kind": "defaults", "name": "x", "count": 800}]
    )


def test_a_sum_of_samples_counts_no_event_twice(warpfold):
    kernel = warpfold.kernel(
        "param double p = 1; output sum s; void event(void) { fill(s, p * uniform()); }"
    )
    jobs = {
        "a": ["-n", 9],
        "more": ["-n", 20],
        "seed": ["-n", 9, "--seed", 1],
        "p": ["-n", 9, "--set", "p=2"],
    }
    for name, words in jobs.items():
        warpfold.run(kernel, *words, *ONE, "-o", f"{name}.json")
    assert "share" not in warpfold("add", "a.json:2", "seed.json", "-o", "sum.json").stdout
    for terms in ["a.json", "a.json"], ["a.json:2", "more.json"], ["sum.json", "a.json:3"]:
        assert "same events" in warpfold("add", *terms, status=1).stderr
    assert "share events or random numbers" in warpfold("add", "a.json", "p.json:-1").stdout


def test_a_scaled_shard_stays_incomplete(warpfold, files):
    warpfold.run(SUM, "a.csv", "--shard", "0/2", *ONE, "-o", "half.json")
    warpfold("add", "half.json:2", "--partial", "-o", "scaled.json")
    assert "incomplete" in warpfold("show", "scaled.json").stdout
    assert "shard 1 of 2" in warpfold("add", "scaled.json", status=1).stderr
