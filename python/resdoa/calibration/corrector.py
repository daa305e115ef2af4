# SPDX-License-Identifier: GPL-3.0-or-later
"""Decides which calibration holds for a stream, and applies it."""

import logging
import zlib
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ..arrays.array import Array
from ..arrays.files import YAML_SUFFIXES
from ..errors import ParameterError
from ..streams.tags import StreamTags, WindowRun
from .files import Calibrations, Entry, FileNames, calibration_paths, load_calibrations

SPLITTER_COUNTS_TWICE = (
    "the array's antennas were measured together with the receivers, so a splitter would count those twice: "
    "calibrate from a transmitter at a known angle, or sweep again behind a splitter calibration"
)

log = logging.getLogger(__name__)


def antennas_name(array: Array) -> str:
    """Tells one measured response from another."""
    return f"measured-{zlib.crc32((array.pattern.coefficients + 0).tobytes()):08x}" if array.pattern else "ideal"


class Corrector:
    """Holds the calibrations of the receiver behind ``array``.

    Attributes:
        path: The file that new ones go to, if any. It need not exist yet if it is one that we could write.
    """

    def __init__(self, array: Array, files: FileNames | None = None) -> None:
        self.array, self._antennas = array, antennas_name(array)
        paths = calibration_paths(files) if files else []
        self.path: Path | None = paths[0] if paths else None
        unwritten = len(paths) == 1 and all(
            path.suffix.lower() in YAML_SUFFIXES and path.parent.is_dir() and not path.exists() for path in paths
        )
        stored = paths and not unwritten
        self.calibrations = load_calibrations(paths, array.elements) if stored else Calibrations(entries=[])
        self._explained: set[str] = set()

    def take_measured(self, entry: Entry, tags: StreamTags) -> None:
        """Use what another block has just measured on this stream, whose state is ``tags``."""
        lists = entry.gain_db, entry.phase_deg, entry.delays()
        if any(len(values) != self.array.elements or not np.isfinite(values).all() for values in lists):
            raise ParameterError(f"a calibration needs finite gains for {self.array.elements} channels")
        self.calibrations.add(replace(entry, frequency=entry.frequency or tags.rx_freq, phase_epoch=tags.phase_epoch))

    def entry_for(self, tags: StreamTags) -> Entry | None:
        """The calibration that holds for a stream in this state, if any."""
        entries = self.calibrations.entries
        entry = self.calibrations.find(tags.rx_freq)
        if entry is None and len(entries) == 1 and None in (tags.rx_freq, entries[0].frequency):
            entry = entries[0]
            entry.frequency = entry.frequency or tags.rx_freq  # one that names no frequency takes the first
        if entry is None and tags.rx_freq and tags.calibrated and tags.phase_epoch is None:
            entry = self.calibrations.find_near(tags.rx_freq)
        if entry is None and entries:
            made_at = ", ".join(f"{each.frequency / 1e6:.9g} MHz" for each in entries if each.frequency)
            self._explain(
                f"the calibration does not apply: it is for {made_at or 'an unknown frequency'}, and the stream is "
                f"{'tuned elsewhere. Calibrate there too' if tags.rx_freq else 'of no known frequency. Give that'}"
            )
        if entry and (objection := self._objection(entry, tags)):
            self._explain(f"the calibration does not apply: {objection}")
            return None
        return entry

    def is_calibrated(self, tags: StreamTags) -> bool:
        """Whether the channels are aligned once :meth:`entry_for` has been applied."""
        entry = self.entry_for(tags)
        if entry is None:
            return bool(tags.calibrated) and not self.calibrations.entries
        if entry.reference == "antennas" and not tags.calibrated:
            self._explain("gr-doa's gain file is half a calibration: give its phase file too, as PHASES,GAINS")
            return False
        return True

    def correct(self, matrices: np.ndarray, run: WindowRun) -> tuple[np.ndarray, WindowRun]:
        """R_ij / (g_i conj(g_j)) for ``matrices`` [N, L, L], and their run tagged as calibrated or not."""
        calibrated, entry = self.is_calibrated(run.tags), self.entry_for(run.tags)
        if entry is not None:
            gains = entry.gains(run.channel_offset)
            with np.errstate(invalid="ignore"):
                matrices = matrices * (1 / np.outer(gains, gains.conj())).astype(np.complex64)
        return matrices, run.with_tags(calibrated=calibrated)

    def _objection(self, entry: Entry, tags: StreamTags) -> str | None:
        if tags.phase_epoch not in (None, entry.phase_epoch) and not self.calibrations.repeatable:
            return (
                "the receiver has been started or tuned since. Calibrate again or, if its phases repeat, set "
                "`repeatable` on the source or in the calibration file"
            )
        if entry.antennas not in (None, self._antennas):
            return "it was made from a transmitter, for other antennas than this array's. Calibrate again"
        if entry.reference == "splitter" and self.array.pattern and self.array.pattern.includes_receivers:
            return SPLITTER_COUNTS_TWICE
        return None

    def _explain(self, reason: str) -> None:
        if reason not in self._explained:
            self._explained.add(reason)
            log.warning(reason)
