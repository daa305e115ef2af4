# SPDX-License-Identifier: GPL-3.0-or-later
"""Describes given directions: how well they explain a window, and each one's power, bound and standing."""

from typing import Any

import numpy as np

from ...kernels.compiling import kernel, routine
from ...kernels.lanes import (
    WIDTH,
    complexes,
    gather,
    lane_windows,
    lanes,
    larger,
    log,
    power,
    real,
    reals,
    scatter,
    smaller,
    sqrt,
    where,
)
from ...kernels.matrices import apply, dot, invert, load_covariance, trace_of_product
from .correlated import new_projection, project
from .fits import FIT, SNAPSHOTS, SOURCE, STRETCH, STRIDE, load_directions
from .growth import new_model
from .steering import steer, tangent


@kernel
def describe(manifold: Any, eigen: Any, settings: Any, standing: bool, fits: Any) -> None:
    """Fill the rest of ``fits``, whose directions stay as they are. So do error bounds that a fit has written.

    Only with ``standing`` does it fill the tangents, and how the responses lie among the eigenvectors.
    """
    n, dimensions, count = len(manifold.positions), manifold.dimensions, fits.sources.shape[1] // STRIDE
    model, projection = new_model(n, count, dimensions), new_projection(n, count, dimensions)
    vectors, values = complexes(n, n), reals(n)
    rows, chosen = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp)
    for start in range(0, len(fits.windows), WIDTH):
        lane_windows(fits.windows, start, rows, chosen)
        load_covariance(eigen.covariances, chosen, model.sample)
        load_directions(fits.sources, rows, count, model.directions)
        steer(manifold, gather(settings, chosen, STRETCH), model.directions, count, model.responses)
        residue, gram_log_determinant = project(model, projection)
        noise = residue / (n - count)

        apply(model.sample, model.responses, count, model.work[0])
        for k in range(count):
            _write_source(model, projection, noise, k, fits.sources, rows)
        if standing:
            _load_eigenvectors(eigen, chosen, values, vectors)
            first_inside = lanes(0.0)
            for k in range(count):
                _write_tangents(manifold, model.directions, k, fits.sources, rows)
                _write_standing(model.responses, vectors, values, count, k, fits.sources, rows)
                first_inside += real(dot(vectors, 0, model.responses, k) * dot(projection.duals, k, vectors, 0))
            scatter(fits.summary, rows, FIT.first_outside, 1.0 - first_inside)

        inside = lanes(0.0)
        for k in range(count):
            for j in range(count):
                there = dot(model.responses, k, projection.coloured, j)
                inside += real(there * dot(model.responses, j, projection.coloured, k))
        whole = trace_of_product(model.sample, model.sample)
        sampling = residue * (2.0 * n - residue) / gather(settings, chosen, SNAPSHOTS)
        unexplained = larger(whole - inside - residue * noise - sampling, 0.0)
        misfit = (n - count) * log(noise) + invert(projection.signal, count, projection.column)[0]
        misfit += gram_log_determinant - gather(eigen.log_determinants, chosen, 0)
        scatter(fits.summary, rows, FIT.residue, residue)
        scatter(fits.summary, rows, FIT.free_misfit, misfit)
        scatter(fits.summary, rows, FIT.quality, 1.0 - sqrt(unexplained / whole))


@routine
def _load_eigenvectors(eigen: Any, windows: Any, values: Any, vectors: Any) -> None:
    n = len(values)
    for i in range(n):
        values[i] = gather(eigen.values, windows, i)
        for k in range(n):
            vectors[i, k] = gather(eigen.vectors, windows, i * n + k)


@routine
def _write_tangents(manifold: Any, directions: Any, k: int, sources: Any, rows: Any) -> None:
    for which in range(manifold.dimensions):
        x, y, z = tangent(manifold, directions, k, which)
        column = STRIDE * k + (SOURCE.rise_x if which else SOURCE.across_x)
        scatter(sources, rows, column, x)
        scatter(sources, rows, column + 1, y)
        if which:
            scatter(sources, rows, column + 2, z)


@routine
def _write_source(model: Any, projection: Any, noise: Any, k: int, sources: Any, rows: Any) -> None:
    """Source k's power and bounds, and how it relates to the others. model.work[0] holds S times each response."""
    responses, gram, signal, count = model.responses, projection.gram, projection.signal, len(projection.duals)
    column, dimensions = STRIDE * k, len(projection.across) // count
    leak, norm = noise * real(gram[k, k]), real(dot(responses, k, responses, k))
    own = larger(real(signal[k, k]) - leak, 0.01 * leak)
    # Least squares gives two nearly equal directions huge, opposed amplitudes; the beam's power cannot.
    beam = 2.0 * real(dot(responses, k, model.work[0], k)) / (norm * norm)
    scatter(sources, rows, column + SOURCE.power, smaller(own, beam))
    scatter(sources, rows, column + SOURCE.unique, real(signal[k, k]) / real(gram[k, k]))

    for which in range(dimensions):
        slope = dimensions * k + which
        bound = real(signal[k, k]) / own * sqrt(noise * larger(projection.fisher[slope, slope], 0.0))
        written = gather(sources, rows, column + SOURCE.error + which)
        scatter(sources, rows, column + SOURCE.error + which, where(written > 0.0, written, bound))
        steepness = real(dot(responses, count + slope, responses, count + slope))
        steepness -= power(dot(responses, k, responses, count + slope)) / norm
        scatter(sources, rows, column + SOURCE.rate + which, sqrt(larger(steepness / norm, 1e-12)))

    coherence, overlap = lanes(0.0), lanes(0.0)
    for j in range(count):
        if j != k:
            other = larger(real(signal[j, j] - gram[j, j] * noise), 0.01 * noise * real(gram[j, j]))
            coherence = larger(power(signal[k, j] - gram[k, j] * noise) / (own * other), coherence)
            shared = power(dot(responses, k, responses, j)) / (norm * real(dot(responses, j, responses, j)))
            overlap = larger(shared, overlap)
    scatter(sources, rows, column + SOURCE.coherence, smaller(coherence, 1.0))
    scatter(sources, rows, column + SOURCE.overlap, overlap)


@routine
def _write_standing(responses: Any, vectors: Any, values: Any, count: int, k: int, sources: Any, rows: Any) -> None:
    """How source k's response lies among the eigenvectors."""
    column, norm = STRIDE * k, real(dot(responses, k, responses, k))
    outside, capon = lanes(1.0), lanes(0.0)
    for i in range(len(values)):
        along = power(dot(vectors, i, responses, k))
        outside, capon = outside - along / norm, capon + along / values[i]
        if i == 0:
            scatter(sources, rows, column + SOURCE.outside_first, outside)
        if i == count - 1:
            scatter(sources, rows, column + SOURCE.outside, outside)
        if i == count:
            scatter(sources, rows, column + SOURCE.outside_next, outside)
    scatter(sources, rows, column + SOURCE.capon, 1.0 / capon)
