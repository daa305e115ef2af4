# SPDX-License-Identifier: GPL-3.0-or-later
"""How good a sweep is, judged on takes that each fit did not see."""

from typing import NamedTuple

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import wrap
from ..peaks import vertex
from .sweep import Fit, Sweep, sector_of

SEARCH_POINTS = 81
POOR_DEG = 3.0  # rms, from which the summary gives advice


class Review(NamedTuple):
    """A sweep at one frequency. Angles and errors are degrees.

    Attributes:
        angles: [N] The takes that the array can report.
        before: [N] Their bearing errors with ideal antennas, calibrated on the take nearest the sweep's middle.
        after: [N] The same with the response measured from the other takes.
        grid: [G] Angles over the field of view.
        doubt: [G] The standard error of a bearing that the measured response leaves there.
        sector: What the takes cover, if not the whole circle.
        most_wanted: The angle at which another take would help most.
    """

    frequency: float | None
    angles: np.ndarray
    before: np.ndarray
    after: np.ndarray
    grid: np.ndarray
    doubt: np.ndarray
    sector: tuple[float, float] | None
    most_wanted: float

    def summary(self) -> str:
        before, after = (float(np.sqrt(np.mean(errors**2))) for errors in (self.before, self.after))
        where = f"at {self.frequency / 1e6:.9g} MHz, " if self.frequency else ""
        cover = "from {:g} to {:g} degrees".format(*self.sector) if self.sector else "all round"
        advice = "; that is poor: take more angles, away from reflections" if after > POOR_DEG else ""
        return (
            f"{where}{len(self.angles)} takes {cover}: {before:.2f} degrees rms before and {after:.2f} after, on takes "
            f"left out of the fit in turn{advice}; another take would help most at {self.most_wanted:g} degrees"
        )


def review_sweep(sweep: Sweep) -> list[Review]:
    """One for each frequency."""
    return [_review(sweep.array, fit) for fit in sweep.fits]


def _review(array: Array, fit: Fit) -> Review:
    ideal, sector = array.with_pattern(None), sector_of(fit.angles)
    in_view = np.abs(wrap(array.fold(fit.angles) - fit.angles)) < 1e-6
    takes = np.flatnonzero(in_view) if in_view.any() else np.arange(len(in_view))
    start, span = (sector[0], (sector[1] - sector[0]) % 360) if sector else (-180.0, 360.0)
    middle = takes[np.abs(wrap(fit.angles[takes] - start - span / 2)).argmin()]
    one_angle = fit.signatures[middle] / ideal.steering(fit.angles[middle], fit.frequency)
    # Only the take's own lobe is searched: a far one that looks the same is the shape's fault, not the antennas'.
    steps = np.linspace(-1, 1, SEARCH_POINTS) * min(ideal.beamwidth(fit.frequency), 90)
    before, after = [], []
    for take in takes.tolist():
        near = fit.angles[take] + steps
        waves, allowed = ideal.steering(near, fit.frequency), np.abs(wrap(array.fold(near) - near)) < 1e-6
        allowed |= not in_view.any()
        before.append(_miss(fit.signatures[take], waves * one_angle, steps, allowed))
        after.append(_miss(fit.signatures[take], waves * fit.gains_without(take, near), steps, allowed))
    low, high = array.field_of_view
    grid = np.arange(np.ceil(low), high + 0.5)
    assert array.pattern
    errors = array.pattern.uncertainty(grid, fit.frequency)
    doubt = errors / np.maximum(np.sqrt(2 * array.elements) * array.sensitivity(grid, fit.frequency), 1e-9)
    # A take mends the response about as far to each side as the next one is away.
    reach = np.abs(wrap(grid[:, None] - fit.angles)).min(axis=1)
    most_wanted = grid[np.argmax(errors**2 * reach * ((grid - start) % 360 <= span))]
    return Review(
        fit.frequency,
        wrap(fit.angles[takes]),
        np.array(before),
        np.array(after),
        grid,
        doubt,
        sector,
        most_wanted + 0.0,
    )


def _miss(signature: np.ndarray, responses: np.ndarray, steps: np.ndarray, allowed: np.ndarray) -> float:
    """Of ``steps`` [S] in degrees, the ``allowed`` one whose ``responses`` [S, L] best match ``signature`` [L]."""
    beam = np.abs(responses @ signature.conj()) / np.linalg.norm(responses, axis=1)
    top = int(np.argmax(beam * allowed))
    inside = 0 < top < len(beam) - 1 and allowed[top - 1] and allowed[top + 1]
    return steps[top] + (vertex(*beam[top - 1 : top + 2])[0] * (steps[1] - steps[0]) if inside else 0)
