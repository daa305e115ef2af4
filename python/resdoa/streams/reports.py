# SPDX-License-Identifier: GPL-3.0-or-later
"""One window's result, as tags, messages, logs and the command line give it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..estimation.estimates import Estimates
from .tags import Time, WindowRun


class Report(NamedTuple):
    """Field names are the keys of a ``doa`` dictionary, which leaves out whatever is None.

    Attributes:
        angles: Degrees, strongest source first.
        sigmas: One standard error of each, in degrees.
        snr_db: SNR of each at one element.
        offset: The window's first sample, counted at the finder's input.
        valid: False if the window could not be used.
        fit: From 0, nothing like this array, to 1.
        rx_time: Time of the first sample.
        rx_freq: Frequency of the signal in Hz.
        calibrated: Whether the channels' phases were aligned for this frequency.
        overdrive: True if a receiver was clipping.
        truth: A simulation's true angles.
        ids: A tracker's identity for each angle.
    """

    angles: list[float]
    sigmas: list[float]
    snr_db: list[float]
    offset: int
    valid: bool
    fit: float
    rx_time: Time | None = None
    rx_freq: float | None = None
    calibrated: bool | None = None
    overdrive: bool | None = None
    truth: tuple[float, ...] | None = None
    ids: list[int] | None = None


def reports_of(estimates: Estimates, run: WindowRun) -> Iterator[Report]:
    """A report for each window of a run."""
    counts, starts = estimates.counts, run.times(len(estimates))
    times = map(Time, *(part.tolist() for part in starts)) if starts else [None] * len(counts)
    # Flat lists: thousands of small ones, all alive at once, would keep the garbage collector busy.
    found = np.isfinite(estimates.angles)
    angles, sigmas, snr_db = (
        values[found].tolist() for values in (estimates.angles, estimates.sigmas, estimates.snr_db)
    )
    offsets = range(run.offset, run.offset + len(counts) * run.step, run.step)
    shared, start = run.steady(), 0
    for end, offset, valid, fit, time in zip(
        counts.cumsum().tolist(),
        offsets,
        estimates.valid.tolist(),
        estimates.fit.tolist(),
        times,
        strict=True,
    ):
        yield Report(angles[start:end], sigmas[start:end], snr_db[start:end], offset, valid, fit, time, *shared)
        start = end
