# SPDX-License-Identifier: GPL-3.0-or-later
"""The antennas' response, from takes of one transmitter at known angles."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.array import Array
from ..arrays.directions import wrap
from ..arrays.pattern import UNKNOWN, Pattern
from ..arrays.planning import check_size
from ..arrays.text import ArrayName, as_array
from ..errors import CalibrationError, ParameterError
from .regression import GainCurves, Points
from .signatures import distances, purities, signatures_of
from .wiring import check_sweep_wiring

LEAST_TAKES = 4
MOST_POINTS = 90  # closer takes are averaged first, since the fit costs the cube of its points
SAME_FREQUENCY = 1e-3  # as a share: antennas change by 0.2 degrees over it
LEAST_PURITY = 0.3
DEAD_DB = 25.0  # under the median channel, over the whole sweep
STRAY_RATIO, STRAY_DISTANCE = 4.0, 0.15  # a bad take is this much further from the rest than is usual, and this far
LEAST_GAP = 60.0  # degrees without a take, from which a sweep may cover only a sector
GRID = np.arange(0.0, 360.0, 2.0)
ERROR_STEP = 2  # the stored errors are on every second point of the grid
MOST_HARMONICS = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    """The sweep at one frequency.

    Attributes:
        frequency: In Hz, if known.
        takes: [N] Which of the sweep's takes it was fitted to.
        angles: [N] Their angles.
        signatures: [N, L] The responses that they saw.
        points: [N] The point of the ``curves`` that each went into.
        levels: [L] Each element's rms gain, which the ``curves`` leave out.
    """

    frequency: float | None
    takes: np.ndarray
    angles: np.ndarray
    signatures: np.ndarray
    points: np.ndarray
    levels: np.ndarray
    curves: GainCurves

    def gains_without(self, take: int, angles: np.ndarray) -> np.ndarray:
        """Gains [A, L] at ``angles`` [A], from a fit without its ``take``-th take or any averaged with it."""
        return self.curves.without(self.points[take], angles) * self.levels


@dataclass(frozen=True)
class Sweep:
    """The measured ``array``, its ``fits`` by rising frequency, why each take was ``left_out``, any ``doubts``."""

    array: Array
    fits: list[Fit]
    left_out: dict[int, str]
    doubts: list[str]


def measure_array(
    array: ArrayName, covariances: ArrayLike, angles: ArrayLike, frequency: ArrayLike | None = None
) -> Array:
    """``array`` with the response that its real antennas showed to one transmitter at known angles.

    The takes may be uneven or repeated, and cover the circle or a sector. A bad one is left out, with a warning.

    Args:
        array: The geometry. Any response that it already has is replaced.
        covariances: [N, L, L], one for each take, from at least four angles.
        angles: [N] The transmitter's angle in each, in degrees clockwise from the array's forward.
        frequency: In Hz, for all takes or [N] for each. An array in metres needs it.
    """
    sweep = fit_sweep(array, covariances, angles, frequency)
    degrees = np.ravel(angles)
    reasons = [f"take {take} at {degrees[take]:g} degrees ({reason})" for take, reason in sweep.left_out.items()]
    if reasons:
        log.warning("left out %s%s", "; ".join(reasons[:5]), f"; and {len(reasons) - 5} more" * (len(reasons) > 5))
    for doubt in sweep.doubts:
        log.warning(doubt)
    return sweep.array


def fit_sweep(
    array: ArrayName,
    covariances: ArrayLike,
    angles: ArrayLike,
    frequency: ArrayLike | None = None,
    includes_receivers: bool = False,
) -> Sweep:
    """:func:`measure_array`, with the evidence."""
    ideal = as_array(array).with_pattern(None)
    matrices, degrees, groups = _checked(ideal, covariances, angles, frequency)
    purity = purities(matrices)
    left_out = {
        int(take): "no single strong signal" if purity[take] else "no usable samples"
        for take in np.flatnonzero(purity < LEAST_PURITY)
    }
    fits, doubts = [], []
    for centre, takes in groups:
        takes = takes[purity[takes] >= LEAST_PURITY]
        _check_enough(degrees[takes], centre, len(left_out))
        signatures = signatures_of(matrices[takes])
        signatures /= np.linalg.norm(signatures, axis=1, keepdims=True)
        _check_channels(matrices[takes], signatures)
        doubts.append(check_sweep_wiring(ideal, signatures, degrees[takes], centre))
        fit, misses = _fit(ideal, centre, takes, degrees[takes], signatures, 1 - purity[takes])
        _check_agreement(misses, signatures)
        stray = misses > max(STRAY_RATIO * np.median(misses), STRAY_DISTANCE)
        stray &= _surrounded(degrees[takes])
        if stray.any() and len(np.unique(degrees[takes[~stray]])) >= LEAST_TAKES:
            for take, miss in zip(takes[stray], misses[stray], strict=True):
                left_out[int(take)] = f"{np.degrees(miss):.0f} degrees of phase from what the others predict"
            takes = takes[~stray]
            fit, _ = _fit(ideal, centre, takes, degrees[takes], signatures[~stray], 1 - purity[takes])
        fits.append(fit)
    measured = ideal.with_pattern(_pattern(fits, includes_receivers))
    return Sweep(measured, fits, dict(sorted(left_out.items())), [doubt for doubt in dict.fromkeys(doubts) if doubt])


def sector_of(angles: np.ndarray) -> tuple[float, float] | None:
    """The arc, clockwise from its first angle to its second, that holds ``angles``; None if they go all round."""
    around = np.unique(wrap(angles) % 360)
    gaps = np.diff(around, append=around[0] + 360)
    widest = gaps.argmax()
    if gaps[widest] <= max(LEAST_GAP, 2 * np.median(gaps)):
        return None
    return round(float(wrap(around[(widest + 1) % len(around)])), 3), round(float(wrap(around[widest])), 3)


def _checked(
    array: Array, covariances: ArrayLike, angles: ArrayLike, frequency: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, list[tuple[float | None, np.ndarray]]]:
    """The covariances, their angles, and each frequency with its takes."""
    try:
        matrices, degrees = np.array(covariances, complex), np.array(angles, float)
        hertz = None if frequency is None else np.broadcast_to(np.array(frequency, float), degrees.shape)
    except (TypeError, ValueError):
        raise ParameterError(
            "give numbers: one covariance and angle for each take, and one frequency or as many"
        ) from None
    if degrees.ndim != 1 or matrices.shape != (len(degrees), array.elements, array.elements):
        raise ParameterError(
            f"{degrees.size} angles on {array.elements} elements need covariances of shape "
            f"({degrees.size}, {array.elements}, {array.elements}), not {matrices.shape}"
        )
    if not np.isfinite(degrees).all():
        raise ParameterError(f"take {np.isfinite(degrees).argmin()} has no finite angle: leave it out")
    _check_enough(degrees, None, 0)
    if hertz is None:
        check_size(array, None)
        return matrices, degrees, [(None, np.arange(len(degrees)))]
    if not (np.isfinite(hertz) & (hertz > 0)).all():
        raise ParameterError("each frequency must be a finite number of Hz above zero")
    check_size(array, float(np.median(hertz)))
    order = np.argsort(hertz, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(np.log(hertz[order])) > SAME_FREQUENCY) + 1)
    if len(groups) > 1 and not array.in_metres:
        raise ParameterError(f"the takes are at {len(groups)} frequencies, so give the array in metres, not as {array}")
    return matrices, degrees, [(float(np.median(hertz[takes])), np.sort(takes)) for takes in groups]


def _check_enough(angles: np.ndarray, frequency: float | None, unusable: int) -> None:
    if (count := len(np.unique(angles % 360))) < LEAST_TAKES:
        where = f" at {frequency / 1e6:.9g} MHz" if frequency else ""
        cause = f": {unusable} takes hold no single strong signal, so turn the transmitter up" if unusable else ""
        raise CalibrationError(f"a sweep needs takes from {LEAST_TAKES} angles or more{where}, and has {count}{cause}")


def _check_channels(matrices: np.ndarray, signatures: np.ndarray) -> None:
    """One take cannot tell a dead channel from an antenna's null, but all of them together can."""
    heard = np.mean(np.abs(signatures) ** 2, axis=0)
    powers = np.diagonal(matrices, axis1=1, axis2=2).real
    shares = heard / np.maximum(np.mean(powers / powers.sum(axis=1, keepdims=True), axis=0), 1e-30)
    for channel in np.flatnonzero((heard < np.median(heard) * 10 ** (-DEAD_DB / 10)) | (shares < 0.1)):
        raise CalibrationError(f"channel {channel} is dead or incoherent throughout: check its cable, clock and LO")


