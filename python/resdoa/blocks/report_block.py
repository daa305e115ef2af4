# SPDX-License-Identifier: GPL-3.0-or-later
"""How reports pass between blocks: in batches where both ends know them, with back-pressure, and to the last one."""

import time
from typing import Any, NamedTuple

import pmt

from ..streams.reports import Report, Reports
from .base import Block
from .messages import DOA, Pmt
from .report_messages import batch_from_pmt, batch_to_pmt, is_batch, report_from_pmt, reports_to_pmt
from .workarounds import blocks_by_alias, has_ended

SYSTEM = pmt.intern("system")
DONE = pmt.cons(pmt.intern("done"), pmt.from_long(1))
MOST_GATHERED = 256  # single reports that may wait to be taken together
MOST_QUEUED_BATCHES, MOST_QUEUED_REPORTS = 32, 16384  # at a receiver; either is some tens of megabytes at most
PAUSE_SECONDS = 0.001
LONGEST_FAREWELL = 10.0  # seconds that a stopping block waits for senders that go on running


class ReportBlock(Block):
    """Has the message input ``doa``, for single reports and for batches, and gives either to :meth:`take`.

    Attributes:
        senders: The open ports that feed it.
        outputs: Its own ports, if it passes reports on.
    """

    def __init__(self, in_sig: Any = None, out_sig: Any = None) -> None:
        super().__init__(in_sig, out_sig)
        self.senders: set[ReportPort] = set()
        self.outputs: list[ReportPort] = []
        self._gathered: list[Report] = []
        self.listen(DOA, self._receive)
        self.handle(SYSTEM, self._finish_after_the_last_sender)

    def take(self, reports: Reports) -> None:
        """Use a batch, in the block's own thread."""
        raise NotImplementedError

    def stop(self) -> bool:
        """Takes the last reports, so a subclass calls this before it closes anything."""
        self.take_the_rest()
        return super().stop()

    def take_the_rest(self) -> None:
        deadline = time.monotonic() + LONGEST_FAREWELL
        while self.senders and time.monotonic() < deadline:
            self.drain(DOA)
            time.sleep(PAUSE_SECONDS)
        for sender in list(self.senders):
            sender.forget(self)
        self.drain(DOA)

    def _finish_after_the_last_sender(self, message: Pmt) -> None:
        """GNU Radio ends a block as soon as any one of its senders has ended."""
        if not self.senders:
            self.system_handler(message)

    def _receive(self, message: Pmt) -> None:
        try:
            if is_batch(message):
                self._take_gathered()
                self.take(batch_from_pmt(message))
            else:
                self._gathered.append(report_from_pmt(message))
        finally:
            if len(self._gathered) >= MOST_GATHERED or not self.nmsgs(DOA):
                self._take_gathered()

    def _take_gathered(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered:
            self.take(Reports.of(gathered))


class _Stranger(NamedTuple):
    """A receiver that is not ours. Its ``queues`` are the same block as a basic one, which is far quicker to call."""

    block: Any
    queues: Any
    port: Pmt


class ReportPort:
    """A message output of ``block`` that gives a dictionary for each report or, if ``batched``, a PDU for each batch.

    A :class:`ReportBlock` gets batches from either kind. The port opens and closes with the block.
    """

    def __init__(self, block: Block, name: str, batched: bool = False) -> None:
        self._block, self._port, self._batched = block, pmt.intern(name), batched
        self._ours: list[ReportBlock] = []
        self._others: list[_Stranger] = []
        block.message_port_register_out(self._port)
        block.while_running.append(self)
        if isinstance(block, ReportBlock):
            block.outputs.append(self)

    def __enter__(self) -> None:
        """Take the blocks that are within reach off the port, to serve them directly.

        GNU Radio would end them before the sender's ``stop``. It subscribes them anew at every start.
        """
        known, subscribers = blocks_by_alias(), self._block.message_subscribers(self._port)
        for subscriber in [pmt.nth(index, subscribers) for index in range(pmt.length(subscribers))]:
            receiver, port = known.get(str(pmt.car(subscriber))), pmt.cdr(subscriber)
            if receiver is None:
                continue
            self._block.message_port_unsub(self._port, subscriber)
            if isinstance(receiver, ReportBlock) and pmt.eq(port, DOA):
                self._ours.append(receiver)
                receiver.senders.add(self)
            else:
                self._others.append(_Stranger(receiver, receiver.to_basic_block(), port))

    def __exit__(self, *_: object) -> None:
        receivers, self._others = [*self._ours, *(other.queues for other in self._others)], []
        for receiver in self._ours:
            self.forget(receiver)
        if has_ended(self._block):
            for receiver in receivers:
                receiver.insert_tail(SYSTEM, DONE)

    def forget(self, receiver: ReportBlock) -> None:
        self._ours = [other for other in self._ours if other is not receiver]
        receiver.senders.discard(self)

    @property
    def connected(self) -> bool:
        return bool(self._ours or self._others) or self._block.has_subscribers(self._port)

    def congested(self, passed: tuple["ReportPort", ...] = ()) -> bool:
        """Whether a receiver, or one further on, is far behind. Message queues themselves have no limit."""
        most = MOST_QUEUED_BATCHES if self._batched else MOST_QUEUED_REPORTS
        onward = (port for receiver in self._ours for port in receiver.outputs if port not in passed)
        return (
            any(receiver.nmsgs(DOA) > MOST_QUEUED_BATCHES and not has_ended(receiver) for receiver in self._ours)
            or any(other.queues.nmsgs(other.port) > most and not has_ended(other.block) for other in self._others)
            or any(port.congested((*passed, self)) for port in onward)
        )

    def publish(self, reports: Reports, dictionaries: list[Pmt] | None = None) -> None:
        """Send ``reports``. A caller that has their ``dictionaries`` already gives them too."""
        if not self.connected or not (reports or reports.dwells):
            return
        if self._batched:
            self.send(batch_to_pmt(reports))
            return
        for receiver in self._ours:
            receiver.insert_tail(DOA, batch_to_pmt(reports))
        if self._others or self._block.has_subscribers(self._port):
            self._send_to_others(dictionaries or reports_to_pmt(reports))

    def send(self, message: Pmt) -> None:
        """Send any message to every receiver."""
        for receiver in self._ours:
            receiver.insert_tail(DOA, message)
        self._send_to_others([message])

    def _send_to_others(self, messages: list[Pmt]) -> None:
        posts = [(other.queues.insert_tail, other.port) for other in self._others if not has_ended(other.block)]
        if self._block.has_subscribers(self._port):
            posts.append((self._block.gateway.message_port_pub, self._port))
        for post, port in posts:
            for message in messages:  # back to back, so that the receiver is not woken anew for each
                post(port, message)


def must_wait(*ports: ReportPort) -> bool:
    """Pause if any of ``ports`` is congested. A stream block then consumes nothing, and is soon called again."""
    if congested := any(port.congested() for port in ports):
        time.sleep(PAUSE_SECONDS)
    return congested
