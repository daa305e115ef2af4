# SPDX-License-Identifier: GPL-3.0-or-later
"""The proposer's task: focused features in; a spectrum, error bars and a count out."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from keras import ops

from ..arrays.uniform import UniformArray
from ..estimation.eigen import decompose
from ..estimation.network.card import ProposerReadout
from ..estimation.network.features import Features, feature_count, features
from ..estimation.network.spectrum import BINS_PER_CELL, PEAK_LOGIT, output_count, read_peaks, spectrum_labels
from ..evaluation.scoring import coverage, match
from ..peaks import vertex
from ..simulation.conditions import SceneConditions
from ..simulation.scenes import Windows, noise_windows, random_windows
from .losses import quantile_loss, rarely_passed, spectrum_loss
from .recipe import Recipe
from .task import Predictor, Task

COUNT_WEIGHT, ERROR_WEIGHT = 0.5, 0.3
EMPTY_WEIGHT = 30.0  # the gate works at very few false alarms, so that is where the count must be sharp
COVERAGE = 0.95
LEAST_ERROR = 0.005  # bins; keeps the logarithm of a lucky hit finite
VALIDATION_WINDOWS = 4000
HIT_TOLERANCE = 0.125  # of a beamwidth, which is 1 / L turns
# Drawing a scene costs half as much as learning from it, so each batch serves several times, some steps apart.
USES, REUSE_DISTANCE = 3, 40
# Noise windows per length, the share of them that may pass the gate, and their unevenness in dB and oversampling.
GATE_NOISES = ((40_000, 4e-5, 0.0, 1), (10_000, 2.5e-3, 1.0, 4))
GATE_LENGTHS = (16, 64, 500, 5000, 1_000_000)


class ProposerTask(Task):
    """Any number of sources at any SNR, on imperfect arrays in real places."""

    def __init__(self, recipe: Recipe, array: UniformArray, conditions: SceneConditions) -> None:
        self._recipe, self._array, self._conditions = recipe, array, conditions
        elements = array.elements
        self.bins = recipe.network.bins or max(16 * elements, 48)
        self.inputs, self.outputs = feature_count(elements), output_count(self.bins, elements)
        width = 16 * (math.ceil(0.75 * elements) + 3 + array.surrounds)
        self.widths = [width, width, width + 16]
        self._drawn = lru_cache(REUSE_DISTANCE)(self._draw)
        self._validation = random_windows(np.random.default_rng([0, 1]), array, conditions, VALIDATION_WINDOWS)

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        key = step // (USES * REUSE_DISTANCE) * REUSE_DISTANCE + step % REUSE_DISTANCE
        return self._drawn(key)

    def _draw(self, key: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self._recipe.seed, 2, key])
        windows = random_windows(rng, self._array, self._conditions, self._recipe.optimiser.batch)
        vectors, frames = self._features(windows)
        coordinates = self._array.coordinates(windows.angles, windows.sizes[:, None])
        return vectors, spectrum_labels(coordinates, frames, self.bins)

    def loss(self, labels: Any, logits: Any) -> Any:
        bins, elements = self.bins, self._array.elements
        spectrum, log_errors, counts = ops.split(logits, [bins, self.outputs - elements], axis=1)
        bumps, ways, count = ops.split(labels, [bins, 2 * bins], axis=1)
        count_weight = COUNT_WEIGHT * ops.where(count[:, 0] == 0, EMPTY_WEIGHT, 1.0)
        return (
            spectrum_loss(self._recipe.optimiser.loss, bumps, spectrum)
            + ERROR_WEIGHT * _error_bar_loss(ops.stop_gradient(spectrum), ways, log_errors)
            + count_weight * ops.sparse_categorical_crossentropy(count[:, 0], counts, from_logits=True)
        )

    def validate(self, predict: Predictor) -> float:
        return self._scores(predict)["validation_f"]

    def finish(self, predict: Predictor) -> tuple[ProposerReadout, dict[str, float]]:
        shortest, longest = self._conditions.snapshots
        lengths = sorted({min(max(length, shortest), longest) for length in GATE_LENGTHS})
        readout = ProposerReadout(
            sizes=self._conditions.size_range(self._array),
            snapshots=(shortest, longest),
            bins=self.bins,
            gates=[(length, self._gate(predict, length)) for length in lengths],
        )
        return readout, self._scores(predict)

    def _features(self, windows: Windows) -> Features:
        return features(
            decompose(windows.covariances),
            np.arange(len(windows.sizes)),
            self._array.surrounds,
            windows.sizes,
            windows.snapshots,
        )

    def _scores(self, predict: Predictor) -> dict[str, float]:
        """Scores of the network alone, in the array's coordinate, so that they mean the same at every size."""
        windows = self._validation
        vectors, frames = self._features(windows)
        found, errors, _ = read_peaks(predict(vectors), frames, self.bins)
        truths = self._array.coordinates(windows.angles, windows.sizes[:, None])
        return {
            "validation_f": match(360 * found, 360 * truths, 360 * HIT_TOLERANCE / self._array.elements).f,
            "two_sigma_coverage": coverage(360 * found, 360 * errors, 360 * truths),
        }

    def _gate(self, predict: Predictor, snapshots: int) -> float:
        """The log-odds of a source that noise rarely reaches."""
        rng, levels = np.random.default_rng([0, 3, snapshots]), []
        for windows, allowed, uneven_db, oversampling in GATE_NOISES:
            noise = noise_windows(rng, self._array, self._conditions, windows, snapshots, uneven_db, oversampling)
            vectors, frames = self._features(noise)
            levels.append(rarely_passed(read_peaks(predict(vectors), frames, self.bins).presence, windows * allowed))
        return round(float(max(levels)), 2)


def _error_bar_loss(spectrum: Any, ways: Any, log_errors: Any) -> Any:
    """Quantile loss that teaches each peak how far its own vertex lies from the nearest source."""
    before, after = ops.roll(spectrum, 1, axis=1), ops.roll(spectrum, -1, axis=1)
    is_peak = ops.cast(spectrum > ops.maximum(ops.maximum(before, after), PEAK_LOGIT), "float32")
    offsets = ops.where(is_peak > 0, vertex(before, spectrum, after)[0], 0.0)
    log_miss = is_peak * ops.log(ops.abs(ways - offsets) + LEAST_ERROR)

    def per_cell(values: Any) -> Any:
        return ops.sum(ops.reshape(values, (-1, log_errors.shape[1], BINS_PER_CELL)), axis=2)

    peaks = per_cell(is_peak)
    excess = per_cell(log_miss) - peaks * log_errors
    return ops.sum(quantile_loss(excess, COVERAGE), axis=1)
