# SPDX-License-Identifier: GPL-3.0-or-later
"""One window's result, as tags, messages, logs and the command line give it."""

from collections.abc import Iterator
from typing import NamedTuple

from .estimates import Estimates
from .streams import Time, WindowRun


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
    marks, counts = run.marks, estimates.counts
    most = counts.max(initial=0)
    rows = (values[:, :most].tolist() for values in (estimates.angles, estimates.sigmas, estimates.snr_db))
    offsets = range(run.offset, run.offset + len(counts) * run.step, run.step)
    frequency, calibrated, overdrive, truth = run.frequency, marks.calibrated, marks.overdrive or None, marks.truth
    for count, angles, sigmas, snr_db, offset, valid, fit, time in zip(
        counts.tolist(),
        *rows,
        offsets,
        estimates.valid.tolist(),
        estimates.fit.tolist(),
        run.times(len(counts)),
        strict=True,
    ):
        yield Report(
            angles[:count],
            sigmas[:count],
            snr_db[:count],
            offset,
            valid,
            fit,
            time,
            frequency,
            calibrated,
            overdrive,
            truth,
        )
