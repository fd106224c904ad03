"""What the tests of corrections and models share: synthetic files, and calls on arrays."""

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
