# SPDX-License-Identifier: GPL-3.0-or-later
"""A beam over a stream: it learns from the samples that have passed, and fades from each set of weights to the next."""

import math
from collections import deque

import numpy as np

from .. import checks
from ..arrays.directions import wrap
from ..arrays.text import ArrayName, as_array
from ..errors import ParameterError
from .response_ring import ResponseRing
from .separation import DYNAMIC_RANGE
from .weights import WeightLearner

HOP_SECONDS = 0.02  # between looks at the samples, and the length of a fade
MEMORY_SECONDS = 0.5
SHORTEST_HOP, USUAL_HOP = 512, 1024  # samples; the second serves when their rate is unknown
FEWEST_KEPT, MOST_KEPT = 4096, 16384  # samples in the memory; a faster stream is thinned
STALE_SHARE = 0.3  # of the memory that is new when the weights are learnt again
NOTABLE_TURN_DEG = 2.0
SURPRISE = 2.0  # whitened power of a hop, over the memory's, that shows a new source


class Beam:
    """One source's signal from L channels, sample for sample, with the other sources nulled.

    The output has the level that the source has on an average element. It does not depend on how the stream is cut up.

    Args:
        array: The array, its file, or text such as ``"uca:5:0.2m"``.
        angle: Degrees clockwise from forward. An error of several degrees costs nothing.
        elevation: Degrees up.
        frequency: Of the signal, in Hz. An array in metres needs it.
        sample_rate: In Hz. With it, the beam looks every 20 ms and remembers half a second; without, it looks every
            1,024 samples and remembers 16,384.
    """

    def __init__(
        self,
        array: ArrayName,
        angle: float = 0.0,
        elevation: float = 0.0,
        frequency: float | None = None,
        sample_rate: float | None = None,
    ) -> None:
        self._array = as_array(array)
        self._learner = WeightLearner(self._array.elements)
        self._weights = self._fading_from = self._learner.weights
        self._elevation, self._learnt_angle = 0.0, 0.0
        self._ring: ResponseRing | None = None
        self.aim(angle, elevation)
        self.restart(frequency, sample_rate)

    @property
    def weights(self) -> np.ndarray:
        """The latest w [L], for y = w^H x."""
        return self._weights

    @property
    def hears_source(self) -> bool:
        """Whether a source lies near the aim. If none does, every source is nulled."""
        return self._learner.hears_source

    def aim(self, angle: float, elevation: float = 0.0) -> None:
        """Turn to another direction, from the next hop on."""
        angle, elevation = checks.number("angle", angle), checks.number("elevation", elevation, -90, 90)
        if round(elevation) != self._elevation:  # a tracked source would otherwise need a new ring at every report
            self._elevation, self._ring = round(elevation), None
        self._angle = angle

    def restart(self, frequency: float | None, sample_rate: float | None, gains: np.ndarray | None = None) -> None:
        """Forget the samples so far, as after a retune. ``gains`` [L] are the channels', from a calibration."""
        self._array.scale(frequency)
        rate = checks.optional("sample_rate", sample_rate)
        remembered = max(rate * MEMORY_SECONDS, FEWEST_KEPT) if rate else MOST_KEPT
        self._hop = int(max(rate * HOP_SECONDS, SHORTEST_HOP)) if rate else USUAL_HOP
        self._stride = math.ceil(remembered / MOST_KEPT)
        self._frequency, self._gains, self._ring = frequency, gains, None
        self._memory: deque[np.ndarray] = deque(maxlen=round(remembered / self._hop))
        self._fade = (np.sin(np.pi / 2 * np.arange(self._hop) / self._hop) ** 2).astype(np.float32)
        self._pieces: list[np.ndarray] = []
        self._filled = self._fresh_hops = 0
        self._whitening: np.ndarray | None = None
        self._learner = WeightLearner(self._array.elements)
        self._learner.weights = self._responses().response(self._angle) / np.sqrt(self._array.elements)
        self._fading_from = self._weights if self._weights.any() else self._learner.weights
        self._weights = self._learner.weights

    def process(self, samples: np.ndarray) -> np.ndarray:
        """The output [N], complex64, for the next ``samples`` [L, N]. Any that are not finite count as zero."""
        samples = np.asarray(samples, np.complex64)
        if samples.ndim != 2 or len(samples) != self._array.elements:
            raise ParameterError(f"samples must be [{self._array.elements}, N] for this array, not {samples.shape}")
        output, done = np.empty(samples.shape[1], np.complex64), 0
        while done < len(output):
            piece = samples[:, done : done + self._hop - self._filled]
            with np.errstate(invalid="ignore", over="ignore"):
                combined = self._combine(piece)
            if not (finite := np.isfinite(combined)).all():
                piece, combined = np.where(finite, piece, 0), np.where(finite, combined, 0)
            output[done : done + len(combined)] = combined
            self._pieces.append(piece[:, -self._filled % self._stride :: self._stride].copy())
            done, self._filled = done + len(combined), self._filled + len(combined)
            if self._filled == self._hop:
                self._end_hop()
        return output

    def _combine(self, piece: np.ndarray) -> np.ndarray:
        new = self._weights.conj().astype(np.complex64) @ piece
        if self._fading_from is self._weights:
            return new
        old = self._fading_from.conj().astype(np.complex64) @ piece
        return old + (new - old) * self._fade[self._filled : self._filled + len(new)]

    def _end_hop(self) -> None:
        latest = np.hstack(self._pieces)
        self._pieces, self._filled, self._fading_from = [], 0, self._weights
        self._memory.append(latest)
        self._fresh_hops += 1
        fresh_share = min(self._fresh_hops / len(self._memory), 1)
        has_turned = self._ring is None or abs(wrap(self._angle - self._learnt_angle)) > NOTABLE_TURN_DEG
        if has_turned or fresh_share >= STALE_SHARE or self._is_surprising(latest):
            self._learn(fresh_share)

    def _is_surprising(self, latest: np.ndarray) -> bool:
        if self._whitening is None:
            return True
        whitened = self._whitening @ latest
        return np.vdot(whitened, whitened).real > SURPRISE * latest.size

    def _learn(self, fresh_share: float) -> None:
        samples = np.hstack(self._memory)
        precise = samples.astype(complex)  # single precision would hide a source 60 dB under another
        covariance = precise @ precise.conj().T / samples.shape[1]
        self._fresh_hops, self._learnt_angle, self._whitening = 0, self._angle, None
        if covariance.any():
            values, vectors = np.linalg.eigh(covariance)
            self._whitening = (vectors / np.sqrt(np.maximum(values, DYNAMIC_RANGE * values[-1]))).conj().T
            self._learner.learn(samples, covariance, self._responses(), self._angle, fresh_share)
            self._weights = self._learner.weights

    def _responses(self) -> ResponseRing:
        if self._ring is None:
            ideal = ResponseRing.of(self._array, self._frequency, self._elevation)
            self._ring = ideal if self._gains is None else ideal.through(self._gains)
        return self._ring
