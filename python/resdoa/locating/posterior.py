# SPDX-License-Identifier: GPL-3.0-or-later
"""Where one transmitter may be, given rival hypotheses about it, by importance sampling on the chart."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from .hypothesis import Hypothesis

SAMPLES, WIDE_SAMPLES = 256, 2048
PROPOSAL_FREEDOM, PROPOSAL_WIDTH = 2.0, 1.5
FEW_SIGHTINGS = 25  # with fewer, the transmitter may be far from every peak
WORST_DIP = 3.0  # nats under the peak at which the median has fallen between two peaks
GOLDEN = (5**0.5 - 1) / 2


class Posterior:
    """Weighted samples of a transmitter's place.

    Attributes:
        best: The likeliest hypothesis.
        points: [G] samples on the plane.
        chances: [G] their weights, which sum to 1.
        point: The estimate, which is their geometric median.
    """

    def __init__(self, rivals: Sequence[Hypothesis]) -> None:
        self.best, self._rivals = rivals[0], rivals
        self._sightings = sightings = self.best.problem.sightings
        proposals = [_Student(rival.spot, rival.covariance, SAMPLES) for rival in rivals]
        owners = list(rivals)
        if self.best.support < FEW_SIGHTINGS:
            proposals.append(_Student(self.best.spot, 16 * self.best.covariance, 2 * SAMPLES))
            proposals.append(_Student(0j, np.eye(2) * sightings.rim**2 / 8, WIDE_SAMPLES))
            owners += [self.best] * 2
        spots = np.concatenate([proposal.spots for proposal in proposals])
        densities = np.concatenate([o.log_posterior(p.spots) for o, p in zip(owners, proposals, strict=True)])
        self.chances = softmax(densities - logsumexp([proposal.log_density(spots) for proposal in proposals], axis=0))
        spots = np.where(np.isfinite(densities), spots, 0)
        self.points, median = sightings.from_chart(spots), _geometric_median(spots, self.chances)
        between_peaks = self._log_density(np.array([median]))[0] < densities.max() - WORST_DIP
        self.point = complex(sightings.from_chart(spots[densities.argmax()] if between_peaks else median))

    def radius(self, share: float = 0.95) -> float:
        """The distance from ``point`` within which the transmitter lies with this chance."""
        return self.quantile(np.abs(self.points - self.point), share)

    def quantile(self, values: np.ndarray, share: float) -> float:
        """Of ``values`` [G] at the samples."""
        order = np.argsort(values)
        return float(np.interp(share, np.cumsum(self.chances[order]), values[order]))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """The log probability [G] in a square metre at ``points``, but for a constant."""
        spots = self._sightings.to_chart(points)
        radii = np.maximum(np.abs(spots), 1e-6)
        return self._log_density(spots) - np.log(np.sinh(2 * radii) / radii)

    def _log_density(self, spots: np.ndarray) -> np.ndarray:
        return np.max([rival.log_posterior(spots) for rival in self._rivals], axis=0)


class _Student:
    """Evenly spread ``spots`` from a Student t on the chart: a sunflower's seeds, in opposite pairs."""

    def __init__(self, centre: complex, covariance: np.ndarray, count: int) -> None:
        self._centre, self._root, self._count = centre, PROPOSAL_WIDTH * np.linalg.cholesky(covariance), count
        index = np.arange(count // 2)
        radii = np.sqrt(PROPOSAL_FREEDOM * (((index + 0.5) / len(index)) ** (-2 / PROPOSAL_FREEDOM) - 1))
        seeds = radii * np.exp(1j * np.pi * GOLDEN * index)
        north, east = self._root @ [seeds.real, seeds.imag]
        spots = centre + np.r_[north + 1j * east, -north - 1j * east]
        self.spots = spots[np.abs(spots) < 20]  # further out lies beyond any rim

    def log_density(self, spots: np.ndarray) -> np.ndarray:
        """Of its samples at ``spots``, so times their number."""
        steps = spots - self._centre
        squares = np.sum(np.linalg.solve(self._root, [steps.real, steps.imag]) ** 2, axis=0)
        peak = self._count / (2 * np.pi * np.linalg.det(self._root))
        return np.log(peak) - (PROPOSAL_FREEDOM + 2) / 2 * np.log1p(squares / PROPOSAL_FREEDOM)


def _geometric_median(spots: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Weiszfeld's iteration, softened so that it does not stick to a sample."""
    median = chances @ spots
    for _ in range(20):
        distances = np.abs(spots - median)
        pulls = chances / np.hypot(distances, 0.2 * (chances @ distances) + 1e-12)
        median = pulls @ spots / pulls.sum()
    return median
