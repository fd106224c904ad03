"""What the tests of corrections and models share: synthetic files, and calls on arrays."""

import itertools
import json

import numpy as np

INPUTS = {"syst": "string", "flavour": "int", "eta": "real", "pt": "real"}
DECLARATION = "correction double f(const char *syst, int flavour, double eta, double pt);"


def evaluate(warpfold, text, columns, *words, device="reference"):
    """The rows `r` that a kernel makes of these columns."""
    np.savez(warpfold.folder / "in.npz", **columns)
    rows = ["--rows", "r=out.npz", "--device", device]
    warpfold("run", warpfold.kernel(text), "in.npz", *rows, *words)
    return dict(np.load(warpfold.folder / "out.npz"))


def binning(name, edges, content, flow="clamp"):
    return {"nodetype": "binning", "input": name, "edges": edges, "content": content, "flow": flow}


def category(name, content, default=None):
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": items, "default": default}


def formula(expression, variables=("pt", "eta"), parameters=None):
    node = {"nodetype": "formula", "expression": expression, "parser": "TFormula"}
    return {**node, "variables": list(variables), "parameters": parameters}


def transform(name, rule, content):
    return {"nodetype": "transform", "input": name, "rule": rule, "content": content}


def entry(name, **more):
    inputs = [{"name": name, "type": kind} for name, kind in INPUTS.items()]
    output = {"name": "weight", "type": "real"}
    return {"name": name, "version": 1, "inputs": inputs, "output": output, **more}


def corrections(compounds=(), **nodes):
    """A file's text, with a correction for each node."""
    generic = [formula("[0]+[1]*log(abs(x)+2)"), formula("max([0],min(y,[1]))")]
    entries = [entry(name, data=data, generic_formulas=generic) for name, data in nodes.items()]
    stacks = [entry(**compound) for compound in compounds]
    return json.dumps({"schema_version": 2, "corrections": entries, "compound_corrections": stacks})


FORMULAS = [
    "[0]*x+-0.5*y-[1]",
    "-y^2+2^-y^2/[0]",
    "(x>[0])+(y<=0)*2+(x>=1)*4+(y<[1])*8+(x==0)*16+(y!=1)*32",
    "sqrt(abs(x)) * pow(y, 2) + erf(y)+3",
    "exp(-abs(y))+cos(y)^2+atan2(y,x)^2+log10(1+x*x)+tanh(y)+1e1",
]


def random_node(rng, depth):
    """Any kind of node, with no value out of range an error."""

    def child():
        return random_node(rng, depth - 1 - int(rng.integers(2)))

    def axis(most):
        bins = int(rng.integers(1, most))
        if rng.random() < 0.3:
            return {"n": bins, "low": -2.5, "high": 0.3 * int(rng.integers(1, 9))}, bins
        return sorted((rng.choice(200, bins + 1, replace=False) / 32 - 3).tolist()), bins

    def flow():
        return ["clamp", "wrap", child()][rng.integers(3)]

    numbers = (rng.integers(1, 99, 2) / 8).tolist()
    match int(rng.integers(3) if depth <= 0 else rng.integers(3, 9)):
        case 0:
            return numbers[0]
        case 1:
            return formula(FORMULAS[rng.integers(len(FORMULAS))], parameters=numbers)
        case 2:
            return {"nodetype": "formularef", "index": int(rng.integers(2)), "parameters": numbers}
        case 3 | 4:
            edges, bins = axis(90 if depth == 1 else 5)
            name = str(rng.choice(["eta", "pt"]))
            return binning(name, edges, [child() for _ in range(bins)], flow())
        case 5:
            (first, rows), (second, columns) = axis(4), axis(4)
            content = [child() for _ in range(rows * columns)]
            node = {"nodetype": "multibinning", "inputs": ["pt", "eta"], "edges": [first, second]}
            return {**node, "content": content, "flow": flow()}
        case 6:
            return category("flavour", {key: child() for key in (5, -1, 0)}, child())
        case 7:
            return category("syst", {"up": child(), "down": child()}, child())
    if rng.random() < 0.5:
        return transform("flavour", formula("y*2"), child())
    return transform("eta", binning("pt", [-1.0, 0.0, 1.0], [formula("abs(y)"), 0.5]), child())


