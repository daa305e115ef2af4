# SPDX-License-Identifier: GPL-3.0-or-later
"""A sweep's takes, and the file that keeps them so that it can go on another day."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import wrap
from ..errors import CalibrationError, FileFormatError
from ..storage import write_atomically
from .corrector import Corrector
from .measuring import Measuring
from .signatures import distances, purities, signatures_of
from .sweep import LEAST_PURITY, SAME_FREQUENCY, Sweep, fit_sweep

VERSION = 1
MOST_MOVEMENT = 0.15  # radians rms between a take's halves


class Take(NamedTuple):
    """One transmitter at a known angle.

    Attributes:
        angle: In degrees.
        frequency: In Hz, or 0 if unknown.
        covariance: [L, L], with the receivers' gains taken out if they are known.
        includes_receivers: Whether they were not.
        phase_epoch: The receiver's if they were not, or 0.
    """

    angle: float
    frequency: float
    covariance: np.ndarray
    includes_receivers: bool
    phase_epoch: int

    def shares_frequency_with(self, other: "Take") -> bool:
        return abs(self.frequency - other.frequency) <= SAME_FREQUENCY * self.frequency


def take_from(measuring: Measuring, corrector: Corrector, angle: float, steady: bool = True) -> Take:
    """The take that ``measuring`` heard. If it should be ``steady``, one that is weak or moved is refused."""
    tags, bands = measuring.tags, measuring.bands()
    entry = corrector.entry_for(tags)
    if entry and entry.antennas:
        entry = None  # it holds these antennas at one angle, and the sweep is to hold them at all
    if entry is None and corrector.calibrations.entries and not tags.calibrated:
        raise CalibrationError("no splitter calibration holds for this tuning: make one first, or sweep without any")
    halves = bands.without(entry.gains(bands.offsets)) if entry else bands.halves.sum(axis=1)
    if steady and purities(halves).min() < LEAST_PURITY:
        raise CalibrationError("no single strong signal: turn the transmitter up, or select its channel")
    if steady and distances(*signatures_of(halves)) > MOST_MOVEMENT:
        raise CalibrationError("the phases moved during the take: hold everything still, and check the shared LO")
    raw = not (entry or tags.calibrated)
    return Take(angle, measuring.frequency or 0.0, halves.mean(axis=0), raw, (tags.phase_epoch or 0) * raw)


def check_belongs(take: Take, others: list[Take]) -> None:
    """Raise unless ``take`` was heard through the same receivers as the ``others``."""
    for other in others:
        if take.includes_receivers != other.includes_receivers:
            raise CalibrationError("some takes have a splitter calibration and some have none: make all alike")
        if bool(take.frequency) != bool(other.frequency):
            raise CalibrationError("some takes have a frequency and some have none: give it for all")
        if take.phase_epoch != other.phase_epoch and take.shares_frequency_with(other):
            raise CalibrationError(
                "the receiver was started or tuned between takes, which changes its phases: calibrate from a "
                "splitter after each start, or sweep in one run"
            )


def fit_takes(array: Array, takes: list[Take]) -> Sweep:
    frequencies = [take.frequency for take in takes if take.frequency]
    return fit_sweep(
        array,
        np.reshape([take.covariance for take in takes], (-1, array.elements, array.elements)),
        [take.angle for take in takes],
        frequencies or None,
        any(take.includes_receivers for take in takes),
    )


def with_retake(takes: list[Take], new: Take) -> list[Take]:
    """``takes`` with ``new`` in place of any at its angle and frequency."""
    kept = [old for old in takes if abs(wrap(old.angle - new.angle)) > 1e-6 or not new.shares_frequency_with(old)]
    check_belongs(new, kept)
    return [*kept, new]


def takes_path(array_path: Path) -> Path:
    return array_path.with_suffix(".takes.npz")


def save_takes(path: Path, takes: list[Take]) -> None:
    content = io.BytesIO()
    np.savez(content, version=VERSION, **dict(zip(Take._fields, zip(*takes, strict=True), strict=True)))
    write_atomically(path, content.getvalue())


def load_takes(path: Path, elements: int) -> list[Take]:
    try:
        with np.load(path) as stored:
            version = int(stored["version"])
            columns = [stored[name] for name in Take._fields] if version <= VERSION else []
        takes = [
            Take(float(angle), float(frequency), covariance, bool(raw), int(epoch))
            for angle, frequency, covariance, raw, epoch in zip(*columns, strict=True)
        ]
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        raise FileFormatError(f"{path} is damaged, or holds no takes: remove it to start the sweep afresh") from None
    if version > VERSION:
        raise FileFormatError(f"{path} has format version {version}, newer than {VERSION}: upgrade gr-resdoa")
    if any(take.covariance.shape != (elements, elements) for take in takes):
        raise FileFormatError(
            f"{path} holds the takes of another array than one of {elements}: save under another name"
        )
    return takes
