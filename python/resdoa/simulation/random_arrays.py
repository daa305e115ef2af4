# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays of every shape and size that people build, for a judge to train on."""

import numpy as np

from ..arrays.array import Array
from ..arrays.pattern import Pattern
from ..arrays.shapes import CustomArray
from ..arrays.uniform import UCA, ULA
from .antennas import directive_gains, reradiation, ripples
from .physics import array_responses, wavefronts

PATTERN_POINTS, PATTERN_ORDER = 96, 12


def random_array(rng: np.random.Generator) -> Array:
    """Half are the small lines and circles that most receivers have; the rest are anything, some of them measured."""
    if rng.random() < 0.5:
        if rng.random() < 0.55:
            return _line(rng, rng.choice([2, 3, 4, 4, 5, 5, 6, 7, 8, 8, 8, 8]))
        return _circle(rng, rng.choice([4, 5, 5, 5, 8]))
    elements = (
        int(np.clip(np.rint(np.exp(rng.normal(1.9, 0.55))), 2, 24))
        if rng.random() < 0.99
        else int(rng.integers(25, 65))
    )
    shapes = (_line, _sparse_line, _circle, _grid, _arms, _scattered, _solid)
    shape = (
        shapes[rng.choice(7, p=[0.16, 0.1, 0.27, 0.14, 0.1, 0.15, 0.08])]
        if elements > 3
        else (_line, _circle)[rng.integers(2)]
    )
    array = shape(rng, elements) if elements > 2 else _line(rng, 2)
    array = CustomArray(array.points) if rng.random() < 0.8 else array
    return array.with_pattern(_measured_antennas(rng, array)) if rng.random() < 0.25 and elements <= 16 else array


def _spacing(rng: np.random.Generator) -> float:
    """Wavelengths between neighbours: mostly near a half, as the textbooks advise, and sometimes far less."""
    return float(rng.uniform(*[(0.08, 0.25), (0.25, 0.5), (0.43, 0.52)][rng.choice(3, p=[0.15, 0.5, 0.35])]))


def _line(rng: np.random.Generator, elements: int) -> Array:
    return ULA(elements, 0.5 if rng.random() < 0.25 else _spacing(rng))


def _sparse_line(rng: np.random.Generator, elements: int) -> Array:
    gaps = rng.integers(1, 4, elements) + rng.choice([0, 0.4]) * rng.uniform(-1, 1, elements)
    gaps[rng.integers(1, elements)] = 1
    return CustomArray(np.outer(np.cumsum(gaps) * _spacing(rng), [0, 1]))


def _circle(rng: np.random.Generator, elements: int) -> Array:
    spacing = _spacing(rng) * (0.9 if elements < 5 else rng.choice([1, 1, 1, 1.25]))
    return UCA(elements, spacing / (2 * np.sin(np.pi / elements)))


def _grid(rng: np.random.Generator, elements: int) -> Array:
    rows = rng.integers(2, int(np.sqrt(elements)) + 1)
    return CustomArray(np.argwhere(np.ones((rows, elements // rows))) * min(_spacing(rng), 0.5))


def _arms(rng: np.random.Generator, elements: int) -> Array:
    """An L, a T, a Y or a cross."""
    arms = np.radians([(0, 90), (0, 90, 180), (0, 120, 240), (0, 90, 180, 270)][rng.integers(4)])
    steps, arm = np.divmod(np.arange(elements - 1), len(arms))
    places = np.append(0, (steps + 1) * np.exp(1j * arms[arm])) * min(_spacing(rng), 0.48)
    return CustomArray(np.column_stack([places.real, places.imag]))


def _scattered(rng: np.random.Generator, elements: int) -> Array:
    side = int(np.ceil(np.sqrt(1.5 * elements)))
    cells = rng.permutation(np.argwhere(np.ones((side, side))))[:elements]
    return CustomArray((cells + rng.uniform(-0.35, 0.35, cells.shape)) * _spacing(rng))


def _solid(rng: np.random.Generator, elements: int) -> Array:
    """A flat array with some elements raised, or stood up against a wall."""
    points = [_circle, _scattered][rng.integers(2)](rng, elements).points.copy()
    if rng.random() < 0.2:
        return CustomArray(points[:, [2, 1, 0]])
    raised = rng.permutation(elements)[: rng.integers(1, elements // 2 + 1)]
    points[raised, 2] = rng.uniform(0.1, 0.5, len(raised))
    return CustomArray(points)


def _measured_antennas(rng: np.random.Generator, array: Array) -> Pattern:
    """Coupled antennas, perhaps directive or near metal, as a sweep would measure them."""
    positions, angles = array.points[None], np.arange(PATTERN_POINTS)[None] * 360 / PATTERN_POINTS
    gains = ripples(rng, array.elements, angles, rng.uniform(0.3, 2, 1), rng.uniform(2, 20, 1))
    if array.surrounds and rng.random() < 0.35:
        gains = gains * directive_gains(rng, positions, angles, 0.05)
    if rng.random() < 0.4:
        gains = gains * reradiation(rng, positions, angles)
    waves = wavefronts(positions, angles)
    gains = (array_responses(rng, positions, 1.0, 180.0, rng.uniform(0, 0.3)) @ (gains * waves) / waves)[0]
    gains /= np.sqrt(np.mean(np.abs(gains) ** 2, axis=0))
    harmonics = np.fft.fft(gains.astype(complex), axis=1) / PATTERN_POINTS
    return Pattern(harmonics[:, np.arange(-PATTERN_ORDER, PATTERN_ORDER + 1)])
