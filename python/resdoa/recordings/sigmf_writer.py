# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a multi-channel SigMF recording that opens whenever it is cut off."""

import io
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import __version__
from ..arrays.array import Array
from ..arrays.files import ArrayDocument
from ..errors import ParameterError
from ..storage import append_whole
from ..streams.reports import Reports
from ..streams.tags import StreamTags
from . import sigmf_meta
from .annotations import Annotations
from .metadata_file import MetadataFile
from .pieces import POSITION_SECONDS
from .sigmf_captures import CaptureList
from .sigmf_files import DATA, META
from .sigmf_meta import Global

if TYPE_CHECKING:
    from ..locating.route import PositionSource
    from ..surveying.records import Transmission

SAVE_SECONDS, SAVE_BYTES_A_SECOND = 5.0, 100_000  # new annotations are saved this often, but large files less so


class SigmfWriter:
    """Samples go straight to the data file, and each capture reaches the metadata before its first sample does.

    The array's position comes from ``positions``, or else from ``position`` tags, or else from the reports.

    Attributes:
        length: Samples written so far.
    """

    def __init__(
        self,
        path: Path,
        array: Array,
        start: StreamTags,
        description: str,
        overwrite: bool,
        positions: "PositionSource | None" = None,
    ) -> None:
        if path.name in ("", ".."):
            raise ParameterError(f"{path} is a folder: give the recording a name of its own, such as {path / 'take'}")
        stem = str(path.expanduser()).removesuffix(META).removesuffix(DATA)
        self.meta_path, self.data_path = Path(stem + META), Path(stem + DATA)
        if not self.meta_path.parent.is_dir():
            raise ParameterError(f"cannot record into {self.meta_path.parent}, which is no folder: make it first")
        if not overwrite and (self.meta_path.exists() or self.data_path.exists()):
            raise ParameterError(f"the recording {stem} exists: choose another name, or allow overwriting")
        try:
            description.encode()
        except UnicodeEncodeError:
            raise ParameterError(f"the description {description!a} is not UTF-8: type it again in UTF-8") from None
        self._array, self._description, self._overwrite = array, description, overwrite
        self._antennas = ArrayDocument.of(array) if array.pattern else None
        self._captures, self._annotations = CaptureList(array, start), Annotations()
        self._metadata, self._next_save, self._annotated = MetadataFile(self.meta_path), 0.0, False
        self._file: io.FileIO | None = None
        self._positions, self._next_fix, self._reports_locate = positions, 0, positions is None
        self.length = 0

    @property
    def sample_rate(self) -> float | None:
        return self._captures.timeline.at(self.length).rx_rate

    @property
    def located(self) -> bool:
        """Whether any capture has a position."""
        return any(capture.geolocation for capture in self._captures.captures)

    def spare(self, sources: Iterable[Path]) -> None:
        """Raise if the recording would replace one of these files, under whatever name or link."""
        targets = [path for path in (self.meta_path, self.data_path) if path.exists()]
        for source in sources:
            if source.exists() and any(source.samefile(target) for target in targets):
                raise ParameterError(f"the output would replace {source}, of the source itself: choose another name")

    def tag(self, tags: StreamTags) -> None:
        """Take in the tags on the next sample."""
        self._captures.tag(self.length, tags)
        if tags.position and not self._positions:
            self._captures.locate(self.length, tags.position)
            self._reports_locate = False

    def write(self, streams: Sequence[np.ndarray]) -> None:
        """Add the same number of samples to each channel."""
        if not (count := len(streams[0])):
            return
        reopened = self._file is None
        file = self._file = self._file or self._open()
        if self._positions and self._next_fix < self.length + count:
            self._ask_positions(self._positions, self.length + count)
        self._captures.advance(self.length, self.length + count)
        self._store_captures(anew=reopened)
        try:
            append_whole(file, np.stack(streams, axis=1, dtype="<c8").reshape(-1).view(np.uint8).data)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; the recording so far is kept", error.filename) from None
        self.length += count

    def annotate(self, reports: Reports) -> None:
        """Add the bearings that were found in these streams."""
        rate = self.sample_rate
        self._annotations.add(reports, rate)
        self._annotated |= bool(reports.counts.any())
        if self._reports_locate and "latitude" in reports.names:
            middles = reports["offset"] + np.nan_to_num(reports["duration"] * (rate or 0) / 2).astype(int)
            rows = np.unique(middles // (POSITION_SECONDS * (rate or 1e6)), return_index=True)[1]
            columns = (reports[name][rows] for name in ("latitude", "longitude", "heading", "stale_fix"))
            self._locate(middles[rows], *columns)

    def annotate_transmissions(self, transmissions: Iterable["Transmission"]) -> None:
        """Add what a survey found in these streams."""
        self._annotations.add_transmissions(transmissions)
        self._annotated = True

    def close(self) -> None:
        """Finish the files. Writing again goes on after a gap."""
        if self._file:
            file, self._file = self._file, None
            file.close()
            self._captures.tag(self.length, StreamTags(rx_gap=True))
        if self._captures.captures:
            self._captures.advance(self.length, self.length)
            self._save(unfinished=False)

    def _open(self) -> io.FileIO:
        if not self.length:
            self.data_path.open("wb" if self._overwrite else "xb").close()
        return self.data_path.open("ab", buffering=0)

    def _ask_positions(self, source: "PositionSource", end: int) -> None:
        state = self._captures.timeline.at(self.length)
        if not state.rx_rate:
            raise ParameterError("storing positions needs the sample rate: set it")
        step = math.ceil(POSITION_SECONDS * state.rx_rate)
        indices = np.arange(self._next_fix, end, step)
        start = float(state.rx_time) if state.rx_time else self.length / state.rx_rate
        self._locate(indices, *source.at(start + (indices - self.length) / state.rx_rate))
        self._next_fix = int(indices[-1]) + step

    def _locate(
        self, indices: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, heading: np.ndarray, stale: np.ndarray
    ) -> None:
        positions = np.where((stale > 0)[:, None], np.nan, np.column_stack([latitude, longitude, heading]))
        for index, position in zip(indices.tolist(), positions.tolist(), strict=True):
            self._captures.locate(index, position)

    def _store_captures(self, anew: bool) -> None:
        captures = self._captures
        overdue = (self._annotated or captures.revised) and time.monotonic() >= self._next_save
        new = captures.captures[captures.stored :]
        if anew or overdue or (new and not self._metadata.append(new)):
            self._save(unfinished=True)
        captures.stored = len(captures.captures)

    def _save(self, unfinished: bool) -> None:
        captures = self._captures.captures
        header = Global(
            datatype="cf32_le",
            version=sigmf_meta.SIGMF_VERSION,
            channels=self._array.elements,
            sample_rate=captures[0].sample_rate,
            description=self._description or None,
            recorder=f"gr-resdoa {__version__}",
            extensions=sigmf_meta.EXTENSIONS,
            elements=self._array.elements,
            channel_index=0,
            format_version=sigmf_meta.EXTENSION_VERSION,
            array=str(self._array),
            antennas=self._antennas,
            length=None if unfinished else self.length,
            unfinished=unfinished,
        )
        if not unfinished:  # a full disk may have kept the last ones' samples out
            captures = [capture for capture in captures if capture.sample_start < max(self.length, 1)]
        self._metadata.save(header, captures, self._annotations.within(self.length))
        self._annotated = self._captures.revised = False
        self._next_save = time.monotonic() + max(SAVE_SECONDS, self._metadata.size / SAVE_BYTES_A_SECOND)
