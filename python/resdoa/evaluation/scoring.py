# SPDX-License-Identifier: GPL-3.0-or-later
"""Precision, recall and F-score of estimated angles against true ones."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays.directions import wrap


@dataclass(frozen=True)
class Score:
    """How many angles were ``reported``, how many were ``true``, and the absolute ``errors`` of the hits in degrees."""

    reported: int
    true: int
    errors: np.ndarray

    @property
    def precision(self) -> float:
        return len(self.errors) / self.reported if self.reported else 0.0

    @property
    def recall(self) -> float:
        return len(self.errors) / self.true if self.true else 0.0

    @property
    def rms(self) -> float:
        """Root-mean-square error of the hits."""
        return float(np.sqrt(np.mean(self.errors**2))) if len(self.errors) else np.nan

    @property
    def f(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * len(self.errors) / max(self.reported + self.true, 1)


def match(found: np.ndarray, truths: np.ndarray, tolerance: float) -> Score:
    """Pair estimates [N, J] with truths [N, K] one to one, as many as lie under ``tolerance`` degrees apart."""
    apart = np.abs(wrap(found[:, :, None] - truths[:, None, :]))
    near = apart < tolerance
    contested = (near.sum(axis=1) > 1).any(axis=1) | (near.sum(axis=2) > 1).any(axis=1)
    errors = [apart[~contested][near[~contested]]]
    for distances, allowed in zip(apart[contested], near[contested], strict=True):
        pairs = linear_sum_assignment(np.where(allowed, distances, 1e6))
        errors.append(distances[pairs][allowed[pairs]])
    return Score(int(np.isfinite(found).sum()), int(np.isfinite(truths).sum()), np.concatenate(errors))


def score_bins(found: np.ndarray, truths: np.ndarray, grid: np.ndarray) -> Score:
    """The paper's stricter score: a hit must round to the same point of the even ``grid`` as the truth."""
    step = grid[1] - grid[0]
    return match(step * np.rint(found / step), step * np.rint(truths / step), step / 2)


def coverage(found: np.ndarray, sigmas: np.ndarray, truths: np.ndarray) -> float:
    """Share of the reported angles that lie within two sigmas of some true angle."""
    near = np.abs(wrap(found[:, :, None] - truths[:, None, :])) <= 2 * sigmas[:, :, None]
    return float(near.any(axis=2).sum() / max(np.isfinite(found).sum(), 1))
