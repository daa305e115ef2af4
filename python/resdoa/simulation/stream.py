# SPDX-License-Identifier: GPL-3.0-or-later
"""A scene as a stream of samples: x(t) = G (sum_k sqrt(p_k) a(t_k) s_k(t)) + n(t), with unit noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..errors import ParameterError
from .physics import array_responses, complex_normal, wavefronts
from .waveforms import WAVEFORMS, Waveform


@dataclass(frozen=True)
class Source:
    """One simulated wave.

    Attributes:
        angle: Degrees clockwise from forward.
        snr_db: Power over the noise of one element, across the whole sample rate.
        waveform: ``"noise"``, ``"tone"``, ``"qpsk"`` or ``"fm"``.
        offset: Hz from the tuned frequency. Left out, it is 0, but each tone gets its own away from DC.
        bandwidth: Hz. Left out, noise fills the sample rate and the others take a quarter of it.
        echo_of: Index of an earlier source whose waveform this one repeats, as a coherent echo.
        phase: Degrees, at the array's centre. It matters for an echo.
        speed: Degrees per second at which the angle moves.
    """

    angle: float
    snr_db: float = 10.0
    waveform: str = "noise"
    offset: float | None = None
    bandwidth: float | None = None
    echo_of: int | None = None
    phase: float = 0.0
    speed: float = 0.0

    def __post_init__(self) -> None:
        for name in ("angle", "phase", "speed"):
            checks.number(f"a source's {name}", getattr(self, name))
        checks.number("a source's snr_db", self.snr_db, -200, 200)
        object.__setattr__(self, "waveform", checks.choice("a source's waveform", self.waveform, WAVEFORMS))


SourceLike = Source | Sequence | dict | float


def as_sources(sources: Sequence[SourceLike], sample_rate: float) -> list[Source]:
    """Sources from a list of them, or of angles, tuples of their arguments or dictionaries."""
    try:
        made = [
            s
            if isinstance(s, Source)
            else Source(**s)
            if isinstance(s, dict)
            else Source(*np.atleast_1d(np.array(s, object)))
            for s in sources
        ]
    except TypeError as error:
        raise ParameterError(f"sources must be a list like [(angle, snr_db), ...]: {error}") from None
    for index, source in enumerate(made):
        checks.number("a source's offset", source.offset or 0, -sample_rate / 2, sample_rate / 2)
        checks.number("a source's bandwidth", source.bandwidth or sample_rate, sample_rate * 1e-6, sample_rate)
        if source.echo_of is not None and source.echo_of not in range(index):
            raise ParameterError(f"source {index} can only be an echo of a source before it, not of {source.echo_of!r}")
    return made


class SimulatedStream:
    """Makes an array's samples a block at a time. Errors are rms per element, and drawn once from the seed."""

    def __init__(
        self,
        array: Array,
        sample_rate: float,
        gain_error_db: float,
        phase_error_deg: float,
        coupling_db: float | None,
        seed: int,
    ) -> None:
        self._array, self._sample_rate = array, sample_rate
        self._errors = (
            checks.number("gain_error_db", gain_error_db, 0, 40),
            checks.number("phase_error_deg", phase_error_deg, 0),
            0.0 if coupling_db is None else 10 ** (checks.number("coupling_db", coupling_db, -300, 0) / 20),
        )
        self._seed = checks.whole("seed", seed)
        self._noise = np.random.Generator(np.random.SFC64([self._seed, 0]))
        self._waveforms: dict[int, Waveform] = {}
        self._travelled: dict[int, float] = {}
        self._response: tuple[float, np.ndarray] | None = None

    def block(self, sources: Sequence[Source], frequency: float | None, length: int) -> tuple[np.ndarray, np.ndarray]:
        """The next ``length`` samples [L, length], and the sources' angles during them."""
        samples = complex_normal(self._noise, self._array.elements, length)
        angles, waves = np.zeros(len(sources)), np.empty((len(sources), length), np.complex64)
        signatures = np.empty((self._array.elements, len(sources)), np.complex64)
        offsets: list[float] = []
        for index, source in enumerate(sources):
            angles[index] = source.angle + self._travelled.get(index, 0.0)
            self._travelled[index] = self._travelled.get(index, 0.0) + source.speed * length / self._sample_rate
            if source.echo_of is None:
                waves[index] = self._waveform(index, source).next(length)
            else:
                waves[index] = waves[source.echo_of]
            offsets.append((source.offset or 0.0) if source.echo_of is None else offsets[source.echo_of])
            positions = self._array.positions(frequency and frequency + offsets[index])[None, :, :2]
            amplitude = 10 ** (source.snr_db / 20) * np.exp(1j * np.radians(source.phase))
            signatures[:, index] = amplitude * wavefronts(positions, angles[None, index : index + 1])[0, :, 0]
        samples += (self._array_response(frequency) @ signatures) @ waves
        return samples, self._array.fold(angles)

    def _waveform(self, index: int, source: Source) -> Waveform:
        """Source ``index``'s waveform, which carries on unbroken while only its angle or level changes."""
        own_tone = ((0.11 + 0.137 * index) % 0.9 - 0.45) * (source.waveform == "tone")
        offset = own_tone if source.offset is None else source.offset / self._sample_rate
        shape = source.waveform, offset, source.bandwidth and source.bandwidth / self._sample_rate
        if index not in self._waveforms or self._waveforms[index].shape != shape:
            self._waveforms[index] = Waveform(np.random.default_rng([self._seed, 2, index]), *shape)
        return self._waveforms[index]

    def _array_response(self, frequency: float | None) -> np.ndarray:
        size = self._array.size(frequency)
        if self._response is None or self._response[0] != size:
            rng = np.random.default_rng([self._seed, 1])
            self._response = size, array_responses(rng, self._array.positions(frequency)[None, :, :2], *self._errors)[0]
        return self._response[1]
