# SPDX-License-Identifier: GPL-3.0-or-later
"""A TCP connection whose waits end promptly when a thread is told to stop."""

import socket
import threading
import time
from collections.abc import Callable

import numpy as np

POLL_SECONDS = 0.05
CONNECT_SECONDS = 3.0
# Where the system has these options, a host that has vanished is noticed in 15 seconds.
KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 5, "TCP_USER_TIMEOUT": 15_000}


class Stopped(Exception):
    """The stop event was set during a wait."""


class Connection:
    """A connection whose reads tell ``on_silence`` how long nothing has come.

    Attributes:
        patience: Seconds of silence after which a read raises TimeoutError.
        grace: Seconds of silence after which a read raises :class:`Stopped`, once ``stop`` is set.
    """

    def __init__(
        self,
        address: tuple[str, int],
        stop: threading.Event,
        patience: float,
        grace: float = 0.0,
        on_silence: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.stop, self.patience, self.grace, self._on_silence = stop, patience, grace, on_silence
        self._socket = socket.create_connection(address, CONNECT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in KEEPALIVE.keys() & vars(socket):
            self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), KEEPALIVE[option])
        self._socket.settimeout(POLL_SECONDS)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def send(self, message: bytes) -> None:
        self._socket.sendall(message)

    def read(self, count: int) -> memoryview:
        """Exactly ``count`` bytes."""
        rest = content = np.empty(count, np.uint8).data  # NumPy asks for huge pages and does not clear them
        heard = time.monotonic()
        while len(rest):
            if received := self._receive(rest):
                rest, heard = rest[received:], time.monotonic()
                continue
            silence = time.monotonic() - heard
            if self.stop.is_set() and silence > self.grace:
                raise Stopped
            if silence > self.patience:
                raise TimeoutError(f"nothing arrived for {self.patience:g} seconds")
            self._on_silence(silence)
        return content

    def poll(self) -> bytes:
        """Whatever arrives in a moment."""
        content = bytearray(1 << 16)
        return bytes(content[: self._receive(memoryview(content))])

    def _receive(self, into: memoryview) -> int:
        try:
            received = self._socket.recv_into(into)
        except TimeoutError as error:
            if error.errno:  # the system gave the host up; our own poll has no number
                raise
            return 0
        if not received:
            raise ConnectionResetError("the server closed the connection")
        return received
