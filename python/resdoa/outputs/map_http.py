# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves the current bearings to mapping tools."""

import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .. import checks
from ..errors import ParameterError
from ..streams.reports import Report
from ..tracking.tracker import Tracker
from . import map_formats
from .map_formats import Station

FRESH_SECONDS = 1.5  # the tools poll about once a second, and must not miss a short burst
NOTHING = Report([], [], [], 0, True, 0.0, ids=[])


class MapServer:
    """``/DOA_value.html``, ``/doa.xml`` and ``/doa.json``, each made whole from memory for every request.

    A bearing is served only once it has persisted, only while it is fresh, and never when marked uncalibrated.
    """

    def __init__(self, host: str, port: int, station: Station, surrounds: bool, sample_rate: float) -> None:
        self.station, self._surrounds = station, surrounds
        self._tracker = Tracker(rate=20, sample_rate=sample_rate)
        self._latest, self._heard = NOTHING, (NOTHING, 0.0)
        self._host, self.port = host.strip() or "127.0.0.1", checks.whole("port", port, 0, 65535)
        self._server: ThreadingHTTPServer | None = None
        self.start()

    def take(self, report: Report) -> None:
        """Take a window's report, or a tracker's."""
        if tracks := (self._tracker.update(report) if report.ids is None else report):
            self._latest = tracks._replace(angles=[], sigmas=[], snr_db=[], ids=[])
            if tracks.angles and tracks.calibrated is not False:
                self._heard = tracks, time.time()

    def start(self) -> None:
        if self._server:
            return
        try:
            self._server = ThreadingHTTPServer((self._host, self.port), self._handler())
        except OSError as error:
            raise ParameterError(
                f"cannot serve on {self._host}:{self.port} ({error.strerror}): choose another port or host"
            ) from None
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="map server", daemon=True).start()

    def stop(self) -> None:
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()

    def page(self, path: str) -> tuple[str, bytes] | None:
        """The content type and content at ``path``."""
        tracks, when = self._heard
        if time.time() - when > FRESH_SECONDS or tracks.rx_freq != self._latest.rx_freq:
            tracks, when = self._latest, time.time()
        if path == "/DOA_value.html":  # plain text despite its name, so that a browser runs nothing in a station's name
            return "text/plain; charset=utf-8", map_formats.kraken_csv(
                self.station, tracks, when, self._surrounds
            ).encode()
        if path == "/doa.xml":
            return "application/xml", map_formats.aggregator_xml(self.station, tracks, when)
        if path in ("/doa.json", "/"):
            return "application/json", map_formats.bearings_json(self.station, tracks, when).encode()
        return None

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        page = self.page

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                if not (found := page(urlsplit(self.path).path)):
                    self.send_error(HTTPStatus.NOT_FOUND, "try /DOA_value.html, /doa.xml or /doa.json")
                    return
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", found[0])
                self.send_header("Content-Length", str(len(found[1])))
                self.send_header("Cache-Control", "no-store")
                self.send_header("X-Content-Type-Options", "nosniff")
                self.end_headers()
                self.wfile.write(found[1])

            def log_message(self, *_: object) -> None:
                pass

        return Handler
