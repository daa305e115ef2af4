# SPDX-License-Identifier: GPL-3.0-or-later
"""Calibration files: our versioned YAML, and the offset files of Ettus's gr-doa."""

import warnings
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ..errors import FileFormatError, ParameterError
from ..storage import read_yaml, write_yaml
from .gains import Measurement

VERSION = 1
YAML_SUFFIXES = (".yaml", ".yml")
SAME_TUNING_HZ = 1000.0  # any real retune can change a receiver's phases


class Entry(Struct, forbid_unknown_fields=True, kw_only=True):
    """Each channel's gain and phase at one tuned frequency in Hz, or at an unknown one. Calibrating divides by them."""

    frequency: Annotated[float, Meta(gt=0, lt=1e15)] | None = None
    gain_db: list[Annotated[float, Meta(ge=-100, le=100)]]
    phase_deg: list[Annotated[float, Meta(ge=-1e6, le=1e6)]]
    residual_deg: float | None = None
    measured: datetime | None = None

    @classmethod
    def of(cls, measurement: Measurement, frequency: float | None) -> "Entry":
        return cls(
            frequency=frequency,
            gain_db=np.round(20 * np.log10(np.abs(measurement.gains)), 4).tolist(),
            phase_deg=np.round(np.degrees(np.angle(measurement.gains)), 4).tolist(),
            residual_deg=round(measurement.residual_deg, 3),
            measured=datetime.now(timezone.utc).replace(microsecond=0),
        )

    def gains(self) -> np.ndarray:
        return 10 ** (np.array(self.gain_db) / 20) * np.exp(1j * np.radians(self.phase_deg))

    def covers(self, frequency: float | None) -> bool:
        if self.frequency is None or frequency is None:
            return self.frequency == frequency
        return abs(self.frequency - frequency) <= SAME_TUNING_HZ


class Calibrations(Struct, forbid_unknown_fields=True, kw_only=True):
    """One receiver's calibrations."""

    version: int = VERSION
    entries: list[Entry]

    def find(self, frequency: float | None) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.covers(frequency)), None)

    def add(self, entry: Entry) -> None:
        """Add ``entry`` in place of any for the same frequency."""
        self.entries = [old for old in self.entries if not old.covers(entry.frequency)] + [entry]


def load_calibrations(path: Path, channels: int) -> Calibrations:
    """Read ``path`` for a receiver of ``channels``. A name that does not end in .yaml or .yml is gr-doa's."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return Calibrations(entries=[_read_gr_doa(path, channels)])
    calibrations = read_yaml(path, Calibrations, VERSION)
    for entry in calibrations.entries:
        if not len(entry.gain_db) == len(entry.phase_deg) == channels:
            raise FileFormatError(
                f"{path} has {len(entry.gain_db)} gains and {len(entry.phase_deg)} phases, for an array of {channels}: "
                "use this array's own file"
            )
    return calibrations


def save_calibration(path: Path, entry: Entry) -> None:
    """Add ``entry`` to the file, keeping its other frequencies."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        raise ParameterError(f"cannot save a calibration to {path}: give a name that ends in .yaml")
    calibrations = load_calibrations(path, len(entry.gain_db)) if path.exists() else Calibrations(entries=[])
    calibrations.add(entry)
    write_yaml(path, calibrations)


def _read_gr_doa(path: Path, channels: int) -> Entry:
    """Either L - 1 phases of x_0 conj(x_k), or L lines of gain and phase; both in radians, with opposite signs."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about blank lines and empty files; the shape is checked below
            table = np.loadtxt(path, ndmin=2, encoding="utf-8-sig", max_rows=channels + 1)
    except ValueError as error:
        raise FileFormatError(f"{path} is not a gr-doa offset file ({error}); our own files end in .yaml") from None
    if table.shape == (channels - 1, 1):
        table = np.column_stack([np.ones(channels), -np.append(0, table)])
    if table.shape != (channels, 2) or not np.isfinite(table).all() or (table[:, 0] <= 0).any():
        raise FileFormatError(
            f"{path} does not fit {channels} channels: gr-doa's files hold {channels - 1} lines of one phase, or "
            f"{channels} lines of a gain and a phase"
        )
    return Entry(gain_db=(20 * np.log10(table[:, 0])).tolist(), phase_deg=np.degrees(table[:, 1]).tolist())
