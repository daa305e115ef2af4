# SPDX-License-Identifier: GPL-3.0-or-later
"""From a finished measurement to a calibration, and to the words that tell how it went."""

from datetime import datetime, timezone
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..errors import CalibrationError, ResdoaError
from .corrector import SPLITTER_COUNTS_TWICE, Corrector, antennas_name
from .files import Entry, save_calibration
from .gains import measure_delays, measure_gains
from .measuring import Measuring

# Over the air, two stations at two frequencies would pass for one with a delay, so the reference must be unbroken.
LEAST_BANDS_ON_AIR = 5.0


class Calibration(NamedTuple):
    """A new ``entry``, the SNR of its reference on the worst channel, and a ``summary`` in words."""

    entry: Entry
    snr_db: float
    summary: str


def reference_angle(reference: object) -> float | None:
    """The transmitter's angle in degrees, or None for a splitter."""
    if reference is None or (isinstance(reference, str) and reference == "splitter"):
        return None
    return checks.number('calibrate, unless it is "splitter",', reference, -360, 360)


def calibration_from(measuring: Measuring, corrector: Corrector, angle: float | None) -> Calibration:
    """What ``measuring`` heard from a splitter, or from a transmitter at ``angle`` degrees. It raises if unfit."""
    array, tags, bands = corrector.array, measuring.tags, measuring.bands()
    if angle is None and array.pattern and array.pattern.includes_receivers:
        raise CalibrationError(SPLITTER_COUNTS_TWICE)
    earlier = corrector.calibrations.find(tags.rx_freq)
    delays, about_delays = _delays(measuring, array, angle, earlier)
    expected = _expected(array, angle, tags.rx_freq, bands.offsets)
    late = 1 if delays is None else np.exp(-2j * np.pi * np.outer(bands.offsets, delays))
    measurement = measure_gains(bands.without(np.exp(1j * np.angle(expected)) * late), np.abs(expected).mean(axis=0))
    entry = Entry(
        frequency=tags.rx_freq,
        gain_db=_rounded(20 * np.log10(np.abs(measurement.gains))),
        phase_deg=_rounded(np.degrees(np.angle(measurement.gains))),
        delay_ns=None if delays is None else _rounded(1e9 * delays),
        reference="splitter" if angle is None else angle,
        antennas=None if angle is None else antennas_name(array),
        phase_epoch=tags.phase_epoch,
        residual_deg=round(measurement.residual_deg, 3),
        measured=datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
    )
    summary = f"calibrated at {measurement.snr_db:.0f} dB with a residual of {measurement.residual_deg:.2f} degrees"
    summary += f"; {about_delays}"
    if earlier and isinstance(earlier.reference, float) and angle not in (None, earlier.reference):
        summary += f"; it replaces the one from {earlier.reference:g} degrees, and a sweep would use both"
    return Calibration(entry, measurement.snr_db, summary)


def adopt(measuring: Measuring, corrector: Corrector, angle: float | None) -> dict[str, Any]:
    """Put a measurement in force and save it, and return the ``calibration`` message's content."""
    entry, snr_db, summary = calibration_from(measuring, corrector, angle)
    corrector.calibrations.add(entry)
    try:
        if corrector.path:
            save_calibration(corrector.path, entry)
    except (ResdoaError, OSError) as error:
        summary += f"; but not saved: {error}"
    lists = {"gain_db": entry.gain_db, "phase_deg": entry.phase_deg, "delay_ns": entry.delay_ns}
    outcome = {"ok": True, "message": summary, "residual_deg": entry.residual_deg, "snr_db": snr_db}
    outcome |= {name: np.array(values, np.float32) for name, values in lists.items() if values}
    outcome["gains"] = entry.gains(measuring.offset).astype(np.complex64)
    return outcome | ({"frequency": entry.frequency} if entry.frequency else {})


def entry_of(outcome: dict[str, Any]) -> Entry:
    """The calibration that an accepted ``outcome`` of :func:`adopt` tells of, for another block to use."""
    names = ("gain_db", "phase_deg", "delay_ns")
    lists = {name: np.asarray(outcome[name], float).tolist() for name in names if name in outcome}
    return Entry(frequency=outcome.get("frequency"), **lists)


def _delays(
    measuring: Measuring, array: Array, angle: float | None, earlier: Entry | None
) -> tuple[np.ndarray | None, str]:
    """The channels' delays in seconds, and where they came from. Cables and filters keep theirs when phases lapse."""
    tags, bands = measuring.tags, measuring.bands(whole=True)
    if tags.rx_rate:
        expected = _expected(array, angle, tags.rx_freq, bands.offsets)
        delays = measure_delays(bands, expected, tags.rx_rate, 0 if angle is None else LEAST_BANDS_ON_AIR)
        if delays is not None:
            return delays, f"the channels' delays span {1e9 * np.ptp(delays):.1f} ns"
    if earlier and earlier.delay_ns:
        return earlier.delays(), "the earlier delays are kept"
    return None, "no delays were measured, which takes a wide reference" + " and the sample rate" * (not tags.rx_rate)


def _expected(array: Array, angle: float | None, tuned: float | None, offsets: np.ndarray) -> np.ndarray:
    """What perfect channels would show at ``offsets`` [B] in Hz, as [B, L]."""
    if angle is None:
        return np.ones((len(offsets), array.elements))
    return np.array([array.steering(angle, tuned and tuned + offset) for offset in offsets.tolist()])


def _rounded(values: np.ndarray) -> list[float]:
    return (np.round(values, 4) + 0.0).tolist()
