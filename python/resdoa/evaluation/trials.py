# SPDX-License-Identifier: GPL-3.0-or-later
"""Staged scenes for scoring an estimator: named conditions, and sweeps of one quantity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays.array import Array
from ..arrays.uniform import ULA, UniformArray
from ..simulation.conditions import SceneConditions
from ..simulation.scenes import MOST_SOURCES, Windows, staged_windows

LINE_SECTOR = 70.0
MISCALIBRATED = {"array_errors": 1.0, "uneven_noise": 1.0}
ROOM = {**MISCALIBRATED, "scatter": 1.0, "near_field": 0.5}
ROOM_SCATTER_DB = (-25.0, -5.0)


@dataclass(frozen=True)
class Trial:
    """One kind of scene.

    Attributes:
        sources: Least and most; an array with too few elements gets as many as it can resolve.
        snr_db: Range of the level about which a window's sources lie.
        spread_db: Each source is up to this much under that level.
        snapshots: Window length.
        separation: Degrees between the first two sources. Left out, all are placed independently.
        effects: Shares of :class:`SceneConditions`; the others are off.
    """

    sources: tuple[int, int] = (1, 3)
    snr_db: tuple[float, float] = (10, 25)
    spread_db: float = 10
    snapshots: int = 500
    separation: float | None = None
    effects: dict[str, float] = field(default_factory=dict)

    def draw(self, rng: np.random.Generator, array: Array, windows: int) -> tuple[Windows, np.ndarray]:
        """Windows for an ``array`` in wavelengths, and their sources' SNRs."""
        least, most = (min(count, array.elements - 1, MOST_SOURCES) for count in self.sources)
        sector = 180 if array.surrounds else LINE_SECTOR
        if isinstance(array, ULA):  # beyond this lie aliases
            sector = min(sector, np.degrees(np.arcsin(min(0.47 / array.length, 1))))
        angles = rng.uniform(-sector, sector, (windows, max(most, 1)))
        if self.separation is not None and most > 1:
            angles[:, :2] = angles[:, :1] / 2 + np.array([-0.5, 0.5]) * self.separation
        angles[np.arange(angles.shape[1]) >= rng.integers(least, most + 1, (windows, 1))] = np.nan
        snr_db = rng.uniform(*self.snr_db, (windows, 1)) - rng.uniform(0, self.spread_db, angles.shape)
        conditions = SceneConditions.plain(
            sizes=(array.length, array.length) if isinstance(array, UniformArray) else None,
            snapshots=(self.snapshots, self.snapshots),
            scatter_db=ROOM_SCATTER_DB,
            **self.effects,
        )
        angles += np.mean(array.field_of_view)
        return staged_windows(rng, array, conditions, angles, snr_db), snr_db


@dataclass(frozen=True)
class Sweep:
    """A ``trial`` for each of the ``values`` of one quantity."""

    label: str
    values: Sequence[float]
    trial: Callable[[float], Trial]
    logarithmic: bool = False


CONDITIONS = {
    "ideal": Trial(),
    "crowded": Trial(sources=(4, 7)),
    "faint": Trial(snr_db=(-12, -4), spread_db=4),
    "32 snapshots": Trial(snapshots=32),
    "40 dB apart": Trial(snr_db=(40, 55), spread_db=40),
    "oversampled": Trial(effects={"oversampled": 1.0, "uneven_noise": 1.0}),
    "miscalibrated": Trial(effects=MISCALIBRATED),
    "echo": Trial(sources=(2, 3), effects={"echo": 1.0}),
    "echo, miscalibrated": Trial(sources=(2, 3), effects={"echo": 1.0, **MISCALIBRATED}),
    "weak echoes": Trial(sources=(1, 2), effects={"weak_echo": 1.0}),
    "room": Trial(sources=(1, 2), effects=ROOM),
    "rough antennas": Trial(sources=(1, 2), effects={"rough": 1.0, **MISCALIBRATED}),
}
NOISES = {
    "white": Trial(sources=(0, 0)),
    "uneven, oversampled": Trial(sources=(0, 0), effects={"oversampled": 1.0, "uneven_noise": 1.0}),
}


def tolerance(array: Array) -> float:
    """Degrees within which an estimate is a hit: a tenth of the beamwidth, to the nearest half degree."""
    return float(np.clip(round(2 * array.beamwidth() / 10) / 2, 0.5, 10))


def sweeps(array: Array, effects: dict[str, float]) -> list[Sweep]:
    """SNR, separation, count and snapshots, around two equal 10 dB sources that are well apart."""
    unit = tolerance(array)
    base = Trial(sources=(2, 2), snr_db=(10, 10), spread_db=0, separation=min(12 * unit, 60), effects=effects)
    made = [
        Sweep("SNR, dB", range(-20, 41, 5), lambda snr: replace(base, snr_db=(snr, snr))),
        Sweep(
            "separation, degrees",
            [unit * k for k in (0.25, 0.5, 1, 1.5, 2, 4, 8)],
            lambda d: replace(base, separation=d),
            True,
        ),
        Sweep(
            "sources",
            range(1, min(array.elements, MOST_SOURCES + 1)),
            lambda k: replace(base, sources=(int(k), int(k)), separation=None),
        ),
        Sweep(
            "snapshots", (16, 32, 100, 500, 5000, 100_000, 1_000_000), lambda t: replace(base, snapshots=int(t)), True
        ),
    ]
    return made if array.elements > 2 else made[::3]
