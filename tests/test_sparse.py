"""Key axes and `top` through the command: against Python, and one digest however a job is split."""

import json
import signal
import time
from collections import Counter, defaultdict
from fractions import Fraction

import pytest

KERNEL = """
param int spread = 40;
output sum by_run(key(int64_t, "run")), whole(key(uint8_t));
output histogram pairs(key(int), regular(2, 0, 1), key(uint64_t));
output weighted mean profile(integer(0, 2), key(short));
output min least(key(int));
output top best(7, uint16_t id, float half, bool odd), counted(3);
output count all;
void event(void) {
    uint64_t h = event_number() * 0x9e3779b97f4a7c15u;
    int run = (int)(h >> 40) % spread - spread / 2;
    double x = ldexp((int)(h >> 20 & 1023) - 512, (int)(h >> 8 & 127) - 64);
    fill(by_run, (int64_t)run << 40, x);
    fill(whole, h >> 62, h);
    fill(pairs, run, (h & 3) / 4.0, -(h >> 63));
    fill(profile, h & 1, run % 5, x, 0.5f);
    fill(least, run, x);
    for (int i = 0; i < 3; i++) fill(best, (h >> 30) % 50 / 2.0, i, x / 2, h & 1);
    fill(counted, h);
    fill(all);
}
"""
EVENTS = 5000


def events(count, spread=40):
    for event in range(count):
        h = event * 0x9E3779B97F4A7C15 % 2**64
        x = ((h >> 20 & 1023) - 512) * Fraction(2) ** ((h >> 8 & 127) - 64)
        yield event, h, (h >> 40) % spread - spread // 2, x


def values_of(output):
    return output["value"]["storage"]["values"]


