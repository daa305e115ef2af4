# SPDX-License-Identifier: GPL-3.0-or-later
"""One source's angle over time: a Kalman filter on (angle, rate) with white-noise acceleration."""

import math

FIRST_RATE_SIGMA = 20.0  # degrees per second
MEMORY = 50  # hits over which SNR and scatter are averaged


def turn(degrees: float) -> float:
    """Fold into -180..180."""
    return (degrees + 180) % 360 - 180


class Track:
    """Angles are in degrees and times in seconds.

    Attributes:
        identity: Zero until the track has persisted.
        hits: Detections that it has taken.
        misses: Windows since it was last seen.
        born: Time of the first hit.
        updated: Time of the last hit.
        seen: Time of the last hit, or of the last detection that it shared with another track.
    """

    def __init__(self, time: float, angle: float, sigma: float, snr_db: float) -> None:
        self.identity, self.hits, self.misses = 0, 1, 0
        self.born = self.updated = self.seen = time
        self.angle, self.rate, self.snr_db = angle, 0.0, snr_db
        self.variance, self._covariance, self._rate_variance = sigma**2, 0.0, FIRST_RATE_SIGMA**2
        self._claimed, self._observed = sigma**2, 0.0

    @property
    def sigma(self) -> float:
        """Standard error. What the windows' error bars claim beyond their scatter is bias, which smoothing keeps."""
        return math.sqrt(self.variance + max(self._claimed - self._observed, 0.0))

    def predict(self, step: float, agility: float) -> None:
        """Move ``step`` seconds on. ``agility`` is how far the rate wanders in one second, in degrees per second."""
        noise = agility**2 * step
        self.angle = turn(self.angle + self.rate * step)
        self.variance += step * (2 * self._covariance + step * (self._rate_variance + noise / 3))
        self._covariance += step * (self._rate_variance + noise / 2)
        self._rate_variance += noise
        self.misses += 1

    def update(self, time: float, angle: float, sigma: float, snr_db: float) -> None:
        surprise, total = turn(angle - self.angle), self.variance + sigma**2
        gain, rate_gain = self.variance / total, self._covariance / total
        self.angle, self.rate = turn(self.angle + gain * surprise), self.rate + rate_gain * surprise
        self._rate_variance -= rate_gain * self._covariance
        self.variance, self._covariance = (1 - gain) * self.variance, (1 - gain) * self._covariance
        self.hits, self.misses, self.updated, self.seen = self.hits + 1, 0, time, time
        weight = 1 / min(self.hits, MEMORY)
        self.snr_db += weight * (snr_db - self.snr_db)
        self._claimed += weight * (sigma**2 - self._claimed)
        self._observed += weight * ((1 - gain) * surprise**2 - self._observed)
