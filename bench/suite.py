"""Every benchmark: its name, its rough duration, its command and what it needs.

Machine.command fills in the braces, and Machine.lacks knows the needs. page.py shows the figures.
"""

from typing import NamedTuple


class Benchmark(NamedTuple):
    name: str
    seconds: int
    command: str
    needs: str
    targets: str = ""  # CMake's


TRACKS = "fields/ild_tracks.csv"
DIMUON = "root/nanoAOD_2015_CMS_Open_Data_ttbar.root"
PHYSLITE = "root/PHYSLITE_example.root"
AGC = "uproot awkward agc/model_odd.json root/NanoAODv5_sample.root"
PEERS = "cpu root uproot awkward numba"
TRACKING = "tracking/cpu.py --binary {warpfold} --work {build}/bench --rounds 5"
STUDY = "tuning.py {warpfold} study"
INPUTS = " {data}/root/NanoAODv5_sample.root {build}/bench/inputs"
UNPACKING = "adl/unpacking.py {warpfold}" + INPUTS
UNPACKS = "cuda cpu uproot awkward root/NanoAODv5_sample.root"

SUITE = [
    Benchmark(
        "gpu-sums",
        8,
        "bench_gpu ep sum-float sum-double small-float small-double wide-sum map-sum"
        " histogram weighted million-bins one-bin",
        "cuda nvcc",
        "bench_gpu_program",
    ),
    Benchmark(
        "gpu-opencl",
        4,
        "bench_gpu opencl-float opencl-double",
        "cuda opencl nvcc",
        "bench_gpu_program",
    ),
    Benchmark("gpu-unpacking", 150, UNPACKING, UNPACKS),
    Benchmark("gpu-unpacking-few", 30, UNPACKING + " --cores 4 --cases zlib-10000", UNPACKS),
    Benchmark(
        "gpu-codecs",
        8,
        "adl/unpacking.py {build}/bench/bench_codecs" + INPUTS + " --decoders",
        UNPACKS,
        "bench_codecs",
    ),
    Benchmark("gpu-adl", 8, "bench_adl q6 {adl} cuda 6e6", "cuda adl", "bench_adl"),
    Benchmark(
        "gpu-torch",
        29,
        "gpu_torch.py {build}/bench/bench_gpu",
        "cuda nvcc torch cupy",
        "bench_gpu_program",
    ),
    Benchmark("gpu-python", 11, "package.py gpu", "cuda torch cupy package"),
    Benchmark(
        "gpu-tracking",
        12,
        "bench_tracking_gpu propagation kalman",
        f"cuda nvcc {TRACKS}",
        "bench_tracking_gpu_program",
    ),
    Benchmark("gpu-bins", 20, "bins.py --device cuda", "cuda torch numpy package"),
    Benchmark("gpu-along", 15, "along.py --device cuda", "cuda torch numpy package"),
    Benchmark("gpu-study-scan", 20, "along.py --device cuda --study 4", "cuda torch numpy package"),
    Benchmark("gpu-keys", 18, "keys.py --device cuda", "cuda torch numpy package"),
    Benchmark("gpu-gradients", 20, "gradients.py --device cuda dalitz", "cuda numpy jax package"),
    Benchmark("gpu-gluons", 10, "gluons.py --device cuda", "cuda numpy package"),
    Benchmark("gpu-integrals", 15, "integrals.py gpu", "cuda cpu numpy package"),
    Benchmark("gpu-rows", 8, "rows.py gpu", "cuda cpu cupy package"),
    Benchmark(
        "gpu-lanes", 15, "lanes.py forest --device cuda --scale 20", "cuda numpy pyarrow package"
    ),
    Benchmark("gpu-agc", 30, "agc.py {warpfold} {data} --gpu", f"cuda cpu {AGC}"),
    Benchmark("gpu-hybrid", 44, "bench_hybrid", "cuda cpu", "bench_hybrid"),
    Benchmark("gpu-auto", 48, "auto.py {warpfold}", "cuda cpu numpy"),
    Benchmark("gpu-study-cuda", 12, STUDY + " --device cuda --budget 5", "cuda numpy"),
    Benchmark(
        "gpu-study-keys",
        12,
        STUDY + " --of keyed --device cuda --log2-events 27 --budget 5",
        "cuda numpy",
    ),
    Benchmark("gpu-study-opencl", 12, STUDY + " --device {opencl} --budget 5", "opencl numpy"),
    Benchmark(
        "gpu-probe", 6, "probe.py {warpfold} --device cuda", "cuda nvcc", "bench_peaks_cuda_program"
    ),
    Benchmark("gpu-advice", 24, "explain.py {warpfold} advice --device cuda", "cuda cpu numpy"),
    Benchmark(
        "defaults-cuda",
        90,
        "defaults.py {warpfold} --device cuda --budget 2 --data {data}",
        "cuda cpu",
    ),
    Benchmark(
        "search-cuda", 80, "tuning.py {warpfold} search --device cuda --limit 200", "cuda numpy"
    ),
    Benchmark("cpu", 10, "bench_cpu", "cpu", "bench_cpu"),
    Benchmark("pocl", 8, "bench_opencl", "pocl", "bench_opencl"),
    Benchmark("dimuon", 6, "dimuon.py {warpfold} {data}/" + DIMUON, f"cpu uproot awkward {DIMUON}"),
    Benchmark("adl-zlib", 75, "adl/peers.py {warpfold} {zlib} --rounds 2", f"{PEERS} zlib"),
    Benchmark("adl-lzma", 60, "adl/peers.py {warpfold} {lzma} --rounds 3", f"{PEERS} lzma"),
    Benchmark("adl-zstd", 65, "adl/peers.py {warpfold} {zstd} --rounds 3", f"{PEERS} zstd"),
    Benchmark(
        "reading-zlib",
        10,
        "reading.py {build} {zlib} --only floor --rounds 3",
        "cpu zlib",
        "bench_unpack",
    ),
    Benchmark(
        "reading-zstd",
        7,
        "reading.py {build} {zstd} --only floor --rounds 7",
        "cpu zstd",
        "bench_unpack",
    ),
    Benchmark("memory", 10, "reading.py {build} {zstd} --only memory", "cpu zstd"),
    Benchmark("scaling", 6, "adl/scaling.py {warpfold} {adl}", "cpu adl"),
    Benchmark("agc", 20, "agc.py {warpfold} {data}", f"cpu coffea xgboost correctionlib {AGC}"),
    Benchmark("skim", 20, "skim.py {warpfold} {zstd}", "cpu root uproot awkward zstd"),
    Benchmark(
        "imports",
        15,
        "corrections.py {data}",
        "cpu numpy package correctionlib xgboost pandas onnx onnxruntime"
        " agc/model_even.json corrections/BTV_2018_UL_btagging.json.gz",
    ),
    Benchmark(
        "nested",
        60,
        "nested.py {warpfold} {data}/" + PHYSLITE,
        f"cpu root uproot awkward {PHYSLITE}",
    ),
    Benchmark("text", 10, "text.py {warpfold} 1e6", "cpu numpy"),
    Benchmark("columns", 25, "columns.py", "cpu numpy pyarrow polars package"),
    Benchmark("rows", 10, "rows.py", "cpu numpy polars package"),
    Benchmark(
        "remote", 90, "remote.py {warpfold} {zstd}", "cpu nginx xrootd uproot awkward aiohttp zstd"
    ),
    Benchmark("cluster", 16, "cluster.py {build}", "cpu mpi", "bench_messages"),
    Benchmark("lanes", 60, "lanes.py", "cpu numpy numba pyarrow package"),
    Benchmark("bins", 45, "bins.py", "cpu numpy numba pyarrow package"),
    Benchmark("along", 15, "along.py", "cpu numpy package"),
    Benchmark("keys", 25, "keys.py", "cpu numpy polars duckdb package"),
    Benchmark("merge", 20, "bins.py --merge {warpfold} --rounds 2", "cpu root numpy package"),
    Benchmark(
        "shapes", 30, "shapes.py {warpfold}", "cpu numpy numba pyarrow uproot awkward package"
    ),
    Benchmark("gradients", 55, "gradients.py", "cpu numpy jax package"),
    Benchmark("fits", 40, "fits.py dalitz toys", "cpu numpy numba iminuit package"),
    Benchmark("roofit", 35, "fits.py mixture", "cpu root numpy iminuit package"),
    Benchmark("gluons", 12, "gluons.py", "cpu numpy package"),
    Benchmark("integrals", 20, "integrals.py time", "cpu numpy vegas package"),
    Benchmark("pulls", 110, "integrals.py pulls", "cpu numpy package"),
    Benchmark("ports", 60, "ported.py {build}/ports --every 12", "cpu numpy package ports"),
    Benchmark("floats", 10, "floats.py", "cpu numpy package"),
    Benchmark("one-lane", 150, "one_lane.py --data {data}", "cpu numpy pyarrow package"),
    Benchmark("python", 25, "package.py cpu small start", "cpu numpy package"),
    Benchmark(
        "propagation", 20, TRACKING + " --acts {acts} propagation", f"cpu acts numpy {TRACKS}"
    ),
    Benchmark("phase-space", 5, TRACKING + " phase-space dalitz", "cpu root numpy"),
    Benchmark("study-scan", 15, "along.py --study 4", "cpu numpy package"),
    Benchmark("study-keys", 8, STUDY + " --of keyed --log2-events 25 --budget 5", "cpu numpy"),
    Benchmark("study-cpu", 8, STUDY + " --log2-events 26 --budget 5", "cpu numpy"),
    Benchmark(
        "study-pocl", 30, STUDY + " --device {pocl} --log2-events 25 --budget 15", "pocl numpy"
    ),
    Benchmark("overhead", 6, "tuning.py {warpfold} overhead", "cpu numpy"),
    Benchmark("defaults", 170, "defaults.py {warpfold} --budget 4 --data {data}", "cpu"),
    Benchmark("probe", 10, "probe.py {warpfold}", "cpu", "bench_peaks"),
    Benchmark("advice", 15, "explain.py {warpfold} advice", "cpu numpy"),
    Benchmark("caches", 15, "explain.py {warpfold} caches", "cpu numpy valgrind"),
    Benchmark("first", 50, "first_runs.py {warpfold}", "cpu numpy package", "compile_cuda"),
    Benchmark("growth", 45, "growth.py {warpfold}", "cpu time"),
]
