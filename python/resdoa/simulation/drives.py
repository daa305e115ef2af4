# SPDX-License-Identifier: GPL-3.0-or-later
"""A car's drive among buildings, as the covariances and GPS positions that it would record.

A building near the car shadows the direct ray, and bends it round its nearer edge. Tall ones reflect, the street
guides, and the car's surroundings scatter. A ray's phase follows its length, so a standing car hears one fixed mixture.
A point is metres north + 1j * metres east of ``HOME``.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays.array import Array
from ..locating.geodesy import travel
from .physics import complex_normal, draw_covariances

HOME = 52.2, 5.4
SNAPSHOTS = 500
WAVELENGTH = 0.7  # metres; it only shuffles the rays' phases
SHADOW_METRES = 120.0  # a building further from the car than this hides less and less of a raised transmitter
REFLECTORS, SCATTERERS = 6, 12


@dataclass(frozen=True)
class Terrain:
    """``buildings`` in a square kilometre, and the level of reflections in dB under a clear direct ray."""

    buildings: float
    echo_db: float


TERRAINS = {"open": Terrain(8, -20), "suburb": Terrain(70, -14), "city": Terrain(170, -10)}


@dataclass(frozen=True)
class Hunt:
    """One window a second: what the GPS says, [N], the ``covariances`` [N, L, L], and the ``transmitters`` [K, 2]."""

    times: np.ndarray
    latitudes: np.ndarray
    longitudes: np.ndarray
    headings: np.ndarray
    covariances: np.ndarray
    transmitters: np.ndarray


def _streets(rng: np.random.Generator, seconds: int) -> np.ndarray:
    corners = rng.random(seconds) < 1 / 30
    return np.cumsum(corners * rng.choice([-90.0, 90.0], seconds))


def _winding(rng: np.random.Generator, seconds: int) -> np.ndarray:
    return np.cumsum(np.convolve(rng.normal(0, 1, seconds + 14), np.ones(15), "valid"))


ROUTES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "streets": _streets,
    "winding": _winding,
    "loop": lambda rng, seconds: np.linspace(0, 360, seconds),
    "straight": lambda rng, seconds: np.zeros(seconds),
}


def drive(rng: np.random.Generator, route: str, seconds: int, speed: float = 11.0) -> tuple[np.ndarray, np.ndarray]:
    """The points and headings [N] of a drive with a few stops, centred on ``HOME``."""
    moving = np.repeat(rng.random(seconds // 15 + 1) > 0.15, 15)[:seconds]
    headings = (ROUTES[route](rng, seconds) + rng.uniform(0, 360))[np.maximum(np.cumsum(moving) - 1, 0)]
    points = np.cumsum(moving * speed * np.exp(1j * np.radians(headings)))
    return points - points.mean(), headings


def simulate_hunt(
    rng: np.random.Generator,
    array: Array,
    points: np.ndarray,
    headings: np.ndarray,
    transmitters: np.ndarray,
    on: np.ndarray | None = None,
    terrain: str = "suburb",
    mounting_error: float = 0.0,
) -> Hunt:
    """Drive along ``points`` [N] with an array in wavelengths, while ``transmitters`` [K] are ``on`` [K, N]."""
    count, land = len(points), TERRAINS[terrain]
    reach = np.abs(points).max() + 3 * SHADOW_METRES
    buildings = _scattered(rng, round(land.buildings * np.pi * (reach / 1000) ** 2), reach)
    radii = rng.uniform(8, 35, len(buildings))
    channels = 10 ** (rng.normal(0, 0.4, array.elements) / 20) * np.exp(1j * rng.normal(0, 0.06, array.elements))
    covariances = np.tile(np.eye(array.elements, dtype=complex), (count, 1, 1))
    for index, transmitter in enumerate(transmitters):
        bearings, amplitudes = _rays(rng, points, headings, transmitter, buildings, radii, land)
        responses = array.steering(bearings - (headings + mounting_error)[:, None])
        snr_db = rng.uniform(12, 32) - rng.uniform(20, 36) * np.log10(np.maximum(abs(transmitter - points), 50) / 1000)
        strength = 10 ** (np.minimum(snr_db, 55) / 20) * (1 if on is None else on[index])
        signatures = channels * np.einsum("nr,nrl->nl", amplitudes, responses) * strength[:, None]
        covariances += signatures[:, :, None] * signatures[:, None].conj()
    times = np.arange(count, dtype=float)
    wander = np.convolve(complex_normal(rng, count + 19), np.ones(20) * 0.8, "valid")
    courses = np.interp(times - rng.uniform(0.2, 1.0), times, headings)  # a GPS's course is late
    courses += rng.normal(0, 1.0, count)[np.unique(points, return_inverse=True)[1]]
    measured = draw_covariances(rng, covariances, np.full(count, SNAPSHOTS))
    return Hunt(times, *degrees_of(points + wander), courses % 360, measured, np.c_[degrees_of(transmitters)])


def degrees_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes of ``points``."""
    return travel(*HOME, np.angle(points, deg=True), np.abs(points))


def _rays(
    rng: np.random.Generator,
    points: np.ndarray,
    headings: np.ndarray,
    transmitter: complex,
    buildings: np.ndarray,
    radii: np.ndarray,
    land: Terrain,
) -> tuple[np.ndarray, np.ndarray]:
    """The bearings in degrees and the complex amplitudes [N, R] of the rays from one transmitter."""
    direct = np.angle(transmitter - points)
    ahead = (buildings - points[:, None]) * np.exp(-1j * direct)[:, None]
    along, across = np.maximum(ahead.real, radii), ahead.imag
    depths = np.maximum(1 - np.abs(across) / radii, 0) * (ahead.real > 0) * np.exp(-along / SHADOW_METRES)
    loss_db = 35 * np.tanh(depths.sum(axis=1))
    bend = -(np.sign(across) * depths * radii / along).sum(axis=1) / 2

    tall = np.r_[_scattered(rng, REFLECTORS - 2, 1500), transmitter + _scattered(rng, 2, 700)]
    outward = points[:, None] - tall
    lobes = np.cos(rng.uniform(3, 12, REFLECTORS) * np.angle(outward) + rng.uniform(0, 7, REFLECTORS))
    reflected_db = land.echo_db - 5 + 8 * lobes - 6 * np.log10(np.maximum(np.abs(outward), 100) / 600)
    place = np.unique(points, return_inverse=True)[1]
    scattered = rng.uniform(0, 2 * np.pi, (len(points), SCATTERERS))[place]

    scattered_db = np.full(scattered.shape, land.echo_db - 10) - loss_db[:, None] / 4
    lengthwise = np.cos(direct - np.radians(headings))
    guided, guided_db = np.radians(headings) + np.pi * (lengthwise < 0), land.echo_db - 8 + 6 * np.abs(lengthwise)

    bearings = np.c_[direct + bend, guided, np.angle(-outward), scattered]
    levels_db = np.c_[-loss_db, guided_db, reflected_db, scattered_db]
    straight = np.abs(transmitter - points)
    lengths = np.c_[straight, 1.3 * straight, np.abs(outward) + abs(transmitter - tall), 100 * scattered]
    return np.degrees(bearings), 10 ** (levels_db / 20) * np.exp(2j * np.pi * lengths / WAVELENGTH)


def _scattered(rng: np.random.Generator, count: int, reach: float) -> np.ndarray:
    return reach * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
