"""What the manual shows of the figures. Each table stands between two marks in its page:

<!-- figures: NAME -->
<!-- end -->
"""

import re
from pathlib import Path

import plot
from figures import Machines
from tables import across, cell, down, markdown

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md", ROOT / "bench" / "README.md"]
PLOT = ROOT / "docs" / "performance.svg"
MARKS = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.S)

RACE = "{speed:x} ({seconds:time} / {peer_seconds:time})|{speed:x} ({seconds:time})|{speed:x}"
RANGE = "{least:.2f} to {most:.2f}"
Rows = list[tuple[str, ...]]

# The figure, its value, the work, and the peer.
HEADLINES = [
    (
        "gpu-unpacking/zlib-10000, 16 cores, auto",
        "speed",
        "The eight ADL queries on zlib files, with a GPU",
        "its 16 cores alone",
    ),
    (
        "gpu-unpacking/lzma-10000, 16 cores, auto",
        "speed",
        "The same on LZMA files",
        "its 16 cores alone",
    ),
    ("gpu-sums/sum-double", "speed", "Sum of 2^28 doubles", "CUB's inexact sum"),
    ("gpu-python/weighted, cupy", "speed", "Weighted histogram", "CuPy"),
    ("adl-zlib/mean", "rdataframe", "The queries on zlib files, one core", "RDataFrame"),
    ("adl-zstd/mean", "rdataframe", "The same on zstd files", "RDataFrame"),
    ("gradients/dalitz, the gradient's call", "speed", "A Dalitz fit's gradient, one core", "JAX"),
    ("integrals/peak in 8 dimensions", "speed", "An integral to 10^-4, one core", "`vegas`"),
    ("cpu/ep", "speed", "NAS EP, one core", "scalar C"),
    ("propagation/propagation", "speed", "Tracks through a field map, one core", "ACTS"),
]
PLOTTED = {
    "On a GPU": [
        ("gpu-unpacking/zlib-10000, 16 cores, auto", "speed", "ADL 1 to 8, zlib", "16 cores"),
        ("gpu-unpacking/lzma-10000, 16 cores, auto", "speed", "ADL 1 to 8, LZMA", "16 cores"),
        ("gpu-codecs/zlib, 150 kB", "speed", "Inflating", "nvCOMP"),
        ("gpu-sums/sum-float", "speed", "Sum of floats", "CUB"),
        ("gpu-sums/sum-double", "speed", "Sum of doubles", "CUB"),
        ("gpu-torch/map-sum", "speed", "Sum of a formula", "torch.compile"),
        ("gpu-sums/histogram", "speed", "100 bins", "CUB"),
        ("gpu-python/weighted, cupy", "speed", "100 weighted bins", "CuPy"),
        ("gpu-sums/million-bins", "speed", "A million bins", "CUB"),
        ("gpu-torch/million-bins", "speed", "A million bins", "torch"),
        ("gpu-sums/ep", "speed", "NAS EP", "plain CUDA"),
        ("gpu-tracking/propagation", "speed", "Track propagation", "plain CUDA"),
    ],
    "On a CPU": [
        ("cpu/sum", "speed", "Sum of doubles", "SIMD and OpenMP"),
        ("python/histogram float64, numpy", "speed", "100 bins", "numpy"),
        ("python/histogram float64, boost-histogram", "speed", "100 bins", "boost-histogram"),
        ("python/weighted float64, fast-histogram", "speed", "100 weighted bins", "fast-histogram"),
        ("cpu/ep", "speed", "NAS EP", "scalar C"),
        ("propagation/propagation", "speed", "Track propagation", "ACTS"),
        ("phase-space/phase-space", "speed", "Phase space", "TGenPhaseSpace"),
    ],
    "From files, on a CPU": [
        ("adl-zlib/mean", "rdataframe", "ADL 1 to 8, zlib", "RDataFrame"),
        ("adl-zstd/mean", "rdataframe", "ADL 1 to 8, zstd", "RDataFrame"),
        ("adl-zstd/mean", "numba", "ADL 1 to 8, zstd", "uproot and numba"),
        ("dimuon/auto-cold", "speed", "A small job, start to end", "uproot and awkward"),
        ("skim/skim", "speed", "A skim", "RDataFrame"),
        ("text/pyarrow, one core", "speed", "Reading CSV", "pyarrow"),
    ],
}

