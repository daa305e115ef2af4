# SPDX-License-Identifier: GPL-3.0-or-later
"""The likelihood confirms: polish proposed directions, mend their count, and decide how far to trust the result.

Maximum likelihood reaches the Cramer-Rao bound where its model holds, and invents sources where it does not. So:

1. Fit uncorrelated sources, adding, splitting and dropping them while that pays. If the model then holds, it stands.
2. Otherwise do the same with sources of any correlation.
3. Otherwise the proposed count and error bars stand, and the better of the two first fits may move each direction
   within its error bar. Further sources too vague to be bearings are dropped.
4. But if the proposal leaves much of the power unexplained, and some source with a strong echo explains nearly all
   of it, that pair stands. An echo that cancels part of its parent hides both from a spectrum.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.directions import wrap
from .likelihood.batch import CORRELATED, INDEPENDENT, Likelihood, SignalModel
from .likelihood.fits import Fits

ROUNDS = 6
# Falls in chi-squared. Adding a source overrules the proposal, so it takes more evidence than keeping one.
TO_ADD, TO_KEEP = 22.0, 14.0
# A few degrees of array error leak this share of the signal, and one ghost source can then mend a marginal misfit.
LEAKAGE, TO_ADD_IN_LEAKAGE = 0.04, 70.0
WORTH_TRYING = 0.35  # share of the excess misfit that a further source must promise to remove
DOUBTFUL = 22.0  # a power's squared standard score, under which dropping its source is tried
WEAKEST_ECHO = 10 ** (-8 / 10)  # between the 6 dB that makes an echo a source and the 10 dB that does not
CORRELATION_EVIDENCE = 0.6  # ratio of the two models' dispersions under which sources count as correlated
BLIND_FREEDOM = 8.0
REACH = 2.5  # standard errors
PULL = 0.65
VAGUE = 0.4  # beamwidths of standard error, past which a further source is a guess and no bearing
SUSPECT_FIT = 0.85
PAIR_BY_CHANCE, PAIR_RESIDUE = 0.01, 0.15  # odds that scatter fits a pair as well; share of the residue it may leave


def confirm(
    likelihood: Likelihood, windows: np.ndarray, proposed: np.ndarray, proposed_errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Final coordinates and standard errors from proposed ones, all [N, L - 1] in turns and NaN-padded.

    ``windows`` are the indices of those that hold some signal, whether or not anything was proposed for them.
    """
    coordinates, errors = proposed.copy(), proposed_errors.copy()
    if likelihood.snapshots < 2 * likelihood.elements:  # the misfit is far from chi-squared
        return coordinates, errors
    fallback, least_dispersion = proposed.copy(), np.full(len(proposed), np.inf)
    proposal_fit = np.ones(len(proposed))
    for model, handicap in ((INDEPENDENT, CORRELATION_EVIDENCE), (CORRELATED, 1.0)):
        if not len(windows):
            return coordinates, errors
        fits = likelihood.fit(model, windows, proposed[windows])
        dispersion = handicap * likelihood.dispersion(model, fits)
        better = dispersion < least_dispersion[windows]
        fallback[windows[better]], least_dispersion[windows] = fits.coordinates[better], dispersion

        proposal_fit[windows] = fits.fit
        _search(likelihood, model, windows, fits)
        holds = likelihood.excess(model, fits) < 0
        settled, fits, windows = windows[holds], fits[holds], windows[~holds]
        coordinates[settled] = fits.coordinates
        errors[settled] = _settled_errors(likelihood, model, fits, proposed_errors[settled])
        if model is CORRELATED:
            is_source = fits.echoes >= WEAKEST_ECHO
            coordinates[settled], errors[settled] = (
                _only(is_source, fits.coordinates),
                _only(is_source, errors[settled]),
            )

    moves = wrap(fallback[windows] - proposed[windows], 1.0)
    coordinates[windows] += np.where(np.abs(moves) < REACH * errors[windows], PULL * moves, 0)
    vague = errors[windows] > np.maximum(
        VAGUE / likelihood.elements, np.fmin.reduce(errors[windows], axis=1, keepdims=True)
    )
    if vague.any():
        coordinates[windows], errors[windows] = _only(~vague, coordinates[windows]), _only(~vague, errors[windows])
    if likelihood.elements > 3 and len(suspects := windows[proposal_fit[windows] < SUSPECT_FIT]):
        pairs = likelihood.fit_best_pair(suspects)
        convincing = _convincing(likelihood, pairs, proposal_fit[suspects])
        rescued, pairs = suspects[convincing], pairs[convincing]
        # An array error is one draw however long the window is, so the bound for a single snapshot applies to it.
        coordinates[rescued], errors[rescued] = (
            pairs.coordinates,
            pairs.errors * np.sqrt(2 * np.clip(pairs.misfit, 1 / likelihood.snapshots, 1))[:, None],
        )
    return coordinates, errors


