# SPDX-License-Identifier: GPL-3.0-or-later
"""What a slab holds besides signals: DC offsets, each receiver's noise, and noise from all round.

The noise is read across the array, not across time or frequency, so it is found under a signal that never stops.
"""

from typing import NamedTuple

import numpy as np

from .filter_bank import INDEPENDENCE

GROUPS, LEAST_CELLS, CELLS_PER_CHANNEL = 128, 384, 16  # the floor is measured on groups of bins, from this many cells
DYNAMIC_RANGE = 1e-6  # rounding in complex64 spoils eigenvalues under this share of the largest
LEAKAGE = 1e-9  # and the FFT's rounding fills bins to this share of the strongest
DEAD = 1e-4  # a channel with this share of the median's power holds nothing
AMBIENT_SPREAD = (1.2, 50.0)  # of its eigenvalues: less does no harm, and more is a signal
AMBIENT_CONTRAST = 4.0  # between directions; a plane wave gives over ten


class Noise(NamedTuple):
    """The noise in bin k has the covariance ``floor[k] * colour``, and ``mixing`` is colour^(-1/2).

    Attributes:
        floor: [bins].
        colour: [L, L], diagonal unless the antennas share noise.
        mixing: [L, L], with zeros for a channel that holds nothing.
    """

    floor: np.ndarray
    colour: np.ndarray
    mixing: np.ndarray

    @property
    def is_shared(self) -> bool:
        return bool(np.count_nonzero(self.colour) > len(self.colour))

    def whitening(self, place: float) -> np.ndarray:
        """The matrix [L, L] that gives noise of unit power in the bin nearest ``place``."""
        return self.mixing / np.sqrt(self.floor[round(place)])

    def whiten(self, cells: np.ndarray, out: np.ndarray) -> None:
        """Apply that to all ``cells`` [frames, L, bins + padding]."""
        gains = np.pad(self.floor**-0.5, (0, cells.shape[2] - len(self.floor)))
        if self.is_shared:
            cells = np.matmul(self.mixing.astype(np.complex64), cells, out=out)
        else:
            gains = np.outer(self.mixing.diagonal().real, gains)
        np.multiply(cells.view(np.float32), gains.astype(np.float32).repeat(2, axis=-1), out=out.view(np.float32))

    def unshared(self, covariance: np.ndarray, place: float) -> np.ndarray:
        """``covariance`` [L, L] of the bins round ``place``, with any shared noise made independent."""
        if not self.is_shared:
            return covariance
        noise = self.floor[round(place)] * self.colour
        values, vectors = np.linalg.eigh(covariance - noise)
        level = noise.diagonal().real.mean()
        return (vectors * np.maximum(values + level, level / 4)) @ vectors.conj().T


def remove_offsets(cells: np.ndarray, bins: int) -> None:
    """Take each channel's mean out of the bin at 0 Hz."""
    cells[:, :, bins // 2] -= cells[:, :, bins // 2].mean(axis=0)


def measure_noise(cells: np.ndarray, bins: int, responses: np.ndarray) -> Noise:
    """The noise in ``cells`` [frames, L, bins + padding], on an array with ``responses`` [G, L] across its view."""
    frames, channels = cells.shape[:2]
    groups = min(GROUPS, bins // 2)
    width = bins // groups
    step = max(frames * width // max(LEAST_CELLS, CELLS_PER_CHANNEL * channels), 1)
    grouped = cells[::step, :, :bins].reshape(-1, channels, groups, width)
    sample = grouped.transpose(2, 1, 0, 3).reshape(groups, channels, -1)
    covariances = (sample @ sample.conj().transpose(0, 2, 1)).astype(complex) / sample.shape[2]
    powers = np.median(np.einsum("gii->gi", covariances).real, axis=0)
    live = np.flatnonzero(powers > DEAD * np.median(powers))
    colour, mixing = np.zeros((2, channels, channels), complex)
    if len(live) < 2:
        return Noise(np.ones(bins), colour, mixing)
    covariances, snapshots, block = covariances[:, live][:, :, live], sample.shape[2] * INDEPENDENCE, np.ix_(live, live)
    levels = _channel_levels(covariances[::4])
    colour[block], mixing[block] = np.diag(levels), np.diag(levels**-0.5)
    levelled = covariances / np.sqrt(np.outer(levels, levels))
    floor = _floor(levelled, snapshots)
    ambient = _ambient(levelled / floor[:, None, None], snapshots, responses[:, live])
    if ambient is not None:
        colour[block] = ambient * np.sqrt(np.outer(levels, levels))
        values, vectors = np.linalg.eigh(colour[block])
        mixing[block] = (vectors * values**-0.5) @ vectors.conj().T
        floor = _floor(mixing[block] @ covariances @ mixing[block], snapshots)
    return Noise(
        np.exp(np.interp(np.arange(bins), (np.arange(groups) + 0.5) * width - 0.5, np.log(floor))), colour, mixing
    )


def _channel_levels(covariances: np.ndarray) -> np.ndarray:
    """Each channel's noise beside the others': the part of it that they cannot predict, 1 / (R^-1)_ii."""
    traces = np.einsum("gii->g", covariances).real
    loading = (DYNAMIC_RANGE * traces + LEAKAGE * traces.max())[:, None, None] * np.eye(covariances.shape[1])
    unpredictable = 1 / np.einsum("gii->gi", np.linalg.inv(covariances + loading)).real
    return np.median(unpredictable / unpredictable.mean(axis=1, keepdims=True), axis=0)


def _floor(covariances: np.ndarray, snapshots: float) -> np.ndarray:
    """The mean of each group's eigenvalues that noise alone could spread so far, smoothed over its neighbours."""
    values = np.linalg.eigvalsh(covariances)
    values = np.maximum(values, np.maximum(DYNAMIC_RANGE * values[:, -1:], LEAKAGE * values.max()))
    is_noise = values <= values[:, :1] * _chance_spread(values.shape[1], snapshots)
    floor = np.pad((values * is_noise).sum(axis=1) / is_noise.sum(axis=1), 2, mode="edge")
    return np.sort(np.lib.stride_tricks.sliding_window_view(floor, 5))[:, 2]


def _chance_spread(channels: int, snapshots: float) -> float:
    """The greatest eigenvalue of white noise over the least, from Marchenko and Pastur's law."""
    root = min((channels / snapshots) ** 0.5, 0.8)
    return ((1 + root) / (1 - root)) ** 2


def _ambient(covariances: np.ndarray, snapshots: float, responses: np.ndarray) -> np.ndarray | None:
    """The covariance that the quieter groups have in common, if it is noise from all round and not a wide signal."""
    groups, channels = covariances.shape[:2]
    quiet = np.argsort(np.einsum("gii->g", covariances).real)[groups // 8 : groups // 2]  # the band's edges come first
    common = covariances[quiet].mean(axis=0)
    values, vectors = np.linalg.eigh(common)
    least, most = AMBIENT_SPREAD[0] * _chance_spread(channels, snapshots * len(quiet)) ** 0.5, AMBIENT_SPREAD[1]
    if not least * values[0] < values[-1] < most * values[0]:
        return None
    excess = (values - values[0]) / (values[-1] - values[0])
    shares = np.abs(responses.conj() @ vectors) ** 2
    capon = shares.sum(axis=1) / (shares @ (1 / (excess + 0.02)))
    return common if capon.max() < AMBIENT_CONTRAST * capon.min() else None
