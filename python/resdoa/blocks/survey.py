# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to every transmission in the band."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pmt

from .. import checks
from ..arrays.text import ArrayName
from ..calibration.files import FileNames
from ..calibration.procedure import entry_of
from ..streams.tags import StreamTags
from ..surveying.records import Emitter, Findings, Transmission
from ..surveying.reports import bearing_reports
from ..surveying.scan import DWELL_SECONDS, Scan
from ..surveying.survey import Survey
from .base import Block, Running, optional_positions
from .messages import Pmt
from .report_block import ReportPort, must_wait
from .survey_messages import table_to_pmt, waterfall_to_pmt

if TYPE_CHECKING:
    from ..locating.positions import PositionSpec

TUNE, CALIBRATION = pmt.intern("tune"), pmt.intern("calibration")
ROW_SECONDS = 0.014
TABLE_SECONDS = 0.4


class survey(Block):
    """Finds every transmission in L coherent streams, with its direction.

    Message outputs ``doa`` and ``batch`` give a report for each burst, and about two a second for a longer
    transmission, with its channel in ``rx_freq`` and its emitter in ``ids``. ``transmissions`` gives those that have
    ended, ``emitters`` the whole table twice a second, and ``waterfall`` the picture. ``tune`` steps a source through a
    scan. Message input ``command`` takes ``freq``, and ``calibration`` a finder's measurements.

    Args:
        array: The array, its text form or its file.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        scan: The lowest and highest frequency in Hz, to step a live source between.
        dwell: Seconds for which a scan watches each step.
        position: Where the array is, as :func:`open_positions` takes it. Left out, ``position`` tags serve.
        calibration: See :class:`Survey`, as for the rest.

    Attributes:
        surveyor: The :class:`Survey` inside.
        listeners: Python functions, called in the block's thread with each :class:`Findings`.
    """

    def __init__(
        self,
        array: ArrayName,
        sample_rate: float | None = None,
        frequency: float | None = None,
        *,
        calibration: FileNames | None = None,
        scan: tuple[float, float] | None = None,
        dwell: float = DWELL_SECONDS,
        position: "PositionSpec | None" = None,
        resolution: float | None = None,
        remove_dc: bool = True,
        elevation: bool = False,
        sector: tuple[float, float] | None = None,
    ) -> None:
        positions = optional_positions(position)
        self.surveyor = Survey(
            array, sample_rate, frequency, calibration=calibration, resolution=resolution, remove_dc=remove_dc,
            elevation=elevation, sector=sector, positions=positions, scan=Scan.of(scan, dwell) if scan else None,
        )  # fmt: skip
        self.surveyor.warm_up()
        super().__init__([np.complex64] * self.surveyor.array.elements, None)
        self.ask_for_long_calls()
        self.listeners: list[Callable[[Findings], None]] = []
        self._retuned: float | None = None
        self._table_due = 0.0
        self._doa, self._batch = ReportPort(self, "doa"), ReportPort(self, "batch", batched=True)
        self._transmissions, self._emitters, self._waterfall = (
            ReportPort(self, name, batched=True) for name in ("transmissions", "emitters", "waterfall")
        )
        self.message_port_register_out(TUNE)
        if positions:
            self.while_running.append(Running(positions))
        self.accept_commands({"freq": self.set_frequency})
        self.listen(CALIBRATION, self._adopt)

    def set_frequency(self, frequency: float | None) -> None:
        """For a source that sends no ``rx_freq`` tags."""
        self._retuned = checks.optional("frequency", frequency)

    def start(self) -> bool:
        started = super().start()
        if self._waterfall.connected:
            self.surveyor.row_seconds = self.surveyor.row_seconds or ROW_SECONDS
        return started

    def stop(self) -> bool:
        try:
            if not self.failure:
                self._table_due = 0.0
                self._publish(self.surveyor.finish())
        except Exception as error:
            self.fail(error)
        return super().stop()

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if must_wait(self._doa, self._batch, self._transmissions, self._emitters, self._waterfall):
            return 0
        count = min(map(len, inputs))
        tags = self.tags_ahead(count)
        retuned, self._retuned = self._retuned, None
        if retuned:
            self._publish(self.surveyor.push([stream[:0] for stream in inputs], StreamTags(rx_freq=retuned)))
        edges = sorted({0, *tags, count})
        for first, last in pairwise(edges):
            self._publish(self.surveyor.push([stream[first:last] for stream in inputs], tags.get(first)))
        self.consume_each(count)
        return 0

    def _adopt(self, message: Pmt) -> None:
        told = pmt.to_python(message)
        if told["ok"]:
            self._publish(self.surveyor.calibrate(entry_of(told)))

    def _publish(self, findings: Findings) -> None:
        for listener in self.listeners:
            listener(findings)
        if findings.tune:
            self.message_port_pub(TUNE, pmt.cons(pmt.intern("freq"), pmt.from_double(findings.tune)))
        if findings.transmissions and self._transmissions.connected:
            self._transmissions.send(table_to_pmt(Transmission, findings.transmissions))
        if findings.bearings and (self._doa.connected or self._batch.connected):
            reports = bearing_reports(findings.bearings)
            self._doa.publish(reports)
            self._batch.publish(reports)
        if findings.waterfalls and self._waterfall.connected:
            for waterfall in findings.waterfalls:
                self._waterfall.send(waterfall_to_pmt(waterfall))
        if self.surveyor.seconds >= self._table_due and self._emitters.connected:
            self._table_due = self.surveyor.seconds + TABLE_SECONDS
            self._emitters.send(table_to_pmt(Emitter, self.surveyor.emitters()))
