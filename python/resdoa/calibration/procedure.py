# SPDX-License-Identifier: GPL-3.0-or-later
"""Applies calibrations to windows, and measures new ones from them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays.array import Array
from ..errors import CalibrationError
from ..streams.tags import WindowRun
from .files import YAML_SUFFIXES, Calibrations, load_calibrations
from .gains import Measurement, measure_gains

MEASUREMENT_SAMPLES = 50_000


class Corrector:
    """Holds an array's calibrations. ``path`` need not exist yet if it is one that we could write."""

    def __init__(self, elements: int, path: Path | None) -> None:
        unwritten = path is None or (
            path.suffix.lower() in YAML_SUFFIXES and path.parent.is_dir() and not path.exists()
        )
        self.calibrations = Calibrations(entries=[]) if unwritten or path is None else load_calibrations(path, elements)

    def correct(self, matrices: np.ndarray, run: WindowRun) -> tuple[np.ndarray, WindowRun]:
        """R_ij / (g_i conj(g_j)) for ``matrices`` [N, L, L], and their run marked as calibrated or not."""
        frequency, entries = run.marks.rx_freq, self.calibrations.entries
        entry = self.calibrations.find(frequency)
        if entry is None and len(entries) == 1 and None in (frequency, entries[0].frequency):
            entry = entries[0]
            entry.frequency = entry.frequency or frequency  # one that names no frequency holds until the first retune
        calibrated = entry is not None or (not entries and bool(run.marks.calibrated))
        if entry is not None:
            gains = entry.gains()
            with np.errstate(invalid="ignore"):
                matrices = matrices * (1 / np.outer(gains, gains.conj())).astype(np.complex64)
        return matrices, replace(run, marks=replace(run.marks, calibrated=calibrated))


class Measuring:
    """One measurement under way, from a splitter or from a transmitter at ``angle`` degrees."""

    def __init__(self, array: Array, angle: float | None, samples: int = MEASUREMENT_SAMPLES) -> None:
        self._array, self._angle, self._samples = array, angle, samples
        self._windows: list[np.ndarray] = []
        self.run: WindowRun | None = None

    def add(self, matrices: np.ndarray, run: WindowRun) -> bool:
        """Take windows [N, L, L]; true once there are enough. A retune starts the measurement again."""
        if self.run and (self.run.marks.rx_freq, self.run.channel_offset) != (run.marks.rx_freq, run.channel_offset):
            self._windows.clear()
        if run.marks.overdrive:
            raise CalibrationError("a receiver is clipping: lower the gain or the reference's level")
        self.run, wanted = run, max(self._samples // run.snapshots, 2)
        self._windows += list(matrices[: max(wanted - len(self._windows), 0)].astype(complex))
        return len(self._windows) >= wanted

    def expected(self) -> np.ndarray:
        """What a perfect array would see, [L]."""
        if self._angle is None:
            return np.ones(self._array.elements)
        return self._array.steering(self._angle, self.run.frequency if self.run else None)

    def result(self) -> Measurement:
        """The measurement from the windows so far, or an error that says what is wrong with it."""
        if not self._windows:
            raise CalibrationError("not one whole window arrived: give a longer recording, or fewer snapshots")
        windows, half = np.array(self._windows), max(len(self._windows) // 2, 1)
        return measure_gains(np.array([windows[:half].mean(axis=0), windows[-half:].mean(axis=0)]), self.expected())
