# SPDX-License-Identifier: GPL-3.0-or-later
"""Smooth gains against angle, through takes that each have an unknown level and phase.

Take n sees y_nk = g_k(t_n) / b_n + noise on element k, once the plane wave's response is divided out. Each g_k is a
Gaussian process whose covariance is a sum of physical causes, K_k = sum_c v_c K_ck:

- a constant, which is the cable;
- the waves at the other elements, which is coupling; and the same seen through those elements' own patterns;
- waves at points within some radius, which is the element's own shape when small, and nearby metal when large;
- the wave at one point, which is a post or a mast. These are searched for, and kept if the evidence is clear.

With P_k the inverse of K_k plus the noise, and Q = sum_k diag(y_k)^H P_k diag(y_k), the log likelihood of the b is
2 (L - 1) sum_n log |b_n| - b^H Q b. The variances v_c are those of the greatest evidence, by MacKay's fixed point
(Bayesian Interpolation, 1992), so a few takes of clean dipoles get a coupling matrix and many on a car get detail.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import j1

from ..arrays.directions import towards
from .misreadings import Misreadings
from .scatterers import Scatterers

CLOUD_RADII = (0.08, 0.16, 0.32)  # wavelengths rms: an element's own extent
DISC_RADII = (1.0, 1.7, 2.8, 4.5)  # wavelengths: mounts, rails and masts
# Where each variance starts, and is drawn back to: the cable, two of coupling, the clouds, the discs, then the noise.
USUAL = np.array([1.0, 1e-2, 1e-3, 1e-2, 3e-3, 1e-3, 1e-3, 3e-4, 1e-4, 1e-5, 3e-4, 3e-4, 1e-2])
NOISES = 3
LEEWAY = 3.0  # standard deviation of each variance's logarithm, before any take
LEAST_NOISE = 1e-6  # keeps the matrices invertible for takes without any
TAIL = 6.0  # Student's degrees of freedom, in complex dimensions
FIRST_ROUNDS, SEARCH_ROUNDS, LAST_ROUNDS = 12, 5, 25  # before the first search for scatterers, between, and after


class Points(NamedTuple):
    """What to fit, at N angles.

    Attributes:
        angles: [N] degrees.
        gains: y, [N, L], each element's at an rms near one.
        counts: [N] How many takes each is the mean of.
        impurities: [N] The share of each one's power that was not the transmitter's direct wave.
    """

    angles: np.ndarray
    gains: np.ndarray
    counts: np.ndarray
    impurities: np.ndarray


class GainCurves:
    """The posterior of the gains of elements at ``positions`` [L, 3] in wavelengths, given ``points``."""

    def __init__(self, positions: np.ndarray, points: Points) -> None:
        self._positions, self._points = positions, points
        apart = np.linalg.norm(positions[:, None] - positions, axis=2)
        np.fill_diagonal(apart, np.inf)
        coupling = apart**-2.0  # in power, as between dipoles
        self._coupling = coupling / coupling.sum(axis=1).mean()
        self._variances, self._scatterers = USUAL.copy(), Scatterers(positions, points.angles)
        self.misreadings = Misreadings(positions, points.angles, points.counts)
        self._fit()

    def at(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gains [A, L] at ``angles`` [A], and their variances [A, L]."""
        cross = self._prior(angles)
        own = self._variances[:-NOISES]
        prior = own[1:3].sum() * self._coupling.sum(axis=1) + own[0] + own[3:].sum() + self._scatterers.power
        explained = np.sum((cross @ (self._precisions - self.misreadings.doubt)) * cross.conj(), axis=2).real
        return np.einsum("kan,kn->ak", cross, self._weights), np.maximum(prior - explained.T, 0)

    def without(self, point: int, angles: np.ndarray) -> np.ndarray:
        """The gains [A, L] at ``angles`` [A] that the other points give when ``point`` is left out."""
        column = self._precisions[:, :, point]
        weights = self._weights - column * (self._weights[:, point] / column[:, point].real)[:, None]
        return np.einsum("kan,kn->ak", self._prior(angles), weights)

    def _causes(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """K_c between ``angles`` [A] and the points: coupling [L, A, N], its blur [A, N], the rest [C, A, N]."""
        here, there = towards(angles), towards(self._points.angles)
        steps = here[:, None] - there
        waves = np.exp(2j * np.pi * np.einsum("anx,kx->kan", steps, self._positions))
        coupled = np.tensordot(self._coupling, waves, 1) * waves.conj()
        spans = 2 * np.pi * np.linalg.norm(steps, axis=2) + 1e-9
        clouds = [np.exp(-0.5 * (radius * spans) ** 2) for radius in CLOUD_RADII]
        discs = [2 * j1(radius * spans) / (radius * spans) for radius in DISC_RADII]
        return coupled, clouds[1], np.array(clouds + discs)

    def _prior(self, angles: np.ndarray, causes: tuple[np.ndarray, ...] | None = None) -> np.ndarray:
        """K_k between ``angles`` [A] and the points, [L, A, N]."""
        coupled, blur, shared = causes or self._causes(angles)
        cable, plain, blurred, *others = self._variances[:-NOISES]
        smooth = cable + np.tensordot(others, shared, 1)
        return coupled * (plain + blurred * blur) + smooth + self._scatterers.covariances(angles)

    def _fit(self) -> None:
        angles, gains, counts, impurities = self._points
        diagonal = np.arange(len(angles))
        causes = coupled, blur, shared = self._causes(angles)
        noises = np.array([np.ones(len(angles)), 1 / counts, impurities / counts])
        excess, scales = np.zeros(len(angles)), None
        search_at, end = FIRST_ROUNDS, FIRST_ROUNDS + LAST_ROUNDS
        for round_ in itertools.count():
            covariances = self._prior(angles, causes)
            covariances[:, diagonal, diagonal] += self._variances[-NOISES:] @ noises + excess + LEAST_NOISE
            precisions = self._precisions = np.linalg.inv(covariances)
            seen = gains.T / self.misreadings.turns()
            couplings = precisions * seen[:, None, :]
            scales, spread = _scales(np.einsum("kn,knm->nm", seen.conj(), couplings), len(seen) - 1, scales)
            weights = self._weights = couplings @ scales
            if round_ == end:
                break
            # The unknown scales and angles use up some of the takes' freedom, and this is the precision that remains.
            remaining = precisions - couplings @ spread @ couplings.conj().swapaxes(1, 2)
            remaining -= self.misreadings.refine(precisions, seen, scales, spread)
            pulls = weights[:, :, None] * weights[:, None, :].conj()
            shown, expected = (_traces(matrix, coupled, blur, shared, noises) for matrix in (pulls, remaining))
            self._variances *= _step(self._variances, shown, expected)
            excess = _excess_noise(np.diagonal(precisions, axis1=1, axis2=2).real, weights, excess)
            self._scatterers.refine(remaining, weights)
            if round_ >= search_at and end - round_ > SEARCH_ROUNDS:
                search_at += SEARCH_ROUNDS
                if self._scatterers.search(remaining, weights):
                    end = round_ + LAST_ROUNDS


def _scales(form: np.ndarray, freedom: int, start: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The b [N] of rms one that maximises 2 ``freedom`` sum log |b_n| - b^H Q b, with Q ``form``; and Q's inverse."""
    inverse = np.linalg.inv(form)
    scales = np.exp(1j * np.angle(np.linalg.eigh(form)[1][:, 0])) if start is None else start
    for _ in range(30):
        # Where the gradient vanishes, b = Q^-1 (freedom / conj b). Levels overshoot that step by as much as they gain.
        stepped = inverse @ (freedom / scales.conj())
        scales = np.sqrt(np.abs(scales * stepped)) * np.exp(1j * np.angle(stepped))
    # Left free, their size would grow without end on clean takes, to shrink the least noise beside it.
    return scales / np.sqrt(np.mean(np.abs(scales) ** 2)), inverse


def _traces(
    matrices: np.ndarray, coupled: np.ndarray, blur: np.ndarray, shared: np.ndarray, noises: np.ndarray
) -> np.ndarray:
    """sum_k tr(M_k K_ck) for each cause c, given Hermitian ``matrices`` M [L, N, N]."""
    total, with_coupling = matrices.sum(axis=0).real, np.sum(matrices * coupled.conj(), axis=0).real
    first = [total.sum(), with_coupling.sum(), np.vdot(with_coupling, blur)]
    return np.maximum(np.concatenate([first, np.tensordot(shared, total, 2), noises @ total.diagonal()]), 0)


def _step(variances: np.ndarray, shown: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Factors that bring the power ``shown`` along each cause towards that ``expected`` of it."""
    pull = np.log(USUAL / variances) / LEEWAY**2
    damping = 1 / LEEWAY**2
    factors = (variances * shown + np.maximum(pull, 0) + damping) / (
        variances * expected + np.maximum(-pull, 0) + damping
    )
    factors[0] = 1  # the cable's is as large as the gains, by their scaling
    return np.clip(factors, 0.2, 5)


def _excess_noise(precisions: np.ndarray, weights: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Noise [N] to add to each point that its neighbours do not predict, as Student's distribution would."""
    misses, variances = np.abs(weights / precisions) ** 2, np.maximum(1 / precisions - excess, LEAST_NOISE)
    freedom = len(weights) - 1
    surprise = np.sum(misses / variances, axis=0)
    return variances.mean(axis=0) * np.maximum((TAIL + surprise) / (TAIL + freedom) - 1.25, 0)
