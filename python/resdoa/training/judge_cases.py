# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated windows, the evidence that the estimator gathers on them, and what the judge should have said."""

from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from ..arrays.directions import angles_of, towards, wrap
from ..arrays.uniform import UniformArray
from ..estimation.channels import check_channels
from ..estimation.detection import window_statistics
from ..estimation.eigen import decompose
from ..estimation.judge.evidence import Evidence
from ..estimation.judge.inputs import NEIGHBOURS
from ..estimation.judge.method import Inquiry
from ..estimation.judge.verdict import HIT, NEAR, WORTH_REPORTING
from ..estimation.likelihood.batch import Likelihood
from ..estimation.likelihood.fits import SOURCE_RECORD
from ..estimation.likelihood.manifold import manifold_of
from ..estimation.likelihood.steering import DISC, LINE, Manifold
from ..estimation.method import Directions
from ..estimation.screening import usable_windows
from ..kernels.compiling import kernel
from ..simulation.conditions import SceneConditions
from ..simulation.scenes import Windows, random_windows

# Columns of a label. Ways, offsets and scales are in radians rms across the array, along the two tangents.
WAY, SCALES, IS_MATCHED, IS_FINAL, IS_PRESENT, HAS_RISE, OFFSETS = (
    slice(0, 2),
    slice(2, 4),
    4,
    5,
    6,
    7,
    slice(8, None),
)
LABELS = 8 + 2 * len(NEIGHBOURS)
NO_SOURCE = 10.0  # the way to the nearest source in a window that has none
MEASURED_ROUGHNESS = 0.4  # how often a measured array is still rough or beside new metal, relative to any other


class Cases(NamedTuple):
    """``inputs`` [C, F] and ``labels`` [C, LABELS]."""

    inputs: np.ndarray
    labels: np.ndarray


def draw_windows(rng: np.random.Generator, inquiry: Inquiry, conditions: SceneConditions, windows: int) -> Windows:
    """Scenes for the inquiry's array, which is in wavelengths."""
    array = inquiry.array
    if isinstance(array, UniformArray):
        conditions = structs.replace(conditions, sizes=(array.length, array.length))
    if array.pattern:
        unmeasured = {
            name: MEASURED_ROUGHNESS * getattr(conditions, name) for name in ("rough", "shadowing", "nearby_metal")
        }
        conditions = structs.replace(conditions, **unmeasured)
    return random_windows(rng, array, conditions, windows, sky=inquiry.elevation)


def examine(inquiry: Inquiry, drawn: Windows, search: bool = True) -> list[Evidence]:
    """The evidence of the first look at ``drawn``, and that of the search; none if every window is plainly noise."""
    array = inquiry.array
    eigen = decompose(usable_windows(drawn.covariances, array.elements)[0])
    likelihood = Likelihood(eigen, manifold_of(array, None, inquiry.elevation), 1.0, drawn.snapshots)
    statistics = window_statistics(likelihood)
    healthy = np.ones(len(statistics), bool)
    healthy[check_channels(likelihood, statistics).windows] = False
    case, windows = inquiry.open(likelihood, statistics, healthy, None)
    if not len(windows):
        return []
    first_look, first = inquiry.first_look(case, windows)
    return [first_look, inquiry.search(case, windows, first, inquiry.sky(None))] if search else [first_look]


def cases_of(inquiry: Inquiry, evidence: Evidence, drawn: Windows) -> Cases:
    """A case for each candidate in the ``evidence`` on ``drawn``."""
    return Cases(evidence.inputs, _labels(manifold_of(inquiry.array, None, inquiry.elevation), evidence, drawn))


def merits(inquiry: Inquiry, found: Directions, drawn: Windows) -> np.ndarray:
    """[N] each window's hits, less what its reports cost. A hit fades out over three tolerances, so precision pays."""
    manifold = manifold_of(inquiry.array, None, inquiry.elevation)
    windows, slots = np.nonzero(~np.isnan(found.vectors[:, :, 0]))
    sources = np.zeros(len(windows), SOURCE_RECORD)
    sources["x"], sources["y"], sources["z"] = found.vectors[windows, slots].T
    sources["rate"], sources["rise_rate"] = found.rates[windows, slots], manifold.sharpness / 2
    firsts = np.searchsorted(windows, np.arange(len(found.fit) + 1))
    ways, matched, _ = _pair_with_sources(manifold, sources, drawn, windows, firsts)
    misses = np.linalg.norm(ways, axis=1)
    hits = matched * np.mean([1 / (1 + (misses / tolerance) ** 4) for tolerance in (HIT / 3, HIT, NEAR)], axis=0)
    return np.bincount(windows, hits - WORTH_REPORTING, len(found.fit))


