# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a further source would help a fit most: in a new direction, or split from one that it has.

With W the model's inverse on m dimensions, and q = v^H W S W v / v^H W v, a source with signature v lowers the misfit
by -log q - (m - 1) log((m - q) / (m - 1)). Splitting a source of power p by +-h adds power p h^2 along its slope.
"""

from typing import Any, NamedTuple

from ...kernels.compiling import helper, routine
from ...kernels.lanes import complexes, conj, lanes, larger, log, magnitude, real, reals, scatter, smaller, sqrt, where
from ...kernels.matrices import apply, dot, quadratic_form
from .fits import FIT
from .steering import BEAMS, beam_powers, move

# Half the split, in radians rms across the array: from just enough to part the two, to a third of a beamwidth.
LEAST_SPLIT, MOST_SPLIT = 0.004, 0.55
SPLIT_PREFERENCE = 1.02  # beside a source, the grid sees the same slope, but knows no distance


class Model(NamedTuple):
    """A fit in progress on lanes, with room to work.

    Attributes:
        sample: [L, L] the sample covariance S.
        whitener: [L, L] the model's inverse W, or its projector off the sources over the noise.
        directions: [K + 1, 3]; the last row is spare.
        powers: [K].
        responses: [K + K D, L] the sources' responses, then their slopes.
        work: [3, L, L] scratch.
    """

    sample: Any
    whitener: Any
    directions: Any
    powers: Any
    responses: Any
    work: Any


@helper
def new_model(n: int, count: int, dimensions: int) -> Model:
    responses = complexes(count * (1 + dimensions), n)
    return Model(complexes(n, n), complexes(n, n), reals(count + 1, 3), reals(count), responses, complexes(3, n, n))


@routine
def write_growth(manifold: Any, stretch: Any, model: Any, rank: int, fits: Any, rows: Any) -> None:
    """Score every grid point and every split for a ``model`` whose whitener has this ``rank``; write the best."""
    n, count, whitener = len(model.sample), len(model.powers), model.whitener
    product, columns, excess = model.work[0], model.work[1], model.work[2]
    for i in range(n):
        for j in range(n):
            columns[i, j] = conj(whitener[i, j])
    apply(model.sample, columns, n, product)
    for i in range(n):
        for j in range(i, n):
            excess[i, j] = dot(columns, i, product, j)
    floor = 1e-9 * real(whitener[0, 0])

    best, parent = lanes(-1.0), lanes(-1.0)
    x, y, z = lanes(0.0), lanes(0.0), lanes(0.0)
    for first in range(0, len(manifold.grid), BEAMS):
        excesses, weights = beam_powers(manifold, excess, first), beam_powers(manifold, whitener, first)
        for beam in range(min(BEAMS, len(manifold.grid) - first)):
            ratio = excesses[beam] / larger(weights[beam], floor)
            better, place = ratio > best, manifold.grid[first + beam]
            best = larger(ratio, best)
            x, y, z = where(better, place[0], x), where(better, place[1], y), where(better, place[2], z)

    for slope in range(count * manifold.dimensions):
        k, which = slope // manifold.dimensions, slope % manifold.dimensions
        weight = larger(quadratic_form(whitener, model.responses, count + slope), floor)
        ratio = quadratic_form(excess, model.responses, count + slope) / weight
        half = sqrt(magnitude(ratio - 1.0) / (weight * model.powers[k]))
        half = smaller(larger(half, LEAST_SPLIT / manifold.sharpness), MOST_SPLIT / manifold.sharpness)
        move(manifold, stretch, model.directions, k, half * (1 - which), half * which, model.directions, count)
        better, place = SPLIT_PREFERENCE * ratio > best, model.directions[count]
        best, parent = larger(SPLIT_PREFERENCE * ratio, best), where(better, k, parent)
        x, y, z = where(better, place[0], x), where(better, place[1], y), where(better, place[2], z)

    best = smaller(larger(best, 1.0), 0.999 * rank)
    scatter(fits.summary, rows, FIT.gain, -log(best) - (rank - 1) * log((rank - best) / (rank - 1)))
    for column, value in enumerate((x, y, z, parent)):
        scatter(fits.growth, rows, column, value)
