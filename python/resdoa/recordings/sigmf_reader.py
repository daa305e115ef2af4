# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads SigMF recordings, collections and archives."""

import logging
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ..arrays.text import parse_array
from ..errors import FileFormatError
from ..streams.tags import StreamTags, Time
from . import sigmf_meta
from .pieces import Piece, Recording, SampleType, Track
from .sigmf_meta import Capture, Collection, Metadata

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
DATETIME_TOLERANCE = 2e-3  # recorders round to milliseconds

log = logging.getLogger(__name__)


class _Folder:
    """The files beside a recording, by names whose suffixes may be in either case."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def label(self, name: str) -> str:
        return str(self._path / name)

    def size(self, name: str) -> int:
        if not self._find(name).is_file():
            raise FileFormatError(f"{self.label(name)} is missing: a SigMF recording needs all its files in one folder")
        return self._find(name).stat().st_size

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._find(name).open("rb") as file:
            yield file

    def _find(self, name: str) -> Path:
        path = self._path / name
        shouted = path.with_suffix(path.suffix.upper())
        return shouted if shouted.exists() and not path.exists() else path


class _Archive(_Folder):
    """The files in a tar or zip archive, read in place. Nothing is ever extracted to disk."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._zipped = path.suffix.lower() == ".zip"
        with self._archive() as archive:
            if isinstance(archive, zipfile.ZipFile):
                members = [(member.filename, member.file_size) for member in archive.infolist()]
            else:
                members = [(member.name, member.size) for member in archive if member.isfile()]
        named = {PurePosixPath(name).name: (name, size) for name, size in members}
        self.members = {name: member for name, member in named.items() if not name.startswith("._")}  # macOS adds those

    def size(self, name: str) -> int:
        if name not in self.members:
            raise FileFormatError(f"{self._path} lacks {name}: make the archive again")
        return self.members[name][1]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._archive() as archive:
            opener = archive.open if isinstance(archive, zipfile.ZipFile) else archive.extractfile
            yield opener(self.members[name][0])  # type: ignore[misc]

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
        try:
            with zipfile.ZipFile(self._path) if self._zipped else tarfile.open(self._path) as archive:
                yield archive
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
            raise FileFormatError(f"{self._path} is cut short, or is no SigMF archive: copy it again") from None


def read_sigmf(path: Path) -> Recording:
    """Open either file of a pair, a collection, or an archive that holds one of them."""
    if not path.name.lower().endswith(ARCHIVES):
        folder = _Folder(path.parent)
        return _collection(folder, path.name) if path.suffix.lower() == COLLECTION else _pair(folder, path.stem)
    archive = _Archive(path)
    collections, metas = ([name for name in archive.members if name.endswith(suffix)] for suffix in (COLLECTION, META))
    if len(collections or metas) != 1:
        raise FileFormatError(
            f"{path} holds {len(metas)} recordings and no one collection: unpack it and name the one you want"
        )
    return _collection(archive, collections[0]) if collections else _pair(archive, metas[0].removesuffix(META))


def _document(folder: _Folder, name: str, schema: type[sigmf_meta.Document]) -> sigmf_meta.Document:
    folder.size(name)
    with folder.open(name) as file:
        return sigmf_meta.parse(file.read(sigmf_meta.MAX_METADATA_BYTES + 1), schema, folder.label(name))


def _pair(folder: _Folder, stem: str) -> Recording:
    metadata = _document(folder, stem + META, Metadata)
    pieces, header = _pieces(folder, stem, metadata), metadata.header
    geometry = metadata.captures[0].geometry if metadata.captures else None
    array = parse_array(header.array) if header.array else sigmf_meta.array_of(geometry)
    return Recording(folder.label(stem + META), pieces, array)


