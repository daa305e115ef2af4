# SPDX-License-Identifier: GPL-3.0-or-later
"""The proposer's output: what it is taught to give, and how that becomes proposals.

The logits are, in order:

- ``bins`` sigmoid bins evenly round the relative coordinate v. Each source adds a Gaussian bump, so a trained network
  gives the posterior density of sources, blurred, and the area of a peak is the number of sources expected in it;
- for each cell of four bins, the logarithm of the distance in bins within which a peak there has a true source 19
  times in 20;
- the source count, 0 to L - 1, for a softmax.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import kernel, routine
from ...peaks import vertex

BUMP_WIDTH = 1.2
BUMP_HEIGHT = 0.5  # leaves room for two sources in one bin
BUMP_AREA = BUMP_HEIGHT * BUMP_WIDTH * (2 * np.pi) ** 0.5
BINS_PER_CELL = 4
PEAK_LOGIT = -4.0
FOOT_LOGIT = -6.0
LEAST_AREA = 0.6  # of one source's; a little over a half, since a vague peak often misses
# Places are in bins, the area in sources expected, and ``sources`` counts those given to the peak so far.
PEAK = np.dtype([(name, float) for name in ("vertex", "area", "centroid", "variance", "error", "sources")])

_vertex = routine(vertex)


class Peaks(NamedTuple):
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


def read_peaks(logits: np.ndarray, frames: np.ndarray, bins: int) -> Peaks:
    """Give each peak as many sources as its area rounds to, largest areas first."""
    windows, elements = len(logits), logits.shape[1] - output_count(bins, 0)
    coordinates, errors = np.full((2, windows, elements - 1), np.nan)
    result = Peaks(coordinates, errors, np.empty(windows))
    _read(logits, frames, bins, *result)
    return result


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
    peaks = np.empty(bins, PEAK)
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
            peaks[found].vertex = b + _vertex(before, top, after)[0]
            peaks[found].area, peaks[found].centroid = area / BUMP_AREA, b + first / area
            peaks[found].variance = second / area - (first / area) ** 2
            peaks[found].error, peaks[found].sources = np.exp(logits[row, bins + b // BINS_PER_CELL]) / 2, 0
            found += 1

        for _ in range(most):
            best, best_area = -1, LEAST_AREA
            for peak in range(found):
                if peaks[peak].area - peaks[peak].sources > best_area:
                    best, best_area = peak, peaks[peak].area - peaks[peak].sources
            if best >= 0:
                peaks[best].sources += 1

        slot = 0
        for peak in range(found):
            sharing = int(peaks[peak].sources)
            for member in range(sharing):
                place = peaks[peak].vertex
                if sharing > 1:  # space them evenly, so that they explain the peak's extra width
                    gap = np.sqrt(12 * max(peaks[peak].variance - BUMP_WIDTH**2, 0.05) / (sharing**2 - 1))
                    place = peaks[peak].centroid + gap * (member - (sharing - 1) / 2)
                coordinates[row, slot] = frames[row, 0] + frames[row, 1] * place / bins
                errors[row, slot] = peaks[peak].error / bins
                slot += 1
