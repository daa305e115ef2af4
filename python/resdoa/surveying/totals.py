# SPDX-License-Identifier: GPL-3.0-or-later
"""Sums over a transmission's clusters, which take the same room however long it lasts."""

import cmath
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from .clusters import Cluster
from .patches import STEADY_CARRIER

QUANTILES = 0.005, 0.05, 0.95, 0.995  # of the power: the band's edges, and its core's
LONGEST_SKIRT = 0.3  # of the core's width, as a Gaussian's is. Unfiltered keying would give ten times its main lobe.
SPREADING = 1.5  # bins that the filter bank adds to a width, in quadrature
EQUALLY_GOOD_DEG = 2.0  # sigmas well under this count alike, so that a moving source is averaged evenly
PLAINLY_AVERAGED = "elevation", "elevation_sigma", "fit"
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
        self._sums: defaultdict[str, Any] = defaultdict(float)
        self._alias = math.nan

    def add(self, cluster: Cluster) -> None:
        box, lead = cluster.box, cluster.lead
        self._extend(box.start, box.stop, box.frames)
        for patch in cluster.patches:
            self._energies[patch.box.low : patch.box.high] += patch.spectrum * (patch.box.frames / patch.gain)
        self._accumulate({"energy": lead.energy, "turn": lead.turn * lead.energy})
        if math.isfinite(lead.angle):
            weight, self._alias = box.frames / (lead.sigma**2 + EQUALLY_GOOD_DEG**2), lead.alias
            averaged = {
                "weight": 1.0,
                "direction": cmath.rect(1, math.radians(lead.angle)),
                "noise": weight * lead.scatter**2,
                "scatter": lead.scatter**2,
                "bias": lead.sigma**2 - lead.scatter**2,
                **{name: getattr(lead, name) for name in PLAINLY_AVERAGED},
            }
            self._accumulate({name: weight * value for name, value in averaged.items()})

    def merge(self, other: "Totals") -> None:
        if other.frames:
            self._extend(other.start, other.stop, other.frames)
            self._energies += other._energies
            self._accumulate(other._sums)

    def _extend(self, start: float, stop: float, frames: float) -> None:
        self.frames += max(frames - max(min(stop, self.stop) - max(start, self.start), 0), 0)
        self.start, self.stop = min(self.start, start), max(self.stop, stop)

    def _accumulate(self, values: Mapping[str, complex]) -> None:
        for name, value in values.items():
            self._sums[name] += value

    @property
    def located(self) -> bool:
        return self._sums["weight"] > 0

    def direction(self) -> dict[str, Any]:
        """The fields of a :class:`Transmission` that tell where it came from."""
        weight = self._sums["weight"]
        means = {name: total / weight for name, total in self._sums.items()}
        spread = math.degrees(math.sqrt(max(-2 * math.log(max(abs(means["direction"]), 1e-9)), 0))) ** 2
        movement = max(spread - 2 * means["scatter"], 0)
        sigma = math.sqrt(means["noise"] / weight + max(means["bias"], movement))
        fields = {"angle": math.degrees(cmath.phase(means["direction"])), "sigma": sigma, "alias": self._alias}
        fields |= {name: means[name] for name in PLAINLY_AVERAGED}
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
        if high - low < CARRIER_BINS and abs(self._sums["turn"]) > STEADY_CARRIER * self._sums["energy"]:
            # A carrier's phase turns from frame to frame by its place in the bin.
            within = cmath.phase(self._sums["turn"]) / (2 * math.pi)
            centre, width = round(first + np.average(np.arange(len(energies)), weights=energies) - within) + within, 1.0
        return float(centre), width, 10 * math.log10(energies.sum() / (self.frames * width))
