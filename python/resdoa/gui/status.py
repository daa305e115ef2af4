# SPDX-License-Identifier: GPL-3.0-or-later
"""The status line."""

from ..streams.reports import Report
from . import style

POOR_FIT = 0.6


def faults_of(report: Report) -> list[str]:
    """What a user should put right before trusting ``report``."""
    bad = report.bad_channels or ()
    faults = {
        "invalid samples": not report.valid,
        f"channel{'s' * (len(bad) > 1)} {', '.join(map(str, bad))} dead or incoherent": bool(bad),
        "uncalibrated": report.calibrated is False,
        "overdrive": bool(report.overdrive),
        "poor fit: multipath, cables or calibration": report.valid and report.fit < POOR_FIT,
    }
    return [name for name, is_present in faults.items() if is_present]


def status_of(latest: Report, sources: int, faults: list[str]) -> tuple[list[str], str]:
    """The line's parts and its colour."""
    parts = [f"{sources} source{'s' * (sources > 1)}" if sources else "no signal", *faults]
    if latest.angles:
        parts.append(f"fit {latest.fit:.2f}")
    if latest.rx_freq:
        width = f", {style.width_text(latest.bandwidth)} wide" if latest.bandwidth else ""
        parts.append(style.frequency_text(latest.rx_freq) + width)
    if latest.truth:
        parts.append("true angles in green")
    return parts, style.WARNING if faults else style.GOOD if sources else style.IDLE
