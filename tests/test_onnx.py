"""ONNX models: against onnxruntime, and on every device."""

import numpy as np
import pytest
from imports import SCALAR, features, graph, network, save, scores

pytest.importorskip("onnx")


def check_against_onnxruntime(warpfold, content, x, device="reference"):
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    expected = session.run(None, {session.get_inputs()[0].name: x})[-1]
    if isinstance(expected, list):
        expected = np.array([list(row.values()) for row in expected])
    got = scores(warpfold, save(warpfold, "m.onnx", content), x, device=device)
    np.testing.assert_allclose(got, expected.reshape(len(x), -1), rtol=1e-5, atol=1e-5)
    return got


def test_a_network_has_the_same_bits_on_every_device(warpfold, device):
    x = features(203, 16)
    got = check_against_onnxruntime(warpfold, network([16, 45, 20, 3], last="Softmax"), x, device)
    assert got.tobytes() == scores(warpfold, "m.onnx", x).tobytes()


UNARY = """Relu LeakyRelu Elu Selu Gelu Mish Tanh Sigmoid HardSigmoid HardSwish
Softplus Softsign Softmax LogSoftmax Neg Abs Exp Erf Identity Dropout Flatten"""


def test_each_operator_agrees_with_onnxruntime(warpfold):
    rng = np.random.default_rng(7)
    constants = {name: rng.uniform(0.5, 2, 6).astype("f4") for name in "abcd"}
    constants |= {
        "w": rng.normal(size=(6, 4)).astype("f4"),
        "one": np.float32(1),
        "two": np.float32(2),
    }
    constants |= {"axes": [-1], "shape": [-1, 6]}
    cases = [(op, "x", {}) for op in UNARY.split()]
    cases += [(op, "x a", {}) for op in "Add Sub Mul Div Min Max PRelu".split()]
    cases += [(op, "Exp", {}) for op in "Sqrt Log Reciprocal".split()]
    cases += [(op, "x axes", {}) for op in "ReduceMean ReduceSum ReduceMax".split()]
    cases += [
        ("Gelu", "x", {"approximate": "tanh"}),
        ("LeakyRelu", "x", {"alpha": 0.3}),
        ("Sub", "one x", {}),
        ("Pow", "x two", {}),
        ("Pow", "Exp a", {}),
        ("Clip", "x one two", {}),
        ("Clip", "x  one", {}),
        ("MatMul", "x w", {}),
        ("Gemm", "x w two", {"alpha": 0.5, "beta": 3.0}),
        ("Gemm", "x turned", {"transB": 1}),
        ("BatchNormalization", "x a b c d", {}),
        ("LayerNormalization", "x a b", {"epsilon": 0.1}),
        ("Reshape", "x shape", {}),
        ("Cast", "x", {"to": 1}),
        ("Sum", "x x half", {}),
        ("Normalizer", "x", {"norm": "L2", "domain": "ai.onnx.ml"}),
    ]
    nodes = [
        ("Exp", "x", "Exp", {}),
        ("Transpose", "w", "turned", {}),
        ("Constant", "", "half", {"value_float": 0.5}),
    ]
    nodes += [(op, given, f"v{i}", more) for i, (op, given, more) in enumerate(cases)]
    nodes.append(("Concat", " ".join(f"v{i}" for i in range(len(cases))), "y", {"axis": 1}))
    check_against_onnxruntime(warpfold, graph(nodes, constants), features(50, 6))


@pytest.mark.parametrize("tracks", [0, 1])
def test_each_mode_of_a_trees_node_agrees_with_onnxruntime(warpfold, tracks):
    modes = [f"BRANCH_{mode}" for mode in "LEQ LT GTE GT EQ NEQ".split()]
    trees = {
        "nodes_treeids": np.repeat(range(6), 3).tolist(),
        "nodes_nodeids": [0, 1, 2] * 6,
        "nodes_modes": [name for mode in modes for name in (mode, "LEAF", "LEAF")],
        "nodes_featureids": [0] * 18,
        "nodes_values": [0.5] * 18,
        "nodes_missing_value_tracks_true": [tracks] * 18,
        "nodes_truenodeids": [1, 0, 0] * 6,
        "nodes_falsenodeids": [2, 0, 0] * 6,
        "n_targets": 1,
        "target_treeids": np.repeat(range(6), 2).tolist(),
        "target_nodeids": [1, 2] * 6,
        "target_ids": [0] * 12,
        "target_weights": [2.0**i for i in range(12)],
        "domain": "ai.onnx.ml",
    }
    x = np.array([[0.4], [0.5], [0.6], [np.nan], [np.inf]], "f4")
    check_against_onnxruntime(
        warpfold, graph([("TreeEnsembleRegressor", "x", "y", trees)], {}, (None, 1)), x
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learns_models_agree_with_onnxruntime(warpfold, classes):
    to_onnx = pytest.importorskip("skl2onnx").to_onnx
    from sklearn import ensemble, linear_model, neural_network, pipeline, preprocessing

    x = features(200, 5)
    labels = np.digitize(x[:, 0] + x[:, 1] * x[:, 2], [0, 1][: classes - 1])
    for model in [
        ensemble.RandomForestClassifier(5, random_state=1),
        ensemble.GradientBoostingClassifier(n_estimators=5, random_state=1),
        ensemble.GradientBoostingRegressor(n_estimators=5, random_state=1),
        linear_model.LogisticRegression(),
        pipeline.make_pipeline(
            preprocessing.StandardScaler(),
            neural_network.MLPClassifier([9], max_iter=9, random_state=1),
        ),
        neural_network.MLPRegressor(hidden_layer_sizes=[9], max_iter=9, random_state=1),
    ]:
        check_against_onnxruntime(warpfold, to_onnx(model.fit(x, labels), x).SerializeToString(), x)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("Conv", "x x", "y", {})], "its operator Conv is not supported"),
        ([("Softmax", "x", "y", {"axis": 0})], "Softmax is supported only along the last axis"),
        ([("MatMul", "x w", "y", {})], "has weights that do not suit its input"),
        ([("Relu", "y", "y", {})], "is made by nothing before it"),
    ],
)
def test_other_operators_are_refused_by_name(warpfold, nodes, message):
    path = save(warpfold, "m.onnx", graph(nodes, {"w": np.ones((4, 1), "f4")}, (None, 2)))
    assert message in warpfold.fail(SCALAR, "--model", f"m={path}", "-n", 1)


def test_a_file_that_is_cut_short_is_refused(warpfold):
    path = save(warpfold, "m.onnx", network([2, 3, 1])[:-30])
    assert "damaged or cut short" in warpfold.fail(SCALAR, "--model", f"m={path}", "-n", 1)
