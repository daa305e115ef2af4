# SPDX-License-Identifier: GPL-3.0-or-later
"""One interface over every way of finding directions."""

import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..arrays.array import Array
from ..arrays.directions import wrap
from ..arrays.planning import check_size
from ..arrays.text import as_array
from ..errors import ParameterError
from ..kernels.threads import in_threads
from .aliases import Sector
from .classical.method import Classical
from .classical.subspace import LINE_METHODS, SPECTRAL_METHODS
from .eigen import decompose
from .estimates import SPECTRUM_POINTS, Estimates
from .finishing import finish
from .likelihood.batch import Likelihood
from .likelihood.manifold import band_centres, manifold_of
from .loading import load_method
from .method import Batch, SpectralMethod
from .screening import usable_windows

METHODS = ("network", *SPECTRAL_METHODS, *LINE_METHODS)
CHUNK_ENTRIES, LONGEST_CHUNK = 1 << 18, 4096  # covariance entries and windows in one pass


class _Windows(NamedTuple):
    """N covariances, and of each: whether it is usable, its snapshots, frequency and fractional bandwidth."""

    matrices: np.ndarray
    valid: np.ndarray
    snapshots: np.ndarray
    frequencies: np.ndarray | None
    bandwidths: np.ndarray


class Estimator:
    """Finds the sources in covariance matrices, on any array. Large batches use several cores.

    Args:
        array: A :class:`ULA`, :class:`UCA` or :class:`CustomArray`, text such as ``"uca:5:0.2m"``, or an array file.
        model: An installed model's name, or a model folder. Left out, it follows from the array.
        method: ``"network"``, which is the one to use, or for comparison ``"music"``, ``"capon"``, ``"bartlett"``,
            and on a uniform line ``"root-music"`` or ``"esprit"``.
        sources: For a classical method, the number of sources, or the rule that counts them: ``"mdl"`` (the
            default), ``"threshold"`` or ``"gap"``.
        forward_backward: For a classical method, average the covariance with its mirror image.
        elevation: Also estimate elevation, on an array that is not a line.
        sector: From and to, in degrees clockwise: where sources are known to be. Of angles that look alike, a line's
            mirror images among them, one inside is reported.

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
        *,
        elevation: bool = False,
        sector: Sector | None = None,
    ) -> None:
        self.array = as_array(array)
        self.method = checks.choice("method", method, METHODS)
        self.elevation, self.sector = bool(elevation), _checked_sector(sector)
        if self.method == "network" and (sources is not None or forward_backward):
            raise ParameterError(
                "sources and forward_backward belong to the classical methods: the network needs neither"
            )
        if self.method != "network" and model:
            raise ParameterError(f"{self.method} uses no model: leave out either the model or the method")
        if self.elevation and not self.array.sees_elevation:
            raise ParameterError(
                f"{self.array} is a line, on which every direction of a cone looks the same: turn elevation off, or "
                "move an element off the line"
            )
        self._method = (
            load_method(self.array, model, self.elevation)
            if self.method == "network"
            else Classical(self.array, self.method, sources, forward_backward)
        )
        self.check()

    def check(self, snapshots: float | None = None, frequency: float | None = None) -> None:
        """Raise, naming the remedy, if this window length or frequency cannot be served."""
        frequency = None if frequency is None else checks.positive("frequency", frequency)
        if frequency or not self.array.in_metres:
            check_size(self.array, frequency)
        self._method.check(frequency, None if snapshots is None else checks.number("snapshots", snapshots, 1))

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first real window does not wait for it."""
        array, frequency = self.array, self.array.natural_frequency
        rng = np.random.default_rng(0)
        # Scrambled phases, so that no first fit convinces and every kind of search runs.
        signatures = np.exp(2j * np.pi * rng.random((8, array.elements, 3))) * [10, 3, 0.5]
        covariances = signatures @ signatures.conj().transpose(0, 2, 1) + np.eye(array.elements)
        self.estimate(covariances[: 8 if array.elements < 16 else 1], 500, frequency).spectrum  # noqa: B018

    def estimate(
        self,
        covariances: ArrayLike,
        snapshots: ArrayLike = 500,
        frequency: ArrayLike | None = None,
        bandwidth: ArrayLike | None = None,
    ) -> Estimates:
        """Estimate each window's sources. The last three arguments are each one number, or one for each window.

        Args:
            covariances: R = X X^H / T with channels as the rows of X, at any scale: [N, L, L], or [L, L] for one.
            snapshots: The independent samples T in a window.
            frequency: Hz, for an array in metres.
            bandwidth: Hz that a signal may span. With a frequency, it keeps a wide signal from reading as several.
        """
        matrices, valid = usable_windows(covariances, self.array.elements)
        if frequency is None:
            self.array.scale()  # an array in metres says what it lacks
        frequencies = None if frequency is None else checks.each("frequency", frequency, len(valid), 1e-3)
        bandwidths = checks.each("bandwidth", 0 if bandwidth is None else bandwidth, len(valid), 0)
        bandwidths /= np.inf if frequencies is None else frequencies
        windows = _Windows(matrices, valid, checks.each("snapshots", snapshots, len(valid), 1), frequencies, bandwidths)
        chunks = list(self._chunks(windows))
        parts = list(in_threads(lambda chunk: self._estimate(windows, *chunk), chunks, worthwhile=len(chunks) > 1))
        spectrum = partial(self._spectrum, windows) if isinstance(self._method, SpectralMethod) else None
        if len(parts) == 1 and valid.all() and not spectrum:
            return parts[0]
        blank = Estimates.invalid(len(valid), self.array.elements, self.elevation)
        return blank.filled([(rows, part) for (rows, _), part in zip(chunks, parts, strict=True)], spectrum)

    def _chunks(self, windows: _Windows) -> Iterator[tuple[np.ndarray, float | None]]:
        """The valid windows' indices, a cacheful of one band at a time, and that band's frequency."""
        rows = np.flatnonzero(windows.valid)
        step = min(max(CHUNK_ENTRIES // self.array.elements**2, 8), LONGEST_CHUNK)
        bands: list[tuple[np.ndarray, float | None]] = [(rows, None)]
        if len(rows) and windows.frequencies is not None and (self.array.in_metres or self.array.pattern):
            centres = band_centres(self.array, windows.frequencies[rows])
            bands = [(rows[centres == centre], float(centre)) for centre in np.unique(centres)]
        for members, frequency in bands:
            for start in range(0, len(members), step):
                yield members[start : start + step], frequency

    def _batch(self, windows: _Windows, rows: np.ndarray, frequency: float | None) -> Batch:
        matrices, snapshots = windows.matrices[rows], windows.snapshots[rows]
        self._method.check(frequency, snapshots.min())
        stretch = windows.frequencies[rows] / frequency if self.array.in_metres else 1.0  # type: ignore[index]
        manifold = manifold_of(self.array, frequency, self.elevation)
        return Batch(
            matrices, Likelihood(decompose(matrices), manifold, stretch, snapshots), frequency, windows.bandwidths[rows]
        )

    def _estimate(self, windows: _Windows, rows: np.ndarray, frequency: float | None) -> Estimates:
        batch = self._batch(windows, rows, frequency)
        return finish(self.array, self.sector, batch, self._method.locate(batch))

    def _spectrum(self, windows: _Windows) -> np.ndarray:
        assert isinstance(self._method, SpectralMethod)
        angles = wrap(np.arange(SPECTRUM_POINTS, dtype=float))
        in_view = np.flatnonzero(self.array.fold(angles) == angles)
        spectrum = np.zeros((len(windows.valid), SPECTRUM_POINTS), np.float32)
        for rows, frequency in self._chunks(windows):
            spectrum[rows[:, None], in_view] = self._method.spectrum(
                self._batch(windows, rows, frequency), angles[in_view]
            )
        return spectrum


def _checked_sector(sector: Sector | None) -> Sector | None:
    if sector is None:
        return None
    if isinstance(sector, str) or np.shape(sector) != (2,):
        raise ParameterError(f"sector must be two angles, from and to in degrees clockwise, not {sector!r}")
    start, end = (checks.number("each end of the sector", angle, -360, 360) for angle in sector)
    if start == end:
        raise ParameterError(f"the sector from {start:g} to {end:g} degrees is empty: widen it")
    return start, end
