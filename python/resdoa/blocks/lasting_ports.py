# SPDX-License-Identifier: GPL-3.0-or-later
"""Message outputs that still reach any block from their own block's ``stop``."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pmt

from .base import Block
from .messages import Pmt
from .report_block import DONE, PAUSE_SECONDS, SYSTEM
from .workarounds import blocks_by_alias, has_ended

MOST_QUEUED = 32
LONGEST_FAREWELL = 2.0  # seconds


class LastingPorts:
    """GNU Radio ends a block's subscribers as soon as its input ends, before ``stop`` can send the last results.

    So while the block runs, its ``ports`` have their subscribers only within :meth:`sending`.
    """

    def __init__(self, block: Block, ports: Sequence[Pmt]) -> None:
        self._block, self._ports = block, ports
        self._held: list[tuple[Pmt, Pmt, Any]] = []  # port, subscriber, and the subscribing block if it is known
        block.while_running.append(self)

    def __enter__(self) -> None:
        known = blocks_by_alias()
        for port in self._ports:
            subscribers = self._block.message_subscribers(port)
            for subscriber in [pmt.nth(index, subscribers) for index in range(pmt.length(subscribers))]:
                self._block.message_port_unsub(port, subscriber)
                self._held.append((port, subscriber, known.get(str(pmt.car(subscriber)))))

    def __exit__(self, *_: object) -> None:
        if has_ended(self._block):
            deadline = time.monotonic() + LONGEST_FAREWELL
            while self.backlog() and time.monotonic() < deadline:
                time.sleep(PAUSE_SECONDS)
            self._held = [(self._ports[0], pmt.cons(pmt.car(each), SYSTEM), None) for _, each, _ in self._held]
            with self.sending():
                self._block.message_port_pub(self._ports[0], DONE)
        self._held = []

    def is_connected(self, port: Pmt) -> bool:
        return any(pmt.eq(port, own) for own, _, _ in self._held)

    def backlog(self) -> int:
        """The most messages that a running subscriber has yet to take."""
        queues = ((block, pmt.cdr(subscriber)) for _, subscriber, block in self._held if block is not None)
        return max((block.nmsgs(port) for block, port in queues if not has_ended(block)), default=0)

    @contextmanager
    def sending(self) -> Iterator[None]:
        for port, subscriber, _ in self._held:
            self._block.message_port_sub(port, subscriber)
        try:
            yield
        finally:
            for port, subscriber, _ in self._held:
                self._block.message_port_unsub(port, subscriber)
