"""A package index on loopback, with faults to switch on.

@pytest.fixture
def server(monkeypatch, tmp_path):
    with isolated_index(monkeypatch, tmp_path) as server:
        yield server
"""

import hashlib
import html
import json
import os
import re
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from packaging.utils import canonicalize_name

from wheelmend.progress import Reporter

_SETTINGS_VARIABLE = re.compile(r"PIP_.*|UV_.*|WHEELMEND_.*|\w+_PROXY|SSL_CLIENT_CERT", re.I)


def isolate(monkeypatch, folder):
    """Hide this machine's index settings and cache, from subprocesses too. Returns the new cache.

    No index is left on, so nothing can reach the real one by accident.
    """
    for variable in filter(_SETTINGS_VARIABLE.fullmatch, list(os.environ)):
        monkeypatch.delenv(variable)
    cache = Path(folder, "wheelmend-cache")
    monkeypatch.setenv("WHEELMEND_CACHE_DIR", str(cache))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("NETRC", str(Path(folder, "netrc")))
    return cache


@contextmanager
def isolated_index(monkeypatch, folder):
    """A running LoopbackIndex that is the only index in the settings."""
    isolate(monkeypatch, folder)
    with LoopbackIndex() as server:
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        yield server


class RecordingReporter(Reporter):
    def __init__(self):
        self.notes, self.warnings, self.transfers = [], [], []

    def note(self, message):
        self.notes.append(message)

    def warn(self, message):
        self.warnings.append(message)

    @contextmanager
    def transfer(self, label, total):
        sizes = []
        self.transfers.append((label, total, sizes))
        yield sizes.append


@dataclass
class Fault:
    """What goes wrong for the next `times` requests whose path starts with `path`."""

    path: str
    times: float = float("inf")
    status: int | None = None
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None
    stall_after: int | None = None


@dataclass
class File:
    project: str
    content: bytes
    sha256: str
    yanked: bool


@dataclass
class Request:
    path: str
    headers: dict
    status: int = 0
    size: int = 0


class LoopbackIndex:
    """Pages lie under /simple/ and files under /files/. It also answers as a plain HTTP proxy."""

    def __init__(self, tls=None):
        self.files = {}
        self.requests = []
        self.login = None  # (user, password)
        self.ranges = self.hashes = self.etags = True
        self.json = False
        self.stalled = threading.Event()
        self.resume = threading.Event()
        self._faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.root = f"{'https' if tls else 'http'}://{self.host}"
        self.url = f"{self.root}/simple"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.resume.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, path, *, sha256=None, yanked=False):
        """Publish a wheel or an sdist. Returns the hash that is listed: by default its own."""
        content = path.read_bytes()
        project = canonicalize_name(re.split(r"-\d", path.name)[0])
        sha256 = sha256 or hashlib.sha256(content).hexdigest()
        self.files[path.name] = File(project, content, sha256, yanked)
        return sha256

    def fail(self, path, **how):
        """Add a `Fault`. A stall lasts until `resume` is set."""
        self._faults.append(Fault(path, **how))

    def heal(self):
        self._faults.clear()

    def file_url(self, filename):
        return f"{self.root}/files/{quote(filename)}"

    def url_with(self, user, password):
        return self.url.replace("://", f"://{quote(user, safe='')}:{quote(password, safe='')}@")

    @property
    def file_requests(self):
        return [request for request in self.requests if request.path.startswith("/files/")]

    def take_fault(self, path):
        with self._lock:
            for fault in self._faults:
                if fault.times > 0 and path.startswith(fault.path):
                    fault.times -= 1
                    return fault
        return Fault(path)

    def answer(self, request):
        """The status, headers and body of a healthy answer."""
        if self.login and request.headers.get("authorization") != basic(*self.login):
            return 401, {"WWW-Authenticate": 'Basic realm="index"'}, b""
        folder, _, name = request.path.strip("/").partition("/")
        if folder == "files" and name in self.files:
            return self._file(self.files[name].content, request.headers)
        listed = {key: file for key, file in self.files.items() if file.project == name}
        return self._page(listed) if folder == "simple" and listed else (404, {}, b"")

    def _page(self, files):
        if self.json:
            rows = [
                {
                    "filename": name,
                    "url": f"../../files/{quote(name)}",
                    "hashes": {"sha256": file.sha256} if self.hashes else {},
                    "yanked": file.yanked,
                }
                for name, file in files.items()
            ]
            page = json.dumps({"meta": {"api-version": "1.0"}, "files": rows})
            return 200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, page.encode()
        links = []
        for name, file in files.items():
            href = f"../../files/{quote(name)}" + (f"#sha256={file.sha256}" if self.hashes else "")
            yanked = ' data-yanked=""' if file.yanked else ""
            links.append(f'<a href="{href}"{yanked}>{html.escape(name)}</a>')
        return 200, {"Content-Type": "text/html"}, "\n".join(links).encode()

    def _file(self, content, asked):
        etag = f'"{hashlib.sha256(content).hexdigest()[:16]}"'
        headers = {"ETag": etag} if self.etags else {}
        if self.etags and asked.get("if-none-match") == etag:
            return 304, headers, b""
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", asked.get("range", ""))
        if not (span and self.ranges and asked.get("if-range", etag) == etag):
            return 200, headers, content
        start = int(span[1])
        part = content[start : int(span[2]) + 1 if span[2] else None]
        headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
        return (206, headers, part) if part else (416, {}, b"")


def basic(user, password):
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Clients hang up, and some are killed.
            super().handle()

    def do_HEAD(self):
        """Refuse, so that uv downloads the whole file."""
        self.send_response_only(405)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        index = self.server.index
        asked = {name.lower(): value for name, value in self.headers.items()}
        request = Request(unquote(urlsplit(self.path).path), asked)
        fault = index.take_fault(request.path)
        status, headers, body = index.answer(request)
        if fault.status:
            status, headers, body = fault.status, fault.headers, fault.body
        request.status, request.size = status, len(body)
        index.requests.append(request)

        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if fault.cut_after is not None:
            self.close_connection = True
            body = body[: fault.cut_after]
        if fault.stall_after is not None:
            self.wfile.write(body[: fault.stall_after])
            index.stalled.set()
            index.resume.wait()
            body = body[fault.stall_after :]
        self.wfile.write(body)
