# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the captures of a SigMF recording's streams into pieces, applying what changes the samples' meaning."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays.uniform import ULA
from ..errors import FileFormatError, ResdoaError
from ..streams.tags import StreamTags, Time
from . import kraken_suite
from .geometry import array_of
from .pieces import ChannelGroup, Piece, Recording, common_length
from .sigmf_files import Stream, Streams
from .sigmf_meta import Capture, parse_datetime
from .waypoints import waypoints_of

if TYPE_CHECKING:
    from .placement import Placement

DATETIME_TOLERANCE = 2e-3  # recorders round to milliseconds

log = logging.getLogger(__name__)


class Segment(NamedTuple):
    """A ``piece`` within which no stream starts a capture, and the ``captures`` in force, the newest first.

    The piece's tags are complete. ``broken`` is None where nothing shows whether it follows the segment before.
    """

    piece: Piece
    captures: list[Capture]
    broken: bool | None


def read_sigmf(streams: Streams, calibration: bool = False) -> Recording:
    """With ``calibration``, the captures that are marked as such play, if there are any. Otherwise they never do."""
    unfinished = kraken_suite.is_unfinished(streams) or any(member.header.unfinished for member in streams.members)
    segments = list(_segments(streams, _length(streams, unfinished), unfinished))
    calibration = calibration and any(_is_calibration(segment) and _is_usable(segment) for segment in segments)
    pieces = list(_played(segments, calibration))
    if segments and not pieces:
        raise FileFormatError(
            f"{streams.name} holds only a calibration signal, or samples from before the receiver had calibrated: "
            "record again from the antennas"
        )
    line_starts = "left" if kraken_suite.recorded_by_suite(streams) else "right"
    recording = Recording(
        streams.name, pieces, streams.files, line_starts=line_starts, placement=_placement(streams, segments)
    )
    try:
        array = array_of(streams, recording.start.rx_freq)
    except ResdoaError as error:
        return replace(recording, why_no_array=f"gives no usable array ({error})")
    return replace(recording, array=array, line_starts=array.first if isinstance(array, ULA) else line_starts)


def _placement(streams: Streams, segments: list[Segment]) -> "Placement | None":
    rate = (segments and segments[0].piece.tags.rx_rate) or 1e6  # with no rate, any serves to order the waypoints
    captures = ((segment.piece.file_index, segment.captures[0], bool(segment.broken)) for segment in segments)
    try:
        waypoints = waypoints_of(streams, captures, rate)
    except ValueError as error:
        log.warning("%s: ignored its positions and headings, as one is malformed: %s", streams.name, error)
        return None
    if not waypoints:
        return None
    from .placement import Placement  # its geodesy takes a tenth of a second to load

    return Placement(waypoints, rate)


def _length(streams: Streams, unfinished: bool) -> int:
    lengths = [member.length for member in streams.members]
    if unfinished:
        log.warning("%s was not closed properly; reading the %d whole samples that it has", streams.name, min(lengths))
        return min(lengths)
    for member in streams.members:
        member.check_size()
    return common_length(lengths, [member.dataset.name for member in streams.members])


def _segments(streams: Streams, length: int, unfinished: bool) -> Iterator[Segment]:
    members = streams.members
    rate = _agreed([member.header.sample_rate for member in members], "sample rate", streams.name)
    starts = sorted({start for member in members for start in member.starts if start < length})
    before: Segment | None = None
    undated = None
    for start, end in zip(starts, [*starts[1:], length], strict=False):
        located = [member.locate(start) for member in members]
        groups = [_group(member, *place) for member, place in zip(members, located, strict=True)]
        captures = sorted((capture for capture, _ in located), key=lambda capture: -capture.sample_start)
        newest = captures[0]
        # A recorder that crashed may have told only some of its streams of the last retune.
        tunings = [capture.frequency for capture in ([newest] if unfinished else captures)]
        tags = StreamTags(
            rx_time=Time(*newest.time) if newest.time else parse_datetime(newest.datetime),
            rx_rate=newest.sample_rate or rate,
            rx_freq=_agreed(tunings, "frequency", streams.name) or (before.piece.tags.rx_freq if before else None),
            calibrated=True if newest.phase_state is not None else newest.calibrated,
            overdrive=newest.overdrive,
            phase_epoch=newest.phase_epoch,
        )
        if newest.datetime and not tags.rx_time:
            undated = newest.datetime
        broken: bool | None = bool(newest.gap)
        if before and members[0].header.format_version is None:
            broken, time = _continuity(before, newest, tags.rx_time)
            tags = replace(tags, rx_time=time)
        before = Segment(Piece(groups, end - start, tags, start), captures, broken)
        yield before
    if undated:
        log.warning("%s: ignored core:datetime %r; write it like 2027-01-31T12:00:00Z", streams.name, undated)


