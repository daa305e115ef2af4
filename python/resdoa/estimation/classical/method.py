# SPDX-License-Identifier: GPL-3.0-or-later
"""The classical methods, with a given or an estimated source count."""

import numpy as np

from ... import checks
from ...arrays.array import Array
from ...arrays.uniform import ULA
from ...errors import ParameterError
from ..method import Batch, Directions, SpectralMethod
from . import subspace
from .scanning import scan_for_peaks

SPECTRUM_RANGE_DB = (10, 40)


class Classical(SpectralMethod):
    """One of the methods in :mod:`.subspace`."""

    def __init__(self, array: Array, method: str, sources: int | str | None, forward_backward: bool) -> None:
        if method in subspace.LINE_METHODS and (not isinstance(array, ULA) or array.pattern):
            raise ParameterError(
                f"{method} needs a uniform line of ideal antennas, not {array!r}: use the method music"
            )
        if forward_backward and array.opposites is None:
            raise ParameterError(
                f"forward-backward averaging needs ideal antennas in opposite pairs, which {array} lacks: turn it off"
            )
        self._array, self._method = array, method
        self._opposites = array.opposites if forward_backward else None
        self._sources: int | str
        if sources is None or isinstance(sources, str):
            self._sources = checks.choice("the rule that counts sources", sources or "mdl", subspace.COUNT_RULES)
        else:
            self._sources = checks.whole("sources", sources, 1, array.elements - 1)

    def check(self, frequency: float | None, snapshots: float | None) -> None:
        if self._sources == "mdl" and snapshots is not None and snapshots < self._array.elements:
            raise ParameterError(
                f"{snapshots:g} snapshots cannot count sources on {self._array.elements} elements: use longer windows, "
                "or give the number of sources"
            )

    def locate(self, batch: Batch) -> Directions:
        eigenvalues, vectors, counts = self._subspaces(batch)
        array, matrices = self._array, subspace.method_matrices(self._method, eigenvalues, vectors, counts)
        if self._method in subspace.SPECTRAL_METHODS:
            heights = matrices if self._method == "bartlett" else -matrices
            return Directions.at(scan_for_peaks(array, batch, heights, counts))
        assert isinstance(array, ULA)
        sizes = array.size(batch.frequency) * batch.likelihood.stretch[:, None]
        if self._method == "esprit":
            return Directions.at(array.directions(subspace.esprit(vectors, counts), sizes))
        return Directions.at(array.directions(subspace.root_music(matrices, counts, sizes), sizes))

    def spectrum(self, batch: Batch, angles: np.ndarray) -> np.ndarray:
        """The method's spectrum on the horizon in dB, over its own depth. Root-MUSIC and ESPRIT show MUSIC's."""
        matrices = subspace.method_matrices(self._method, *self._subspaces(batch))
        forms = subspace.quadratic_forms(matrices, self._array.steering(angles, batch.frequency))
        levels = (10 if self._method == "bartlett" else -10) * np.log10(np.maximum(forms, 1e-12))
        depth = np.clip(np.ptp(levels, axis=1, keepdims=True), *SPECTRUM_RANGE_DB)
        return np.maximum(1 + (levels - levels.max(axis=1, keepdims=True)) / depth, 0)

    def _subspaces(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        covariances = batch.covariances
        if self._opposites is not None:
            covariances = subspace.forward_backward(covariances, self._opposites)
        eigenvalues, vectors = subspace.eigendecomposition(covariances)
        if isinstance(self._sources, int):
            return eigenvalues, vectors, np.full(len(covariances), self._sources)
        snapshots = batch.likelihood.snapshots[:, None]
        return eigenvalues, vectors, subspace.count_sources(eigenvalues, snapshots, self._sources)
