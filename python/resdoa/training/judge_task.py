# SPDX-License-Identifier: GPL-3.0-or-later
"""The judge's task: the evidence on a candidate source in; its odds, error bars and correction out."""

import sys
from typing import Any

import numpy as np
from keras import ops
from msgspec import structs
from tqdm import tqdm

from ..arrays.array import Array
from ..estimation.judge import verdict
from ..estimation.judge.evidence import Evidence
from ..estimation.judge.inputs import INPUT_COUNT, NEIGHBOURS
from ..estimation.judge.method import Inquiry
from ..estimation.loading import default_inquiry
from ..estimation.network.card import JudgeReadout, Readout
from ..simulation.conditions import SceneConditions
from ..simulation.random_arrays import random_array
from ..simulation.scenes import Windows
from . import judge_cases as columns
from .judge_cases import Cases, cases_of, draw_windows, examine
from .losses import quantile_loss
from .recipe import Recipe
from .task import Predictor, Task

SEARCH_CASES_PER_WINDOW = 10  # at most; the many rivals of a large array would crowd out the small ones
USES = 8  # of each case, over a run
FEWEST_CASES, MOST_CASES, CASES_PER_MINUTE = 20_000, 20_000_000, 400_000
SKY_SHARE = 0.4  # of the arrays that can see elevation
COVERAGE = 0.948
ERROR_WEIGHT, PULL_WEIGHT = 3.0, 2.0
# Corrections learn the simulator's own kinds of error. Held to about half, they keep most of their gain there, and
# do far less harm on antennas that err in other ways.
CAUTION = 0.5


def counted_tangents(labels: Any) -> Any:
    """[C, 2] 1 for each tangent along which a case has an error to learn."""
    present = labels[:, columns.IS_PRESENT]
    return ops.stack([present, labels[:, columns.HAS_RISE] * present], axis=1)


