# SPDX-License-Identifier: GPL-3.0-or-later
"""Standard output that a command can give up on.

A signal cannot reach one of GNU Radio's threads, so one that writes to a full pipe would never let its flowgraph stop.
"""

import io
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

GRACE_SECONDS = 1.0  # for the reader to take what is left, after an interrupt
POLL_SECONDS = 0.05


@contextmanager
def abandonable_output(interrupted: threading.Event) -> Iterator[None]:
    """Within it, writing to ``sys.stdout`` waits for a slow reader only until shortly after ``interrupted`` is set."""
    real = sys.__stdout__
    if real is None or sys.stdout is not real:
        yield
        return
    real.flush()
    relay = _Relay(real.fileno(), interrupted)
    text = io.TextIOWrapper(io.BufferedWriter(relay), real.encoding, real.errors, line_buffering=real.isatty())
    with text, redirect_stdout(text):
        yield


class _Relay(io.RawIOBase):
    """Leaves the writing itself to a thread that the process does not wait for."""

    def __init__(self, descriptor: int, interrupted: threading.Event) -> None:
        self._descriptor, self._interrupted, self._deadline = descriptor, interrupted, float("inf")
        self._pending: queue.Queue[bytes] = queue.Queue(4)
        self._error: OSError | None = None
        self._thread = threading.Thread(target=self._write_pending, daemon=True)
        self._thread.start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Any) -> int:
        self._raise_error()
        if content := bytes(data):
            self._hand_over(content)
        return len(content)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._hand_over(b"")
            while self._thread.is_alive() and not self._abandoned():
                self._thread.join(POLL_SECONDS)
            if self._thread.is_alive():  # whatever the command prints last would wait as well
                with open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), self._descriptor)
            self._raise_error()

    def _hand_over(self, content: bytes) -> None:
        while not self._abandoned():
            with suppress(queue.Full):
                return self._pending.put(content, timeout=POLL_SECONDS)

    def _abandoned(self) -> bool:
        if self._interrupted.is_set():
            self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
        return time.monotonic() > self._deadline

    def _write_pending(self) -> None:
        while rest := memoryview(self._pending.get()):
            try:
                while rest and not self._error:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError as error:
                self._error = error

    def _raise_error(self) -> None:
        if self._error:
            raise self._error
