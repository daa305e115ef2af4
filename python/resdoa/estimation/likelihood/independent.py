# SPDX-License-Identifier: GPL-3.0-or-later
"""Maximum likelihood for uncorrelated sources: R = sum_k p_k a(d_k) a(d_k)^H + s I.

Fisher scoring on x = (moves along the tangents, p, s), with W = R^-1 and S the sample covariance:

    g_i = tr(W dR_i W (S - R)),   F_ij = tr(W dR_i W dR_j),   x <- x + F^-1 g.

A step that raises the misfit is taken back and damped (Levenberg-Marquardt). F^-1 / T is the Cramer-Rao bound at
the answer.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.compiling import helper, kernel, routine
from ...kernels.lanes import (
    WIDTH,
    complexes,
    conj,
    gather,
    inner,
    join,
    lane_windows,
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
from ...kernels.matrices import apply, dot, invert, load_covariance, quadratic_form, trace_of_product
from .correlated import CLOSE_SHARE, LONGEST_STEP
from .fits import FIT, SNAPSHOTS, SOURCE, STRETCH, STRIDE, load_directions, store_directions
from .growth import new_model, write_growth
from .steering import clamp, move, steer

LEAST_DAMPING = 1e-10  # two sources in one place would make F singular
FIRST_DAMPING = 1e-3
CLOSE_ENOUGH = 0.4  # squared standard errors from the optimum; the directions then take that last step unchecked
LONGEST_LAST_STEP = 0.036  # radians rms across the array, a fiftieth of a beamwidth


class Scoring(NamedTuple):
    """One point of the search on lanes. Its unknowns are the K D moves, the K powers and the noise, in that order.

    Attributes:
        directions: [K, 3].
        levels: [K + 1] the powers and the noise.
        score: g.
        fisher: The upper triangle of F.
    """

    directions: Any
    levels: Any
    score: Any
    fisher: Any


@kernel
def fit_independent(manifold: Any, eigen: Any, settings: Any, steps: int, grow: bool, fits: Any) -> None:
    """Fit each row of ``fits`` from the directions that it holds. Fills misfit, bounds, the weakest and growth."""
    n, dimensions, count = len(manifold.positions), manifold.dimensions, fits.sources.shape[1] // STRIDE
    slopes = count * dimensions
    unknowns = slopes + count + 1
    model, kept = new_model(n, count, dimensions), _new_scoring(reals(count, 3), count, unknowns)
    trial = _new_scoring(model.directions, count, unknowns)
    whitened, gram = complexes(count + slopes, n), complexes(count + slopes, count + slopes)
    column, real_column, step, last = complexes(n), reals(unknowns), reals(unknowns), reals(count, 2)
    rows, chosen = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp)
    for start in range(0, len(fits.windows), WIDTH):
        lane_windows(fits.windows, start, rows, chosen)
        load_covariance(eigen.covariances, chosen, model.sample)
        stretch, snapshots = gather(settings, chosen, STRETCH), gather(settings, chosen, SNAPSHOTS)
        baseline = gather(eigen.log_determinants, chosen, 0) + n
        load_directions(fits.sources, rows, count, kept.directions)
        for k in range(count):
            last[k, 0] = last[k, 1] = lanes(0.0)
            move(manifold, stretch, kept.directions, k, last[k, 0], last[k, 1], model.directions, k)
        steer(manifold, stretch, model.directions, count, model.responses)
        for k in range(count):  # a beam's power is too high if anything, which the first step forgives
            trial.levels[k] = quadratic_form(model.sample, model.responses, k) * (1.0 / n**2)
        trial.levels[count] = gather(eigen.values, chosen, (count + n) // 2)

        least, active, damping = lanes(np.inf), lanes(1.0), lanes(0.0)
        for attempt in range(steps + 1):
            log_determinant = _invert_model(model, trial.levels, column)
            explained = trace_of_product(model.whitener, model.sample)
            misfit = log_determinant + explained - baseline
            if total(active) == 0 or attempt == steps:
                break
            improved = active * (misfit < least) if attempt else active
            least = where(improved, misfit, least)
            score_and_fisher(model, explained, whitened, gram, trial)
            damping = where(improved, 0.1 * damping, larger(30.0 * damping, FIRST_DAMPING))
            decrease = _solve(trial, kept, improved, damping, real_column, step)
            settled = active * (decrease < CLOSE_ENOUGH / snapshots + CLOSE_SHARE * least)
            for s in range(slopes):
                k, which = s // dimensions, s % dimensions
                short = magnitude(step[s]) < LONGEST_LAST_STEP / manifold.sharpness
                last[k, which] = where(settled * short * (damping < FIRST_DAMPING), step[s], last[k, which])
            active = active - settled if attempt + 1 < steps else lanes(0.0)
            _advance(manifold, stretch, kept, step, active, trial)
            if total(active) == 0 and total(improved) == WIDTH:
                break  # the model just inverted is the answer's in every lane
            steer(manifold, stretch, model.directions, count, model.responses)

        scatter(fits.summary, rows, FIT.misfit, least)
        _write_bounds(kept, dimensions, real_column, fits, rows)
        for k in range(count):
            model.powers[k] = kept.levels[k]
            move(manifold, stretch, kept.directions, k, last[k, 0], last[k, 1], model.directions, k)
        store_directions(fits.sources, rows, count, model.directions)
        if grow:
            write_growth(manifold, stretch, model, n, fits, rows)


@routine
def score_and_fisher(model: Any, explained: Any, whitened: Any, gram: Any, point: Any) -> None:
    """Fill g and F at ``point``, given W in the model and ``explained`` = tr(W S)."""
    count, vectors = len(model.powers), len(model.responses)
    slopes, coloured = vectors - count, model.work[0]
    score, fisher, levels, noise = point.score, point.fisher, point.levels, vectors
    apply(model.whitener, model.responses, vectors, whitened)
    for i in range(vectors):
        for j in range(i, vectors):
            gram[i, j] = dot(model.responses, i, whitened, j)
            gram[j, i] = conj(gram[i, j])
    apply(model.sample, whitened, count, coloured)
    score[noise] = explained - len(model.sample)  # scaling R as a whole gives the noise's score without forming W S W
    fisher[noise, noise] = trace_of_product(model.whitener, model.whitener)
    for i in range(count):
        score[slopes + i] = real(dot(whitened, i, coloured, i) - gram[i, i])
        score[noise] -= levels[i] * score[slopes + i]
        fisher[slopes + i, noise] = real(dot(whitened, i, whitened, i))
        for j in range(count):
            fisher[slopes + i, slopes + j] = power(gram[i, j])
    score[noise] /= levels[count]
    for s in range(slopes):
        i, slope = s * count // slopes, count + s
        twice = 2.0 * levels[i]
        score[s] = twice * real(dot(whitened, slope, coloured, i) - gram[slope, i])
        fisher[s, noise] = twice * real(dot(whitened, i, whitened, slope))
        for j in range(count):
            fisher[s, slopes + j] = twice * real(gram[i, j] * gram[j, slope])
        for t in range(s, slopes):
            j = t * count // slopes
            both = inner(gram[i, j], gram[slope, count + t]) + real(gram[slope, j] * gram[count + t, i])
            fisher[s, t] = twice * levels[j] * both


@helper
def _new_scoring(directions: Any, count: int, unknowns: int) -> Scoring:
    return Scoring(directions, reals(count + 1), reals(unknowns), reals(unknowns, unknowns))


@routine
def _invert_model(model: Any, levels: Any, column: Any) -> Any:
    """Make the model's whitener R^-1. Returns log det R."""
    n, count, responses = len(model.sample), len(model.powers), model.responses
    for i in range(n):
        for j in range(i, n):
            entry = join(levels[count] if i == j else lanes(0.0), 0.0)
            for k in range(count):
                entry += responses[k, i] * conj(responses[k, j]) * levels[k]
            model.whitener[i, j] = entry
    return invert(model.whitener, n, column)[0]


