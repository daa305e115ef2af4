# SPDX-License-Identifier: GPL-3.0-or-later
"""How many transmitters there are, and which sightings belong to each.

Lines from different transmitters cross too, and so make ghosts. But a sighting has only one source: each transmitter
that is accepted takes its sightings away from all that follow.
"""

import numpy as np

from .hypothesis import Hypothesis, Problem
from .posterior import Posterior
from .search import starts
from .sightings import Sightings

MOST_TRANSMITTERS = 8
STARTS, FIXED_STARTS = 5, 10
FIRST_ROUNDS, LAST_ROUNDS = 4, 30
CONTENDING_NATS, RIVAL_NATS, TIED_NATS = 25.0, 12.0, 3.0
LEAST_EVIDENCE = 4.5
LEAST_SHARE = 0.25
USUAL_REDUNDANCY, LEAST_REDUNDANCY, SURE_SUPPORT = 0.4, 0.2, 15.0


def find_transmitters(sightings: Sightings) -> list[tuple[Posterior, float]]:
    """Each transmitter, best first, with its 95% radius in metres."""
    problem = Problem(sightings)
    firsts = _hypotheses(problem, sightings.weights)
    readings = [_reading(firsts[0])]
    for first in firsts[1:]:
        if first.evidence > firsts[0].evidence - 2 * TIED_NATS and not _among(first, sum(readings, [])):
            readings.append(_reading(first))
    readings.sort(key=_evidence, reverse=True)
    chosen = readings[0]
    tied = [other for other in readings[1:] if _evidence(other) > _evidence(chosen) - TIED_NATS]
    found = []
    for transmitter in chosen:
        others = [other for other in chosen if other is not transmitter]
        posterior = Posterior(_final_hypotheses(transmitter, others, firsts))
        # Two stations that hear two steady transmitters cannot tell which pair of crossings is the true one.
        doubts = [min(abs(other.point - posterior.point) for other in reading) for reading in tied if len(chosen) > 1]
        found.append((posterior, posterior.radius() + max(doubts, default=0.0)))
    return found


def _hypotheses(problem: Problem, weights: np.ndarray) -> list[Hypothesis]:
    """The distinct places that explain these sightings about as well as any does, best first."""
    most = STARTS if problem.sightings.roving.any() else FIXED_STARTS
    rough = [Hypothesis(problem, weights, *start) for start in starts(problem.sightings, weights, most)]
    return _contenders(_contenders(rough, FIRST_ROUNDS, CONTENDING_NATS), LAST_ROUNDS, RIVAL_NATS)


def _contenders(hypotheses: list[Hypothesis], rounds: int, margin: float) -> list[Hypothesis]:
    ranked = sorted((hypothesis.refine(rounds) for hypothesis in hypotheses), key=lambda h: -h.evidence)
    kept: list[Hypothesis] = []
    for hypothesis in ranked:
        if hypothesis.evidence >= ranked[0].evidence - margin and not _among(hypothesis, kept):
            kept.append(hypothesis)
    return kept


def _among(hypothesis: Hypothesis, others: list[Hypothesis]) -> bool:
    """Whether it lies within a standard error of one of the others."""
    steps = [(hypothesis.spot - other.spot, other.covariance) for other in others]
    return any(np.linalg.solve(c, [step.real, step.imag]) @ [step.real, step.imag] < 1 for step, c in steps)


def _reading(first: Hypothesis) -> list[Hypothesis]:
    """``first``, and every further transmitter that the sightings then left call for."""
    reading = [first]
    while len(reading) < MOST_TRANSMITTERS:
        weights = _without(reading[-1].weights, reading[-1])
        if weights.sum() < max(1.2, LEAST_SHARE * first.support):
            break
        following = _hypotheses(first.problem, weights)[0]
        if not _is_another(following, reading):
            break
        reading.append(following)
    return reading


def _without(weights: np.ndarray, transmitter: Hypothesis) -> np.ndarray:
    return (
        weights
        * np.clip(1 - 2 * transmitter.direct, 0, 1)
        * ~(transmitter.aligned & transmitter.problem.sightings.roving)
    )


def _is_another(candidate: Hypothesis, reading: list[Hypothesis]) -> bool:
    sightings = candidate.problem.sightings
    if candidate.support < LEAST_SHARE * reading[0].support:
        return False
    heard_everywhere = np.bincount(sightings.places, candidate.aligned).all() and candidate.support > 1.2
    return candidate.evidence > (-1 if heard_everywhere else LEAST_EVIDENCE)


def _evidence(reading: list[Hypothesis]) -> float:
    return sum(transmitter.evidence for transmitter in reading)


def _final_hypotheses(transmitter: Hypothesis, others: list[Hypothesis], rivals: list[Hypothesis]) -> list[Hypothesis]:
    """Fit one transmitter again, on the sightings that the others leave it, at the weight that its misses call for."""
    problem = transmitter.problem
    odds = [hypothesis.direct / (1.001 - hypothesis.direct) for hypothesis in (transmitter, *others)]
    weights = problem.sightings.weights * np.clip(2 * (1 + odds[0]) / (1 + sum(odds)) - 0.5, 0, 1)
    shown = transmitter.support / (transmitter.support + SURE_SUPPORT)
    weights /= (max(transmitter.redundancy(), LEAST_REDUNDANCY) / USUAL_REDUNDANCY) ** shown
    again = [Hypothesis(problem, weights, h.spot, h.mountings) for h in ([transmitter] if others else rivals)]
    return _contenders(again, LAST_ROUNDS, RIVAL_NATS)
