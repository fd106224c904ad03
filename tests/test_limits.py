"""Past each limit of docs/limits.md comes a refusal that names it, in little time and memory."""

import json
import re
import resource
import struct
import zipfile

import numpy as np
import pytest

SECONDS, MEGABYTES = 4, 300  # of CPU time and of resident memory; a test takes far less
EVENT = " void event(void) {}"
ONE_EVENT = ["-n", 1, "--device=reference", "--threads=1"]
SUM = "input float x; output sum s; void event(void) { fill(s, x); }"


@pytest.fixture(scope="session")
def sanitized(binary):
    return b"__asan_init" in binary.read_bytes()


@pytest.fixture
def refuse(warpfold, sanitized):
    """Runs a command under the caps, and returns its message."""

    def run(*words, status, reserved_megabytes=MEGABYTES):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (SECONDS * (5 if sanitized else 1),) * 2)
            if not sanitized:  # the sanitizer reserves terabytes, and has a cap of its own
                resource.setrlimit(resource.RLIMIT_DATA, (reserved_megabytes << 20,) * 2)

        options = f"{warpfold.env.get('ASAN_OPTIONS', '')}:hard_rss_limit_mb={4 * MEGABYTES}"
        with warpfold.start(*words, preexec_fn=cap, env={"ASAN_OPTIONS": options}) as process:
            printed, message = process.communicate()
        assert (process.returncode, printed) == (status, ""), message
        assert "out of memory" not in message and len(message) < 2000
        return message

    return run


def each(pattern, count, between="\n"):
    """Repeats a pattern, with its number for @ and the next number for $."""
    return between.join(pattern.replace("@", str(i)).replace("$", str(i + 1)) for i in range(count))


def body(text):
    return f"void event(void) {{ int x; {text} }}"


def histogram(*axes):
    return f"output histogram h({', '.join(axes)});" + EVENT


# The words of the refusal, the limit, and a kernel of a given size. It is at the limit itself too.
EXACT = {
    "a name or a number has at most 4096": (4096, lambda n: body(f"int {'a' * n};")),
    "a macro has at most 256": (256, lambda n: f"#define F({each('a@', n, ',')})\n" + EVENT),
    "a function has at most 127": (
        127,
        lambda n: f"int f({each('int a@', n, ',')}) {{}}" + body("f;"),
    ),
    "a switch has at most 4096": (4096, lambda n: body(f"switch (x) {{ {each('case @:;', n)} }}")),
    "a struct has at most 1024": (1024, lambda n: body(f"struct {{ {each('int a@;', n)} }} s;")),
    "at most 6 dimensions": (6, lambda n: body(f"int a{'[1]' * n};")),
    "at most 1048576 values": (2**20, lambda n: body(f"char a[{n}];")),
    "more than 16777216 values in all": (16, lambda n: body(each("char a@[1 << 20];", n))),
    "more than 67108864 calls": (
        25,
        lambda n: "void f0(void) {}" + each("void f$(void) { f@(); f@(); }", n) + body(f"f{n}();"),
    ),
    "at most 16384 inputs": (16384, lambda n: each("input int a@;", n) + EVENT),
    "at most 16384 params": (16384, lambda n: each("param int a@;", n) + EVENT),
    "at most 16384 tables": (16384, lambda n: each("table int a@[];", n) + EVENT),
    "at most 4096 outputs": (4096, lambda n: each("output count a@;", n) + EVENT),
    "a row has at most 4096": (4096, lambda n: f"output rows r(int a[{n}]);" + EVENT),
    "at most 8 axes": (8, lambda n: histogram(*["integer(0, 1)"] * n)),
    "an output has at most 67108864 bins": (
        8190,
        lambda n: histogram("integer(0, 8190)", f"integer(0, {n})"),
    ),
    "all outputs together have more than 268435456": (
        4,
        lambda n: each("output histogram h@(integer(0, 8190), integer(0, 8190));", n) + EVENT,
    ),
}


@pytest.mark.parametrize("words", EXACT)
def test_a_kernel_at_a_limit_compiles_and_one_past_it_is_refused(warpfold, refuse, words):
    limit, kernel = EXACT[words]
    warpfold("emit", warpfold.kernel(kernel(limit)), "--ir")
    assert words in refuse("run", warpfold.kernel(kernel(limit + 1)), *ONE_EVENT, status=2)


