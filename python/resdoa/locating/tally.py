# SPDX-License-Identifier: GPL-3.0-or-later
"""Any number of bearings, summed by place and direction into a table of bounded size.

A row of the table holds the sums for one station, map cell, sector of heading and bin of bearing. Whenever there are
too many, the cells double in size. Means survive that: to first order, the mean bearing holds at the mean place.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csc_array

from ..arrays.directions import wrap
from .bearings import MOST_ALTERNATIVES
from .geodesy import METRES_PER_DEGREE

FINEST_CELL_METRES = 4.0  # a GPS is no better
MOST_PLACES, MOST_ROWS = 1200, 40_000
HEADING_SECTORS, BEARING_BINS = 12, 240
SLOTS = 61  # when a bearing was heard is kept by its second, modulo this prime
LEAST_SIGMA, UNSTATED_SIGMA = 1.0, 7.0  # degrees; the second is usual for a hand-held Yagi

# The sums. Those from "latitude" on are weighted by "weight", the inverse of a bearing's variance.
SUMS = ("count", "weight", "latitude", "longitude", "bearing", "heading", "stated", "snr_db", "has_snr", "weaker_db",
        "fit", "turn", "swing", *(f"alternative {index}" for index in range(MOST_ALTERNATIVES)))  # fmt: skip


@dataclass(frozen=True)
class Tally:
    """Sums over the bearings in each of R rows. A sum of directions is a sum of unit phasors.

    Attributes:
        origin: The latitude and longitude from which places are counted.
        doublings: How often the cells have doubled in size.
        keys: [5, R] the station, the cell northward and eastward, the heading's sector and the bearing's bin.
        sums: [R] for each name in ``SUMS``.
        activity: [R, SLOTS] how often each was heard in each slot of time.
    """

    origin: tuple[float, float] | None = None
    doublings: int = 0
    keys: np.ndarray = field(default_factory=lambda: np.zeros((5, 0), np.int64))
    sums: dict[str, np.ndarray] = field(default_factory=lambda: dict.fromkeys(SUMS, np.zeros(0)))
    activity: np.ndarray = field(default_factory=lambda: np.zeros((0, SLOTS), np.float32))

    def plus(self, bearings: np.ndarray) -> "Tally":
        """This tally with more ``BEARING`` rows in it."""
        if not len(bearings):
            return self
        origin = self.origin or (float(bearings["latitude"][0]), float(bearings["longitude"][0]))
        north, east = bearings["latitude"] - origin[0], wrap(bearings["longitude"] - origin[1])
        cells_per_degree = METRES_PER_DEGREE / FINEST_CELL_METRES
        keys = [
            bearings["station"],
            np.rint(north * cells_per_degree) // 2**self.doublings,
            np.rint(east * cells_per_degree * np.cos(np.radians(origin[0]))) // 2**self.doublings,
            np.rint(np.nan_to_num(bearings["heading"]) * (HEADING_SECTORS / 360)) % HEADING_SECTORS,
            np.rint(bearings["bearing"] * (BEARING_BINS / 360)) % BEARING_BINS,
        ]
        doublings, merged, rows = _coarsen(np.c_[self.keys, np.array(keys, np.int64)])
        old, new, count = rows[: len(self.activity)], rows[len(self.activity) :], merged.shape[1]
        sums = {name: sum_by(old, values, count) for name, values in self.sums.items()}
        for name, values in _terms(bearings, north, east).items():
            sums[name] = sums[name] + sum_by(new, values, count)
        timed = np.isfinite(bearings["time"])
        slots = new[timed] * SLOTS + (bearings["time"][timed] % SLOTS).astype(int)
        activity = np.bincount(slots, minlength=count * SLOTS).reshape(count, SLOTS).astype(np.float32)
        activity += sum_by(old, self.activity, count)
        return Tally(origin, self.doublings + doublings, merged, sums, activity)


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sums of ``values`` [N, ...] in each of ``count`` ``groups`` [N]."""
    if values.ndim > 1:
        members = csc_array(
            (np.ones(len(groups), values.dtype), groups, np.arange(len(groups) + 1)), (count, len(groups))
        )
        return members @ values
    if np.iscomplexobj(values):
        return np.bincount(groups, values.real, count) + 1j * np.bincount(groups, values.imag, count)
    return np.bincount(groups, values, count)


def group(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of ``keys`` [K, N], in order, and the index among them of each column."""
    low = keys.min(axis=1, keepdims=True)
    sizes = keys.max(axis=1) - low[:, 0] + 1
    if np.prod(sizes, dtype=float) > 2.0**62:
        distinct, groups = np.unique(keys, axis=1, return_inverse=True)
        return distinct, groups.ravel()
    distinct, groups = np.unique(np.ravel_multi_index(keys - low, sizes), return_inverse=True)
    return np.array(np.unravel_index(distinct, sizes)) + low, groups


def _coarsen(keys: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """How often the cells must double, the keys that then remain, and where each of ``keys`` went."""
    keys, rows = group(keys)
    doublings = 0
    while np.ptp(keys[1:3], axis=1).max() > 1:
        places = 1 + np.count_nonzero(np.diff(keys[:4]).any(axis=0))
        if places <= MOST_PLACES and keys.shape[1] <= MOST_ROWS:
            break
        keys[1:3] >>= 1
        keys, merged = group(keys)
        rows, doublings = merged[rows], doublings + 1
    return doublings, keys, rows


def _terms(bearings: np.ndarray, north: np.ndarray, east: np.ndarray) -> dict[str, np.ndarray]:
    stated = np.isfinite(bearings["sigma"])
    weights = 1 / (np.where(stated, np.minimum(np.abs(bearings["sigma"]), 90), UNSTATED_SIGMA) ** 2 + LEAST_SIGMA**2)
    has_snr = np.isfinite(bearings["snr_db"])
    terms = {
        "latitude": north,
        "longitude": east,
        "stated": stated,
        "has_snr": has_snr,
        "snr_db": np.where(has_snr, bearings["snr_db"], 0),
        **{name: np.nan_to_num(bearings[name]) for name in ("weaker_db", "fit", "turn", "swing")},
        **{name: _phasors(bearings[name]) for name in ("bearing", "heading")},
    }
    for index in np.flatnonzero(np.isfinite(bearings["alternatives"]).any(axis=0)):
        terms[f"alternative {index}"] = _phasors(bearings["alternatives"][:, index])
    return {"count": np.ones(len(bearings)), "weight": weights} | {name: weights * terms[name] for name in terms}


def _phasors(degrees: np.ndarray) -> np.ndarray:
    """Unit phasors, and 0 for NaN."""
    radians = np.radians(degrees, dtype=float)
    return np.nan_to_num(np.cos(radians)) + 1j * np.nan_to_num(np.sin(radians))
