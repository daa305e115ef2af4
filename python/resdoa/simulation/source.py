# SPDX-License-Identifier: GPL-3.0-or-later
"""One simulated transmitter, as users describe it."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np

from .. import checks
from ..errors import ParameterError
from .waveforms import WAVEFORMS

Varying = float | Callable[[float], float]
NARROWEST_SHARE = 1e-6  # of the sample rate


@dataclass(frozen=True)
class Source:
    """One simulated wave. Its angle, elevation and SNR may each be a function of the seconds since the first sample.

    Attributes:
        angle: Degrees clockwise from forward.
        snr_db: Power while it is on, over the noise of one element across the whole sample rate.
        waveform: ``"noise"``, ``"tone"``, ``"qpsk"``, ``"fm"``, ``"melody"`` (a tune on narrow FM) or ``"chirp"``.
        offset: Hz from the tuned frequency. Left out, it is 0, but each tone gets its own away from DC.
        bandwidth: Hz. Left out, noise fills the sample rate, a melody takes 12.5 kHz and the others a quarter.
        echo_of: Index of an earlier source whose waveform, frequency and keying this one repeats, as a coherent echo.
        phase: Degrees, at the array's centre. It matters for an echo.
        speed: Degrees per second at which the angle moves.
        elevation: Degrees up.
        frequency: Hz, in place of ``offset``. It stays put at a retune, and is heard only while it is in the band.
        start: Seconds until it first comes on.
        duration: Seconds that it stays on. Left out, it never goes off. A chirp sweeps once in this time.
        period: Seconds from each start to the next. Left out, it comes on once.
        hops: Hz to add to its frequency, one for each period in turn.
    """

    angle: Varying
    snr_db: Varying = 10.0
    waveform: str = "noise"
    offset: float | None = None
    bandwidth: float | None = None
    echo_of: int | None = None
    phase: float = 0.0
    speed: float = 0.0
    _: KW_ONLY
    elevation: Varying = 0.0
    frequency: float | None = None
    start: float = 0.0
    duration: float | None = None
    period: float | None = None
    hops: Sequence[float] = (0.0,)

    def __post_init__(self) -> None:
        self.at(0.0)
        for name in ("phase", "speed"):
            checks.number(f"a source's {name}", getattr(self, name))
        checks.number("a source's start", self.start, 0)
        for name in ("frequency", "duration", "period"):
            if getattr(self, name) is not None:
                checks.positive(f"a source's {name}", getattr(self, name))
        hops = tuple(checks.number("a source's hop", hop) for hop in np.atleast_1d(self.hops)) or (0.0,)
        if self.frequency is not None and self.offset is not None:
            raise ParameterError("give a source either an offset or a frequency, not both")
        if len(hops) > 1 and not self.period:
            raise ParameterError("a source with hops needs a period: the seconds from each hop to the next")
        if self.period and (self.duration or 0) > self.period:
            raise ParameterError(f"a source's duration, {self.duration} s, cannot exceed its period, {self.period} s")
        object.__setattr__(self, "hops", hops)
        object.__setattr__(self, "waveform", checks.choice("a source's waveform", self.waveform, WAVEFORMS))

    def __repr__(self) -> str:
        """Only what is set, since Companion writes it on the block."""
        changed = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return f"Source({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    def at(self, seconds: float) -> tuple[float, float, float]:
        """Its angle, leaving out ``speed``, its elevation and its SNR."""

        def now(name: str, limit: float) -> float:
            value = getattr(self, name)
            return checks.number(f"a source's {name}", value(seconds) if callable(value) else value, -limit, limit)

        return now("angle", np.inf), now("elevation", 90), now("snr_db", 200)


SourceLike = Source | Sequence | dict | float | Callable[[float], float]


def as_sources(sources: Sequence[SourceLike], sample_rate: float) -> list[Source]:
    """Sources from a list of them, or of angles, tuples of their arguments or dictionaries."""
    try:
        made = [_as_source(source) for source in sources]
    except TypeError as error:
        raise ParameterError(f"sources must be a list like [(angle, snr_db), ...]: {error}") from None
    for index, source in enumerate(made):
        offset = checks.number("a source's offset", source.offset or 0, -sample_rate / 2, sample_rate / 2)
        for hop in source.hops if source.frequency is None else ():
            checks.number("a source's offset with its hop", offset + hop, -sample_rate / 2, sample_rate / 2)
        width = source.bandwidth or sample_rate
        checks.number("a source's bandwidth", width, sample_rate * NARROWEST_SHARE, sample_rate)
        if source.echo_of is not None and source.echo_of not in range(index):
            raise ParameterError(f"source {index} can only be an echo of a source before it, not of {source.echo_of!r}")
    return made


def _as_source(source: Any) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, dict):
        return Source(**source)
    return Source(*np.atleast_1d(np.array(source, object)))
