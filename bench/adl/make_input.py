"""Makes a large file for the ADL queries out of a small NanoAOD sample. Needs uproot and awkward.

    make_input.py SAMPLE OUT zlib|zstd|lz4|lzma|rntuple [EVENTS [BASKET_EVENTS [SEED]]]

Events are drawn at random, turned about the beam and smeared a little. Each column keeps the
sample's number of mantissa bits, so that the file compresses as real data do. An RNTuple is
packed with zstd, and has a cluster where a tree has a basket.
"""

import os
import sys
from typing import Any

import awkward as ak
import numpy as np
import uproot

CODECS = {
    "zlib": uproot.ZLIB(1),
    "zstd": uproot.ZSTD(5),
    "lz4": uproot.LZ4(4),
    "lzma": uproot.LZMA(9),
    "rntuple": uproot.ZSTD(5),
}
MOMENTUM = ["pt", "eta", "phi", "mass"]
COLLECTIONS = {
    "Jet": [*MOMENTUM, "btagDeepFlavB"],
    "Muon": [*MOMENTUM, "charge"],
    "Electron": [*MOMENTUM, "charge"],
}


def smeared(name: str, values: Any, angles: Any, random: np.random.Generator) -> Any:
    if name.endswith("charge") or name == "Muon_mass":
        return values
    if name.endswith("phi"):
        moved = np.remainder(values + angles, 2 * np.pi) - np.pi
    elif name.endswith("eta"):
        moved = random.normal(values, 0.02)
    else:
        moved = values * random.normal(1, 0.03, len(values))
    used = np.bitwise_or.reduce(values.view(np.uint32))
    kept = used | (~used + np.uint32(1))  # the lowest bit in use, and all above it
    return (moved.astype(np.float32).view(np.uint32) & kept).view(np.float32)


def basket(sample: Any, size: int, random: np.random.Generator) -> dict[str, Any]:
    events = sample[random.integers(len(sample), size=size)]
    angles = random.uniform(0, 2 * np.pi, size)

    def column(name: str, counts: Any) -> Any:
        values = ak.to_numpy(ak.ravel(events[name]))
        return smeared(name, values, np.repeat(angles, counts), random)

    columns = {name: column(name, 1) for name in ("MET_pt", "MET_phi")}
    for group, fields in COLLECTIONS.items():
        counts = ak.to_numpy(ak.num(events[f"{group}_pt"]))
        items = ak.zip({field: column(f"{group}_{field}", counts) for field in fields})
        columns[group] = ak.unflatten(items, counts)
    return columns


def unzipped(columns: dict[str, Any]) -> dict[str, Any]:
    """The names that a tree gives the members of a collection."""
    lists = {f"{g}_{field}": columns[g][field] for g in COLLECTIONS for field in COLLECTIONS[g]}
    return {name: v for name, v in columns.items() if name not in COLLECTIONS} | lists


def main() -> None:
    source, out, codec, *rest = sys.argv[1:]
    lists = [f"{group}_{field}" for group, fields in COLLECTIONS.items() for field in fields]
    sample = uproot.open(source)["Events"].arrays(["MET_pt", "MET_phi", *lists])
    random = np.random.default_rng(int(rest[2]) if rest[2:] else 1)
    events = int(float(rest[0])) if rest else 2_000_000
    size = int(rest[1]) if rest[1:] else 10_000
    with uproot.recreate(f"{out}.part", compression=CODECS[codec]) as file:
        shaped = unzipped if codec == "rntuple" else dict
        first = shaped(basket(sample, size, random))
        types = {name: ak.type(values).content for name, values in first.items()}
        tree = (file.mkrntuple if codec == "rntuple" else file.mktree)("Events", types)
        for _ in range(0, events, size):
            tree.extend(shaped(basket(sample, size, random)))
    os.replace(f"{out}.part", out)


if __name__ == "__main__":
    main()
