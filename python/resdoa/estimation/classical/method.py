# SPDX-License-Identifier: GPL-3.0-or-later
"""The classical methods, with a given or an estimated source count."""

import numpy as np

from ... import checks
from ...arrays.array import Array
from ...arrays.uniform import responses
from ...errors import ParameterError
from ..likelihood.batch import Likelihood
from ..method import Directions, Method
from . import subspace as classical

POINTS_PER_BEAMWIDTH = 64
SPECTRUM_RANGE_DB = (10, 40)


class Classical(Method):
    """One of the methods in :mod:`..dsp.classical`."""

    def __init__(self, array: Array, method: str, sources: int | str | None, forward_backward: bool) -> None:
        if array.circular and method in classical.LINE_METHODS:
            raise ParameterError(f"{method} needs a line, and {array} is a circle: use the method music")
        if forward_backward and array.circular and array.elements % 2:
            raise ParameterError(
                f"forward-backward averaging needs opposite elements, which {array} lacks: turn it off"
            )
        self._array, self._method, self._forward_backward = array, method, forward_backward
        self._sources: int | str
        if sources is None or isinstance(sources, str):
            self._sources = checks.choice("the rule that counts sources", sources or "mdl", classical.COUNT_RULES)
        else:
            self._sources = checks.whole("sources", sources, 1, array.elements - 1)

    def check(self, size: float | None, snapshots: int | None) -> None:
        if self._sources == "mdl" and snapshots is not None and snapshots < self._array.elements:
            raise ParameterError(
                f"{snapshots} snapshots cannot count sources on {self._array.elements} elements: use longer windows, "
                "or give the number of sources"
            )

    def locate(self, covariances: np.ndarray, likelihood: Likelihood, size: float) -> Directions:
        eigenvalues, vectors, counts = self._subspaces(covariances, likelihood.snapshots)
        if self._method == "esprit":
            return Directions(classical.esprit(vectors, counts), None, eigenvalues)
        array, matrices = self._array, classical.method_matrices(self._method, eigenvalues, vectors, counts)
        if self._method == "root-music":
            return Directions(classical.root_music(matrices, counts, size), None, eigenvalues)
        points = POINTS_PER_BEAMWIDTH * max(array.elements, int(12 * size) * array.circular)
        closed = array.circular or size >= 0.5
        reach = points // 2 if closed else int(size * points) + 2
        grid = np.arange(-reach, reach + (not closed)) / points
        forms = classical.quadratic_forms(matrices, responses(array.elements, array.circular, size, grid))
        heights = forms if self._method == "bartlett" else -forms
        return Directions(classical.highest_peaks(heights, grid, counts, array.elements - 1, closed), None, eigenvalues)

    def spectrum(self, covariances: np.ndarray, snapshots: int, size: float, angles: np.ndarray) -> np.ndarray:
        """The method's spectrum in dB, over its own depth. Root-MUSIC and ESPRIT have none, and show MUSIC's."""
        matrices = classical.method_matrices(self._method, *self._subspaces(covariances, snapshots))
        array = self._array
        forms = classical.quadratic_forms(
            matrices, responses(array.elements, array.circular, size, array.coordinates(angles, size))
        )
        levels = (10 if self._method == "bartlett" else -10) * np.log10(np.maximum(forms, 1e-12))
        depth = np.clip(np.ptp(levels, axis=1, keepdims=True), *SPECTRUM_RANGE_DB)
        return np.maximum(1 + (levels - levels.max(axis=1, keepdims=True)) / depth, 0)

    def _subspaces(self, covariances: np.ndarray, snapshots: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._forward_backward:
            covariances = classical.forward_backward(covariances, self._array.circular)
        eigenvalues, vectors = classical.eigendecomposition(covariances)
        if isinstance(self._sources, int):
            return eigenvalues, vectors, np.full(len(covariances), self._sources)
        return eigenvalues, vectors, classical.count_sources(eigenvalues, snapshots, self._sources)
