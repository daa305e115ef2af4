# SPDX-License-Identifier: GPL-3.0-or-later
"""The default network's output: what it is taught to give, and how that becomes proposals.

The logits are, in order:

- ``bins`` sigmoid bins evenly round the relative coordinate v. Each source adds a Gaussian bump, so a trained network
  gives the posterior density of sources, blurred, and the area of a peak is the number of sources expected in it;
- for each cell of four bins, the logarithm of the distance in bins within which a peak there has a true source 19
  times in 20;
- the source count, 0 to L - 1, for a softmax.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ...kernels.compiling import kernel

BUMP_WIDTH = 1.2
BUMP_HEIGHT = 0.5  # leaves room for two sources in one bin
BUMP_AREA = BUMP_HEIGHT * BUMP_WIDTH * (2 * np.pi) ** 0.5
BINS_PER_CELL = 4
PEAK_LOGIT = -4.0
FOOT_LOGIT = -6.0
LEAST_AREA = 0.6  # of one source's; a little over a half, since a vague peak often misses


class Proposals(NamedTuple):
    """What the network makes of N windows.

    Attributes:
        coordinates: [N, L - 1] turns, NaN-padded.
        errors: [N, L - 1] standard errors in turns.
        presence: [N] log-odds that there is any source.
    """

    coordinates: np.ndarray
    errors: np.ndarray
    presence: np.ndarray


def output_count(bins: int, elements: int) -> int:
    return bins + bins // BINS_PER_CELL + elements


def spectrum_labels(coordinates: np.ndarray, frames: np.ndarray, bins: int) -> np.ndarray:
    """Labels [N, 2 bins + 1] for true ``coordinates`` [N, K]: bumps, ways to the nearest source, the count."""
    labels = np.zeros((len(coordinates), 2 * bins + 1), np.float32)
    _labels((coordinates - frames[:, :1]) * frames[:, 1:] * bins, bins, labels)
    return labels


def read_proposals(logits: np.ndarray, frames: np.ndarray, bins: int) -> Proposals:
    """Give each peak as many sources as its area rounds to, largest areas first."""
    windows, elements = len(logits), logits.shape[1] - output_count(bins, 0)
    coordinates, errors = np.full((2, windows, elements - 1), np.nan)
    result = Proposals(coordinates, errors, np.empty(windows))
    _read(logits, frames, bins, *result)
    return result


def sample_spectrum(logits: np.ndarray, frames: np.ndarray, bins: int, coordinates: np.ndarray) -> np.ndarray:
    """The spectrum at ``coordinates`` [G], as [N, G] in 0..1, where a lone, certain source peaks near 1."""
    places = (coordinates - frames[:, :1]) * frames[:, 1:] * bins
    below = np.floor(places)
    left, right = (np.take_along_axis(logits, (below.astype(int) + step) % bins, axis=1) for step in (0, 1))
    return np.minimum(expit(left + (right - left) * (places - below)) / BUMP_HEIGHT, 1)


@kernel
def _labels(places: Any, bins: int, labels: Any) -> None:
    for row in range(len(places)):
        for b in range(bins):
            labels[row, bins + b] = bins / 2
        for place in places[row]:
            if np.isnan(place):
                continue
            labels[row, 2 * bins] += 1
            for b in range(bins):
                way = place - b - bins * np.rint((place - b) * (1 / bins))
                if abs(way) < abs(labels[row, bins + b]):
                    labels[row, bins + b] = way
                if abs(way) < 5 * BUMP_WIDTH:
                    labels[row, b] = min(labels[row, b] + BUMP_HEIGHT * np.exp(-0.5 * (way / BUMP_WIDTH) ** 2), 1)


@kernel
def _read(logits: Any, frames: Any, bins: int, coordinates: Any, errors: Any, presence: Any) -> None:
    most = coordinates.shape[1]
    peaks = np.empty((bins, 6))  # per peak: vertex, area, centroid, variance, error, sources given
    for row in range(len(logits)):
        first_count = logits.shape[1] - most - 1
        odds = 1e-30
        for count in range(1, most + 1):
            odds += np.exp(min(logits[row, first_count + count] - logits[row, first_count], 60.0))
        presence[row] = np.log(odds)

        found = 0
        for b in range(bins):
            top = logits[row, b]
            if top < PEAK_LOGIT:
                continue
            before, after = logits[row, (b - 1) % bins], logits[row, (b + 1) % bins]
            if top <= before or top < after:
                continue
            area, first, second = 1 / (1 + np.exp(-top)), 0.0, 0.0
            for direction in (-1, 1):
                for step in range(1, bins // 2):
                    here = logits[row, (b + direction * step) % bins]
                    valley = logits[row, (b + direction * (step + 1)) % bins] > here
                    height = (0.5 if valley else 1.0) / (1 + np.exp(-here))
                    area, first, second = area + height, first + height * direction * step, second + height * step**2
                    if valley or here < FOOT_LOGIT:
                        break
            peaks[found, 0] = b + 0.5 * (after - before) / (2 * top - before - after)
            peaks[found, 1], peaks[found, 2] = area / BUMP_AREA, b + first / area
            peaks[found, 3] = second / area - (first / area) ** 2
            peaks[found, 4], peaks[found, 5] = np.exp(logits[row, bins + b // BINS_PER_CELL]) / 2, 0
            found += 1

        for _ in range(most):
            best, best_area = -1, LEAST_AREA
            for peak in range(found):
                if peaks[peak, 1] - peaks[peak, 5] > best_area:
                    best, best_area = peak, peaks[peak, 1] - peaks[peak, 5]
            if best >= 0:
                peaks[best, 5] += 1

        slot = 0
        for peak in range(found):
            sharing = int(peaks[peak, 5])
            for member in range(sharing):
                place = peaks[peak, 0]
                if sharing > 1:  # space them evenly, so that they explain the peak's extra width
                    gap = np.sqrt(12 * max(peaks[peak, 3] - BUMP_WIDTH**2, 0.05) / (sharing**2 - 1))
                    place = peaks[peak, 2] + gap * (member - (sharing - 1) / 2)
                coordinates[row, slot] = frames[row, 0] + frames[row, 1] * place / bins
                errors[row, slot] = peaks[peak, 4] / bins
                slot += 1
