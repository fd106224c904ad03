"""Files on servers: nginx, XRootD, and servers and proxies of our own that misbehave."""

import gzip
import itertools
import json
import os
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import servers
from servers import HOST, Proxy, ranges_reply, scripted

FIXTURES = Path(__file__).parent / "fixtures"
HERE = ["--device", "reference"]
SUM = "input double x; output sum s; void event(void) { fill(s, x); }"
TWO = "input double x, z; output sum s; void event(void) { fill(s, x * z + uniform()); }"
COUNT = "output count n; void event(void) { fill(n); }"
needs_nginx = pytest.mark.skipif(not servers.NGINX, reason="nginx is not installed")


@pytest.fixture(scope="module")
def site(binary):
    """A folder that any user can reach. Half of tree.root is a column that no test reads."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "files").mkdir()
        servers.certificate(folder / "authorities", "server")
        random = np.random.default_rng(1)
        with pytest.importorskip("uproot").recreate(
            folder / "files/tree.root", compression=None
        ) as file:
            tree = file.mktree("Events", {"x": "f8", "y": ("f8", (2,)), "z": "f8"})
            for _ in range(20):
                tree.extend(
                    {
                        "x": random.random(2500),
                        "y": random.random((2500, 2)),
                        "z": random.random(2500),
                    }
                )
        yield folder


@pytest.fixture(scope="module")
def data(site):
    return (site / "files/tree.root").read_bytes()


@pytest.fixture(scope="module")
def pem(site):
    return site / "authorities/server.pem"


@pytest.fixture(scope="module", params=["https", "root"])
def server(request, site, pem):
    """Its port, and a function from a port and a file's name to the URL."""
    if not (servers.NGINX if request.param == "https" else servers.XROOTD):
        pytest.skip(f"no server for {request.param}:// is installed")
    files, slash = site / "files", "/" * (request.param == "root")
    with servers.xrootd(site, files) if slash else servers.nginx(site, files, pem) as port:
        yield port, lambda name, port=port: f"{request.param}://{HOST}:{port}/{slash}{name}"


@pytest.fixture(autouse=True)
def isolated(warpfold, site):
    warpfold.env |= servers.environment(site / "authorities")


@pytest.fixture
def is_right(warpfold, site):
    local = warpfold.run(TWO, site / "files/tree.root", *HERE)["digest"]
    return lambda url, *words, **env: (
        warpfold.run(TWO, url, *HERE, *words, env=env)["digest"] == local
    )


def test_only_the_needed_baskets_are_fetched(warpfold, server, is_right, data):
    port, url = server
    with Proxy(port) as proxy:
        assert is_right(url("tree.root", proxy.port), "--threads", 3)
        assert len(data) / 2 < proxy.bytes + 20_000 < 1.15 * len(data) / 2 + 20_000
    with Proxy(port) as proxy:
        warpfold.run(TWO, url("tree.root", proxy.port), *HERE, "--shard", "1/4")
        assert proxy.bytes < len(data) / 5


def test_every_format_gives_its_local_result(warpfold, server, site):
    files, x = site / "files", np.arange(70_000.0)
    np.save(files / "a.npy", np.rec.fromarrays([x, x], names="x,z"))
    np.savez_compressed(files / "a.npz", x=x[:9000], z=x[:9000])
    (files / "a.csv").write_text("x,z\n" + f"1.5,{2:0200}\n" * 6000)
    (files / "a.gz").write_bytes(gzip.compress(b"x,z\n3,4\n"))
    names = ["a.npy", "a.npz", "tree.root", "a.csv", "a.gz"]
    (warpfold.folder / "list").write_text("\n".join(map(server[1], names)))
    local = warpfold.run(
        TWO, *(f"file://{files}/{name.replace('.', '%2e')}" for name in names), *HERE
    )
    assert warpfold.run(TWO, "@list", *HERE)["digest"] == local["digest"]
    shutil.copy(FIXTURES / "ntuples.root", files)
    words = ["stats", "points[][1] * wide", "--tree", "packed", "--json", *HERE]
    found = (
        warpfold(*words, path).stdout
        for path in (server[1]("ntuples.root"), files / "ntuples.root")
    )
    assert len({json.loads(text)["digest"] for text in found}) == 1


