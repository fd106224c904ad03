"""Makes the inputs that each fuzzer starts from. Its target must accept every one."""

import base64
import gzip
import io
import json
import lzma
import math
import re
import runpy
import struct
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cramjam
import imports
import numpy as np

FOLDER = Path(__file__).parent
ROOT = FOLDER.parent.parent
FIXTURES = ROOT / "tests" / "fixtures"

Seeds = Iterator[str | bytes]
Maker = Callable[[Path], Seeds]  # takes the warpfold binary

CPU_SCHEDULES = ["lanes=1", "lanes=16,isa=avx2,refill=half", "isa=portable,sort=on,flatten=on"]
GPU_SCHEDULES = [
    "block=64,events=4,unroll=2,combine=shuffle,finish=last,bins=block,replicas=4",
    "layout=tiles,refill=quarter,window=integer,order=contiguous,bins=tiled",
]


def files(*patterns: str) -> Maker:
    def read(_: Path) -> Seeds:
        for pattern in patterns:
            paths = sorted(ROOT.glob(pattern))
            assert paths, pattern
            yield from (path.read_bytes() for path in paths)

    return read


def kernels(warpfold: Path) -> Seeds:
    devices = ["cpu", "cuda", "opencl"]
    devices += [f"cpu {schedule}" for schedule in CPU_SCHEDULES]
    devices += [f"cuda {GPU_SCHEDULES[0]}", f"opencl {GPU_SCHEDULES[1]}"]
    texts = files(
        "examples/*.wf",
        "examples/adl/q[2-8].wf",
        "examples/z/analysis.wf",
        "bench/kernels/bottlenecks/*.wf",
        "tests/language/*.wf",
        "tests/fuzz/every_output.wf",
        "tests/fuzz/seeds/kernel/*.wf",
    )
    for i, text in enumerate(texts(warpfold)):
        assert isinstance(text, bytes)
        code = re.sub(rb"(?m)(^| +)//.*", b"", text)  # a changed comment changes nothing
        yield f"//{devices[i % len(devices)]}\n".encode() + code


def formulas(_: Path) -> Seeds:
    yield from ["x", "event", "E [GeV]", "-x^2 + 2**y % 3 - 1e-3/0x10", '`E [GeV]` * "int"']
    yield "pt\nfabs(a::b) < 1 && !ok || n >= 2\ny * 0.5\n10,15,60"
    yield "pt\nok\n\n\nevent:floor(x / 2):n > 1"
    yield "x:pt[n - 1]\n\n\n3,4"
    yield "v[]:m[][1]:pt[jet.index]\n\n\n2,0,1,2,0,1,2,-1,1"
    yield "n\nevent == 9007199254740993 ? 0 : (n << 2 | 1) & 7 >> 1\n"
    yield "Sum$(pt > 40) + Min$(m) + MaxIf$(pt, a::b != 0) + Length$(v) + len(pt)"
    yield "Alt$(pt[1], Iteration$ + Entry$)\ntrue\n\n5"
    yield "TMath::Max(sq(x), std::pow(pi, inf)) + int(abs(n)) + delta_phi(x, y)"


def ttrees(warpfold: Path) -> Seeds:
    yield from files("tests/fuzz/seeds/ttree/*")(warpfold)
    make_file = runpy.run_path(str(FIXTURES / "make_versions.py"))["make_file"]
    yield from (make_file([version], compressed=False) for version in (4, 6, 9, 13, 15))
    yield make_file([12])
    yield from files("tests/fixtures/shapes-*.root")(warpfold)
    yield from files("tests/fixtures/friends-*.root")(warpfold)


def saved(array: Any, version: tuple[int, int] | None = None) -> bytes:
    out = io.BytesIO()
    np.lib.format.write_array(out, np.asanyarray(array), version)
    return out.getvalue()


def arrays(warpfold: Path) -> Seeds:
    yield from files("tests/fixtures/*.npy")(warpfold)
    yield from (saved(np.arange(9).astype(dtype)) for dtype in ("?", ">u8", "<f2", ">c8", "i1"))
    yield saved(2.5, (2, 0))
    yield saved(np.ones(2, [(("title", "\\η\x01"), "<i4"), ("a", [("b", "u1")], 2)]), (3, 0))
    yield gzip.compress(saved(np.ones((2, 2))), mtime=0)


