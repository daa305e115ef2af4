# SPDX-License-Identifier: GPL-3.0-or-later
"""What every method's directions go through: powers and fit, degrees, aliases, and the strongest first."""

from typing import NamedTuple

import numpy as np

from ..arrays.array import Array
from ..kernels.matrices import LOADING
from .aliases import Sector, choose_among_aliases
from .estimates import Estimates
from .likelihood.batch import Likelihood
from .likelihood.fits import Fits
from .method import Batch, Directions
from .readout import WIDEST_SIGMA, read_angles, read_elevations


class Sources(NamedTuple):
    """S sources, each with its window and its place in that window's report."""

    windows: np.ndarray
    slots: np.ndarray
    vectors: np.ndarray
    errors: np.ndarray
    snr_db: np.ndarray
    rates: np.ndarray


def finish(array: Array, sector: Sector | None, batch: Batch, found: Directions) -> Estimates:
    """The estimates of a ``batch`` in which a method has ``found`` these directions."""
    manifold, shape = batch.likelihood.manifold, found.vectors.shape[:2]
    sources, fit = _describe(batch.likelihood, found)

    def padded(values: np.ndarray) -> np.ndarray:
        table = np.full((*shape, *values.shape[1:]), np.nan, np.float32)
        table[sources.windows, sources.slots] = values
        return table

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
        padded(sources.snr_db),
        np.ones(len(fit), bool),
        fit,
        elevations=padded(elevations) if raised else None,
        elevation_sigmas=padded(elevation_sigmas) if raised else None,
        aliases=None if choice.aliases is None else padded(choice.aliases),
        bad_channels=found.bad_channels,
    )


def _describe(likelihood: Likelihood, found: Directions) -> tuple[Sources, np.ndarray]:
    """The sources, and the fit [N]. Without errors of its own, a method gets the bound, widened by the misfit."""
    counts, elements = np.count_nonzero(found.vectors[:, :, 0] == found.vectors[:, :, 0], axis=1), likelihood.elements
    fit, parts = np.empty(len(counts), np.float32), []
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        windows = np.flatnonzero(counts == count)
        fits = likelihood.describe(Fits.starting_at(windows, found.vectors[windows, :count]), standing=False)
        fit[windows], each = fits.overall["quality"], fits.each
        if found.errors is None:
            dispersion = likelihood.chi_squared(windows, fits.overall["free_misfit"]) / max(
                elements**2 - count**2 - count - 1, 1
            )
            widening = np.sqrt(np.maximum(dispersion, 1) / likelihood.snapshots[windows])
            errors = np.stack([each["error"], each["rise_error"]], axis=2) * widening[:, None, None]
        else:
            errors = found.errors[windows, :count]
        noise = np.maximum(_noise_floor(likelihood, windows, count, found.bad_channels) - LOADING, 1e-8)
        slots = np.argsort(np.argsort(-each["power"], axis=1), axis=1) if count > 1 else np.zeros(each.shape, int)
        snr_db = 10 * np.log10(each["power"] / noise[:, None])
        columns = slots, fits.directions, errors, snr_db, each["rate"]
        parts.append((np.repeat(windows, count), *(column.reshape(-1, *column.shape[2:]) for column in columns)))
    return Sources(*map(np.concatenate, zip(*parts, strict=True))), fit


def _noise_floor(likelihood: Likelihood, windows: np.ndarray, count: int, bad: np.ndarray | None) -> np.ndarray:
    """The mean of the eigenvalues after ``count``; their median if a bad channel may add one of any size."""
    tail = likelihood.eigen.values[windows, count:]
    floor = tail.mean(axis=1)
    if bad is not None and (faulty := bad[windows].any(axis=1)).any():
        floor[faulty] = np.median(tail[faulty], axis=1)
    return floor
