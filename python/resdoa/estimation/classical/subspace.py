# SPDX-License-Identifier: GPL-3.0-or-later
"""Classical estimators for any element count.

With eigenvectors split into a signal part Es and a noise part En, and a(u) the array's response:

=========== ==============================================================================================
bartlett    peaks of a^H R a
capon       peaks of 1 / (a^H R^-1 a) (Capon 1969)
music       peaks of 1 / |En^H a|^2 (Schmidt 1986)
root-music  the roots of |En^H a|^2, a polynomial on a line, nearest the unit circle (Barabell 1983)
esprit      eigenvalues of the matrix that shifts Es along a line by one element (Roy and Kailath 1989)
=========== ==============================================================================================
"""

import numpy as np

from ...kernels.matrices import LOADING

SPECTRAL_METHODS = ("music", "capon", "bartlett")
LINE_METHODS = ("root-music", "esprit")
COUNT_RULES = ("mdl", "threshold", "gap")
THRESHOLD_OVER_NOISE, THRESHOLD_UNDER_STRONGEST, LEAST_GAP = 4.0, 10**1.2, 1.3


def forward_backward(covariances: np.ndarray, opposites: np.ndarray) -> np.ndarray:
    """(R + J R* J) / 2, where J swaps each element with its entry in ``opposites``. It decorrelates one echo."""
    return (covariances + covariances[:, opposites][:, :, opposites].conj()) / 2


def eigendecomposition(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Loaded eigenvalues [N, L], largest first, and eigenvectors as columns, of ``covariances`` at unit mean power."""
    eigenvalues, vectors = np.linalg.eigh(covariances.astype(complex))
    return np.maximum(eigenvalues[:, ::-1], 0) + LOADING, vectors[:, :, ::-1]


def count_sources(eigenvalues: np.ndarray, snapshots: float | np.ndarray, rule: str) -> np.ndarray:
    """Source counts [N] from positive ``eigenvalues`` [N, L], largest first.

    ``mdl`` is the minimum description length of Wax and Kailath (1985). ``threshold`` counts eigenvalues 6 dB over
    the mean of the lower half and within 12 dB of the largest. ``gap`` cuts at the largest step, if that exceeds 1.3.
    """
    elements = eigenvalues.shape[1]
    if rule == "threshold":
        noise = eigenvalues[:, -(elements // 2) :].mean(axis=1, keepdims=True)
        return (
            eigenvalues > np.maximum(THRESHOLD_OVER_NOISE * noise, eigenvalues[:, :1] / THRESHOLD_UNDER_STRONGEST)
        ).sum(1)
    if rule == "gap":
        steps = eigenvalues[:, :-1] / eigenvalues[:, 1:]
        return (steps.argmax(axis=1) + 1) * (steps.max(axis=1) > LEAST_GAP)
    counts = np.arange(elements)
    left = elements - counts
    sums, log_sums = (np.cumsum(values[:, ::-1], axis=1)[:, ::-1] for values in (eigenvalues, np.log(eigenvalues)))
    lengths = (
        snapshots * (left * np.log(sums / left) - log_sums) + counts * (2 * elements - counts) * np.log(snapshots) / 2
    )
    return lengths.argmin(axis=1)


def method_matrices(method: str, eigenvalues: np.ndarray, vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The matrix M [N, L, L] whose form a^H M a a method reads: R, R^-1 or En En^H. Eigenvectors are columns."""
    weights = {"bartlett": eigenvalues, "capon": 1 / eigenvalues}.get(method)
    if weights is None:
        weights = np.arange(eigenvalues.shape[1]) >= counts[:, None]
    return (vectors * weights[:, None, :]) @ vectors.conj().transpose(0, 2, 1)


def quadratic_forms(matrices: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """a^H M a / a^H a for every M in [N, L, L] and a in ``responses`` [G, L], as one real product: [N, G]."""
    responses = responses / np.linalg.norm(responses, axis=1, keepdims=True)
    pairs = (responses[:, :, None] * responses[:, None, :].conj()).reshape(len(responses), -1)
    return matrices.reshape(len(matrices), pairs.shape[1]).view(float) @ pairs.view(float).T


def root_music(projectors: np.ndarray, counts: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """Phase steps [N, L - 1] from noise ``projectors`` [N, L, L], among roots with |u| up to ``visible`` [N, 1]."""
    windows, elements = projectors.shape[:2]
    degree = 2 * elements - 2
    polynomial = np.stack([np.trace(projectors, lag, 1, 2) for lag in range(elements - 1, -elements, -1)], axis=1)
    companions = np.tile(np.eye(degree, k=-1, dtype=complex), (windows, 1, 1))
    companions[:, 0] = -polynomial[:, 1:] / np.where(polynomial[:, :1] == 0, 1e-30, polynomial[:, :1])
    roots = np.ones((windows, degree), complex)
    roots[counts > 0] = np.linalg.eigvals(companions[counts > 0])
    inner = np.take_along_axis(roots, np.argsort(np.abs(roots), axis=1)[:, elements - 2 :: -1], axis=1)
    coordinates = -np.angle(inner) / (2 * np.pi)
    coordinates[np.abs(coordinates) > visible] = np.nan
    coordinates = np.take_along_axis(coordinates, np.argsort(np.isnan(coordinates), axis=1, kind="stable"), axis=1)
    return np.where(np.arange(elements - 1) < counts[:, None], coordinates, np.nan)


def esprit(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Phase steps [N, L - 1] from eigenvectors [N, L, L] as columns, largest eigenvalue first, by least squares."""
    coordinates = np.full((len(vectors), vectors.shape[1] - 1), np.nan)
    for count in np.unique(counts[counts > 0]):
        signal = vectors[counts == count, :, :count]
        adjoint = signal[:, :-1].conj().transpose(0, 2, 1)
        shift = np.linalg.solve(adjoint @ signal[:, :-1] + 1e-12 * np.eye(count), adjoint @ signal[:, 1:])
        coordinates[counts == count, :count] = -np.angle(np.linalg.eigvals(shift)) / (2 * np.pi)
    return coordinates