def _labels(manifold: Manifold, evidence: Evidence, drawn: Windows) -> np.ndarray:
    pool = evidence.pool
    counts = np.diff(pool.firsts)
    windows, truths = np.repeat(pool.windows, counts), np.isfinite(drawn.angles).sum(axis=1)
    labels = np.zeros((len(windows), LABELS), np.float32)
    labels[:, WAY], labels[:, IS_MATCHED], rates = _pair_with_sources(
        manifold, pool.sources, drawn, windows, pool.firsts
    )
    labels[:, SCALES] = np.maximum(evidence.scales * rates, 1e-7)
    labels[:, OFFSETS] = (evidence.offsets * rates[:, None, :]).reshape(len(windows), -1)
    found = np.add.reduceat(labels[:, IS_MATCHED] * (np.linalg.norm(labels[:, WAY], axis=1) < NEAR), pool.firsts[:-1])
    labels[:, IS_FINAL] = np.repeat((found == counts) & (found == truths[pool.windows]), counts)
    labels[:, IS_PRESENT], labels[:, HAS_RISE] = truths[windows] > 0, manifold.dimensions == 2
    return labels


def _pair_with_sources(
    manifold: Manifold, sources: np.ndarray, drawn: Windows, windows: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's way [C, 2] to its own true source or else the nearest, whether it has one, and its rates."""
    most = max(np.isfinite(drawn.angles).sum(axis=1).max(), 1)
    ways, rates = _ways_to_sources(manifold, sources, drawn, windows, most)
    targets, matched = np.zeros(len(windows), np.intp), np.zeros(len(windows), bool)
    _match(np.nan_to_num(np.linalg.norm(ways, axis=2), nan=np.inf), firsts, targets, matched)
    return np.nan_to_num(ways[np.arange(len(windows)), targets], nan=NO_SOURCE), matched, rates


def _ways_to_sources(
    manifold: Manifold, sources: np.ndarray, drawn: Windows, windows: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The way [C, K, 2] from each candidate to each true source of its window, and the rates [C, 2] of its tangents.

    Without elevation, only the angle counts, and as much as it would on the horizon.
    """
    found = np.column_stack([sources["x"], sources["y"], sources["z"]])
    angles, elevations = drawn.angles[windows, :most], drawn.elevations[windows, :most]
    rates = np.column_stack([sources["rate"], sources["rise_rate"] * (manifold.dimensions == 2)])
    ways = np.zeros((*angles.shape, 2))
    if manifold.domain == LINE:
        ways[..., 0] = wrap((towards(angles) - found[:, None]) @ manifold.axis, manifold.period)
        return ways * rates[:, None], rates
    level, (found_angles, found_elevations) = np.maximum(np.hypot(*found.T[:2]), 0.02), angles_of(found)
    ways[..., 0] = np.radians(wrap(angles - found_angles[:, None])) * level[:, None]
    if manifold.dimensions == 1:
        rates[:, 0] = np.maximum(rates[:, 0], 0.3 * manifold.sharpness) / level
    elif manifold.domain == DISC:
        ways[..., 1] = np.cos(np.radians(elevations)) - level[:, None]
    else:
        ways[..., 1] = np.radians(elevations - found_elevations[:, None])
    rates[:, 1] = np.maximum(rates[:, 1], 0.3 * manifold.sharpness) * (manifold.dimensions == 2)
    return ways * rates[:, None], rates


@kernel
def _match(distances: Any, firsts: Any, targets: Any, matched: Any) -> None:
    """Pair each hypothesis's candidates with sources, closest first. An unpaired candidate targets the nearest."""
    taken = np.empty(distances.shape[1], np.bool_)
    for h in range(len(firsts) - 1):
        taken[:] = False
        for c in range(firsts[h], firsts[h + 1]):
            targets[c] = np.argmin(distances[c])
        while True:
            least, candidate, source = 1.5 * NEAR, -1, -1
            for c in range(firsts[h], firsts[h + 1]):
                for k in range(len(taken)):
                    if distances[c, k] < least and not matched[c] and not taken[k]:
                        least, candidate, source = distances[c, k], c, k
            if candidate < 0:
                break
            matched[candidate], taken[source], targets[candidate] = True, True, source
