# SPDX-License-Identifier: GPL-3.0-or-later
"""An unbroken run of samples at one tuning, and how its frames and bins map to time and frequency."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..calibration.files import Entry
from ..streams.tags import StreamTags, Time
from .filter_bank import TAPS

RESOLUTION = 2400.0  # Hz: parts channels 12.5 kHz apart, and still gives a 2 ms burst five frames
FEWEST_BINS, MOST_BINS = 64, 1 << 16
SLAB_SECONDS, SLAB_VALUES = 0.22, 1 << 22  # a slab is this long, unless it would hold more values than this
FEWEST_FRAMES, MOST_FRAMES = 64, 1024


def slab_shape(channels: int, sample_rate: float, resolution: float | None) -> tuple[int, int]:
    """Bins and frames, both powers of two."""
    bins = min(max(2 ** round(math.log2(sample_rate / (resolution or RESOLUTION))), FEWEST_BINS), MOST_BINS)
    frames = min(SLAB_SECONDS * sample_rate / bins, SLAB_VALUES / (channels * bins))
    return bins, min(max(2 ** round(math.log2(frames)), FEWEST_FRAMES), MOST_FRAMES)


@dataclass(frozen=True)
class Tuning:
    """A run that begins at sample ``offset``, ``start`` seconds after the first sample, in the state ``tags``."""

    offset: int
    start: float
    sample_rate: float
    bins: int
    tags: StreamTags
    calibrated: bool | None
    calibration: Entry | None

    @property
    def bin_width(self) -> float:
        """In Hz, and so also the frames in a second."""
        return self.sample_rate / self.bins

    def sample(self, frame: float) -> int:
        """Samples from the run's start to where ``frame`` begins."""
        return round((frame + (TAPS - 1) / 2) * self.bins)

    def hertz(self, bins: Any) -> Any:
        """From the tuned frequency to the middle of these bins."""
        return (bins - self.bins // 2) * self.bin_width

    def frequency(self, place: float | None = None) -> float:
        """Hz at ``place`` in bins, or at the band's centre. An unknown tuning counts as zero."""
        return (self.tags.rx_freq or 0.0) + (0.0 if place is None else self.hertz(place))

    def gains(self, offsets: Any) -> np.ndarray:
        """The channels' complex gains [..., L] at ``offsets`` [...] in Hz; [..., 1] if there is no calibration."""
        return self.calibration.gains(offsets) if self.calibration else np.ones((*np.shape(offsets), 1))


class Clock:
    """Seconds from the first sample. They take in a gap whose length ``rx_time`` tells, and never run backwards."""

    def __init__(self) -> None:
        self.seconds, self._offset = 0.0, 0
        self._rate: float | None = None
        self._time: Time | None = None

    def follow(self, offset: int, sample_rate: float, time: Time | None) -> None:
        """Move on to the sample at ``offset``, which has this ``time`` and is followed at this ``sample_rate``."""
        counted = (offset - self._offset) / (self._rate or sample_rate)
        self.seconds += max(counted, time.since(self._time)) if time and self._time else counted
        self._offset, self._rate, self._time = offset, sample_rate, time