def _agreed(values: list[float | None], what: str, where: str) -> float | None:
    """The value that the streams state, if any."""
    stated = [value for value in values if value and value > 0]
    if stated and not math.isclose(min(stated), max(stated), rel_tol=1e-7):
        raise FileFormatError(
            f"the channels of {where} differ in {what}, {min(stated):.9g} and {max(stated):.9g}, so are not coherent"
        )
    return stated[0] if stated else None


def _group(member: Stream, capture: Capture, byte: int) -> ChannelGroup:
    channels, correction = member.header.channels, None
    if capture.phase_offset:
        offsets = np.reshape(capture.phase_offset, (-1, 1))
        if len(offsets) not in (1, channels):
            raise FileFormatError(f"{member.name} has {len(offsets)} spatial:phase_offset for {channels} channel(s)")
        correction = np.exp(-1j * np.radians(offsets)).astype(np.complex64)
    return ChannelGroup(member.dataset, byte, channels, member.sample_type, correction)


def _continuity(before: Segment, capture: Capture, stated: Time | None) -> tuple[bool | None, Time | None]:
    """Whether another recorder's new capture follows a gap, by its sample count or else its time; and when it starts.

    Within an unbroken run the sample clock gives the time, since the recorder's own is the host's and jitters.
    """
    previous, length, tags = before.captures[0], before.piece.length, before.piece.tags
    counted = length
    if capture.global_index is not None:
        last_index = previous.sample_start if previous.global_index is None else previous.global_index
        counted = capture.global_index - last_index
    expected = tags.rx_time.plus(counted / tags.rx_rate) if tags.rx_time and tags.rx_rate else None
    broken = None
    if capture.global_index is not None:
        broken = counted != length
    elif stated and expected:
        broken = abs(stated.since(expected)) > DATETIME_TOLERANCE
    return broken, (stated or expected) if broken else (expected or stated)


def _is_calibration(segment: Segment) -> bool:
    return any(capture.calibration not in (None, False) for capture in segment.captures)


def _is_usable(segment: Segment) -> bool:
    return all(kraken_suite.is_converged(capture) and not capture.noise_source for capture in segment.captures)


def _played(segments: list[Segment], calibration: bool) -> Iterator[Piece]:
    """The pieces that are not withheld, with a gap wherever they do not follow on."""
    played_to = converged_at = None
    for segment in segments:
        piece = segment.piece
        if not _is_usable(segment):
            converged_at = piece.file_index + piece.length
            continue
        if converged_at is not None and (noisy := kraken_suite.lingering_noise(piece, converged_at)):
            time, rate = piece.tags.rx_time, piece.tags.rx_rate
            tags = replace(piece.tags, rx_time=time.plus(noisy / rate) if time and rate else None)
            piece = piece.part(noisy, piece.length - noisy)._replace(tags=tags)
        if not piece.length or _is_calibration(segment) != calibration:
            continue
        if played_to is not None and (piece.file_index != played_to or segment.broken is not False):
            piece = piece._replace(tags=replace(piece.tags, rx_gap=True))
        elif played_to is not None and not piece.tags.rx_rate:
            piece = piece._replace(tags=replace(piece.tags, rx_time=None))  # without a rate, any time reads as a jump
        played_to = piece.file_index + piece.length
        yield piece
