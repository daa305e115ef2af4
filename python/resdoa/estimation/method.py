# SPDX-License-Identifier: GPL-3.0-or-later
"""The step that each method fills in."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .likelihood.batch import Likelihood


class Directions(NamedTuple):
    """What a method finds in N windows.

    Attributes:
        coordinates: [N, L - 1] turns, with NaN padding on the right.
        errors: [N, L - 1] standard errors in turns, or None to take them from the likelihood.
        eigenvalues: [N, L], largest first, at unit mean power plus the loading.
    """

    coordinates: np.ndarray
    errors: np.ndarray | None
    eigenvalues: np.ndarray


class Method(ABC):
    """Covariances here are [N, L, L] complex64, finite, with a positive trace; ``size`` is in wavelengths."""

    @abstractmethod
    def check(self, size: float | None, snapshots: int | None) -> None:
        """Raise, naming the remedy, if the method cannot serve whichever of the two is known."""

    @abstractmethod
    def locate(self, covariances: np.ndarray, likelihood: Likelihood, size: float) -> Directions:
        """Find the sources."""

    @abstractmethod
    def spectrum(self, covariances: np.ndarray, snapshots: int, size: float, angles: np.ndarray) -> np.ndarray:
        """The spectrum at ``angles`` [G] in degrees, as [N, G] in 0..1."""
