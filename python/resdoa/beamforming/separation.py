# SPDX-License-Identifier: GPL-3.0-or-later
"""The signatures that the sources really have on this array, learnt from the samples.

With x = A s + n, the covariance gives the span of A exactly, however rough the array, and leaves open only how the
columns mix within it. Two kinds of evidence settle that, each weighted by its own error: the sources are independent
(independence.py), and each signature lies near the array's response in some direction. Gauss-Newton steps
A <- A (I + E) fit both at once. So FM is separated on an array with no calibration to speak of, and noise-like
signals by their directions.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from .independence import Leakage, measure_leakage
from .response_ring import ResponseRing, likeness, unit_columns

MAX_SOURCES = 12  # weaker ones count as noise; a step's cost grows as the sixth power
# Eigenvalues, over the least. Receivers' noise floors differ by up to 6 dB, so between these only a signal that is
# unlike noise counts as a source.
SURE_NOISE, LOUDEST_NOISE = 1.6, 4.0
DYNAMIC_RANGE = 1e-9
NOISE_KURTOSIS = 0.15  # chance stays under this, and six FM signals together lie above it
LEAST_MISFIT = 0.01  # of a signature from the array's response, as from phase errors of 6 degrees rms
TWIN_LIKENESS, TWIN_COHERENCE = 0.7, 0.25  # independent signals have a coherence near 0, and twins one near 1
MAX_STEPS, LONGEST_STEP, SETTLED_STEP = 15, 0.5, 0.02


class Separation(NamedTuple):
    """``signatures`` [L, K] of sources of unit power, and the ``noise`` power on each channel."""

    signatures: np.ndarray
    noise: float


def separate(samples: np.ndarray, covariance: np.ndarray, ring: ResponseRing) -> Separation:
    """Separate ``samples`` [L, N], whose ``covariance`` is [L, L]."""
    basis, levels, noise = _signal_subspace(samples, covariance)
    count, colouring = len(levels), basis * np.sqrt(levels)
    if count < 2:
        return Separation(colouring, noise)
    whitening = (basis / np.sqrt(levels)).conj().T
    whitened = whitening.astype(np.complex64) @ samples
    # Whitening magnifies errors towards the weak sources, so theirs are the best guesses. Pivoting takes them first.
    mixing = linalg.qr(whitening @ _plane_waves_in(basis, ring), pivoting=True)[0]
    for _ in range(MAX_STEPS):
        unmixing = np.linalg.inv(mixing)
        output_noise = (unmixing * noise / levels) @ unmixing.conj().T
        leakage = measure_leakage(unmixing.astype(np.complex64) @ whitened, output_noise)
        step = _gauss_newton_step(leakage, colouring @ mixing, ring)
        size = float(np.linalg.norm(step, 2))
        mixing = mixing + mixing @ step * (LONGEST_STEP / max(size, LONGEST_STEP))
        mixing = mixing * np.linalg.norm(np.linalg.inv(mixing), axis=1)
        if size < SETTLED_STEP:
            break
    return Separation(_rejoined(colouring @ mixing, leakage.coherence), noise)


def _rejoined(signatures: np.ndarray, coherence: np.ndarray) -> np.ndarray:
    """A strong source that moves or fades comes apart into near twins, and a null on one would cancel the other.

    Each such group gives way to its principal axes: the source, and weak ones at right angles to it.
    """
    are_twins = (likeness(signatures, signatures) > TWIN_LIKENESS) & (coherence > TWIN_COHERENCE)
    groups, labels = connected_components(are_twins, directed=False)
    axes = (np.linalg.svd(signatures[:, labels == group], full_matrices=False) for group in range(groups))
    return np.hstack([vectors * lengths for vectors, lengths, _ in axes])


def _signal_subspace(samples: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Its basis [L, K], the signal power [K] along each vector, and the noise power."""
    values, vectors = np.linalg.eigh(covariance)
    values = np.maximum(values, DYNAMIC_RANGE * values[-1])
    chance = np.sqrt(len(values) / samples.shape[1])  # Marchenko and Pastur's edges are (1 +- this)^2
    over_least = values / values[0] * ((1 - chance) / (1 + chance)) ** 2
    is_noise = over_least < SURE_NOISE
    for index in np.flatnonzero(~is_noise & (over_least < LOUDEST_NOISE)):
        is_noise[index] = _is_gaussian(vectors[:, index].conj() @ samples)
    is_noise[:-MAX_SOURCES] = True
    noise = values[is_noise].mean()
    if is_noise.sum() == 1 and not _is_gaussian(vectors[:, 0].conj() @ samples):
        # As many sources as elements: the noise cannot be seen, and lies somewhere under the weakest.
        is_noise[0], noise = False, noise / 10
    return vectors[:, ~is_noise], values[~is_noise] - noise, float(noise)