# The figure, the work, and the peer.
RACES: dict[str, Rows] = {
    "gpu": [
        ("gpu-sums/sum-float", "Sum of floats", "CUB"),
        ("gpu-sums/sum-double", "Sum of doubles", "CUB"),
        ("gpu-opencl/opencl-float", "Sum of floats through OpenCL", "CUB"),
        ("gpu-opencl/opencl-double", "Sum of doubles through OpenCL", "CUB"),
        ("gpu-sums/small-float", "Sum of 2^20 floats", "CUB"),
        ("gpu-sums/small-double", "Sum of 2^20 doubles", "CUB"),
        ("gpu-sums/wide-sum", "Sum of doubles spread over 600 decades", "its own usual case"),
        ("gpu-sums/map-sum", "Sum of `expf(-x * x) * w`", "CUB"),
        ("gpu-torch/map-sum", "Sum of `expf(-x * x) * w`", "`torch.compile`"),
        ("gpu-sums/histogram", "100 bins", "CUB"),
        ("gpu-sums/weighted", "100 bins, with weights and their squares", "CUB without weights"),
        ("gpu-torch/weighted", "100 bins, with weights and their squares", "`cupy.histogram`"),
        ("gpu-sums/one-bin", "All values in one bin", "CUB"),
        ("gpu-torch/one-bin", "All values in one bin", "`torch.histc`"),
        ("gpu-sums/million-bins", "A million bins", "CUB"),
        ("gpu-torch/million-bins", "A million bins", "`torch.histc`"),
        ("gpu-sums/ep", "NAS EP, class D", "plain CUDA with its own `log`"),
        ("gpu-gluons/structs", "A six-gluon amplitude in `double complex`", "the same in structs"),
    ],
    "cpu": [
        ("cpu/ep", "NAS EP, class S, one core", "scalar C with libm, `-O3 -march=native`"),
        ("cpu/sum", "Sum of 2^28 doubles, all cores", "a plain SIMD sum under OpenMP"),
        (
            "gluons/structs",
            "A six-gluon amplitude in `double complex`, one core",
            "the same in structs",
        ),
        ("gluons/gcc", "That amplitude alone", "gcc `-O3 -march=native -fcx-limited-range`"),
        ("cpu/wide-sum", "Sum of 2^25 doubles over 600 decades, one core", "its own usual case"),
        *(
            (f"floats/{call}", f"The largest `{call}`, one core", "gcc `-ffast-math` with libmvec")
            for call in ("erff(x)", "erfcf(x)", "tanhf(x)", "cbrtf(x)")
        ),
        *(
            (f"floats/{call}", f"Sum of `{call}`, one core", "the same as products")
            for call in ("pow(x, 2)", "pow(x, 3)", "powf(x, 3)")
        ),
        ("pocl/sum-float", "Sum of 2^25 floats on PoCL", "the textbook tree in local memory"),
        ("pocl/sum-double", "Sum of 2^25 doubles on PoCL", "the textbook tree in local memory"),
    ],
    "commands": [
        *(
            (f"dimuon/{device}-{cache}", f"Dimuon on `{device}`, cache {cache}", "uproot, awkward")
            for device in ("auto", "cpu")
            for cache in ("cold", "warm")
        ),
        ("skim/skim", "A skim that keeps lists, one core", "RDataFrame's `Snapshot`"),
        ("nested/RDataFrame", "PHYSLITE's nested columns, one core", "RDataFrame"),
        ("nested/uproot", "PHYSLITE's nested columns, one core", "uproot"),
        ("agc/analysis", "The Analysis Grand Challenge with its BDT, one core", "coffea"),
        ("gpu-agc/analysis", "The same with a GPU and 16 cores", "those cores alone"),
        ("text/pyarrow, one core", "Sums of a CSV file, one core", "pyarrow"),
        ("text/pandas, one core", "Sums of a CSV file, one core", "pandas"),
        ("text/numpy.loadtxt, one core", "Sums of a CSV file, one core", "`numpy.loadtxt`"),
        ("text/pyarrow, all cores", "Sums of a CSV file, all cores", "pyarrow"),
        ("text/pandas, all cores", "Sums of a CSV file, all cores", "pandas"),
    ],
    "python": [
        *(
            (f"python/{kind} float{bits}, {peer}", f"{work} of {values}", peer)
            for bits, values in [(64, "doubles"), (32, "floats")]
            for kind, work in [("histogram", "Histogram"), ("weighted", "Weighted histogram")]
            for peer in ("numpy", "boost-histogram", "fast-histogram")
        ),
        ("python/arrays in turn, numpy.sum", "Two sums of 1,000 doubles", "`numpy.sum`"),
        ("python/start, numba", "Import and first result, cache warm", "numba"),
        ("python/whole start, numba", "The same with numpy's import", "numba"),
        ("gpu-python/sum, torch", "Sum of 1,000 floats in a torch tensor", "`sum().item()`"),
        ("gpu-python/bound, torch", "The same after `bind`", "`sum().item()`"),
        ("gpu-python/weighted, cupy", "Weighted histogram of 2^28 floats in CuPy", "CuPy"),
    ],
    "rows": [
        ("gpu-rows/map, cupy", "`expf(-x * x)` of 2^26 floats, in the GPU's memory", "CuPy"),
        ("gpu-rows/filter, cupy", "`x[x > 1]` of the same, in order", "CuPy"),
        ("gpu-rows/toy, one core", "An event of `toy.wf`, from the GPU to the host", "one core"),
        ("rows/map, numpy", "`2 * x + 1` of 4 million doubles", "numpy"),
        ("rows/map, polars", "`2 * x + 1` of 4 million doubles", "polars"),
        ("rows/filter, numpy", "`x[x > 1]` of the same", "numpy"),
        ("rows/filter, polars", "`x[x > 1]` of the same", "polars"),
        ("rows/npz, numpy", "2 million rows to `.npz`", "`numpy.savez`"),
        ("rows/npz, polars", "2 million rows to `.npz`", "polars"),
        ("rows/csv, polars", "2 million rows to CSV", "polars"),
    ],
    "imports": [
        ("imports/correction-btag", "A b-tag scale factor", "correctionlib"),
        ("imports/correction-muon", "A muon scale factor", "correctionlib"),
        ("imports/correction-jet-scale", "A compound jet energy correction", "correctionlib"),
        ("imports/correction-jet-uncertainty", "Its uncertainty", "correctionlib"),
        ("imports/correction-load-cold", "Loading the 18 MB b-tag file", "correctionlib"),
        ("imports/correction-load-warm", "The same from the cache", "correctionlib"),
        ("imports/model-trees", "251 boosted trees", "XGBoost"),
        ("imports/model-network", "A 16-64-64-1 network", "onnxruntime"),
    ],
    "bins": [
        ("bins/300 histograms", "Jets into 300 weighted histograms, each behind a cut", "numba"),
        ("bins/100 weights", "100 weights for each event into 50 bins", "numba"),
        *(
            (f"bins/{shape}", work, "boost-histogram")
            for shape, work in [
                ("weighted 100^2", "100² weighted bins"),
                ("weighted 20^4", "20⁴ weighted bins"),
                ("weighted 100^3", "100³ weighted bins"),
                ("wide weights 100^2", "100² bins, with weights e^(5z) for a normal z"),
                ("counts 1000^2", "1000² counts"),
                ("profile 300^2", "A profile of 300² bins"),
            ]
        ),
        *((f"bins/sums 10^{k}", f"Sums into 10^{k} bins", "`numpy.bincount`") for k in (5, 6, 7)),
        ("bins/constant bins", "8 sums in bins that are constants", "8 sums without axes"),
        ("bins/counter bins", "8 sums in the bins of a loop's counter", "8 sums without axes"),
        ("bins/result, pickled", "Pickling 500² weighted bins, and back", "boost-histogram"),
        ("bins/result, scaled", "Scaling them", "boost-histogram"),
        ("bins/result, added", "Adding two such results", "boost-histogram"),
        ("merge/merge", "`warpfold merge` of eight, start to end on all cores", "`hadd`"),
        ("gpu-bins/sums 10^6", "Sums into 10^6 bins on the GPU", "deterministic `index_add_`"),
        ("gpu-bins/weighted 200^2", "200² weighted bins on the GPU", "`torch.bincount` twice"),
        ("gpu-bins/constant bins", "8 sums in constant bins on the GPU", "8 sums without axes"),
    ],
    **{
        table: [
            (f"{table}/cumsum", "`cumsum`", peer),
            *((f"{table}/sum, rows of {n}", f"Sums of rows of {n}", peer) for n in (4, 64, 4096)),
            (f"{table}/sum, 4 rows", "Sums of 4 rows", peer),
            *((f"{table}/sum, {n} columns", f"Sums of {n} columns", peer) for n in (4, 64, 4096)),
            (f"{table}/sum, columns of 4", "Sums of columns of 4", peer),
            (f"{table}/median", "The median", middle),
        ]
        for table, peer, middle in [
            ("along", "numpy", "`numpy.partition`"),
            ("gpu-along", "torch", "torch"),
        ]
    },
    "keys": [
        *((f"keys/sums 10^{k}", f"Sums by 10^{k} keys", "DuckDB or polars") for k in range(3, 8)),
        ("keys/top", "The largest 100", "`numpy.partition`"),
        *(
            (
                f"gpu-keys/sums 10^{k}",
                f"Sums by 10^{k} keys on the GPU",
                "deterministic `index_add_`",
            )
            for k in (3, 6)
        ),
        ("gpu-keys/top", "The largest 100 on the GPU", "`torch.topk`"),
    ],
    "lanes": [
        (
            "lanes/forest",
            "A forest of 251 trees, behind a cut and in nested loops",
            "the same with every lane busy",
        ),
        ("gpu-lanes/forest", "The same on the GPU", "the same with every thread busy"),
        *(
            (f"lanes/{shape}", f"Solving an equation {where}", "the same for every event")
            for shape, where in [
                ("cut", "for 2% of the events"),
                ("call", "behind a cut in three calls"),
                ("items", "for 3% of the items of lists"),
                ("cases", "in one of four cases"),
            ]
        ),
        ("lanes/rejection", "A draw in a rejection loop", "a draw in step"),
        ("lanes/neutrons", "Neutrons through a slab", "gcc `-O3 -march=native` with xorshift"),
        ("lanes/photons", "Photons through a slab", "gcc `-O3 -march=native` with xorshift"),
        ("lanes/sort", "An insertion sort of 100 values", "numba"),
        ("lanes/lists", "A running mean along lists of heavy-tailed length", "numba"),
        ("lanes/amplitude", "A matrix element of 160 vertices", "the same with every call inlined"),
    ],
    "tracking": [
        ("propagation/propagation", "Propagation, one core", "ACTS without its cell cache"),
        ("gpu-tracking/propagation", "Propagation on the GPU", "plain CUDA"),
        ("gpu-tracking/kalman", "Kalman filter over 10 hits, constant field, on the GPU", "none"),
        ("phase-space/phase-space", "Three-body phase space, one core", "`TGenPhaseSpace`"),
    ],
}

