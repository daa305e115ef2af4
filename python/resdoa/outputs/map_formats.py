# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings as the KrakenSDR app and DF Aggregator read them, and as our own JSON.

Our angles run clockwise. So does the app's bearing field, but its spectrum and DF Aggregator's DOA run anticlockwise.
Both tools add the heading themselves. Both need a number in every field, so an unknown place is NaN, never 0, 0.
"""

from xml.etree import ElementTree

import msgspec
import numpy as np

from ..arrays.directions import wrap
from ..streams.reports import Report
from .live_bearings import Heard
from .report_formats import as_text, report_as_json

LOBE_DEPTH_DB, NARROWEST_LOBE_DEG = 30.0, 2.0
POWER_OVER_SNR = 50.0  # keeps the weakest detectable source over DF Aggregator's default gate of 10


def kraken_csv(name: str, heard: Heard, surrounds: bool) -> str:
    """The app's ``DOA_value.html``: a line of 377 fields for each bearing. Its parser knows no quoting."""
    report, lines = heard.report, []
    if _is_lost(report):
        return ""
    latitude, longitude, heading = _place(report)
    for angle, sigma, snr_db in zip(report.angles, report.sigmas, report.snr_db, strict=True):
        lobe = _lobe(angle, sigma)
        fields = [
            round(heard.time * 1000), round(angle) % 360, f"{_confidence(lobe, report.fit):.2f}", f"{snr_db:.1f}",
            round(report.rx_freq or 0), "UCA" if surrounds else "ULA", 0, as_text(name.replace(",", " ")), latitude,
            longitude, heading, heading, "GPS", *"RRRR", *(f"{level:.2f}" for level in lobe),
        ]  # fmt: skip
        lines.append(", ".join(map(str, fields)) + " \n")
    return "".join(lines)


def aggregator_xml(name: str, heard: Heard) -> bytes:
    """DF Aggregator's ``doa.xml``, for the first bearing. With none, its confidence is 0, which draws nothing."""
    report, angle, confidence, power = heard.report, 0.0, 0, 0.0
    if report.angles and not _is_lost(report):
        angle, power = report.angles[0], report.snr_db[0] + POWER_OVER_SNR
        confidence = int(100 * _confidence(_lobe(angle, report.sigmas[0]), report.fit))
    root = ElementTree.Element("DATA")

    def add(parent: ElementTree.Element, **values: object) -> None:
        for tag, value in values.items():
            ElementTree.SubElement(parent, tag).text = str(value)

    latitude, longitude, heading = _place(report)
    megahertz = round((report.rx_freq or 0) / 1e6, 4)
    add(root, STATION_ID=name, TIME=round(heard.time * 1000), GPS_TIME=0, FREQUENCY=megahertz)
    add(ElementTree.SubElement(root, "LOCATION"), LATITUDE=latitude, LONGITUDE=longitude, HEADING=heading, SPEED=0)
    overdrive = int(bool(report.overdrive))
    add(root, DOA=round(round(-angle, 2) % 360, 2), PWR=round(power, 1), CONF=confidence, ADC_OVERDRIVE=overdrive)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def bearings_json(name: str, heard: Heard) -> bytes:
    """The report, with the station, the time and each angle as a compass bearing."""
    report = report_as_json(heard.report)
    station = {"name": name} | {key: report.get(key) for key in ("latitude", "longitude", "heading")}
    bearings = [round(bearing, 3) % 360 for bearing in heard.bearings]
    return msgspec.json.encode({"station": station, "time": heard.time, "bearings": bearings, **report})


def _is_lost(report: Report) -> bool:
    """A line drawn from an old place, or along no known heading, would mislead."""
    return bool(report.stale_fix) or report.heading is None


def _place(report: Report) -> list[float | str]:
    values = (report.latitude, 7), (report.longitude, 7), (report.heading, 2)
    return ["NaN" if value is None else round(value, decimals) for value, decimals in values]


def _lobe(angle: float, sigma: float) -> np.ndarray:
    """The app maps whole spectra, so a bearing is drawn as one: dB over the floor at 0..359 degrees anticlockwise."""
    scores = wrap(np.arange(360) + angle) / max(sigma, NARROWEST_LOBE_DEG)
    levels = np.maximum(-10 * np.log10(np.e) * scores**2 / 2, -LOBE_DEPTH_DB)
    return levels - levels.min()


def _confidence(lobe: np.ndarray, fit: float) -> float:
    """Peak over mean in dB, as the KrakenSDR software gives it, times the fit."""
    powers = 10 ** (lobe / 10)
    return float(10 * np.log10(powers.max() / powers.mean()) * fit)
