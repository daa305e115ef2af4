# SPDX-License-Identifier: GPL-3.0-or-later
"""How wrong each take's angle was read.

An error d_n turns element k's gain by d_n times the slope of its plane wave's phase. On a long array, a degree of it
outweighs all that the antennas do, and a fit that took it for them would bend every later bearing. The d_n are
Gaussian, with a variance that the takes decide.
"""

import numpy as np

from ..arrays.directions import towards

USUAL_DEG, MOST_DEG = 0.5, 3.0  # rms: a protractor, and a GPS's course
USUAL_WEIGHT = 0.5  # as so many takes


class Misreadings:
    """For elements at ``positions`` [L, 3] in wavelengths and takes at ``angles`` [N], each the mean of ``counts``.

    Attributes:
        errors: d, [N] in radians.
        doubt: [L, N, N] Their posterior covariance, as it shows in the weights P_k z_k.
    """

    def __init__(self, positions: np.ndarray, angles: np.ndarray, counts: np.ndarray) -> None:
        self._slopes = 2 * np.pi * (positions - positions.mean(axis=0)) @ towards(angles + 90).T
        self._counts, self._variance = counts, np.radians(USUAL_DEG) ** 2
        self.errors, self.doubt = np.zeros(len(angles)), np.zeros((len(positions), len(angles), len(angles)))

    def turns(self) -> np.ndarray:
        """What they multiply the gains by, [L, N]."""
        return np.exp(1j * self._slopes * self.errors)

    def refine(self, precisions: np.ndarray, seen: np.ndarray, scales: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """One scoring step, given P [L, N, N], the gains y [L, N] with the turns taken out, b [N] and Q's inverse.

        Returns what the errors take from the precisions [L, N, N], beyond what the unknown scales do.
        """
        moves, priors = 1j * self._slopes * seen * scales, self._counts / self._variance
        alone = precisions * moves[:, None, :]
        with_scales = alone - (precisions * seen[:, None, :]) @ (spread @ np.einsum("kn,knm->nm", seen.conj(), alone))
        held, free = (
            np.linalg.inv(2 * np.einsum("kn,knm->nm", moves.conj(), each).real + np.diag(priors))
            for each in (alone, with_scales)
        )
        # A step that lets the scales move too overshoots, so it holds them.
        gradient = 2 * np.einsum("knm,kn->m", alone.conj(), seen * scales).real - priors * self.errors
        # Beyond four sigmas, as the median tells them, a take is one of another angle, and better left out.
        errors = self.errors + held @ gradient
        limit = 4 * np.clip(1.48 * np.median(np.abs(errors)), np.radians(USUAL_DEG), np.radians(MOST_DEG))
        self.errors = np.clip(errors, -limit, limit)
        self.doubt = alone @ held @ alone.conj().swapaxes(1, 2)
        determined = np.sum(1 - priors * free.diagonal())
        squares = self._counts @ self.errors**2 + USUAL_WEIGHT * np.radians(USUAL_DEG) ** 2
        self._variance = min(squares / (determined + USUAL_WEIGHT), np.radians(MOST_DEG) ** 2)
        return with_scales @ free @ with_scales.conj().swapaxes(1, 2)
