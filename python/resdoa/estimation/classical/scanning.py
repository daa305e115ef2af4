# SPDX-License-Identifier: GPL-3.0-or-later
"""The highest peaks of a^H M a over the directions that an array sees."""

import numpy as np
from scipy.ndimage import maximum_filter

from ...arrays.array import Array
from ...arrays.directions import angles_of, towards
from ...peaks import highest_peaks, vertex
from ..likelihood.steering import DISC, LINE
from ..method import Batch
from .subspace import quadratic_forms

CURVE_STEP = 0.028  # radians rms across the array between points: a 64th of a beamwidth
FEWEST_POINTS = 128
SKY_STEP = 1.5  # degrees


def scan_for_peaks(array: Array, batch: Batch, matrices: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Directions [N, L - 1, 3] of the ``counts`` [N] highest peaks for ``matrices`` [N, L, L], NaN-padded."""
    vectors = np.full((len(matrices), array.elements - 1, 3), np.nan)
    scan = _over_the_sky if batch.likelihood.manifold.dimensions == 2 else _along_a_curve
    for stretch in np.unique(batch.likelihood.stretch):
        rows = batch.likelihood.stretch == stretch
        vectors[rows] = scan(array, batch, batch.frequency and batch.frequency * stretch, matrices[rows])
    vectors[np.arange(array.elements - 1) >= counts[:, None]] = np.nan
    return vectors


def _along_a_curve(array: Array, batch: Batch, frequency: float | None, matrices: np.ndarray) -> np.ndarray:
    """A line is scanned evenly in the sine, through one period of it if that is in view; the rest in angle."""
    manifold, most = batch.likelihood.manifold, array.elements - 1
    if manifold.domain == LINE:
        period = manifold.period * (batch.frequency or 1) / (frequency or 1)
        closed = period < 2.001
        low, high = (-period / 2, period / 2) if closed else (-1.0, 1.0)
    else:
        closed, (low, high) = array.surrounds, np.radians(array.field_of_view)
    intervals = int(max((high - low) * manifold.sharpness / CURVE_STEP, FEWEST_POINTS))
    step = (high - low) / intervals
    grid = low + step * (np.arange(intervals) if closed else np.arange(-2, intervals + 3))

    def directions(values: np.ndarray) -> np.ndarray:
        return values[..., None] * manifold.axis if manifold.domain == LINE else towards(np.degrees(values))

    responses = np.exp(2j * np.pi * directions(grid) @ array.positions(frequency).T)
    if array.pattern:
        responses *= array.pattern.gains(angles_of(directions(grid))[0], frequency)
    places, _ = highest_peaks(quadratic_forms(matrices, responses), most, closed)
    return directions(grid[0] + step * places)


def _over_the_sky(array: Array, batch: Batch, frequency: float | None, matrices: np.ndarray) -> np.ndarray:
    manifold, step = batch.likelihood.manifold, SKY_STEP
    angles = np.arange(0, 360 - step / 2, step)
    elevations = np.arange(-step if manifold.domain == DISC else -90, 90 + step, step)
    responses = array.steering(angles, frequency, elevations[:, None])
    responses /= np.linalg.norm(responses, axis=2, keepdims=True)
    in_view = towards(angles, elevations[1:-1, None]) @ manifold.front > -1e-9
    vectors = np.full((len(matrices), array.elements - 1, 3), np.nan)
    for found, matrix in zip(vectors, matrices, strict=True):
        sky = np.sum((responses.conj() @ matrix) * responses, axis=2).real
        ups, arounds = np.nonzero((sky == maximum_filter(sky, 3, mode=("nearest", "wrap")))[1:-1] & in_view)
        highest = np.argsort(-sky[ups + 1, arounds])[: len(found)]
        ups, arounds = ups[highest] + 1, arounds[highest]
        top = sky[ups, arounds]
        rise = vertex(sky[ups - 1, arounds], top, sky[ups + 1, arounds])[0]
        turn = vertex(sky[ups, arounds - 1], top, sky[ups, (arounds + 1) % len(angles)])[0]
        found[: len(top)] = towards(angles[arounds] + step * turn, elevations[ups] + step * rise)
    return vectors * [1, 1, manifold.domain != DISC]
