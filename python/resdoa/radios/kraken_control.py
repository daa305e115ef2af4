# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets a KrakenSDR's frequency and gain over Heimdall's control socket."""

import json
import logging
import threading

from . import heimdall
from .sockets import Connection, Stopped

RETRY_SECONDS = 1.0
REPLY_SECONDS = 30.0  # Heimdall answers between frames, and not while it calibrates
V2_DEFAULT_RATE = 2.4e6
LONGEST_LINE = 1 << 16

log = logging.getLogger(__name__)


class KrakenControl:
    """Keeps the server at the ``wanted`` settings, one request at a time, and sends them again on a new connection.

    Attributes:
        wanted: ``frequency`` in Hz and ``gain`` in dB; a missing one stays as the server has it.
        rate: Samples per second, from a V2 server's status lines.
    """

    def __init__(self, host: str, port: int, protocol: int, channels: int) -> None:
        self._address, self._protocol, self._channels = (host, port), protocol, channels
        self.wanted: dict[str, float] = {}
        self.rate = V2_DEFAULT_RATE

    def run(self, stop: threading.Event) -> None:
        """Serve until ``stop`` is set."""
        complained = False
        while not stop.is_set():
            if self._protocol == 1 and not self.wanted:
                stop.wait(0.05)
                continue
            try:
                with Connection(self._address, stop, REPLY_SECONDS) as connection:
                    complained = False
                    (self._serve_v1 if self._protocol == 1 else self._serve_v2)(connection, stop)
            except Stopped:
                return
            except OSError as error:
                if self.wanted and not complained:
                    log.warning(
                        "cannot tune the KrakenSDR through %s:%d, and will keep trying: %s", *self._address, error
                    )
                complained = True
                stop.wait(RETRY_SECONDS)

    def _changes(self, sent: dict[str, float]) -> list[tuple[str, float]]:
        changes = [(name, value) for name, value in sorted(self.wanted.items()) if sent.get(name) != value]
        sent.update(changes)
        return changes

    def _serve_v1(self, connection: Connection, stop: threading.Event) -> None:
        sent: dict[str, float] = {}
        commands = [heimdall.v1_command("INIT")]
        while not stop.is_set():
            for command in commands:
                connection.send(command)
                connection.read(heimdall.V1_COMMAND_BYTES)
            stop.wait(0.02)
            commands = [
                heimdall.v1_command(name[:4].upper(), value, self._channels) for name, value in self._changes(sent)
            ]
        connection.send(heimdall.v1_command("EXIT"))

    def _serve_v2(self, connection: Connection, stop: threading.Event) -> None:
        sent: dict[str, float] = {}
        unfinished = b""
        while not stop.is_set():
            for name, value in self._changes(sent):
                connection.send(heimdall.v2_command(name, value))
            *lines, unfinished = (unfinished[-LONGEST_LINE:] + connection.poll()).split(b"\n")
            for line in lines:
                self._take_v2_line(line)

    def _take_v2_line(self, line: bytes) -> None:
        try:
            reply = json.loads(line)
            if reply.get("status") == "error":
                log.warning("the KrakenSDR refused a setting: %s", reply.get("message"))
            elif 0 < (rate := float(reply["settings"]["sample_rate"])) < 1e9:
                self.rate = rate
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass  # an acknowledgement, or a line of no use here
