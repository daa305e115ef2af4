# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's task: its input Z, its smoothed labels and its fixed training sets."""

from typing import Any

import numpy as np
from tqdm import tqdm

from ..arrays.array import Array
from ..arrays.uniform import ULA
from ..errors import ParameterError
from ..estimation.network.card import PaperReadout
from ..estimation.paper.equations import bin_angles, paper_features, paper_logits, read_angles, smoothed_labels
from ..evaluation.scoring import match, score_bins
from ..simulation.paper import PaperConditions, paper_windows
from .losses import spectrum_loss
from .recipe import Recipe
from .task import Predictor, Task

CHUNK = 20_000
VALIDATION_WINDOWS = 4000
THRESHOLDS = np.arange(0.2, 0.61, 0.025)


class PaperTask(Task):
    """Cases A, B and C of Liu (2020)."""

    def __init__(self, recipe: Recipe, array: Array | None, conditions: PaperConditions) -> None:
        if not isinstance(array, ULA) or array.in_metres or array.pattern:
            raise ParameterError(f"the paper's recipes need a line in wavelengths, such as ula:8:0.5wl, not {array}")
        self._recipe, self._array, self._conditions = recipe, array, conditions
        self.inputs = array.elements**2
        self.outputs = self.bins = recipe.network.bins or 180
        self.widths = [180, 360, 720]
        rng = np.random.default_rng([recipe.seed, 0])
        self._size = min(conditions.set_size or 0, recipe.samples or conditions.set_size or 0)
        self._features = np.empty((self._size, self.inputs), np.float32)
        self._angles = np.empty((self._size, conditions.sources[1]), np.float32)
        for start in tqdm(range(0, self._size, CHUNK), "training set", leave=False, disable=None):
            part = slice(start, start + CHUNK)
            self._features[part], self._angles[part] = self._draw(rng, conditions, len(self._features[part]))
        self._epoch, self._order = -1, np.zeros(0, int)
        self._validation, self._truths = paper_windows(rng, array, conditions.for_validation(), VALIDATION_WINDOWS)

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        size = self._recipe.optimiser.batch
        if self._size:
            features, angles = self._from_fixed_set(step, size)
        else:
            features, angles = self._draw(np.random.default_rng([self._recipe.seed, 2, step]), self._conditions, size)
        return features, smoothed_labels(angles, self.bins)

    def _draw(
        self, rng: np.random.Generator, conditions: PaperConditions, windows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        covariances, angles = paper_windows(rng, self._array, conditions, windows)
        return paper_features(covariances), angles

    def _from_fixed_set(self, step: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, start = divmod(step * size, self._size)
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng([self._recipe.seed, 1, epoch]).permutation(self._size)
        chosen = self._order.take(np.arange(start, start + size), mode="wrap")
        return self._features[chosen], self._angles[chosen]

    def loss(self, labels: Any, logits: Any) -> Any:
        return spectrum_loss(self._recipe.optimiser.loss, labels, logits)

    def validate(self, predict: Predictor) -> float:
        return self._best_threshold(paper_logits(predict, self._validation, self._recipe.network.both_ways))[0]

    def finish(self, predict: Predictor) -> tuple[PaperReadout, dict[str, float]]:
        logits = paper_logits(predict, self._validation, self._recipe.network.both_ways)
        f_score, threshold = self._best_threshold(logits)
        sigma = float(np.nan_to_num(match(read_angles(logits, threshold), self._truths, tolerance=2.0).rms, nan=90.0))
        readout = PaperReadout(
            spacing=self._array.size(),
            bins=self.bins,
            threshold=round(threshold, 3),
            sigma=round(sigma, 4),
            both_ways=self._recipe.network.both_ways,
        )
        return readout, {"validation_f": f_score}

    def _best_threshold(self, logits: np.ndarray) -> tuple[float, float]:
        """The paper gives no detection rule, so one threshold for all source counts is chosen on validation data."""
        grid = bin_angles(self.bins)
        return max(
            (score_bins(read_angles(logits, level, interpolate=False), self._truths, grid).f, float(level))
            for level in THRESHOLDS
        )