# The figure, its cell, and what it is.
LISTS: dict[str, Rows] = {
    "analysis": [
        *(
            (f"reading-{codec}/all", RANGE, f"Queries 1 to 5 on {codec}: time over bare unpacking")
            for codec in ("zlib", "zstd")
        ),
        ("agc/skim", "{seconds:time}", "A skim of 1,479 branches of 1,000 events, cache cold"),
        ("memory/peak", "{bytes:M} MB (query {query})", "Peak memory on two threads"),
        ("memory/peak", "{chain_bytes:M} MB", "The same at ten times the events"),
        ("scaling/q7", "{speed:x} on {cores} cores", "Query 7 on all cores, beside one"),
        ("gpu-adl/q6", "{rate:M} M events/s", "Query 6 on 6 million events in the GPU's memory"),
    ],
    "hybrid": [
        ("gpu-hybrid/ep", "{cpu:M}, {gpu:M}, {both:M}", "EP class E: CPU, GPU, both; M events/s"),
        ("gpu-hybrid/ep", "{of_sum:.2%}", "Both, of the sum of the two"),
        ("gpu-hybrid/throttled", "{cpu:M}, {gpu:M}, {both:M}", "EP with the GPU held back"),
        ("gpu-hybrid/throttled", "{gpu_over_cpu:.2f}x", "That GPU beside the CPU"),
        ("gpu-hybrid/throttled", "{over_cpu:.2f}x", "Both beside the CPU"),
        ("gpu-hybrid/throttled", "{over_gpu:+.1%}", "Both beside that GPU"),
        ("gpu-hybrid/throttled", "{of_sum:.1%}", "Both, of the sum of the two"),
        ("gpu-hybrid/feeding", "{cpu:G}, {gpu:G}, {both:G}", "Feeding: CPU, GPU, both; GB/s"),
        ("gpu-hybrid/feeding", "{gpu_worst:G}", "The GPU's worst round"),
        (
            "gpu-hybrid/feeding",
            "{memcpy:G}, {pinned:G}, {pageable:G}",
            "A parallel `memcpy`, a pinned copy, a pageable copy",
        ),
        ("gpu-auto/all", "{kept_up} of {jobs}", "Jobs in which `auto` keeps up"),
        ("gpu-auto/all", RANGE, "Its time over the best list's in the others"),
    ],
    "cluster": [
        ("cluster/ranks", "{speed:x}", "EP's event loop on two ranks, beside one"),
        ("cluster/lease", "{seconds:time}", "The coordinator's time for a lease"),
        ("cluster/adding-ep", "{seconds:time}", "Adding EP's totals"),
        ("cluster/adding-bins", "{seconds:time}", "Adding a million weighted bins"),
    ],
    "overhead": [("overhead/all", RANGE, "Short jobs: time with tuning on, over that with it off")],
}

