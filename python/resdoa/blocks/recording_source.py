# SPDX-License-Identifier: GPL-3.0-or-later
"""Replay."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar
from weakref import WeakValueDictionary

from .. import checks
from ..errors import ParameterError
from ..recordings.formats import PathLike, open_recording
from ..recordings.pieces import Recording
from ..streams.tags import Chunk
from .source_block import SourceBlock


class recording_source(SourceBlock):
    """L streams from a recording, with its times, frequencies, gaps and positions as tags.

    Args:
        path: SigMF, or anything else that :func:`open_recording` takes.
        channels: If given, how many channels the recording must have.
        repeat: Start again at the end, after a gap.
        throttle: Run in real time rather than as fast as possible.
        sample_rate: In Hz, for throttling a recording that does not give its own.
        sample_type: Of raw files whose suffix does not tell it, such as ``"ci16"`` or ``"cu8"``.

    Attributes:
        recording: The open recording, whose ``array`` is its antennas if it describes them.
        unfinished: The sources that have not yet stopped, whose files no recorder may replace.
    """

    unfinished: ClassVar[WeakValueDictionary[int, "recording_source"]] = WeakValueDictionary()

    def __init__(
        self,
        path: PathLike | Sequence[PathLike] | Recording,
        channels: int | None = None,
        repeat: bool = False,
        throttle: bool = False,
        sample_rate: float | None = None,
        sample_type: str | None = None,
    ) -> None:
        self.recording = recording = path if isinstance(path, Recording) else open_recording(path, sample_type)
        if channels is not None and channels != recording.channels:
            raise ParameterError(
                f"{recording.name} has {recording.channels} channels, not {channels}: correct the array"
            )
        rate = recording.start.rx_rate or checks.optional("sample_rate", sample_rate)
        if throttle and not rate:
            raise ParameterError(f"{recording.name} gives no sample rate to throttle to: set sample_rate")
        super().__init__(recording.channels, rate if throttle else None)
        self._chunks = self._play(repeat)
        self.unfinished[id(self)] = self

    def next_chunk(self, patience: float) -> Chunk:
        return next(self._chunks)

    def stop(self) -> bool:
        self.unfinished.pop(id(self), None)
        return super().stop()

    def _play(self, repeat: bool) -> Iterator[Chunk]:
        yield from self.recording.chunks()
        while repeat:
            chunks = self.recording.chunks()
            samples, tags = next(chunks)
            yield Chunk(samples, replace(tags, rx_gap=True))
            yield from chunks
