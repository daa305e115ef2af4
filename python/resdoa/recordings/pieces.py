# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording of any format, as pieces that are read a chunk at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..errors import FileFormatError
from ..streams.tags import Chunk, StreamTags

CHUNK_VALUES = 1 << 16  # over all channels, so that turning a chunk's rows and columns round stays in the cache

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class SampleType(NamedTuple):
    """How I and Q are each stored, and the ``zero`` and ``scale`` that bring them to -1..1."""

    dtype: np.dtype
    zero: float = 0.0
    scale: float = 1.0

    @classmethod
    def parse(cls, name: str, where: object) -> "SampleType":
        """From a SigMF datatype such as ``cf32_le``, ``ci16_le`` or ``cu8``."""
        match = re.fullmatch(r"c(?:([iu]8)(?:_[lb]e)?|(f32|f64|[iu]16|[iu]32)_([lb])e)", name.strip().lower())
        if not match:
            raise FileFormatError(
                f"{where}: cannot use samples of type {name!r}; record complex ones, such as cf32_le or ci16_le"
            )
        code = match[1] or match[2]
        bits = int(code[1:])
        dtype = np.dtype(f"{'>' if match[3] == 'b' else '<'}{code[0]}{bits // 8}")
        return cls(dtype) if code[0] == "f" else cls(dtype, 2.0 ** (bits - 1) * (code[0] == "u"), 2.0 ** (1 - bits))

    @property
    def size(self) -> int:
        return 2 * self.dtype.itemsize

    def decode(self, content: bytes) -> np.ndarray:
        values = np.frombuffer(content, self.dtype)
        if self.dtype.kind != "f":
            values = (values.astype(np.float32 if self.dtype.itemsize < 4 else float) - self.zero) * self.scale
        return values.astype(np.float32, copy=False).view(np.complex64)


COMPLEX64 = SampleType(np.dtype("<f4"))


class Track(NamedTuple):
    """Where some of a piece's ``channels`` lie, interleaved sample by sample, from byte ``start`` of a file."""

    open: Opener
    start: int
    channels: int
    sample_type: SampleType


class Piece(NamedTuple):
    """``length`` consecutive samples, whose channels are those of the ``tracks`` in turn."""

    tracks: list[Track]
    length: int
    marks: StreamTags


@dataclass(frozen=True)
class Recording:
    """Coherent channels on disk.

    Attributes:
        name: For messages.
        pieces: In order; at least one.
        array: The geometry, if the recording holds one that we know.
    """

    name: str
    pieces: list[Piece]
    array: Array | None = None

    def __post_init__(self) -> None:
        if not self.length:
            raise FileFormatError(f"{self.name} holds no samples")
        if not 2 <= self.channels <= checks.MAX_ELEMENTS:
            raise FileFormatError(
                f"{self.name} has {self.channels} channel(s), and directions need 2 to {checks.MAX_ELEMENTS}: give one "
                "file for each channel, or set core:num_channels in a SigMF file's metadata"
            )

    @property
    def channels(self) -> int:
        return sum(track.channels for track in self.pieces[0].tracks)

    @property
    def length(self) -> int:
        return sum(piece.length for piece in self.pieces)

    @property
    def start(self) -> StreamTags:
        """What is known of the first sample."""
        return self.pieces[0].marks

    def chunks(self) -> Iterator[Chunk]:
        """The whole recording, in constant memory."""
        step, openers = CHUNK_VALUES // self.channels, None
        with ExitStack() as stack:
            for piece in self.pieces:
                if openers != (openers := [track.open for track in piece.tracks]):
                    stack.close()
                    files = [stack.enter_context(opener()) for opener in openers]
                for first in range(0, piece.length, step):
                    count = min(step, piece.length - first)
                    rows = [
                        self._read(file, track, first, count) for file, track in zip(files, piece.tracks, strict=True)
                    ]
                    yield Chunk(
                        rows[0] if len(rows) == 1 else np.concatenate(rows), StreamTags() if first else piece.marks
                    )

    def samples(self) -> np.ndarray:
        """The whole recording as [L, samples] complex64."""
        return np.concatenate([chunk.samples for chunk in self.chunks()], axis=1)

    def _read(self, file: IO[bytes], track: Track, first: int, count: int) -> np.ndarray:
        stride = track.channels * track.sample_type.size
        file.seek(track.start + first * stride)
        content = file.read(count * stride)
        if len(content) < count * stride:
            raise FileFormatError(f"{self.name} ends early: it was cut short, or changed while being read")
        return track.sample_type.decode(content).reshape(count, track.channels).T