def test_results_and_checkpoints_cross_between_copies(warpfold, server, site):
    local, remote = site / "files/tree.root", server[1]("tree.root")
    whole = warpfold.run(TWO, local, *HERE, "--checkpoint", "c.json")
    again = warpfold("run", warpfold.kernel(TWO), remote, *HERE, "--checkpoint", "c.json")
    assert "holds 50000 of the 50000" in again.stderr.replace(",", "")
    for shard, path in enumerate([local, remote]):
        warpfold.run(TWO, path, *HERE, "--shard", f"{shard}/2", "-o", f"{shard}.json")
    assert (
        json.loads(warpfold("merge", "0.json", "1.json", "--json").stdout)["digest"]
        == whole["digest"]
    )


def test_a_long_chain_is_opened_in_parallel_and_again(warpfold, server, site):
    port, url = server
    for i in range(80):
        np.save(site / f"files/{i}.npy", np.full(3, float(i)))
    few_files = ["prlimit", "--nofile=256"]  # so that 65 stay open
    with Proxy(port, round_trip=0.01) as proxy:
        names = [url(f"{i}.npy", proxy.port) for i in range(80)]
        with warpfold.start(
            "run", warpfold.kernel(SUM), *names, *HERE, "--json", before=few_files
        ) as run:
            said, complaint = run.communicate(timeout=60)
        assert json.loads(said or f'"{complaint}"')["outputs"]["s"]["value"] == 3 * sum(range(80))


@pytest.mark.parametrize("cut_at", [10, 300_000])
def test_a_broken_connection_is_made_again(server, is_right, cut_at):
    port, url = server
    with Proxy(port, cut_at=cut_at) as proxy:
        assert is_right(url("tree.root", proxy.port), WARPFOLD_TIMEOUT=3)
        assert proxy.cut_at is None


def test_a_stall_times_out(warpfold, server):
    port, url = server
    with Proxy(port, stall_at=100_000) as proxy:
        said = warpfold.fail(TWO, url("tree.root", proxy.port), *HERE, env={"WARPFOLD_TIMEOUT": 1})
    assert "tree.root: " in said and "stalled for 1 s" in said


def test_a_missing_file_is_named_without_its_secrets(warpfold, server):
    said = warpfold.fail(SUM, server[1]("none.root?authz=SECRET"), *HERE)
    assert "none.root: cannot open" in said and "o such file" in said and "SECRET" not in said


def test_a_file_that_changes_on_the_server(warpfold, server, site):
    """It changes once it has been opened, before the next file of the chain is there."""
    path = site / "files/changing.root"
    shutil.copy(site / "files/tree.root", path)
    port, url = server
    with Proxy(port) as proxy:

        def change(request, ranges):
            while proxy.bytes < 16_000:
                time.sleep(0.01)
            os.utime(path, (1e9, 1e9))
            return 200, {}, b"x,z\n1,2\n"

        with scripted(change) as other:
            said = warpfold.fail(TWO, url("changing.root", proxy.port), f"{other}/a.csv", *HERE)
    assert "changing.root: " in said and "the file changed" in said


@needs_nginx
@pytest.mark.parametrize("place", ["few", "one", "none"])
def test_a_server_that_limits_or_ignores_ranges(site, pem, is_right, tmp_path, place):
    with servers.nginx(tmp_path, site / "files", pem) as port:
        assert is_right(f"davs://{HOST}:{port}/{place}/tree.root")


QUIRKS = {
    "reorders": lambda data, ranges: ranges_reply(data, ranges[::-1]),
    "merges": lambda data, ranges: ranges_reply(data, [(ranges[0][0], ranges[-1][1])]),
    "takes two": lambda data, ranges: ranges_reply(data, ranges[:2]),
    "shortens": lambda data, ranges: ranges_reply(data, [(a, min(b, a + 9000)) for a, b in ranges]),
    "refuses many": lambda data, ranges: (
        (416, {}, b"") if len(ranges) > 1 else ranges_reply(data, ranges)
    ),
    "forgets": lambda data, ranges: (200, {}, data) if ranges[0][0] else ranges_reply(data, ranges),
}


