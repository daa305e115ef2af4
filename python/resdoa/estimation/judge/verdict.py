# SPDX-License-Identifier: GPL-3.0-or-later
"""What the judge or triage says of each candidate, and how that becomes a window's sources.

Their outputs are, in order, the log-odds that

- the candidate lies within HIT of a source, and that it lies within NEAR of one, each source counting once;
- its hypothesis is final: for the judge, it has every source and no other; for triage, no search would better it;
- the window holds any source;

then the logarithms of two standard errors over the evidence's scales, and the share of the way to move towards each
neighbour.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import kernel, routine, short_routine
from ..method import Directions
from .evidence import Evidence, power_range
from .inputs import NEIGHBOURS

IS_HIT, IS_NEAR, IS_FINAL, IS_PRESENT, LOG_ERROR, LOG_RISE_ERROR, FIRST_PULL = range(7)
OUTPUTS = FIRST_PULL + len(NEIGHBOURS)
HIT, NEAR = 0.13, 0.4  # radians rms across the array: about a twelfth and a quarter of a beamwidth

# A further source raises the F-score if its chance of counting exceeds F / 2, and F is about 0.9.
WORTH_REPORTING = 0.45
# The judge knows only simulated errors, so the less of a window a fit explains, the less its finer points are trusted:
# each further source must be this much likelier for each unit of misfit, and corrections shrink.
DISTRUST = 0.5
# With one element to spare, a fit has nothing left to tell its last source from uneven noise or scatter by. So the
# weakest must be this much likelier; with n to spare, an n^2-th of it.
UNTESTED = 0.25
# A fit that needs a candidate not worth reporting often mistakes an antenna's error for an echo, and so pays a little.
DROPPED_WEIGHT = 0.5
LIKELIHOOD_BONUS = 0.15  # expected hits; where its model holds, maximum likelihood is the most precise fit there is
PRECISION_BONUS = 0.01  # for each factor e of error, so that of two sure hypotheses the sharper wins
# A first hypothesis is spared the search at these log-odds of being final. With trial networks of this shape, that
# spared a third of the training mix at no measurable loss. Scenes of echoes lost 0.003 hits a window; at 5.0, 0.007.
SURE = 6.2


class Verdict(NamedTuple):
    """For each of a batch's N windows.

    Attributes:
        found: The sources.
        presence: [N] log-odds of any source.
        final: [N] log-odds that no other hypothesis would do better.
    """

    found: Directions
    presence: np.ndarray
    final: np.ndarray

    @classmethod
    def empty(cls, windows: int, elements: int) -> "Verdict":
        found = Directions.at(np.full((windows, elements - 1, 3), np.nan))
        return cls(found, np.full(windows, -np.inf), np.zeros(windows))


@kernel
def decide(evidence: Evidence, outputs: np.ndarray, verdict: Verdict) -> None:
    """Write the best hypothesis of each window in ``evidence`` to ``verdict``, less its doubtful candidates."""
    pool, found, windows = evidence.pool, verdict.found, len(verdict.presence)
    best, best_value, worth = np.full(windows, -1), np.full(windows, -np.inf), np.empty(len(outputs))
    for h in range(len(pool.windows)):
        first, end = pool.firsts[h], pool.firsts[h + 1]
        (weakest, strongest), spare = power_range(pool, h), found.vectors.shape[1] + 1 - (end - first)
        value, likeliest = 0.0, -np.inf
        for c in range(first, end):
            source = pool.sources[c]
            chance = 0.5 * (_odds_to_chance(outputs[c, IS_HIT]) + _odds_to_chance(outputs[c, IS_NEAR]))
            log_error = outputs[c, LOG_ERROR] + np.log(evidence.scales[c, 0] * source.rate / HIT)
            worth[c] = chance - WORTH_REPORTING - PRECISION_BONUS * log_error
            if source.power < strongest:
                worth[c] -= DISTRUST * (1 - pool.fits[h].quality) + UNTESTED / spare**2 * (source.power == weakest)
            value, likeliest = value + max(worth[c], DROPPED_WEIGHT * worth[c]), max(likeliest, worth[c])
        value += (1 - DROPPED_WEIGHT) * min(likeliest, 0.0)  # a signal always gets one direction
        value += LIKELIHOOD_BONUS * evidence.holds[h]
        if value > best_value[pool.windows[h]]:
            best[pool.windows[h]], best_value[pool.windows[h]] = h, value

    for window in range(windows):
        if best[window] < 0:
            continue
        first, end = pool.firsts[best[window]], pool.firsts[best[window] + 1]
        likeliest, slot, final, trust = -np.inf, 0, np.inf, pool.fits[best[window]].quality ** 2
        for c in range(first, end):
            if worth[c] > likeliest:
                likeliest, verdict.presence[window] = worth[c], outputs[c, IS_PRESENT]
            final = min(final, outputs[c, IS_FINAL])
        for c in range(first, end):
            if worth[c] >= min(likeliest, 0.0):
                _write_source(evidence, outputs, c, trust, found.vectors[window, slot], found.errors[window, slot])
                found.powers[window, slot], found.rates[window, slot] = pool.sources[c].power, pool.sources[c].rate
                slot += 1
        verdict.final[window] = final
        found.fit[window] = pool.fits[best[window]].quality if slot == end - first else np.nan
        for rest in range(slot, found.vectors.shape[1]):
            for axis in range(3):
                found.vectors[window, rest, axis] = np.nan


@short_routine
def _write_source(evidence: Any, outputs: Any, c: int, trust: float, vector: Any, errors: Any) -> None:
    source, across, rise = evidence.pool.sources[c], 0.0, 0.0
    for slot in range(evidence.offsets.shape[1]):
        across += trust * outputs[c, FIRST_PULL + slot] * evidence.offsets[c, slot, 0]
        rise += trust * outputs[c, FIRST_PULL + slot] * evidence.offsets[c, slot, 1]
    vector[0] = source.x + across * source.across_x + rise * source.rise_x
    vector[1] = source.y + across * source.across_y + rise * source.rise_y
    vector[2] = source.z + rise * source.rise_z
    for which in range(2):
        # No estimate beats the bound, unless that is so wide that knowing the source is in the beam says more.
        bound = evidence.bounds[c, which]
        floor = bound if bound * (source.rise_rate if which else source.rate) < HIT / 2 else 0.0
        errors[which] = max(evidence.scales[c, which] * np.exp(outputs[c, LOG_ERROR + which]), floor)


@routine
def _odds_to_chance(log_odds: float) -> float:
    return 1 / (1 + np.exp(-log_odds))
