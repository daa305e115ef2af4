# SPDX-License-Identifier: GPL-3.0-or-later
"""The step that each method fills in."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .likelihood.batch import Likelihood


class Batch(NamedTuple):
    """N windows in one band.

    Attributes:
        covariances: [N, L, L] complex64, finite, at unit mean power.
        likelihood: The same windows, ready to fit.
        frequency: The band's centre in Hz, if it is known.
        bandwidths: [N] the share of its frequency that a signal may span; 0 if that is unknown.
    """

    covariances: np.ndarray
    likelihood: Likelihood
    frequency: float | None
    bandwidths: np.ndarray


class Directions(NamedTuple):
    """What a method finds in N windows.

    Attributes:
        vectors: [N, L - 1, 3], with NaN padding on the right.
        errors: [N, L - 1, 2] standard errors along the two tangents; 0 to take them from the likelihood.
        powers: [N, L - 1] at one element, relative to the mean element power.
        rates: [N, L - 1] radians rms by which the response changes along the first tangent.
        fit: [N] how well the sources explain the window. NaN leaves this, the powers and the rates to be worked out.
        bad_channels: [N, L] the channels that the method left out.
    """

    vectors: np.ndarray
    errors: np.ndarray
    powers: np.ndarray
    rates: np.ndarray
    fit: np.ndarray
    bad_channels: np.ndarray

    @classmethod
    def at(cls, vectors: np.ndarray) -> "Directions":
        """``vectors``, of which nothing else is known yet."""
        windows, most = vectors.shape[:2]
        powers, rates = np.empty((2, windows, most))
        errors, bad_channels = np.zeros((windows, most, 2)), np.zeros((windows, most + 1), bool)
        return cls(np.ascontiguousarray(vectors), errors, powers, rates, np.full(windows, np.nan), bad_channels)


class Method(ABC):
    """One way of finding directions on one array."""

    @abstractmethod
    def check(self, frequency: float | None, snapshots: float | None) -> None:
        """Raise, naming the remedy, if the method cannot serve whichever of the two is known."""

    @abstractmethod
    def locate(self, batch: Batch) -> Directions:
        """Find the sources."""


class SpectralMethod(Method):
    """A method that reads its directions off a spectrum of its own."""

    @abstractmethod
    def spectrum(self, batch: Batch, angles: np.ndarray) -> np.ndarray:
        """The spectrum at ``angles`` [G] in degrees, as [N, G] in 0..1."""
