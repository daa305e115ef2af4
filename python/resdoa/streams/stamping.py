# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives reports the array's position and heading."""

import time
from typing import Any, Protocol

import numpy as np

from .reports import Reports


class KnowsPositions(Protocol):
    def at(self, times: np.ndarray) -> Any:
        """The latitudes, longitudes, headings and stale flags at ``times`` in seconds, each [N]."""


def stamp(reports: Reports, positions: KnowsPositions, sample_rate: float | None = None) -> Reports:
    """``reports`` with the position at the middle of each. One that has no time is taken to be of this moment."""
    middles = reports.times(sample_rate) + np.nan_to_num(reports["duration"]) / 2
    latitude, longitude, heading, stale = positions.at(np.nan_to_num(middles, nan=time.time()))
    return reports.with_fields(latitude=latitude, longitude=longitude, heading=heading, stale_fix=stale)
