# SPDX-License-Identifier: GPL-3.0-or-later
"""The tables that a fit fills. Kernels address their columns by number, and everything else by name."""

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import routine
from ...kernels.lanes import gather, scatter

# Powers are relative to the mean element power. Misfits are log-likelihoods per snapshot: with S the sample
# covariance and R the model, tr(R^-1 S) - log det(R^-1 S) - L.
FIT_FIELDS = {
    "misfit": "what the fit minimised: the misfit of independent sources, or the residue of correlated ones",
    "gain": "first-order estimate of how much the best further source would lower the misfit",
    "weakest": "index of the source whose power is least certain to be above zero",
    "support": "that power, squared, over its variance for one snapshot",
    "residue": "power outside the span of the sources' responses",
    "free_misfit": "the misfit of sources of any correlation at these directions",
    "quality": "1 - |S - R| / |S|, without the part of S - R that sampling explains",
    "first_outside": "share of the first eigenvector that lies outside the span",
}
SOURCE_FIELDS = {
    "x": "the direction",
    "y": "",
    "z": "",
    "across_x": "its first tangent, which is level",
    "across_y": "",
    "rise_x": "its second tangent, or zeros",
    "rise_y": "",
    "rise_z": "",
    "error": "Cramer-Rao standard error along the first tangent, for one snapshot",
    "rise_error": "the same along the second",
    "rate": "radians rms by which the response changes along the first tangent",
    "rise_rate": "the same along the second",
    "power": "at one element",
    "unique": "the residue that dropping this source would add",
    "coherence": "greatest squared correlation of its waveform with another source's",
    "overlap": "greatest squared correlation of its response with another source's",
    "outside": "share of its response outside the first K eigenvectors",
    "outside_next": "the same for K + 1",
    "outside_first": "the same for the first alone",
    "capon": "its power by Capon's method, which an echo or a wrong response cancels",
}
FIT: Any = namedtuple("FitColumns", FIT_FIELDS)(*range(len(FIT_FIELDS)))
SOURCE: Any = namedtuple("SourceColumns", SOURCE_FIELDS)(*range(len(SOURCE_FIELDS)))
FIT_RECORD = np.dtype([(name, float) for name in FIT_FIELDS])
SOURCE_RECORD = np.dtype([(name, float) for name in SOURCE_FIELDS])
STRIDE = len(SOURCE_FIELDS)
STRETCH, SNAPSHOTS = range(2)  # columns of a batch's settings


class Fits(NamedTuple):
    """M fits of K sources each.

    Attributes:
        windows: [M] index of the window that each one fits.
        summary: [M, fields of FIT].
        sources: [M, K x fields of SOURCE].
        growth: [M, 4] the best further source's direction; then the index of the source that it splits from, or -1.
    """

    windows: np.ndarray
    summary: np.ndarray
    sources: np.ndarray
    growth: np.ndarray

    @classmethod
    def starting_at(cls, windows: np.ndarray, directions: np.ndarray) -> "Fits":
        """Unfitted tables for ``directions`` [M, K, 3]."""
        rows, count = directions.shape[:2]
        sources = np.zeros((rows, count, STRIDE))
        sources[:, :, :3] = directions
        summary, growth = np.zeros((rows, len(FIT_FIELDS))), np.zeros((rows, 4))
        return cls(windows, summary, sources.reshape(rows, count * STRIDE), growth)

    @property
    def count(self) -> int:  # type: ignore[override]
        return self.sources.shape[1] // STRIDE

    @property
    def overall(self) -> np.ndarray:
        """[M] records of FIT_FIELDS."""
        return self.summary.view(FIT_RECORD)[:, 0]

    @property
    def each(self) -> np.ndarray:
        """[M, K] records of SOURCE_FIELDS."""
        return self.sources.view(SOURCE_RECORD)

    @property
    def directions(self) -> np.ndarray:
        """[M, K, 3]."""
        return self.sources.reshape(len(self.windows), self.count, STRIDE)[:, :, :3]

    def only(self, rows: np.ndarray) -> "Fits":
        """The fits that a mask or an index array selects."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Fits(*(table.take(indices, axis=0) for table in self))

    def grown(self) -> np.ndarray:
        """Directions [M, K + 1, 3] with the best further source. A source that splits moves as far the other way."""
        directions = np.concatenate([self.directions, self.growth[:, None, :3]], axis=1)
        rows = np.flatnonzero(self.growth[:, 3] >= 0)
        parents = self.growth[rows, 3].astype(int)
        directions[rows, parents] = 2 * directions[rows, parents] - self.growth[rows, :3]
        return directions

    def shrunk(self) -> np.ndarray:
        """Directions [M, K - 1, 3] without the weakest source."""
        kept = np.arange(self.count) != self.overall["weakest"][:, None]
        return self.directions[kept].reshape(len(kept), self.count - 1, 3)


def best_of(*alternatives: Fits) -> Fits:
    """For each window that any of the ``alternatives`` fits, the fit with the least misfit."""
    first, *others = alternatives
    fits = Fits(*map(np.concatenate, zip(*alternatives, strict=True))) if others else first
    order = np.lexsort((fits.overall["misfit"], fits.windows))
    return fits.only(order[np.diff(fits.windows[order], prepend=-1) > 0])


@routine
def load_directions(sources: Any, rows: Any, count: int, directions: Any) -> None:
    for k in range(count):
        for axis in range(3):
            directions[k, axis] = gather(sources, rows, STRIDE * k + axis)


@routine
def store_directions(sources: Any, rows: Any, count: int, directions: Any) -> None:
    for k in range(count):
        for axis in range(3):
            scatter(sources, rows, STRIDE * k + axis, directions[k, axis])
