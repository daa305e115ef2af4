# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's bearings as reports, for the tracker, the logs and the maps."""

from collections.abc import Sequence

import numpy as np

from ..streams.reports import Report, Reports
from ..streams.tags import Time
from .records import Transmission


def bearing_reports(bearings: Sequence[Transmission]) -> Reports:
    """A report for each, with one angle, and its emitter in ``ids``."""
    return Reports.of(_report(bearing) for bearing in bearings)


def _report(bearing: Transmission) -> Report:
    def listed(value: float | None) -> list[float] | None:
        return None if value is None else [value]

    return Report(
        angles=[bearing.angle],
        sigmas=[bearing.sigma],
        snr_db=[bearing.snr_db],
        offset=bearing.offset,
        valid=True,
        fit=bearing.fit,
        rx_time=None if bearing.time is None else Time(int(np.floor(bearing.time)), bearing.time % 1),
        rx_freq=bearing.frequency,
        calibrated=bearing.calibrated,
        overdrive=bearing.overdrive or None,
        ids=[bearing.emitter],
        elevations=listed(bearing.elevation),
        elevation_sigmas=listed(bearing.elevation_sigma),
        aliases=None if bearing.alias is None else [[bearing.alias]],
        duration=bearing.duration,
        bandwidth=bearing.bandwidth,
        latitude=bearing.latitude,
        longitude=bearing.longitude,
        heading=bearing.heading,
        stale_fix=bearing.stale_fix,
        mirror_axis=bearing.mirror_axis,
        dwell=True,
    )
