# SPDX-License-Identifier: GPL-3.0-or-later
"""Calibration files: our versioned YAML, and the offset files of Ettus's gr-doa."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ..arrays.files import YAML_SUFFIXES
from ..errors import FileFormatError, ParameterError
from ..storage import read_yaml, write_yaml

VERSION = 2
SAME_TUNING_HZ = 1000.0  # any real retune can change a receiver's phases
# Behind a receiver that aligns itself, only cables and antennas are left. Over this share of the frequency, cables
# that differ by a whole wavelength turn by under 2 degrees.
NEAR_TUNING = 0.005

FileNames = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Entry(Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    """Each channel's gain, phase and delay at one tuning. Calibrating divides by them.

    Attributes:
        frequency: The tuned frequency in Hz, if known. The phases are those at this frequency.
        delay_ns: How late each channel is, if the reference was wide enough to show it.
        reference: A splitter, or a transmitter's angle. "antennas" is gr-doa's second step without its first.
        antennas: With a transmitter, names the antennas' response that was taken out of the measurement.
        phase_epoch: The receiver's, if its phases change from one start or tune to the next.
    """

    frequency: Annotated[float, Meta(gt=0, lt=1e15)] | None = None
    gain_db: list[Annotated[float, Meta(ge=-100, le=100)]]
    phase_deg: list[Annotated[float, Meta(ge=-1e6, le=1e6)]]
    delay_ns: list[Annotated[float, Meta(ge=-1e9, le=1e9)]] | None = None
    reference: Literal["splitter", "antennas"] | float | None = None
    antennas: str | None = None
    phase_epoch: int | None = None
    residual_deg: float | None = None
    measured: str | None = None

    def gains(self, offsets: ArrayLike = 0.0) -> np.ndarray:
        """Complex gains [..., L] at ``offsets`` [...] in Hz from the tuned frequency."""
        turns = np.array(self.phase_deg) / 360 - np.multiply.outer(offsets, self.delays())
        return 10 ** (np.array(self.gain_db) / 20) * np.exp(2j * np.pi * turns)

    def delays(self) -> np.ndarray:
        """[L] in seconds."""
        return 1e-9 * np.array(self.delay_ns or [0.0] * len(self.gain_db))

    def covers(self, frequency: float | None) -> bool:
        if self.frequency is None or frequency is None:
            return self.frequency == frequency
        return abs(self.frequency - frequency) <= SAME_TUNING_HZ

    def moved_to(self, frequency: float) -> "Entry":
        """The same cables, with the phases that they have at another tuned ``frequency``."""
        phases = np.degrees(np.angle(self.gains(frequency - (self.frequency or frequency))))
        return replace(self, frequency=frequency, phase_deg=phases.tolist())


class Calibrations(Struct, forbid_unknown_fields=True, kw_only=True):
    """One receiver's calibrations. ``repeatable`` declares that its phases are the same at every start and tune."""

    version: int = VERSION
    repeatable: bool = False
    entries: list[Entry]

    def find(self, frequency: float | None) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.covers(frequency)), None)

    def find_near(self, frequency: float) -> Entry | None:
        """For a receiver that aligns itself at each tuning: the nearest entry that still holds, moved there."""
        nearest = min(self.entries, key=lambda entry: abs((entry.frequency or 0) - frequency), default=None)
        if nearest and abs((nearest.frequency or 0) - frequency) <= NEAR_TUNING * frequency:
            return nearest.moved_to(frequency)
        return None

    def add(self, entry: Entry) -> None:
        """Add ``entry`` in place of any for the same frequency."""
        self.entries = [old for old in self.entries if not old.covers(entry.frequency)] + [entry]


def calibration_paths(names: FileNames) -> list[Path]:
    """One file, or gr-doa's two: as a sequence, or in one text with a comma between them."""
    if isinstance(names, str | os.PathLike):
        whole = Path(names).expanduser()
        if whole.exists() or whole.suffix.lower() in YAML_SUFFIXES:
            return [whole]
        names = [name.strip() for name in os.fspath(names).split(",")]
    return [Path(name).expanduser() for name in names]


def load_calibrations(names: FileNames, channels: int) -> Calibrations:
    """Read them for a receiver of ``channels``. A name that does not end in .yaml or .yml is gr-doa's."""
    paths = calibration_paths(names)
    if len(paths) != 1 or paths[0].suffix.lower() not in YAML_SUFFIXES:
        return Calibrations(entries=[_read_gr_doa(paths, channels)])
    calibrations = read_yaml(paths[0], Calibrations, VERSION, _refuse_an_array)
    for entry in calibrations.entries:
        counts = {"gains": len(entry.gain_db), "phases": len(entry.phase_deg), "delays": len(entry.delays())}
        for name, count in counts.items():
            if count != channels:
                raise FileFormatError(
                    f"{paths[0]} has {count} {name}, for an array of {channels}: use this array's own file"
                )
    return calibrations


def save_calibration(path: Path, entry: Entry) -> None:
    """Add ``entry`` to the file, keeping its other frequencies."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        raise ParameterError(f"cannot save a calibration to {path}: give a name that ends in .yaml")
    calibrations = load_calibrations(path, len(entry.gain_db)) if path.exists() else Calibrations(entries=[])
    calibrations.add(entry)
    calibrations.version = VERSION
    write_yaml(path, calibrations)


def _refuse_an_array(content: dict) -> dict:
    if "shape" in content or "positions" in content:
        raise FileFormatError("the calibration is an array file: give it as the array, and keep the two apart")
    return content


def _read_gr_doa(paths: list[Path], channels: int) -> Entry:
    """L - 1 phases of x_0 conj(x_k) for the receivers, and L lines of gain and phase for the antennas behind them."""
    tables = [_read_table(path, channels) for path in paths]
    receivers, antennas = ([table for table in tables if table.shape[1] == width] for width in (1, 2))
    if not tables or len(receivers) > 1 or len(antennas) > 1:
        raise ParameterError("give one calibration file, or gr-doa's two: its phase file and its gain file")
    gains, phases = antennas[0].T if antennas else (np.ones(channels), np.zeros(channels))
    if receivers:
        phases = phases - np.append(0, receivers[0])
    return Entry(
        gain_db=(20 * np.log10(gains)).tolist(),
        phase_deg=np.degrees(phases).tolist(),
        reference="antennas" if not receivers else None if antennas else "splitter",
        antennas="ideal" if antennas else None,
    )


def _read_table(path: Path, channels: int) -> np.ndarray:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about blank lines and empty files; the shape is checked below
            table = np.loadtxt(path, ndmin=2, encoding="utf-8-sig", max_rows=channels + 1)
    except ValueError as error:
        raise FileFormatError(f"{path} is not a gr-doa offset file ({error}); our own files end in .yaml") from None
    fits = table.shape == (channels - 1, 1) or (table.shape == (channels, 2) and (table[:, 0] > 0).all())
    if not fits or not np.isfinite(table).all():
        raise FileFormatError(
            f"{path} does not fit {channels} channels: gr-doa's files hold {channels - 1} lines of one phase, or "
            f"{channels} lines of a gain and a phase"
        )
    return table
