# SPDX-License-Identifier: GPL-3.0-or-later
"""What the antennas receive: wavefronts, array errors and the statistics of a window.

Every function works on a batch of N scenes. Lengths are in wavelengths and angles in degrees.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.directions import towards


def complex_normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Circular Gaussian values of unit power, complex64."""
    pairs = rng.standard_normal((*shape, 2), dtype=np.float32)
    pairs *= np.float32(0.5**0.5)
    return pairs.view(np.complex64)[..., 0]


def phasors(turns: np.ndarray) -> np.ndarray:
    """exp(2j pi turns) as complex64, through NumPy's vectorised single-precision sine and cosine."""
    radians = np.multiply(turns, 2 * np.pi, dtype=np.float32)
    values = np.empty(radians.shape, np.complex64)
    values.real, values.imag = np.cos(radians), np.sin(radians)
    return values


def wavefronts(
    positions: np.ndarray, angles: np.ndarray, elevations: ArrayLike = 0.0, curvatures: ArrayLike | None = None
) -> np.ndarray:
    """Element responses to K waves per scene.

    With p an element's position about the array's centre, e the unit vector towards the source and c one over the
    source's distance, the path is longer than the centre's by (g - 1) / c, where g = |e - c p|, and the element
    responds exp(-2j pi (g - 1) / c) / g. For c = 0 that is the plane wave exp(+2j pi p.e).

    Args:
        positions: [N, L, 3].
        angles: [N, K], clockwise from forward.
        elevations: [N, K], degrees up.
        curvatures: [N, K], one over the distance. Left out, the waves are plane.

    Returns:
        [N, L, K] complex64.
    """
    centred = (positions - positions.mean(axis=1, keepdims=True)).astype(np.float32)
    along = centred @ towards(np.asarray(angles, np.float32), np.asarray(elevations, np.float32)).transpose(0, 2, 1)
    if curvatures is None:
        return phasors(along)
    curvature = np.asarray(curvatures, np.float32)[:, None, :]
    shortening = 2 * along - curvature * (centred**2).sum(axis=2, keepdims=True)
    distance = np.sqrt(1 - curvature * shortening)
    return phasors(shortening / (1 + distance)) / distance


def array_responses(
    rng: np.random.Generator, positions: np.ndarray, gain_db: ArrayLike, phase_deg: ArrayLike, coupling: ArrayLike
) -> np.ndarray:
    """Random matrices that turn ideal element signals into those of imperfect arrays.

    The matrix is diag(g) (I + C). Each g has a log-normal gain and a normal phase. Mutual coupling C falls with
    distance, and its phase turns with distance from a random start.

    Args:
        rng: Source of randomness.
        positions: [N, L, 3].
        gain_db: Rms gain error, a scalar or [N].
        phase_deg: Rms phase error, a scalar or [N].
        coupling: Amplitude that leaks between neighbours (0.03 is -30 dB), a scalar or [N].

    Returns:
        [N, L, L] complex64.
    """
    scenes, elements = positions.shape[:2]
    gain, phase = rng.standard_normal((2, scenes, elements), dtype=np.float32)
    gains = 10 ** (gain * _column(gain_db) / 20) * phasors(phase * _column(phase_deg) / 360)
    points = positions.astype(np.float32)
    distances = np.sqrt(sum((axis[:, :, None] - axis[:, None, :]) ** 2 for axis in np.moveaxis(points, 2, 0)))
    nearest = np.min(distances, axis=(1, 2), where=~np.eye(elements, dtype=bool), initial=np.inf, keepdims=True)
    start, decay = rng.random((2, scenes, 1, 1), dtype=np.float32)
    falloff = np.maximum(distances / nearest, 1) ** -(1 + 2 * decay)
    leaks = _column(coupling)[..., None] * falloff * phasors(start - distances)
    leaks[:, np.arange(elements), np.arange(elements)] = 1
    return gains[:, :, None] * leaks


def draw_covariances(rng: np.random.Generator, covariances: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Draw X X^H / T for Gaussian windows without drawing X, by Bartlett's decomposition of the Wishart law.

    X X^H = (F B) (F B)^H, where F F^H = R, and B is lower triangular with unit normal entries under its diagonal
    and |B_kk|^2 ~ Gamma(T - k). A constant envelope changes only how a source's own power varies between windows,
    which no estimator can tell from a different power, so the draw stands for such signals too.

    Args:
        rng: Source of randomness.
        covariances: True covariances R, [N, L, L], positive definite.
        samples: Independent samples T per window, [N]; may be under L.

    Returns:
        [N, L, L] complex64.
    """
    scenes, elements = covariances.shape[:2]
    freedom = np.maximum(samples[:, None] - np.arange(elements), 0)
    rows, columns = np.tril_indices(elements, -1)
    triangle = np.zeros((scenes, elements, elements), np.complex128)
    triangle[:, rows, columns] = complex_normal(rng, scenes, len(rows)) * (freedom[:, columns] > 0)
    triangle[:, np.arange(elements), np.arange(elements)] = np.sqrt(rng.standard_gamma(freedom))
    return (gram(np.linalg.cholesky(covariances) @ triangle) / samples[:, None, None]).astype(np.complex64)


def gram(columns: np.ndarray) -> np.ndarray:
    """M M^H for each M in [N, L, K]."""
    return columns @ columns.conj().transpose(0, 2, 1)


def _column(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(-1, 1)
