"""Jobs on a local dask.distributed cluster, which listens on the loopback address alone."""

import os
import signal

import numpy as np
import pytest

HERE = {"device": "reference"}


@pytest.mark.filterwarnings("ignore:the chain counts some events")
def test_a_cluster_gives_the_local_result(wf, dimuon, muons, tmp_path, monkeypatch):
    distributed, pa, parquet = map(
        pytest.importorskip, ["distributed", "pyarrow", "pyarrow.parquet"]
    )
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=str(tmp_path),
        silence_logs=60,
    )
    with cluster, distributed.Client(cluster) as client:
        monkeypatch.chdir(muons.parent)  # which the workers do not follow
        files, options = [muons.name] * 3, {"params": {"min_pt": 5}, "allow_repeats": True, **HERE}
        local = dimuon.run(files, **options)
        spread = dimuon.run(files, client=client, **options)
        assert (spread.digest, spread.events, spread.missing) == (local.digest, 9000, None)

        skim = wf.Kernel(
            "input int x; output rows r(double y); void event(void) { fill(r, uniform() + 1 / x); }"
        )
        x = np.arange(1, 101)
        assert (skim.run(x, client=client, **HERE)["r"]["y"] == skim.run(x, **HERE)["r"]["y"]).all()
        with pytest.raises(wf.EventError, match="event 19 failed"):
            skim.run(x % 20, client=client, **HERE)

        path = tmp_path / "x.parquet"
        parquet.write_table(pa.table({"x": x}), path, row_group_size=7)
        found = skim.run(path, client=client, events=(3, 90), **HERE)
        assert found == skim.run(path, events=(3, 90), **HERE) and found.events == 87

        victims = [next(iter(client.run(os.getpid).values()))]
        unfinished = []

        def kill_a_worker(done, total):
            if victims:
                unfinished.append(sum(map(len, client.processing().values())))
                os.kill(victims.pop(), signal.SIGKILL)

        survived = dimuon.run(
            files * 4, client=client, pieces=40, progress=kill_a_worker, **options
        )
        assert unfinished[0] > 0 and survived.events == 36000
        assert survived == dimuon.run(files * 4, **options)