# The benchmarks, the head of the figures' names, and the other columns.
LISTINGS: dict[str, tuple[dict[str, str], str, dict[str, str]]] = {
    "adl": (
        {"adl-zlib": ", zlib", "adl-zstd": ", zstd", "adl-lzma": ", LZMA"},
        "Query",
        {
            "Time": "{seconds:time}",
            "Beside RDataFrame": "{rdataframe:x}",
            "Beside uproot and numba": "{numba:x}",
        },
    ),
    "unpacking": (
        {"gpu-unpacking": "", "gpu-unpacking-few": ""},
        "Codec, events in a basket, cores, devices",
        {
            "Cores alone, GB/s": "{peer_rate:G}",
            "With the GPU": "{rate:G}",
            "Speed": "{speed:x}",
            "Of the slowest query": "{least:x}",
        },
    ),
    "codecs": (
        {"gpu-codecs": ""},
        "Codec, mean basket",
        {"GB/s": "{rate:G}", "nvCOMP": "{peer_rate:G}", "Speed": "{speed:x}"},
    ),
    "projection": (
        {"cluster": ""},
        "Cluster",
        {
            "EP, 1 minute": "{ep_60:.1%}",
            "EP, 10 minutes": "{ep_600:.1%}",
            "A million weighted bins, 1 minute": "{bins_60:.1%}",
            "The same, 10 minutes": "{bins_600:.1%}",
        },
    ),
    "search": (
        {"search-cuda": ""},
        "Kernel",
        {
            "Exhaustive": "{seconds:time}, {schedules} schedules, {ending}",
            "Its gain over the default": "{gain:.3f}x",
            "Budgeted": "{quick_seconds:time}, {quick_schedules} schedules",
            "Its best time is longer by": "{loss:.1%}",
        },
    ),
    "defaults": (
        {"defaults": ", CPU", "defaults-cuda": ", CUDA"},
        "Example",
        {
            "Default, an event": "{seconds:time}",
            "Over the tuned time": "{ratio:.2f}",
            "Schedules tried": "{tried}",
            "The winner's changes": "`{changes}`",
        },
    ),
    "probe": (
        {"probe": "", "gpu-probe": ""},
        "Figure",
        {"Probe": "{probe:n}", "Other": "{other:n}", "Ratio": "{ratio:.2f}"},
    ),
    "advice": (
        {"advice": ", CPU", "gpu-advice": ", CUDA"},
        "Built to have",
        {
            "Named": "{named}",
            "Predicted": "{predicted:time}",
            "Took": "{seconds:time}",
            "Gain from the advice": "{gain:x}|{advice}",
        },
    ),
    "first": (
        {"first": ""},
        "Row",
        {"Time": "{seconds:time}", "Beside": "{peer}", "Which takes": "{peer_seconds:time}"},
    ),
    "ports": (
        {"ports": ""},
        "Library",
        {
            "Agree": "{agree} of {functions}",
            "Speed, geometric mean": "{speed:x}",
            "Range": RANGE,
            "Slower": "{slower} of {timed}",
        },
    ),
    "derivatives": (
        {"gradients": "", "gpu-gradients": ""},
        "Model",
        {
            "Params": "{params}",
            "An event's value": "{value:time}",
            "Gradient": "{grad:x}",
            "Hessian": "{hessian:x}",
            "Speed beside JAX": RACE,
        },
    ),
    "fits": (
        {"fits": "", "roofit": ""},
        "Fit",
        {"Time": "{seconds:time}", "Beside": "{peer}", "Speed": "{speed:x}"},
    ),
    "integrals": (
        {"integrals": ""},
        "Integral",
        {"Beside `vegas`": RACE, "With `--sampler sobol`": "{sobol:x}"},
    ),
    "gpu-integrals": (
        {"gpu-integrals": ""},
        "Integral",
        {"A point": "{seconds:time}", "Beside one of its cores": "{speed:x}"},
    ),
    "pulls": (
        {"pulls": ""},
        "Sampler",
        {"The largest mean": "{mean:.2f}", "Widths": "{narrowest:.2f} to {widest:.2f}"},
    ),
    "shapes": (
        {"shapes": ""},
        "Job",
        {
            "Peer": "{peer}",
            "An event": "{seconds:time}",
            "Speed in Python": "{speed:x}",
            "Of the command": "{command:x}",
            "1,000 events in Python / the peer": "{small:time} / {small_peer:time}",
            "By the command": "{small_command:time}",
        },
    ),
    "growth": (
        {"growth": ""},
        "What grows",
        {
            "Usual size": "{size:,}",
            "Time at ten times that": "{seconds:time}",
            "Over the usual time": "{ratio:.1f}",
            "Memory, MB": "{bytes:M} to {large_bytes:M}",
        },
    ),
    "caches": (
        {"caches": ""},
        "Pattern",
        {
            "L1 misses, predicted": "{predicted1:.1%}",
            "L1, cachegrind": "{simulated1:.1%}",
            "L2, predicted": "{predicted2:.1%}",
            "L2, cachegrind": "{simulated2:.1%}",
        },
    ),
}

