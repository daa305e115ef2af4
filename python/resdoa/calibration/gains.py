# SPDX-License-Identifier: GPL-3.0-or-later
"""Channel gains, phases and delays from one reference signal.

One signal seen through channel gains g has R = p (g o a) (g o a)^H + noise, where a is all ones behind a splitter and
the array's response for a transmitter. So g is R's signature over a, scaled for g_0 = 1. A channel that is late by d
has g(f) = g(0) exp(-2j pi f d), at f Hz from the tuned frequency.
"""

from typing import NamedTuple

import numpy as np

from ..arrays.directions import wrap
from ..errors import CalibrationError
from .measuring import BANDS, Bands
from .signatures import signatures_of

DEAD_DB = 15.0  # under the median channel
LEAST_COHERENCE = 0.7  # share of a channel's power that the reference explains
MOST_DRIFT_DEG = 10.0
# A slope is carried to the band's edges, so the reference must span a sixth of it: this rms share of the sample rate.
LEAST_SPREAD = 0.048


class Measurement(NamedTuple):
    """Complex ``gains`` [L] relative to channel 0, and the evidence for them.

    Attributes:
        gains: Divide each channel by its gain to calibrate it.
        residual_deg: The largest phase difference between the first and the second half of the measurement.
        snr_db: Reference over everything else, on the worst channel.
    """

    gains: np.ndarray
    residual_deg: float
    snr_db: float


def measure_gains(halves: np.ndarray, levels: np.ndarray) -> Measurement:
    """Gains from the covariances [2, L, L] of two halves of a measurement.

    ``levels`` [L] are the sizes of the antennas' responses to the reference, which the covariances still hold.
    """
    covariance = halves.mean(axis=0)
    powers = covariance.diagonal().real
    allowed_for = powers / levels**2
    dead = np.flatnonzero(allowed_for <= np.median(allowed_for[powers > 0]) * 10 ** (-DEAD_DB / 10))
    if len(dead):
        raise CalibrationError(
            f"{_channels(dead)} dead, over {DEAD_DB:.0f} dB below the others: check the cable and gain"
        )
    signature = signatures_of(covariance)
    coherence = np.minimum(np.abs(signature) ** 2 / powers, 1 - 1e-9)
    incoherent = np.flatnonzero(coherence < LEAST_COHERENCE)
    if len(incoherent) > len(powers) / 2:
        raise CalibrationError("no single strong signal reaches the channels: turn the reference up, and others off")
    if len(incoherent):
        raise CalibrationError(f"{_channels(incoherent)} incoherent with the others: check the cable, clock and LO")
    first, second = signatures_of(halves)
    drift = np.abs(_centred_phases(first * second.conj()))
    if drift.max() > MOST_DRIFT_DEG:
        raise CalibrationError(
            f"channel {drift.argmax()} drifted {drift.max():.0f} degrees: check that it shares the LO"
        )
    gains = signature / levels
    return Measurement(gains / gains[0], float(drift.max()), float(10 * np.log10(np.min(coherence / (1 - coherence)))))


def measure_delays(bands: Bands, expected: np.ndarray, sample_rate: float, least_bands: float) -> np.ndarray | None:
    """Seconds [L] by which each channel is later than channel 0, or None if the reference is too narrow to tell.

    ``expected`` [B, L] is what perfect channels would show. The reference must fill ``least_bands``.
    """
    crosses = bands.halves.mean(axis=0)[:, :, 0] * (expected.conj() * expected[:, :1])
    turns, weights = bands.offsets / sample_rate, np.sum(np.abs(crosses[:, 1:]) ** 2, axis=1)
    if not weights.any():
        return None
    weights /= weights.sum()
    turns = turns - weights @ turns
    if weights @ turns**2 < LEAST_SPREAD**2 or 1 / np.sum(weights**2) < least_bands:
        return None
    # A few tones fit many delays equally well, so the shorter ones are favoured a little.
    lags = np.linspace(-BANDS / 2, BANDS / 2, 32 * BANDS + 1)[:, None]
    matches = np.abs(np.exp(2j * np.pi * lags * turns) @ crosses) * (1 - 0.01 * np.abs(lags))
    coarse = lags[matches.argmax(axis=0), 0]
    rest = crosses * np.exp(2j * np.pi * np.outer(turns, coarse))
    slopes = (weights * turns) @ np.angle(rest * rest.sum(axis=0).conj()) / (weights @ turns**2)
    return (coarse - slopes / (2 * np.pi)) / sample_rate


def _centred_phases(ratios: np.ndarray) -> np.ndarray:
    """Phases in degrees about their circular mean."""
    phases = np.angle(ratios)
    return wrap(np.degrees(phases - np.angle(np.exp(1j * phases).sum())))


def _channels(indices: np.ndarray) -> str:
    return f"channel {indices[0]} is" if len(indices) == 1 else f"channels {', '.join(map(str, indices))} are"
