# SPDX-License-Identifier: GPL-3.0-or-later
"""Eigenvalues and eigenvectors of small Hermitian matrices, on lanes.

Householder reflections H_k and unit phases D make A real and tridiagonal, T = D^H H_n .. H_0 A H_0 .. H_n D. Shifted QL
steps diagonalise T, and its eigenvectors are carried back through D and the reflections.
"""

from typing import Any, NamedTuple

from .compiling import helper, routine, short_routine
from .lanes import complexes, conj, inner, join, lanes, larger, magnitude, power, real, reals, sqrt, total, where

MOST_STEPS = 30  # for one eigenvalue, which needs two or three
NEGLIGIBLE = 1e-13  # of the trace: a coupling that even a 60 dB window's noise eigenvalues cannot feel
TINY = 1e-140


class Workspace(NamedTuple):
    """What :func:`diagonalise` works in.

    Attributes:
        couplings: [L] the entries beside T's diagonal.
        rotated: [L, L] T's eigenvectors, as rows.
        phases: [L] the diagonal of D.
        products: [L] scratch.
    """

    couplings: Any
    rotated: Any
    phases: Any
    products: Any


@helper
def new_workspace(n: int) -> Workspace:
    return Workspace(reals(n), reals(n, n), complexes(n), complexes(n))


@routine
def diagonalise(matrix: Any, values: Any, vectors: Any, work: Any) -> None:
    """Eigenvalues, largest first, and eigenvectors as the rows of ``vectors``, from the upper triangle of ``matrix``.

    ``matrix`` is overwritten. Its trace must be of the order of its largest entry.
    """
    n, trace = len(matrix), lanes(0.0)
    work.phases[0] = join(1.0, 0.0)
    for k in range(n):
        values[k] = real(matrix[k, k])
        trace += values[k]
        if k + 1 < n:
            _reflect(matrix, k, work)
        for i in range(n):
            work.rotated[k, i] = lanes(1.0 if i == k else 0.0)
    for first in range(n - 1):
        for _ in range(MOST_STEPS):
            active = magnitude(work.couplings[first]) > NEGLIGIBLE * trace
            if total(active) == 0:
                break
            _take_ql_step(values, work.couplings, work.rotated, first, active)
    _sort(values, work.rotated)
    for row in range(n):
        for i in range(n):
            vectors[row, i] = work.phases[i] * work.rotated[row, i]
    for k in range(n - 2, -1, -1):
        _carry_back(matrix[k, k + 1 :], vectors)


@short_routine
def _reflect(matrix: Any, k: int, work: Any) -> None:
    """Clear column k below its first coupling by H = I - v v^H, and keep v in the rest of row k."""
    n, normal, products = len(matrix), matrix[k], work.products
    squared = lanes(0.0)
    for i in range(k + 1, n):
        squared += power(normal[i])
    length, lead = sqrt(squared), sqrt(power(normal[k + 1]))
    phase = where(lead > TINY, conj(normal[k + 1]) / larger(lead, TINY), join(1.0, 0.0))
    work.couplings[k], work.phases[k + 1] = length, -phase * work.phases[k]
    scale = where(length > TINY, 1.0 / sqrt(larger(squared + length * lead, TINY * TINY)), 0.0)
    for i in range(k + 1, n):
        normal[i], products[i] = conj(normal[i]) * scale, join(0.0, 0.0)
    normal[k + 1] += phase * (length * scale)

    along = lanes(0.0)
    for i in range(k + 1, n):
        product = products[i] + normal[i] * real(matrix[i, i])
        for j in range(i + 1, n):
            product += matrix[i, j] * normal[j]
            products[j] += conj(matrix[i, j]) * normal[i]
        products[i] = product
        along += inner(normal[i], product)
    for i in range(k + 1, n):
        products[i] -= normal[i] * (0.5 * along)
    for i in range(k + 1, n):
        for j in range(i, n):
            matrix[i, j] -= normal[i] * conj(products[j]) + products[i] * conj(normal[j])


@short_routine
def _take_ql_step(values: Any, couplings: Any, rotated: Any, first: int, active: Any) -> None:
    """T - s I = Q L becomes L Q + s I from row ``first`` on, with Wilkinson's shift s, in the ``active`` lanes.

    The shift is explicit, so that a coupling which is already zero in some lane needs no care.
    """
    n, half_gap, coupling = len(values), 0.5 * (values[first + 1] - values[first]), couplings[first]
    reach = magnitude(half_gap) + sqrt(half_gap * half_gap + coupling * coupling) + TINY
    shift = values[first] - coupling * coupling / where(half_gap < 0.0, -reach, reach)
    pivot, cosine, sine = values[n - 1] - shift, lanes(1.0), lanes(0.0)
    for i in range(n - 2, first - 1, -1):
        shifted, turned_coupling, turned_pivot = values[i] - shift, cosine * couplings[i], cosine * pivot
        radius = sqrt(pivot * pivot + couplings[i] * couplings[i])
        couplings[i + 1] = where(active, sine * radius, couplings[i + 1])
        turns = active * (radius > TINY)
        cosine, sine = where(turns, pivot / radius, 1.0), where(turns, couplings[i] / radius, 0.0)
        pivot = cosine * shifted - sine * turned_coupling
        value = turned_pivot + sine * (cosine * turned_coupling + sine * shifted) + shift
        values[i + 1] = where(active, value, values[i + 1])
        for k in range(n):
            upper, lower = rotated[i, k], rotated[i + 1, k]
            rotated[i, k], rotated[i + 1, k] = cosine * upper - sine * lower, sine * upper + cosine * lower
    couplings[first] = where(active, sine * pivot, coupling)
    values[first] = where(active, cosine * pivot + shift, values[first])


@short_routine
def _sort(values: Any, rows: Any) -> None:
    for i in range(len(values)):
        for j in range(i + 1, len(values)):
            swap = values[j] > values[i]
            values[i], values[j] = where(swap, values[j], values[i]), where(swap, values[i], values[j])
            for k in range(len(values)):
                upper, lower = rows[i, k], rows[j, k]
                rows[i, k], rows[j, k] = where(swap, lower, upper), where(swap, upper, lower)


@short_routine
def _carry_back(normal: Any, vectors: Any) -> None:
    """Reflect the last entries of each row of ``vectors`` by I - v v^H, with v the ``normal``."""
    for row in range(len(vectors)):
        tail, along = vectors[row, len(vectors) - len(normal) :], join(0.0, 0.0)
        for i in range(len(normal)):
            along += conj(normal[i]) * tail[i]
        for i in range(len(normal)):
            tail[i] -= normal[i] * along
