# SPDX-License-Identifier: GPL-3.0-or-later
"""How sightings miss a transmitter.

Sighting i misses by r_i = arg(x - p_i) - b_i - B_i beta. The columns of B are the errors that a station repeats: its
mounting, its antennas' pattern and its GPS's lag. At most one sighting of a place is the direct ray, whose miss is a
Student t. The rest are strays, from anywhere. Against strays alone, a place's likelihood is

    (1 + sum_i o_i 2 pi t(r_i / s_i) / s_i) / (1 + sum_i o_i),    s_i = sigma_i exp(f_i theta),    o_i ~ exp(f_i eta).

The clues f_i say how far to trust a sighting. Since a city is not a field, and a hand is not an array, beta, theta and
eta are all learned from the hunt itself, starting from the priors here.
"""

import numpy as np
from scipy.special import gammaln

from .sightings import Sightings

FREEDOM = 3  # odd, so that the density is a whole power; 2 and 6 did no better
BLURRED_METRES = 60.0  # the range at which a GPS's 4 m equal a bearing's usual 4 degrees
MOUNTING_SIGMA, COMPASS_SIGMA = np.radians(4.5), np.radians(2.0)
PATTERN_SIGMAS = np.radians([1.2, 1.0, 0.5])  # of the first harmonics of the error round the array
LAG_SIGMA_SECONDS = 0.6
STREET_SIGMA = np.radians(12.0)
# What the surroundings add to an array's own error bar. A fixed station's includes its mounting, which it cannot learn.
ROVING_FLOOR, FIXED_FLOOR = np.radians(2.0), np.radians(2.0)

# For each clue, the mean and spread of theta, then of eta. The means are those fitted on simulation/drives.py.
# Shadow is the SNR lost round a place, fade that lost at it alone, and unrest how widely its neighbours miss.
CLUES = {
    "constant": (-0.1, 0.5, 3.3, 1.0),
    "sigma": (-0.75, 0.3, -0.65, 0.7),
    "shadow": (0.3, 0.2, -0.9, 0.5),
    "fade": (0.4, 0.2, -0.9, 0.5),
    "weaker": (0.1, 0.3, -2.0, 1.0),
    "misfit": (0.05, 0.2, -0.1, 0.5),
    "turn": (0.3, 0.3, -0.65, 0.7),
    "lengthwise": (0.0, 0.01, -1.0, 1.0),
    "rarity": (0.0, 0.1, -0.5, 0.5),
    "unrest": (0.5, 0.2, -0.65, 0.5),
}
DRIVING_SPREAD = 0.25  # of the constant in theta. A looser one lets two transmitters pass for one with wide errors.
SCALE_MEANS, SCALE_SPREADS, ODDS_MEANS, ODDS_SPREADS = np.array(list(CLUES.values())).T
SHADOW, FADE, UNREST = map(list(CLUES).index, ("shadow", "fade", "unrest"))
_LOG_PEAK = gammaln((FREEDOM + 1) / 2) - gammaln(FREEDOM / 2) - 0.5 * np.log(FREEDOM * np.pi)


def log_student(scores: np.ndarray) -> np.ndarray:
    """The log density of Student's t, less its peak."""
    return -(FREEDOM + 1) / 2 * np.log1p(scores**2 / FREEDOM)


def direct_density(misses: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The density of a direct ray's miss, over that of a stray's."""
    peaks = (2 * np.pi * np.exp(_LOG_PEAK)).item() / scales
    return peaks / (1 + (misses / scales) ** 2 / FREEDOM) ** ((FREEDOM + 1) // 2)


def base_sigmas(sightings: Sightings) -> np.ndarray:
    floors = np.where(sightings.roving, ROVING_FLOOR, FIXED_FLOOR) * (sightings.headings != 0)
    return np.hypot(sightings.sigmas, floors)


def clues(sightings: Sightings) -> np.ndarray:
    """f [S, F], with 0 for the clues that depend on where the transmitter is."""
    log_sigmas = np.log(base_sigmas(sightings))
    columns = {
        "constant": 1.0,
        "sigma": (log_sigmas - np.median(log_sigmas)) * (sightings.headings != 0),
        "weaker": np.tanh(sightings.weaker_db / 3) * np.where(sightings.roving, 1, 0.3),
        "misfit": 2 * (np.median(sightings.fit) - sightings.fit),
        "turn": np.log1p(np.maximum(sightings.turns - 3 * np.median(sightings.turns), 0) / np.radians(8)),
        "lengthwise": _lengthwise(sightings),
        "rarity": -np.log(sightings.shares),
    }
    return np.column_stack([np.broadcast_to(columns.get(name, 0.0), len(sightings)) for name in CLUES])


def _lengthwise(sightings: Sightings) -> np.ndarray:
    """Near 1 for a ray along a car's axis, which a street may have guided there from anywhere."""
    across = (np.exp(1j * sightings.bearings[:, 0]) * sightings.headings.conj()).imag
    return np.exp(-0.5 * (across / STREET_SIGMA) ** 2) * sightings.driving


class RepeatedErrors:
    """The columns of B: for each roving station its mounting and, if it is an array, its GPS's lag and its pattern.

    Attributes:
        spreads: [P] of beta's prior.
        mounted: [P] the station whose mounting error a column is, or -1.
    """

    def __init__(self, sightings: Sightings) -> None:
        self._sightings = sightings
        array_spreads = [MOUNTING_SIGMA, LAG_SIGMA_SECONDS, *np.repeat(PATTERN_SIGMAS, 2)]
        columns = []
        for station in np.unique(sightings.stations[sightings.roving]):
            is_array = sightings.headings[sightings.stations == station].any()
            columns += [(station, *column) for column in enumerate(array_spreads if is_array else [COMPASS_SIGMA])]
        stations, kinds, self.spreads = np.reshape(columns, (-1, 3)).T
        self._kinds, self._owned = kinds.astype(int), sightings.stations[:, None] == stations
        self.mounted = np.where(kinds == 0, stations, -1).astype(int)

    def basis(self, towards: np.ndarray) -> np.ndarray:
        """B [S, P] for a transmitter in the directions ``towards`` [S].

        The pattern follows the true angle. On the measured one, it could explain each error by that error itself.
        """
        angles = np.exp(1j * towards) * self._sightings.headings.conj()
        harmonics = np.cumprod(np.repeat(angles[:, None], len(PATTERN_SIGMAS), axis=1), axis=1)
        shapes = np.column_stack([np.ones(len(angles)), self._sightings.swings, harmonics.view(float)])
        return shapes[:, self._kinds] * self._owned