DOUBLING = each("#define M$ M@ M@", 60)
HUGE = [
    ("limit of 16 MiB", lambda: " " * 2**24 + EVENT),
    ("includes are nested more than 64", lambda: "#include __FILE__\n"),
    ("more than 2097152 tokens", lambda: ";" * 2**21 + EVENT),
    ("macros expand to more than 1048576", lambda: f"#define M0 x;\n{DOUBLING}\n" + body("M60")),
    ("macros expand", lambda: f"#define T(x) #x\n#define S(x) T(x)\n{'S(' * 60}a{')' * 60}"),
    ("nested too deeply", lambda: body("(" * 10**5)),
    ("nested more than 1024", lambda: body("if (x) x++; else " * 1100 + ";")),
    ("too large to compile", lambda: body("x++;" * 300_000)),
    ("takes too long", lambda: "int f(void) { for (;;) {} } const int n = f();" + body("x = n;")),
    (
        "local arrays hold more",
        lambda: body(f"struct {{ {each('double a@;', 1024)} }} s[1 << 20];"),
    ),
    ("an output has at most", lambda: histogram("regular(1e15, 0, 1)")),
    ("an output has at most", lambda: histogram("logarithmic(6e7, 1, 2)", "regular(9, 0, 1)")),
    (
        "all axes together",
        lambda: "output min m(integer(0, 99));" + histogram("regular(67108800, 0, 1)"),
    ),
    ("too large to compile", lambda: "const char e[1 << 20] = {0};" + histogram("edges(e, e, e)")),
]


@pytest.mark.parametrize(("words", "kernel"), HUGE, ids=[words for words, _ in HUGE])
def test_a_kernel_far_past_a_limit_is_refused(warpfold, refuse, words, kernel):
    assert words in refuse("run", warpfold.kernel(kernel()), *ONE_EVENT, status=2)


def test_arrays_that_grow_are_bounded_when_they_do(warpfold, refuse):
    np.save(warpfold.folder / "t.npy", np.zeros(2**20, np.int8))
    job = [*ONE_EVENT, "--table=t=t.npy"]
    one = warpfold.kernel("table char t[];" + body("char a[len(t) + 1];"))
    assert "1048576" in refuse("run", one, *job, status=1)
    many = warpfold.kernel("table char t[];" + body(each("char a@[len(t)];", 129)))
    said = refuse("run", many, *job, status=1, reserved_megabytes=1024 + MEGABYTES)
    assert "with 'a128' of event 0, the local arrays hold more than 134217728 values" in said


def test_the_lists_of_a_row(warpfold, refuse):
    np.save(warpfold.folder / "t.npy", np.zeros(2**20 + 1, np.int8))
    output = f"table char t[]; output rows r({each('char a@[]', 64, ',')});"
    kernel = warpfold.kernel(output + body(f"fill(r{', t' * 64});"))
    assert "at most 2^26 values" in refuse("run", kernel, *ONE_EVENT, "--table=t=t.npy", status=1)