def _is_gaussian(signal: np.ndarray) -> bool:
    powers = np.abs(signal) ** 2
    return bool(abs(np.mean(powers**2) - 2 * powers.mean() ** 2) <= NOISE_KURTOSIS * powers.mean() ** 2)


def _plane_waves_in(basis: np.ndarray, ring: ResponseRing) -> np.ndarray:
    """Responses [L, K] that together come nearest to spanning ``basis`` [L, K], by recursive MUSIC."""
    rest, inside, chosen = ring.responses, basis.conj().T @ ring.responses, []
    for _ in range(basis.shape[1]):
        fits = np.sum(np.abs(inside) ** 2, axis=0) / (np.sum(np.abs(rest) ** 2, axis=0) + LEAST_MISFIT)
        chosen.append(np.argmax(fits))
        found = unit_columns(inside[:, chosen[-1:]])
        shares = found.conj().T @ inside
        rest, inside = rest - basis @ found @ shares, inside - found @ shares
    return ring.responses[:, chosen]


def _gauss_newton_step(leakage: Leakage, signatures: np.ndarray, ring: ResponseRing) -> np.ndarray:
    """The E [K, K] that best explains the ``leakage`` and brings ``signatures`` [L, K] nearer the array's."""
    count = signatures.shape[1]
    entries = np.eye(count**2)[~np.eye(count, dtype=bool).ravel()].reshape(-1, count, count)
    moves = np.concatenate([entries, 1j * entries])  # one for each real unknown
    mirrored = moves.conj().transpose(0, 2, 1)
    leakage_slopes = leakage.by_own * moves[:, None] + leakage.by_other * mirrored[:, None]
    misfits, misfit_slopes = _misfits(signatures, signatures @ moves, ring)
    slopes = np.hstack([leakage_slopes.reshape(len(moves), -1), misfit_slopes.reshape(len(moves), -1)]).view(float)
    targets = np.append(leakage.values, -misfits).view(float)
    amounts = np.linalg.solve(slopes @ slopes.T + np.eye(len(moves)), slopes @ targets)
    return np.tensordot(amounts, moves, 1)


def _misfits(signatures: np.ndarray, changes: np.ndarray, ring: ResponseRing) -> tuple[np.ndarray, np.ndarray]:
    """r = a / (m^H a) - m as [L, K], for each signature a and its nearest response m, and r's ``changes`` [P, L, K].

    Both are in units of the error to expect, which grows with the misfit itself: a wave with echoes has little say.
    """
    nearest = ring.likeness(signatures).argmax(axis=1)
    responses, slopes = ring.responses[:, nearest], ring.slopes[:, nearest]
    gains = _dots(responses, signatures)
    misfits = signatures / gains - responses
    changes = (changes - signatures / gains * _dots(responses, changes)) / gains
    # The angle is free, so what a turn would explain is no misfit.
    turns = unit_columns(slopes - responses * _dots(responses, slopes))
    misfits, changes = (part - turns * _dots(turns, part).real for part in (misfits, changes))
    errors = np.sqrt((LEAST_MISFIT + _dots(misfits, misfits).real) / (len(signatures) - 1))
    return misfits / errors, changes / errors


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """a^H b for each pair of columns, as [..., 1, K]."""
    return np.sum(first.conj() * second, axis=-2, keepdims=True)