def _check_agreement(misses: np.ndarray, signatures: np.ndarray) -> None:
    """Many takes should predict one another far better than two picked at random do."""
    some = signatures[:: -(-len(signatures) // MOST_POINTS)]
    by_chance = np.median(distances(some[:, None], some))
    if len(misses) >= 3 * LEAST_TAKES and np.median(misses) > max(0.6 * by_chance, 2 * STRAY_DISTANCE):
        raise CalibrationError(
            "the takes do not agree on any response: check their angles and that the receivers kept their phases, or "
            "take more"
        )


def _surrounded(angles: np.ndarray) -> np.ndarray:
    """Which takes have a neighbour near enough to speak against them: within three of the usual steps."""
    apart = np.abs(wrap(angles[:, None] - angles))
    np.fill_diagonal(apart, np.inf)
    nearest = apart.min(axis=1)
    return nearest <= max(3 * np.median(nearest), 5.0)


def _fit(
    array: Array,
    frequency: float | None,
    takes: np.ndarray,
    angles: np.ndarray,
    signatures: np.ndarray,
    impurities: np.ndarray,
) -> tuple[Fit, np.ndarray]:
    """The fit, and each take's distance [N] in radians rms from what the other takes predict."""
    levels = np.sqrt(np.mean(np.abs(signatures) ** 2, axis=0) * array.elements)
    gains = signatures / (levels * array.steering(angles, frequency))
    gains *= np.sqrt(array.elements) / np.linalg.norm(gains, axis=1, keepdims=True)
    points = _neighbourhoods(angles)
    members = [np.flatnonzero(points == point) for point in range(points.max() + 1)]
    trust, misses = np.ones(len(angles)), np.zeros(len(angles))
    for _ in range(1 if len(members) == len(angles) else 2):
        means = [_mean(angles[rows], gains[rows], trust[rows], impurities[rows]) for rows in members]
        curves = GainCurves(array.positions(frequency), Points(*map(np.array, zip(*means, strict=True))))
        for point, (rows, turns) in enumerate(zip(members, curves.misreadings.turns().T, strict=True)):
            misses[rows] = distances(gains[rows] / turns, curves.without(point, angles[rows]))
        trust = np.minimum(2 / (1 + (misses / max(float(np.median(misses)), 1e-6)) ** 2 / 2), 1) ** 2
    return Fit(frequency, takes, angles, signatures, points, levels, curves), misses


def _neighbourhoods(angles: np.ndarray) -> np.ndarray:
    """For each take, the number of its point. Takes share one if they repeat an angle, or if there are too many."""
    sector = sector_of(angles)
    span = (sector[1] - sector[0]) % 360 if sector else 360
    width = span / MOST_POINTS if len(np.unique(angles)) > MOST_POINTS else 0.01
    return np.unique(np.floor((angles + width / 4) % 360 / width), return_inverse=True)[1]


def _mean(
    angles: np.ndarray, gains: np.ndarray, trust: np.ndarray, impurities: np.ndarray
) -> tuple[float, np.ndarray, float, float]:
    """One point from neighbouring takes, each with a phase of its own. Those far from the others count for less."""
    weights, centre = trust, gains[0]
    for _ in range(4 * (len(angles) > 1)):
        centre = np.linalg.eigh((gains.T * weights) @ gains.conj())[1][:, -1] * np.sqrt(len(centre))
        squares = distances(gains, centre) ** 2
        weights = trust / (1 + squares / (4 * np.median(squares) + 1e-12))
    angle = angles[0] + np.average(wrap(angles - angles[0]), weights=weights)
    return angle, centre, trust.sum(), np.average(impurities, weights=weights)


def _pattern(fits: list[Fit], includes_receivers: bool) -> Pattern:
    """The fits as Fourier series of one length."""
    series, errors = [], []
    for fit in fits:
        gains, variances = fit.curves.at(GRID)
        power = np.mean(np.abs(gains * fit.levels) ** 2, axis=1)
        error = np.minimum(np.sqrt(np.mean(variances * fit.levels**2, axis=1) / power), UNKNOWN)
        terms, lost = _series(gains * fit.levels / np.sqrt(power)[:, None], error)
        series.append(terms)
        errors.append(np.hypot(error, lost)[::ERROR_STEP])
    longest = max(terms.shape[1] for terms in series)
    padded = [np.pad(terms, ((0, 0), ((longest - terms.shape[1]) // 2,) * 2)) for terms in series]
    frequencies = [fit.frequency for fit in fits if fit.frequency]
    sector = sector_of(np.concatenate([fit.angles for fit in fits]))
    return Pattern(np.round(padded, 5), np.round(errors, 4), frequencies, sector, includes_receivers)


def _series(gains: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shortest Fourier series [L, 2 H + 1] that adds little to ``errors`` [G] of ``gains`` [G, L]; its misses."""
    allowed = np.maximum(errors / 3, 1e-3)  # which raises an error by a twentieth
    for highest in range(MOST_HARMONICS + 1):
        waves = np.exp(1j * np.radians(GRID)[:, None] * np.arange(-highest, highest + 1))
        terms = np.linalg.lstsq(waves / allowed[:, None], gains / allowed[:, None], rcond=None)[0]
        misses = np.sqrt(np.mean(np.abs(waves @ terms - gains) ** 2, axis=1))
        if np.mean((misses / allowed) ** 4) < 1:
            break
    return terms.T, misses