def archives(_: Path) -> Seeds:
    members = {
        "x": np.arange(3.0),
        "list": np.arange(5, dtype="f4"),
        "list.offsets": [0, 2, 2, 5],
        "rec": np.ones(3, [("a", ">i2"), ("b", "?")]),
    }
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            for name, array in members.items():
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), saved(array), method)
        yield out.getvalue()

    # Small archives never get the 64-bit records from zipfile.
    data, full = saved([1, 2]), 0xFFFFFFFF
    sizes = struct.pack("<IIIHH", zipfile.crc32(data), full, full, 5, 28)
    extra = b"x.npy" + struct.pack("<HHQQQ", 1, 24, len(data), len(data), 0)
    member = b"PK\3\4" + bytes(10) + sizes + extra + data
    entry = b"PK\1\2" + bytes(12) + sizes + bytes(10) + struct.pack("<I", full) + extra
    end = b"PK\6\6" + struct.pack("<Q12x4Q", 44, 1, 1, len(entry), len(member))
    locator = b"PK\6\7" + struct.pack("<IQI", 0, len(member + entry), 1)
    yield member + entry + end + locator + b"PK\5\6" + b"\xff" * 16 + bytes(2)


def texts(_: Path) -> Seeds:
    plain = "n,pt,w\n1,20.5,-0.1\n2,1234.5,1e-3\n-3,nan,7\n"
    yield from [plain, "\ufeff" + plain.replace("\n", "\r\n"), plain.encode("utf-16")]
    yield gzip.compress(plain.encode(), mtime=0)
    yield "A title\n\nn;PT [GeV];ok\n-;GeV;-\n1;1.234,5;yes\n\n2;\u22121,5;no\n"
    yield "# x y\n1 2.5D-3\n% note\n3   -.5\n4 inf\n"
    yield plain.replace("\n", "\r")
    yield 'name\t"a ""b""\nc"\tlist\n"x\ty"\t"1,234.5"\t[1, 2.5]\nµ\t1\t[]\n'.encode("latin-1")
    yield "p[0]|p[1]|q\n1|2|1'234\np[0]|p[1]|q\n3|4|18446744073709551615\n"
    yield "1,2,3\n4,5,6\n"
    yield "x,y\n" + "".join(f"{i},{i / 8}\n" for i in range(40))


def grids(_: Path) -> Seeds:
    yield "r_low,r_high,z_lo,z_hi,sf\n0,1,20,30,0.9\n0,1,30,inf,1\n1,2,20,inf,1.1\n"
    yield '"[0, 1.2)",20-30,0.98\n"[0, 1.2)",30 to 50,0.99\n'
    yield "bin;value\n(0, 1];2\n(1, 3];4\n"
    yield ",20..30,30:50\n0-1.2,0.98,0.99\n1.2-2,1,1\n"
    yield "PT,PT LOW,PT HIGH,value\n1,0,2,5\n3,2,4,6\n"
    yield "r/z,0,1\n0,1,2\n5,3,4\n"
    yield "z,r,Bz,Br\n" + "".join(f"{z},{r},2,0.1\n" for r in (0, 0.3, 0.6) for z in (-1, 1))
    yield "2 2 2\n" + "".join(f"{i >> 2} {i >> 1 & 1} {i & 1} 0 0 {i}\n" for i in range(8))
    yield from ["1\n2\n", "a,b\n1,2\n", saved(np.ones((2, 2), "f4"))]
    yield "name,at_g[0].im,A [m],at.g_0_re\nx,1,2,3\n"
    yield saved(np.ones(2, [("a", "i8"), ("at", [("g", "c8", (1,))])]))


def masks(_: Path) -> Seeds:
    yield '{"273158": [[1, 1283]], "273302": [[125, 459], [1, 120], [100, 124]], "7": []}'
    yield '\ufeff{\r\n"1": [[4294967295, 4294967295]]\r\n}'