STUDIES = {
    "study": {
        "gpu-study-cuda": "CUDA",
        "gpu-study-opencl": "OpenCL",
        "study-pocl": "PoCL",
        "study-cpu": "CPU",
    },
    "study-scan": {"gpu-study-scan": "CUDA", "study-scan": "CPU"},
    "study-keys": {"gpu-study-keys": "CUDA", "study-keys": "CPU"},
}


def study(machines: Machines, devices: dict[str, str]) -> str:
    columns = {
        f"{device}, {name}": {
            key.partition("/")[2]: figure
            for key, figure in machine.figures.items()
            if key.startswith(f"{benchmark}/")
        }
        for benchmark, device in devices.items()
        for name, machine in machines.items()
    }
    columns = {head: column for head, column in columns.items() if column}
    classes = dict.fromkeys(key for column in columns.values() for key in column if key != "all")
    rows = [(key.capitalize(), key, "{alone:.2f}, {combined:.2f}") for key in classes]
    rows += [("All together", "all", "{together:.2f}"), ("Values", "all", "{events:log2}")]
    rows += [("The winner beside the default", "all", "{gain:n}")]
    lines = [
        [label, *(cell(text, column.get(key, {})) for column in columns.values())]
        for label, key, text in rows
    ]
    return markdown(["Class", *columns], (line for line in lines if any(line[1:])))


