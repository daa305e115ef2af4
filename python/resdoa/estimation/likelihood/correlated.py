# SPDX-License-Identifier: GPL-3.0-or-later
"""Maximum likelihood for sources with any correlation, echoes included: R = A P A^H + s I with P free.

For given directions, with A+ the pseudo-inverse of A and Q = I - A A+,

    s = tr(Q S) / (L - K),   P = A+ (S - s I) A+^H,

and Gauss-Newton steps on tr(Q S) move the directions, with g = 2 Re diag(A+ S Q D) and
F = 2 Re[(D^H Q D) o (A+ S A+^H)^T], where D holds the slopes. Given a weighted signal subspace in place of S, the
same steps are weighted subspace fitting (Viberg and Ottersten 1991).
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
    real,
    reals,
    scatter,
    total,
    where,
)
from ...kernels.matrices import LOADING, apply, dot, invert, load_covariance
from .fits import FIT, SNAPSHOTS, STRETCH, STRIDE, load_directions, store_directions
from .growth import new_model, write_growth
from .steering import clamp, move, steer

LONGEST_STEP = 0.45  # radians rms across the array, a quarter of a beamwidth
# A fit ends when a further step would gain under this many squared standard errors, or this share of the residue.
CLOSE_ENOUGH, CLOSE_SHARE = 0.05, 0.002


class Projection(NamedTuple):
    """What :func:`project` fills, on lanes.

    Attributes:
        gram: [K, K] (A^H A)^-1.
        duals: [K, L] the columns of A (A^H A)^-1.
        coloured: [K, L] S times each of them.
        signal: [K, K] A+ S A+^H.
        across: [K D, L] Q times each slope.
        score: [K D] g.
        fisher: [K D, K D] F^-1.
    """

    gram: Any
    duals: Any
    coloured: Any
    signal: Any
    across: Any
    score: Any
    fisher: Any
    column: Any
    real_column: Any


@helper
def new_projection(n: int, count: int, dimensions: int) -> Projection:
    slopes = count * dimensions
    return Projection(
        complexes(count, count), complexes(count, n), complexes(count, n), complexes(count, count),
        complexes(slopes, n), reals(slopes), reals(slopes, slopes), complexes(count), reals(slopes),
    )  # fmt: skip


@kernel
def fit_correlated(manifold: Any, matrices: Any, places: Any, settings: Any, steps: int, grow: bool, fits: Any) -> None:
    """Fit row r of ``fits`` to matrices[places[r]], from the directions that it holds. Fills misfit and growth."""
    n, dimensions, count = len(manifold.positions), manifold.dimensions, fits.sources.shape[1] // STRIDE
    model, projection = new_model(n, count, dimensions), new_projection(n, count, dimensions)
    kept, step = reals(count, 3), reals(count, 2)
    rows, chosen, longest = np.empty(WIDTH, np.intp), np.empty(WIDTH, np.intp), LONGEST_STEP / manifold.sharpness
    for start in range(0, len(places), WIDTH):
        lane_windows(places, start, rows, chosen)
        load_covariance(matrices, chosen, model.sample)
        lane_windows(fits.windows, start, rows, chosen)
        stretch = gather(settings, chosen, STRETCH)
        tolerance = (CLOSE_ENOUGH / gather(settings, chosen, SNAPSHOTS) + CLOSE_SHARE) / (n - count)
        load_directions(fits.sources, rows, count, kept)
        for k in range(count):
            step[k, 0] = step[k, 1] = lanes(0.0)

        least, residue, active = lanes(np.inf), lanes(0.0), lanes(1.0)
        for attempt in range(steps + 1):
            for k in range(count):
                move(manifold, stretch, kept, k, step[k, 0], step[k, 1], model.directions, k)
            steer(manifold, stretch, model.directions, count, model.responses)
            residue = project(model, projection)[0]
            if total(active) == 0 or not steps:
                break
            improved = active * (residue < least)
            least, decrease = where(improved, residue, least), lanes(0.0)
            for i in range(count * dimensions):
                newton = lanes(0.0)
                for j in range(count * dimensions):
                    newton += projection.fisher[i, j] * projection.score[j]
                decrease += newton * projection.score[i]
                k, which = i // dimensions, i % dimensions
                step[k, which] = where(improved, clamp(newton, longest), 0.25 * step[k, which])
            active = active - improved * (decrease < residue * tolerance) if attempt + 1 < steps else lanes(0.0)
            for k in range(count):
                step[k, 0], step[k, 1] = where(active, step[k, 0], 0.0), where(active, step[k, 1], 0.0)
                for axis in range(3):
                    kept[k, axis] = where(improved, model.directions[k, axis], kept[k, axis])
            if total(active) == 0 and total(improved) == WIDTH:
                break  # the projection just made is the answer's in every lane

        store_directions(fits.sources, rows, count, model.directions)
        scatter(fits.summary, rows, FIT.misfit, residue)
        if grow:
            _whiten(model, projection, residue / (n - count))
            write_growth(manifold, stretch, model, n - count, fits, rows)


@routine
def project(model: Any, out: Any) -> tuple[Any, Any]:
    """Fill ``out`` for the responses in ``model``. Returns the residue tr(Q S) and log det(A^H A)."""
    n, count, responses = len(model.sample), len(out.duals), model.responses
    for i in range(count):
        for j in range(i, count):
            out.gram[i, j] = dot(responses, i, responses, j) * (1.0 + 1e-10 if i == j else 1.0)
    log_determinant = invert(out.gram, count, out.column)[0]
    for k in range(count):
        for i in range(n):
            entry = join(0.0, 0.0)
            for j in range(count):
                entry += responses[j, i] * out.gram[j, k]
            out.duals[k, i] = entry
    apply(model.sample, out.duals, count, out.coloured)
    residue = lanes(n * (1.0 + LOADING))
    for i in range(count):
        residue -= real(dot(responses, i, out.coloured, i))
        for j in range(count):
            out.signal[i, j] = dot(out.duals, i, out.coloured, j)

    slopes = len(out.across)
    for s in range(slopes):
        owner = s * count // slopes
        for i in range(n):
            out.across[s, i] = responses[count + s, i]
        for j in range(count):
            along = dot(out.duals, j, responses, count + s)
            for i in range(n):
                out.across[s, i] -= responses[j, i] * along
        out.score[s] = 2.0 * real(dot(out.coloured, owner, out.across, s))
        for t in range(s + 1):
            out.fisher[t, s] = 2.0 * inner(dot(out.across, t, out.across, s), out.signal[t * count // slopes, owner])
        out.fisher[s, s] = out.fisher[s, s] * (1.0 + 1e-9) + 1e-14
    invert(out.fisher, slopes, out.real_column)
    return larger(residue, 0.5 * LOADING * (n - count)), log_determinant


@routine
def _whiten(model: Any, projection: Any, noise: Any) -> None:
    """Give ``model`` its powers, and the whitener Q / s."""
    n, count = len(model.sample), len(model.powers)
    for k in range(count):
        model.powers[k] = real(projection.signal[k, k])
    for i in range(n):
        for j in range(n):
            entry = join(1.0 if i == j else 0.0, 0.0)
            for k in range(count):
                entry -= model.responses[k, i] * conj(projection.duals[k, j])
            model.whitener[i, j] = entry * (1.0 / noise)
