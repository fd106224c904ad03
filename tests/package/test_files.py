"""Files that change under a job, and columns that a job leaves unread."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import servers

HERE = {"device": "reference", "threads": 1}
FORMATS = ["npy", "npz", "csv", "csv.gz", "root", "parquet"]
SUM = "input double x; output sum s; void event(void) { fill(s, x); }"
EVENTS = 5000


def save(path):
    x = np.ones(EVENTS)
    if path.suffix == ".root":
        with pytest.importorskip("uproot").recreate(path) as file:
            file.mktree("Events", {"x": "f8"}).extend({"x": x})
    elif path.suffix == ".parquet":
        pytest.importorskip("pandas").DataFrame({"x": x}).to_parquet(path)
    elif path.suffix == ".npz":
        np.savez(path, x=x)
    elif path.suffix == ".npy":
        np.save(path, x)
    else:
        text = b"x\n" + b"1\n" * EVENTS
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def edit_secretly(path):
    """Changes one byte, and sets the time back."""
    before = path.stat()
    with open(path, "r+b") as file:
        file.seek(before.st_size // 2)
        file.write(b"7")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    os.replace(shutil.copy2(path, f"{path}.new"), path)


@pytest.mark.parametrize("change", [edit_secretly, replace])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_change_during_a_run_is_an_error(wf, tmp_path, kind, change):
    kernel, path = wf.Kernel(SUM), save(tmp_path / f"a.{kind}")
    assert kernel.run(path, **HERE)["s"] == EVENTS
    with pytest.raises(wf.DataError, match=f"a.{kind}: the file changed"):
        kernel.run(path, progress=lambda done, total: change(path), **HERE)


@pytest.mark.parametrize(
    "step", [lambda p: p.chmod(0o400), lambda p: os.link(p, f"{p}2"), os.unlink]
)
def test_permissions_links_and_removal_change_nothing(wf, tmp_path, step):
    path = save(tmp_path / "a.npy")
    once = [path]
    found = wf.Kernel(SUM).run(path, progress=lambda *_: once and step(once.pop()), **HERE)
    assert (found["s"], once) == (EVENTS, [])


def test_an_unused_input_is_checked_and_not_read(wf, tmp_path):
    path = tmp_path / "a.npz"
    columns = {"x": np.ones(3), "spare": np.full(3, 0.5), "passed": np.ones((3, 2))}
    np.savez(path, **columns)
    path.write_bytes(path.read_bytes().replace(columns["spare"].tobytes(), bytes(24)))
    body = """input double x, passed[2]; output sum s;
        double last(const double v[2]) { return v[1]; }
        void event(void) { fill(s, x + last(passed) + has(spare)); }"""
    for data in path, columns:
        assert wf.Kernel("input int spare = 0;" + body).run(data, **HERE)["s"] == 9
    with pytest.raises(wf.DataError, match="damaged"):
        wf.Kernel("input int spare = 0;" + body.replace("has(spare)", "spare")).run(path, **HERE)
    with pytest.raises(wf.DataError, match="does not suit"):
        wf.Kernel("input int spare[2] = {0, 0};" + body).run(path, **HERE)
    with pytest.raises(wf.DataError, match="no column 'absent'"):
        wf.Kernel("input int absent, spare = 0;" + body).run(path, **HERE)


def test_friends(wf):
    fixtures = Path(__file__).parent.parent / "fixtures"
    kernel = wf.Kernel("input double x, w; output sum s; void event(void) { fill(s, x * w); }")
    options = {"tree": "near", "friends": f"{fixtures}/friends-weights.root:weights", **HERE}
    assert kernel.run(fixtures / "friends.root", **options)["s"] == 14000
    assert wf.summarize("x * w", fixtures / "friends.root", **options)["sum"] == 14000


def test_parquet_on_a_server(wf, tmp_path, monkeypatch):
    data = save(tmp_path / "a.parquet").read_bytes()
    for name, value in servers.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    with servers.scripted(lambda _, ranges: servers.ranges_reply(data, ranges)) as url:
        assert wf.Kernel(SUM).run(f"{url}/a", **HERE)["s"] == EVENTS