@pytest.mark.threads
@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_server_with_its_own_way_with_ranges(is_right, data, quirk):
    with scripted(lambda request, ranges: QUIRKS[quirk](data, ranges)) as url:
        assert is_right(f"{url}/a")


def edited(edit):
    return lambda status, headers, body: (status, headers, edit(body))


FAULTS = {
    "429": (lambda *reply: (429, {"Retry-After": 0}, b"slow down"), "answers 429"),
    "503": (lambda *reply: (503, {}, b""), "answers 503"),
    "loses a byte": (edited(lambda body: body[:100] + body[101:]), "malformed"),
    "adds a byte": (edited(lambda body: body[:100] + b"!" + body[100:]), "malformed"),
    "ends early": (edited(lambda body: body[:-100]), "malformed"),
    "other bytes": (
        lambda *reply: (206, {"Content-Range": f"bytes 0-0/{reply[1]['Size']}"}, b"r"),
        "other bytes",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_passes_is_unseen_and_one_that_stays_is_named(warpfold, is_right, data, fault):
    mangle, words = FAULTS[fault]
    faults = itertools.count()

    def answer(request, ranges):
        status, headers, body = ranges_reply(data, ranges)
        if len(ranges) > 1 and (next(faults) < 2 or request.path == "/stays"):
            return mangle(status, {**headers, "Size": len(data)}, body)
        return status, headers, body

    with scripted(answer) as url:
        assert is_right(f"{url}/passes") and next(faults) > 2
        said = warpfold.fail(TWO, f"{url}/stays", *HERE, env={"WARPFOLD_TIMEOUT": 1})
    assert "/stays: " in said and words in said and "attempts" in said


def test_a_whole_file_needs_a_length(warpfold):
    with scripted(
        lambda *_: (200, {"Content-Length": None, "Connection": "close"}, b"x\n1\n")
    ) as url:
        assert "may be cut short" in warpfold.fail(SUM, f"{url}/a.csv", *HERE)


def test_an_interrupt_ends_the_wait_for_a_server(warpfold):
    asked, done = threading.Event(), threading.Event()
    with scripted(lambda *_: (asked.set(), done.wait(), (404, {}, b""))[-1]) as url:
        with warpfold.start("run", warpfold.kernel(SUM), f"{url}/a", *HERE) as run:
            asked.wait(20)
            run.send_signal(signal.SIGINT)
            try:
                assert "stalled" not in run.communicate(timeout=20)[1]
            finally:
                done.set()
    assert run.returncode in (130, -signal.SIGINT)


class Relay:
    """Notes the tokens that it is sent, and serves the data or else redirects to its path."""

    def __init__(self, data):
        self.data, self.tokens = data, set()

    def __call__(self, request, ranges):
        self.tokens.add(request.headers["Authorization"])
        if "://" in request.path:
            return 302, {"Location": request.path[1:]}, b""
        return ranges_reply(self.data, ranges)


@pytest.mark.parametrize(
    ("route", "trusted"),
    [("tls tls tls", [1, 1, 0]), ("tls plain tls", [1, 0, 0]), ("plain tls tls", [0, 0, 0])],
)
def test_a_token_goes_only_over_tls_to_the_named_host_and_the_next(
    is_right, data, pem, route, trusted
):
    relays = [Relay(data) for _ in range(3)]
    first, second, third = (
        scripted(r, pem if kind == "tls" else None)
        for r, kind in zip(relays, route.split(), strict=True)
    )
    with first as a, second as b, third as c:
        assert is_right(f"{a}/{b}/{c}/tree.root", BEARER_TOKEN=" abc.d-e\n")
    assert [relay.tokens for relay in relays] == [
        {"Bearer abc.d-e" if t else None} for t in trusted
    ]


def test_tokens_are_found_where_the_grid_puts_them(is_right, data, pem, tmp_path):
    (tmp_path / "named").write_text("named\n")
    (tmp_path / f"bt_u{os.geteuid()}").write_text("usual\n")
    for token in "named", "usual":
        with scripted(relay := Relay(data), pem) as url:
            assert is_right(
                f"{url}/a",
                BEARER_TOKEN="",
                BEARER_TOKEN_FILE=tmp_path / token,
                XDG_RUNTIME_DIR=tmp_path,
            )
        assert relay.tokens == {f"Bearer {token}"}


def test_certificates_are_verified_and_a_proxy_is_shown(warpfold, is_right, data, pem, tmp_path):
    user = servers.certificate(tmp_path / "user", "user")
    with scripted(Relay(data), pem, client_pem=user) as url:
        assert is_right(f"{url}/a", X509_USER_PROXY=user)
        assert is_right(f"{url}/a", X509_USER_PROXY=user, X509_CERT_DIR=tmp_path, SSL_CERT_FILE=pem)
        assert "certificate problem" in warpfold.fail(
            TWO, f"{url}/a", *HERE, env={"X509_CERT_DIR": tmp_path}
        )


def test_redirects_must_end_and_stay_with_http(warpfold, site):
    places = {"/loop": "/loop", "/file": f"file://{site}/files/tree.root"}
    with scripted(lambda request, _: (302, {"Location": places[request.path]}, b"")) as url:
        assert "more than 10 times" in warpfold.fail(TWO, f"{url}/loop", *HERE)
        assert "not HTTP" in warpfold.fail(TWO, f"{url}/file", *HERE)


def test_a_signed_address_that_lapses_is_renewed(is_right, data):
    uses, visits = itertools.count(), []

    def answer(request, ranges):
        if request.path == "/a":
            visits.append(f"/b?n={len(visits)}")
            return 307, {"Location": visits[-1]}, b""
        lapsed = request.path == visits[0] and next(uses)
        return (403, {}, b"") if lapsed else ranges_reply(data, ranges)

    with scripted(answer) as url:
        assert is_right(f"{url}/a") and len(visits) == 2


def test_no_secret_is_shown_or_stored(warpfold, data, pem):
    table = (
        "table double t[]; input double x; output sum s; void event(void) { fill(s, x * t[0]); }"
    )
    bodies = {"/a.root": data, "/t.csv": b"u,v\n2,3\n"}
    with scripted(
        lambda request, r: ranges_reply(bodies[request.path.split("?")[0]], r), pem
    ) as start:
        url, numbers = (
            f"{start}/{name}?sig=SECRET".replace("://", "://me:SECRET@")
            for name in ("a.root", "t.csv:v")
        )
        warpfold.env["BEARER_TOKEN"] = "SECRET"
        kernel, wrong = warpfold.kernel(table), warpfold.kernel(SUM.replace("double", "int"))
        stored = url.replace("a.root", "r.json")
        for seed, name in enumerate(["r.json", "r2.json"]):
            bodies[f"/{name}"] = json.dumps(
                warpfold.run(COUNT, "-n", 1, "--seed", seed, *HERE)
            ).encode()
        run = [kernel, url, "--table", f"t={numbers}", "-n", 100]
        said = [
            warpfold(
                "run", *run, *HERE, "-o", "r.json", "--trace", "t.json", "--checkpoint", "c.json"
            ),
            warpfold("add", f"{stored}:2", stored.replace("/r.", "/r2."), "--json"),
            warpfold("merge", stored, stored, status=1),
            warpfold("run", url, status=2),
            warpfold("ls", url, "--json"),
            warpfold("hist", "x", url, *HERE, "-o", "h.json", "-n", 100),
            warpfold("hist", "nothing", url, status=1),
            warpfold("run", wrong, url, *HERE, status=1),
            warpfold("run", wrong, f"x={url}", *HERE, status=1),
            warpfold("run", wrong, f"w={url}", *HERE, status=2),
            warpfold("run", wrong, url, url, *HERE, status=2),
        ]
    texts = [done.stdout + done.stderr for done in said]
    texts += [path.read_text() for path in warpfold.folder.glob("*.json")]
    assert [text for text in texts if "SECRET" in text] == []
    assert f"{start}/a.root" in (warpfold.folder / "r.json").read_text()
