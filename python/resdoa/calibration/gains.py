# SPDX-License-Identifier: GPL-3.0-or-later
"""Channel gains and phases from one reference signal.

One signal seen through channel gains g has R = p (g o a) (g o a)^H + noise, where a is all ones behind a splitter and
the steering vector for a transmitter. So g is R's main eigenvector over a, scaled for g_0 = 1.
"""

from typing import NamedTuple

import numpy as np

from ..arrays.directions import wrap
from ..errors import CalibrationError

DEAD_DB = 15.0  # under the median channel
LEAST_COHERENCE = 0.7  # share of a channel's power that the reference explains
WIRING_TOLERANCE_DEG = 20.0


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


def measure_gains(halves: np.ndarray, expected: np.ndarray) -> Measurement:
    """Gains from the covariances [2, L, L] of two halves of a measurement, whose ideal response is ``expected`` [L]."""
    covariance = halves.mean(axis=0)
    powers = covariance.diagonal().real
    if not np.isfinite(covariance).all() or not powers.any():
        raise CalibrationError("no usable samples arrived: check the source")
    dead = np.flatnonzero(powers <= np.median(powers[powers > 0]) * 10 ** (-DEAD_DB / 10))
    if len(dead):
        raise CalibrationError(
            f"{_channels(dead)} dead, over {DEAD_DB:.0f} dB below the others: check the cable and gain"
        )
    signature = _signature(covariance)
    coherence = np.minimum(np.abs(signature) ** 2 / powers, 1 - 1e-9)
    incoherent = np.flatnonzero(coherence < LEAST_COHERENCE)
    if len(incoherent) > len(powers) / 2:
        raise CalibrationError("no single strong signal reaches the channels: turn the reference up, and others off")
    if len(incoherent):
        raise CalibrationError(f"{_channels(incoherent)} incoherent with the others: check the cable, clock and LO")
    drift = _centred_phases(_signature(halves[0]) * _signature(halves[1]).conj())
    if np.abs(drift).max() > WIRING_TOLERANCE_DEG / 2:
        worst = np.abs(drift).argmax()
        raise CalibrationError(f"channel {worst} drifted {abs(drift[worst]):.0f} degrees: check that it shares the LO")
    gains = signature / expected
    return Measurement(
        gains / gains[0], float(np.abs(drift).max()), float(10 * np.log10(np.min(coherence / (1 - coherence))))
    )


def check_wiring(signatures: np.ndarray, expected: np.ndarray) -> float:
    """Compare measured ``signatures`` [2, L] at two known angles with the ``expected`` responses [2, L].

    Unknown gains cancel in the ratio between the angles, which leaves a phase that depends only on where each
    channel's antenna stands. Returns the largest phase error in degrees, or raises naming the wrong cables.
    """
    measured, wanted = signatures[1] / signatures[0], expected[1] / expected[0]
    elements = len(wanted)
    straight = np.arange(elements)
    wirings = {"": straight, "the cables are in reverse order": straight[::-1]}
    wirings["the cables run anticlockwise from antenna 0"] = -straight % elements
    for turn in range(1, elements):
        wirings[f"the cables are turned round, with channel 0 on antenna {turn}"] = (straight + turn) % elements
    for i, j in zip(*np.triu_indices(elements, 1), strict=True):
        wirings[f"the cables of channels {i} and {j} are swapped"] = np.where(
            straight == i, j, np.where(straight == j, i, straight)
        )
    errors = {fault: np.abs(_centred_phases(measured / wanted[order])).max() for fault, order in wirings.items()}
    fault = min(errors, key=lambda name: round(errors[name], 6))
    if errors[fault] > WIRING_TOLERANCE_DEG:
        raise CalibrationError(
            f"the two angles disagree by {errors['']:.0f} degrees of phase: check the angles, the array's "
            "size and the cables"
        )
    if fault and errors[""] > max(2 * errors[fault], WIRING_TOLERANCE_DEG / 2):
        raise CalibrationError(f"{fault}: rewire them and calibrate again")
    if (
        min(np.abs(_centred_phases(wanted / wanted[order])).max() for order in list(wirings.values())[1:])
        < WIRING_TOLERANCE_DEG / 2
    ):
        raise CalibrationError(
            "these two angles cannot tell every antenna from every other: choose another second angle"
        )
    return float(errors[""])


def _signature(covariance: np.ndarray) -> np.ndarray:
    """The v for which v v^H best matches R off its diagonal, which each channel's own noise cannot bias."""
    scale = np.sqrt(np.maximum(covariance.diagonal().real, 1e-300))
    reduced = covariance / np.outer(scale, scale)
    common = np.abs(reduced - np.eye(len(scale))).max(axis=1)
    for _ in range(20):
        np.fill_diagonal(reduced, np.minimum(common, 1))
        values, vectors = np.linalg.eigh(reduced)
        signature = vectors[:, -1] * np.sqrt(max(values[-1], 0))
        common = np.abs(signature) ** 2
    return signature * scale


def _centred_phases(ratios: np.ndarray) -> np.ndarray:
    """Phases in degrees about their circular mean."""
    phases = np.angle(ratios)
    return wrap(np.degrees(phases - np.angle(np.exp(1j * phases).sum())))


def _channels(indices: np.ndarray) -> str:
    return f"channel {indices[0]} is" if len(indices) == 1 else f"channels {', '.join(map(str, indices))} are"
