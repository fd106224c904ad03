"""Arrays on a GPU: how the driver is used, with a mock, and what comes out, with a real one."""

import contextlib
import math
import os
import sys

import numpy as np
import pytest

# Host memory that DLPack describes as a GPU's, which is what the mock driver's is.
PRETENDER = """
import ctypes, os, numpy, warpfold
pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
pointer_in.restype, pointer_in.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]

def note(line):
    with open(os.environ["MOCK_CUDA_LOG"], "a") as log:
        print(line, file=log)

class Pretender:
    def __init__(self, array):
        self.array = array
    def __dlpack_device__(self):
        return 2, 0
    def __dlpack__(self, stream):
        note(f"export {stream}")
        capsule = self.array.__dlpack__()
        ctypes.c_int32.from_address(pointer_in(capsule, b"dltensor") + 8).value = 2
        return capsule
"""


@pytest.fixture
def driver_calls(python, mock_gpu, tmp_path):
    """Runs a script, and returns what the driver was asked after its note("start")."""

    def run(script):
        python(PRETENDER + script, env={**mock_gpu, "MOCK_CUDA_LOG": tmp_path / "log"})
        return (tmp_path / "log").read_text().partition("start\n")[2].splitlines()

    return run


def test_dlpack_is_ordered_behind_its_producer_and_not_copied(driver_calls):
    calls = driver_calls("""
x = numpy.ones(3000, "f4")
warpfold.sum(Pretender(x))
note("start")
warpfold.sum(Pretender(x[1:]))""")
    assert calls == ["export 1", "legacy 0", "launch 2999"]


def test_lists_stay_on_the_gpu(driver_calls):
    calls = driver_calls("""
lists = warpfold.Jagged(Pretender(numpy.ones(9000, "f4")), Pretender(numpy.array([0, 5, 9000])))
note("start")
kernel = warpfold.Kernel("input float x[]; output sum s; void event(void) { fill(s, len(x)); }")
kernel.run(lists)""")
    assert calls[:3] == ["export 1", "export 1", "legacy 0"] and calls[-1] == "launch 2"
    assert "upload 36000" not in calls


def test_a_step_of_a_fit_moves_only_the_parameters(driver_calls):
    calls = driver_calls("""
kernel = warpfold.Kernel('''input float x[]; param double p; table double t[]; output sum s;
    void event(void) { if (len(x)) fill(s, p * x[0] * t[len(x)]); }''')
job = kernel.bind(numpy.ones((50000, 2)), tables={"t": numpy.ones(9000)}, device="cuda")
job.run({"p": 1.0})
note("start")
job.run({"p": 1.1})
job.run({"p": 1.1})
job.close()""")
    assert [call.split()[0] for call in calls] == ["upload", "launch", "launch"]
    assert int(calls[0].split()[1]) < 200 and calls[1] == "launch 50000"


def test_nvrtc_is_found_in_nvidias_wheels(python, binary, tmp_path, libraries_in):
    """The folder holds no real library, so the proof is in the complaint."""
    folder = tmp_path / "site" / "nvidia" / "cu13" / "lib"
    folder.mkdir(parents=True)
    (folder / "libnvrtc.so.13").write_text("not a library")
    script = """
import os, sys
os.environ.pop("WARPFOLD_WHEELS", None)
sys.path.insert(0, sys.argv[1])
import warpfold
print(next(d for d in warpfold.devices() if d["name"].startswith("cuda")))"""
    env = {**libraries_in(binary.parent / "tests" / "mock"), "OCL_ICD_VENDORS": tmp_path}
    assert str(folder) in python(script, tmp_path / "site", env=env)


@pytest.fixture(params=["cupy", "torch", "jax"])
def to_gpu(request, devices):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda x: library.from_numpy(x).cuda()
    return library.device_put if request.param == "jax" else library.asarray


def test_gpu_arrays_give_the_hosts_bits(wf, to_gpu):
    random = np.random.default_rng(1)
    x, w = random.normal(size=(2, 1000, 301)).astype("f4")
    on_gpu = to_gpu(x)
    for pick in (np.s_[:], np.s_[1:], np.s_[::2], np.s_[:, 3], np.s_[:0]):
        assert wf.sum(on_gpu[pick]) == math.fsum(x[pick].ravel().tolist())
    assert wf.sum(on_gpu.T) == wf.sum(x)
    assert wf.sum(to_gpu(x.astype("f2"))) == wf.sum(x.astype("f2"))
    assert wf.sum(on_gpu > 0) == (x > 0).sum()
    assert wf.stats(on_gpu) == wf.stats(x)
    found, expected = wf.histogram(on_gpu, 50), np.histogram(x, 50)
    assert [a.tolist() for a in found] == [a.tolist() for a in expected]
    found = wf.histogram(on_gpu, 100, (-2, 2), weights=to_gpu(w))[0]
    assert found.tolist() == wf.histogram(x, 100, (-2, 2), weights=w)[0].tolist()


def test_work_in_flight_on_another_stream_is_waited_for(wf, to_gpu):
    x = to_gpu(np.zeros(1 << 24, "f4"))
    wf.sum(x)
    if type(x).__module__.startswith("cupy"):
        stream = sys.modules["cupy"].cuda.Stream(non_blocking=True)
    elif type(x).__module__.startswith("torch"):
        stream = sys.modules["torch"].cuda.stream(sys.modules["torch"].cuda.Stream())
    else:
        stream = contextlib.nullcontext()  # JAX has only its own
    with stream:
        for _ in range(300):
            x += 1
        assert wf.sum(x) == 300 << 24


def test_bind_has_the_gpu_unpack(dimuon, muons, unusable, devices, monkeypatch):
    if "cuda" not in devices:
        pytest.skip(f"cuda: {unusable.get('cuda', 'it is not under test')}")
    right = dimuon.run(muons, device="reference").digest
    monkeypatch.setenv("WARPFOLD_UNPACK", "device")
    for megabytes in "64", "1", "0":  # one batch, several, and none
        monkeypatch.setenv("WARPFOLD_UNPACK_MEMORY", megabytes)
        with dimuon.bind(muons, device="cuda") as job:
            assert job.run().digest == job.run().digest == right
