# SPDX-License-Identifier: GPL-3.0-or-later
"""A beam on a tagged stream: it follows retunes, applies the calibration, and says what its output is."""

from dataclasses import replace

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..calibration.corrector import Corrector
from ..calibration.files import Entry, FileNames
from ..errors import ParameterError
from ..streams.channel import Channel
from ..streams.reports import Reports
from ..streams.tags import Chunk, StreamTags, Timeline
from .beam import Beam
from .downconverter import Downconverter


class BeamReceiver:
    """The beamformer block without GNU Radio. Its arguments are the block's.

    Attributes:
        track: The identity that :meth:`follow` looks for, or None.
        beam: None until the first samples, and while an array in metres has no frequency.
    """

    def __init__(
        self,
        array: Array,
        frequency: float | None,
        sample_rate: float | None,
        offset: float,
        bandwidth: float | None,
        decimation: int | None,
        calibration: FileNames | None,
    ) -> None:
        rate = checks.optional("sample_rate", sample_rate)
        if not bandwidth and (offset or decimation not in (None, 1)):
            raise ParameterError("an offset or a decimation selects a channel, so it needs a bandwidth too")
        self._converter = None
        if bandwidth:
            self._converter = Downconverter(array.elements, Channel(0, offset, bandwidth).at(rate), decimation)
        self._array, self._corrector = array, Corrector(array, calibration)
        self._timeline = Timeline(StreamTags(rx_rate=rate, rx_freq=checks.optional("frequency", frequency)))
        self._position, self._aim = 0, (0.0, 0.0)
        self._tuning: tuple | None = None
        self._owes_tags, self._after_gap = True, False
        self.track: int | None = None
        self.beam: Beam | None = None

    @property
    def decimation(self) -> int:
        return self._converter.decimation if self._converter else 1

    @property
    def widest(self) -> float:
        """The most Hz that the channel can span."""
        return self._converter.output_rate if self._converter else np.inf

    @property
    def aim(self) -> tuple[float, float]:
        """The angle and the elevation in degrees."""
        return self._aim

    def turn(self, angle: float, elevation: float) -> None:
        self._aim = checks.number("angle", angle), checks.number("elevation", elevation, -90, 90)
        if self.beam:
            self.beam.aim(*self._aim)

    def change_channel(self, **changes: float) -> None:
        """Set the ``offset`` or the ``bandwidth``."""
        if self._converter:
            self._converter.tune(replace(self._converter.channel, **changes))
            self._owes_tags = True
        elif any(changes.values()):
            raise ParameterError("there is no channel to change: give a bandwidth from the start")

    def follow(self, reports: Reports) -> None:
        """Turn to where ``track`` was last seen in ``reports``, and move to its channel if it has left this one."""
        rows, columns = np.nonzero(reports["ids"] == (self.track or -1))
        if not len(rows):
            return
        report, index, tuned = reports[rows[-1]], columns[-1], self._state().rx_freq
        self.turn(report.angles[index], np.nan_to_num(report.elevations[index]) if report.elevations else self._aim[1])
        if self._converter and report.rx_freq and tuned:
            channel, offset = self._converter.channel, report.rx_freq - tuned
            if abs(offset - channel.offset) > channel.bandwidth / 4 and abs(offset) <= channel.sample_rate / 2:
                self.change_channel(offset=offset)

    def take_calibration(self, entry: Entry) -> None:
        """Use a calibration that has just been measured, until the receiver's tuning or phases change."""
        self._corrector.take_measured(entry, self._state())
        self._tuning = None

    def take_tags(self, tags: StreamTags) -> None:
        """Take in the ``tags`` on the next sample."""
        if self._converter:
            self._converter.channel.check_rate(tags.rx_rate)
        self._after_gap |= self._timeline.update(self._position, tags)
        self._owes_tags |= self._after_gap or any((tags.rx_time, tags.rx_rate, tags.rx_freq))

    def process(self, samples: np.ndarray) -> Chunk:
        """The output [1, M] for the next ``samples`` [L, N], with any tags for its first sample."""
        state, output_state = self._state(), self._output_state()
        self._position += samples.shape[1]
        if self._converter:
            samples = self._converter.process(samples)
        self._keep_tuned(state, output_state)
        output = self.beam.process(samples) if self.beam else np.zeros(samples.shape[1], np.complex64)
        if not (self._owes_tags and len(output)):
            return Chunk(output[None])
        self._owes_tags = self._after_gap = False
        return Chunk(output[None], output_state)

    def _state(self) -> StreamTags:
        return self._timeline.at(self._position)

    def _offset(self) -> float:
        return self._converter.channel.offset if self._converter else 0.0

    def _output_state(self) -> StreamTags:
        state = self._timeline.at(self._position - (self._converter.lag if self._converter else 0))
        rate = state.rx_rate and state.rx_rate / self.decimation
        frequency = state.rx_freq and state.rx_freq + self._offset()
        return StreamTags(state.rx_time, rate, frequency, self._after_gap or None)

    def _keep_tuned(self, state: StreamTags, output: StreamTags) -> None:
        """Start learning again whenever the sources' signatures may have changed."""
        tuning = output.rx_freq, output.rx_rate, self._offset(), state.phase_epoch
        if tuning == self._tuning:
            return
        self._tuning = tuning
        if self._array.in_metres and not output.rx_freq:
            self.beam = None
            return
        entry = self._corrector.entry_for(state)
        gains = entry.gains(self._offset()) if entry else None
        self.beam = self.beam or Beam(self._array, *self._aim, output.rx_freq, output.rx_rate)
        self.beam.restart(output.rx_freq, output.rx_rate, gains)
