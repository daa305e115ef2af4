# SPDX-License-Identifier: GPL-3.0-or-later
"""Where to start looking: the places that many sightings point at, under any mounting error."""

import numpy as np

from .error_model import MOUNTING_SIGMA, log_student
from .sightings import Sightings

CHART_STEP = 0.25
MOST_VOTERS, MOST_CROSSINGS, SHORTLIST = 250, 500, 200
BINS, CACHED_VALUES = 120, 16_000
VOTE_SIGMA, STRAY_LEVEL = np.radians(5.0), 0.05
SAME_SUPPORT = 0.75  # cosine between two starts' voters, over which they would end as one

_BIN_ANGLES = np.angle(np.exp(2j * np.pi * np.arange(BINS) / BINS))
_VOTES = np.log1p(np.exp(-0.5 * (_BIN_ANGLES / VOTE_SIGMA) ** 2) / STRAY_LEVEL).astype(np.float32)
_VOTES_BY_MOUNTING = _VOTES[(np.arange(BINS)[:, None] - np.arange(BINS)) % BINS]
_MOUNTING_ODDS = 2 * log_student(_BIN_ANGLES / MOUNTING_SIGMA)  # twice, as votes overrate crude agreement


def starts(sightings: Sightings, weights: np.ndarray, most: int) -> list[tuple[complex, np.ndarray]]:
    """Up to ``most`` unlike starts, best first: each a spot on the chart, and every station's mounting error."""
    ballot = _Ballot(sightings, weights)
    spots = np.r_[_grid(sightings.rim), sightings.to_chart(_crossings(ballot.points, ballot.bearings))]
    spots = spots[np.abs(spots) < sightings.rim]
    pieces = np.array_split(spots, 1 + spots.size * ballot.bearings.size // CACHED_VALUES)
    scores, mountings = map(np.concatenate, zip(*map(ballot.count, pieces), strict=True))
    best = np.argsort(-scores)[:SHORTLIST]
    supports = ballot.supports(spots[best], mountings[best])
    found: list[tuple[complex, np.ndarray]] = []
    left = np.ones(len(best), bool)
    while left.any() and len(found) < most:
        first = left.argmax()
        found.append((complex(spots[best[first]]), _BIN_ANGLES[mountings[best[first]]]))
        left &= supports @ supports[first] < SAME_SUPPORT
        left[first] = False
    return found


class _Ballot:
    """An even sample of the sightings, each of which votes for the spots along its lines."""

    def __init__(self, sightings: Sightings, weights: np.ndarray) -> None:
        worth = weights / (1 + (sightings.sigmas / (3 * VOTE_SIGMA)) ** 2) / (1 + sightings.weaker_db / 10)
        chances = np.minimum(worth * (MOST_VOTERS / worth.sum()), 1)
        voters = np.flatnonzero(np.diff(np.floor(np.cumsum(np.r_[0.5, chances]))))
        self._sightings, self.points, self.bearings = sightings, sightings.points[voters], sightings.bearings[voters]
        self._stations, self._roving = sightings.stations[voters], sightings.roving[voters]
        distinct = np.arange(self.bearings.shape[1]) < sightings.choices[voters, None]
        self._votes = (worth[voters] / chances[voters])[:, None] * distinct

    def count(self, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spot's score [G], and the bin of each station's best mounting error there.

        A mounting error shifts all of a station's misses alike, so one histogram of them serves for every such error.
        """
        bins = self._bins(spots)
        scores = np.einsum("gsc,sc->g", _VOTES[bins[:, ~self._roving]], self._votes[~self._roving])
        mountings = np.zeros((len(spots), self._sightings.stations.max() + 1), int)
        for station in np.unique(self._stations[self._roving]):
            own = self._stations == station
            cells = bins[:, own] + BINS * np.arange(len(spots))[:, None, None]
            votes = np.broadcast_to(self._votes[own], cells.shape)
            histograms = np.bincount(cells.ravel(), votes.ravel(), len(spots) * BINS).reshape(-1, BINS)
            by_mounting = histograms.astype(np.float32) @ _VOTES_BY_MOUNTING + _MOUNTING_ODDS
            mountings[:, station] = by_mounting.argmax(axis=1)
            scores += by_mounting.max(axis=1)
        return scores, mountings

    def supports(self, spots: np.ndarray, mountings: np.ndarray) -> np.ndarray:
        """For each spot, a unit vector of the votes that it gets."""
        votes = _VOTES[self._bins(spots) - mountings[:, self._stations, None]] * self._votes**0.5
        votes = votes.reshape(len(spots), -1)
        return votes / (np.linalg.norm(votes, axis=1, keepdims=True) + 1e-9)

    def _bins(self, spots: np.ndarray) -> np.ndarray:
        """[G, S, C] how far each line misses each spot."""
        steps = self._sightings.from_chart(spots).astype(np.complex64)[:, None] - self.points.astype(np.complex64)
        turns = (np.angle(steps)[..., None] - self.bearings.astype(np.float32)) / np.float32(2 * np.pi)
        turns += np.float32(0.5 / BINS)
        return ((turns - np.floor(turns)) * np.float32(BINS - 1e-3)).astype(np.intp)


def _grid(rim: float) -> np.ndarray:
    axis = np.arange(-rim, rim, CHART_STEP)
    return (axis[:, None] + 1j * axis).ravel()


def _crossings(points: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    """Where pairs of lines cross in front of both. They find what is too near a place for the grid to show."""
    rng = np.random.default_rng(0)
    origins, ways = np.repeat(points, bearings.shape[1]), np.exp(1j * bearings.ravel())
    first, second = np.triu_indices(len(ways), 1) if len(ways) < 60 else rng.integers(len(ways), size=(2, 3000))
    baselines, sines = origins[second] - origins[first], (ways[second] * ways[first].conj()).imag + 1e-9
    along_first, along_second = ((ways[other] * baselines.conj()).imag / sines for other in (second, first))
    ahead = (along_first > 0) & (along_second > 0)
    return (origins[first] + along_first * ways[first])[ahead][:MOST_CROSSINGS]
