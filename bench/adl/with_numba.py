"""ADL 1 to 8 with uproot for the reading and numba for the loops, which see flat numpy arrays."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import uproot

Array = Any  # a numpy array, or a tuple of them
Vector = tuple[float, float, float, float]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(function, error_model="numpy"))


@compiled
def fill(bins: Array, x: float, lo: float, hi: float) -> None:
    bins[0 if x < lo else 1 + int(100 * (x - lo) / (hi - lo)) if x < hi else 101] += 1


@compiled
def p4(c: Array, i: int) -> Vector:
    """`c` is a collection: its offsets, then pt, eta, phi, mass and whatever else is read."""
    pt, eta, phi = np.float64(c[1][i]), np.float64(c[2][i]), np.float64(c[3][i])
    x, y, z, m = pt * math.cos(phi), pt * math.sin(phi), pt * math.sinh(eta), np.float64(c[4][i])
    return x, y, z, math.sqrt(x * x + y * y + z * z + m * m)


@compiled
def add(a: Array, b: Array) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@compiled
def mass(v: Vector) -> float:
    return math.sqrt(max(v[3] * v[3] - v[0] * v[0] - v[1] * v[1] - v[2] * v[2], 0.0))


@compiled
def q1(bins: Array, met: Array) -> None:
    for x in met[0]:
        fill(bins[0], np.float64(x), 0.0, 200.0)


@compiled
def q2(bins: Array, jet: Array) -> None:
    for x in jet[1]:
        fill(bins[0], np.float64(x), 15.0, 60.0)


@compiled
def q3(bins: Array, jet: Array) -> None:
    for i in range(len(jet[1])):
        if abs(jet[2][i]) < 1:
            fill(bins[0], np.float64(jet[1][i]), 15.0, 60.0)


@compiled
def q4(bins: Array, met: Array, jet: Array) -> None:
    for event in range(len(met[0])):
        hard = 0
        for i in range(jet[0][event], jet[0][event + 1]):
            hard += jet[1][i] > 40
        if hard >= 2:
            fill(bins[0], np.float64(met[0][event]), 0.0, 200.0)


@compiled
def q5(bins: Array, met: Array, muon: Array) -> None:
    for event in range(len(met[0])):
        found, end = False, muon[0][event + 1]
        for i in range(muon[0][event], end):
            for j in range(i + 1, end):
                if not found and muon[5][i] != muon[5][j]:
                    found = 60 < mass(add(p4(muon, i), p4(muon, j))) < 120
        if found:
            fill(bins[0], np.float64(met[0][event]), 0.0, 200.0)


@compiled
def q6(bins: Array, jet: Array) -> None:
    v = [(0.0, 0.0, 0.0, 0.0)] * np.diff(jet[0]).max()
    for event in range(len(jet[0]) - 1):
        first = jet[0][event]
        n = jet[0][event + 1] - first
        if n < 3:
            continue
        for i in range(n):
            v[i] = p4(jet, first + i)
        closest, a, b, c = np.inf, 0, 1, 2
        for i in range(n):
            for j in range(i + 1, n):
                pair = add(v[i], v[j])
                for k in range(j + 1, n):
                    distance = abs(mass(add(pair, v[k])) - 172.5)
                    if distance < closest:
                        closest, a, b, c = distance, i, j, k
        x, y, _, _ = add(add(v[a], v[b]), v[c])
        fill(bins[0], math.sqrt(x * x + y * y), 15.0, 40.0)
        tag = max(jet[5][first + a], jet[5][first + b], jet[5][first + c])
        fill(bins[1], np.float64(tag), 0.0, 1.0)


@compiled
def near_lepton(eta: float, phi: float, lepton: Array, event: int) -> bool:
    for i in range(lepton[0][event], lepton[0][event + 1]):
        if lepton[1][i] > 10:
            along, around = eta - lepton[2][i], abs(phi - lepton[3][i])
            if around > math.pi:
                around = 2 * math.pi - around
            if along * along + around * around < 0.4 * 0.4:
                return True
    return False


@compiled
def q7(bins: Array, jet: Array, muon: Array, electron: Array) -> None:
    for event in range(len(jet[0]) - 1):
        total = 0.0
        for i in range(jet[0][event], jet[0][event + 1]):
            eta, phi = np.float64(jet[2][i]), np.float64(jet[3][i])
            if jet[1][i] > 30 and not (
                near_lepton(eta, phi, muon, event) or near_lepton(eta, phi, electron, event)
            ):
                total += jet[1][i]
        fill(bins[0], total, 15.0, 200.0)


@compiled
def q8(bins: Array, met: Array, muon: Array, electron: Array) -> None:
    most = np.diff(muon[0] + electron[0]).max()
    v, others = [(0.0, 0.0, 0.0, 0.0)] * most, [(0.0, 0.0, 0, 0)] * most
    for event in range(len(met[0])):
        if muon[0][event + 1] - muon[0][event] + electron[0][event + 1] - electron[0][event] < 3:
            continue
        n = 0
        for flavour, c in enumerate((muon, electron)):
            for i in range(c[0][event], c[0][event + 1]):
                v[n] = p4(c, i)
                others[n] = (
                    np.float64(c[1][i]),
                    np.float64(c[3][i]),
                    int(np.int64(c[5][i])),
                    flavour,
                )
                n += 1
        closest, a, b = np.inf, -1, -1
        for i in range(n):
            for j in range(i + 1, n):
                if others[i][3] == others[j][3] and others[i][2] != others[j][2]:
                    distance = abs(mass(add(v[i], v[j])) - 91.2)
                    if distance < closest:
                        closest, a, b = distance, i, j
        if a < 0:
            continue
        pt, phi = -np.inf, 0.0
        for i in range(n):
            if i != a and i != b and others[i][0] > pt:
                pt, phi = others[i][0], others[i][1]
        mt = math.sqrt(2 * pt * met[0][event] * (1 - math.cos(phi - met[1][event])))
        fill(bins[0], mt, 0.0, 200.0)


LEPTON = "pt eta phi mass charge"
QUERIES: dict[str, tuple[Callable[..., None], dict[str, str]]] = {
    "q1": (q1, {"MET": "pt"}),
    "q2": (q2, {"Jet": "pt"}),
    "q3": (q3, {"Jet": "pt eta"}),
    "q4": (q4, {"MET": "pt", "Jet": "pt"}),
    "q5": (q5, {"MET": "pt", "Muon": LEPTON}),
    "q6": (q6, {"Jet": "pt eta phi mass btagDeepFlavB"}),
    "q7": (q7, {"Jet": "pt eta phi", "Muon": "pt eta phi", "Electron": "pt eta phi"}),
    "q8": (q8, {"MET": "pt phi", "Muon": LEPTON, "Electron": LEPTON}),
}


def collection(chunk: dict[str, Any], names: list[str]) -> Array:
    layouts = [chunk[name].layout for name in names]
    if layouts[0].is_numpy:
        return tuple(layout.data for layout in layouts)
    return (layouts[0].offsets.data, *(layout.content.data for layout in layouts))


def run(query: str, path: str, entries: int | None = None) -> tuple[float, dict[str, list[int]]]:
    """The seconds that the event loop took, and the bins of each histogram."""
    loop, fields = QUERIES[query]
    groups = [[f"{group}_{field}" for field in names.split()] for group, names in fields.items()]
    bins = np.zeros((2, 102), np.int64)
    with uproot.open(path, handler=uproot.MemmapSource, array_cache=None) as file:
        tree = file["Events"]
        start = time.perf_counter()
        for chunk in tree.iterate(
            filter_name=sum(groups, []), step_size=200_000, entry_stop=entries, how=dict
        ):
            loop(bins, *(collection(chunk, names) for names in groups))
        seconds = time.perf_counter() - start
    histograms = ["q6_pt", "q6_btag"] if query == "q6" else [query]
    return seconds, dict(zip(histograms, bins.tolist(), strict=False))
