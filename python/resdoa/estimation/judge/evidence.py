# SPDX-License-Identifier: GPL-3.0-or-later
"""Lays every source of every hypothesis before the judge, one row of inputs for each such *candidate*."""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import kernel, routine, short_routine
from ..likelihood.batch import Likelihood, bartlett_scale
from ..likelihood.fits import FIT_RECORD, SOURCE_RECORD
from ..likelihood.steering import LINE
from ..network.proposer import Proposals
from .inputs import ABSENT, FAR, FIRST_NEIGHBOUR, INPUT_COUNT, INPUTS, NEIGHBOURS, normalise
from .search import Hypotheses, Kind

PROPOSED, INDEPENDENT, CORRELATED, SUBSPACE, RAISED = map(int, Kind)
# For each of NEIGHBOURS after the first: its kind, and how many more sources it has.
RIVALS = (
    (INDEPENDENT, 0),
    (CORRELATED, 0),
    (SUBSPACE, 0),
    (RAISED, 0),
    (CORRELATED, -1),
    (CORRELATED, 1),
    (SUBSPACE, 1),
)
SAME_SOURCE = 0.6  # radians rms, a third of a beamwidth: a neighbour further off is another source
TEST_SCORE = 2.5  # standard deviations of chi-squared that a true model stays within
WIDEST_SCALE = 0.5  # radians rms

_bartlett_scale = routine(bartlett_scale)


class Case(NamedTuple):
    """A batch's N windows, and all that is known of them before any fit."""

    likelihood: Likelihood
    statistics: np.ndarray
    ranks: np.ndarray
    proposals: Proposals


class Pool(NamedTuple):
    """H hypotheses with C candidates in all.

    Attributes:
        windows: [H].
        kinds: [H].
        firsts: [H + 1] where each one's candidates begin.
        fits: [H] records of FIT_FIELDS.
        sources: [C] records of SOURCE_FIELDS.
    """

    windows: np.ndarray
    kinds: np.ndarray
    firsts: np.ndarray
    fits: np.ndarray
    sources: np.ndarray


class Evidence(NamedTuple):
    """A ``pool``, and what is known of it.

    Attributes:
        inputs: [C, F] for the judge.
        scales: [C, 2] rough standard errors along the tangents, which the judge corrects.
        offsets: [C, neighbours, 2] the way to each neighbour along the tangents; 0 where there is none near.
        bounds: [C, 2] the Cramer-Rao bounds along the tangents.
        holds: [H] whether a hypothesis of independent sources passes the chi-squared test.
    """

    pool: Pool
    inputs: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray
    bounds: np.ndarray
    holds: np.ndarray


def gather_evidence(case: Case, hypotheses: list[Hypotheses], searched: bool) -> Evidence:
    """``searched`` tells whether these are all of each window's rivals, or only its first."""
    sizes = [len(fits.windows) for _, fits in hypotheses]
    counts = np.repeat([fits.count for _, fits in hypotheses], sizes)
    pool = Pool(
        np.concatenate([fits.windows for _, fits in hypotheses]),
        np.repeat([int(kind) for kind, _ in hypotheses], sizes),
        np.concatenate([[0], np.cumsum(counts)]),
        np.concatenate([fits.summary for _, fits in hypotheses]).view(FIT_RECORD)[:, 0],
        np.concatenate([fits.sources.ravel() for _, fits in hypotheses]).view(SOURCE_RECORD),
    )
    index = np.full((len(case.ranks), len(Kind), counts.max() + 3), -1, np.int32)
    index[pool.windows, pool.kinds, counts] = np.arange(len(counts))
    candidates, likelihood = len(pool.sources), case.likelihood
    inputs = np.empty((candidates, INPUT_COUNT), np.float32)
    scales, bounds = np.empty((2, candidates, 2))
    offsets = np.zeros((candidates, len(NEIGHBOURS), 2), np.float32)
    evidence = Evidence(pool, inputs, scales, offsets, bounds, np.empty(len(counts), bool))
    known = _Known(likelihood.eigen.values, likelihood.settings, case.statistics, case.ranks, index)
    _gather(likelihood.manifold, known, case.proposals, searched, evidence, inputs.view(INPUTS)[:, 0])
    normalise(inputs)
    return evidence


