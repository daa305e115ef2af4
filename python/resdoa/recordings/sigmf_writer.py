# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a multi-channel SigMF recording that opens whenever it is cut off."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from .. import __version__
from ..arrays.array import Array
from ..errors import ParameterError
from ..storage import write_atomically
from ..streams.reports import Report
from ..streams.tags import StreamTags, Timeline
from . import sigmf_meta
from .sigmf_meta import Capture, Extension, Global
from .sigmf_reader import DATA, META

METADATA_SECONDS = 5.0
YEAR_2000 = 946_684_800  # a time before it counts from a radio's start, and is no date
MAX_ANNOTATIONS, MAX_CAPTURES = 100_000, 40_000  # together, well under the metadata size that we read
SAME_BEARING_DEG, LONGEST_PAUSE_WINDOWS = 1.0, 10


@dataclass
class _Bearing:
    """A source that stayed at one angle, from the window at ``first`` to the one at ``last``."""

    first: int
    last: int
    angle: float
    sigma: float
    windows: int = 1


class SigmfWriter:
    """Samples go straight to the data file, and each capture reaches the metadata before its first sample does."""

    def __init__(self, path: Path, array: Array, start: StreamTags, description: str, overwrite: bool) -> None:
        stem = str(path.expanduser()).removesuffix(META).removesuffix(DATA)
        self.meta_path, self._data_path = Path(stem + META), Path(stem + DATA)
        self._array, self._description, self._overwrite = array, description, overwrite
        if not self.meta_path.parent.is_dir():
            raise ParameterError(f"cannot record into {self.meta_path.parent}, which is no folder: make it first")
        if not overwrite and (self.meta_path.exists() or self._data_path.exists()):
            raise ParameterError(f"the recording {stem} exists: choose another name, or allow overwriting")
        self._timeline, self._file = Timeline(start), -1
        self._captures: list[Capture] = []
        self._bearings: list[_Bearing] = []
        self._current: list[_Bearing] = []
        self._last_offset: int | None = None
        self._window = 0
        self._captured: StreamTags | None = None
        self._broken, self._changed, self._next_save = False, True, 0.0
        self.length = 0

    def mark(self, marks: StreamTags) -> None:
        """Take in the marks on the next sample."""
        self._broken |= self._timeline.update(self.length, marks)
        self._changed = True

    def write(self, streams: Sequence[np.ndarray]) -> None:
        if self._file < 0:
            fresh = os.O_TRUNC if self._overwrite else os.O_EXCL
            self._file = os.open(
                self._data_path, os.O_WRONLY | os.O_CREAT | (os.O_APPEND if self.length else fresh), 0o666
            )
            self._next_save = 0.0
        if self._changed:
            self._capture()
        if time.monotonic() >= self._next_save:
            self._save(unfinished=True)
        rest = np.stack(streams, axis=1).reshape(-1).view(np.uint8).data
        try:
            while rest:
                rest = rest[os.write(self._file, rest) :]
        except OSError as error:
            raise OSError(
                error.errno, f"{error.strerror}; the recording so far is kept", str(self._data_path)
            ) from None
        self.length += len(streams[0])

    def annotate(self, report: Report) -> None:
        """Add a window's bearings. Windows that agree share one annotation."""
        if self._last_offset is not None and (step := report.offset - self._last_offset) > 0:
            self._window = min(self._window or step, step)  # reports do not say how long a window is
        self._last_offset = report.offset
        self._current = [b for b in self._current if report.offset - b.last <= LONGEST_PAUSE_WINDOWS * self._window]
        for angle, sigma in zip(report.angles, report.sigmas, strict=True):
            for bearing in self._current:
                apart = (angle - bearing.angle + 180) % 360 - 180
                if bearing.last < report.offset and abs(apart) < max(SAME_BEARING_DEG, 5 * bearing.sigma, 5 * sigma):
                    bearing.last, bearing.windows = report.offset, bearing.windows + 1
                    bearing.angle += apart / bearing.windows
                    bearing.sigma += (sigma - bearing.sigma) / bearing.windows
                    break
            else:
                if len(self._bearings) < MAX_ANNOTATIONS:
                    self._current.append(_Bearing(report.offset, report.offset, angle, sigma))
                    self._bearings.append(self._current[-1])

    def close(self) -> None:
        """Finish the files. Writing again goes on after a gap."""
        if self._file >= 0:
            file, self._file, self._broken, self._changed = self._file, -1, True, True
            try:
                os.ftruncate(file, self.length * 8 * self._array.elements)
            finally:
                os.close(file)
        if self._captures:
            self._save(unfinished=False)

    def _capture(self) -> None:
        state, before = self._timeline.at(self.length), self._captured
        news = state.news_since(before or StreamTags())
        flags_changed = news.calibrated is not None or (
            news.overdrive is not None and len(self._captures) < MAX_CAPTURES
        )
        if (
            before is None
            or self._broken
            or news.rx_freq
            or news.rx_rate
            or flags_changed
            or (state.rx_time and not before.rx_time)
        ):
            dated = state.rx_time and state.rx_time.seconds > YEAR_2000
            self._captures.append(
                Capture(
                    sample_start=self.length,
                    frequency=state.rx_freq,
                    datetime=sigmf_meta.format_datetime(state.rx_time) if dated and state.rx_time else None,
                    geometry=None if self._captures else sigmf_meta.geometry_of(self._array, state.rx_freq),
                    time=state.rx_time and (state.rx_time.seconds, state.rx_time.fraction),
                    sample_rate=state.rx_rate,
                    gap=self._broken or None,
                    calibrated=state.calibrated,
                    overdrive=state.overdrive,
                )
            )
            if before is None or self._broken:
                self._next_save = 0.0
            self._captured = state
        self._broken = self._changed = False

    def _save(self, unfinished: bool) -> None:
        header = Global(
            datatype="cf32_le",
            version=sigmf_meta.SIGMF_VERSION,
            channels=self._array.elements,
            sample_rate=self._captures[0].sample_rate,
            description=self._description or None,
            recorder=f"gr-resdoa {__version__}",
            extensions=[Extension("spatial", "1.1.0"), Extension("resdoa", f"{sigmf_meta.EXTENSION_VERSION}.0.0")],
            elements=self._array.elements,
            channel_index=0,
            format_version=sigmf_meta.EXTENSION_VERSION,
            array=str(self._array),
            unfinished=unfinished,
        )
        annotations = [
            {
                "core:sample_start": bearing.first,
                "core:sample_count": min(bearing.last + self._window, self.length) - bearing.first,
                "spatial:signal_bearing": {
                    "azimuth": round(bearing.angle % 360, 3),
                    "az_error": round(bearing.sigma, 3),
                },
            }
            for bearing in sorted(self._bearings, key=lambda bearing: bearing.first)
            if bearing.first < self.length
        ]
        document = {"global": header, "captures": self._captures, "annotations": annotations}
        write_atomically(self.meta_path, msgspec.json.format(msgspec.json.encode(document), indent=1))
        self._next_save = time.monotonic() + METADATA_SECONDS