@routine
def _solve(trial: Any, kept: Any, improved: Any, damping: Any, column: Any, step: Any) -> Any:
    """Keep ``trial`` where it ``improved``, and take the damped step from what is kept. Returns its expected gain."""
    unknowns, fisher = len(step), trial.fisher
    for k in range(len(kept.directions)):
        for axis in range(3):
            kept.directions[k, axis] = where(improved, trial.directions[k, axis], kept.directions[k, axis])
    for k in range(len(kept.levels)):
        kept.levels[k] = where(improved, trial.levels[k], kept.levels[k])
    for i in range(unknowns):
        kept.score[i] = where(improved, trial.score[i], kept.score[i])
        for j in range(i, unknowns):
            fisher[i, j] = kept.fisher[i, j] = where(improved, fisher[i, j], kept.fisher[i, j])
        fisher[i, i] = fisher[i, i] * (1.0 + LEAST_DAMPING + damping) + 1e-14
    invert(fisher, unknowns, column)
    decrease = lanes(0.0)
    for i in range(unknowns):
        step[i] = lanes(0.0)
        for j in range(unknowns):
            step[i] += fisher[i, j] * kept.score[j]
        decrease += step[i] * kept.score[i]
    return decrease


@routine
def _advance(manifold: Any, stretch: Any, kept: Any, step: Any, active: Any, trial: Any) -> None:
    """trial = kept + step in the active lanes, with powers kept positive and moves kept short."""
    count, dimensions, longest = len(kept.directions), manifold.dimensions, LONGEST_STEP / manifold.sharpness
    for k in range(count + 1):
        level = kept.levels[k]
        trial.levels[k] = where(active, larger(level + step[count * dimensions + k], 0.05 * level), level)
    for k in range(count):
        # The model is linear in power times move, so a source that gains power has less far to go.
        share = kept.levels[k] / larger(trial.levels[k], 0.7 * kept.levels[k])
        first = where(active, clamp(step[dimensions * k] * share, longest), 0.0)
        second = where(active, clamp(step[dimensions * (k + 1) - 1] * share, longest), 0.0)
        move(manifold, stretch, kept.directions, k, first, second, trial.directions, k)


@routine
def _write_bounds(kept: Any, dimensions: int, column: Any, fits: Any, rows: Any) -> None:
    count, bounds = len(kept.directions), kept.fisher
    for i in range(len(bounds)):
        bounds[i, i] = bounds[i, i] * (1.0 + LEAST_DAMPING) + 1e-14
    invert(bounds, len(bounds), column)
    weakest, support = lanes(0.0), lanes(np.inf)
    for k in range(count):
        for which in range(dimensions):
            slope = dimensions * k + which
            scatter(fits.sources, rows, STRIDE * k + SOURCE.error + which, sqrt(larger(bounds[slope, slope], 0.0)))
        level = count * dimensions + k
        own = kept.levels[k] * kept.levels[k] / larger(bounds[level, level], 1e-100)
        weakest, support = where(own < support, k, weakest), smaller(own, support)
    scatter(fits.summary, rows, FIT.weakest, weakest)
    scatter(fits.summary, rows, FIT.support, support)
