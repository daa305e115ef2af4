# SPDX-License-Identifier: GPL-3.0-or-later
"""The Gaussian likelihood of a batch of windows: fits of given source counts under three models."""

from typing import Any

import numpy as np

from ..eigen import Eigen, compose
from . import pairs
from .correlated import fit_correlated
from .description import describe
from .fits import SNAPSHOTS, STRETCH, Fits
from .independent import fit_independent
from .steering import Manifold

INDEPENDENT_STEPS, STEPS = 16, 8  # close independent sources converge slowly; any other fit that does is a ghost
# Variance of each element's response that subspace fitting allows for: 2 degrees rms (Viberg and Swindlehurst 1994).
ARRAY_ERROR = 1e-3


def bartlett_scale(elements: int, snapshots: Any) -> Any:
    """2 T, with Bartlett's correction for short windows: what turns a misfit into chi-squared."""
    return np.maximum(2 * snapshots - (2 * elements**2 - 1) / (3 * elements), 1.0)


class Likelihood:
    """Fits the windows of one array in one band.

    Every fit takes ``windows`` [M], which index the batch, and directions [M, K, 3] to start from. With ``grow``, it
    also finds where a further source would help most.

    Args:
        eigen: The N windows.
        manifold: The array.
        stretch: Each window's frequency over the manifold's: a scalar or [N].
        snapshots: Independent samples T: a scalar or [N].
    """

    def __init__(
        self, eigen: Eigen, manifold: Manifold, stretch: float | np.ndarray, snapshots: float | np.ndarray
    ) -> None:
        self.eigen, self.manifold = eigen, manifold
        windows, self.elements = eigen.values.shape
        self.settings = np.empty((windows, 2))
        self.settings[:, STRETCH], self.settings[:, SNAPSHOTS] = stretch, snapshots
        self.stretch, self.snapshots = self.settings[:, STRETCH], self.settings[:, SNAPSHOTS]

    def on(self, manifold: Manifold) -> "Likelihood":
        """The same windows over another domain of directions."""
        return Likelihood(self.eigen, manifold, self.stretch, self.snapshots)

    def fit_independent(self, windows: np.ndarray, start: np.ndarray, grow: bool = True) -> Fits:
        """Uncorrelated sources. This reaches the Cramer-Rao bound on a clean array."""
        fits = Fits.starting_at(windows, start)
        fit_independent(
            self.manifold, self.eigen, self.settings, INDEPENDENT_STEPS, grow and self._has_room(fits), fits
        )
        return fits

    def fit_correlated(self, windows: np.ndarray, start: np.ndarray, grow: bool = True) -> Fits:
        """Sources of any correlation, as echoes are."""
        return self._fit_matrices(self.eigen.covariances, windows, windows, start, STEPS, grow)

    def fit_subspace(self, windows: np.ndarray, fewer: np.ndarray) -> Fits:
        """One source more than the directions ``fewer`` [M, K - 1, 3], fitted to the first K eigenvectors.

        Strong eigenvectors count alike, so that the array errors of a loud source do not pull a faint one.
        """
        count, places = fewer.shape[1] + 1, np.arange(len(windows))
        signal, noise = np.split(self.eigen.values[windows], [count], axis=1)
        noise = noise.mean(axis=1, keepdims=True)
        sampling = signal * noise / ((signal - noise) ** 2 * self.snapshots[windows, None] + 1e-30)
        subspaces = compose(self.eigen, windows, 1 / (sampling + ARRAY_ERROR / self.elements) + 1e-12)
        start = self._fit_matrices(subspaces, places, windows, fewer, 0, True).grown()
        return self._fit_matrices(subspaces, places, windows, start, STEPS, False)

    def best_pairs(self, windows: np.ndarray) -> Fits:
        """Two unfitted directions from a search of every pair on the grid; for no window if the grid is very fine."""
        windows = windows[: len(windows) * (len(self.manifold.grid) <= pairs.MOST_POINTS)]
        points = np.zeros((len(windows), 2))
        if len(windows):
            pairs.best_pairs(self.manifold, self.eigen, windows, points)
        return Fits.starting_at(windows, self.manifold.grid[points.astype(int)])

    def describe(self, fits: Fits, standing: bool = True) -> Fits:
        """Fill in how well ``fits`` explain their windows, and each source's power, bound and ``standing``."""
        describe(self.manifold, self.eigen, self.settings, standing, fits)
        return fits

    def chi_squared(self, windows: np.ndarray, misfits: np.ndarray) -> np.ndarray:
        """``misfits`` as chi-squared: for a true model, one degree of freedom for each unfitted number of the L^2."""
        return misfits * bartlett_scale(self.elements, self.snapshots[windows])

    def _fit_matrices(
        self, matrices: np.ndarray, places: np.ndarray, windows: np.ndarray, start: np.ndarray, steps: int, grow: bool
    ) -> Fits:
        fits = Fits.starting_at(windows, start)
        fit_correlated(self.manifold, matrices, places, self.settings, steps, grow and self._has_room(fits), fits)
        return fits

    def _has_room(self, fits: Fits) -> bool:
        return fits.count < self.elements - 1
