# SPDX-License-Identifier: GPL-3.0-or-later
"""Triage's task: the judge's, on first fits alone, and to foretell what the search and the shipped judge would gain."""

from typing import Any

import numpy as np
from keras import ops

from ..arrays.array import Array
from ..arrays.uniform import UCA, ULA
from ..estimation.judge import verdict
from ..estimation.judge.evidence import Evidence
from ..estimation.judge.method import Inquiry
from ..estimation.loading import default_inquiry, load_judge
from ..estimation.network.card import Readout, TriageReadout, read_card
from ..estimation.network.catalogue import SHIPPED_JUDGE
from ..simulation.conditions import SceneConditions
from ..simulation.scenes import Windows
from . import judge_cases as columns
from .judge_cases import Cases, cases_of, draw_windows, examine, merits
from .judge_task import JudgeTask, counted_tangents
from .losses import rarely_passed
from .recipe import Recipe
from .task import Predictor

# Hits. A rival that only nudges an angle loses this much as often as it gains it. With 0.1, or with losses set against
# gains, more windows were searched for the same accuracy.
LUCK = 0.3
# From its own misses alone, triage's error bars strayed a quarter from the judge's, and by half on some scenes.
AGREEMENT_WEIGHT = 4.0
ERROR_BARS = slice(verdict.LOG_ERROR, verdict.FIRST_PULL)
# The gate holds false alarms under these shares: in white noise, and in noise that is uneven and secretly oversampled.
GATE_NOISES = ((1e-4, 0.0), (1.5e-3, 1.0))
GATE_SNAPSHOTS = (64, 2000)
GATE_ARRAYS = (ULA(2, 0.45), ULA(3, 0.45), ULA(4, 0.45), UCA(5, 0.3), ULA(8, 0.5), UCA(12, 0.8), ULA(24, 0.5))


class TriageTask(JudgeTask):
    """For ``array``, or with None for every array."""

    final_weight = 8.0  # the search is spared at long odds, so that is where they must be right

    def __init__(self, recipe: Recipe, array: Array | None, conditions: SceneConditions) -> None:
        self._judge = load_judge(SHIPPED_JUDGE, read_card(SHIPPED_JUDGE))
        super().__init__(recipe, array, conditions)
        self.widths = [64]

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels end with the judge's two logarithmic error bars."""
        inputs, labels = super().batch(step)
        return inputs, np.hstack([labels, self._judge(inputs)[:, ERROR_BARS]])

    def loss(self, labels: Any, logits: Any) -> Any:
        own, taught = labels[:, : columns.LABELS], labels[:, columns.LABELS :]
        disagreement = ops.sum(counted_tangents(own) * ops.square(logits[:, ERROR_BARS] - taught), axis=1)
        return super().loss(own, logits) + AGREEMENT_WEIGHT * disagreement

    def finish(self, predict: Predictor) -> tuple[Readout, dict[str, float]]:
        rng = np.random.default_rng([0, 3])
        arrays = [self._in_wavelengths(rng)] if self._array else GATE_ARRAYS
        gates = [
            (array.elements, round(max(_gate(predict, rng, array, *noise) for noise in GATE_NOISES), 2))
            for array in arrays
        ]
        return TriageReadout(gates=gates), {"validation_f": self.validate(predict)}

    def _signal_cases(
        self, rng: np.random.Generator, inquiry: Inquiry, rounds: list[Evidence], drawn: Windows
    ) -> list[Cases]:
        """The first look, which is final to the extent that the search gains nothing."""
        before, after = (self._merits(inquiry, evidence, drawn) for evidence in rounds)
        cases, pool = cases_of(inquiry, rounds[0], drawn), rounds[0].pool
        gains = np.repeat((after - before)[pool.windows], np.diff(pool.firsts))
        cases.labels[:, columns.IS_FINAL] = cases.labels[:, columns.IS_PRESENT] * (1 - np.clip(gains - LUCK, 0, 1))
        return [cases]

    def _merits(self, inquiry: Inquiry, evidence: Evidence, drawn: Windows) -> np.ndarray:
        ruling = verdict.Verdict.empty(len(drawn.angles), inquiry.array.elements)
        verdict.decide(evidence, self._judge(evidence.inputs), ruling)
        return merits(inquiry, ruling.found, drawn)


def _gate(predict: Predictor, rng: np.random.Generator, array: Array, allowed: float, flawed: float) -> float:
    """The log-odds of a source that a share ``allowed`` of noise reaches."""
    inquiry = default_inquiry(array, False)
    shares = {"empty": 1.0, "ideal": 0.0, "oversampled": flawed, "uneven_noise": flawed}
    noise = SceneConditions.plain(snapshots=GATE_SNAPSHOTS, **shares)
    windows = min(int(10 / allowed), 3_000_000 // array.elements**2)
    first_look = examine(inquiry, draw_windows(rng, inquiry, noise, windows), search=False)
    odds = predict(first_look[0].inputs)[:, verdict.IS_PRESENT] if first_look else np.zeros(0)
    return rarely_passed(odds, windows * allowed)
