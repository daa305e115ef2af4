# SPDX-License-Identifier: GPL-3.0-or-later
"""Telling covariance matrices from broken windows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ParameterError
from ..kernels.compiling import kernel


def usable_windows(covariances: ArrayLike, elements: int) -> tuple[np.ndarray, np.ndarray]:
    """A complex64 copy [N, L, L] of ``covariances`` at unit mean power, and which of them [N] can be covariances."""
    matrices = np.asarray(covariances)
    if matrices.ndim not in (2, 3) or matrices.shape[-2:] != (elements, elements) or matrices.dtype.kind not in "cfiu":
        raise ParameterError(
            f"covariances must be numbers of shape [N, {elements}, {elements}] for this array, not "
            f"{list(matrices.shape)}"
        )
    matrices = matrices.reshape(-1, elements, elements)
    if matrices.dtype != np.complex64:
        with np.errstate(all="ignore"):
            matrices = (matrices / np.abs(np.trace(matrices, axis1=1, axis2=2))[:, None, None]).astype(np.complex64)
    scaled, valid = np.array(matrices, order="C"), np.empty(len(matrices), bool)
    _normalise(scaled, valid)
    return scaled, valid


@kernel
def _normalise(matrices: Any, valid: Any) -> None:
    n = matrices.shape[1]
    for w in range(len(matrices)):
        trace = 0.0
        for i in range(n):
            trace += matrices[w, i, i].real
        good, scale = 1e-36 < trace < np.inf, np.float32(n / trace)
        for i in range(n):
            for j in range(n):
                matrices[w, i, j] = complex(matrices[w, i, j].real * scale, matrices[w, i, j].imag * scale)
        for i in range(n):
            for j in range(i, n):
                upper, skew = matrices[w, i, j], matrices[w, i, j] - matrices[w, j, i].conjugate()
                bound = 1.001 * matrices[w, i, i].real * matrices[w, j, j].real + 1e-6
                good &= (upper.real**2 + upper.imag**2 <= bound) & (skew.real**2 + skew.imag**2 < 1e-4)
        valid[w] = good
