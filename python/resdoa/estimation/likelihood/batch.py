# SPDX-License-Identifier: GPL-3.0-or-later
"""The Gaussian likelihood of a batch of windows: fits under two signal models, and the test of whether they hold.

Scaled by 2 T, the misfit of a true model is chi-squared, with one degree of freedom for each of the L^2 real numbers
in the covariance, less the fitted ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .correlated import fit_correlated
from .fits import Fits
from .independent import fit_independent
from .pairs import best_pairs

STEPS = 16
REJECTION_SCORE = 3.3  # a true model fails once in 2000 windows


class SignalModel(NamedTuple):
    """A fitting kernel, and how many real numbers it fits for a source count."""

    fit: Any
    unknowns: Callable[[np.ndarray], np.ndarray]


INDEPENDENT = SignalModel(fit_independent, lambda count: 2 * count + 1)
CORRELATED = SignalModel(fit_correlated, lambda count: count * count + count + 1)


class Likelihood:
    """Fits windows of one array and one length.

    Args:
        covariances: [N, L, L] complex64, finite, with a positive trace of any scale.
        circular: Whether the array is a circle rather than a line.
        size: Spacing or radius in wavelengths.
        snapshots: Window length T.

    Attributes:
        scale: What turns a misfit into chi-squared: 2 T, corrected for short windows.
    """

    def __init__(self, covariances: np.ndarray, circular: bool, size: float, snapshots: float) -> None:
        windows, n = covariances.shape[:2]
        self._covariances = covariances.reshape(windows, n * n)
        self._setting = n, circular, float(size), float(snapshots)
        self.elements, self.snapshots = n, snapshots
        self.scale = max(2 * snapshots - (2 * n * n - 1) / (3 * n), 1.0)  # Bartlett's correction

    def fit(self, model: SignalModel, windows: np.ndarray, start: np.ndarray, steps: int = STEPS) -> Fits:
        """Fit ``windows`` [M] from the coordinates ``start`` [M, L - 1], whose NaN padding is on the right."""
        fits = Fits.starting_at(start)
        model.fit(self._covariances, windows, *self._setting, steps, fits.table)
        return fits

    def fit_best_pair(self, windows: np.ndarray) -> Fits:
        """Two sources of any correlation, from a search of every pair of directions."""
        n, circular, size, _ = self._setting
        start = np.full((len(windows), n - 1), np.nan)
        start[:, :2] = best_pairs(self._covariances[windows].reshape(-1, n, n), circular, size)
        return self.fit(CORRELATED, windows, start)

    def describe(self, coordinates: np.ndarray) -> Fits:
        """Powers, bounds and fit of every window at ``coordinates`` [N, L - 1], which stay as they are."""
        return self.fit(CORRELATED, np.arange(len(coordinates)), coordinates, steps=0)

    def freedom(self, model: SignalModel, fits: Fits) -> np.ndarray:
        """Degrees of freedom left in the misfit."""
        return np.maximum(self.elements**2 - model.unknowns(fits.counts), 1)

    def dispersion(self, model: SignalModel, fits: Fits) -> np.ndarray:
        """Chi-squared per degree of freedom: near 1 where the model holds, and near k with k-fold oversampling."""
        return self.scale * fits.misfit / self.freedom(model, fits)

    def excess(self, model: SignalModel, fits: Fits) -> np.ndarray:
        """Chi-squared beyond the most that sampling explains (Wilson and Hilferty); negative where the model holds."""
        freedom = self.freedom(model, fits)
        spread = 2 / (9 * freedom)
        return self.scale * fits.misfit - freedom * (1 - spread + REJECTION_SCORE * np.sqrt(spread)) ** 3
