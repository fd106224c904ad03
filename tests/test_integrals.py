"""warpfold integrate: one digest however it is run, unweighted events, and users' mistakes."""

import json
import math
import signal
from pathlib import Path

import numpy as np
import pytest
from pieces import wait_until
from test_mpi import LOCAL, Cluster

ROOT = Path(__file__).parent.parent
WEDGE = """
param double slope = 1, band = 1;
sample double x[2], z;
output integral total, by_x(regular(4, 0, 1));
output rows events(double x, double y, double w);
void event(void) {
    if (x[1] > x[0] || x[1] < x[0] - band) return;
    double f = exp(slope * x[0]) * 2 * z;
    fill(total, f);
    fill(by_x, x[0], f);
    fill(events, x[0], x[1], f * sample_weight());
}"""
# With so few points, the first map misses the narrow peak.
TWO_PEAKS = "#define D 3\n" + (ROOT / "bench/kernels/integrals/two_peaks.wf").read_text()
MISSES = ["-n", 60000, "--set", "narrow=3000", "--set", "wide=200", "--seed", 1]
SAMPLERS = ["sobol", "vegas", "flat"]


def below(x):
    """WEDGE's integral up to x."""
    return (x - 1) * np.exp(x) + 1


def simple(value):
    return (
        f"sample double x[2]; output integral total; void event(void) {{ fill(total, {value}); }}"
    )


@pytest.fixture
def integrate(warpfold):
    def run(kernel, *words, device="cpu"):
        path = warpfold.kernel(kernel, "k.wf")
        done = warpfold("integrate", path, *words, "--device", device, "--json")
        return json.loads(done.stdout) | {"said": done.stderr}

    return run