class _Known(NamedTuple):
    """Of each window: eigenvalues, settings, statistics, signal rank, and its hypotheses by kind and count, or -1."""

    values: np.ndarray
    settings: np.ndarray
    statistics: np.ndarray
    ranks: np.ndarray
    hypotheses: np.ndarray


@kernel
def _gather(manifold: Any, known: Any, proposals: Any, searched: bool, evidence: Any, rows: Any) -> None:
    pool = evidence.pool
    for h in range(len(pool.windows)):
        first, end, window = pool.firsts[h], pool.firsts[h + 1], pool.windows[h]
        _describe_window(manifold, known, proposals, window, rows[first])
        _describe_hypothesis(manifold.dimensions, known, pool, h, rows[first])
        _compare_counts(manifold.dimensions, known, pool, h, rows[first])
        most = 1 + TEST_SCORE * np.sqrt(2) / known.values.shape[1]  # there are nearly L^2 degrees of freedom
        evidence.holds[h] = pool.kinds[h] == INDEPENDENT and rows[first].dispersion_same < most
        rows[first].searched = 1 + searched
        rows[first].over_proposal = 2.0 ** (end - first - proposals.counts[window]) if proposals.counts[window] else 1.0
        for c in range(first + 1, end):
            rows[c] = rows[first]
        for c in range(first, end):
            _describe_candidate(manifold, known, pool, h, c, rows[c], evidence)
            _find_neighbours(manifold.metric, known, proposals, h, c, rows[c], evidence)


@short_routine
def _describe_window(manifold: Any, known: Any, proposals: Any, window: int, row: Any) -> None:
    values, statistics = known.values[window], known.statistics[window]
    n, (stretch, snapshots) = len(values), known.settings[window]
    row.elements, row.snapshots, row.signal_rank = n, snapshots, known.ranks[window]
    row.line, row.elevation = 1 + (manifold.domain == LINE), manifold.dimensions
    row.measured = 1 + (manifold.harmonics.shape[1] > 0)
    row.sharpness, row.sidelobe_margin = manifold.sharpness * stretch, 1 - manifold.sidelobe
    row.eigenvalue_range, row.second_eigenvalue = values[0] / values[n - 1] - 1, values[1] / values[0]
    row.last_step = (values[n - 2] / values[n - 1] - 1) * np.sqrt(snapshots)
    row.power_range, row.first_spread = statistics.power_range - 1, statistics.first_spread
    row.least_shared = statistics.least_shared
    score, pairs = statistics.beam * np.sqrt(snapshots / (1 - 1 / n)), n * (n - 1) / 2
    row.beam_score = row.faint_beam_score = score
    row.spare_coherence = (statistics.coherence * snapshots * pairs - score * score / 2 + 1) / pairs
    presence = proposals.presence[window]
    row.proposed, row.proposed_odds = (1, 1.0) if np.isnan(presence) else (2, np.exp(min(presence, 20.0)))


