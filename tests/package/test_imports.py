"""Corrections and models, given to a kernel's run."""

import time

import pytest
from imports import DECLARATION, corrections

TEXT = DECLARATION + 'output sum y; void event(void) { fill(y, f("up", 0, 0, 0)); }'


def test_a_run_takes_what_the_file_holds_now(wf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = wf.Kernel(TEXT)
    options = {"n": 2, "device": "reference", "corrections": {"f": "sf.json:b"}}
    for value, pause in (1.5, 0), (2.5, 0.06), (3.5, 0):
        (tmp_path / "sf.json").write_text(corrections(a=9.0, b=value))
        time.sleep(pause)
        assert float(kernel.run(**options)["y"]) == 2 * value
        assert float(kernel.bind(**options).run()["y"]) == 2 * value
    assert "wf_main" in kernel.emit(corrections=options["corrections"])
    with pytest.raises(wf.UsageError, match="'f' needs a file"):
        kernel.run(n=1)
    with pytest.raises(wf.UsageError, match="has no model 'f'"):
        kernel.run(n=1, models={"f": "sf.json"})
