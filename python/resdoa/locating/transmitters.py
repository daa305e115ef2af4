# SPDX-License-Identifier: GPL-3.0-or-later
"""How many transmitters there are, and which sightings belong to each.

Lines from different transmitters cross too, and so make ghosts. But a sighting has only one source: each transmitter
that is accepted takes its sightings away from all that follow.
"""

import numpy as np

from .hypothesis import Hypothesis, Problem
from .posterior import Posterior
from .sightings import Sightings
from .starting_places import starts

MOST_TRANSMITTERS = 8
STARTS, FIXED_STARTS = 5, 10
FIRST_ROUNDS, LAST_ROUNDS = 4, 30
CONTENDING_NATS, RIVAL_NATS, TIED_NATS = 25.0, 12.0, 3.0  # under the best, after the first rounds and after the last
LEAST_EVIDENCE = 4.5  # nats: two stray lines that happen to cross stay under it, and three true ones pass
# The rest are set on simulation/hunts.py.
TAKEN_SCALES, HEARD_SCALES = 1.5, 2.5
LEAST_SHARE = 0.2  # of the first transmitter's support; a reflector seldom has more
SURE_SHARE = 0.5  # of the greatest evidence
USUAL_REDUNDANCY, LEAST_REDUNDANCY, SURE_SUPPORT = 0.3, 0.2, 15.0
CLEAR_WORTH, BIASED_SCALE = 1.4, np.radians(12.0)
CAPTURE_SCALES, CAPTURE_MARGINS = np.radians([7.0, 15.0]), (1.0, 1.7)

Reading = list[Hypothesis]  # transmitters that together explain the sightings


def find_transmitters(sightings: Sightings) -> list[tuple[Posterior, float]]:
    """Each transmitter with its 95% radius in metres. Of those that are surely there, the best placed is first."""
    firsts = _hypotheses(Problem(sightings), sightings.weights)
    readings = [_reading(firsts[0])]
    for first in firsts[1:]:
        is_new = not any(_among(first, reading) for reading in readings)
        if is_new and first.evidence > firsts[0].evidence - 2 * TIED_NATS:
            readings.append(_reading(first))
    chosen, *rejected = sorted(readings, key=_evidence, reverse=True)
    tied = [reading for reading in rejected if _evidence(reading) > _evidence(chosen) - TIED_NATS]
    surest, found = max(transmitter.evidence for transmitter in chosen), []
    for transmitter in chosen:
        others = [other for other in chosen if other is not transmitter]
        posterior = Posterior(_final_hypotheses(transmitter, others, firsts))
        # Two stations that hear two steady transmitters cannot tell which pair of crossings is the true one.
        doubts = [min(abs(other.point - posterior.point) for other in reading) for reading in tied if others]
        radius = posterior.radius() * _capture_margin(posterior.best) ** _shown(transmitter) + max(doubts, default=0.0)
        found.append((transmitter.evidence < SURE_SHARE * surest, radius, posterior))
    return [(posterior, radius) for _, radius, posterior in sorted(found, key=lambda entry: entry[:2])]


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


def _reading(first: Hypothesis) -> Reading:
    """``first``, and every further transmitter that the sightings then left call for."""
    reading = [first]
    while len(reading) < MOST_TRANSMITTERS:
        weights = _left_by(reading[-1])
        if weights.sum() < max(1.2, LEAST_SHARE * first.support):
            break
        following = _hypotheses(first.problem, weights)[0]
        if not _is_another(following, reading):
            break
        reading.append(following)
    return reading


def _left_by(transmitter: Hypothesis) -> np.ndarray:
    """The weights of the sightings that it does not explain."""
    taken = transmitter.aligned(TAKEN_SCALES) & transmitter.problem.sightings.roving
    return transmitter.weights * np.clip(1 - 2 * transmitter.direct, 0, 1) * ~taken


def _is_another(candidate: Hypothesis, reading: Reading) -> bool:
    sightings = candidate.problem.sightings
    if candidate.support < LEAST_SHARE * reading[0].support:
        return False
    # Two lines are enough where every other station sees it too, if only behind an earlier transmitter.
    heard_everywhere = np.bincount(sightings.places, candidate.aligned(HEARD_SCALES)).all() and candidate.support > 1.2
    return candidate.evidence > (-1 if heard_everywhere else LEAST_EVIDENCE)


def _shown(transmitter: Hypothesis) -> float:
    """From 0 to 1, how far to believe what its misses show. A few sightings show little."""
    return transmitter.support / (transmitter.support + SURE_SUPPORT)


def _capture_margin(transmitter: Hypothesis) -> float:
    """Where a drive's misses are wide throughout, a reflector may have captured the fit, which no miss can show."""
    scales = transmitter.scales[transmitter.problem.sightings.driving & (transmitter.direct > 0.5)]
    return float(np.interp(np.median(scales), CAPTURE_SCALES, CAPTURE_MARGINS)) if len(scales) else 1.0


def _evidence(reading: Reading) -> float:
    return sum(transmitter.evidence for transmitter in reading)


def _final_hypotheses(transmitter: Hypothesis, others: list[Hypothesis], rivals: list[Hypothesis]) -> list[Hypothesis]:
    """Fit one transmitter again, on the sightings that the others leave it, at the weight that its misses call for."""
    problem = transmitter.problem
    odds = [hypothesis.direct / (1.001 - hypothesis.direct) for hypothesis in (transmitter, *others)]
    weights = problem.sightings.weights * np.clip(2 * (1 + odds[0]) / (1 + sum(odds)) - 0.5, 0, 1)
    redundancy = max(transmitter.redundancy(), LEAST_REDUNDANCY) / USUAL_REDUNDANCY
    # Where misses are wide, a reflector is pulling the bearings one way for a long stretch. That does not average out.
    clearness = CLEAR_WORTH / (1 + (transmitter.scales / BIASED_SCALE) ** 2)
    worth = (np.where(problem.sightings.driving, clearness, 1) / redundancy) ** _shown(transmitter)
    begun = [transmitter] if others else rivals
    again = [Hypothesis(problem, weights, old.spot, old.mountings, others, worth) for old in begun]
    return _contenders(again, LAST_ROUNDS, RIVAL_NATS)