@short_routine
def _describe_hypothesis(dimensions: int, known: Any, pool: Any, h: int, row: Any) -> None:
    window, fit, kind, count = pool.windows[h], pool.fits[h], pool.kinds[h], pool.firsts[h + 1] - pool.firsts[h]
    values, snapshots = known.values[window], known.settings[window, 1]
    n, scale = len(values), _chi_squared_scale(known, window)
    row.count, row.spare_elements, row.over_rank = count, n - count, 2.0 ** (count - known.ranks[window])
    row.is_proposed, row.is_independent = 1 + (kind == PROPOSED), 1 + (kind == INDEPENDENT)
    row.is_subspace, row.is_raised = 1 + (kind == SUBSPACE), 1 + (kind == RAISED)

    tail, spare = _tail(values, count), n - count
    row.misfit_share, row.residue, row.first_outside = 1 - fit.quality, fit.residue / n, fit.first_outside
    row.unexplained, row.residue_over_tail = (fit.residue - tail) / max(n - fit.residue, 1e-9), fit.residue / tail - 1
    row.free_dispersion = scale * fit.free_misfit / max(n * n - count * (count + dimensions) - 1, 1)
    scatter = 0.0
    for i in range(count, n):
        scatter += (values[i] * spare / tail - 1) ** 2
    row.tail_dispersion = snapshots * scatter / max(spare * spare - 1, 1)
    row.gain, row.support = scale * fit.gain, snapshots * fit.support
    row.gain_share = fit.gain / (fit.misfit if kind == INDEPENDENT else fit.free_misfit)

    row.step_above = values[max(count - 2, 0)] / values[count - 1] - 1
    row.step_here = values[count - 1] / values[count] - 1
    row.step_below = values[count] / values[min(count + 1, n - 1)] - 1
    row.next_over_tail = values[count] * spare / tail - 1
    row.last_signal, row.first_noise = values[count - 1] / values[0], values[count] / values[0]

    (weakest, strongest), coherence, outside = power_range(pool, h), 0.0, 0.0
    for c in range(pool.firsts[h], pool.firsts[h + 1]):
        coherence, outside = max(coherence, pool.sources[c].coherence), max(outside, pool.sources[c].outside)
    row.weakest_power, row.most_coherence, row.most_outside = weakest / strongest, coherence, outside


@short_routine
def _compare_counts(dimensions: int, known: Any, pool: Any, h: int, row: Any) -> None:
    """How the window's best hypotheses of fewer, as many and more sources do. One not made is at its range's end."""
    window, count, own = pool.windows[h], pool.firsts[h + 1] - pool.firsts[h], pool.fits[h].residue
    index, n, scale = known.hypotheses[window], known.values.shape[1], _chi_squared_scale(known, window)
    row.residue_fewer = (_least_residue(index, pool, count - 1, 0, RAISED) if count > 1 else n) / own - 1
    row.residue_same = _least_residue(index, pool, count, 0, RAISED) / own
    row.residue_more = min(_least_residue(index, pool, count + 1, 0, RAISED) / own, 1.5)
    row.residue_two_more = min(_least_residue(index, pool, count + 2, 0, RAISED) / own, 1.5)
    row.residue_raised = _least_residue(index, pool, count, RAISED, RAISED + 1) / own
    row.residue_raised_one = _least_residue(index, pool, 1, RAISED, RAISED + 1) / own

    fewer = scale * _independent_misfit(index, pool, count - 1)
    same = scale * _independent_misfit(index, pool, count)
    more = scale * _independent_misfit(index, pool, count + 1)
    freedom, each = n * n - 1 - count * (dimensions + 1), dimensions + 1
    row.dispersion_fewer, row.dispersion_same = fewer / max(freedom + each, 1), same / max(freedom, 1)
    row.dispersion_more = more / max(freedom - each, 1)
    row.drop_from_fewer, row.drop_to_more = fewer - same, same - more


@short_routine
def _describe_candidate(manifold: Any, known: Any, pool: Any, h: int, c: int, row: Any, evidence: Any) -> None:
    window, source, residue = pool.windows[h], pool.sources[c], pool.fits[h].residue
    n, count, snapshots = known.values.shape[1], pool.firsts[h + 1] - pool.firsts[h], known.settings[window, 1]
    noise, tail = residue / (n - count), _tail(known.values[window], count)
    row.relative_power = row.near_relative_power = source.power / power_range(pool, h)[1]
    row.snr, row.capon_share = source.power * n * (n - count) / tail, source.capon / source.power
    row.unique_over_noise, row.unique_share = source.unique / noise - 1, source.unique / n
    row.coherence, row.incoherence, row.apartness = source.coherence, 1 - source.coherence, 1 - source.overlap
    row.outside, row.outside_next, row.inside_first = source.outside, source.outside_next, 1 - source.outside_first

    # The residue beyond the eigenvalues' tail is array error: one draw, however long the window is.
    scales, draws = evidence.scales, np.sqrt(1 / snapshots + max(1 - tail / residue, 0.0))
    scales[c, 0] = min(WIDEST_SCALE / source.rate, 1.0, source.error * draws + 1e-7)
    scales[c, 1] = min(WIDEST_SCALE / source.rise_rate, 1.0, source.rise_error * draws + 1e-7)
    evidence.bounds[c, 0], evidence.bounds[c, 1] = (
        source.error / np.sqrt(snapshots),
        source.rise_error / np.sqrt(snapshots),
    )
    row.bound, row.rate = evidence.bounds[c, 0] * source.rate, source.rate
    row.scale, row.rise_scale = scales[c, 0] * source.rate, scales[c, 1] * source.rise_rate
    inside = (1 - np.sqrt(source.x**2 + source.y**2)) * manifold.sharpness
    row.inside_rim, row.outside_rim = inside, -inside


