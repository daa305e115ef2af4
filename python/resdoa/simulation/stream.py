# SPDX-License-Identifier: GPL-3.0-or-later
"""A scene as a stream of samples: x(t) = G (sum_k sqrt(p_k) a(t_k, e_k, f_k) s_k(t)) + n(t), with unit noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..arrays.directions import towards
from ..errors import ParameterError
from .physics import array_responses, complex_normal, phasors
from .source import Source
from .waveforms import Waveform, whole_and_rest

STEADY_SECONDS = 0.02  # for which a moving source stands still
SHORTEST_BLOCK, LONGEST_BLOCK = 64, 8000
USUAL_SWEEP_SECONDS = 0.01
LONGEST_EDGE_SECONDS = 1e-3


class Emission(NamedTuple):
    """What one source sends in one block, ``offset`` Hz from the tuned frequency."""

    offset: float
    wave: np.ndarray


class SimulatedStream:
    """Makes an array's samples a block at a time. Errors are rms per element, and drawn once from the seed.

    Attributes:
        block_length: Samples after which a moving source takes its next step.
    """

    def __init__(
        self,
        array: Array,
        sample_rate: float,
        gain_error_db: float = 0.0,
        phase_error_deg: float = 0.0,
        coupling_db: float | None = None,
        seed: int = 0,
    ) -> None:
        self._array, self._sample_rate = array, sample_rate
        self._errors = (
            checks.number("gain_error_db", gain_error_db, 0, 40),
            checks.number("phase_error_deg", phase_error_deg, 0),
            0.0 if coupling_db is None else 10 ** (checks.number("coupling_db", coupling_db, -300, 0) / 20),
        )
        self._seed = checks.whole("seed", seed)
        self.block_length = int(np.clip(sample_rate * STEADY_SECONDS, SHORTEST_BLOCK, LONGEST_BLOCK))
        self._noise = np.random.Generator(np.random.SFC64([self._seed, 0]))
        self._position = 0
        self._waveforms: dict[int, tuple[tuple, Waveform]] = {}
        self._travelled: dict[int, float] = {}
        self._response: tuple[float, np.ndarray] | None = None

    def block(self, sources: Sequence[Source], frequency: float | None, length: int) -> tuple[np.ndarray, np.ndarray]:
        """The next ``length`` samples [L, length], and the angles of the sources that are on towards their end."""
        check_tuning(self._array, sources, frequency)
        samples, angles = np.empty((self._array.elements, length), np.complex64), np.zeros(0)
        for first in range(0, length, self.block_length):
            piece = samples[:, first : first + self.block_length]
            piece[:], angles = self._steady_block(sources, frequency, piece.shape[1])
        return samples, angles

    def _steady_block(
        self, sources: Sequence[Source], frequency: float | None, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        seconds = (self._position + np.arange(length)) / self._sample_rate
        self._position += length
        sent: list[list[Emission]] = []
        angles, signatures, waves = [], [], []
        for index, source in enumerate(sources):
            angle, elevation, snr_db = source.at(float(seconds[length // 2]))
            travelled = self._travelled.get(index, 0.0)
            self._travelled[index] = travelled + source.speed * length / self._sample_rate
            is_echo = source.echo_of is not None
            sent.append(sent[source.echo_of or 0] if is_echo else self._emissions(index, source, frequency, seconds))
            amplitude = 10 ** (snr_db / 20) * np.exp(1j * np.radians(source.phase))
            for offset, wave in sent[index]:
                own_frequency = frequency and frequency + offset
                signatures.append(amplitude * self._wavefront(angle + travelled, elevation, own_frequency))
                waves.append(wave)
            angles += [angle + travelled] * bool(sent[index])
        samples = complex_normal(self._noise, self._array.elements, length)
        if waves:
            samples += (self._channel_errors(frequency) @ np.array(signatures, np.complex64).T) @ np.array(waves)
        return samples, self._array.fold(angles)

    def _emissions(self, index: int, source: Source, frequency: float | None, seconds: np.ndarray) -> list[Emission]:
        """What source ``index`` sends at ``seconds``: nothing while it is off, and otherwise one for each hop."""
        waveform, since = self._waveform(index, source), seconds - source.start
        repeats = np.floor(since / source.period) if source.period else np.zeros(1)
        since -= repeats * (source.period or 0)
        envelope = _keying(source, since, waveform.bandwidth) * (repeats >= 0)
        if not envelope.any():
            return []
        wave = waveform.next(since, source.duration or source.period or USUAL_SWEEP_SECONDS) * envelope
        hops = repeats.astype(int) % len(source.hops) if len(source.hops) > 1 else np.zeros(1, int)
        emissions = []
        for hop in np.flatnonzero(np.bincount(hops)).tolist():
            offset = self._offset(index, source, frequency) + source.hops[hop]
            own = wave * (hops == hop)
            if abs(offset) <= self._sample_rate / 2 and own.any():
                carrier = phasors(whole_and_rest(offset * seconds)[1]) if offset else 1
                emissions.append(Emission(offset, own * carrier))
        return emissions

    def _offset(self, index: int, source: Source, frequency: float | None) -> float:
        if source.frequency and frequency:
            return source.frequency - frequency
        if source.offset is None and source.waveform == "tone" and not any(source.hops):
            return ((0.11 + 0.137 * index) % 0.9 - 0.45) * self._sample_rate
        return source.offset or 0.0

    def _waveform(self, index: int, source: Source) -> Waveform:
        """Source ``index``'s waveform, which carries on unbroken while its kind and width stay."""
        shape = source.waveform, source.bandwidth
        if index not in self._waveforms or self._waveforms[index][0] != shape:
            rng = np.random.default_rng([self._seed, 2, index])
            self._waveforms[index] = shape, Waveform(rng, *shape, self._sample_rate, octave=2 * index % 3)
        return self._waveforms[index][1]

    def _wavefront(self, angle: float, elevation: float, frequency: float | None) -> np.ndarray:
        """The array's response [L], with its phase counted from the array's centre."""
        centre = self._array.positions(frequency).mean(axis=0)
        response = self._array.steering(angle, frequency, elevation)
        return response * np.exp(-2j * np.pi * centre @ towards(angle, elevation))

    def _channel_errors(self, frequency: float | None) -> np.ndarray:
        scale = self._array.scale(frequency)
        if self._response is None or self._response[0] != scale:
            rng = np.random.default_rng([self._seed, 1])
            self._response = scale, array_responses(rng, self._array.positions(frequency)[None], *self._errors)[0]
        return self._response[1]


def check_tuning(array: Array, sources: Sequence[Source], frequency: float | None) -> None:
    """Raise unless there is a tuned ``frequency``, or neither the array nor any source needs one."""
    array.scale(frequency)
    if frequency is None and any(source.frequency for source in sources):
        raise ParameterError("a source with a frequency needs the tuned frequency too: give that, or use an offset")


def _keying(source: Source, since: np.ndarray, bandwidth: float) -> np.ndarray:
    """The amplitude from 0 to 1 at ``since`` seconds after a start, with edges soft enough to keep it in its band."""
    duration = source.duration or (source.period if len(source.hops) > 1 else None) or np.inf
    if duration == np.inf and not source.start:
        return np.ones(1, np.float32)
    edge = min(4 / bandwidth if bandwidth else np.inf, duration / 10, LONGEST_EDGE_SECONDS)
    rise = np.clip(np.minimum(since, duration - since) / edge, 0, 1).astype(np.float32)
    return np.sin(np.float32(np.pi / 2) * rise) ** 2
