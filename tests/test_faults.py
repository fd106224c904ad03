"""A fault names the lowest event at fault, in the same words on every device."""

import numpy as np
import pytest

# Many events fail, and 1237 is the first.
TEMPLATE = """output sum total;
void event(void) {{
    int64_t n = event_number();
    int bad = n >= 1237 && n % 100 == 37;
    {}
}}
"""

FAULTS = {
    "index": ("int a[3] = {1, 2, 3}; fill(total, a[2 + 5 * bad]);", "index 7"),
    "division": ("fill(total, 10 / (1 - bad));", "zero"),
    "cast": ("fill(total, (int)(bad * 1e10));", "int"),
    "assert": ("assert(!bad); fill(total, 1);", "!bad"),
    "steps": ("for (int i = 0; i < 3 || bad; i++) fill(total, i);", "500"),
}


def placements(devices):
    yield from (["--device", device, "--threads", 3] for device in devices)
    yield ["--device", ",".join(devices)]
    yield []


def same_message(warpfold, devices, kernel, *words):
    expected = warpfold.fail(kernel, *words, "--device", "reference", "--threads", 1)
    for placement in placements(devices):
        assert warpfold.fail(kernel, *words, *placement) == expected, placement
    return expected


@pytest.mark.parametrize("kind", FAULTS)
def test_each_kind_of_fault(warpfold, devices, kind):
    code, phrase = FAULTS[kind]
    kernel = warpfold.kernel(TEMPLATE.format(code), "faulty.wf")
    message = same_message(warpfold, devices, kernel, "-n", 100_000, "--max-steps", 500)
    first_line = message.splitlines()[0]
    assert first_line.startswith(f"warpfold: event 1237 failed: {kernel}:5:")
    assert phrase in first_line.split(":5:")[1]
    assert code in message
    assert warpfold.run(kernel, "-n", 1237, "--max-steps", 500)["events"] == 1237


def test_a_range_finds_its_own_first_fault(warpfold, devices):
    kernel = warpfold.kernel(TEMPLATE.format(FAULTS["assert"][0]))
    message = same_message(warpfold, devices, kernel, "--events", "5000000038:6e9")
    assert "event 5000000137 failed" in message


CHAIN = "input int x; output sum total; void event(void) { fill(total, 100 / x); }"


def chain(warpfold, changes):
    """Three files of 50000 ones, with some events changed."""
    values = np.ones(150_000, np.int64)
    for event, value in changes.items():
        values[event] = value
    for name, part in zip("abc", np.split(values, 3), strict=True):
        np.save(warpfold.folder / f"{name}.npy", part)
    return [warpfold.kernel(CHAIN), "a.npy", "b.npy", "c.npy", "--allow-repeats"]


def test_the_file_and_entry_are_named(warpfold, devices):
    job = chain(warpfold, {99_999: 0, 100_000: 0, 149_999: 0})
    assert "event 99999 (b.npy, entry 49999) failed" in same_message(warpfold, devices, *job)


def test_a_value_that_does_not_fit_fails_its_event(warpfold, devices):
    message = same_message(warpfold, devices, *chain(warpfold, {70_001: 2**40, 70_002: 0}))
    assert "event 70001 failed: b.npy, entry 20001" in message
    assert str(2**40) in message


@pytest.mark.threads
def test_an_earlier_fault_wins_over_a_value_that_does_not_fit(warpfold, devices):
    job = chain(warpfold, {70_000: 0, 70_001: 2**40})
    assert "event 70000 (b.npy, entry 20000) failed" in same_message(warpfold, devices, *job)


def test_a_failed_run_leaves_old_files_alone(warpfold):
    kernel = warpfold.kernel(
        "output rows r(int x); void event(void) { assert(event_number() < 9000); fill(r, 1); }"
    )
    for name in "r.csv", "result.json":
        (warpfold.folder / name).write_text("old")
    before = sorted(warpfold.folder.iterdir())
    warpfold.fail(kernel, "-n", 10_000, "--rows", "r=r.csv", "-o", "result.json", "--force")
    assert sorted(warpfold.folder.iterdir()) == before
    assert {(warpfold.folder / name).read_text() for name in ("r.csv", "result.json")} == {"old"}
