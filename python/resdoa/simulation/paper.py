# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's data: uncorrelated far-field sources on whole degrees, a perfect line and white noise (Eq. 1-5)."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ..arrays.array import Array
from .physics import draw_covariances, gram

SNAPSHOTS = 500
VALIDATION_LIMIT = 75

SourceCount = Annotated[int, Meta(ge=0, le=15)]
Share = Annotated[float, Meta(ge=0, le=1)]
Decibels = Annotated[float, Meta(ge=-100, le=100)]


class PaperConditions(Struct, tag_field="kind", tag="paper", forbid_unknown_fields=True, kw_only=True):
    """A data set of the paper. The defaults are case B's training set.

    Attributes:
        sources: Least and most sources in a window.
        snr_db: Range of each source's SNR.
        limit: Angles are distinct whole degrees strictly inside this.
        jitter: Each angle then moves by at most this many degrees.
        set_size: Windows in the fixed training set, or None to draw every batch afresh.
        level_db: Range of a gain that all of a window's sources share.
        level_share: Share of windows that get such a gain.
        off_grid: Share of windows whose angles lie anywhere between whole degrees.
        neighbours: Chance that a source stands one to three degrees from the one before it.
        validation_snr_db: The validation set's ``snr_db``.
        validation_jitter: The validation set's ``jitter``.
    """

    sources: tuple[SourceCount, SourceCount] = (0, 7)
    snr_db: tuple[Decibels, Decibels] = (10, 10)
    limit: Annotated[int, Meta(ge=10, le=90)] = 90
    jitter: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    set_size: Annotated[int, Meta(ge=1, le=100_000_000)] | None = 4_000_000
    level_db: tuple[Decibels, Decibels] = (0, 0)
    level_share: Share = 0.0
    off_grid: Share = 0.0
    neighbours: Share = 0.0
    validation_snr_db: tuple[Decibels, Decibels] = (15, 15)
    validation_jitter: Annotated[float, Meta(ge=0, le=0.5)] = 0.35

    def __post_init__(self) -> None:
        if any(low > high for low, high in (self.sources, self.snr_db, self.level_db, self.validation_snr_db)):
            raise ValueError("a range must give its lower end first")

    def for_validation(self) -> "PaperConditions":
        """The validation set that goes with this training set."""
        return PaperConditions(
            sources=self.sources,
            snr_db=self.validation_snr_db,
            jitter=self.validation_jitter,
            limit=min(self.limit, VALIDATION_LIMIT),
        )


def paper_windows(
    rng: np.random.Generator, array: Array, conditions: PaperConditions, windows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sample covariances [N, L, L] and their true angles [N, K], NaN-padded."""
    least, most = conditions.sources
    whole = _whole_degrees(rng, conditions, windows)
    jitter = np.where(rng.random((windows, 1)) < conditions.off_grid, 0.5, conditions.jitter)
    angles = whole + jitter * rng.uniform(-1, 1, whole.shape)
    angles[np.arange(most) >= rng.integers(least, most + 1, (windows, 1))] = np.nan
    level_db = rng.uniform(*conditions.level_db, (windows, 1)) * (rng.random((windows, 1)) < conditions.level_share)
    return ideal_windows(rng, array, angles, rng.uniform(*conditions.snr_db, angles.shape) + level_db), angles


def _whole_degrees(rng: np.random.Generator, conditions: PaperConditions, windows: int) -> np.ndarray:
    """Distinct whole degrees, [N, K] for the most sources K. A repeated angle is drawn again."""
    limit, most = conditions.limit, conditions.sources[1]
    degrees = rng.integers(1 - limit, limit, (windows, most))
    for source in range(1, most):
        beside = degrees[:, source - 1] + rng.choice([-3, -2, -1, -1, 1, 1, 2, 3], windows)
        moved = (rng.random(windows) < conditions.neighbours) & (np.abs(beside) < limit)
        degrees[moved, source] = beside[moved]
        while (repeats := (degrees[:, :source] == degrees[:, source, None]).any(axis=1)).any():
            degrees[repeats, source] = rng.integers(1 - limit, limit, repeats.sum())
    return degrees


def ideal_windows(
    rng: np.random.Generator, array: Array, angles: np.ndarray, snr_db: np.ndarray | float, snapshots: int = SNAPSHOTS
) -> np.ndarray:
    """Sample covariances [N, L, L] around R = A P A^H + I, for NaN-padded ``angles`` [N, K]."""
    amplitudes = np.where(np.isnan(angles), 0, 10 ** (snr_db / 20))
    columns = (array.steering(np.nan_to_num(angles)) * amplitudes[..., None]).transpose(0, 2, 1)
    return draw_covariances(rng, gram(columns) + np.eye(array.elements), np.full(len(angles), snapshots))