def test_the_lanes_of_a_cpu_share_their_room(warpfold, refuse):
    arrays = each("double a@[1 << 20]; a@[i]++; fill(s, a@[1]);", 16)
    kernel = warpfold.kernel("input int i; output sum s;" + body(arrays))
    said = refuse("emit", kernel, "--device=cpu", "--schedule=lanes=16", status=2)
    assert "take 134217728 bytes for each event, and this device has room for 67108864" in said


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_a_gpu_has_less_room_for_local_arrays(warpfold, target):
    def emit(size, status):
        kernel = f"input int i; output sum s; {body(f'float a[{size}]; a[i]++; fill(s, a[1]);')}"
        return warpfold("emit", warpfold.kernel(kernel), "--device", target, status=status).stderr

    emit(2**14, 0)
    assert "take 65540 bytes for each event, and this device has room for 65536" in emit(16385, 2)


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("does not fit in 64 bits", ["run", "k.wf", "-n", "2^64"]),
        ("up to 1024 threads", ["run", "k.wf", "-n", 1, "--threads", 1025]),
        ("from 1 to 67108862 bins", ["hist", "x", "a.csv", "--bins", "1e9"]),
        ("at most 67108864 bins", ["hist", "x:x", "a.csv", "--bins", "6e7,6e7"]),
        ("nested too deeply", ["hist", "(" * 61 + "x" + ")" * 61, "a.csv"]),
        ("too long", ["hist", "x+" * 40_000 + "x", "a.csv"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_command_line(warpfold, refuse, words, command):
    warpfold.kernel(EVENT, "k.wf")
    (warpfold.folder / "a.csv").write_text("x\n1\n")
    assert words in refuse(*command, status=2)


# ---- Files


@pytest.mark.parametrize(
    ("start", "command", "status", "words"),
    [
        (b"root\0", ["show", "huge"], 1, "a ROOT file holds only rounded values"),
        (b"x,y\n", ["merge", "huge"], 1, "not a result"),
        (b"\x93NUMPY", ["run", "k.wf", *ONE_EVENT, "--checkpoint=huge"], 1, "not a result"),
        (b"{", ["show", "huge"], 1, "limit of 64 GiB"),
        (b"a.csv\n", ["run", "k.wf", "@huge"], 1, "limit of 256 MiB"),
        (b"{", ["explain", "k.wf", "-n", 1, "--profile=huge"], 1, "limit of 16 MiB"),
        (b"int", ["emit", "huge"], 2, "limit of 16 MiB"),
        (b"int", ["emit", "includes.wf"], 2, "exceed 16 MiB"),
        (b"", ["show", "/dev/zero"], 1, "not a result"),
        (b"", ["emit", "/dev/zero"], 2, "limit of 16 MiB"),
    ],
)
def test_a_huge_file_is_refused_unread(warpfold, refuse, start, command, status, words):
    warpfold.kernel(EVENT, "k.wf")
    warpfold.kernel('#include "huge"', "includes.wf")
    with open(warpfold.folder / "huge", "wb") as file:
        file.write(start)
        file.truncate(2**36 + 1)  # the rest is a hole, which takes no room
    said = refuse(*command, status=status)
    (warpfold.folder / "huge").unlink()
    assert words in said


def npy(shape, descr="'<f4'"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(4)


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ("promises 4000000000000 bytes of values, but 4 follow", lambda: npy((10**12,))),
        ("malformed", lambda: npy((2**40, 2**40))),
        ("header claims 4294967295 bytes", lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff{"),
        ("malformed", lambda: npy((1,), "[('a', " * 10**4)),
        ("longer than 16 MiB", lambda: b"x" * (2**24 + 1) + b"\n1\n"),
        ("longer than 16 MiB", lambda: b"x\n" + b"1\n" * 5000 + b'"' + b"1" * (2**24 + 2**20)),
        ("no column", lambda: b"x[2000000000][2000000000]\n1\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sizes_that_arrays_and_text_declare(warpfold, refuse, words, content):
    (warpfold.folder / "data").write_bytes(content())
    assert words in refuse("run", warpfold.kernel(SUM), "data", *ONE_EVENT[2:], status=1)


def test_the_size_that_an_archive_declares(warpfold, refuse):
    with zipfile.ZipFile(warpfold.folder / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((10**12,)))
        archive.getinfo("x.npy").file_size += 4 * 10**12 - 4  # as the header has it
    assert "damaged" in refuse("run", warpfold.kernel(SUM), "a.npz", *ONE_EVENT[2:], status=1)


def test_a_table_has_at_most_2_to_the_30_values(warpfold, refuse):
    with open(warpfold.folder / "t.npy", "wb") as file:
        file.truncate(file.write(npy((2**30 + 4,), "'|i1'")) + 2**30)
    kernel = warpfold.kernel("table char t[];" + EVENT)
    assert "2^30 values" in refuse("run", kernel, *ONE_EVENT, "--table=t=t.npy", status=1)


@pytest.mark.parametrize("kind", [b"\5TTree", b"\7TBasket"], ids=["tree", "basket"])
@pytest.mark.parametrize("field", [0, 6], ids=["packed", "unpacked"])
def test_sizes_that_a_root_file_declares(warpfold, refuse, kind, field):
    rows = "output rows Events(float x); void event(void) { fill(Events, 1); }"
    warpfold.run(rows, "-n", 5000, "--device=reference", "--rows=Events=a.root")
    data = bytearray((warpfold.folder / "a.root").read_bytes())
    for name in re.finditer(kind, data):
        for key, version in (name.start() - 26, 4), (name.start() - 34, 1004):
            if data[key + 4 : key + 6] == struct.pack(">H", version):
                struct.pack_into(">i", data, key + field, 2**31 - 1)
    (warpfold.folder / "a.root").write_bytes(data)
    said = refuse("run", warpfold.kernel(SUM), "a.root", *ONE_EVENT[2:], status=1)
    assert "damaged" in said or "truncated" in said


def test_nested_root_directories(warpfold, refuse):
    for depth in 64, 65:
        with pytest.importorskip("uproot").recreate(warpfold.folder / f"{depth}.root") as file:
            file.mktree("d/" * depth + "Events", {"x": "f4"})
    assert "x" in warpfold("ls", "64.root").stdout
    assert "nested more than 64 deep" in refuse("ls", "65.root", status=1)


def test_sizes_that_a_result_declares(warpfold, refuse):
    result = warpfold.run(histogram("regular(10, 0, 1)"), *ONE_EVENT)
    result["state"][0]["axes"][0]["bins"] = 60_000_000
    (warpfold.folder / "r.json").write_text(json.dumps(result))
    assert '"bins"' in refuse("show", "r.json", status=1)
    (warpfold.folder / "r.json").write_text("[" * 10**6)
    assert "bad JSON at line 1, column 201" in refuse("show", "r.json", status=1)
