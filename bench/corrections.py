"""Times corrections and models on one core, beside correctionlib, XGBoost and onnxruntime.

    corrections.py DATA [corrections] [loading] [trees] [network] [SCHEDULE]

DATA is the folder with corrections/ and agc/. Both sides take arrays in memory and give an array,
which must agree. They take turns, and the least CPU time counts. Needs the package.
"""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import warpfold

import report

ROUNDS = 5
BTAG = "corrections/BTV_2018_UL_btagging.json.gz"
JETS = "corrections/jet_jerc_Summer22_V3.json.gz"
MUONS = "corrections/MUO_2022_Summer22_muon_Z.json.gz"
SCHEDULE = next((word for word in sys.argv[2:] if "=" in word), None)


def race(name: str, ours: Callable[[], object], theirs: Callable[[], object], count: int) -> None:
    best = [np.inf, np.inf]
    for _ in range(ROUNDS):
        for side, work in enumerate([ours, theirs]):
            start = time.process_time()
            work()
            best[side] = min(best[side], (time.process_time() - start) / count)
    print(f"{name:28}{best[0]:9.3g} s, beside {best[1]:9.3g} s: {best[1] / best[0]:.2f}x")
    report.race(name, *best)


def race_kernel(
    name: str,
    text: str,
    columns: dict[str, Any],
    theirs: Callable[[], Any],
    tolerance: float,
    **files: Any,
) -> None:
    kernel = warpfold.Kernel(text)
    with kernel.bind(columns, device="cpu", threads=1, schedule=SCHEDULE, **files) as job:
        got = job.run()["r"]["y"]
        np.testing.assert_allclose(got, theirs().ravel(), rtol=0, atol=tolerance)
        race(name, job.run, theirs, len(got))


def race_correction(name: str, path: Path, key: str, arguments: list[Any]) -> None:
    found = import_module("correctionlib").CorrectionSet.from_file(str(path))
    peer = found.compound[key] if key in found.compound else found[key]
    columns = {f"x{i}": x for i, x in enumerate(arguments) if not isinstance(x, str)}
    types = {column: "double" if x.dtype.kind == "f" else "int" for column, x in columns.items()}
    parameters = ", ".join(types.get(f"x{i}", "const char *") for i in range(len(arguments)))
    given = ", ".join(f'"{x}"' if isinstance(x, str) else f"x{i}" for i, x in enumerate(arguments))
    text = "".join(f"input {kind} {column};" for column, kind in types.items())
    text += f"correction double f({parameters}); output rows r(double y);"
    text += f"void event(void) {{ fill(r, f({given})); }}"
    race_kernel(
        name,
        text,
        columns,
        lambda: peer.evaluate(*arguments),
        1e-12,
        corrections={"f": f"{path}:{key}"},
    )


def corrections(data: Path) -> None:
    random, count = np.random.default_rng(1), 200_000
    eta, pt = random.uniform(-2.39, 2.39, count), 20 + random.exponential(50, count)
    area, rho, score = (
        random.uniform(0.4, 0.6, count),
        random.uniform(5, 50, count),
        random.random(count),
    )
    flavour = random.choice(np.array([0, 4, 5], "int32"), count)
    jets = "Summer22_22Sep2023_V3_MC_{}_AK4PFPuppi"
    race_correction(
        "correction-btag", data / BTAG, "deepJet_shape", ["central", flavour, abs(eta), pt, score]
    )
    race_correction(
        "correction-jet-scale", data / JETS, jets.format("L1L2L3Res"), [area, eta, pt, rho]
    )
    race_correction("correction-jet-uncertainty", data / JETS, jets.format("Total"), [eta, pt])
    race_correction(
        "correction-muon", data / MUONS, "NUM_LooseID_DEN_TrackerMuons", [eta, pt, "nominal"]
    )


def loading(data: Path) -> None:
    """Until the kernel is checked and has its tables, which is all that depends on the file."""
    text = """correction double f(const char *, int, double, double, double);
        input double x; output sum y; void event(void) { fill(y, f("central", 5, x, x, x)); }"""
    core = import_module("correctionlib._core")

    def load() -> None:
        warpfold.Kernel(text).emit(stage="ir", corrections={"f": f"{data / BTAG}:deepJet_shape"})

    def load_cold() -> None:
        os.environ["WARPFOLD_CACHE"] = tempfile.mkdtemp(dir=folder)
        load()

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.callback(os.environ.update, WARPFOLD_CACHE=os.environ.get("WARPFOLD_CACHE", ""))
        for name, ours in ("correction-load-cold", load_cold), ("correction-load-warm", load):
            race(name, ours, lambda: core.CorrectionSet.from_file(str(data / BTAG)), 1)


def race_model(name: str, path: Path, x: Any, theirs: Callable[[], Any], tolerance: float) -> None:
    text = f"""model float m(const float x[]); input float x[{x.shape[1]}]; output rows r(float y);
        void event(void) {{ fill(r, m(x)); }}"""
    race_kernel(name, text, {"x": x}, theirs, tolerance, models={"m": path})


def trees(data: Path) -> None:
    """Each feature is drawn from the model's own cuts on it, so that it has their distribution."""
    path, random = data / "agc/model_even.json", np.random.default_rng(1)
    peer = import_module("xgboost").Booster({"nthread": 1}, model_file=path)
    nodes = peer.trees_to_dataframe()
    cuts = [nodes.Split[nodes.Feature == f"f{i}"] for i in range(peer.num_features())]
    x = np.column_stack([random.choice(own, 20_000) for own in cuts]).astype("f4")
    race_model("model-trees", path, x, lambda: peer.inplace_predict(x, predict_type="margin"), 0)


def network(_: Path) -> None:
    """The peer takes batches of 1,024, which stay in its cache and so suit it best."""
    onnx, onnxruntime = import_module("onnx"), import_module("onnxruntime")
    random, widths = np.random.default_rng(1), [16, 64, 64, 1]
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        net (float[N, 16] x) => (float[N, 1] y) {
            z0 = Gemm(x, w0, b0) a0 = Relu(z0) z1 = Gemm(a0, w1, b1) a1 = Relu(z1)
            z2 = Gemm(a1, w2, b2) y = Sigmoid(z2) }""")
    for i in range(3):
        for name, shape in (f"w{i}", widths[i : i + 2]), (f"b{i}", widths[i + 1]):
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(random.normal(0, 0.2, shape).astype("f4"), name)
            )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model.SerializeToString(), options)
    x = random.normal(size=(1 << 17, 16)).astype("f4")

    def theirs() -> Any:
        return np.concatenate(
            [peer.run(None, {"x": batch})[0] for batch in x.reshape(-1, 1024, 16)]
        )

    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "net.onnx"))
        race_model("model-network", path, x, theirs, 1e-5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (corrections, loading, trees, network)}
    for part in [word for word in sys.argv[2:] if "=" not in word] or parts:
        parts[part](Path(sys.argv[1]))
