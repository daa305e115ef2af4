# SPDX-License-Identifier: GPL-3.0-or-later
"""A small read-only HTTP server, whose pages are made whole from memory for every request."""

import ipaddress
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from .. import checks
from ..errors import ParameterError

Query = dict[str, str]
Page = Callable[[Query], tuple[str, bytes]]  # gives the content type and the content


class WebServer:
    """Serves ``pages`` by their paths, from now until :meth:`stop`. ``port`` 0 picks a free one."""

    def __init__(self, host: str, port: int, pages: Mapping[str, Page]) -> None:
        self.host, self.port = host.strip() or "127.0.0.1", checks.whole("port", port, 0, 65535)
        self._pages = pages
        self._server: _Server | None = None
        self.start()

    def start(self) -> None:
        if self._server:
            return
        try:
            self._server = _Server((self.host, self.port), _Handler)
        except OSError as error:
            raise ParameterError(
                f"cannot serve on {self.host}:{self.port} ({error.strerror}): choose another port or host"
            ) from None
        self._server.pages, self.port = self._pages, self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="map server", daemon=True).start()

    def stop(self) -> None:
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()


class _Server(ThreadingTCPServer):
    allow_reuse_address = os.name == "posix"  # on Windows it would let two servers share a port
    daemon_threads = True
    request_queue_size = 32
    pages: Mapping[str, Page]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5

    def handle(self) -> None:
        with suppress(ConnectionError):  # a phone that drives out of range resets its connections
            super().handle()

    def do_GET(self) -> None:
        # Any web site can point a name of its own at 127.0.0.1, and would then read the position.
        if _is_loopback(str(self.server.server_address[0])) and not _is_loopback(self.headers.get("Host", "localhost")):
            self._reply(HTTPStatus.FORBIDDEN, "this server answers only to localhost or 127.0.0.1")
            return
        path, _, query = self.path.partition("?")
        if path not in self.server.pages:
            self._reply(HTTPStatus.NOT_FOUND, f"try {', '.join(self.server.pages)}")
            return
        try:
            kind, content = self.server.pages[path](dict(parse_qsl(query)))
        except ParameterError as error:
            self._reply(HTTPStatus.BAD_REQUEST, str(error))
        else:
            self._reply(HTTPStatus.OK, content, kind)

    def log_message(self, *_: object) -> None:
        pass

    def _reply(self, status: HTTPStatus, content: str | bytes, kind: str = "text/plain; charset=utf-8") -> None:
        body = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)


def _is_loopback(host: str) -> bool:
    try:
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
        return name == "localhost" or name.endswith(".localhost") or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
