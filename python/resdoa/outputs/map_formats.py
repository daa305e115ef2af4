# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings as the KrakenSDR app and DF Aggregator read them, and as our own JSON.

Our angles run clockwise. So does the app's bearing field, but its spectrum and DF Aggregator's DOA run anticlockwise.
Both tools add the heading themselves.
"""

import json
from dataclasses import asdict, dataclass
from xml.etree import ElementTree

import numpy as np

from .. import checks
from ..arrays.directions import wrap
from ..errors import ParameterError
from ..streams.reports import Report
from .report_formats import as_text, report_as_json

LOBE_DEPTH_DB, NARROWEST_LOBE_DEG = 30.0, 2.0
POWER_OVER_SNR = 50.0  # keeps the weakest detectable source over DF Aggregator's default gate of 10


@dataclass(frozen=True)
class Station:
    """Where the array stands, in degrees, and the compass ``heading`` of its forward direction."""

    name: str = "resdoa"
    latitude: float = 0.0
    longitude: float = 0.0
    heading: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not self.name.isprintable():
            raise ParameterError(f"the station's name must be one line of printable text, not {self.name!r}")
        object.__setattr__(self, "latitude", checks.number("latitude", self.latitude, -90, 90))
        object.__setattr__(self, "longitude", checks.number("longitude", self.longitude, -180, 180))
        object.__setattr__(self, "heading", checks.number("heading", self.heading) % 360)


def kraken_csv(station: Station, tracks: Report, unix_time: float, surrounds: bool) -> str:
    """The app's ``DOA_value.html``: a line of 377 fields for each bearing. Its parser knows no quoting."""
    text, name = "", as_text(station.name.replace(",", " "))
    for angle, sigma, snr_db in zip(tracks.angles, tracks.sigmas, tracks.snr_db, strict=True):
        lobe = _lobe(angle, sigma)
        fields = [
            round(unix_time * 1000), round(angle) % 360, f"{_confidence(lobe, tracks.fit):.2f}", f"{snr_db:.1f}",
            round(tracks.rx_freq or 0), "UCA" if surrounds else "ULA", 0, name, station.latitude, station.longitude,
            station.heading, station.heading, "GPS", *"RRRR", *(f"{level:.2f}" for level in lobe),
        ]  # fmt: skip
        text += ", ".join(map(str, fields)) + " \n"
    return text


def aggregator_xml(station: Station, tracks: Report, unix_time: float) -> bytes:
    """DF Aggregator's ``doa.xml``, for the strongest bearing. With none, its confidence is 0, which draws nothing."""
    angle, confidence, power = 0.0, 0, 0.0
    if tracks.angles:
        angle, power = tracks.angles[0], tracks.snr_db[0] + POWER_OVER_SNR
        confidence = int(100 * _confidence(_lobe(angle, tracks.sigmas[0]), tracks.fit))
    root = ElementTree.Element("DATA")

    def add(parent: ElementTree.Element, **values: object) -> None:
        for tag, value in values.items():
            ElementTree.SubElement(parent, tag).text = str(value)

    add(
        root,
        STATION_ID=station.name,
        TIME=round(unix_time * 1000),
        GPS_TIME=0,
        FREQUENCY=round((tracks.rx_freq or 0) / 1e6, 4),
    )
    add(
        ElementTree.SubElement(root, "LOCATION"),
        LATITUDE=station.latitude,
        LONGITUDE=station.longitude,
        HEADING=station.heading,
        SPEED=0,
    )
    add(
        root,
        DOA=round(round(-angle, 2) % 360, 2),
        PWR=round(power, 1),
        CONF=confidence,
        ADC_OVERDRIVE=int(bool(tracks.overdrive)),
    )
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def bearings_json(station: Station, tracks: Report, unix_time: float) -> str:
    """The tracks' report, with the station, the time and each angle as a compass bearing."""
    bearings = [round(station.heading + angle, 3) % 360 for angle in tracks.angles]
    return json.dumps({"station": asdict(station), "time": unix_time, "bearings": bearings, **report_as_json(tracks)})


def _lobe(angle: float, sigma: float) -> np.ndarray:
    """The app maps whole spectra, so a bearing is drawn as one: dB over the floor at 0..359 degrees anticlockwise."""
    scores = wrap(np.arange(360) + angle) / max(sigma, NARROWEST_LOBE_DEG)
    levels = np.maximum(-10 * np.log10(np.e) * scores**2 / 2, -LOBE_DEPTH_DB)
    return levels - levels.min()


def _confidence(lobe: np.ndarray, fit: float) -> float:
    """Peak over mean in dB, as the KrakenSDR software gives it, times the fit."""
    powers = 10 ** (lobe / 10)
    return float(10 * np.log10(powers.max() / powers.mean()) * fit)
