"""Servers for tests and benchmarks of remote files. Each listens on 127.0.0.1 alone."""

import asyncio
import contextlib
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST = "127.0.0.1"
PATH = os.environ["PATH"] + ":/usr/sbin"
NGINX, XROOTD = shutil.which("nginx", path=PATH), shutil.which("xrootd", path=PATH)


def certificate(folder, name):
    """A self-signed one, in a file with its key, linked by its hash as a folder of CAs needs."""
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.pem"
    words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}"
    more = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", path, "-out", path]
    subprocess.run(["openssl", *words.split(), *more], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True, capture_output=True)
    return path


def environment(folder):
    """Trusts the certificates in the folder, and has none of the user's credentials or proxies."""
    return {
        "X509_CERT_DIR": str(folder),
        "X509_USER_PROXY": str(folder / "none"),
        "BEARER_TOKEN": " ",
        "no_proxy": "*",
        "NO_PROXY": "*",
    }


@contextlib.contextmanager
def _running(words, **options):
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def nginx(folder, files, pem):
    """Serves over TLS. Under /few/ it takes 3 ranges, under /one/ one, and under /none/ none."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    limits = {"few": 3, "one": 1, "none": 0}
    places = (f"location /{k}/ {{ alias {files}/; max_ranges {n}; }}" for k, n in limits.items())
    paths = (f"{p}_temp_path {p};" for p in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {port}.pid; events {{}}
        http {{ access_log off; {" ".join(paths)}
            server {{ listen {HOST}:{port} ssl; root {files}; {" ".join(places)}
                ssl_certificate {pem}; ssl_certificate_key {pem}; }} }}""")
    with _running([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        while not (folder / f"{port}.pid").exists():  # which it writes once it listens
            assert process.poll() is None, (folder / "nginx.log").read_text()
            time.sleep(0.01)
        yield port


@contextlib.contextmanager
def xrootd(folder, files):
    """It will not run as root, so then the folder must be open to all, and the files readable.

    It cannot be told an address, but it takes a socket as systemd would pass one.
    """
    (folder / "xrootd.cfg").write_text(f"""
        all.export / r/o
        all.adminpath {folder}/admin
        all.pidpath {folder}/admin
        oss.localroot {files}
        xrd.network nodnr""")
    with socket.create_server((HOST, 0), backlog=512) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        shell = ["bash", "-c", f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{descriptor}', "-"]
        user = ["-R", "nobody"] if os.geteuid() == 0 else []
        words = [*shell, XROOTD, *user, "-I", "v4", "-p", port, "-c", folder / "xrootd.cfg"]
        with _running(
            words, pass_fds=[descriptor], env={**os.environ, "XRDNET_IDENTITY": "localhost"}
        ):
            yield port


class Proxy:
    """Passes TCP on to a port, with a round trip's delay, and counts the bytes of the replies.

    Once they pass `cut_at` it breaks that connection, and beyond `stall_at` all fall silent.
    """

    def __init__(self, target, round_trip=0.0, cut_at=None, stall_at=None):
        self.target, self.delay = target, round_trip / 2
        self.cut_at, self.stall_at, self.bytes = cut_at, stall_at, 0

    def __enter__(self):
        self.listener = socket.create_server((HOST, 0), backlog=512)
        self.port = self.listener.getsockname()[1]
        self.loop, self.stop = asyncio.new_event_loop(), asyncio.Event()
        self.thread = threading.Thread(target=self._run)
        self.thread.start()
        return self

    def __exit__(self, *exception):
        self.loop.call_soon_threadsafe(self.stop.set)
        self.thread.join()

    def _run(self):
        async def serve():
            server = await asyncio.start_server(
                self._join, sock=self.listener, backlog=512, limit=1 << 22
            )
            await self.stop.wait()
            server.close()

        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(serve())

    async def _join(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            await asyncio.sleep(2 * self.delay)  # the handshake
            back, onward = await asyncio.open_connection(HOST, self.target, limit=1 << 22)
            with contextlib.closing(onward):
                await asyncio.gather(
                    self._pass(reader, onward, False), self._pass(back, writer, True)
                )

    async def _pass(self, reader, writer, is_reply):
        queue = asyncio.Queue()

        async def take():
            with contextlib.suppress(OSError):
                while data := await reader.read(1 << 22):
                    queue.put_nowait((time.monotonic() + self.delay, data))
            queue.put_nowait((0, b""))

        taking = asyncio.create_task(take())
        while (item := await queue.get())[1]:
            await asyncio.sleep(item[0] - time.monotonic())
            self.bytes += len(item[1]) * is_reply
            if self.cut_at is not None and self.bytes > self.cut_at:
                self.cut_at = None
                writer.transport.abort()
                raise ConnectionResetError
            if self.stall_at is None or self.bytes <= self.stall_at:
                writer.write(item[1])
        await taking
        writer.close()


def ranges_reply(data, ranges):
    """The status, headers and body that answer those ranges, each (first, last)."""
    spans = [(f"bytes {a}-{min(b, len(data) - 1)}/{len(data)}", data[a : b + 1]) for a, b in ranges]
    if len(spans) == 1:
        return 206, {"Content-Range": spans[0][0]}, spans[0][1]
    parts = (f"\r\n--cut\r\nContent-Range: {name}\r\n\r\n".encode() + part for name, part in spans)
    return (
        206,
        {"Content-Type": "multipart/byteranges; boundary=cut"},
        b"".join(parts) + b"\r\n--cut--",
    )


@contextlib.contextmanager
def scripted(answer, pem=None, client_pem=None):
    """Yields a URL's start. `answer(request, ranges)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            listed = re.findall(r"(\d+)-(\d+)", self.headers["Range"])
            status, headers, body = answer(self, [(int(a), int(b)) for a, b in listed])
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.handle_error = lambda *_: None
        server.socket.listen(128)
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            if client_pem:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if pem else 'http'}://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
