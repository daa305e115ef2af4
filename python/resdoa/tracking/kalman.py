# SPDX-License-Identifier: GPL-3.0-or-later
"""One angle over time: a Kalman filter on (angle, rate) with white-noise acceleration, in degrees and seconds."""

from typing import Any

import numpy as np

from ..kernels.compiling import helper

FIRST_RATE_SIGMA = 20.0  # degrees per second

# The last two are running means of the variance that detections claim, and of the one that they show.
FILTER = np.dtype(
    [(name, "f8") for name in ("angle", "rate", "variance", "covariance", "rate_variance", "claimed", "observed")]
)


@helper
def turn(degrees: float) -> float:
    """Fold into -180..180."""
    return degrees - 360 * np.floor(degrees * (1 / 360) + 0.5)


@helper
def begin(state: Any, angle: float, sigma: float) -> None:
    state.angle, state.variance, state.claimed = angle, sigma * sigma, sigma * sigma
    state.rate = state.covariance = state.observed = 0.0
    state.rate_variance = FIRST_RATE_SIGMA * FIRST_RATE_SIGMA


@helper
def predict(state: Any, step: float, agility: float) -> None:
    """Move ``step`` seconds on. ``agility`` is how far the rate wanders in one second, in degrees per second."""
    noise = agility * agility * step
    state.angle = turn(state.angle + state.rate * step)
    state.variance += step * (2 * state.covariance + step * (state.rate_variance + noise * (1 / 3)))
    state.covariance += step * (state.rate_variance + noise * 0.5)
    state.rate_variance += noise


@helper
def update(state: Any, angle: float, sigma: float, weight: float) -> None:
    """Take a detection, which has ``weight`` in the running means."""
    surprise, total = turn(angle - state.angle), state.variance + sigma * sigma
    gain, rate_gain = state.variance / total, state.covariance / total
    state.angle = turn(state.angle + gain * surprise)
    state.rate += rate_gain * surprise
    state.rate_variance -= rate_gain * state.covariance
    state.variance *= 1 - gain
    state.covariance *= 1 - gain
    state.claimed += weight * (sigma * sigma - state.claimed)
    state.observed += weight * ((1 - gain) * surprise * surprise - state.observed)


def standard_errors(states: np.ndarray) -> np.ndarray:
    """What the detections' error bars claim beyond their scatter is bias, which smoothing keeps."""
    return np.sqrt(states["variance"] + np.maximum(states["claimed"] - states["observed"], 0))
