# SPDX-License-Identifier: GPL-3.0-or-later
"""Endless unit-power waveforms, centred on 0 Hz."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .physics import complex_normal, phasors

WAVEFORMS = ("noise", "tone", "qpsk", "fm", "melody", "chirp")
USUAL_SHARE = 0.25  # of the sample rate, for a waveform with no bandwidth
VOICE_CHANNEL_HZ = 12_500.0
ROLL_OFF = 0.2
PULSE_SYMBOLS = 24
PULSE_POINTS = 32  # to a symbol; straight lines between them leave images 70 dB down
NOTES_A_SECOND, TUNE_NOTES = 4, 16
PENTATONIC_HZ = 220 * 2 ** (np.array([0, 2, 4, 7, 9, 12]) / 12)


@cache
def _pulse() -> np.ndarray:
    """A tapered root-raised-cosine pulse of unit energy, as [symbol, point]. The newest symbol is the last."""
    count = PULSE_SYMBOLS * PULSE_POINTS
    frequencies = np.fft.rfftfreq(count, 1 / PULSE_POINTS)
    spectrum = np.cos(np.pi / 2 * np.clip((frequencies - 0.5) / ROLL_OFF + 0.5, 0, 1))
    pulse = np.fft.fftshift(np.fft.irfft(spectrum)) * np.kaiser(count + 1, 5)[:-1]
    pulse *= np.sqrt(PULSE_POINTS / np.sum(pulse**2))
    return pulse.reshape(PULSE_SYMBOLS, PULSE_POINTS)[::-1].astype(np.complex64)


def whole_and_rest(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``np.divmod(values, 1)`` in a tenth of the time."""
    whole = np.floor(values)
    return whole, values - whole


class PulseTrain:
    """s(n) = sum_k c_k p(n r - k), for symbols c that ``draw(count)`` gives and r symbols to a sample.

    Its half-power width is r, and it has nothing beyond 1.2 r. The cost falls with the width.
    """

    def __init__(self, draw: Callable[[int], np.ndarray], symbols_a_sample: float) -> None:
        self._draw, self._step = draw, symbols_a_sample
        self._symbols, self._place = draw(PULSE_SYMBOLS), 0.0

    def next(self, length: int) -> np.ndarray:
        """The next ``length`` samples, complex64."""
        passed, place = divmod(self._place + length * self._step, 1)
        missing = int(passed) + 1 + PULSE_SYMBOLS - len(self._symbols)
        symbols = np.append(self._symbols, self._draw(max(missing, 0)))
        points = (np.ascontiguousarray(sliding_window_view(symbols, PULSE_SYMBOLS)) @ _pulse()).ravel()
        places = (self._place + self._step * np.arange(length)) * PULSE_POINTS
        before = places.astype(int)
        self._symbols, self._place = symbols[int(passed) :], place
        return points[before] + (points[before + 1] - points[before]) * (places - before).astype(np.float32)


class Waveform:
    """One of ``WAVEFORMS``, which carries on unbroken from call to call.

    Args:
        rng: Source of randomness.
        kind: Gaussian ``noise``, a ``tone``, shaped ``qpsk``, ``fm`` by noise, FM by a ``melody``, or a ``chirp``.
        bandwidth: In Hz. Left out, noise fills the sample rate, a melody a voice channel, and the others a quarter.
        sample_rate: In Hz.
        octave: Of a melody, above the A of 220 Hz.

    Attributes:
        bandwidth: In Hz, and 0 for a tone.
    """

    def __init__(
        self, rng: np.random.Generator, kind: str, bandwidth: float | None, sample_rate: float, octave: int = 0
    ) -> None:
        usual = {"noise": sample_rate, "melody": min(VOICE_CHANNEL_HZ, sample_rate)}
        self.bandwidth = 0.0 if kind == "tone" else bandwidth or usual.get(kind, USUAL_SHARE * sample_rate)
        self._rng, self._kind, self._sample_rate = rng, kind, sample_rate
        self._share = self.bandwidth / sample_rate
        self._turns = rng.random()
        self._tune = rng.choice(PENTATONIC_HZ, TUNE_NOTES) * 2**octave
        # By Carson's rule, FM's message takes a quarter of the width.
        self._pulses = PulseTrain(self._symbols, self._share / 4 if kind == "fm" else self._share)

    def next(self, seconds: np.ndarray, sweep: float) -> np.ndarray:
        """The next samples, complex64.

        Args:
            seconds: The time of each since its transmission began.
            sweep: Seconds that a chirp takes to cross its band.
        """
        length = len(seconds)
        if self._kind == "noise" and self._share >= 1:
            return complex_normal(self._rng, length)
        if self._kind in ("noise", "qpsk"):
            return self._pulses.next(length)
        turns = self._turns + np.cumsum(self._share * self._deviation(seconds, sweep))
        self._turns = turns[-1] % 1
        return phasors(whole_and_rest(turns)[1])

    def _symbols(self, count: int) -> np.ndarray:
        if self._kind == "qpsk":
            return phasors(0.125 + self._rng.integers(4, size=count) / 4)
        return complex_normal(self._rng, count)

    def _deviation(self, seconds: np.ndarray, sweep: float) -> np.ndarray:
        """The frequency of each sample, as a share of the bandwidth."""
        if self._kind == "fm":
            return self._pulses.next(len(seconds)).real.astype(float) / 5
        if self._kind == "chirp":
            return whole_and_rest(seconds / sweep)[1] - 0.5
        if self._kind == "melody":
            note, progress = whole_and_rest(seconds * NOTES_A_SECOND)
            pitch = self._tune[note.astype(int) % TUNE_NOTES]
            plucked = np.minimum(50 * progress, 1) * (1 - progress)
            return 0.3 * plucked * np.sin(2 * np.pi / NOTES_A_SECOND * pitch * progress, dtype=np.float32)
        return np.zeros(len(seconds))
