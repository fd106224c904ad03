"""XGBoost's trees: against a plain walk and XGBoost, and on every device."""

import numpy as np
import pytest
from imports import SCALAR, booster, features, random_tree, save, scores

STUMP = {
    "left_children": [1, -1, -1],
    "right_children": [2, -1, -1],
    "split_indices": [0, 0, 0],
    "split_conditions": [0, 1, 2],
    "default_left": [1, 0, 0],
}


def walk(trees, classes, x):
    sums = np.full(classes, 0.5, "f4")
    for i, tree in enumerate(trees):
        at = 0
        while tree["left_children"][at] >= 0:
            value = x[tree["split_indices"][at]]
            is_left = (
                tree["default_left"][at]
                if np.isnan(value)
                else value < np.float32(tree["split_conditions"][at])
            )
            at = tree["left_children" if is_left else "right_children"][at]
        sums[i % classes] += np.float32(tree["split_conditions"][at])
    return sums


@pytest.mark.parametrize(("width", "classes"), [(5, 1), (40, 3)])
def test_trees_add_up_in_order_on_every_device(warpfold, device, width, classes):
    rng = np.random.default_rng(5)
    trees, x = [random_tree(rng, width, 6) for _ in range(21)], features(301, width, missing=0.1)
    got = scores(
        warpfold, save(warpfold, "m.json", booster(trees, width, classes)), x, device=device
    )
    assert np.array_equal(got, [walk(trees, classes, row) for row in x])


@pytest.mark.parametrize(
    ("objective", "suffix"),
    [
        ("reg:squarederror", "json"),
        ("binary:logistic", "ubj"),
        ("binary:logitraw", "json"),
        ("multi:softprob", "ubj"),
        ("count:poisson", "json"),
    ],
)
def test_trees_give_xgboosts_margins_exactly(warpfold, objective, suffix):
    xgboost = pytest.importorskip("xgboost")
    x, classes = features(500, 7, missing=0.1), 3 if "multi" in objective else 2
    labels = np.digitize(np.nansum(x[:, :3], 1), [0.7, 2][: classes - 1])
    settings = {"objective": objective, "nthread": 1, "num_class": 3 if classes == 3 else 0}
    peer = xgboost.train(settings, data := xgboost.DMatrix(x, labels, nthread=1), 12)
    peer.save_model(path := warpfold.folder / f"m.{suffix}")
    assert np.array_equal(
        scores(warpfold, path, x).squeeze(), peer.predict(data, output_margin=True)
    )
    np.testing.assert_allclose(
        scores(warpfold, path, x, ":prediction").squeeze(), peer.predict(data), rtol=1e-6
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["agc/model_even.json", "corrections/xgboost_example.ubj"])
def test_published_trees_give_xgboosts_margins_exactly(warpfold, shared_data, name):
    xgboost = pytest.importorskip("xgboost")
    peer = xgboost.Booster({"nthread": 1}, model_file=shared_data(name))
    x = features(200, peer.num_features(), missing=0.05)
    x *= np.random.default_rng(6).choice(np.array([1, 80], "f4"), x.shape)
    margins = peer.predict(xgboost.DMatrix(x, nthread=1), output_margin=True)
    assert np.array_equal(scores(warpfold, shared_data(name), x)[:, 0], margins)


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (booster([STUMP], 2, name="dart"), 1, "the booster 'dart' is not supported"),
        (booster([STUMP], 2, objective="my:own"), 1, "the objective 'my:own' is not supported"),
        (
            booster([{**STUMP, "categories_nodes": [0]}], 2),
            1,
            "categorical splits are not supported",
        ),
        (booster([{**STUMP, "right_children": [0, -1, -1]}], 2), 1, "round in a circle"),
        (booster([{**STUMP, "split_indices": [2, 0, 0]}], 2), 1, "reads feature 2 of 2"),
        (booster([STUMP], 5000), 1, "may have 1 to 4096"),
        (b"\x80\x04a pickle", 1, "not an ONNX model, nor one that XGBoost saved"),
        (b"{L\0\0", 1, "UBJSON is damaged or cut short"),
        (booster([STUMP], 3), 2, "'m' takes 3 values, but this array has 2"),
        (booster([STUMP], 2, classes=3), 2, "model void m(const float x[2], float y[3])"),
    ],
)
def test_a_flaw_or_a_mismatch_is_named(warpfold, content, status, message):
    assert message in warpfold.fail(
        SCALAR, "--model", f"m={save(warpfold, 'm.json', content)}", "-n", 1, status=status
    )


def test_ls_describes_a_model(warpfold):
    listing = warpfold("ls", save(warpfold, "m.json", booster([STUMP] * 4, 2))).stdout
    assert (
        listing.split()
        == "XGBoost model features 2 scores 1 trees 4 outputs margin, prediction".split()
    )


@pytest.mark.parametrize("schedule", ["lanes=1", "gather=cuts", "gather=nests", "spread=on"])
def test_trees_behind_a_cut_and_in_loops_do_not_depend_on_the_schedule(warpfold, schedule):
    trees = [random_tree(np.random.default_rng(seed), 3, 6) for seed in range(9)]
    text = """model float m(const float x[3]); output sum y;
        void event(void) {
            float shift = uniformf(), best = -99;
            if (shift > 0.2f) return;
            for (int a = 0; a < 4 + event_number() % 3; a++)
                for (int b = 0; b < a; b++)
                    best = fmaxf(best, m((float[]){a - 2, b - 1, 9 * shift}));
            fill(y, best);
        }"""
    words = "--model", f"m={save(warpfold, 'm.json', booster(trees, 3))}", "-n", 500
    digests = [
        warpfold("run", warpfold.kernel(text), *words, *how).stdout.split()[-1]
        for how in (["--device", "reference"], ["--device", "cpu", "--schedule", schedule])
    ]
    assert digests[0] == digests[1] and len(digests[0]) == 32
