# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps a radio across a range that is wider than its band."""

import math
from collections.abc import Sequence

from .. import checks
from ..errors import ParameterError

USABLE = 0.8  # share of the sample rate that a receiver's filters pass evenly and without aliases
OFF_RASTER = 3100.0  # Hz: a carrier on the tuned frequency would pass for DC, and channels lie on round numbers
TUNING_TOLERANCE = 2000.0
OVERLAP = 0.01  # share of the sample rate, so that a signal between two steps falls in one at least
REMINDER_SECONDS = 5.0  # of samples from elsewhere, after which the radio is asked again
DWELL_SECONDS = 2.0


class Scan:
    """Watches each step from ``low`` to ``high`` Hz for ``dwell`` seconds of good samples, round and round.

    Attributes:
        sweeps: How many times it has been through the whole range.
    """

    def __init__(self, low: float, high: float, dwell: float = DWELL_SECONDS) -> None:
        self.low, self.high = checks.positive("the scan's start", low), checks.positive("the scan's end", high)
        if self.high <= self.low:
            raise ParameterError(f"a scan runs upwards, not from {low:.9g} to {high:.9g} Hz")
        self._dwell = checks.number("the scan's dwell", dwell, 0.01)
        self._step, self._watched, self._waited, self.sweeps = 0, 0, math.inf, 0

    @classmethod
    def of(cls, span: Sequence[float], dwell: float) -> "Scan":
        if isinstance(span, str) or not isinstance(span, Sequence) or len(span) != 2:
            raise ParameterError(f"scan must be two frequencies in Hz, such as (430e6, 440e6), not {span!r}")
        return cls(span[0], span[1], dwell)

    def centres(self, sample_rate: float) -> list[float]:
        """The frequencies to tune to."""
        steps = math.ceil((self.high - self.low) / (USABLE * sample_rate))
        width, aside = (self.high - self.low) / steps, min(OFF_RASTER, OVERLAP * sample_rate)
        return [float(round(self.low + (step + 0.5) * width + aside)) for step in range(steps)]

    def covers(self, frequency: float, tuned: float, sample_rate: float) -> bool:
        """Whether a signal at ``frequency`` is for the step at ``tuned`` to report."""
        half = (self.high - self.low) / len(self.centres(sample_rate)) / 2 + 2 * OVERLAP * sample_rate
        return self.low <= frequency <= self.high and abs(frequency - tuned) <= half

    def take(self, count: int, tuned: float | None, sample_rate: float) -> tuple[int, float | None]:
        """How many of ``count`` samples at ``tuned`` belong to the step; and any frequency to ask the radio for now."""
        centres = self.centres(sample_rate)
        self._step %= len(centres)
        if tuned is None or abs(tuned - centres[self._step]) > TUNING_TOLERANCE:
            overdue = self._waited > REMINDER_SECONDS * sample_rate
            self._waited = 0 if overdue else self._waited + count
            return 0, centres[self._step] if overdue else None
        wanted = max(round(self._dwell * sample_rate) - self._watched, 0)
        if count < wanted:
            self._watched += count
            return count, None
        self._watched, self._waited, self._step = 0, 0, (self._step + 1) % len(centres)
        self.sweeps += self._step == 0
        return (wanted, centres[self._step]) if len(centres) > 1 else (count, None)