def test_values_are_pythons(warpfold, device):
    outputs = warpfold.run(KERNEL, "-n", EVENTS, "--device", device)["outputs"]
    sums, whole, pairs, least = defaultdict(int), defaultdict(int), Counter(), {}
    for event, h, run, x in events(EVENTS):
        sums[run] += x
        whole[h >> 62] += h
        pairs[run, 1 + (h & 3) // 2, h >> 63] += 1
        least[run] = min(least.get(run, (x, event)), (x, event))
    runs = sorted(sums)
    assert outputs["by_run"]["value"]["axes"] == [
        {
            "type": "category_int",
            "categories": [run << 40 for run in runs],
            "flow": False,
            "metadata": {"label": "run"},
        }
    ]
    assert values_of(outputs["by_run"]) == [float(sums[run]) for run in runs]
    assert outputs["whole"]["exact"] == [str(whole[key]) for key in range(4)]
    assert outputs["pairs"]["value"]["axes"][2]["categories"] == [0, 2**64 - 1]
    assert values_of(outputs["pairs"]) == [
        [[pairs[run, slot, key] for key in range(2)] for slot in range(4)] for run in runs
    ]
    assert outputs["least"]["event"] == [least[run][1] for run in runs]

    fills = [((h >> 30) % 50 / 2, e, i, h & 1) for e, h, _, _ in events(EVENTS) for i in range(3)]
    best = sorted(fills, key=lambda fill: -fill[0])[:7]
    found = outputs["best"]
    columns = found["value"], found["event"], found["payloads"]["id"], found["payloads"]["odd"]
    assert list(zip(*columns, strict=True)) == best
    assert outputs["counted"]["value"] == sorted(h for _, h, _, _ in events(EVENTS))[:-4:-1]


def test_tables_grow_and_every_device_gives_one_digest(warpfold, devices):
    """With rows too, for which a GPU runs a chunk again for a reason of its own."""
    rows = "output rows r(int i); void event(void) { for (int i = 0; i < 3; i++) fill(r, i);"
    for kernel in (KERNEL, KERNEL.replace("void event(void) {", rows)):
        words = "-n", 40_000, "--set", "spread=30000"
        results = [warpfold.run(kernel, *words, "--device", device) for device in devices]
        assert len({result["digest"] for result in results}) == 1
        assert results[0]["outputs"]["all"]["value"] == 40_000


def test_one_event_with_more_equal_fills_than_a_list_holds(warpfold, device):
    kernel = (
        "output top t(2, int i); void event() { for (int i = 0; i < 40000; i++) fill(t, 1, i); }"
    )
    found = warpfold.run(kernel, "-n", 2, "--device", device)["outputs"]["t"]
    assert (found["event"], found["payloads"]["i"]) == ([0, 0], [0, 1])


def test_shards_merge_and_scale(warpfold):
    kernel, words = warpfold.kernel(KERNEL), ("-n", 300, "--device", "reference")
    whole = warpfold.run(kernel, *words, "--set", "spread=400")
    for shard in range(3):
        options = "--set", "spread=400", "--shard", f"{shard}/3", "-o", f"{shard}.json"
        warpfold("run", kernel, *words, *options)
    merged = json.loads(warpfold("merge", "2.json", "0.json", "1.json", "--json").stdout)
    assert (merged["digest"], merged["outputs"]) == (whole["digest"], whole["outputs"])

    warpfold("merge", "0.json", "1.json", "2.json", "-o", "all.json")
    warpfold("run", kernel, *words, "--set", "spread=2", "-o", "few.json")
    added = json.loads(warpfold("add", "--json", "all.json:3", "few.json:0.5").stdout)["outputs"]
    sums = defaultdict(int)
    for spread, factor in ((400, 3), (2, Fraction(1, 2))):
        for _, _, run, x in events(300, spread):
            sums[run] += factor * x
    assert values_of(added["by_run"]) == [float(sums[run]) for run in sorted(sums)]
    assert added["counted"]["value"][:2] == [whole["outputs"]["counted"]["value"][0]] * 2


def test_a_job_resumes_from_its_checkpoint(warpfold):
    def saved_events():
        path = warpfold.folder / "saved.json"
        return json.loads(path.read_text())["events"] if path.exists() else 0

    kernel = warpfold.kernel(KERNEL)
    words = "-n", "3e5", "--checkpoint", "saved.json", "--checkpoint-every", "0.01"
    with warpfold.start("run", kernel, *words, "--device", "reference", "--threads", 1) as process:
        while not saved_events():
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert saved_events() < 300_000
    resumed = warpfold.run(kernel, *words, "--device", "cpu")
    assert resumed["digest"] == warpfold.run(kernel, "-n", "3e5", "--device", "cpu")["digest"]


def test_more_than_2_to_the_32_fills_of_one_key(warpfold, devices, binary):
    """A core would take ten seconds, so there the events alone are beyond 2^32."""
    kernel = """output histogram n(key(int)); output sum s(key(int)); output top t(2);
        void event() { fill(n, 1); fill(s, 1, 65535.5); fill(t, event_number() / 2); }"""
    end = 2**32 + 1000
    device, begin = ("cuda", 0) if "cuda" in devices else ("cpu", 2**32 - 10**6)
    outputs = warpfold.run(kernel, "-n", end, "--events", f"{begin}:{end}", "--device", device)[
        "outputs"
    ]
    assert values_of(outputs["n"]) == [end - begin]
    assert values_of(outputs["s"]) == [65535.5 * (end - begin)]
    assert outputs["t"]["event"] == [end - 2, end - 1]


def test_too_many_combinations_for_an_array_are_listed(warpfold):
    kernel = """output histogram h(key(int), category("a", "b"), key(int));
        void event() { int i = event_number(); fill(h, i, i % 2, -i); }"""
    words = "run", warpfold.kernel(kernel), "-n", 1000, "--device", "reference"
    storage = json.loads(warpfold(*words, "--json").stdout)["outputs"]["h"]["value"]["storage"]
    filled = [cell for *cell, n in zip(*storage["index"], storage["values"], strict=True) if n]
    assert filled == [[i, i % 2, 999 - i] for i in range(1000)]
    assert "1000 keys, by 2 categories: 1000 fills" in warpfold(*words).stdout


@pytest.mark.parametrize("count", [0, 300])
def test_results_print_and_plot(warpfold, count):
    files = [word for name in ("a.json", "a.html", "a.svg") for word in ("-o", name)]
    text = warpfold("run", warpfold.kernel(KERNEL), "-n", count, "--device", "reference", *files)
    assert ("run in 40 keys" if count else "run in no keys") in text.stdout
    assert ("at event" if count else "no fills") in text.stdout
    assert warpfold("show", "a.json").stdout.splitlines()[:-2] == text.stdout.splitlines()[:-2]
    assert "by_run" in (warpfold.folder / "a.svg").read_text()
    assert ("at event" in (warpfold.folder / "a.html").read_text()) == bool(count)


def test_an_integral_with_keys_equals_one_with_bins(warpfold):
    kernel = """sample double x[1]; output integral keyed(key(int)), binned(integer(0, 3));
        void event() { int k = 3 * x[0]; fill(keyed, k, x[0]), fill(binned, k, x[0]); }"""
    keyed, binned = warpfold.run(kernel, "-n", 500, "--device", "cpu")["outputs"].values()
    assert (values_of(keyed), keyed["error"]) == (values_of(binned)[1:-1], binned["error"][1:-1])


def test_stats_by_keys(warpfold):
    (warpfold.folder / "a.csv").write_text("run,x\n7,1.5\n-2,4\n7,2\n9007199254740993,-1\n7,6\n")
    words = "stats", "x", "a.csv", "--device", "reference", "--by"
    assert [line.split() for line in warpfold(*words, "run").stdout.splitlines()[:4]] == [
        ["run", "count", "sum", "mean", "min", "max"],
        ["-2", "1", "4", "4", "4", "4"],
        ["7", "3", "9.5", "3.166667", "1.5", "6"],
        ["9007199254740993", "1", "-1", "-1", "-1", "-1"],
    ]
    found = warpfold(*words, "run > 0:floor(x / 4)", "--where", "x > 0", "--json")
    assert values_of(json.loads(found.stdout)["outputs"]["sum"]) == [[0, 4], [3.5, 6]]
    for more, message in [
        (["x"], "key1 == floor(key1)"),
        (["run + 1"], "0x1p53"),
        (["run", "--median"], "without quantiles"),
        (["run", "--by", "x"], "--by 'run:x'"),
    ]:
        with warpfold.start(*words, *more) as process:
            assert message in process.communicate()[1] and process.returncode


def test_root_files_have_keys_as_labels_and_a_top_as_a_tree(warpfold):
    uproot = pytest.importorskip("uproot")
    kernel = """output histogram h(regular(2, 0, 2), key(int64_t));
        output top t(2, int8_t event, float half), none(1);
        void event() {
            int i = event_number();
            fill(h, i % 2, i < 3 ? 1000000007 : -5), fill(t, i * 1.5, -i, i / 2.0);
            if (i > 9) fill(none, i);
        }"""
    warpfold("run", warpfold.kernel(kernel), "-n", 4, "--device", "reference", "-o", "h.root")
    file = uproot.open(warpfold.folder / "h.root")
    h, top = file["h"], file["t"].arrays(library="np")
    assert (h.axis(1).labels(), h.values().tolist()) == (["-5", "1000000007"], [[0, 2], [1, 1]])
    columns = {name: column.tolist() for name, column in top.items()}
    assert columns == {"value": [4.5, 3], "event_": [3, 2], "event": [-3, -2], "half": [1.5, 1]}
    assert file["none"].num_entries == 0


@pytest.mark.parametrize(
    ("declaration", "arguments", "message"),
    [
        ("sum o(key(double))", "1, 1", "takes an integer type"),
        ("sum o(key())", "1, 1", "takes an integer type"),
        ("sum o(key(int))", "1.5, 1", "a key"),
        ("sum o(key(int))", "1", "write fill(o, key, value)"),
        ("sum o(key(int))", "event_number() << 31, 1", "2147483648 does not fit in int"),
        ("sum o(key(uint64_t))", "-(int)event_number(), 1", "-1 does not fit in uint64_t"),
        ("sum o(key(int64_t))", "-event_number(), 1", "does not fit in int64_t"),
        ("sum o(key(int), integer(0, 3000), integer(0, 3000))", "1", "bins for each key"),
        ("top o", "1", "say how many values it keeps"),
        ("top o(0)", "1", "from 1 to 16777216"),
        ("top o(2, float p[3])", "1", "'p' is an array"),
        ("top o(2, float eta)", "1", "write fill(o, value, eta)"),
    ],
)
def test_mistakes_are_named(warpfold, declaration, arguments, message):
    kernel = warpfold.kernel(f"output {declaration}; void event(void) {{ fill(o, {arguments}); }}")
    with warpfold.start("run", kernel, "-n", 2, "--device", "reference") as process:
        assert message in process.communicate()[1] and process.returncode
