# SPDX-License-Identifier: GPL-3.0-or-later
"""Sums over a transmission's sightings, which take the same room however long it lasts."""

import cmath
import math
from typing import Any

import numpy as np

from .patches import STEADY_CARRIER
from .sightings import Sighting

QUANTILES = 0.005, 0.05, 0.95, 0.995  # of the power: the band's edges, and its core's
LONGEST_SKIRT = 0.3  # of the core's width, as a Gaussian's is. Unfiltered keying would give ten times its main lobe.
SPREADING = 1.5  # bins that the filter bank adds to a width, in quadrature
EQUALLY_GOOD_DEG = 2.0  # sigmas well under this count alike, so that a moving source is averaged evenly
CARRIER_BINS = 3.0  # a bare carrier is no wider


class Totals:
    """Angles are averaged by time over variance. Their noise averages out; the array's errors and movement do not.

    Attributes:
        start: The first frame, and ``stop`` the one after the last.
        frames: On the air in between.
    """

    def __init__(self, bins: int) -> None:
        self.start, self.stop, self.frames = math.inf, -math.inf, 0.0
        self._energies = np.zeros(bins, np.float32)  # at one element, over the noise in a cell
        self._turn, self._energy = 0j, 0.0
        self._weight = self._scatter = self._noise = self._bias = self._fit = 0.0
        self._elevation, self._alias = np.zeros(2), math.nan
        self._direction = 0j

    def add(self, sighting: Sighting) -> None:
        box, lead = sighting.box, sighting.lead
        self.frames += box.frames - max(min(box.stop, self.stop) - max(box.start, self.start), 0)
        self.start, self.stop = min(self.start, box.start), max(self.stop, box.stop)
        for patch in sighting.patches:
            self._energies[patch.box.low : patch.box.high] += patch.spectrum * (patch.box.frames / patch.gain)
        self._turn, self._energy = self._turn + lead.turn * lead.energy, self._energy + lead.energy
        if math.isfinite(lead.angle):
            weight = box.frames / (lead.sigma**2 + EQUALLY_GOOD_DEG**2)
            self._weight += weight
            self._direction += cmath.rect(weight, math.radians(lead.angle))
            self._noise += (weight * lead.scatter) ** 2
            self._scatter += weight * lead.scatter**2
            self._bias += weight * (lead.sigma**2 - lead.scatter**2)
            self._elevation += (weight * lead.elevation, weight * lead.elevation_sigma)
            self._alias = lead.alias
            self._fit += weight * lead.fit

    @property
    def located(self) -> bool:
        return self._weight > 0

    def direction(self) -> dict[str, Any]:
        """The fields of a :class:`Transmission` that tell where it came from."""
        mean = self._direction / self._weight
        spread = math.degrees(math.sqrt(max(-2 * math.log(max(abs(mean), 1e-9)), 0))) ** 2
        movement = max(spread - 2 * self._scatter / self._weight, 0)
        variance = self._noise / self._weight**2 + max(self._bias / self._weight, movement)
        fields = {"angle": math.degrees(cmath.phase(mean)), "sigma": math.sqrt(variance), "alias": self._alias}
        fields["elevation"], fields["elevation_sigma"] = (self._elevation / self._weight).tolist()
        fields["fit"] = self._fit / self._weight
        return {name: value for name, value in fields.items() if math.isfinite(value)}

    def band(self) -> tuple[float, float, float]:
        """Its centre and width in bins, and its SNR in dB."""
        used = np.flatnonzero(self._energies)
        first, energies = used[0], np.maximum(self._energies[used[0] : used[-1] + 1], 1e-9).astype(float)
        shares = np.append(0, np.cumsum(energies)) / energies.sum()
        low, core_low, core_high, high = np.interp(QUANTILES, shares, np.arange(len(shares)) + first - 0.5)
        skirt = LONGEST_SKIRT * (core_high - core_low) + 1
        low, high = max(low, core_low - skirt), min(high, core_high + skirt)
        centre, width = (low + high) / 2, math.sqrt(max((high - low) ** 2 - SPREADING**2, 1))
        if high - low < CARRIER_BINS and abs(self._turn) > STEADY_CARRIER * self._energy:
            # A carrier's phase turns from frame to frame by its place in the bin.
            within = cmath.phase(self._turn) / (2 * math.pi)
            centre, width = round(first + np.average(np.arange(len(energies)), weights=energies) - within) + within, 1.0
        return float(centre), width, 10 * math.log10(energies.sum() / (self.frames * width))
