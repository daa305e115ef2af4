# SPDX-License-Identifier: GPL-3.0-or-later
"""A TCP connection whose waits end promptly when a thread is told to stop."""

import socket
import threading
import time
from collections.abc import Callable

import numpy as np

POLL_SECONDS = 0.05
CONNECT_SECONDS = 3.0


class Stopped(Exception):
    """The stop event was set during a wait."""


class Connection:
    """Reads raise TimeoutError after ``patience`` seconds of silence, and tell ``on_silence`` how long it has been."""

    def __init__(
        self,
        address: tuple[str, int],
        stop: threading.Event,
        patience: float,
        on_silence: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.stop, self.patience, self._on_silence = stop, patience, on_silence
        self._socket = socket.create_connection(address, CONNECT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
            elif self.stop.is_set():
                raise Stopped
            elif time.monotonic() - heard > self.patience:
                raise TimeoutError(f"nothing arrived for {self.patience:g} seconds")
            else:
                self._on_silence(time.monotonic() - heard)
        return content

    def poll(self) -> bytes:
        """Whatever arrives in a moment."""
        content = bytearray(1 << 16)
        return bytes(content[: self._receive(memoryview(content))])

    def _receive(self, into: memoryview) -> int:
        try:
            received = self._socket.recv_into(into)
        except TimeoutError:
            return 0
        if not received:
            raise ConnectionResetError("the server closed the connection")
        return received