def speeds(machines: Machines, key: str, value: str) -> dict[str, float]:
    return {name: m.figures[key][value] for name, m in machines.items() if key in m.figures}


def where(machines: Machines, name: str, key: str) -> str:
    """A machine with a GPU is named for it, which would mislead beside a figure of its cores."""
    has_gpu = any(other.startswith("gpu-") for other in machines[name].figures)
    return f"the {name}'s host" if has_gpu and not key.startswith("gpu-") else name


def headlines(machines: Machines) -> str:
    rows = []
    for key, value, work, peer in HEADLINES:
        found = [(where(machines, n, key), s) for n, s in speeds(machines, key, value).items()]
        cells = [cell("{speed:x} on {name}", {"name": name, "speed": s}) for name, s in found]
        rows += [[work, peer, ", ".join(cells)]] if cells else []
    return markdown(["Work, with exact sums", "Peer", "Warpfold's speed"], rows)


def table(name: str, machines: Machines) -> str:
    if name in RACES:
        rows = [(key, RACE + "|{seconds:time}", *labels) for key, *labels in RACES[name]]
        return across(machines, ["Work", "Peer"], rows)
    if name in LISTS:
        return across(machines, ["Figure"], LISTS[name])
    if name in LISTINGS:
        return down(machines, *LISTINGS[name])
    if name == "machines":
        return markdown(["Machine", "Hardware"], ([n, m.description] for n, m in machines.items()))
    if name in STUDIES:
        return study(machines, STUDIES[name])
    return {"headlines": headlines}[name](machines)


def generate(machines: Machines) -> dict[Path, str]:
    """The text that each file of the manual must have."""
    texts = {
        path: MARKS.sub(lambda m: f"{m[1]}{table(m[2], machines)}\n{m[3]}", path.read_text())
        for path in PAGES
    }
    groups = {
        title: [plot.Row(work, peer, speeds(machines, key, of)) for key, of, work, peer in rows]
        for title, rows in PLOTTED.items()
    }
    return {**texts, PLOT: plot.draw(groups, list(machines))}
