# SPDX-License-Identifier: GPL-3.0-or-later
"""An array with no hardware."""

from collections.abc import Sequence

import numpy as np

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..simulation.source import SourceLike, as_sources
from ..simulation.stream import SimulatedStream, check_tuning
from ..streams.tags import Chunk, StreamTags, Time
from .source_block import SourceBlock


class simulated_source(SourceBlock):
    """L streams from simulated sources, with unit noise on each.

    The streams carry ``rx_time``, ``rx_rate`` and ``rx_freq`` tags like a radio's, and a ``truth`` tag with the angles
    of the sources that are on, whenever they change. Message input ``command`` takes ``freq`` and ``sources``.

    Args:
        array: The array, its file, or text such as ``"uca:5:0.2m"``.
        sources: Each a :class:`Source`, or its arguments such as ``(angle, snr_db)``.
        sample_rate: In Hz.
        frequency: Tuned frequency in Hz. An array in metres needs it.
        gain_error_db: Rms gain error of the channels.
        phase_error_deg: Rms phase error of the channels.
        coupling_db: Mutual coupling between neighbours, such as -30. Left out, there is none.
        seed: The same seed gives the same samples and the same errors.
        throttle: Run in real time rather than as fast as possible.
        length: Samples after which the streams end. Left out, they never do.
        start_time: The first sample's ``rx_time``, in Unix seconds.
    """

    def __init__(
        self,
        array: ArrayName,
        sources: Sequence[SourceLike] = ((20, 10),),
        sample_rate: float = 1e6,
        frequency: float | None = None,
        gain_error_db: float = 0.0,
        phase_error_deg: float = 0.0,
        coupling_db: float | None = None,
        seed: int = 0,
        throttle: bool = False,
        length: int | None = None,
        start_time: float = 0.0,
    ) -> None:
        self._array, self._rate = as_array(array), checks.positive("sample_rate", sample_rate)
        self._stream = SimulatedStream(self._array, self._rate, gain_error_db, phase_error_deg, coupling_db, seed)
        self._left = np.inf if length is None else checks.whole("length", length)
        self._start = Time(0, 0.0).plus(checks.number("start_time", start_time, 0))
        self._told: StreamTags | None = None
        self._frequency = checks.optional("frequency", frequency)
        self.set_sources(sources)
        super().__init__(self._array.elements, self._rate if throttle else None)
        self.accept_commands({"freq": self.set_frequency, "sources": self.set_sources})

    def set_sources(self, sources: Sequence[SourceLike]) -> None:
        checked = as_sources(sources, self._rate)
        check_tuning(self._array, checked, self._frequency)
        self._sources = checked

    def set_frequency(self, frequency: float | None) -> None:
        frequency = checks.optional("frequency", frequency)
        check_tuning(self._array, self._sources, frequency)
        self._frequency = frequency

    def next_chunk(self, patience: float) -> Chunk:
        if not self._left:
            raise StopIteration
        frequency, length = self._frequency, int(min(self._stream.block_length, self._left))
        samples, angles = self._stream.block(self._sources, frequency, length)
        self._left -= length
        state = StreamTags(rx_freq=frequency, truth=tuple(angles.tolist()))
        tags = (
            state.news_since(self._told)
            if self._told
            else StreamTags(self._start, self._rate, frequency, truth=state.truth)
        )
        self._told = state
        return Chunk(samples, tags)
