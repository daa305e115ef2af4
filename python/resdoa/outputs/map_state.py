# SPDX-License-Identifier: GPL-3.0-or-later
"""What the map page draws, as plain values."""

import base64
import io
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import colormaps
from matplotlib.image import imsave
from scipy.special import softmax

from ..arrays.directions import wrap
from ..locating.fixes import Fix
from ..locating.hunt import Hunt, channel_reach
from ..locating.posterior import Posterior
from .live_bearings import Heard

MOST_LINES, MOST_SHADED_FIXES, PIXELS = 80, 3, 44
_SHADINGS: WeakKeyDictionary[Posterior, dict[str, Any]] = WeakKeyDictionary()


def map_state(hunt: Hunt, frequency: float | None = None, heard: Sequence[Heard] = ()) -> dict[str, Any]:
    """The hunt on the channel at ``frequency``, or on the busiest; and what is ``heard`` now, at a live station."""
    counts = {locator.frequency: locator.count for locator in hunt.locators}
    levels = {each.report.rx_freq: each.report.snr_db[0] for each in heard if each.report.angles}
    locator = hunt.channel(frequency)
    shown = locator.frequency if locator else frequency or next(iter(levels), None)
    fixes = locator.fixes() if locator else []

    def is_near(first: float | None, second: float | None) -> bool:
        return bool(abs((first or 0) - (second or 0)) <= channel_reach(0))

    counts |= {other: 0 for other in levels if not any(is_near(other, known) for known in counts)}
    channels = [
        {"frequency": known, "bearings": count, "snr_db": next((levels[f] for f in levels if is_near(f, known)), None)}
        for known, count in sorted(counts.items(), key=lambda item: item[0] or 0)
    ]
    return {
        "frequency": shown,
        "channels": channels,
        "stations": [{"name": t.name, "trail": t.points.round(6).tolist(), "heading": t.heading} for t in hunt.trails],
        "fixes": [fix.as_json() for fix in fixes],
        "lines": _lines(fixes),
        "shadings": [_shading(fix.posterior) for fix in fixes[:MOST_SHADED_FIXES] if fix.has_range],
        "wedges": [_wedge(fix.posterior) for fix in fixes if not fix.has_range],
        "now": _now(heard[0], [each for each in heard if is_near(each.report.rx_freq, shown)]) if heard else None,
    }


def _now(any_heard: Heard, on_channel: Sequence[Heard]) -> dict[str, Any]:
    report = (on_channel[0] if on_channel else any_heard).report
    names = ("latitude", "longitude", "heading", "stale_fix", "calibrated", "overdrive", "mirror_axis")
    sources = ("angles", "sigmas", "snr_db", "ids")
    return {name: getattr(report, name) if on_channel or name in names else [] for name in names + sources}


def _lines(fixes: Sequence[Fix]) -> list[list[float]]:
    """Some sightings from all along the way: latitude, longitude, those of the far end, and whether it is a fix's."""
    if not fixes:
        return []
    hypotheses = [fix.posterior.best for fix in fixes]
    sightings = hypotheses[0].problem.sightings
    direct = np.array([hypothesis.direct for hypothesis in hypotheses])
    worth = np.cumsum(sightings.weights / (1 + sightings.weaker_db / 6))
    rows = np.unique(np.searchsorted(worth, worth[-1] * (np.arange(MOST_LINES) + 0.5) / MOST_LINES))
    rows = rows if len(sightings) > MOST_LINES else np.arange(len(sightings))
    owners, points = direct.argmax(axis=0)[rows], sightings.points[rows]
    steps = np.array([fix.posterior.point for fix in fixes])[owners] - points
    mountings = np.array([hypothesis.mountings for hypothesis in hypotheses])[owners, sightings.stations[rows]]
    bearings = sightings.bearings[rows] + mountings[:, None]
    nearest = np.abs(wrap(bearings - np.angle(steps)[:, None], 2 * np.pi)).argmin(axis=1)
    explained = direct.max(axis=0)[rows] > 0.5
    ends = points + np.where(explained, 1.25, 0.4) * np.abs(steps) * np.exp(1j * bearings[range(len(rows)), nearest])
    return np.c_[(*sightings.plane.degrees(points), *sightings.plane.degrees(ends), explained)].round(6).tolist()


def _shading(posterior: Posterior) -> dict[str, Any]:
    """The probability as a picture. A pixel's colour is the chance that the transmitter is somewhere less likely."""
    if posterior not in _SHADINGS:
        plane = posterior.best.problem.sightings.plane
        latitudes, longitudes = plane.degrees(np.r_[posterior.points, posterior.point])
        longitudes = longitudes[-1] + wrap(longitudes - longitudes[-1])
        (south, north), (west, east) = (_extent(posterior, values[:-1]) for values in (latitudes, longitudes))
        centres = (np.arange(PIXELS) + 0.5) / PIXELS
        grid = plane.points((north - (north - south) * centres)[:, None], west + (east - west) * centres)
        chances = softmax(np.nan_to_num(posterior.log_density(grid.ravel()), nan=-1e30, neginf=-1e30))
        order, levels = np.argsort(chances), np.empty(len(chances))
        levels[order] = np.cumsum(chances[order])
        colours = colormaps["YlOrRd"](0.15 + 0.8 * levels)
        colours[:, 3] = 0.75 * np.clip(levels / 0.12, 0, 1)
        png = io.BytesIO()
        imsave(png, colours.reshape(PIXELS, PIXELS, 4), format="png")
        image = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        _SHADINGS[posterior] = {"bounds": [[south, west], [north, east]], "image": image}
    return _SHADINGS[posterior]


def _wedge(posterior: Posterior) -> list[list[float]]:
    """The outline of the directions that hold a transmitter 95 times in 100, for one that has no range yet."""
    sightings = posterior.best.problem.sightings
    steps, middle_way = posterior.points - sightings.middle, np.angle(posterior.point - sightings.middle)
    departures = wrap(np.angle(steps) - middle_way, 2 * np.pi)
    ways = middle_way + np.linspace(posterior.quantile(departures, 0.025), posterior.quantile(departures, 0.975), 16)
    outline = sightings.middle + np.r_[0, posterior.quantile(np.abs(steps), 0.95) * np.exp(1j * ways)]
    return np.c_[sightings.plane.degrees(outline)].round(6).tolist()


def _extent(posterior: Posterior, values: np.ndarray) -> tuple[float, float]:
    low, high = posterior.quantile(values, 0.01), posterior.quantile(values, 0.99)
    margin = 0.25 * (high - low) + 1e-6
    return low - margin, high + margin
