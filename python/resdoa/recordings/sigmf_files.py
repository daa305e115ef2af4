# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the streams of a SigMF recording in folders and archives, and checks each against its data file."""

import lzma
import re
import tarfile
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from ..errors import FileFormatError
from . import sigmf_meta
from .datasets import Dataset
from .sample_types import SampleType
from .sigmf_meta import Capture, Collection, CollectionFields, Metadata, StreamEntry

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
MAX_METADATA_BYTES = 512 << 20  # over a million captures


def natural_order(name: object) -> list[object]:
    """A sorting key that puts ch2 before ch10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(name)))]


class Folder:
    """The files beside a recording, by names whose suffixes may be in either case."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def names(self) -> list[str]:
        return [path.name for path in self._path.iterdir()]

    def label(self, name: str) -> str:
        return str(self._path / name)

    def file(self, name: str) -> Path:
        """The file on disk that holds ``name``."""
        path = self._path / name
        shouted = path.with_suffix(path.suffix.upper())
        return shouted if shouted.exists() and not path.exists() else path

    def has(self, name: str) -> bool:
        return self.file(name).is_file()

    def size(self, name: str) -> int:
        if not self.has(name):
            raise FileFormatError(f"{self.label(name)} is missing: a SigMF recording needs all its files in one folder")
        return self.file(name).stat().st_size

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self.file(name).open("rb") as file:
            yield file

    def document(self, name: str, schema: type[sigmf_meta.Document]) -> sigmf_meta.Document:
        if self.size(name) > MAX_METADATA_BYTES:
            raise FileFormatError(f"{self.label(name)} is over {MAX_METADATA_BYTES >> 20} MB, too large for metadata")
        with self.open(name) as file:
            return sigmf_meta.parse(file.read(), schema, self.label(name))


class Archive(Folder):
    """The files in a tar or zip archive, read in place. Nothing is ever extracted to disk."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._zipped = path.suffix.lower() == ".zip"
        with self._archive() as archive:
            members: list[tuple[str, int, zipfile.ZipInfo | tarfile.TarInfo]]
            if isinstance(archive, zipfile.ZipFile):
                members = [(member.filename, member.file_size, member) for member in archive.infolist()]
            else:
                members = [(member.name, member.size, member) for member in archive if member.isfile()]
        self._members = {PurePosixPath(name).name: (size, member) for name, size, member in members}
        metas = [PurePosixPath(name).name for name, _, _ in members if name.endswith(META)]
        if len(set(metas)) < len(metas):
            raise FileFormatError(f"{path} holds several recordings of one name: unpack it and name the one you want")

    def names(self) -> list[str]:
        return list(self._members)

    def file(self, name: str) -> Path:
        return self._path

    def has(self, name: str) -> bool:
        return name in self._members

    def size(self, name: str) -> int:
        if not self.has(name):
            raise FileFormatError(f"{self._path} lacks {name}: make the archive again")
        return self._members[name][0]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._archive() as archive:
            opener = archive.open if isinstance(archive, zipfile.ZipFile) else archive.extractfile
            yield opener(self._members[name][1])  # type: ignore[misc, arg-type]

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
        try:
            with zipfile.ZipFile(self._path) if self._zipped else tarfile.open(self._path) as archive:
                yield archive
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
            raise FileFormatError(f"{self._path} is cut short, or is no SigMF archive: copy it again") from None


class Stream:
    """One metadata file and its data file, which hold some or all of the channels.

    Attributes:
        captures: In order; at least one.
        starts: The sample of the data file at which each capture starts.
        length: Whole samples in the data file.
        files: The metadata file and the data file, or their archive.
    """

    def __init__(self, folder: Folder, stem: str) -> None:
        metadata = folder.document(stem + META, Metadata)
        self.folder, self.stem, self.name = folder, stem, folder.label(stem + META)
        self.header = header = metadata.header
        major_version = str(header.version).strip().lstrip("v")[:1]
        if (header.format_version or 0) > sigmf_meta.EXTENSION_VERSION or major_version not in ("", "0", "1"):
            raise FileFormatError(f"{self.name} is in a newer format than this release reads: upgrade gr-resdoa")
        self.sample_type = SampleType.parse(header.datatype, self.name)
        if header.full_scale and self.sample_type.can_clip:
            self.sample_type = self.sample_type._replace(full_scale=header.full_scale)

        captures = sorted(metadata.captures, key=lambda capture: capture.sample_start)
        self.captures = captures or [Capture(sample_start=header.offset)]
        origin = header.offset if self.captures[0].sample_start >= header.offset else 0
        self.starts = [0, *(capture.sample_start - origin for capture in self.captures[1:])]
        self._skipped = list(accumulate(capture.header_bytes for capture in self.captures))

        data = PurePosixPath(header.dataset).name if header.dataset else stem + DATA
        self.dataset = Dataset(folder.label(data), partial(folder.open, data), header.sha512)
        self.files = [folder.file(stem + META), folder.file(data)]
        self._size, self._stride = folder.size(data), header.channels * self.sample_type.size
        sample_bytes = max(self._size - header.trailing_bytes - self._skipped[-1], 0)
        self.length, self._spare_bytes = divmod(sample_bytes, self._stride)

    def check_size(self) -> None:
        """Raise unless the data file has the size that a finished recording would."""
        if self._spare_bytes or self.length < max(self.starts[-1], self.header.length or 0):
            raise FileFormatError(
                f"{self.dataset.name} has {self._size} bytes, which does not fit its metadata's {self.header.channels} "
                f"channel(s) of {self.header.datatype}: it is cut short, or the metadata is wrong"
            )

    def locate(self, index: int) -> tuple[Capture, int]:
        """The capture that holds sample ``index``, and that sample's byte in the data file."""
        number = bisect_right(self.starts, index) - 1
        return self.captures[number], self._skipped[number] + index * self._stride