@short_routine
def _find_neighbours(metric: Any, known: Any, proposals: Any, h: int, c: int, row: Any, evidence: Any) -> None:
    pool = evidence.pool
    window, count, source = pool.windows[h], pool.firsts[h + 1] - pool.firsts[h], pool.sources[c]
    least, row.proposed_error = ABSENT**2, 0.0
    for k in range(proposals.counts[window]):
        place = proposals.vectors[window, k]
        distance = _approach(metric, source, place[0], place[1], place[2], least, evidence.offsets[c, 0])
        if distance < least:
            least, row.proposed_error = distance, proposals.errors[window, k] * source.rate
    evidence.inputs[c, FIRST_NEIGHBOUR] = np.sqrt(least)
    for slot in range(len(RIVALS)):
        kind, more = RIVALS[slot]
        rival, least = known.hypotheses[window, kind, count + more], ABSENT**2
        if rival >= 0:
            for other in range(pool.firsts[rival], pool.firsts[rival + 1]):
                there = pool.sources[other]
                offset = evidence.offsets[c, 1 + slot]
                least = min(least, _approach(metric, source, there.x, there.y, there.z, least, offset))
        evidence.inputs[c, FIRST_NEIGHBOUR + 1 + slot] = np.sqrt(least)


@short_routine
def _approach(metric: Any, source: Any, x: float, y: float, z: float, least: float, offset: Any) -> float:
    """The squared distance from ``source`` to (x, y, z). If that is the ``least`` so far, ``offset`` gets the way."""
    x, y, z = x - source.x, y - source.y, z - source.z
    distance = 0.0
    for i in range(3):
        distance += (metric[i, 0] * x + metric[i, 1] * y + metric[i, 2] * z) ** 2
    if distance < min(least, SAME_SOURCE**2):
        offset[0] = x * source.across_x + y * source.across_y
        offset[1] = x * source.rise_x + y * source.rise_y + z * source.rise_z
    return min(distance, FAR**2)


@short_routine
def _chi_squared_scale(known: Any, window: int) -> float:
    return _bartlett_scale(known.values.shape[1], known.settings[window, 1])


@short_routine
def _tail(values: Any, count: int) -> float:
    """The least residue that ``count`` sources could leave."""
    total = 0.0
    for i in range(count, len(values)):
        total += values[i]
    return total


@short_routine
def power_range(pool: Any, h: int) -> tuple[float, float]:
    """The powers of hypothesis h's weakest and strongest candidates."""
    weakest, strongest = np.inf, 1e-30
    for c in range(pool.firsts[h], pool.firsts[h + 1]):
        weakest, strongest = min(weakest, pool.sources[c].power), max(strongest, pool.sources[c].power)
    return weakest, strongest


@short_routine
def _least_residue(index: Any, pool: Any, count: int, first_kind: int, end_kind: int) -> float:
    least = np.inf
    for kind in range(first_kind, end_kind):
        if index[kind, count] >= 0:
            least = min(least, pool.fits[index[kind, count]].residue)
    return least


@short_routine
def _independent_misfit(index: Any, pool: Any, count: int) -> float:
    return pool.fits[index[INDEPENDENT, count]].misfit if index[INDEPENDENT, count] >= 0 else np.nan
