# SPDX-License-Identifier: GPL-3.0-or-later
"""Lays an array out for the kernels: its domain of directions, its scales and a grid to search."""

from fractions import Fraction
from functools import lru_cache
from math import lcm

import numpy as np

from ...arrays.array import Array
from ...arrays.directions import angles_of, towards
from ...arrays.planning import check_size
from .steering import DISC, LINE, RING, SPHERE, Manifold

STRAIGHT = 0.003  # wavelengths, or a degree of phase: a smaller departure from a line or a level plane is ignored
# Grid steps in radians rms across the array. A source midway between points loses 5% of its power on a curve, 15% in a
# plane. Small arrays get finer grids, since their pairs lie close.
CURVE_STEP, PLANE_STEP = 0.45, 0.55
FEWEST_POINTS, MOST_POINTS = 32, 20_000
PAST_RIM = 0.3  # radians rms that array errors may carry a source past end-fire or the horizon
MAIN_LOBE = 1.8  # radians rms from a beam's peak to about its first null
NO_PERIOD = 1e6
BAND_PHASE = 0.1  # radians rms by which the grid of a band may be wrong at the band's edge


@lru_cache(256)
def manifold_of(
    array: Array, frequency: float | None, elevation: bool = False, channels: tuple[int, ...] | None = None
) -> Manifold:
    """``array`` at ``frequency``, over the horizon or with ``elevation`` the sky, using only ``channels`` if given."""
    check_size(array, frequency)
    used = list(channels or range(array.elements))
    positions = array.positions(frequency)[used]
    positions = positions - positions.mean(axis=0)
    harmonics = array.pattern.harmonics(frequency)[used] if array.pattern else np.zeros((len(used), 0))
    domain, front = _domain(array, positions, elevation)
    axis = np.zeros(3) if array.line_axis is None else array.line_axis

    _, extents, axes = np.linalg.svd(positions * [1, 1, domain == SPHERE])
    metric = 2 * np.pi * np.pad(extents, (0, 3 - len(extents)))[:, None] * axes / np.sqrt(len(used))
    sharpness = float(np.linalg.norm(metric, 2))
    if array.pattern:
        sharpness = max(sharpness, float(np.degrees(array.sensitivity(np.arange(0, 360, 5.0), frequency).mean())))
    period = _period(positions @ axis) if domain == LINE else NO_PERIOD

    grid = _grid(domain, axis * min(period / 2, 1), sharpness)
    grid = grid[grid @ front > -1e-9]
    table = np.exp(2j * np.pi * grid @ positions.T)
    if array.pattern:
        table *= array.pattern.gains(angles_of(grid)[0], frequency)[:, used]
        table /= np.sqrt(np.mean(np.abs(table) ** 2, axis=1, keepdims=True))
    return Manifold(
        domain=domain,
        dimensions=1 + (domain in (DISC, SPHERE)),
        positions=np.ascontiguousarray(positions),
        harmonics=np.ascontiguousarray(harmonics, complex),
        axis=axis,
        front=front,
        period=period,
        rim=1 + min(PAST_RIM / sharpness, 0.5),
        metric=np.ascontiguousarray(metric),
        sharpness=sharpness,
        sidelobe=_sidelobe(grid, table, metric, period),
        grid=np.ascontiguousarray(grid),
        table=np.ascontiguousarray(table),
    )


def band_centres(array: Array, frequencies: np.ndarray) -> np.ndarray:
    """For each of ``frequencies`` in Hz, a nearby one whose manifold serves it, so that a batch needs few."""
    if (frequencies == frequencies[0]).all():
        return frequencies
    phase = 2 * np.pi * array.positions(frequencies.max()).std(axis=0).max()
    width = min(2 * BAND_PHASE / phase, 0.002 if array.pattern else 0.02)
    width = 2.0 ** np.floor(np.log2(width))  # few distinct widths, so that the next batch finds its bands cached
    return np.exp(np.rint(np.log(frequencies) / width) * width)


def _domain(array: Array, positions: np.ndarray, elevation: bool) -> tuple[int, np.ndarray]:
    """The domain, and the normal of any mirror plane whose far side looks like its near side."""
    front = np.zeros(3) if array.surrounds else towards(np.mean(array.field_of_view))
    if not elevation:
        straight = not array.sees_elevation and not array.pattern and np.abs(positions @ front).max() < STRAIGHT
        return (LINE, np.zeros(3)) if straight else (RING, front)
    if np.abs(positions[:, 2]).max() < STRAIGHT:
        return DISC, np.zeros(3)
    return SPHERE, array.plane_normal if array.surrounds else front


def _period(places: np.ndarray) -> float:
    """One over the spacing of the lattice that holds all ``places`` in wavelengths, if they have one."""
    gaps = np.diff(np.sort(places))
    gaps = gaps[gaps > STRAIGHT]
    if not len(gaps):
        return NO_PERIOD
    spacing = gaps.min() / lcm(*(Fraction(gap / gaps.min()).limit_denominator(4).denominator for gap in gaps))
    return float(1 / spacing) if np.abs(gaps - spacing * np.rint(gaps / spacing)).max() < STRAIGHT / 3 else NO_PERIOD


def _grid(domain: int, reach: np.ndarray, sharpness: float) -> np.ndarray:
    """Even points: along a line to +-``reach``, round the horizon, or on a golden spiral over the disc or sphere."""
    if domain in (LINE, RING):
        length = 2 * np.linalg.norm(reach) if domain == LINE else 2 * np.pi
        points = int(np.clip(length * sharpness / CURVE_STEP, FEWEST_POINTS, MOST_POINTS))
        shares = (np.arange(points) + 0.5) / points
        return (2 * shares[:, None] - 1) * reach if domain == LINE else towards(360 * shares)
    area = np.pi if domain == DISC else 4 * np.pi
    points = int(np.clip(area * (sharpness / PLANE_STEP) ** 2, 2 * FEWEST_POINTS, MOST_POINTS))
    shares, angles = (np.arange(points) + 0.5) / points, np.arange(points) * 180 * (3 - np.sqrt(5))
    if domain == DISC:
        return towards(angles) * np.sqrt(shares)[:, None]
    return towards(angles, np.degrees(np.arcsin(2 * shares - 1)))


def _sidelobe(grid: np.ndarray, table: np.ndarray, metric: np.ndarray, period: float) -> float:
    beams = slice(None, None, max(len(grid) // 48, 1))
    apart = grid[beams, None] - grid
    distances = np.linalg.norm(apart @ metric.T, axis=2)
    wrapped = np.linalg.norm(apart, axis=2) > period / 2  # these are seen from their nearer side
    likeness = np.abs(table[beams].conj() @ table.T) ** 2 / table.shape[1] ** 2
    return float(np.quantile(np.max(likeness * (distances > MAIN_LOBE) * ~wrapped, axis=1), 0.75))
