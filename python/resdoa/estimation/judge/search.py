# SPDX-License-Identifier: GPL-3.0-or-later
"""The hypotheses that the judge chooses among. The limits here only save work: each errs towards one fit too many."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import kernel
from ..likelihood.batch import Likelihood
from ..likelihood.fits import SNAPSHOTS, Fits, best_of
from ..network.proposer import Proposals

MOST_SOURCES = 16
# Eigenvalues 20 dB under the first count only if the next lies 5 dB lower still: scatter fills that range smoothly.
SCATTER_LEVEL, CLEAR_STEP = 0.01, 3.0
# Shares of the signal that a fit must leave unexplained before a first and a second echo are tried.
ECHO_SHARES = (0.003, 0.02)
LEAST_GAIN = 7.0  # chi-squared that a further source must be expected to remove; noise offers as much one time in ten
WORTH_TRYING = 0.25  # and the share of the excess misfit that this must be
DOUBTFUL = 25.0  # a power's squared standard score, under which dropping its source is tried


class Kind(IntEnum):
    """Where a hypothesis comes from."""

    PROPOSED = 0
    INDEPENDENT = 1
    CORRELATED = 2
    SUBSPACE = 3
    RAISED = 4  # a subspace fit over the sky, when only azimuth is wanted


class Hypotheses(NamedTuple):
    """Described fits of one kind and one source count."""

    kind: Kind
    fits: Fits


Ladder = dict[int, Fits]  # by source count


def signal_ranks(likelihood: Likelihood) -> np.ndarray:
    """[N] how many eigenvalues stand out from those below them, by the edge of Marchenko and Pastur's law."""
    ranks = np.ones(len(likelihood.snapshots), np.intp)
    _rank(likelihood.eigen.values, likelihood.settings, ranks)
    return ranks


def first_hypotheses(likelihood: Likelihood, windows: np.ndarray, proposals: Proposals) -> list[Hypotheses]:
    """One for each of ``windows``: independent sources, fitted from the proposal or else from the strongest beam."""
    starts = dict(_proposed(windows, proposals))
    if len(unproposed := windows[proposals.counts[windows] == 0]):
        beams = _strongest_beams(likelihood, unproposed)
        starts[1] = best_of(starts[1], beams) if 1 in starts else beams
    fitted = (likelihood.fit_independent(start.windows, start.directions) for start in starts.values())
    return [Hypotheses(Kind.INDEPENDENT, likelihood.describe(fits)) for fits in fitted]


def all_hypotheses(
    likelihood: Likelihood,
    sky: Likelihood | None,
    windows: np.ndarray,
    proposals: Proposals,
    ranks: np.ndarray,
    first: list[Hypotheses],
) -> list[Hypotheses]:
    """Every rival for ``windows``, given their ``first`` hypotheses. With ``sky``, sources may also be raised."""
    proposed = dict(_proposed(windows, proposals))
    # For one source, the subspace fit is the correlated one, or as good as.
    subspace = _subspace_ladder(likelihood, windows[ranks[windows] > 1], ranks)
    subspace.pop(1, None)
    correlated = _correlated_ladder(likelihood, windows, ranks, [proposed, subspace])
    wanted = np.zeros(len(ranks), bool)
    wanted[windows] = True
    polished = {fits.count: fits.only(wanted[fits.windows]) for _, fits in first}
    independent = _independent_ladder(likelihood, ranks, polished, correlated)
    ladders = {
        Kind.PROPOSED: proposed,
        Kind.INDEPENDENT: independent,
        Kind.CORRELATED: correlated,
        Kind.SUBSPACE: subspace,
    }
    found = [
        Hypotheses(kind, likelihood.describe(fits)) for kind, ladder in ladders.items() for fits in ladder.values()
    ]
    if sky:
        found += [
            Hypotheses(Kind.RAISED, sky.describe(fits)) for fits in _subspace_ladder(sky, windows, ranks).values()
        ]
    return found


def _proposed(windows: np.ndarray, proposals: Proposals) -> Iterator[tuple[int, Fits]]:
    counts = proposals.counts[windows]
    for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
        chosen = windows[counts == count]
        yield int(count), Fits.starting_at(chosen, proposals.vectors[chosen, :count])


def _strongest_beams(likelihood: Likelihood, windows: np.ndarray) -> Fits:
    return Fits.starting_at(windows, likelihood.fit_correlated(windows, np.zeros((len(windows), 0, 3))).grown())


def _subspace_ladder(likelihood: Likelihood, windows: np.ndarray, ranks: np.ndarray) -> Ladder:
    """A source for each eigenvalue that stands out."""
    ladder, directions = {}, np.zeros((len(windows), 0, 3))
    for count in range(1, ranks[windows].max(initial=0) + 1):
        goes_on = ranks[windows] >= count
        ladder[count] = fits = likelihood.fit_subspace(windows[goes_on], directions[goes_on])
        windows, directions = fits.windows, fits.directions
    return ladder


