# SPDX-License-Identifier: GPL-3.0-or-later
"""A tally's bearings as evidence: one sighting for each direction heard at each place, with what it is worth.

Errors come mostly from the surroundings, so a thousand windows at one place say little more than one, and places
close together share their errors in part.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from .geodesy import Plane
from .tally import BEARING_BINS, LEAST_SIGMA, Tally, group, sum_by

NARROWEST_PEAK, WIDEST_PEAK = 2.0, 12.0  # degrees rms over which a place's bearings are smoothed to find its peaks
STANDING_METRES = 6.0  # places this close differ only by the GPS's wander
SHADOW_METRES, SHADOW_SHARE = 50.0, 0.3  # how far errors are shared, and what share of their variance is
STRETCH = 2.5  # in shadows: the distance over which misses are checked for going together more than that
NEAR_CHANCE, NEAR_SPANS = 0.8, 2.0  # people take their bearings round where they think it is
LEAST_ROVING_PLACES = 6.0  # independent places that it takes to learn a station's mounting error
LEAST_SPAN_METRES, LEAST_REACH_METRES = 20.0, 100e3


@dataclass(frozen=True)
class Sightings:
    """S sightings on a plane, each with C bearings that it could be. Angles are radians, from the plane's north.

    Attributes:
        plane: The map that ``points`` are on.
        points: [S] metres north + 1j * metres east.
        bearings: [S, C], where a sighting with fewer repeats its first.
        choices: [S] how many of those differ.
        headings: [S] as a unit phasor, or 0 for a bearing taken by hand.
        sigmas: [S] standard errors.
        stated: [S] whether a sigma was given, rather than assumed.
        snr_db: [S], or NaN.
        weaker_db: [S] under the strongest source of its windows.
        fit: [S] from 0 to 1.
        turns: [S] how sharply the array was turning, and ``swings`` which way, in a second.
        shares: [S] its windows over those of the commonest sighting at its place.
        weights: [S] what it counts for, up to 1.
        stations: [S] its station.
        places: [S] its place.
        roving: [S] whether its station has been to enough places to show its own mounting error.
        rhythms: [S, SLOTS] when it was heard, against all that its place heard; a unit vector at most.
        nearness: [P, P] how far the errors at two places are alike.
        stretches: [P, P] how far two places are on one longer stretch of the way.
    """

    plane: Plane
    points: np.ndarray
    bearings: np.ndarray
    choices: np.ndarray
    headings: np.ndarray
    sigmas: np.ndarray
    stated: np.ndarray
    snr_db: np.ndarray
    weaker_db: np.ndarray
    fit: np.ndarray
    turns: np.ndarray
    swings: np.ndarray
    shares: np.ndarray
    weights: np.ndarray
    stations: np.ndarray
    places: np.ndarray
    roving: np.ndarray
    rhythms: np.ndarray
    nearness: np.ndarray
    stretches: np.ndarray

    @cached_property
    def driving(self) -> np.ndarray:
        """[S] which are a roving array's."""
        return self.roving & (self.headings != 0)

    @cached_property
    def middle(self) -> complex:
        return complex(np.average(self.points, weights=self.weights))

    @cached_property
    def span(self) -> float:
        """The rms distance of the places from their middle, in metres."""
        spread = np.average(np.abs(self.points - self.middle) ** 2, weights=self.weights) ** 0.5
        return max(float(spread), LEAST_SPAN_METRES)

    @cached_property
    def rim(self) -> float:
        """How far from the middle a transmitter may be, on the chart."""
        return float(np.arcsinh(max(LEAST_REACH_METRES / self.span, 20)))

    def to_chart(self, points: np.ndarray) -> np.ndarray:
        """The chart shrinks range beyond the ``span`` logarithmically, as bearings tell less and less about it."""
        steps = (points - self.middle) / self.span
        return np.arcsinh(np.abs(steps)) * np.exp(1j * np.angle(steps))

    def from_chart(self, spots: np.ndarray) -> np.ndarray:
        return self.middle + self.span * np.sinh(np.abs(spots)) * np.exp(1j * np.angle(spots))

    def log_prior(self, spots: np.ndarray) -> np.ndarray:
        """Its density on the chart: either within a few spans, or as likely in any decade of range out to the rim."""
        radii = np.maximum(np.abs(spots), 1e-6)
        near = np.sinh(2 * radii) / NEAR_SPANS**2 / (1 + (np.sinh(radii) / NEAR_SPANS) ** 2) ** 2
        anywhere = np.tanh(radii) / np.log(np.cosh(self.rim))
        share = NEAR_CHANCE * (1 - LEAST_SPAN_METRES / self.span)  # one who has not moved has not shown the scale
        density = (share * near + (1 - share) * anywhere) / (2 * np.pi * radii)
        return np.where(radii <= self.rim * 1.0001, np.log(density), -np.inf)

    def __len__(self) -> int:
        return len(self.points)


