# SPDX-License-Identifier: GPL-3.0-or-later
"""Posts, rails and masts near the array, found in a sweep.

One at p passes the wave that it stands in to every element: it adds w_k f_k to the gains, with f_k(t) =
exp(2j pi (p - p_k) . d(t)) and w_k of variance v. That is L numbers and a place, where a smooth curve would need
dozens, so a sweep that finds them needs fewer takes.

With s_k = f_k^H P_k f_k and q_k = f_k^H P_k y_k, adding it raises the log evidence by the sum over the elements of
v |q_k|^2 / (1 + v s_k) - log(1 + v s_k) (Tipping and Faul, Fast Marginal Likelihood Maximisation, 2003).
"""

import numpy as np

from ..arrays.directions import towards

REACH, STEP = 3.5, 0.125  # wavelengths from the array's centre that are searched, and between the places tried
MOST = 8
LEAST_TAKES = 18  # with fewer, simulated sweeps often took an alias for a post, and were too sure of it
CLEAR = 9.0  # log evidence: the best of some 400 distinct places reaches 6 by chance
LONGEST_MOVE = 0.05  # wavelengths in one round


class Scatterers:
    """Those found so far near elements at ``positions`` [L, 3] in wavelengths, from takes at ``angles`` [N].

    The methods take the fit's ``precisions`` P [L, N, N] and ``weights`` P y [L, N].
    """

    def __init__(self, positions: np.ndarray, angles: np.ndarray) -> None:
        self._elements = positions[:, :2] - positions[:, :2].mean(axis=0)
        self._rates = _rates(angles)
        self._unwinding = np.exp(-1j * self._elements @ self._rates)
        self.places, self._variances = np.zeros((0, 2)), np.zeros(0)

    @property
    def power(self) -> float:
        return float(self._variances.sum())

    def covariances(self, angles: np.ndarray) -> np.ndarray | float:
        """What they add to the gains' covariance between ``angles`` [A] and the takes, [L, A, N]."""
        if not len(self.places):
            return 0.0
        here, there = self._features(self.places, _rates(angles)), self._features(self.places, self._rates)
        return (here * self._variances) @ there.conj().swapaxes(1, 2)

    def search(self, precisions: np.ndarray, weights: np.ndarray) -> bool:
        """Add the likeliest one if the evidence for it is clear, and say whether it was."""
        if len(self.places) == MOST or weights.shape[1] < LEAST_TAKES:
            return False
        axis = np.arange(-REACH, REACH + STEP / 2, STEP)
        places = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        places = places[np.linalg.norm(places, axis=1) <= REACH]
        waves, unwinding = np.exp(1j * places @ self._rates), self._unwinding
        # The elements' s_k differ little, and their mean takes one product in place of L.
        mean_precision = np.mean(unwinding.conj()[:, :, None] * precisions * unwinding[:, None, :], axis=0)
        expected = np.maximum(np.sum((waves.conj() @ mean_precision) * waves, axis=1).real, 1e-12)
        shown = np.mean(np.abs(waves.conj() @ (weights * unwinding.conj()).T) ** 2, axis=1)
        best = np.argmax(shown / expected)
        ratio = max(shown[best] / expected[best], 1)
        if len(weights) * (ratio - 1 - np.log(ratio)) < CLEAR:
            return False
        self.places = np.vstack([self.places, places[best]])
        self._variances = np.append(self._variances, (ratio - 1) / expected[best])
        return True

    def refine(self, precisions: np.ndarray, weights: np.ndarray) -> None:
        """One step towards greater evidence: of the fixed point for each variance, and of scoring for each place."""
        if not len(self.places):
            return
        features = self._features(self.places, self._rates)
        slopes = 1j * self._rates[:, None, :, None] * features  # [2, L, N, S]
        weighted = precisions @ features
        matches = np.einsum("kns,kn->ks", features.conj(), weights)
        shown, expected = np.sum(np.abs(matches) ** 2, axis=0), np.einsum("kns,kns->s", features.conj(), weighted).real
        pulls = weights[:, :, None] * matches.conj()[:, None, :] - weighted
        gradients = self._variances[:, None] * np.einsum("xkns,kns->sx", slopes.conj(), pulls).real
        strengths = np.abs(self._variances * matches) ** 2
        curvatures = np.einsum("xkns,ykns,ks->sxy", slopes.conj(), precisions @ slopes, strengths).real
        moves = np.linalg.solve(curvatures + np.eye(2), gradients[:, :, None])[:, :, 0]
        self.places = self.places + np.clip(moves / 2, -LONGEST_MOVE, LONGEST_MOVE)
        self._variances = self._variances * np.clip(shown / np.maximum(expected, 1e-12), 0.2, 5)

    def _features(self, places: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """f as [L, N, S]."""
        return np.exp(-1j * self._elements @ rates)[:, :, None] * np.exp(1j * places @ rates).T


def _rates(angles: np.ndarray) -> np.ndarray:
    """Radians for each wavelength along x and y, [2, N]."""
    return 2 * np.pi * towards(angles)[:, :2].T
