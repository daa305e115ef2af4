# SPDX-License-Identifier: GPL-3.0-or-later
"""What every method's directions go through: powers and fit, degrees, aliases, and the strongest first."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays.array import Array
from ..kernels.compiling import kernel
from ..kernels.matrices import LOADING
from .aliases import Sector, choose_among_aliases
from .estimates import Estimates
from .likelihood.batch import Likelihood
from .likelihood.fits import Fits
from .method import Batch, Directions
from .readout import WIDEST_SIGMA, read_angles, read_elevations


class Sources(NamedTuple):
    """S sources, each with its place in the flattened [N, L - 1] table of a report."""

    places: np.ndarray
    vectors: np.ndarray
    errors: np.ndarray
    snr: np.ndarray
    rates: np.ndarray


def finish(array: Array, sector: Sector | None, batch: Batch, found: Directions) -> Estimates:
    """The estimates of a ``batch`` in which a method has ``found`` these directions."""
    manifold, shape = batch.likelihood.manifold, found.vectors.shape[:2]
    _describe(batch.likelihood, found)
    total = np.count_nonzero(found.vectors[:, :, 0] == found.vectors[:, :, 0])
    sources = Sources(np.empty(total, np.intp), np.empty((total, 3)), np.empty((total, 2)), *np.empty((2, total)))
    _list_by_power(found, batch.likelihood.eigen.values, sources)

    def padded(values: np.ndarray) -> np.ndarray:
        table = np.full((shape[0] * shape[1], *values.shape[1:]), np.nan, np.float32)
        table[sources.places] = values
        return table.reshape(*shape, *values.shape[1:])

    angles, sigmas = read_angles(array, manifold, sources.vectors, sources.errors)
    raised = manifold.dimensions == 2
    elevations, elevation_sigmas = (
        read_elevations(manifold, sources.vectors, sources.errors) if raised else np.zeros((2, len(angles)))
    )
    if array.pattern:  # its errors are partly common to the elements, so they average down less than noise does
        sensitivity = np.maximum(array.sensitivity(angles, batch.frequency, elevations), 1e-9)
        unmeasured = array.pattern.uncertainty(angles, batch.frequency) / np.sqrt(array.elements) / sensitivity
        sigmas = np.minimum(np.hypot(sigmas, unmeasured), WIDEST_SIGMA)
    phase_errors = sources.errors[:, 0] * sources.rates
    choice = choose_among_aliases(array, batch.frequency, sector, angles, sigmas, phase_errors, elevations)
    return Estimates(
        padded(choice.angles),
        padded(choice.sigmas),
        padded(10 * np.log10(sources.snr)),
        np.ones(len(found.fit), bool),
        found.fit.astype(np.float32),
        elevations=padded(elevations) if raised else None,
        elevation_sigmas=padded(elevation_sigmas) if raised else None,
        aliases=None if choice.aliases is None else padded(choice.aliases),
        bad_channels=found.bad_channels if found.bad_channels.any() else None,
    )


def _describe(likelihood: Likelihood, found: Directions) -> None:
    """Work out what a method has left open. Without errors of its own, it gets the bound, widened by the misfit."""
    left_open = np.flatnonzero(np.isnan(found.fit))
    counts = np.count_nonzero(~np.isnan(found.vectors[left_open, :, 0]), axis=1)
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        windows = left_open[counts == count]
        fits = likelihood.describe(Fits.starting_at(windows, found.vectors[windows, :count]), standing=False)
        found.fit[windows], each = fits.overall["quality"], fits.each
        found.powers[windows, :count], found.rates[windows, :count] = each["power"], each["rate"]
        if count and not found.errors[windows[0], 0, 0]:
            freedom = max(likelihood.elements**2 - count**2 - count - 1, 1)
            dispersion = likelihood.chi_squared(windows, fits.overall["free_misfit"]) / freedom
            widening = np.sqrt(np.maximum(dispersion, 1) / likelihood.snapshots[windows])[:, None, None]
            found.errors[windows, :count] = np.stack([each["error"], each["rise_error"]], axis=2) * widening


@kernel
def _list_by_power(found: Directions, eigenvalues: Any, sources: Sources) -> None:
    """The noise is the mean of the eigenvalues that no source needs; their median if a bad channel may add any."""
    (windows, most), listed = found.powers.shape, 0
    for window in range(windows):
        count, noise, faulty = 0, 0.0, False
        while count < most and not np.isnan(found.vectors[window, count, 0]):
            count += 1
        for i in range(most + 1):
            noise += eigenvalues[window, i] * (i >= count) / (most + 1 - count)
            faulty |= found.bad_channels[window, i]
        noise = max((eigenvalues[window, (count + most) // 2] if faulty else noise) - LOADING, 1e-8)
        for k in range(count):
            power, slot = found.powers[window, k], 0
            for other in range(count):
                slot += found.powers[window, other] > power or (found.powers[window, other] == power and other < k)
            sources.places[listed], sources.snr[listed] = window * most + slot, power / noise
            sources.rates[listed] = found.rates[window, k]
            for axis in range(3):
                sources.vectors[listed, axis] = found.vectors[window, k, axis]
            for which in range(2):
                sources.errors[listed, which] = found.errors[window, k, which]
            listed += 1
