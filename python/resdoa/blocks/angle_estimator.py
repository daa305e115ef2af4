# SPDX-License-Identifier: GPL-3.0-or-later
"""Covariances to angles."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pmt
from gnuradio import gr

from .. import checks
from ..arrays.text import ArrayName
from ..errors import ModelError
from ..estimation.estimates import SPECTRUM_POINTS, Estimates
from ..estimation.estimator import LONGEST_CHUNK, Estimator
from ..kernels.threads import in_threads
from ..streams.dwells import DWELL_SECONDS, Dwell, Dwelling
from ..streams.reports import Reports, reports_of
from ..streams.stamping import stamp
from ..streams.tags import StreamTags, WindowRun
from .base import Running
from .messages import DOA, SPECTRUM, Pmt
from .report_block import ReportPort, must_wait
from .report_messages import reports_to_pmt
from .window_block import WindowBlock

if TYPE_CHECKING:
    from ..locating.positions import PositionSpec

ANGLE = pmt.intern("angle")
PREVIEW_SECONDS = 0.04
LONGEST_BATCH = 8192
ANGLE_BUFFER, SPECTRUM_BUFFER = 32768, 4096


class angle_estimator(WindowBlock):
    """The directions in each covariance matrix.

    Output 0 is a vector of L - 1 angles in degrees, strongest first and NaN-padded, with a ``doa`` tag. Output 1 is
    the 360-point spectrum, made only when connected. Message output ``doa`` gives every window's report, and
    ``batch`` many at once. ``dwell`` gives one report for each half second or burst, from the sum of its covariances.
    For displays, ``spectrum`` and ``angle`` (the strongest, for the QT GUI Compass) give 25 a second at most.

    Args:
        array: The array, text such as ``"uca:5:0.2m"``, or an array file.
        snapshots: Window length, for covariances that come with no ``windows`` tags.
        frequency: In Hz, for covariances whose tags give none.
        model: See :class:`Estimator`, as for the next three.
        method: ``"network"``, or a classical method.
        sources: A classical method's source count, or its counting rule.
        forward_backward: Whether a classical method averages forward and backward.
        tags: Put a ``doa`` tag on each item.
        messages: Send a ``doa`` message for each window.
        column_major: The matrices come column after column, as from gr-doa.
        position: Where the array is, as :func:`open_positions` takes it. Left out, ``position`` tags serve.
        dwell_seconds: The longest dwell, or None for no dwells. They need the sample rate.

    Attributes:
        listeners: Python functions, called in the block's thread with each batch of reports.
        refusal: Why windows are invalid at present, or "".
    """

    def __init__(
        self,
        array: ArrayName,
        snapshots: int = 500,
        frequency: float | None = None,
        model: str | os.PathLike[str] | None = None,
        method: str = "network",
        sources: int | str | None = None,
        forward_backward: bool = False,
        tags: bool = True,
        messages: bool = True,
        column_major: bool = False,
        *,
        position: "PositionSpec | None" = None,
        dwell_seconds: float | None = DWELL_SECONDS,
    ) -> None:
        self._estimator = Estimator(array, model, method, sources, forward_backward)
        self._frequency = checks.optional("frequency", frequency)
        snapshots = checks.whole("snapshots", snapshots, 1)
        self._estimator.check(snapshots, self._frequency)
        self._estimator.warm_up()
        elements = self._estimator.array.elements
        ports = gr.py_io_signature(0, 2, [(np.float32, (elements - 1,)), (np.float32, (SPECTRUM_POINTS,))])
        dwell_seconds = checks.optional("dwell_seconds", dwell_seconds)
        self._dwelling = Dwelling(dwell_seconds) if dwell_seconds else None
        self._positions = None
        if position is not None and not (isinstance(position, str) and not position.strip()):
            from ..locating.positions import open_positions

            self._positions = open_positions(position)
        super().__init__(elements, ports, WindowRun(0, snapshots, snapshots, StreamTags()))
        self._tags, self._messages, self._column_major = tags, messages, column_major
        self._next_preview, self.refusal = 0.0, ""
        self.listeners: list[Callable[[Reports], None]] = []
        self.set_min_output_buffer(0, ANGLE_BUFFER)
        self.set_min_output_buffer(1, SPECTRUM_BUFFER)
        self._doa, self._batch = ReportPort(self, "doa"), ReportPort(self, "batch", batched=True)
        self._dwell = ReportPort(self, "dwell")
        if self._positions:
            self.while_running.append(Running(self._positions))
        for port in (SPECTRUM, ANGLE):
            self.message_port_register_out(port)

    def set_frequency(self, frequency: float | None) -> None:
        self._frequency = checks.optional("frequency", frequency)

    def stop(self) -> bool:
        try:
            if self._dwelling and (last := self._dwelling.finish()):
                dwells = self._dwell_reports(last, Reports.of([]))
                self._publish(Reports(dwells[:0].with_fields(dwell=None).records, dwells))
        except Exception as error:
            self.fail(error)
        return super().stop()

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if must_wait(self._doa, self._batch, self._dwell):
            return 0
        count = min(LONGEST_BATCH, *map(len, (*inputs, *outputs)))
        pieces = list(self._pieces(inputs[0][:count]))
        # Reports need the interpreter and estimates mostly do not, so later pieces are estimated meanwhile.
        results = in_threads(lambda piece: self._estimate(*piece[1:]), pieces, worthwhile=count > LONGEST_CHUNK)
        for (start, matrices, run), estimates in zip(pieces, results, strict=True):
            for port, output in enumerate(outputs):
                output[start : start + len(matrices)] = estimates.spectrum if port else estimates.angles
            self._report(estimates, matrices, run, self.nitems_written(0) + start if self._tags and outputs else None)
            self._preview(estimates, matrices, run)
        self.consume_each(count)
        return count

    def _pieces(self, items: np.ndarray) -> Iterator[tuple[int, np.ndarray, WindowRun]]:
        for start, matrices, run in self.runs(items):
            if run.frequency is None and self._frequency:
                run = run.with_tags(rx_freq=self._frequency)
            matrices = matrices.transpose(0, 2, 1) if self._column_major else matrices
            for first in range(0, len(matrices), LONGEST_CHUNK):
                yield start + first, matrices[first : first + LONGEST_CHUNK], run.after(first)

    def _estimate(self, matrices: np.ndarray, run: WindowRun) -> Estimates:
        """While the tuning is unknown or outside the model's band, windows come out invalid and the flowgraph lives."""
        try:
            if run.frequency is None and self._estimator.array.in_metres:
                raise ModelError(f"{self._estimator.array} is in metres: set the frequency, or send an rx_freq tag")
            estimates, self.refusal = self._estimator.estimate(matrices, run.snapshots, run.frequency), ""
        except ModelError as error:
            if self.quiet:
                raise
            if self.refusal != str(error):
                self.refusal = str(error)
                self.complain(f"windows are invalid: {error}")
            return Estimates.invalid(*matrices.shape[:2])
        return estimates

    def _report(self, estimates: Estimates, matrices: np.ndarray, run: WindowRun, first_item: int | None) -> None:
        heard = self.listeners or self._batch.connected or self._dwell.connected
        heard = heard or (self._messages and self._doa.connected)
        if not heard and first_item is None:
            return
        reports, dictionaries = self._placed(reports_of(estimates, run), run), None
        if first_item is not None:
            add_tag, dictionaries = self.gateway.add_item_tag, reports_to_pmt(reports)
            for item, dictionary in enumerate(dictionaries, first_item):
                add_tag(0, item, DOA, dictionary)
        if heard and self._dwelling and run.tags.rx_rate:
            reports.dwells = self._dwell_reports(self._dwelling.add(matrices, reports, run), reports)
        self._publish(reports, dictionaries)

    def _placed(self, reports: Reports, run: WindowRun) -> Reports:
        """``reports`` with what a map needs: the position and, on a line, its mirror."""
        if self._positions:
            reports = stamp(reports, self._positions, run.tags.rx_rate)
        array = self._estimator.array
        if "latitude" in reports.names and not array.surrounds:
            return reports.with_fields(mirror_axis=array.field_of_view[1])
        return reports

    def _dwell_reports(self, ended: Sequence[Dwell | int], windows: Reports) -> Reports:
        """A report for each dwell, and for each index of one of ``windows`` that stands for a silence."""
        if not ended:
            return windows[:0]
        parts = []
        for dwell in ended:
            if isinstance(dwell, Dwell):
                run = dwell.as_window()
                parts.append(self._placed(reports_of(self._estimate(dwell.total[None], run), run), run))
            else:
                parts.append(windows[dwell : dwell + 1])
        return Reports.concatenate(parts).with_fields(dwell=True)

    def _publish(self, reports: Reports, dictionaries: list[Pmt] | None = None) -> None:
        for listener in self.listeners:
            listener(reports)
        self._batch.publish(reports)
        if self._messages:
            self._doa.publish(reports, dictionaries)
        if reports.dwells:
            self._dwell.publish(reports.dwells)

    def _preview(self, estimates: Estimates, matrices: np.ndarray, run: WindowRun) -> None:
        if time.monotonic() < self._next_preview:
            return
        self._next_preview = time.monotonic() + PREVIEW_SECONDS
        window = np.argmax(np.nan_to_num(estimates.snr_db[:, 0], nan=-np.inf))
        if estimates.counts[window]:
            self.message_port_pub(ANGLE, pmt.cons(ANGLE, pmt.from_double(float(estimates.angles[window, 0] % 360))))
        if self.has_subscribers(SPECTRUM):
            spectrum = self._estimate(matrices[window : window + 1], run).spectrum[0]
            self.message_port_pub(
                SPECTRUM, pmt.cons(pmt.make_dict(), pmt.init_f32vector(len(spectrum), spectrum.tolist()))
            )
