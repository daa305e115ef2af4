# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens a recording of any known format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import checks
from ..errors import FileFormatError, ParameterError, ReceiverError
from ..radios import heimdall
from ..streams.tags import StreamTags
from .datasets import Dataset
from .pieces import ChannelGroup, Piece, Recording, common_length
from .sample_types import COMPLEX64, SampleType
from .sigmf_files import ARCHIVES, COLLECTION, DATA, META, find_streams, natural_order
from .sigmf_reader import read_sigmf

PathLike = str | os.PathLike[str]

# Integers that are taken for floats have wild exponents: 29% to 100% of them lie outside these magnitudes.
LEAST_FLOAT, GREATEST_FLOAT, MOST_WILD_FLOATS = 1e-20, 1e12, 0.1


def open_recording(
    source: PathLike | Sequence[PathLike], sample_type: str | None = None, calibration: bool = False
) -> Recording:
    """Open a recording, checking all that can be checked without reading it through.

    Args:
        source: A SigMF file, pair name, collection, folder or archive, or a pair for each channel; a ``.npy`` file;
            Heimdall ``.iqf`` files or their folder; or one raw file for each channel, in channel order.
        sample_type: Of raw files, such as ``"ci16"`` or ``"cu8"``. Left out, their suffix tells, or it is complex64.
        calibration: Play the SigMF captures that are marked ``spatial:calibration``, if any, in place of the others.
    """
    paths = _existing([source] if isinstance(source, str | os.PathLike) else source)
    kinds = {_kind(path) for path in paths}
    if kinds == {"raw"} and len(paths) > 1:
        return _read_raw(paths, sample_type)
    if sample_type and kinds != {"raw"}:
        raise ParameterError(f"{paths[0]} states its own sample type: give one only for raw files")
    if kinds == {"sigmf"}:
        return read_sigmf(find_streams(paths), calibration)
    if kinds == {".iqf"}:
        return _read_iqf(sorted(paths, key=natural_order))
    if kinds == {".npy"} and len(paths) == 1:
        return _read_npy(paths[0])
    raise FileFormatError(
        f"cannot read {', '.join(map(str, paths))} as one recording: give SigMF, one .npy file, .iqf frames, or a raw "
        "complex file for each channel"
    )


def _existing(names: Sequence[PathLike]) -> list[Path]:
    """The files, or the one SigMF folder, that the user means."""
    if not names or not all(map(os.fspath, names)):
        raise ParameterError("no recording is named: give its file")
    paths = [_completed(Path(name).expanduser()) for name in names]
    for path in paths:
        if not path.exists():
            raise FileFormatError(f"{path} is missing: check the name")
        if not path.is_file() and (len(paths) > 1 or not path.is_dir()):
            raise FileFormatError(f"{path} is no ordinary file: name the recording's files, or its folder alone")
    if paths[0].is_dir():
        return [path for path in paths[0].iterdir() if _kind(path) == ".iqf" and path.name[0] != "."] or paths
    # A shell expands ch* with ch10 before ch2.
    return sorted(paths, key=natural_order) if len(paths) > 9 and paths == sorted(paths, key=str) else paths


def _completed(path: Path) -> Path:
    """A SigMF recording may be named without its suffix."""
    candidates = (path, Path(f"{path}{META}"), Path(f"{path}{COLLECTION}"))
    return next((candidate for candidate in candidates if candidate.exists()), path)


def _kind(path: Path) -> str:
    if path.is_dir() or path.name.lower().endswith((META, DATA, COLLECTION, *ARCHIVES)):
        return "sigmf"
    return path.suffix.lower() if path.suffix.lower() in (".iqf", ".npy", ".wav") else "raw"


def _dataset(path: Path) -> Dataset:
    return Dataset(str(path), lambda: path.open("rb"))


def _read_raw(paths: list[Path], sample_type: str | None) -> Recording:
    resolved = [path.resolve() for path in paths]
    for path, real in zip(paths, resolved, strict=True):
        if resolved.count(real) > 1:
            raise FileFormatError(f"{path} is given for two channels: name each channel's file once")
    types = [SampleType.parse(sample_type, path) if sample_type else _raw_type(path) for path in paths]
    length = common_length([path.stat().st_size // kind.size for path, kind in zip(paths, types, strict=True)], paths)
    groups = [ChannelGroup(_dataset(path), 0, 1, kind) for path, kind in zip(paths, types, strict=True)]
    return Recording(str(paths[0]), [Piece(groups, length, StreamTags())], paths)


def _raw_type(path: Path) -> SampleType:
    """What the suffix says, or else complex64 if the file's values can be that."""
    if sample_type := SampleType.named(path.suffix[1:]):
        return sample_type
    starts = np.linspace(0, path.stat().st_size // COMPLEX64.size, 8, endpoint=False, dtype=int) * COMPLEX64.size
    magnitudes = np.abs(np.concatenate([np.fromfile(path, "<f4", 1024, offset=start) for start in starts]))
    with np.errstate(invalid="ignore"):
        plausible = (magnitudes == 0) | ((magnitudes > LEAST_FLOAT) & (magnitudes < GREATEST_FLOAT))
    if np.count_nonzero(~plausible) > MOST_WILD_FLOATS * len(plausible):
        raise FileFormatError(
            f"{path} does not hold complex64 samples: give their type, such as --sample-type ci16, ci8 or cu8, or "
            "name the files with it as their suffix"
        )
    return COMPLEX64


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
    sample_type, dataset = SampleType(mapped.real.dtype), _dataset(path)
    if mapped.strides[shape.index(channels)] == sample_type.size:
        groups = [ChannelGroup(dataset, mapped.offset, channels, sample_type)]
    else:
        groups = _rows(dataset, mapped.offset, channels, length, sample_type)
    return Recording(str(path), [Piece(groups, length, StreamTags())], [path])


def _rows(dataset: Dataset, start: int, channels: int, length: int, sample_type: SampleType) -> list[ChannelGroup]:
    """Channels that are stored one after the other."""
    return [ChannelGroup(dataset, start + row * length * sample_type.size, 1, sample_type) for row in range(channels)]


def _read_iqf(paths: list[Path]) -> Recording:
    """One frame a file; only calibrated ones count. Files end in spare zeros, so the header gives the size."""
    pieces: list[Piece] = []
    previous, index = None, 0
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
        if pieces and channels != len(pieces[0].groups):
            raise FileFormatError(f"{path} has {channels} channels, unlike the frames before it: leave it out")
        tags = StreamTags(rx_rate=frame.rate, rx_freq=frame.frequency, calibrated=True, overdrive=frame.overdrive)
        if previous is None or frame.number != previous + 1:
            tags = replace(tags, rx_time=frame.end_time.plus(-length / frame.rate), rx_gap=True)
        pieces.append(Piece(_rows(_dataset(path), len(header), channels, length, COMPLEX64), length, tags, index))
        previous, index = frame.number, index + length
    if not pieces:
        raise FileFormatError(f"{paths[0]} and the rest hold no calibrated data frame: record once Heimdall has locked")
    return Recording(str(paths[0]), pieces, paths, line_starts="left")
