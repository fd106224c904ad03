"""The corpora: for each its target, its seeds and the parser that it is meant to reach."""

import gzip
import re
from pathlib import Path
from typing import NamedTuple

from . import seeds


class Corpus(NamedTuple):
    target: str  # in targets/
    make_seeds: seeds.Maker
    sources: str  # patterns under src/. They give the dictionary, and the coverage that is shown.
    longest: int  # input, in bytes
    words: str = ""  # for the dictionary, beside those that the sources spell out
    depth: int = 5  # the most mutations that are piled on one input


JSON_WORDS = '"nan" "inf" null true [] {} \\u00e9 \\ud800 1e308 1e-320 "18446744073709551615"'
TREE = " ".join(
    f"format/root/{name}"
    for name in "basket columns file object packed streamed streamers tree types".split()
)
TEXT = "format/csv/*"
CORPORA = {
    "kernel": Corpus("kernel", seeds.kernels, "front/c/* opt/* lower/*", 8000, depth=1),
    "formula": Corpus("formula", seeds.formulas, "front/formula/*", 200, "pt[ m[ v[ :"),
    "ttree": Corpus("events", seeds.ttrees, TREE + " format/root/values format/nest", 48000),
    "rntuple": Corpus(
        "events",
        seeds.files("tests/fuzz/seeds/rntuple/*"),
        "format/root/e[ln]* format/root/fields format/root/ntuple format/root/page*",
        12000,
    ),
    "codec": Corpus("codec", seeds.streams, "codec/code/*", 4000, depth=2),
    "histogram": Corpus(
        "table", seeds.files("tests/fuzz/seeds/histogram/*"), "format/root/histogram", 24000
    ),
    "npy": Corpus(
        "events", seeds.arrays, "format/npy/header format/npy/read", 1000, "'<f8' '|V3' ,(2,) ,0"
    ),
    "npz": Corpus("events", seeds.archives, "format/npy/npz format/npy/zip", 2000),
    "csv": Corpus("events", seeds.texts, TEXT, 600),
    "cell": Corpus("cell", seeds.cells, "format/csv/cell", 60, "\u2212 \u00a0 \u2019 000 e-"),
    "list": Corpus("list", seeds.lists, "source/expand", 100),
    "samples": Corpus("samples", seeds.samples, "source/samples source/scale", 600, JSON_WORDS),
    "http": Corpus("http", seeds.replies, "io/http_reply", 400),
    "json": Corpus("json", seeds.jsons, "base/json_read", 200, JSON_WORDS),
    "grid": Corpus("table", seeds.grids, "source/grid* */*sheet", 400, "inf nan 1e308"),
    "mask": Corpus("table", seeds.masks, "source/mask", 200, JSON_WORDS),
    "result": Corpus(
        "result",
        seeds.results,
        "result/read* result/planes base/json_read",
        16000,
        JSON_WORDS,
        depth=2,
    ),
    "checkpoint": Corpus(
        "checkpoint", seeds.checkpoints, "*/checkpoint", 16000, JSON_WORDS, depth=2
    ),
    "integration": Corpus(
        "integration",
        seeds.integrations,
        "integrate/state api/integrate result/integration",
        80000,
        JSON_WORDS,
        depth=2,
    ),
    "wire": Corpus("wire", seeds.patches, "result/wire", 60),
    "schedule": Corpus("schedule", seeds.schedules, "schedule/schedule", 200),
    "setting": Corpus("setting", seeds.settings, "data/number", 100, "## # __VA_ARGS__ ..."),
    "draft": Corpus("draft", seeds.drafts, "format/npy/write format/root/write_cluster", 400),
    "correction": Corpus(
        "import",
        seeds.corrections,
        "front/import/correction* front/import/tformula",
        6000,
        JSON_WORDS + " Infinity NaN",
        depth=2,
    ),
    "xgboost": Corpus(
        "import",
        seeds.boosters,
        "front/import/xgboost front/import/ubjson front/import/forest",
        2000,
        JSON_WORDS,
        depth=2,
    ),
    "onnx": Corpus(
        "import",
        seeds.files("tests/fuzz/seeds/onnx/*"),
        "front/import/onnx* front/import/model*",
        4000,
        depth=2,
    ),
    "profile": Corpus(
        "profile",
        seeds.files("tests/fixtures/profiles/*.json"),
        "cost/probe/profile_json",
        2000,
        JSON_WORDS,
    ),
}


def sources(corpus: Corpus) -> list[Path]:
    found = [sorted(seeds.ROOT.glob(f"src/{pattern}.[ch]")) for pattern in corpus.sources.split()]
    assert all(found), corpus.sources
    return [path for paths in found for path in paths]


def dictionary(corpus: Corpus) -> str:
    """The short strings in the parser's source, and the numbers at which types end."""
    text = "".join(path.read_text() for path in sources(corpus))
    text = re.sub(r"^#include.*", "", text, flags=re.M)
    strings = re.findall(r"""'(?:[^'\\\n]|\\.)+'|//.*|"((?:[^"\\\n]|\\.)*)\"""", text)
    words = {word.encode() for word in strings if re.fullmatch(r"[^ %\\]{1,32}", word)}
    words |= {word.encode() for word in corpus.words.split()}
    for bits in (7, 8, 16, 31, 32, 63, 64):
        words |= {b"%d" % (2**bits - 1), b"%d" % 2**bits}
    words |= {b"\xff" * 4, b"\xff" * 8, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x80\0\0\0"}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in w) + '"\n' for w in sorted(words))


def write_seeds(corpus: Corpus, warpfold: Path, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, seed in enumerate(corpus.make_seeds(warpfold)):
        data = seed.encode() if isinstance(seed, str) else seed
        assert len(data) <= corpus.longest, f"seed {number} would be cut: {len(data)} bytes"
        paths.append(folder / f"seed-{number}")
        paths[-1].write_bytes(data)
    return paths


def write_findings(name: str, folder: Path) -> list[Path]:
    """Copies out the inputs that once broke a target. The large ones are kept gzipped."""
    paths = []
    for kept in sorted((seeds.FOLDER / "findings" / name).glob("*")):
        data = kept.read_bytes()
        paths.append(folder / kept.name.removesuffix(".gz"))
        paths[-1].write_bytes(gzip.decompress(data) if kept.suffix == ".gz" else data)
    return paths
