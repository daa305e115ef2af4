# SPDX-License-Identifier: GPL-3.0-or-later
"""One interface over every way of finding directions."""

import logging
import os
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..arrays.array import Array
from ..arrays.directions import wrap
from ..arrays.text import as_array
from ..errors import ModelError, ParameterError
from ..kernels.matrices import LOADING
from ..kernels.threads import in_threads
from .classical.method import Classical
from .classical.subspace import LINE_METHODS, SPECTRAL_METHODS
from .estimates import SPECTRUM_POINTS, Estimates
from .likelihood.batch import CORRELATED, INDEPENDENT, Likelihood
from .method import Method
from .network.card import ProposerReadout, read_card, read_network
from .network.catalogue import default_model, find_model, remedies
from .network.runner import Runner
from .screening import usable_windows

METHODS = ("network", *SPECTRAL_METHODS, *LINE_METHODS)
CHUNK_ENTRIES, LONGEST_CHUNK = 1 << 16, 2048  # covariance entries and windows in one pass

log = logging.getLogger(__name__)


class Estimator:
    """Finds the sources in covariance matrices. Large batches use several cores.

    Args:
        array: A :class:`ULA`, a :class:`UCA`, or text such as ``"uca:5:0.2m"``.
        model: An installed model's name, or a model folder. Left out, it follows from the array.
        method: ``"network"``, which is the one to use, or for comparison and for arrays without a model ``"music"``,
            ``"capon"``, ``"bartlett"``, and on a line ``"root-music"`` or ``"esprit"``.
        sources: For a classical method, the number of sources, or the rule that counts them: ``"mdl"`` (the
            default), ``"threshold"`` or ``"gap"``.
        forward_backward: For a classical method, average the covariance with its mirror image.

    >>> array = as_array("ula:8:0.5wl")
    >>> wave = array.steering(25.0)
    >>> covariance = 10 * np.outer(wave, wave.conj()) + np.eye(8)
    >>> Estimator(array).estimate(covariance, snapshots=500).angles[0, :2].round(1)
    array([25., nan], dtype=float32)
    """

    def __init__(
        self,
        array: Array | str,
        model: str | os.PathLike[str] | None = None,
        method: str = "network",
        sources: int | str | None = None,
        forward_backward: bool = False,
    ) -> None:
        self.array = as_array(array)
        self.method = checks.choice("method", method, METHODS)
        if self.method == "network" and (sources is not None or forward_backward):
            raise ParameterError(
                "sources and forward_backward belong to the classical methods: the network needs neither"
            )
        if self.method != "network" and model:
            raise ParameterError(f"{self.method} uses no model: leave out either the model or the method")
        self._method = (
            _load_network(self.array, model)
            if self.method == "network"
            else Classical(self.array, self.method, sources, forward_backward)
        )
        self._warned_of_aliases = False
        self.check()

    def check(self, snapshots: int | None = None, frequency: float | None = None) -> None:
        """Raise, naming the remedy, if this window length or frequency cannot be served."""
        size = None if self.array.in_metres and frequency is None else self.array.size(frequency)
        self._method.check(size, None if snapshots is None else checks.whole("snapshots", snapshots, 1))
        if size is not None and size > 0.5001 and not self.array.circular and not self._warned_of_aliases:
            self._warned_of_aliases = True
            log.warning(
                "elements are %.3g wavelengths apart, so angles beyond %.0f degrees are reported as their alias "
                "nearest broadside",
                size,
                np.degrees(np.arcsin(0.5 / size)),
            )

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first real window does not wait for it."""
        elements = self.array.elements
        matrices, _ = usable_windows(np.eye(elements) + 1, elements)
        self._estimate(matrices, 500, 0.3)
        Likelihood(matrices, False, 0.3, 500).fit(INDEPENDENT, np.arange(0), np.zeros((0, elements - 1)))

    def estimate(self, covariances: ArrayLike, snapshots: int = 500, frequency: float | None = None) -> Estimates:
        """Estimate each window's sources.

        Args:
            covariances: R = X X^H / T with channels as the rows of X, at any scale: [N, L, L], or [L, L] for one.
            snapshots: The window length T.
            frequency: Hz, for an array in metres.
        """
        size = self.array.size(frequency)
        self.check(checks.whole("snapshots", snapshots, 1), frequency)
        matrices, valid = usable_windows(covariances, self.array.elements)
        sources = np.full((3, len(valid), self.array.elements - 1), np.nan, np.float32)
        fit = np.zeros(len(valid), np.float32)

        def fill(rows: np.ndarray, part: np.ndarray) -> None:
            sources[:, rows], fit[rows] = self._estimate(part, snapshots, size)

        _in_chunks(fill, matrices, valid)
        angles, sigmas, snr_db = sources
        return Estimates(angles, sigmas, snr_db, valid, fit, lambda: self._spectrum(matrices, valid, snapshots, size))

    def _estimate(self, covariances: np.ndarray, snapshots: int, size: float) -> tuple[np.ndarray, np.ndarray]:
        """Angles, sigmas and SNRs as [3, N, L - 1], and the fit."""
        array = self.array
        likelihood = Likelihood(covariances, array.circular, size, snapshots)
        coordinates, errors, eigenvalues = self._method.locate(covariances, likelihood, size)
        fits = likelihood.describe(coordinates)
        if errors is None:
            errors = fits.errors * np.sqrt(np.maximum(likelihood.dispersion(CORRELATED, fits), 1) / snapshots)[:, None]
        is_noise = np.arange(array.elements) >= fits.counts[:, None]
        noise = np.maximum((eigenvalues * is_noise).sum(axis=1) / (array.elements - fits.counts) - LOADING, 1e-8)
        sources = np.stack(
            [
                array.angles(coordinates, size),
                array.angle_errors(coordinates, errors, size),
                10 * np.log10(fits.powers / noise[:, None]),
            ]
        )
        return sources[:, np.arange(len(noise))[:, None], np.argsort(-fits.powers, axis=1)], fits.fit

    def _spectrum(self, matrices: np.ndarray, valid: np.ndarray, snapshots: int, size: float) -> np.ndarray:
        angles = wrap(np.arange(SPECTRUM_POINTS, dtype=float))
        in_view = np.flatnonzero(self.array.circular | (np.abs(angles) <= 90))
        spectrum = np.zeros((len(valid), SPECTRUM_POINTS), np.float32)

        def fill(rows: np.ndarray, part: np.ndarray) -> None:
            spectrum[rows[:, None], in_view] = self._method.spectrum(part, snapshots, size, angles[in_view])

        _in_chunks(fill, matrices, valid)
        return spectrum


def _in_chunks(work: Callable[[np.ndarray, np.ndarray], None], matrices: np.ndarray, valid: np.ndarray) -> None:
    """Give ``work`` the valid windows' indices and matrices, a cacheful at a time. Its kernels release the GIL."""
    rows, step = np.flatnonzero(valid), min(max(CHUNK_ENTRIES // matrices.shape[1] ** 2, 8), LONGEST_CHUNK)
    chunks = [rows[start : start + step] for start in range(0, len(rows), step)]
    list(in_threads(lambda chunk: work(chunk, matrices[chunk]), chunks, worthwhile=len(chunks) > 1))


def _load_network(array: Array, model: str | os.PathLike[str] | None) -> Method:
    folder = find_model(model) if model else default_model(array)
    card = read_card(folder)
    if (card.kind, card.elements) != (array.kind, array.elements):
        raise ModelError(
            f"model {folder.name} is for {card.kind}:{card.elements}, not {array}: leave the model out, "
            f"{remedies(array)}"
        )
    runner = Runner(read_network(folder, card))
    if isinstance(card.readout, ProposerReadout):
        from .network.method import FieldNetwork

        return FieldNetwork(array, folder.name, card.readout, runner)
    from .paper.method import PaperNetwork

    return PaperNetwork(array, folder.name, card.readout, runner)