def _correlated_ladder(likelihood: Likelihood, windows: np.ndarray, ranks: np.ndarray, starts: list[Ladder]) -> Ladder:
    """As many, and up to two echoes more. Each count keeps the best fit from the count below and from ``starts``."""
    ladder = {1: likelihood.fit_correlated(windows, _strongest_beams(likelihood, windows).directions)}
    for count in range(2, min(likelihood.elements, MOST_SOURCES + 1)):
        begin = [ladder_of_starts[count] for ladder_of_starts in starts if count in ladder_of_starts]
        if below := ladder.get(count - 1):
            echo = _may_hold_an_echo(likelihood, below, ranks[below.windows])
            growing = below.only(echo | (ranks[below.windows] >= count))
            begin.append(Fits.starting_at(growing.windows, growing.grown()))
            if count == 2:
                begin.append(likelihood.best_pairs(below.windows[echo]))
        if fits := _fit_together(likelihood.fit_correlated, begin):
            ladder[count] = best_of(fits)
    return ladder


def _may_hold_an_echo(likelihood: Likelihood, fits: Fits, ranks: np.ndarray) -> np.ndarray:
    """Whether ``fits`` leave signal unexplained, and the signal has freedom enough to fix one more source."""
    elements, count, residue = likelihood.elements, fits.count, fits.overall["misfit"]
    unexplained = residue - likelihood.eigen.values[fits.windows, count:].sum(axis=1)
    least_share = np.array([*ECHO_SHARES, np.inf])[np.clip(count - ranks, 0, len(ECHO_SHARES))]
    fixable = (count + 1) * (likelihood.manifold.dimensions + 2 * ranks) < ranks * (2 * elements - ranks)
    significant = likelihood.chi_squared(fits.windows, fits.overall["gain"]) > LEAST_GAIN
    return (unexplained > least_share * (elements - residue)) & fixable & significant


def _independent_ladder(likelihood: Likelihood, ranks: np.ndarray, polished: Ladder, correlated: Ladder) -> Ladder:
    """From the first fits and the correlated one of full rank: up while a source pays, then down from doubtful ones."""
    ladder: Ladder = {}
    for count in range(1, min(likelihood.elements, MOST_SOURCES + 1)):
        begin = []
        if count > 1 and (other := correlated.get(count)):
            begin.append(other.only(ranks[other.windows] == count))
        if below := ladder.get(count - 1):
            growing = below.only(_worth_growing(likelihood, below) & (count <= ranks[below.windows] + 3))
            begin.append(Fits.starting_at(growing.windows, growing.grown()))
        _keep_best(ladder, count, _fit_together(likelihood.fit_independent, begin), polished.get(count))
    for count in range(max(ladder), 1, -1):
        if above := ladder.get(count):
            doubtful = above.only(above.overall["support"] * likelihood.snapshots[above.windows] < DOUBTFUL)
            fewer = Fits.starting_at(doubtful.windows, doubtful.shrunk())
            _keep_best(ladder, count - 1, _fit_together(likelihood.fit_independent, [fewer]), ladder.get(count - 1))
    return ladder


def _worth_growing(likelihood: Likelihood, fits: Fits) -> np.ndarray:
    gain, misfit = (likelihood.chi_squared(fits.windows, fits.overall[name]) for name in ("gain", "misfit"))
    room = 1 - fits.count / (likelihood.elements - 1)  # in a crowd the others must move too, so gains are underrated
    return gain > np.maximum(LEAST_GAIN, WORTH_TRYING * room * (misfit - likelihood.elements**2))


def _fit_together(fit: Callable[[np.ndarray, np.ndarray], Fits], starts: list[Fits]) -> Fits | None:
    """One call for all ``starts``, which share a source count; None if they hold no window."""
    if not any(len(start.windows) for start in starts):
        return None
    return fit(np.concatenate([s.windows for s in starts]), np.concatenate([s.directions for s in starts]))


def _keep_best(ladder: Ladder, count: int, *alternatives: Fits | None) -> None:
    if found := [fits for fits in alternatives if fits and len(fits.windows)]:
        ladder[count] = best_of(*found)


@kernel
def _rank(eigenvalues: Any, settings: Any, ranks: Any) -> None:
    n = eigenvalues.shape[1]
    for window in range(len(ranks)):
        values, snapshots, total = eigenvalues[window], settings[window, SNAPSHOTS], eigenvalues[window, n - 1]
        for k in range(n - 2, 0, -1):
            total += values[k]
            stands_out = values[k] > total / (n - k) * (1 + np.sqrt((n - k) / snapshots)) ** 2
            above_scatter = values[k] > SCATTER_LEVEL * values[0] or values[k] > CLEAR_STEP * values[k + 1]
            if stands_out and above_scatter and k + 1 < snapshots / 2:
                ranks[window] = min(k + 1, MOST_SOURCES)
                break
