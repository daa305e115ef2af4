# SPDX-License-Identifier: GPL-3.0-or-later
"""Maximum likelihood for sources with any correlation, echoes included: R = A P A^H + s I with P free.

For given directions, with A+ the pseudo-inverse of A and Q = I - A A+,

    s = tr(Q S) / (L - K),   P = A+ (S - s I) A+^H,

and Gauss-Newton steps on tr(Q S) move the directions, with g = 2 Re diag(A+ S Q D) and
F = 2 Re[(D^H Q D) o (A+ S A+^H)^T], where D holds the slopes da/du. With no steps, it describes given directions.
"""

from typing import Any

import numpy as np

from ...kernels.compiling import helper, kernel
from ...kernels.lanes import (
    WIDTH,
    complexes,
    conj,
    gather,
    inner,
    join,
    lanes,
    larger,
    log,
    power,
    real,
    reals,
    scatter,
    smaller,
    sqrt,
    total,
    where,
)
from ...kernels.matrices import LOADING, apply, dot, invert, load_covariance, steer_with_slopes
from .fits import (
    COORDINATE,
    COUNT,
    ECHO,
    ERROR,
    FIT,
    MISFIT,
    POWER,
    SCAN_PER_ELEMENT,
    STRIDE,
    SUPPORT,
    WEAKEST,
    group_by_count,
    sample_log_determinant,
    trace_of_product,
    write_growth,
)

COHERENT = 0.5  # squared correlation


@kernel
def fit_correlated(
    covariances: Any, windows: Any, n: int, circular: bool, size: float, snapshots: float, steps: int, table: Any
) -> None:
    """Fit row r of a :class:`Fits` table to covariances[windows[r]], from the coordinates that the row holds."""
    sample, gram, signal, column = complexes(n, n), complexes(n, n), complexes(n, n), complexes(n)
    responses, duals, coloured, work = complexes(2 * n, n), complexes(n, n), complexes(n, n), complexes(3, n, n)
    fisher, real_column, heights = reals(n, n), reals(n), reals(2, SCAN_PER_ELEMENT * n)
    x, kept, score, step, powers = reals(n), reals(n), reals(n), reals(n), reals(n)
    for group in group_by_count(table, windows, n - 1):
        rows = group[0]
        count = int(table[rows[0], COUNT])
        load_covariance(covariances, group[1], sample)
        for k in range(count):
            x[k] = kept[k] = gather(table, rows, COORDINATE + STRIDE * k)
            step[k] = lanes(0.0)
        sample_logarithm, least_pivot = sample_log_determinant(sample, work[0])
        least, active = lanes(np.inf), lanes(1.0 if steps else 0.0)
        noise = gram_log_determinant = lanes(0.0)
        for attempt in range(steps + 1):
            steer_with_slopes(circular, lanes(size), x, count, responses)
            gram_log_determinant = _pseudo_inverse(responses, count, gram, column, duals)
            apply(sample, duals, count, coloured)
            residue = lanes(n * (1.0 + LOADING))
            for i in range(count):
                residue -= real(dot(responses, i, coloured, i))
                for j in range(count):
                    signal[i, j] = dot(duals, i, coloured, j)
            noise = larger(residue / (n - count), 0.5 * LOADING)
            _score_and_fisher(responses, count, duals, coloured, signal, work[0], score, fisher)
            invert(fisher, count, real_column)
            if total(active) == 0:
                break
            improved = active * (noise < least)
            least, promise = where(improved, noise, least), lanes(0.0)
            for i in range(count):
                newton = lanes(0.0)
                for j in range(count):
                    newton += fisher[i, j] * score[j]
                promise += newton * score[i]
                kept[i] = where(improved, x[i], kept[i])
                step[i] = where(improved, smaller(larger(newton, -0.25 / n), 0.25 / n), 0.25 * step[i])
            tolerance = 0.05 / snapshots + 0.005 * larger(1.0 - least_pivot / noise, 0.0)
            active = active - improved * (promise < noise * tolerance) if attempt + 1 < steps else lanes(0.0)
            if total(active) == 0 and total(improved) == WIDTH:
                break
            for i in range(count):
                x[i] = where(active, kept[i] + step[i], kept[i])

        weakest, support, inside = lanes(0.0), lanes(np.inf), lanes(0.0)
        apply(sample, responses, count, work[0])
        for k in range(count):
            leak = noise * real(gram[k, k])
            powers[k] = larger(real(signal[k, k]) - leak, 0.01 * leak)
            own = (powers[k] / leak) * (powers[k] / leak)
            weakest, support = where(own < support, k, weakest), smaller(own, support)
            excess = real(signal[k, k]) / powers[k]
            scatter(table, rows, COORDINATE + STRIDE * k, x[k])
            scatter(table, rows, ERROR + STRIDE * k, excess * sqrt(noise * larger(fisher[k, k], 0.0)))
            # Least squares gives two nearly equal directions huge, opposed amplitudes; the beam's power cannot.
            beam = real(dot(responses, k, work[0], k)) * (2.0 / n**2)
            scatter(table, rows, POWER + STRIDE * k, smaller(powers[k], beam))
            parent = powers[k]
            for j in range(count):
                inside += real(dot(responses, k, coloured, j) * dot(responses, j, coloured, k))
                other = real(signal[j, j] - gram[j, j] * noise)
                coherent = power(signal[k, j] - gram[k, j] * noise) > COHERENT * powers[k] * other
                parent = larger(coherent * other, parent)
            scatter(table, rows, ECHO + STRIDE * k, powers[k] / parent)
        scatter(table, rows, WEAKEST, weakest)
        scatter(table, rows, SUPPORT, support)

        outside, whole = (n - count) * noise, trace_of_product(sample, sample)
        sampling = outside * (2.0 * n - outside) / snapshots
        scatter(table, rows, FIT, 1.0 - sqrt(larger(whole - inside - outside * noise - sampling, 0.0) / whole))
        misfit = (n - count) * log(noise) + invert(signal, count, column)[0] + gram_log_determinant
        scatter(table, rows, MISFIT, misfit - sample_logarithm)
        if steps and count < n - 1:
            for i in range(n):
                for j in range(n):
                    entry = join(1.0 if i == j else 0.0, 0.0)
                    for k in range(count):
                        entry -= responses[k, i] * conj(duals[k, j])
                    gram[i, j] = entry * (1.0 / noise)
            write_growth(
                circular, lanes(size), sample, gram, n - count, count, x, powers, responses, work, heights, table, rows
            )


