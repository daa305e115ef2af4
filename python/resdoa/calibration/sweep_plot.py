# SPDX-License-Identifier: GPL-3.0-or-later
"""A picture of a sweep: the bearing errors before and after, and what each antenna was found to do."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..arrays.array import Array
from ..arrays.directions import wrap
from .review import Review

MOST_ROWS = 6
MOST_LABELS = 10


def plot_sweep(path: Path, array: Array, reviews: list[Review], left_out: list[tuple[float, float]]) -> None:
    """One row for each frequency, or for some evenly spread. ``left_out`` has each bad take's angle and frequency."""
    shown = reviews[:: -(-len(reviews) // MOST_ROWS)]
    figure = Figure(figsize=(15, 4.2 * len(shown)), layout="constrained")
    rows = figure.subplots(len(shown), 3, squeeze=False, width_ratios=[1.7, 1, 1])
    for review, (errors, gains, phases) in zip(shown, rows, strict=True):
        nearest = [min(reviews, key=lambda other: abs((other.frequency or 0) - hertz)) for _, hertz in left_out]
        _draw_errors(errors, review, [take[0] for take, at in zip(left_out, nearest, strict=True) if at is review])
        _draw_antennas(gains, phases, array, review)
        for axes in (errors, gains, phases):
            _frame(axes, review)
    figure.savefig(path)


def _draw_errors(axes: Axes, review: Review, left_out: list[float]) -> None:
    size = 6 if len(review.angles) <= 100 else 2.5
    for name, errors, style in (("before", review.before, "xC3"), ("after", review.after, "oC0")):
        axes.plot(
            review.angles, errors, style, markersize=size, label=f"{name}: {np.sqrt(np.mean(errors**2)):.2f}° rms"
        )
    axes.fill_between(review.grid, -2 * review.doubt, 2 * review.doubt, alpha=0.2, label="the response's two sigmas")
    axes.axvline(review.most_wanted, color="C2", linestyle="--", label=f"next take: {review.most_wanted:g}°")
    limit = 1.5 * max(np.abs(review.before).max(), np.abs(review.after).max(), 0.5)
    if left_out:
        axes.plot(wrap(left_out), np.full(len(left_out), -0.95 * limit), "^k", markersize=size, label="left out")
    where = f" at {review.frequency / 1e6:.9g} MHz" if review.frequency else ""
    axes.set(ylim=(-limit, limit), ylabel="degrees", title=f"Bearing error on unseen takes{where}")
    axes.legend(fontsize="small", ncols=3, loc="upper center")


def _draw_antennas(gain_axes: Axes, phase_axes: Axes, array: Array, review: Review) -> None:
    assert array.pattern
    gains = array.pattern.gains(review.grid, review.frequency)
    relative = gains / gains.mean(axis=0)
    relative /= relative.mean(axis=1, keepdims=True)  # what all elements share says nothing of the angle
    gain_axes.plot(review.grid, 20 * np.log10(np.abs(gains) + 1e-3), label=list(map(str, range(array.elements))))
    gain_axes.set(ylabel="dB", title="Gain, against the mean of all")
    phase_axes.plot(review.grid, np.degrees(np.angle(relative)))
    phase_axes.set(ylabel="degrees", title="Phase, less wave and cable")
    if array.elements <= MOST_LABELS:
        gain_axes.legend(fontsize="small", ncols=5, title="element", title_fontsize="small", columnspacing=0.8)


def _frame(axes: Axes, review: Review) -> None:
    """The axis of angles, greyed where no take was."""
    low, high = review.grid[[0, -1]]
    axes.set(xlim=(low, high), xticks=np.linspace(low, high, 7), xlabel="degrees clockwise from forward")
    axes.grid(alpha=0.3)
    if review.sector:
        first, last = review.sector
        for turn in (-360, 0, 360):
            axes.axvspan(last + turn, last + turn + (first - last) % 360, color="0.5", alpha=0.15, linewidth=0)
