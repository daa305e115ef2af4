# SPDX-License-Identifier: GPL-3.0-or-later
"""A sweep made take by take, and the files that any sweep leaves."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..arrays.files import save_array, writable_array_path
from ..errors import CalibrationError
from .review import review_sweep
from .takes import Take, fit_takes, load_takes, save_takes, takes_path, with_retake

STEP = 10.0  # degrees: close enough to follow metal two wavelengths away
END_FIRE = 20.0  # degrees from its ends, within which a line tells angles badly
MOST_NAMED = 10  # bad takes


def planned_angles(
    array: Array, first: float | None = None, last: float | None = None, step: float = STEP
) -> list[float]:
    """Every ``step`` degrees clockwise from ``first`` to ``last``: by default all round, or over a line's front."""
    low, high = (0.0, 360.0) if array.surrounds else np.add(array.field_of_view, [END_FIRE, -END_FIRE])
    start = low if first is None else checks.number("the first angle", first, -360, 360)
    end = checks.number("the last angle", last, -360, 360) if last is not None else high + start * array.surrounds
    span = (end - start) % 360 or 360
    steps = np.arange(0, min(span + 1e-6, 360 - 1e-6), checks.number("the step", step, 0.1, 90))
    return np.round(start + steps, 6).tolist()


def plot_path(array_path: Path) -> Path:
    return array_path.with_suffix(".sweep.png")


def conclude(array: Array, takes: list[Take], path: Path, plot: Path | None, names: Sequence[str] = ()) -> list[str]:
    """Fit ``takes``, write the array file and any ``plot``, and return the report. ``names`` say where each is from."""
    sweep = fit_takes(array, takes)
    save_array(sweep.array, path)
    reviews = review_sweep(sweep)
    lines = [
        f"left out {names[index] if names else 'the take'} at {takes[index].angle:.4g} degrees: {reason}"
        for index, reason in sweep.left_out.items()
    ]
    if len(lines) > MOST_NAMED:
        lines[MOST_NAMED:] = [f"left out {len(lines) - MOST_NAMED} more takes"]
    lines += [review.summary() for review in reviews] + sweep.doubts
    if any(take.includes_receivers for take in takes):
        lines.append(
            "the receivers were not calibrated, so the response holds them too: it lasts while their phases do"
        )
    if plot:
        from .sweep_plot import plot_sweep

        plot_sweep(plot, sweep.array, reviews, [takes[index][:2] for index in sweep.left_out])
    return [*lines, f"saved to {path}" + (f", and drawn in {plot}" if plot else "")]


class SweepInProgress:
    """Leads through ``angles``, and keeps every take beside the array file at ``path``, with any from before.

    Attributes:
        takes: All so far.
        to_go: The planned angles that have no take from this run yet.
    """

    def __init__(
        self,
        array: Array,
        path: str | os.PathLike[str],
        angles: Sequence[float] | None = None,
        plot: Path | None = None,
    ) -> None:
        self._array, self.path = array, writable_array_path(path)
        self._plot, self.takes_path = plot or plot_path(self.path), takes_path(self.path)
        self.takes = load_takes(self.takes_path, array.elements) if self.takes_path.exists() else []
        plan = planned_angles(array) if angles is None else angles
        self.to_go = [checks.number("each angle", angle, -360, 360) for angle in plan]

    def prompt(self) -> str:
        return f"next: the transmitter at {self.to_go[0]:g} degrees" if self.to_go else "the sweep is complete"

    def add(self, take: Take) -> None:
        try:
            takes = with_retake(self.takes, take)
        except CalibrationError as error:
            raise CalibrationError(f"{error}. Remove {self.takes_path} to start afresh") from None
        save_takes(self.takes_path, takes)
        self.takes = takes
        self.to_go = [angle for angle in self.to_go if (angle - take.angle) % 360]

    def conclude(self) -> list[str]:
        return conclude(self._array, self.takes, self.path, self._plot)