def outputs(warpfold: Path, *commands: str) -> list[str]:
    """Runs the commands in one folder, and returns each .json that they leave."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "k.wf").write_bytes((FOLDER / "every_output.wf").read_bytes())
        (folder / "i.wf").write_bytes((FOLDER / "seeds" / "kernel" / "sampled.wf").read_bytes())
        (folder / "d.wf").write_bytes((FOLDER / "seeds" / "kernel" / "derivatives.wf").read_bytes())
        (folder / "a.csv").write_text("x,w\n1,2\n3,4\n0.5,-1\n")
        (folder / "s.wf").write_text(
            'input double x; output histogram h(regular(1, 0, 4), category("nominal", "up"));'
            "void event(void) { fill(h, x, x > 2); }"
        )
        (folder / "samples.txt").write_text('{"scale": 2, "top": "a.csv", "data": "a.csv"}')
        for command in commands:
            device = [] if command.startswith("add") else ["--device", "reference"]
            words = [str(warpfold), *command.split(), *device]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return [path.read_text() for path in sorted(folder.glob("*.json"))]


def packed(text: str) -> str:
    """The same result, with its counts and finite sums in the form that large outputs have."""

    def array(code: str, values: list[int]) -> str:
        return base64.b64encode(struct.pack(f"<{len(values)}{code}", *values)).decode()

    def digit(exact: str, plane: int) -> int:
        digits, exponent = exact.split("p")
        units = int(digits, 16) << (int(exponent) + 1074)
        return (
            units + sum(1 << (32 * k + 31) for k in range(plane + 1)) >> 32 * plane
        ) % 2**32 - 2**31

    result = json.loads(text)
    for state in result["state"]:
        cells = range(math.prod(axis["bins"] + 2 for axis in state.get("axes", [])))
        for key in state.keys() & {"w", "ww", "x", "xx"}:
            sums = dict(state[key])
            planes = [[digit(sums.get(i, "0x0p0"), k) for i in cells] for k in range(68)]
            filled = [[32 * k - 1074, array("i", p)] for k, p in enumerate(planes) if any(p)]
            state[key] = {"planes": filled}
        if "fills" in state:
            state["fills"] = {"words": array("Q", [dict(state["fills"]).get(i, 0) for i in cells])}
    return json.dumps(result, separators=(",", ":"))


def results(warpfold: Path) -> Seeds:
    made = outputs(
        warpfold,
        "run k.wf -n 4 --shard 0/2 -o shard.json",
        "run d.wf -n 2 --grad a --hessian -o derivatives.json",
        "stats x a.csv --median -o stats.json",
        "hist x a.csv --weight w --bins 2,0,4 --shard 1/3 -o hist.json",
        "hist x:w:x a.csv --bins 1,1,1 -o cube.json",
        "add stats.json:2 -o scaled.json",
        "run s.wf --samples samples.txt --shard 0/2 -o samples.json",
        "integrate i.wf -n 2048 --unweight 2 --rows events=e.csv -o integral.json",
    )
    yield from (json.dumps(json.loads(text), separators=(",", ":")) for text in made)
    yield from map(
        packed,
        outputs(
            warpfold,
            "hist x a.csv --weight w --bins 2,0,4 -o hist.json",
            "stats x a.csv -o stats.json",
        ),
    )
    yield from files("tests/unit/result_format_1.json")(warpfold)


def checkpoints(warpfold: Path) -> Seeds:
    yield from outputs(warpfold, "run k.wf -n 4 --checkpoint whole.json")


def integrations(warpfold: Path) -> Seeds:
    words = "--sampler vegas --rtol 1e-3 -n 4096"  # as in the target
    yield from outputs(warpfold, f"integrate i.wf {words} --checkpoint whole.json")


def patches(_: Path) -> Seeds:
    yield from [b"", b"\0\0R"]


def schedules(_: Path) -> Seeds:
    yield from ["default,", *CPU_SCHEDULES, *GPU_SCHEDULES]


def settings(_: Path) -> Seeds:
    yield from ["1000", "1.5e9", "2^30", "0xff", "-128", "true", "0x1p-149", "-inf", "1, nan"]
    yield from ["1e-3 - 2 * I", "[(1+2j), -i]"]
    yield from ["F(a,b)=a##0+b", "F(...)=(__VA_ARGS__)", "F=fmax"]
    yield from ["[[1, 2]]", "decimal=comma,header=2,data=4", "separator=tab,blanks=missing"]


def drafts(_: Path) -> Seeds:
    """One row of every_output.wf: as a batch for .npz, and as a cluster for ROOT."""
    yield struct.pack("<5Qh2fi2d", 1, 2, 8, 4, 16, 7, 0.5, -0.5, 2, 0.5, 7) * 2
    yield (struct.pack(">14i", -56, 1, *[2, 2, 0] * 4) + bytes(8)) * 2


def cells(_: Path) -> Seeds:
    yield from ["-128", "0.00012345678901234567", "16777217.0e-3", "1,234,567.5", "1 234", "yes"]
    yield from ["9223372036854775807", "3.4028235e38", "\u22121.5D+3", "-inf"]


def lists(_: Path) -> Seeds:
    yield "\ufeff# two arrays\r\n x.npy \r\n'y.npy'\n\nshapes-[lz]*.root"


def samples(_: Path) -> Seeds:
    scale = "-(xsec + 1.5e3) * lumi / sum(Runs.genEventSumw) - sum(w)"
    coffea = {"files": {"a.root": "Events"}, "metadata": {"xsec": 1, "isMC": True}, "scale": scale}
    yield json.dumps({"lumi": 2, "top": coffea, "data": ["d.root"]})
    nominal = {"nevts_total": 2, "files": [{"path": "a.root", "nevts": 2}]}
    yield json.dumps({"w": {"params": {"p": [1, 2]}, "nominal": nominal, "up": nominal}})


def replies(_: Path) -> Seeds:
    yield "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nabcd"
    yield 'HTTP/2 206\r\nETag: "a"\r\nContent-Range: bytes 0-3/30\r\n\r\nabcd'
    parts = (f"\r\n--b\r\nContent-Range: bytes {at}-{at + 1}/30\r\n\r\nxy" for at in (20, 10))
    head = "HTTP/1.1 206 OK\r\nContent-Type: multipart/byteranges; boundary=b\r\n\r\n"
    yield head + "".join(parts) + "\r\n--b--\r\n"


def jsons(_: Path) -> Seeds:
    yield '{"a": [1, -2.5e-3, true, null, {}], "b\\n": {"c": "\\u00e9\\ud83d\\ude00", "": []}}'


def streams(_: Path) -> Seeds:
    random = np.random.default_rng(1)
    offsets = np.cumsum(random.poisson(3, 300) * 4).astype(">u4").tobytes()
    skewed = random.geometric(0.2, 1500).astype(np.uint8).tobytes()
    for plain in (offsets, skewed, skewed[:90], bytes(3000), random.bytes(200) + offsets[:400]):
        packed = [
            (0, zlib.compress(plain, 1)),
            (1, bytes(cramjam.zstd.compress(plain, 1))),
            (1, bytes(cramjam.zstd.compress(plain, 19))),
            (2, bytes(8) + bytes(cramjam.lz4.compress_block(plain, store_size=False))),
            (3, lzma.compress(plain, check=lzma.CHECK_NONE, preset=0)),
            (3, lzma.compress(plain, check=lzma.CHECK_CRC32, preset=0)),
            (4, zlib.compress(plain, 9)[2:-4]),
            (4, zlib.compress(plain, 0)[2:-4]),
        ]
        yield from (struct.pack("<BH", codec, len(plain)) + data for codec, data in packed)


def corrections(_: Path) -> Seeds:
    rng = np.random.default_rng(1)
    texts = (imports.corrections(f=imports.random_node(rng, 1 + i % 2)) for i in range(60))
    yield from (text for text in texts if len(text) < 3000)
    steps = {"name": "f", "stack": ["a", "b"], "inputs_update": ["pt"], "input_op": "*"}
    first = imports.binning("eta", ["-inf", 0, np.inf], [1, 2], "error")
    second = imports.category("syst", {"up": imports.formula("x")})
    text = imports.corrections([{**steps, "output_op": "last"}], a=first, b=second)
    yield from (text, gzip.compress(text.encode(), mtime=0))


def ubjson(value: Any) -> bytes:
    if isinstance(value, dict):
        members = (ubjson(key)[1:] + ubjson(item) for key, item in value.items())
        return b"{" + b"".join(members) + b"}"
    if isinstance(value, str):
        return b"SU" + bytes([len(value)]) + value.encode()
    if isinstance(value, int):
        return b"I" + struct.pack(">h", value)
    if isinstance(value[0], float):
        return b"[$d#" + ubjson(len(value)) + np.array(value, ">f4").tobytes()
    return b"[" + b"".join(map(ubjson, value)) + b"]"


def boosters(_: Path) -> Seeds:
    trees = [imports.random_tree(np.random.default_rng(seed), 3, 2) for seed in range(3)]
    for classes, objective in (1, "binary:logistic"), (3, "multi:softprob"):
        document = imports.booster(trees, 3, classes, objective)
        yield from (json.dumps(document), ubjson(document))