@helper
def _pseudo_inverse(responses: Any, count: int, gram: Any, column: Any, duals: Any) -> Any:
    """gram = (A^H A)^-1, and duals[k] = column k of A (A^H A)^-1. Returns log det(A^H A)."""
    for i in range(count):
        for j in range(i, count):
            gram[i, j] = dot(responses, i, responses, j) * (1.0 + 1e-10 if i == j else 1.0)
    log_determinant = invert(gram, count, column)[0]
    for k in range(count):
        for i in range(responses.shape[1]):
            entry = join(0.0, 0.0)
            for j in range(count):
                entry += responses[j, i] * gram[j, k]
            duals[k, i] = entry
    return log_determinant


@helper
def _score_and_fisher(
    responses: Any, count: int, duals: Any, coloured: Any, signal: Any, across: Any, score: Any, fisher: Any
) -> None:
    """Fill g and the upper triangle of F, by way of across[k] = Q da_k."""
    n = responses.shape[1]
    for k in range(count):
        for i in range(n):
            across[k, i] = responses[count + k, i]
        for j in range(count):
            along = dot(duals, j, responses, count + k)
            for i in range(n):
                across[k, i] -= responses[j, i] * along
        score[k] = 2.0 * real(dot(coloured, k, across, k))
        for j in range(k + 1):
            fisher[j, k] = 2.0 * inner(dot(across, j, across, k), signal[j, k])
        fisher[k, k] *= 1.0 + 1e-9