def _convincing(likelihood: Likelihood, pairs: Fits, proposal_fit: np.ndarray) -> np.ndarray:
    """A coherent pair leaves 2 L - 6 degrees of freedom, so scatter shrinks the residue by r with odds r^(L - 3)."""
    allowed = min(PAIR_BY_CHANCE ** (1 / (likelihood.elements - 3)), PAIR_RESIDUE)
    weaker, stronger = np.sort(pairs.powers[:, :2], axis=1).T
    return ((1 - pairs.fit) ** 2 < allowed * (1 - proposal_fit) ** 2) & (weaker > WEAKEST_ECHO * stronger)


def _search(likelihood: Likelihood, model: SignalModel, windows: np.ndarray, best: Fits) -> None:
    """Improve ``best`` in place, a source at a time."""
    scale, changed = likelihood.scale, np.ones(len(windows), bool)

    def attempt(rows: np.ndarray, start: np.ndarray, needed: Callable[[Fits], Any]) -> None:
        trial = likelihood.fit(model, windows[rows], start)
        better = scale * (best.misfit[rows] - trial.misfit) > needed(trial)
        best.table[rows[better]], changed[rows[better]] = trial.table[better], True

    for _ in range(ROUNDS):
        unsettled = changed.copy()
        changed[:] = False
        room = 1 - best.counts / (likelihood.elements - 1)  # in a crowd the others must move too, so promises run low
        least_promise = np.maximum(TO_ADD / 3, WORTH_TRYING * room * likelihood.excess(model, best))
        if len(rows := np.flatnonzero(unsettled & (scale * best.gain > least_promise))):
            attempt(rows, best.grown[rows], _evidence_to_add)
        if len(
            rows := np.flatnonzero(unsettled & (best.support * likelihood.snapshots < DOUBTFUL) & (best.counts > 1))
        ):
            others = np.arange(best.coordinates.shape[1]) != best.weakest[rows, None]
            attempt(rows, _only(others, best.coordinates[rows]), lambda _: -TO_KEEP)
        if not changed.any():
            break


def _evidence_to_add(grown: Fits) -> np.ndarray:
    faint = np.fmin.reduce(grown.powers, axis=1) < LEAKAGE * np.nansum(grown.powers, axis=1)
    return np.where(faint, TO_ADD_IN_LEAKAGE, TO_ADD)


def _settled_errors(likelihood: Likelihood, model: SignalModel, fits: Fits, proposed_errors: np.ndarray) -> np.ndarray:
    """The Cramer-Rao bound, widened by what the test cannot see.

    An array error shows in the misfit only through the degrees of freedom left over. With few, as on two elements,
    a perfect fit says nothing of the array, and the proposal's own error bar, which allows for one, remains.
    """
    unseen = np.fmin.reduce(proposed_errors, axis=1, initial=0.1 / likelihood.elements) / (
        1 + (likelihood.freedom(model, fits) / BLIND_FREEDOM) ** 2
    )
    widening = np.maximum(likelihood.dispersion(model, fits), 1) ** 2 / likelihood.snapshots
    return np.sqrt(fits.errors**2 * widening[:, None] + unseen[:, None] ** 2)


def _only(keep: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The kept entries of each row, moved left, with NaN after them."""
    packed = np.full(values.shape, np.nan)
    packed[np.arange(values.shape[1]) < keep.sum(axis=1, keepdims=True)] = values[keep]
    return packed