def _collection(folder: _Folder, name: str) -> Recording:
    fields = _document(folder, name, Collection).collection
    stems = [
        PurePosixPath("".join(s[:1]) if isinstance(s, list) else s.name).name.removesuffix(META) for s in fields.streams
    ]
    members = [(stem, _document(folder, stem + META, Metadata)) for stem in stems]
    members.sort(key=lambda member: member[1].header.channel_index or 0)
    parts = [_pieces(folder, stem, metadata) for stem, metadata in members]
    outlines = {tuple((piece.length, piece.marks.rx_freq, piece.marks.rx_rate) for piece in part) for part in parts}
    if len(outlines) > 1:
        raise FileFormatError(
            f"the recordings of {folder.label(name)} differ in length, rate or captures, so are not coherent"
        )
    pieces = [
        row[0]._replace(tracks=[track for piece in row for track in piece.tracks]) for row in zip(*parts, strict=True)
    ]
    own = [metadata.captures[0].geometry or [] if metadata.captures else [] for _, metadata in members]
    channels = sum(metadata.header.channels for _, metadata in members)
    candidates = (own[0], [element for geometry in own for element in geometry], fields.geometry or [])
    geometry = next((candidate for candidate in candidates if len(candidate) == channels), None)
    return Recording(folder.label(name), pieces, sigmf_meta.array_of(geometry))


def _pieces(folder: _Folder, stem: str, metadata: Metadata) -> list[Piece]:
    header, where = metadata.header, folder.label(stem + META)
    if (header.format_version or 0) > sigmf_meta.EXTENSION_VERSION or header.version.lstrip("v")[:1] not in (
        "",
        "0",
        "1",
    ):
        raise FileFormatError(f"{where} is in a newer format than this release reads: upgrade gr-resdoa")
    data = PurePosixPath(header.dataset).name if header.dataset else stem + DATA
    sample_type = SampleType.parse(header.datatype, where)
    captures = sorted(metadata.captures, key=lambda capture: capture.sample_start) or [
        Capture(sample_start=header.offset)
    ]
    stride, size = header.channels * sample_type.size, folder.size(data)
    total, spare = divmod(size - header.trailing_bytes - sum(capture.header_bytes for capture in captures), stride)
    origin = header.offset if captures[0].sample_start >= header.offset else 0
    if header.unfinished:
        log.warning("%s was not closed properly; reading the %d whole samples that it has", where, total)
    elif spare or total < captures[-1].sample_start - origin:
        raise FileFormatError(
            f"{folder.label(data)} has {size} bytes, which does not fit its captures of {header.channels} channels of "
            f"{header.datatype}: it is cut short, or the metadata is wrong"
        )
    starts = [0, *(min(capture.sample_start - origin, total) for capture in captures[1:]), total]
    opener, skipped = partial(folder.open, data), 0
    pieces: list[Piece] = []
    for index, capture in enumerate(captures):
        skipped += capture.header_bytes
        track = Track(opener, skipped + starts[index] * stride, header.channels, sample_type)
        marks = _marks(capture, header.sample_rate, where)
        if index and header.format_version is None:
            marks = _judge_continuity(marks, capture, captures[index - 1], pieces[-1], where)
        pieces.append(Piece([track], starts[index + 1] - starts[index], marks))
    return pieces


def _marks(capture: Capture, sample_rate: float | None, where: str) -> StreamTags:
    time = (
        Time(*capture.time)
        if capture.time
        else sigmf_meta.parse_datetime(capture.datetime, where)
        if capture.datetime
        else None
    )
    rate = capture.sample_rate or sample_rate or None
    return StreamTags(time, rate, capture.frequency or None, capture.gap, capture.calibrated, capture.overdrive)


def _judge_continuity(marks: StreamTags, capture: Capture, previous: Capture, before: Piece, where: str) -> StreamTags:
    """Another recorder's new capture is a gap unless its sample count, or failing that its time, shows otherwise."""
    if capture.global_index is not None:
        last = previous.sample_start if previous.global_index is None else previous.global_index
        unbroken = capture.global_index - last == before.length
    elif marks.rx_time and previous.datetime and marks.rx_rate:
        elapsed = marks.rx_time.since(sigmf_meta.parse_datetime(previous.datetime, where))
        unbroken = abs(elapsed - before.length / marks.rx_rate) < DATETIME_TOLERANCE
    else:
        unbroken = False
    return replace(marks, rx_time=None) if unbroken else replace(marks, rx_gap=True)
