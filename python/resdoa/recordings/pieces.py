# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording of any format, as pieces that are read a chunk at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..arrays.array import Array
from ..errors import FileFormatError
from ..streams.tags import Chunk, StreamTags
from .datasets import Dataset, DatasetReader
from .sample_types import SampleType

if TYPE_CHECKING:
    from .placement import Placement

POSITION_SECONDS = 0.1  # between the position tags of an array that moves
CHUNK_VALUES = 1 << 16  # over all channels, so that turning a chunk's rows and columns round stays in the cache
UNEVEN_SAMPLES, UNEVEN_SHARE = 1 << 17, 0.1  # file sinks stop a buffer or two apart


class ChannelGroup(NamedTuple):
    """Some of a piece's ``channels``, interleaved sample by sample from byte ``start`` of a dataset.

    Its samples are multiplied by ``correction``: one phasor, or one for each channel as [channels, 1].
    """

    dataset: Dataset
    start: int
    channels: int
    sample_type: SampleType
    correction: np.ndarray | None = None

    @property
    def stride(self) -> int:
        """Bytes from one sample to the next."""
        return self.channels * self.sample_type.size


class Piece(NamedTuple):
    """``length`` consecutive samples, whose channels are those of the ``groups`` in turn.

    The first has these ``tags``, and is sample ``file_index`` of the files, counting any that are withheld.
    """

    groups: list[ChannelGroup]
    length: int
    tags: StreamTags
    file_index: int = 0

    def part(self, first: int, length: int) -> "Piece":
        """``length`` of its samples, with no tags."""
        groups = [group._replace(start=group.start + first * group.stride) for group in self.groups]
        return Piece(groups, length, StreamTags(), self.file_index + first)


@dataclass(frozen=True)
class Recording:
    """Coherent channels on disk.

    Attributes:
        name: For messages.
        pieces: In order; at least one.
        files: Every file that it is made of.
        array: Its antennas, if it describes them.
        why_no_array: What keeps it from describing them, to follow its name in a message.
        line_starts: The side of element 0 on a line that is given with none: "right" or "left".
        placement: Where the array was, if it says.
    """

    name: str
    pieces: list[Piece]
    files: Sequence[Path] = ()
    array: Array | None = None
    why_no_array: str = "does not describe its antennas"
    line_starts: str = "right"
    placement: "Placement | None" = None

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
        return sum(group.channels for group in self.pieces[0].groups)

    @property
    def length(self) -> int:
        """How many samples it plays."""
        return int(self._offsets[-1])

    @property
    def start(self) -> StreamTags:
        """What is known of the first sample."""
        return self.pieces[0].tags

    def indices(self, offsets: ArrayLike) -> np.ndarray:
        """Where the samples played at ``offsets`` lie in the files, which also hold those that are withheld."""
        pieces = np.searchsorted(self._offsets[1:-1], offsets, side="right")
        return self._shifts[pieces] + np.asarray(offsets)

    def chunks(self) -> Iterator[Chunk]:
        """The whole recording, in constant memory. One that fails its checksum raises after the last chunk."""
        step, was_clipping = CHUNK_VALUES // self.channels, None
        with _OpenDatasets() as datasets:
            for piece in self._placed_pieces():
                can_clip = any(group.sample_type.can_clip for group in piece.groups)
                for first in range(0, piece.length, step):
                    samples, clipping = datasets.read(piece, first, min(step, piece.length - first))
                    tags = StreamTags() if first else piece.tags
                    if can_clip and (clipping != was_clipping or not first):
                        tags, was_clipping = replace(tags, overdrive=clipping), clipping
                    yield Chunk(samples, tags)
            datasets.verify()

    def samples(self) -> np.ndarray:
        """The whole recording as [L, samples] complex64."""
        samples, filled = np.empty((self.channels, self.length), np.complex64), 0
        for chunk, _ in self.chunks():
            samples[:, filled : filled + chunk.shape[1]] = chunk
            filled += chunk.shape[1]
        return samples

    def _placed_pieces(self) -> Iterator[Piece]:
        """The pieces, cut into parts that are each tagged with the position at their middle."""
        if not self.placement:
            yield from self.pieces
            return
        longest = math.ceil(POSITION_SECONDS * self.placement.sample_rate) if self.placement.moves else self.length
        for piece in self.pieces:
            firsts = np.arange(0, piece.length, longest)
            lengths = np.minimum(longest, piece.length - firsts)
            positions = np.column_stack(self.placement.at(piece.file_index + firsts + lengths // 2)[:3])
            for first, length, position in zip(firsts.tolist(), lengths.tolist(), positions.tolist(), strict=True):
                tags = replace(StreamTags() if first else piece.tags, position=tuple(position))
                yield piece.part(first, length)._replace(tags=tags)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.cumsum([0, *(piece.length for piece in self.pieces)])

    @cached_property
    def _shifts(self) -> np.ndarray:
        return np.array([piece.file_index for piece in self.pieces]) - self._offsets[:-1]


def samples_of(piece: Piece) -> np.ndarray:
    """One piece as [L, length] complex64."""
    with _OpenDatasets() as datasets:
        return datasets.read(piece, 0, piece.length)[0]


def common_length(lengths: Sequence[int], names: Sequence[object]) -> int:
    """Channels in separate files end with the shortest, unless that is too short to have been stopped with the rest."""
    least, most = min(lengths), max(lengths)
    if most - least > max(UNEVEN_SHARE * most, UNEVEN_SAMPLES) or (most and not least):
        raise FileFormatError(
            f"{names[lengths.index(least)]} has {least} samples and another channel {most}: it is cut short"
        )
    return least


class _OpenDatasets(ExitStack):
    """Keeps the datasets of the piece that was last read open."""

    def __init__(self) -> None:
        super().__init__()
        self._readers: dict[Dataset, DatasetReader] = {}

    def read(self, piece: Piece, first: int, count: int) -> tuple[np.ndarray, bool]:
        """``count`` samples as [L, count] complex64, and whether any is clipped."""
        if piece.groups[0].dataset not in self._readers:
            self.close()
            datasets = {group.dataset for group in piece.groups}
            self._readers = {each: DatasetReader(each, self.enter_context(each.open())) for each in datasets}
        parts, clipping = [], False
        for group in piece.groups:
            content = self._readers[group.dataset].read(group.start + first * group.stride, count * group.stride)
            rows = group.sample_type.decode(content).reshape(count, group.channels).T
            parts.append(rows if group.correction is None else rows * group.correction)
            clipping = clipping or group.sample_type.clips(content)
        return parts[0] if len(parts) == 1 else np.concatenate(parts), clipping

    def verify(self) -> None:
        for reader in self._readers.values():
            reader.verify()
