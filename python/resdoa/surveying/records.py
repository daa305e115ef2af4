# SPDX-License-Identifier: GPL-3.0-or-later
"""What a survey finds. Times are seconds from the first sample, and angles degrees clockwise from forward."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Transmission(NamedTuple):
    """One signal from one direction, from when it came on until it went off; or a stretch of one that goes on.

    Attributes:
        start: When it came on.
        duration: In seconds.
        frequency: Its centre in Hz, counted from the tuned frequency if that is unknown.
        bandwidth: Hz that hold 99% of its power.
        angle: Its direction.
        sigma: One standard error of the angle, with any movement.
        snr_db: Its power over the noise in ``bandwidth``, at one element.
        emitter: The identity that it shares with the others of its :class:`Emitter`.
        offset: Its first sample.
        samples: How many samples it lasted.
        time: Unix time of its start, if the stream is timed.
        elevation: Degrees up, if estimated.
        calibrated: Whether the channels' phases were aligned, if known.
        overdrive: Whether a receiver clipped meanwhile.
        fit: From 0, nothing like a plane wave on this array, to 1.
        latitude: Of the array at its middle, if known; as are ``longitude`` and ``heading``.
        stale_fix: Whether that position is old or missing.
        elevation_sigma: One standard error of ``elevation``.
        alias: Another angle that the array cannot tell from ``angle``, if there is one.
        mirror_axis: On a line with a position: the source could as well be at 2 * ``mirror_axis`` - ``angle``.
    """

    start: float
    duration: float
    frequency: float
    bandwidth: float
    angle: float
    sigma: float
    snr_db: float
    emitter: int = 0
    offset: int = 0
    samples: int = 0
    time: float | None = None
    elevation: float | None = None
    calibrated: bool | None = None
    overdrive: bool = False
    fit: float = 1.0
    latitude: float | None = None
    longitude: float | None = None
    heading: float | None = None
    stale_fix: bool | None = None
    elevation_sigma: float | None = None
    alias: float | None = None
    mirror_axis: float | None = None


class Emitter(NamedTuple):
    """Transmissions that belong together: a channel's repeats from one direction, or a hopper's hops.

    Attributes:
        id: Counts from 1.
        frequency: Hz, of the channel that it used last.
        bandwidth: That channel's width in Hz.
        angle: Its latest direction.
        sigma: One standard error of that.
        snr_db: Its latest SNR.
        first_heard: When its first transmission began.
        last_heard: When its latest ended, or now.
        count: Transmissions so far.
        duty: Its time on the air, as a share of the time for which its channel has been watched since.
        channels: How many channels it has used. More than one makes a hopper.
        active: Whether it is on the air now.
        age: Seconds since it was last heard.
    """

    id: int
    frequency: float
    bandwidth: float
    angle: float
    sigma: float
    snr_db: float
    first_heard: float
    last_heard: float
    count: int  # type: ignore[assignment]
    duty: float
    channels: int
    active: bool
    age: float


class Waterfall(NamedTuple):
    """A stretch of the band's picture, oldest row and lowest frequency first.

    Attributes:
        levels_db: [rows, columns] power over the noise.
        angles: [rows, columns] of the signal there, or NaN.
        start: When the first row begins.
        row_seconds: Each row's length.
        rx_freq: The tuned frequency in Hz, or 0 if it is unknown.
        rx_rate: Hz that the columns span.
    """

    levels_db: np.ndarray
    angles: np.ndarray
    start: float
    row_seconds: float
    rx_freq: float
    rx_rate: float


@dataclass
class Findings:
    """What some samples have added.

    Attributes:
        transmissions: Those that have ended.
        bearings: The stretches that make them up, of about half a second or a whole burst. Each has the frequency
            and width of its emitter's channel, which stay the same from one to the next.
        begun: The first bearing of each transmission that goes on.
        waterfalls: The picture, if it is wanted.
        tune: In a scan, a frequency in Hz to set the radio to now.
    """

    transmissions: list[Transmission] = field(default_factory=list)
    bearings: list[Transmission] = field(default_factory=list)
    begun: list[Transmission] = field(default_factory=list)
    waterfalls: list[Waterfall] = field(default_factory=list)
    tune: float | None = None