def pull(output, exact):
    return abs(output["value"] - exact) / output["error"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_device_gives_one_digest(integrate, warpfold, devices, sampler):
    found = set()
    for device in devices:
        words = ["-n", 9000, "--sampler", sampler, "--unweight", 300, "--rows", "events=e.csv"]
        result = integrate(WEDGE, *words, device=device)
        rows = (warpfold.folder / "e.csv").read_text()
        found.add((result["digest"], json.dumps(result["integration"]), rows))
    assert len(found) == 1
    assert pull(result["outputs"]["total"], 1) < 4
    assert result["integration"]["points"] <= 9000


def test_strata_follow_a_diagonal_band_alike_on_every_device(integrate, warpfold, devices):
    words = ["-n", 66000, "--set", "band=0.04", "--unweight", 50, "--rows", "events=e.csv"]
    found = [integrate(WEDGE, *words, device=device) for device in devices]
    assert all(result["digest"] == found[0]["digest"] for result in found)
    assert pull(found[0]["outputs"]["total"], below(0.04) + 0.04 * (math.e - math.exp(0.04))) < 4
    integrate(WEDGE, *words, "--unweight", 3000)
    x, y, _ = np.loadtxt(warpfold.folder / "e.csv", delimiter=",", skiprows=1).T
    assert (x - y)[x > 0.04].mean() == pytest.approx(0.02, abs=1e-3)


def state_of(checkpoint):
    notes = json.loads(checkpoint.read_text())["checkpoint"] if checkpoint.exists() else None
    return json.loads(notes["settings of the stage"]) if notes else {}


def test_a_missed_peak_gets_a_channel_alike_on_every_device(integrate, warpfold, devices):
    words = [*MISSES, "--unweight", 2000, "--rows", "events=e.csv"]
    found = [integrate(TWO_PEAKS, *words, device=device) for device in devices]
    assert all(result["digest"] == found[0]["digest"] for result in found)
    assert (
        pull(found[0]["outputs"]["total"], 1) < 4 and found[0]["outputs"]["total"]["error"] < 0.01
    )
    x = np.loadtxt(warpfold.folder / "e.csv", skiprows=1)
    assert 900 < (x < 0.36).sum() < 1100

    words += ["--checkpoint", "c.json"]
    saved = warpfold.folder / "c.json"
    for stage in (2, 1), (1, 2), (0, 2):  # searching, adapting the second, and measuring with both

        def has_come(stage=stage):
            state = state_of(saved)
            return state and (state["stage.purpose"], len(state["channels"])) == stage

        with warpfold.start("integrate", "k.wf", *words, "--device", "reference") as process:
            wait_until(has_come, process)
            process.kill()
    assert integrate(TWO_PEAKS, *words)["digest"] == found[0]["digest"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_it_stops_at_the_tolerance_with_its_bins_filled(integrate, sampler):
    result = integrate(WEDGE, "--rtol", "8e-4", "--sampler", sampler)
    total, bins = result["outputs"]["total"], result["outputs"]["by_x"]
    assert result["integration"]["converged"] and not result["said"]
    assert total["error"] <= 8e-4 * total["value"] and pull(total, 1) < 4
    values, errors = bins["value"]["storage"]["values"], bins["error"]
    assert np.all(
        abs(values[1:5] - np.diff(below(np.linspace(0, 1, 5)))) < 4 * np.array(errors[1:5])
    )
    assert math.fsum(values) == pytest.approx(total["value"], rel=1e-15)
    assert list(result["outputs"]) == ["total", "by_x", "events"]


def test_a_plain_run_takes_flat_points_and_its_error_is_the_spread_of_the_replicas(warpfold):
    result = warpfold.run(WEDGE, "-n", 1000, "--device", "reference", "--rows", "events=e.csv")
    assert list(result["outputs"]) == ["total", "by_x", "events"] and "integration" not in result
    x, _, w = np.loadtxt(warpfold.folder / "e.csv", delimiter=",", skiprows=1).T
    assert np.all(w < 2 * np.exp(x))
    assert result["outputs"]["total"]["value"] == pytest.approx(math.fsum(w) / 1000, rel=1e-15)

    counting = "output integral i; void event(void) { fill(i, event_number()); fill(i, 1); }"
    found = warpfold.run(counting, "--events", "5:105", "--device", "reference")["outputs"]["i"]
    events = np.arange(5, 105)
    spread = np.bincount(events % 32, events + 1 - 55.5)
    assert found["value"] == 55.5
    assert found["error"] == pytest.approx(math.sqrt(32 / 29 * (spread**2).sum()) / 100, rel=1e-15)


def test_rows_without_unweighting_are_those_of_the_measured_points(integrate, warpfold):
    result = integrate(WEDGE, "--rtol", "1e-2", "-n", 40000, "--rows", "events=e.npz")
    with np.load(warpfold.folder / "e.npz") as rows:
        total = math.fsum(rows["w"]) / result["events"]
    assert total == pytest.approx(result["outputs"]["total"]["value"], rel=1e-15)
    assert integrate(WEDGE, "--rtol", "1e-2", "-n", 40000)["digest"] == result["digest"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_unweighted_events_are_the_first_accepted_and_follow_the_integrand(
    integrate, warpfold, sampler
):
    def events(count):
        words = ["-n", 1e5, "--sampler", sampler, "--unweight", count, "--rows", "events=e.npz"]
        how = integrate(WEDGE, *words)["integration"]["unweighting"]
        with np.load(warpfold.folder / "e.npz") as rows:
            return rows["x"], how

    (x, how), (few, _) = events(100_000), events(7)
    assert len(x) == how["events"] == 100_000 and few.tolist() == x[:7].tolist()
    assert (
        how["efficiency"] == 100_000 / how["tried"] == pytest.approx(1 / how["ceiling"], rel=0.02)
    )
    counts = np.histogram(below(x), 200, (0, 1))[0]
    assert 140 < ((counts - 500) ** 2).sum() / 500 < 270  # neither biased nor too even


def test_overweight_and_negative_events_are_reported(integrate):
    kernel = """sample double x; output integral total; output rows r(double w);
        void event(void) { double f = x < 0.1 ? -1 : pow(1 - x, -0.4); fill(total, f), fill(r, f); }
    """
    result = integrate(kernel, "-n", 64, "--unweight", 5000, "--rows", "r=r.csv")
    how = result["integration"]["unweighting"]
    assert how["overweight"] > 0 < how["negative"] and how["largest_weight"] > how["ceiling"]
    assert "lack" in result["said"] and "negative weight" in result["said"]


@pytest.mark.parametrize("sampler", ["sobol", "vegas"])
def test_shards_merge_to_the_whole(integrate, warpfold, sampler):
    words = ["-n", 70001, "--sampler", sampler, "--set", "band=0.04"]
    whole = integrate(WEDGE, *words)
    for shard in range(3):
        integrate(WEDGE, *words, "--shard", f"{shard}/3", "-o", f"{shard}.json")
    merged = json.loads(warpfold("merge", "2.json", "0.json", "1.json", "--json").stdout)
    for key in "digest", "outputs", "integration":
        assert merged[key] == whole[key]


def test_a_checkpoint_resumes_any_stage(integrate, warpfold):
    words = ["--rtol", "1e-2", "-n", 30000, "--sampler", "vegas", "--unweight", 3000]
    whole = integrate(WEDGE, *words, "--rows", "events=whole.csv")
    words += ["--rows", "events=e.csv", "--checkpoint", "c.json"]
    saved = warpfold.folder / "c.json"

    for stage in 1, 0, 3, 4:  # adapting, measuring, counting, writing
        with warpfold.start("integrate", "k.wf", *words, "--device", "reference") as process:
            wait_until(lambda stage=stage: state_of(saved).get("stage.purpose") == stage, process)
            process.send_signal(signal.SIGINT if stage % 2 else signal.SIGKILL)
    for _ in range(2):  # and once more when it has finished
        resumed = integrate(WEDGE, *words)
        assert "resuming from c.json" in resumed["said"]
        assert (resumed["digest"], resumed["integration"]) == (
            whole["digest"],
            whole["integration"],
        )
    assert (warpfold.folder / "e.csv").read_text() == (warpfold.folder / "whole.csv").read_text()
    shown = warpfold("show", "c.json").stdout
    assert "one stage of an integration" in shown and "warpfold_" not in shown
    assert "another seed" in warpfold("integrate", "k.wf", *words, "--seed", 1, status=1).stderr
    assert "an integration" in warpfold.fail(WEDGE, "-n", 9, "--checkpoint", "c.json")


def test_ranks_agree_with_one_process(integrate, warpfold):
    words = ["--rtol", "1e-4", "--unweight", 1000, "--rows", "events=e.csv"]
    alone = integrate(WEDGE, *words)
    rows = (warpfold.folder / "e.csv").read_text()
    cluster = Cluster(warpfold)
    words += ["--device", "cpu", "--json", "--checkpoint", "c.json"]
    for _ in range(2):
        ranks = cluster.program.start(
            "integrate", "k.wf", *words, before=["mpiexec", "-n", 3], env=LOCAL
        )
        assert json.loads(cluster.finish(ranks)[0])["digest"] == alone["digest"]
        assert (warpfold.folder / "e.csv").read_text() == rows


def test_an_integral_has_a_gradient(integrate):
    total = integrate(WEDGE, "--rtol", "1e-4", "--grad", "slope")["outputs"]["total"]
    assert total["grad"]["slope"] == pytest.approx(math.e - 2, rel=5e-4)
    assert total["value"] == integrate(WEDGE, "--rtol", "1e-4")["outputs"]["total"]["value"]


def test_results_are_scaled_added_and_written_with_their_errors(integrate, warpfold):
    uproot = pytest.importorskip("uproot")
    a, b = (
        integrate(WEDGE, "-n", 5000, "--seed", seed, "-o", f"{seed}.json", "-o", f"{seed}.root")
        for seed in (1, 2)
    )
    both = json.loads(warpfold("add", "1.json:2", "2.json:-1", "--json").stdout)["outputs"]["total"]
    first, second = a["outputs"]["total"], b["outputs"]["total"]
    assert both["value"] == 2 * first["value"] - second["value"]
    assert both["error"] == pytest.approx(
        math.hypot(2 * first["error"], second["error"]), rel=1e-15
    )
    with uproot.open(warpfold.folder / "1.root") as file:
        storage = a["outputs"]["by_x"]["value"]["storage"]
        assert file["by_x"].values(flow=True).tolist() == storage["values"]
        assert file["by_x"].variances(flow=True).tolist() == storage["variances"]
        assert file["total"].values().tolist() == [first["value"]]
    assert "warpfold add" in warpfold("merge", "1.json", "2.json", status=1).stderr
    assert "vegas: " in warpfold("show", "1.json").stdout


@pytest.mark.parametrize(
    ("value", "words", "said"),
    [
        ("x[0] < x[1]", ["--rtol", "1e-9"], "did not converge: 'total' has an error of"),
        ("x[0] - x[1]", [], "it may be 0, and then needs an absolute tolerance"),
        ("0", [], "was 0 at all"),
    ],
)
def test_it_says_when_it_does_not_converge(integrate, value, words, said):
    result = integrate(simple(value), "--rtol", "1e-3", *words, "-n", 4000, device="reference")
    assert said in result["said"] and not result["integration"]["converged"]


def test_an_integrand_that_was_always_zero_is_warned_of_without_a_tolerance(integrate):
    assert "was 0 at all" in integrate(simple("0"), "-n", 99, device="reference")["said"]


def test_an_absolute_tolerance_serves_an_integral_of_zero(integrate):
    result = integrate(simple("x[0] - x[1]"), "--atol", "1e-2", "-n", 4000, device="reference")
    assert result["integration"]["converged"] and not result["said"]


def test_a_value_that_is_not_finite_names_its_point(warpfold):
    kernel = warpfold.kernel(simple("sqrt(0.999 - x[1])"))
    said = warpfold("integrate", kernel, "--device", "reference", status=1).stderr
    assert said.startswith("warpfold: 'total' is filled with NaN at the point (")
    assert 0.999 < float(said.split(", ")[1].strip(")\n")) < 1


def test_a_fault_names_its_point(warpfold):
    kernel = warpfold.kernel(simple("1 / (int)(x[1] < 0.999)"))
    said = warpfold("integrate", kernel, "--device", "reference", status=1).stderr
    assert "division by zero" in said and "sampler" not in said
    assert 0.999 < float(said.partition("at the point (")[2].split(", ")[1].strip(")\n")) < 1


def test_an_output_that_ignores_the_weights_is_warned_of(integrate):
    kernel = """sample double x; output integral total; output mean m;
        void event(void) { fill(total, x); fill(m, x); }"""
    assert (
        "'m' holds the sampler's points" in integrate(kernel, "-n", 99, device="reference")["said"]
    )


LATE = """sample double x; output integral total; output rows r(double x);
    void event(void) { %s }"""
UNWEIGHT = ["-n", 99, "--unweight", 5, "--rows", "r=r.csv"]


@pytest.mark.parametrize(
    ("kernel", "words", "status", "said"),
    [
        ("output integral i; void event(void) {}", [], 2, "as in: sample double x[3];"),
        ("sample double x; output sum s; void event(void) {}", [], 2, "output integral total;"),
        ("input float y;" + simple("y"), [], 2, "make it a param"),
        ("sample float x[2];", [], 2, "a sample is a double"),
        ("sample x[2];", [], 2, "'x' needs a type"),
        ("sample double x[];", [], 2, "needs a fixed size"),
        ("sample double x[200], y[57];", [], 2, "at most 256 dimensions"),
        ("output integral h(regular(3e6, 0, 1));", [], 2, "at most 2097152 bins"),
        ("output weighted integral i;", [], 2, "can be weighted"),
        (simple("x[0] = 1"), [], 2, "'x'"),
        (simple("x[0], 2"), [], 2, "write fill(total, value)"),
        (simple("1"), ["--sampler", "halton"], 2, "vegas, sobol or flat"),
        (simple("1"), ["--rtol", "1%"], 2, "such as 1e-4"),
        (simple("1"), ["--rtol", "1e4"], 2, "between 0 and 1"),
        (simple("1"), ["-n", 5], 2, "at least 64 points"),
        (simple("1"), ["--shard", "0/2"], 2, "needs a number of points"),
        (simple("1"), UNWEIGHT, 2, "has no rows"),
        (WEDGE, ["--unweight", 5], 2, "--rows OUTPUT=FILE"),
        (LATE % "fill(total, 0); fill(r, x);", UNWEIGHT, 1, "no event can be accepted"),
        (LATE % "fill(r, x); fill(r, x); fill(total, x);", UNWEIGHT, 1, "fills 'total' before"),
    ],
)
def test_a_mistake_is_named(warpfold, kernel, words, status, said):
    words = [*words, "--device", "reference"]
    assert said in warpfold("integrate", warpfold.kernel(kernel), *words, status=status).stderr
    assert not (warpfold.folder / "r.csv").exists()


def test_sample_and_integral_are_still_names(warpfold):
    kernel = """typedef double sample; const sample integral = 2; output sum s;
        sample twice(sample x) { return integral * x; } void event(void) { fill(s, twice(3)); }"""
    assert warpfold.run(kernel, "-n", 1, "--device", "reference")["outputs"]["s"]["value"] == 6
