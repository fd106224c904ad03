"""The cross section of drell_yan.wf by other means: helicity amplitudes, the angle in closed form,
and Gauss-Legendre rules in mass and rapidity."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
SQRT_S, MIN_PT, MAX_ETA = 13000, 25, 2.4
Z_MASS, Z_WIDTH, SIN2_W, ALPHA = 91.1876, 2.4952, 0.2312, 1 / 128
PB_GEV2 = 3.893793721e8


def rule(low: float, high: float, points: int = 24) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def densities(x: Array) -> dict[str, tuple[Array, Array]]:
    """Of each quark and its antiquark."""
    anti_down = 0.1939875 * x**-1.1 * (1 - x) ** 6
    anti_up = (1 - x) * anti_down
    strange = 0.2 * (anti_up + anti_down)
    return {
        "up": (5.1072 * x**-0.2 * (1 - x) ** 3 + anti_up, anti_up),
        "down": (3.06432 * x**-0.2 * (1 - x) ** 4 + anti_down, anti_down),
        "strange": (strange, strange),
    }


def squared_amplitudes(charge: float, isospin: float, s: float) -> float:
    """Summed over the four helicities, in units of the photon's for unit charges."""
    z = s / (s - Z_MASS**2 + 1j * Z_MASS * Z_WIDTH) / (SIN2_W * (1 - SIN2_W))
    quarks, muons = (isospin - charge * SIN2_W, -charge * SIN2_W), (SIN2_W - 0.5, SIN2_W)
    return sum(abs(-charge + quark * muon * z) ** 2 for quark in quarks for muon in muons)


def by_mass(m: float) -> float:
    """d sigma / d m. The cuts leave |cos(theta)| below a bound, so only the even term stays."""
    by_pt = np.sqrt(1 - (2 * MIN_PT / m) ** 2)
    kink, total = MAX_ETA - np.arctanh(by_pt), 0.0
    for y, weights in rule(0, kink), rule(kink, MAX_ETA):
        bound = np.minimum(by_pt, np.tanh(MAX_ETA - y))
        a, b = densities(m / SQRT_S * np.exp(y)), densities(m / SQRT_S * np.exp(-y))
        for name, (charge, isospin) in {
            "up": (2 / 3, 0.5),
            "down": (-1 / 3, -0.5),
            "strange": (-1 / 3, -0.5),
        }.items():
            pairs = a[name][0] * b[name][1] + a[name][1] * b[name][0]
            angles = 2 * (bound + bound**3 / 3)
            total += (
                2 * (weights * pairs * angles).sum() * squared_amplitudes(charge, isospin, m * m)
            )
    return float(PB_GEV2 * np.pi * ALPHA**2 / (24 * m * m) * 2 * m / SQRT_S**2 * total)


def spectrum(edges: Array) -> Array:
    """The cross section in each bin of the mass, in pb. Bins must be no wider than the Z."""
    rules = (rule(low, high, 12) for low, high in zip(edges[:-1], edges[1:], strict=True))
    return np.array([weights @ [by_mass(m) for m in masses] for masses, weights in rules])


if __name__ == "__main__":
    print(f"{spectrum(np.linspace(60, 120, 31)).sum():.7f} pb")