def sightings_of(tally: Tally) -> Sightings:
    assert tally.origin, "the tally is empty"
    place_keys, row_places = group(tally.keys[:4])
    peaks, background = _peaks(tally, row_places, place_keys.shape[1])
    (places, _), members = group(np.array([row_places, peaks]))
    sums = {name: sum_by(members, values, len(places)) for name, values in tally.sums.items()}
    counts, means = sums["count"], {name: values / sums["weight"] for name, values in sums.items()}
    latitudes, longitudes = tally.origin[0] + means["latitude"], tally.origin[1] + means["longitude"]
    plane = Plane(latitudes, longitudes)
    points = plane.points(latitudes, longitudes)

    phasors = np.array([means["bearing"], *(means[name] for name in means if name.startswith("alternative"))]).T
    known = np.abs(phasors) > 0.5
    phasors = np.where(known, phasors, phasors[:, :1])[:, known.any(axis=0)]
    bearings = plane.bearings(latitudes[:, None], longitudes[:, None], np.angle(phasors, deg=True))

    # Averaging removes the part of the error that shows as scatter, and no more.
    scatter = -2 * np.log(np.clip(np.abs(means["bearing"]), 0.01, 1))
    variances = np.maximum(np.radians(1) ** 2 * means["count"] - scatter, np.radians(LEAST_SIGMA) ** 2)
    commonest = np.zeros(place_keys.shape[1])
    np.maximum.at(commonest, places, counts)
    strays = sum_by(members, background[row_places], len(places))
    persistence = np.clip((counts - strays) / np.sqrt(commonest[places]), 0.01, 1)

    place_points = sum_by(places, points * counts, len(commonest)) / np.bincount(places, counts)
    nearness, stretches = _nearness(place_points, place_keys[0])
    independence = 1 / nearness.sum(axis=1)
    stations = np.unique(place_keys[0], return_inverse=True)[1]
    roving = np.bincount(stations, independence)[stations] >= LEAST_ROVING_PLACES
    has_snr = means["has_snr"] > 0.5
    return Sightings(
        plane=plane,
        points=points,
        bearings=np.radians(bearings),
        choices=np.maximum(known.sum(axis=1), 1),
        headings=np.where(np.abs(means["heading"]) > 0.5, np.exp(1j * np.angle(means["heading"])), 0),
        sigmas=np.sqrt(variances + scatter / counts),
        stated=means["stated"] > 0.5,
        snr_db=np.where(has_snr, means["snr_db"] / np.maximum(means["has_snr"], 0.5), np.nan),
        weaker_db=means["weaker_db"],
        fit=means["fit"],
        turns=np.radians(means["turn"]),
        swings=np.radians(means["swing"]),
        shares=counts / commonest[places],
        weights=persistence * independence[places],
        stations=stations[places],
        places=places,
        roving=roving[places],
        rhythms=_rhythms(sum_by(members, tally.activity, len(places)), stations[places]),
        nearness=nearness,
        stretches=stretches,
    )


def _peaks(tally: Tally, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the peak that it lies under among its place's bearings; for each place, the strays in a bin."""
    bins, counts = tally.keys[4], tally.sums["count"]
    histograms = np.zeros((count, BEARING_BINS))
    histograms[places, bins] = counts
    sigmas = np.sqrt(np.bincount(places, counts) / np.bincount(places, tally.sums["weight"]))
    widths = np.radians(np.clip(sigmas, NARROWEST_PEAK, WIDEST_PEAK))
    blur = np.exp(-0.5 * np.outer(widths, np.arange(BEARING_BINS // 2 + 1)) ** 2)
    smooth = np.fft.irfft(np.fft.rfft(histograms) * blur)
    valleys = (smooth < np.roll(smooth, 1, axis=1)) & (smooth <= np.roll(smooth, -1, axis=1))
    peaks = np.cumsum(valleys, axis=1) % np.maximum(valleys.sum(axis=1, keepdims=True), 1)
    return peaks[places, bins], np.median(smooth, axis=1)


def _nearness(points: np.ndarray, stations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ``nearness`` and ``stretches`` of places."""
    coordinates = np.c_[points.real, points.imag]
    distances = cdist(coordinates, coordinates).astype(np.float32)

    def within(metres: float) -> np.ndarray:
        return np.exp(-0.5 * np.minimum(distances / metres, 10) ** 2)

    # On a small plot the transmitter is near too, and so are the things that cause the errors.
    shadow = float(np.clip(np.median(distances[::7]) / 10, STANDING_METRES, SHADOW_METRES))
    same_spot = within(STANDING_METRES) * (stations == stations[:, None])
    same_shadow = np.exp(-np.minimum(distances / shadow, 50))
    return (1 - SHADOW_SHARE) * same_spot + SHADOW_SHARE * same_shadow, within(STRETCH * shadow)


def _rhythms(activity: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """A transmitter that is always on has no rhythm, and neither has the echo of the only one."""
    totals = sum_by(stations, activity, stations.max() + 1)[stations]
    counts = activity.sum(axis=1, keepdims=True)
    departures = activity - totals * counts / np.maximum(totals.sum(axis=1, keepdims=True), 1)
    return departures / np.sqrt(np.sum(departures**2, axis=1, keepdims=True) + 0.05 * counts + 2)
