# SPDX-License-Identifier: GPL-3.0-or-later
"""What every estimator returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.compiling import kernel

SPECTRUM_POINTS = 360
NARROWEST_PEAK = 1.5  # degrees of standard deviation, so that the spectrum's one-degree steps show every peak


@dataclass(frozen=True, eq=False)
class Estimates:
    """The sources in each of N windows, strongest first, NaN-padded to L - 1. Numbers are float32.

    Attributes:
        angles: [N, L - 1] degrees clockwise from forward.
        sigmas: [N, L - 1] one standard error of each angle, in degrees.
        snr_db: [N, L - 1] power of each source over the noise, at one element.
        valid: [N] false where the window held NaN, infinity or no power. It then has no angles.
        fit: [N] from 0, nothing like plane waves on this array, to 1.
        elevations: [N, L - 1] degrees up, or None unless elevation is estimated.
        elevation_sigmas: [N, L - 1] one standard error of each, or None.
        aliases: [N, L - 1, 3] other angles that each source could as well have, NaN-padded; None if none has any.
        bad_channels: [N, L] true for a channel that was dead or incoherent, and so left out; None if none was.
    """

    angles: np.ndarray
    sigmas: np.ndarray
    snr_db: np.ndarray
    valid: np.ndarray
    fit: np.ndarray
    _draw_spectrum: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    elevations: np.ndarray | None = None
    elevation_sigmas: np.ndarray | None = None
    aliases: np.ndarray | None = None
    bad_channels: np.ndarray | None = None

    @classmethod
    def invalid(cls, windows: int, elements: int, elevation: bool = False) -> "Estimates":
        """Windows that could not be used."""
        angles, sigmas, snr_db, *raised = np.full((5 if elevation else 3, windows, elements - 1), np.nan, np.float32)
        return cls(angles, sigmas, snr_db, np.zeros(windows, bool), np.zeros(windows, np.float32), None, *raised)

    def filled(
        self, parts: list[tuple[np.ndarray, "Estimates"]], draw_spectrum: Callable[[], np.ndarray] | None
    ) -> "Estimates":
        """These windows, with the rows of each of ``parts`` replaced by its estimates."""
        columns = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        for rows, part in parts:
            for name, values in vars(part).items():
                if isinstance(values, np.ndarray):
                    if columns[name] is None:
                        blank = False if values.dtype == bool else np.nan
                        columns[name] = np.full((len(self), *values.shape[1:]), blank, values.dtype)
                    columns[name][rows] = values
        columns["_draw_spectrum"] = draw_spectrum
        return Estimates(**columns)

    @property
    def counts(self) -> np.ndarray:
        """[N] number of sources."""
        return np.isfinite(self.angles).sum(axis=1)

    @cached_property
    def spectrum(self) -> np.ndarray:
        """[N, 360] from 0 to 1, where index i is i degrees clockwise. Made on first use.

        A classical method or the paper's gives its own. The default gives a peak as wide as its sigma at each angle.
        """
        if self._draw_spectrum:
            return self._draw_spectrum()
        spectrum, widths = np.zeros((len(self), SPECTRUM_POINTS), np.float32), self.sigmas
        if self.aliases is not None:  # such a sigma spans the aliases, which get peaks of their own
            widths = np.where(np.isnan(self.aliases[:, :, 0]), widths, np.float32(2 * NARROWEST_PEAK))
            for alias in np.moveaxis(self.aliases, 2, 0):
                _add_peaks(alias.copy(), widths, spectrum)
        _add_peaks(self.angles, widths, spectrum)
        return spectrum

    def __len__(self) -> int:
        return len(self.valid)


@kernel
def _add_peaks(angles: Any, sigmas: Any, spectrum: Any) -> None:
    for window in range(len(angles)):
        for k in range(angles.shape[1]):
            if not np.isnan(angles[window, k]):
                centre, width = angles[window, k], np.hypot(sigmas[window, k], NARROWEST_PEAK)
                reach = int(min(4 * width, SPECTRUM_POINTS / 2))
                for degree in range(round(centre) - reach, round(centre) + reach + 1):
                    height, index = np.exp(-0.5 * ((degree - centre) / width) ** 2), degree % SPECTRUM_POINTS
                    spectrum[window, index] = max(spectrum[window, index], height)
