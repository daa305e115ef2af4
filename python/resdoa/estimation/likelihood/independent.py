# SPDX-License-Identifier: GPL-3.0-or-later
"""Maximum likelihood for uncorrelated sources: R = sum_k p_k a(u_k) a(u_k)^H + s I.

Fisher scoring on x = (u, p, s), with W = R^-1 and S the sample covariance:

    g_i = tr(W dR_i W (S - R)),   F_ij = tr(W dR_i W dR_j),   x <- x + F^-1 g.

A step that raises the misfit is taken back and damped (Levenberg-Marquardt). F^-1 / T is the Cramer-Rao bound at
the answer.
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
    magnitude,
    power,
    real,
    reals,
    scatter,
    smaller,
    sqrt,
    total,
    where,
)
from ...kernels.matrices import apply, dot, invert, load_covariance, quadratic_form, steer_with_slopes
from .fits import (
    COORDINATE,
    COUNT,
    ERROR,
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

LEAST_DAMPING = 1e-10  # two sources in one place would make F singular
FIRST_DAMPING = 1e-3
CLOSE_ENOUGH = 0.4  # squared standard errors from the optimum; the angles then take that last step unchecked


@kernel
def fit_independent(
    covariances: Any, windows: Any, n: int, circular: bool, size: float, snapshots: float, steps: int, table: Any
) -> None:
    """Fit row r of a :class:`Fits` table to covariances[windows[r]], from the coordinates that the row holds."""
    sample, model, column, work = complexes(n, n), complexes(n, n), complexes(n), complexes(3, n, n)
    responses, whitened, gram = complexes(2 * n, n), complexes(2 * n, n), complexes(2 * n, 2 * n)
    fisher, real_column, heights = reals(2 * n, 2 * n), reals(2 * n), reals(2, SCAN_PER_ELEMENT * n)
    x, score, step, last = reals(2 * n), reals(2 * n), reals(2 * n), reals(n)
    kept, kept_score, kept_fisher = reals(2 * n), reals(2 * n), reals(2 * n, 2 * n)
    for group in group_by_count(table, windows, n - 1):
        rows = group[0]
        count = int(table[rows[0], COUNT])
        unknowns = 2 * count + 1
        load_covariance(covariances, group[1], sample)
        log_determinant, x[2 * count] = sample_log_determinant(sample, model)
        for k in range(count):
            x[k], last[k] = gather(table, rows, COORDINATE + STRIDE * k), lanes(0.0)
        steer_with_slopes(circular, lanes(size), x, count, responses)
        for k in range(count):  # a beam's power is too high if anything, which the first step forgives
            x[count + k] = quadratic_form(sample, responses, k) * (1.0 / n**2)

        least, active, damping = lanes(np.inf), lanes(1.0), lanes(0.0)
        for attempt in range(steps + 1):
            for i in range(n):
                for j in range(i, n):
                    entry = join(x[2 * count] if i == j else lanes(0.0), 0.0)
                    for k in range(count):
                        entry += responses[k, i] * conj(responses[k, j]) * x[count + k]
                    model[i, j] = entry
            misfit = invert(model, n, column)[0] - log_determinant - n
            explained = trace_of_product(model, sample)
            misfit += explained
            if total(active) == 0 or attempt == steps:
                break
            improved = active * (misfit < least)
            least = where(improved, misfit, least)
            apply(model, responses, 2 * count, whitened)
            _score_and_fisher(sample, model, explained, count, x, responses, whitened, gram, work[0], score, fisher)
            damping = where(improved, 0.1 * damping, larger(30.0 * damping, FIRST_DAMPING))
            for i in range(unknowns):
                kept[i], kept_score[i] = where(improved, x[i], kept[i]), where(improved, score[i], kept_score[i])
                for j in range(i, unknowns):
                    fisher[i, j] = kept_fisher[i, j] = where(improved, fisher[i, j], kept_fisher[i, j])
                fisher[i, i] *= 1.0 + LEAST_DAMPING + damping
            invert(fisher, unknowns, real_column)
            promise = lanes(0.0)
            for i in range(unknowns):
                step[i] = lanes(0.0)
                for j in range(unknowns):
                    step[i] += fisher[i, j] * kept_score[j]
                promise += step[i] * kept_score[i]
            settled = active * (promise < CLOSE_ENOUGH / snapshots + 0.002 * least)
            for k in range(count):
                last[k] = where(settled * (damping < FIRST_DAMPING), step[k], last[k])
            active = active - settled if attempt + 1 < steps else lanes(0.0)
            _advance(kept, step, active, count, n, x)
            if total(active) == 0 and total(improved) == WIDTH:
                break  # the model just inverted is the answer's in every lane
            steer_with_slopes(circular, lanes(size), x, count, responses)

        scatter(table, rows, MISFIT, least)
        for i in range(unknowns):
            kept_fisher[i, i] *= 1.0 + LEAST_DAMPING
        invert(kept_fisher, unknowns, real_column)
        weakest, support = lanes(0.0), lanes(np.inf)
        for k in range(count):
            scatter(table, rows, COORDINATE + STRIDE * k, x[k] + where(magnitude(last[k]) < 0.02 / n, last[k], 0.0))
            scatter(table, rows, ERROR + STRIDE * k, sqrt(larger(kept_fisher[k, k], 0.0)))
            scatter(table, rows, POWER + STRIDE * k, x[count + k])
            own = x[count + k] * x[count + k] / larger(kept_fisher[count + k, count + k], 1e-100)
            weakest, support = where(own < support, k, weakest), smaller(own, support)
        scatter(table, rows, WEAKEST, weakest)
        scatter(table, rows, SUPPORT, support)
        if count < n - 1:
            write_growth(
                circular, lanes(size), sample, model, n, count, x, x[count:], responses, work, heights, table, rows
            )


@helper
def _score_and_fisher(
    sample: Any,
    inverse: Any,
    explained: Any,
    count: int,
    x: Any,
    responses: Any,
    whitened: Any,
    gram: Any,
    coloured: Any,
    score: Any,
    fisher: Any,
) -> None:
    """Fill g and the upper triangle of F from the rows a_k, da_k of ``responses`` and their products with W."""
    noise = 2 * count
    for i in range(noise):
        for j in range(i, noise):
            gram[i, j] = dot(responses, i, whitened, j)
            gram[j, i] = conj(gram[i, j])
    apply(sample, whitened, count, coloured)
    score[noise] = explained - len(sample)  # scaling R as a whole gives the noise's score without forming W S W
    fisher[noise, noise] = trace_of_product(inverse, inverse)
    for i in range(count):
        slope, twice = count + i, 2.0 * x[count + i]
        score[i] = twice * real(dot(whitened, slope, coloured, i) - gram[slope, i])
        score[slope] = real(dot(whitened, i, coloured, i) - gram[i, i])
        score[noise] -= x[slope] * score[slope]
        fisher[i, noise] = twice * real(dot(whitened, i, whitened, slope))
        fisher[slope, noise] = real(dot(whitened, i, whitened, i))
        for j in range(count):
            both = inner(gram[i, j], gram[slope, count + j]) + real(gram[slope, j] * gram[count + j, i])
            fisher[i, j] = twice * x[count + j] * both
            fisher[i, count + j] = twice * real(gram[i, j] * gram[j, slope])
            fisher[slope, count + j] = power(gram[i, j])
    score[noise] /= x[noise]


@helper
def _advance(kept: Any, step: Any, active: Any, count: int, n: int, x: Any) -> None:
    """x = kept + step in the active lanes, with powers kept positive and angles within a quarter beamwidth."""
    for i in range(count, 2 * count + 1):
        x[i] = where(active, larger(kept[i] + step[i], 0.05 * kept[i]), kept[i])
    for k in range(count):
        # The model is linear in p du, so a source that gains power has less far to go.
        move = step[k] * kept[count + k] / larger(x[count + k], 0.7 * kept[count + k])
        x[k] = where(active, kept[k] + smaller(larger(move, -0.25 / n), 0.25 / n), kept[k])
