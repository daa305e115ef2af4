# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets a KrakenSDR's frequency and gain over Heimdall's control socket."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from . import heimdall
from .kraken_tuning import KrakenTuning, Request
from .sockets import POLL_SECONDS, Connection, Stopped

RETRY_SECONDS = 1.0
REPLY_SECONDS = 30.0  # V1 answers between frames, and not while it switches its noise source
LAST_REPLY_SECONDS = 3.0  # for one that is owed on stopping
V2_DEFAULT_RATE = 2.4e6
LONGEST_LINE = 1 << 16

log = logging.getLogger(__name__)


class KrakenControl:
    """Sends what ``tuning`` asks for, and tells it the answers.

    Attributes:
        rate: Samples per second, from a V2 server's status lines.
    """

    def __init__(self, host: str, port: int, protocol: int, channels: int, tuning: KrakenTuning) -> None:
        self._address, self._protocol, self._channels, self._tuning = (host, port), protocol, channels, tuning
        self.rate = V2_DEFAULT_RATE

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Serve on a thread of its own for the length of a ``with`` block."""
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(stop,), name="kraken control", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _run(self, stop: threading.Event) -> None:
        complained = False
        while not stop.is_set():
            has_settings = self._tuning.frequency is not None or self._tuning.gain is not None
            if self._protocol == 1 and not has_settings:  # it serves one controller, so leave it to others
                stop.wait(POLL_SECONDS)
                continue
            self._tuning.forget_requests()
            try:
                with Connection(self._address, stop, REPLY_SECONDS, LAST_REPLY_SECONDS) as connection:
                    complained = False
                    (self._serve_v1 if self._protocol == 1 else self._serve_v2)(connection)
            except Stopped:
                return
            except OSError as error:
                if has_settings and not complained:
                    log.warning(
                        "cannot tune the KrakenSDR through %s:%d, and will keep trying: %s", *self._address, error
                    )
                complained = True
                stop.wait(RETRY_SECONDS)

    def _serve_v1(self, connection: Connection) -> None:
        self._exchange_v1(connection, Request("init"))
        while not connection.stop.wait(POLL_SECONDS):
            for request in self._tuning.take_requests():
                self._exchange_v1(connection, request)
        connection.send(heimdall.v1_command(*Request("exit"), self._channels))

    def _exchange_v1(self, connection: Connection, request: Request) -> None:
        connection.send(heimdall.v1_command(*request, self._channels))
        connection.read(heimdall.V1_COMMAND_BYTES)

    def _serve_v2(self, connection: Connection) -> None:
        unfinished = b""
        while not connection.stop.is_set():
            for request in self._tuning.take_requests():
                connection.send(heimdall.v2_command(*request))
            *lines, unfinished = (unfinished[-LONGEST_LINE:] + connection.poll()).split(b"\n")
            for line in lines:
                self._take_v2_line(line)

    def _take_v2_line(self, line: bytes) -> None:
        try:
            reply = json.loads(line)
            if reply.get("status") == "error":
                message = str(reply.get("message"))
                if message.startswith("Frequency out of range"):
                    self._tuning.note_refusal(message)
                else:
                    log.warning("the KrakenSDR refused a setting: %s", message)
            elif "frequency_change_counter" in reply:
                self._tuning.note_scanner(bool(reply["enabled"]))
            elif 0 < (rate := float(reply["settings"]["sample_rate"])) < 1e9:
                self.rate = rate
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass  # an acknowledgement, or a line of no use here
