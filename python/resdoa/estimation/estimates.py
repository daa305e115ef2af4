# SPDX-License-Identifier: GPL-3.0-or-later
"""What every estimator returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

SPECTRUM_POINTS = 360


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
    _draw_spectrum: Callable[[], np.ndarray] = field(repr=False)
    elevations: np.ndarray | None = None
    elevation_sigmas: np.ndarray | None = None
    aliases: np.ndarray | None = None
    bad_channels: np.ndarray | None = None

    @classmethod
    def invalid(cls, windows: int, elements: int) -> "Estimates":
        """Windows that could not be used."""
        angles, sigmas, snr_db = np.full((3, windows, elements - 1), np.nan, np.float32)
        valid, fit = np.zeros(windows, bool), np.zeros(windows, np.float32)
        return cls(angles, sigmas, snr_db, valid, fit, lambda: np.zeros((windows, SPECTRUM_POINTS), np.float32))

    @property
    def counts(self) -> np.ndarray:
        """[N] number of sources."""
        return np.isfinite(self.angles).sum(axis=1)

    @cached_property
    def spectrum(self) -> np.ndarray:
        """[N, 360] from 0 to 1, where index i is i degrees clockwise and a line's rear is 0. Made on first use."""
        return self._draw_spectrum()

    def __len__(self) -> int:
        return len(self.valid)
