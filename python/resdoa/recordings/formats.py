# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens a recording of any known format."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import checks
from ..errors import FileFormatError, ReceiverError
from ..radios import heimdall
from ..streams.tags import StreamTags
from .pieces import COMPLEX64, Opener, Piece, Recording, SampleType, Track
from .sigmf_reader import ARCHIVES, COLLECTION, DATA, META, read_sigmf

PathLike = str | os.PathLike[str]


def open_recording(source: PathLike | Sequence[PathLike]) -> Recording:
    """Open a recording, checking all that can be checked without reading its samples.

    Args:
        source: A SigMF file, pair name, collection or archive; a ``.npy`` file; Heimdall ``.iqf`` files or their
            folder; or one raw complex64 file for each channel, in channel order, as GNU Radio's file sinks write them.
    """
    paths = [Path(path).expanduser() for path in ([source] if isinstance(source, str | os.PathLike) else source)]
    if len(paths) == 1 and not paths[0].exists() and Path(f"{paths[0]}{META}").exists():
        paths = [Path(f"{paths[0]}{META}")]
    if len(paths) == 1 and paths[0].is_dir():
        paths = list(paths[0].glob("*.iqf")) or paths
    for path in paths:
        if not path.is_file():
            raise FileFormatError(
                f"{path} is {'a folder with no .iqf files' if path.is_dir() else 'missing'}: check the name"
            )
    names = [path.name.lower() for path in paths]
    is_sigmf = [name.endswith((META, DATA, COLLECTION, *ARCHIVES)) for name in names]
    if names and all(is_sigmf) and len({path.with_suffix("") for path in paths}) == 1:
        return read_sigmf(paths[0])
    if names and all(name.endswith(".iqf") for name in names):
        return _read_iqf(sorted(paths, key=_natural_order))
    if len(names) == 1 and names[0].endswith(".npy"):
        return _read_npy(paths[0])
    if len(names) < 2 or any(is_sigmf) or any(name.endswith((".npy", ".iqf", ".wav")) for name in names):
        raise FileFormatError(
            f"cannot read {', '.join(map(str, paths)) or 'no files'} as one recording: give one SigMF or .npy "
            "recording, "
            ".iqf frames, or a raw complex file for each channel"
        )
    return _read_raw(paths)


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _natural_order(path: Path) -> list[object]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]


def _read_raw(paths: list[Path]) -> Recording:
    """File sinks stop a buffer or two apart, so the channels end with the shortest."""
    lengths = [path.stat().st_size // COMPLEX64.size for path in paths]
    if max(lengths) - min(lengths) > max(0.1 * max(lengths), 1 << 17) or not min(lengths):
        shortest = paths[int(np.argmin(lengths))]
        raise FileFormatError(
            f"{shortest} has {min(lengths)} samples and another channel {max(lengths)}: it is cut short"
        )
    tracks = [Track(_opener(path), 0, 1, COMPLEX64) for path in paths]
    return Recording(str(paths[0]), [Piece(tracks, min(lengths), StreamTags())])


def _read_npy(path: Path) -> Recording:
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise FileFormatError(f"{path} is cut short, or is no NumPy array of numbers: {error}") from None
    shape = mapped.shape
    if len(shape) != 2 or mapped.dtype.kind != "c" or shape[0] == shape[1] or min(shape) > checks.MAX_ELEMENTS:
        raise FileFormatError(
            f"{path} holds {mapped.dtype} {list(shape)}: save complex [channels, samples], or its transpose"
        )
    channels, length = sorted(shape)
    sample_type, opener = SampleType(mapped.real.dtype), _opener(path)
    if mapped.strides[shape.index(channels)] == sample_type.size:
        tracks = [Track(opener, mapped.offset, channels, sample_type)]
    else:
        tracks = [
            Track(opener, mapped.offset + row * length * sample_type.size, 1, sample_type) for row in range(channels)
        ]
    return Recording(str(path), [Piece(tracks, length, StreamTags())])


def _read_iqf(paths: list[Path]) -> Recording:
    """One frame a file; only calibrated ones count. Files end in spare zeros, so the header gives the size."""
    pieces: list[Piece] = []
    previous = None
    for path in paths:
        with path.open("rb") as file:
            header = file.read(heimdall.V1_HEADER.size)
        try:
            frame, channels, length = heimdall.read_v1_header(header.ljust(heimdall.V1_HEADER.size))
        except ReceiverError:
            raise FileFormatError(f"{path} does not start with a sound Heimdall header: leave it out") from None
        if path.stat().st_size < len(header) + channels * length * COMPLEX64.size:
            raise FileFormatError(f"{path} is cut short: leave it out")
        if not frame.calibrated or frame.end_time is None or frame.number is None or not frame.rate:
            continue
        if pieces and channels != len(pieces[0].tracks):
            raise FileFormatError(f"{path} has {channels} channels, unlike the frames before it: leave it out")
        marks = StreamTags(None, frame.rate, frame.frequency, None, True, frame.overdrive)
        if previous is None or frame.number != previous + 1:
            marks = replace(marks, rx_time=frame.end_time.plus(-length / frame.rate), rx_gap=True)
        previous, opener = frame.number, _opener(path)
        tracks = [Track(opener, len(header) + row * length * COMPLEX64.size, 1, COMPLEX64) for row in range(channels)]
        pieces.append(Piece(tracks, length, marks))
    if not pieces:
        raise FileFormatError(f"{paths[0]} and the rest hold no calibrated data frame: record once Heimdall has locked")
    return Recording(str(paths[0]), pieces)
