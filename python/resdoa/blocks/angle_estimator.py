# SPDX-License-Identifier: GPL-3.0-or-later
"""Covariances to angles."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pmt
from gnuradio import gr

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..arrays.view import mirror_axis_of
from ..errors import ModelError, ParameterError
from ..estimation.estimates import SPECTRUM_POINTS, Estimates
from ..estimation.estimator import Estimator
from ..streams.bad_channels import BadChannelWatch
from ..streams.batching import Batching, Piece, cut_into_pieces
from ..streams.dwells import DWELL_SECONDS, Dwell, Dwelling
from ..streams.reports import Reports
from ..streams.stamping import stamp
from ..streams.tags import StreamTags, WindowRun
from .base import Running, optional_positions
from .messages import DOA, SPECTRUM, Pmt
from .report_block import ReportPort, must_wait
from .report_messages import reports_to_pmt
from .window_block import WindowBlock

if TYPE_CHECKING:
    from ..locating.positions import PositionSpec

ANGLE = pmt.intern("angle")
PREVIEW_SECONDS = 0.04
FEW_SPECTRA = 256  # cost less than estimating one of their windows again
PERSISTENTLY_BAD = 50  # windows more in which a channel was bad than good, at which it is named in a warning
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
        elevation: Also estimate elevation, on an array that is not a line.
        sector: From and to, in degrees clockwise: where sources are known to be.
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
        elevation: bool = False,
        sector: tuple[float, float] | None = None,
        position: "PositionSpec | None" = None,
        dwell_seconds: float | None = DWELL_SECONDS,
    ) -> None:
        self._estimator = Estimator(
            as_array(array), model, method, sources, forward_backward, elevation=elevation, sector=sector
        )
        self._frequency = checks.optional("frequency", frequency)
        snapshots = checks.whole("snapshots", snapshots, 1)
        self._estimator.check(snapshots, self._frequency)
        self._estimator.warm_up()
        elements = self._estimator.array.elements
        ports = gr.py_io_signature(0, 2, [(np.float32, (elements - 1,)), (np.float32, (SPECTRUM_POINTS,))])
        dwell_seconds = checks.optional("dwell_seconds", dwell_seconds)
        self._dwelling = Dwelling(dwell_seconds) if dwell_seconds else None
        self._positions = optional_positions(position)
        super().__init__(elements, ports, WindowRun(0, snapshots, snapshots, StreamTags()))
        self._tags, self._messages, self._column_major = tags, messages, column_major
        self._batching, self._next_preview = Batching(), 0.0
        self.refusal = ""
        self._watch = BadChannelWatch(elements, PERSISTENTLY_BAD)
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
        rest = self._batching.rest()
        try:
            for piece, estimates in () if self.failure else rest:
                self._report(estimates, piece, None)
            if self._dwelling and (dwells := self._dwell_reports(self._dwelling.finish())):
                self._publish(Reports(dwells[:0].with_fields(dwell=None).records, dwells))
        except Exception as error:
            self.fail(error)
        return super().stop()

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if must_wait(self._doa, self._batch, self._dwell) or self._batching.gathers(inputs[0]):
            return 0
        if count := self._batching.quota(len(inputs[0]), min(map(len, outputs), default=sys.maxsize)):
            self._batching.start(self._estimate, self._pieces(inputs[0][:count].copy()))
            self.consume_each(count)
        made = 0
        for piece, estimates in self._batching.due():
            for port, output in enumerate(outputs):
                output[made : made + len(estimates)] = estimates.spectrum if port else estimates.angles
            self._report(estimates, piece, self.nitems_written(0) + made if self._tags and outputs else None)
            self._preview(estimates, piece)
            for warning in self._watch.warnings(estimates):
                self.complain(warning)
            made += len(estimates)
        return made

    def _pieces(self, items: np.ndarray) -> list[Piece]:
        matrices = items.reshape(-1, self._elements, self._elements)
        matrices = matrices.transpose(0, 2, 1) if self._column_major else matrices
        spans = [(start, start + len(own), self._tuned(run)) for start, own, run in self.runs(items)]
        return list(cut_into_pieces(matrices, spans, self._kind_of))

    def _tuned(self, run: WindowRun) -> WindowRun:
        return run.with_tags(rx_freq=self._frequency) if run.frequency is None and self._frequency else run

    def _kind_of(self, run: WindowRun) -> tuple[bool, str]:
        """What runs must share to be estimated together: whether they are tuned, and any reason to refuse them."""
        tuned = (run.frequency or 0) > 0
        if not tuned and self._estimator.array.in_metres:
            return tuned, f"{self._estimator.array} is in metres: set the frequency, or send an rx_freq tag"
        try:
            self._estimator.check(run.snapshots, run.frequency if tuned else None)
        except (ModelError, ParameterError) as error:
            return tuned, str(error)
        return tuned, ""

    def _estimate(self, piece: Piece) -> Estimates:
        """While the tuning is unknown or cannot be served, windows come out invalid and the flowgraph lives."""
        tuned, refusal = self._kind_of(piece.runs[0][1])
        if refusal and self.quiet:
            raise ModelError(refusal)
        if refusal and refusal != self.refusal:
            self.complain(f"windows are invalid: {refusal}")
        self.refusal = refusal
        if refusal:
            return Estimates.invalid(len(piece.matrices), self._elements, self._estimator.elevation)
        snapshots, frequencies, widths = np.empty((3, len(piece.matrices)))
        for rows, run in piece.runs:
            snapshots[rows], frequencies[rows] = run.snapshots, run.frequency or 0
            widths[rows] = run.channel_width or run.tags.rx_rate or 0
        return self._estimator.estimate(
            piece.matrices, snapshots, frequencies if tuned else None, widths if widths.any() else None
        )

    def _report(self, estimates: Estimates, piece: Piece, first_item: int | None) -> None:
        """Send the reports, and put them on the output items from ``first_item`` on unless that is None."""
        heard = self.listeners or self._batch.connected or self._dwell.connected
        heard = heard or (self._messages and self._doa.connected)
        if not heard and first_item is None:
            return
        reports, dictionaries = self._reports(estimates, piece), None
        if first_item is not None:
            add_tag, dictionaries = self.gateway.add_item_tag, reports_to_pmt(reports)
            for item, dictionary in enumerate(dictionaries, first_item):
                add_tag(0, item, DOA, dictionary)
        timed = [(rows, run) for rows, run in piece.runs if run.tags.rx_rate]
        if heard and self._dwelling and timed:
            ended = [self._dwelling.add(piece.matrices[rows], reports[rows], run) for rows, run in timed]
            reports.dwells = self._dwell_reports([dwell for some in ended for dwell in some]) or reports[:0]
        self._publish(reports, dictionaries)

    def _reports(self, estimates: Estimates, piece: Piece) -> Reports:
        found = Reports.from_estimates(estimates)
        described = [found[rows].with_fields(**run.describe(rows.stop - rows.start)) for rows, run in piece.runs]
        return self._placed(Reports.concatenate(described), piece.runs[0][1])

    def _placed(self, reports: Reports, run: WindowRun) -> Reports:
        """``reports`` with what a map needs: the position and, on a line, its mirror."""
        if self._positions:
            reports = stamp(reports, self._positions, run.tags.rx_rate)
        array = self._estimator.array
        if "latitude" in reports.names and not array.surrounds:
            return reports.with_fields(mirror_axis=mirror_axis_of(array))
        return reports

    def _dwell_reports(self, ended: Sequence[Dwell | Reports]) -> Reports | None:
        """A report for each dwell, and for each idle window that stands for a silence, in order."""
        parts = [idle for idle in ended if isinstance(idle, Reports)]
        dwells = [(dwell.total, dwell.as_window()) for dwell in ended if isinstance(dwell, Dwell)]
        for _, group in groupby(dwells, lambda dwell: self._kind_of(dwell[1])):
            totals, runs = zip(*group, strict=True)
            piece = Piece(np.stack(totals), [(slice(row, row + 1), run) for row, run in enumerate(runs)])
            parts.append(self._reports(self._estimate(piece), piece))
        if not parts:
            return None
        reports = Reports.concatenate(parts)
        return reports[np.argsort(reports["offset"], kind="stable")].with_fields(dwell=True)

    def _publish(self, reports: Reports, dictionaries: list[Pmt] | None = None) -> None:
        for listener in self.listeners:
            listener(reports)
        self._batch.publish(reports)
        if self._messages:
            self._doa.publish(reports, dictionaries)
        if reports.dwells:
            self._dwell.publish(reports.dwells)

    def _preview(self, estimates: Estimates, piece: Piece) -> None:
        if time.monotonic() < self._next_preview:
            return
        self._next_preview = time.monotonic() + PREVIEW_SECONDS
        window = int(np.argmax(np.nan_to_num(estimates.snr_db[:, 0], nan=-np.inf)))
        if estimates.counts[window]:
            self.message_port_pub(ANGLE, pmt.cons(ANGLE, pmt.from_double(float(estimates.angles[window, 0] % 360))))
        if self.has_subscribers(SPECTRUM):
            if len(estimates) > FEW_SPECTRA:
                run = next(run for rows, run in piece.runs if window < rows.stop)
                estimates = self._estimate(Piece(piece.matrices[window : window + 1], [(slice(0, 1), run)]))
                window = 0
            spectrum = estimates.spectrum[window]
            self.message_port_pub(
                SPECTRUM, pmt.cons(pmt.make_dict(), pmt.init_f32vector(len(spectrum), spectrum.tolist()))
            )
