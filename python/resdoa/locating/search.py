# SPDX-License-Identifier: GPL-3.0-or-later
"""Where to start looking: the places that many sightings point at, under any mounting error."""

import numpy as np

from .error_model import MOUNTING_SIGMA, log_student
from .sightings import Sightings

CHART_STEP = 0.25
MOST_VOTERS, MOST_CROSSINGS, SHORTLIST = 300, 600, 250
BINS = 120
VOTE_SIGMA, STRAY_LEVEL = np.radians(5.0), 0.05
SAME_SUPPORT = 0.75  # cosine between two starts' voters, over which they would end as one

_BIN_ANGLES = np.angle(np.exp(2j * np.pi * np.arange(BINS) / BINS))
_VOTES = np.log1p(np.exp(-0.5 * (_BIN_ANGLES / VOTE_SIGMA) ** 2) / STRAY_LEVEL).astype(np.float32)
_VOTES_BY_MOUNTING = _VOTES[(np.arange(BINS)[:, None] - np.arange(BINS)) % BINS]


def starts(sightings: Sightings, weights: np.ndarray, most: int) -> list[tuple[complex, np.ndarray]]:
    """Up to ``most`` unlike starts, best first: each a spot on the chart, and every station's mounting error."""
    rng = np.random.default_rng(0)
    worth = weights / (1 + (sightings.sigmas / (3 * VOTE_SIGMA)) ** 2) / (1 + sightings.weaker_db / 10)
    chances = np.minimum(worth * (MOST_VOTERS / worth.sum()), 1)
    voters = np.flatnonzero(np.diff(np.floor(np.cumsum(np.r_[0.5, chances]))))
    votes = (worth[voters] / chances[voters]).astype(np.float32)
    points, bearings = sightings.points[voters], sightings.bearings[voters]
    spots = np.r_[_grid(sightings.rim), sightings.to_chart(_crossings(rng, points, bearings))]
    spots = spots[np.abs(spots) < sightings.rim]
    steps = sightings.from_chart(spots).astype(np.complex64)[:, None] - points.astype(np.complex64)
    misses = np.angle(steps)[..., None] - bearings.astype(np.float32)
    bins = (misses * np.float32(BINS / (2 * np.pi)) + np.float32(2 * BINS + 0.5)).astype(np.int32) % BINS
    shared = votes[:, None] * (np.arange(bearings.shape[1]) < sightings.choices[voters, None])

    stations, roving = sightings.stations[voters], sightings.roving[voters]
    scores = np.einsum("gsc,sc->g", _VOTES[bins[:, ~roving]], shared[~roving])
    mountings = np.zeros((len(spots), sightings.stations.max() + 1), int)
    for station in np.unique(stations[roving]):
        own = stations == station
        cells = bins[:, own] + BINS * np.arange(len(spots))[:, None, None]
        counts = np.bincount(cells.ravel(), np.broadcast_to(shared[own], cells.shape).ravel(), len(spots) * BINS)
        by_mounting = counts.reshape(-1, BINS).astype(np.float32) @ _VOTES_BY_MOUNTING
        by_mounting += 2 * log_student(_BIN_ANGLES / MOUNTING_SIGMA)  # twice, as votes overrate crude agreement
        mountings[:, station] = by_mounting.argmax(axis=1)
        scores += by_mounting.max(axis=1)

    best = np.argsort(-scores)[:SHORTLIST]
    supports = (_VOTES[(bins[best] - mountings[best][:, stations, None]) % BINS] * shared**0.5).reshape(len(best), -1)
    supports /= np.linalg.norm(supports, axis=1, keepdims=True) + 1e-9
    found, left = [], np.ones(len(best), bool)
    while left.any() and len(found) < most:
        first = left.argmax()
        found.append((complex(spots[best[first]]), _BIN_ANGLES[mountings[best[first]]]))
        left &= supports @ supports[first] < SAME_SUPPORT
        left[first] = False
    return found


def _grid(rim: float) -> np.ndarray:
    axis = np.arange(-rim, rim, CHART_STEP)
    return (axis[:, None] + 1j * axis).ravel()


def _crossings(rng: np.random.Generator, points: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    """Where pairs of lines cross in front of both. They find what is too near a place for the grid to show."""
    origins, ways = np.repeat(points, bearings.shape[1]), np.exp(1j * bearings.ravel())
    first, second = np.triu_indices(len(ways), 1) if len(ways) < 60 else rng.integers(len(ways), size=(2, 3000))
    baselines, sines = origins[second] - origins[first], (ways[second] * ways[first].conj()).imag + 1e-9
    along_first, along_second = ((ways[other] * baselines.conj()).imag / sines for other in (second, first))
    ahead = (along_first > 0) & (along_second > 0)
    return (origins[first] + along_first * ways[first])[ahead][:MOST_CROSSINGS]
