"""The arithmetic is still that which digests.json records."""

import json
from dataclasses import replace

import digests
import pytest
from digest_jobs import all_jobs, example_jobs
from test_stdlib import BINARY, UNARY

STORED = json.loads(digests.RECORD.read_text())


@pytest.mark.toolchain
def test_the_digests_are_the_committed_ones(binary):
    found = digests.measure(binary, all_jobs())
    assert not digests.objections(STORED, found)
    assert found == STORED, "a job or the revision has changed: run python3 tests/digests.py"


def test_every_example_and_function_has_a_job(examples):
    paths = {str(path.relative_to(examples.parent)) for path in examples.rglob("*.wf")}
    assert paths == set(example_jobs())
    assert {name + f for name in UNARY + BINARY for f in ("", "f")} <= set(all_jobs())


def test_one_wrong_bit_in_one_result_shows(binary):
    job = all_jobs()["exp"]
    nudge = "exp(a0); if (event_number() == 4321) result = nextafter(result, 0);"
    nudged = replace(job, kernel=job.kernel.replace("exp(a0);", nudge))
    assert digests.run(binary, job)["digest"] in STORED["jobs"]["exp"]
    assert digests.run(binary, nudged)["digest"] not in STORED["jobs"]["exp"]


def test_a_fingerprint_follows_the_code_and_its_own_includes(tmp_path):
    job = replace(all_jobs()["exp"], kernel=tmp_path / "a.wf")
    job.kernel.write_text('#include "b.h"\n')
    prints = []
    for text in ["int a = 1;", "// one\nint  a = /* that is */ 1;\n", "int a = 2;"]:
        (tmp_path / "b.h").write_text(text)
        prints.append(digests.fingerprint(job))
    assert prints[0] == prints[1] != prints[2] != digests.fingerprint(replace(job, events=1))


@pytest.mark.parametrize(
    ("name", "entry", "revision", "objection"),
    [
        ("exp", "job other", 2, "raise WF_ARITHMETIC_REVISION"),
        ("exp", "job other", 3, None),
        ("exp", "edited other", 2, None),
        ("exp", "job/3 other", 2, None),
        ("exp", "job bits", 1, "has fallen"),
        ("exp", "job/1 other", 2, "has fallen"),
        ("uniform", "job other", 3, "no release may"),
    ],
)
def test_a_digest_changes_only_with_the_revision_or_the_job(
    tmp_path, name, entry, revision, objection
):
    path, old = tmp_path / "digests.json", {"arithmetic": 2, "jobs": {name: "job bits"}}
    path.write_text(json.dumps(old))
    new = {"arithmetic": revision, "jobs": {name: entry}}
    found = digests.update(path, new)
    assert objection in found[0] if objection else not found
    assert json.loads(path.read_text()) == (old if objection else new)