def every_kind(seed, depth=3):
    """A file with random corrections `a` and `b`, and `f`, which compounds them."""
    rng = np.random.default_rng(seed)
    first, second = (
        binning("eta", [-3.0, -1.0, 1.0, 3.0], [random_node(rng, depth) for _ in range(3)])
        for _ in range(2)
    )
    compound = {"name": "f", "stack": ["a", "b"], "inputs_update": ["pt"]}
    compound |= {"input_op": "+*/"[seed % 3], "output_op": ["*", "last", "+", "/"][seed % 4]}
    return corrections([compound], a=first, b=second)


def random_tree(rng, features, depth):
    """As XGBoost lists one."""
    tree = {
        key: []
        for key in (
            "left_children",
            "right_children",
            "split_indices",
            "split_conditions",
            "default_left",
        )
    }

    def grow(levels):
        place = len(tree["left_children"])
        values = (
            -1,
            -1,
            int(rng.integers(features)),
            int(rng.integers(-30, 30)) / 10,
            int(rng.integers(2)),
        )
        for column, value in zip(tree.values(), values, strict=True):
            column.append(value)
        if levels and rng.random() < 0.85:
            tree["left_children"][place], tree["right_children"][place] = (
                grow(levels - 1),
                grow(levels - 1),
            )
        return place

    grow(depth)
    return tree


def booster(trees, features, classes=1, objective="reg:squarederror", name="gbtree"):
    """The part of XGBoost's document that Warpfold reads."""
    model = {"trees": trees, "tree_info": [i % classes for i in range(len(trees))]}
    settings = {"base_score": "5E-1", "num_class": str(classes), "num_feature": str(features)}
    learner = {"learner_model_param": settings, "objective": {"name": objective}}
    return {"learner": {**learner, "gradient_booster": {"name": name, "model": model}}}


def graph(nodes, constants, shape=(None, 6), opset=20):
    """An ONNX file from "x" to "y". A node is (operator, inputs, output, attributes)."""
    from onnx import TensorProto, helper, numpy_helper

    made = [
        helper.make_node(op, given.split(" ") if given else [], out.split(), **more)
        for op, given, out, more in nodes
    ]
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, size)
        for name, size in [("x", shape), ("y", None)]
    )
    tensors = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    ]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(
        helper.make_graph(made, "g", [x], [y], tensors), opset_imports=opsets, ir_version=9
    )
    return model.SerializeToString()


def network(widths, activation="Relu", last="Sigmoid"):
    rng, nodes, constants = np.random.default_rng(3), [], {}
    for i, (before, after) in enumerate(itertools.pairwise(widths)):
        constants[f"w{i}"] = rng.normal(0, before**-0.5, (after, before)).astype("f4")
        constants[f"b{i}"] = rng.normal(0, 0.3, after).astype("f4")
        nodes.append(("Gemm", f"{f'a{i}' if i else 'x'} w{i} b{i}", f"z{i}", {"transB": 1}))
        nodes.append((activation, f"z{i}", f"a{i + 1}", {}))
    nodes[-1] = (last, nodes[-1][1], "y", {})
    return graph(nodes, constants, (None, widths[0]))


SCALAR = """model float m(const float x[2]); output sum y;
    void event(void) { float x[2] = {0}; fill(y, m(x)); }"""


def features(count, width, missing=0.0):
    """Half of them are on a grid that has the cuts of synthetic trees."""
    rng = np.random.default_rng(4)
    x = rng.normal(0, 1.5, (count, width))
    x = np.where(rng.random(x.shape) < 0.5, x, x.round(1)).astype("f4")
    return np.where(rng.random(x.shape) < missing, np.float32("nan"), x)


def save(warpfold, name, content):
    (warpfold.folder / name).write_bytes(
        content if isinstance(content, bytes) else json.dumps(content).encode()
    )
    return name


def scores(warpfold, path, x, key="", device="reference"):
    """Through the declaration that `ls` prints."""
    declaration = warpfold("ls", "--declare", path).stdout
    name = declaration.split()[2].split("(")[0]
    count = json.loads(warpfold("ls", "--json", path).stdout)["scores"]
    call = f"y[0] = {name}(x)" if count == 1 else f"{name}(x, y)"
    text = f"""{declaration} input float x[{x.shape[1]}]; output rows r(float y[{count}]);
        void event(void) {{ float y[{count}]; {call}; fill(r, y); }}"""
    return evaluate(warpfold, text, {"x": x}, "--model", f"{name}={path}{key}", device=device)["y"]