class Streams(NamedTuple):
    """The ``members`` of one recording in channel order, and what its ``collection`` file, if any, adds."""

    name: str
    members: list[Stream]
    collection: CollectionFields
    files: list[Path]

    @property
    def channels(self) -> int:
        return sum(member.header.channels for member in self.members)


def find_streams(paths: Sequence[Path]) -> Streams:
    """The recording in one folder or archive, or the one that these metadata, data or collection files make."""
    if paths[0].is_dir() or paths[0].name.lower().endswith(ARCHIVES):
        if len(paths) > 1:
            raise FileFormatError(f"{paths[0]} is a whole recording: name it alone")
        return _all_in(Folder(paths[0]) if paths[0].is_dir() else Archive(paths[0]), str(paths[0]))
    collections = [path for path in paths if path.suffix.lower() == COLLECTION]
    if len(collections) > 1:
        raise FileFormatError(f"{collections[0]} and {collections[1]} are separate recordings: name one")
    if collections:
        return _collection(Folder(collections[0].parent), collections[0].name)
    pairs = dict.fromkeys((path.parent, path.stem) for path in paths)  # either file of a pair names it
    return _loose([Stream(Folder(parent), stem) for parent, stem in pairs])


def _all_in(folder: Folder, where: str) -> Streams:
    names = sorted((name for name in folder.names() if not name.startswith(".")), key=natural_order)  # as macOS's ._*
    collections, metas = ([name for name in names if name.lower().endswith(suffix)] for suffix in (COLLECTION, META))
    if len(collections) > 1:
        raise FileFormatError(f"{where} holds {len(collections)} collections: name the one you want")
    if collections:
        return _collection(folder, collections[0])
    if not metas:
        raise FileFormatError(f"{where} holds no SigMF recording and no .iqf frames: name the files themselves")
    return _loose([Stream(folder, name[: -len(META)]) for name in metas])


def _collection(folder: Folder, name: str, chosen: list[Stream] | None = None) -> Streams:
    fields = folder.document(name, Collection).collection
    stems = [stem_of(entry) for entry in fields.streams]
    if not stems or len(set(stems)) < len(stems):
        raise FileFormatError(f"{folder.label(name)} must list each of its recordings once in core:streams")
    members = _in_channel_order(chosen or [Stream(folder, stem) for stem in stems])
    files = [folder.file(name), *(file for member in members for file in member.files)]
    return Streams(folder.label(name), members, fields, files)


def stem_of(entry: StreamEntry | list[str] | str) -> str:
    """The name in an entry of ``core:streams``, which older files write as [name, hash]."""
    name = entry.name if isinstance(entry, StreamEntry) else entry if isinstance(entry, str) else "".join(entry[:1])
    return PurePosixPath(name).name.removesuffix(META)


def _loose(members: list[Stream]) -> Streams:
    """Pairs that were named without a collection, though they may point back to one."""
    first, owners = members[0], {member.header.collection for member in members}
    shares = all(member.header.channels < (member.header.elements or 2) for member in members)
    if len(members) > 1 and (not shares or len(owners) > 1):
        raise FileFormatError(f"{first.name} and {members[-1].name} are separate recordings: name one")
    owner = PurePosixPath(first.header.collection or "").name.removesuffix(COLLECTION) + COLLECTION
    if shares and first.header.collection and first.folder.has(owner):
        return _collection(first.folder, owner, members if len(members) > 1 else None)
    files = [file for member in members for file in member.files]
    return Streams(first.name, _in_channel_order(members), CollectionFields(), files)


def _in_channel_order(members: list[Stream]) -> list[Stream]:
    indices = {member.header.channel_index for member in members}
    if None in indices or len(indices) < len(members):
        return members
    return sorted(members, key=lambda member: member.header.channel_index or 0)