class JudgeTask(Task):
    """For ``array``, or with None for every array."""

    final_weight = 0.5

    def __init__(self, recipe: Recipe, array: Array | None, conditions: SceneConditions) -> None:
        self._recipe, self._array, self._conditions = recipe, array, conditions
        self.inputs, self.outputs, self.bins, self.widths = INPUT_COUNT, verdict.OUTPUTS, 0, [96]
        wanted = recipe.samples / USES if recipe.samples else CASES_PER_MINUTE * (recipe.minutes or 0)
        self._cases = self._draw(1, int(np.clip(wanted, FEWEST_CASES, MOST_CASES)))
        self._validation = self._draw(0, len(self._cases.inputs) // 50)

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self._recipe.seed, 2, step])
        chosen = rng.integers(len(self._cases.inputs), size=self._recipe.optimiser.batch)
        return self._cases.inputs[chosen].astype(np.float32), self._cases.labels[chosen]

    def loss(self, labels: Any, logits: Any) -> Any:
        """Every output is judged at the corrected direction, and the correction by its miss in error bars."""
        offsets = ops.reshape(labels[:, columns.OFFSETS], (-1, len(NEIGHBOURS), 2))
        corrections = ops.sum(logits[:, verdict.FIRST_PULL :, None] * offsets, axis=1)
        misses = labels[:, columns.WAY] - corrections
        log_errors = logits[:, verdict.LOG_ERROR : verdict.FIRST_PULL] + ops.log(labels[:, columns.SCALES])
        matched, present = labels[:, columns.IS_MATCHED], labels[:, columns.IS_PRESENT]
        tangents = counted_tangents(labels)
        distance = ops.stop_gradient(ops.sqrt(ops.sum(ops.square(misses), axis=1)))

        def wrong(output: int, truth: Any) -> Any:
            return ops.softplus(logits[:, output]) - ops.cast(truth, "float32") * logits[:, output]

        log_misses = ops.log(ops.stop_gradient(ops.abs(misses)) / 2 + 1e-7)
        unit = ops.stop_gradient(ops.minimum(ops.exp(log_errors), verdict.HIT)) + 1e-7
        pull = ops.log1p(ops.square(misses / unit) / 2) + CAUTION * ops.log1p(ops.square(corrections / unit) / 2)
        return (
            wrong(verdict.IS_HIT, matched * ops.cast(distance < verdict.HIT, "float32"))
            + wrong(verdict.IS_NEAR, matched * ops.cast(distance < verdict.NEAR, "float32"))
            + self.final_weight * wrong(verdict.IS_FINAL, labels[:, columns.IS_FINAL])
            + wrong(verdict.IS_PRESENT, present)
            + ops.sum(tangents * ERROR_WEIGHT * quantile_loss(log_misses - log_errors, COVERAGE), axis=1)
            + ops.sum(tangents * PULL_WEIGHT * pull * matched[:, None], axis=1)
        )

    def validate(self, predict: Predictor) -> float:
        """The F-score of telling the candidates that are near a source from the rest."""
        inputs, labels = self._validation
        near = (labels[:, columns.IS_MATCHED] > 0) & (np.linalg.norm(labels[:, columns.WAY], axis=1) < verdict.NEAR)
        called = predict(inputs.astype(np.float32))[:, verdict.IS_NEAR] > 0
        return float(2 * np.sum(near & called) / max(near.sum() + called.sum(), 1))

    def finish(self, predict: Predictor) -> tuple[Readout, dict[str, float]]:
        return JudgeReadout(), {"validation_f": self.validate(predict)}

    def _draw(self, stream: int, wanted: int) -> Cases:
        cases = Cases(np.empty((wanted, INPUT_COUNT), np.float16), np.empty((wanted, columns.LABELS), np.float32))
        rng, done = np.random.default_rng([self._recipe.seed, 1, stream]), 0
        with tqdm(desc="training set", total=wanted, leave=False, disable=None, file=sys.stderr) as bar:
            while done < wanted:
                for part in self._cases_of_one_array(rng):
                    size = min(len(part.inputs), wanted - done)
                    cases.inputs[done : done + size], cases.labels[done : done + size] = (
                        table[:size] for table in part
                    )
                    done += size
                    bar.update(size)
        return cases

    def _cases_of_one_array(self, rng: np.random.Generator) -> list[Cases]:
        array = self._in_wavelengths(rng) if self._array else random_array(rng)
        inquiry = default_inquiry(
            array, array.sees_elevation and rng.random() < SKY_SHARE * (array.kind != "uca" or rng.random() < 0.3)
        )
        windows = int(np.clip(25_000 / array.elements**2, 16, 400))
        conditions = self._conditions
        if not conditions.max_sources and array.elements > 10:
            conditions = structs.replace(conditions, max_sources=8)
        drawn = draw_windows(rng, inquiry, conditions, windows)
        rounds = examine(inquiry, drawn)
        parts = self._signal_cases(rng, inquiry, rounds, drawn) if rounds else []
        if rng.random() < 0.3:  # little noise gets as far as the judge, so it needs much more than its share
            noise = structs.replace(conditions, empty=1.0, ambient_noise=0.0, scatter=0.0)
            drawn = draw_windows(rng, inquiry, noise, 2 * windows)
            parts += [cases_of(inquiry, look, drawn) for look in examine(inquiry, drawn, search=False)]
        return parts

    def _signal_cases(
        self, rng: np.random.Generator, inquiry: Inquiry, rounds: list[Evidence], drawn: Windows
    ) -> list[Cases]:
        """What to learn from the first look at ``drawn``, and from the search."""
        first_look, search = (cases_of(inquiry, evidence, drawn) for evidence in rounds)
        if len(search.inputs) > (most := SEARCH_CASES_PER_WINDOW * len(drawn.angles)):
            chosen = rng.permutation(len(search.inputs))[:most]
            search = Cases(*(table[chosen] for table in search))
        return [first_look, search]

    def _in_wavelengths(self, rng: np.random.Generator) -> Array:
        """The array at a frequency where it was measured, or else anywhere that its spacing suits."""
        array = self._array
        assert array
        measured = array.pattern.frequencies if array.pattern else ()
        low, high = (measured[0], measured[-1]) if measured else array.natural_frequency * np.array([0.3, 1.3])
        return array.in_wavelengths(rng.uniform(low, high))
