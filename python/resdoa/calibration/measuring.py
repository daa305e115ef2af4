# SPDX-License-Identifier: GPL-3.0-or-later
"""Listens to a reference signal, and keeps its covariance band by band, so that a delay shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import CalibrationError
from ..streams.channel import Channel
from ..streams.tags import StreamTags, WindowRun

BANDS = 32  # tells delays apart up to 16 samples either way
PIECE, LONGEST_PIECE, SHORTEST_PIECE = 2048, 1 << 18, 100  # samples in one transform; a narrow channel needs more
PIECES = 25
TAPER = 8  # each end of a piece fades over this part of it, which keeps strong neighbours out of the channel


class Bands(NamedTuple):
    """Covariances ``halves`` [2, B, L, L] of a measurement's two halves, at ``offsets`` [B] in Hz from the tuning."""

    halves: np.ndarray
    offsets: np.ndarray

    def without(self, responses: np.ndarray) -> np.ndarray:
        """The halves [2, L, L] summed over the bands, after dividing out each band's ``responses`` [B, L]."""
        return np.sum(self.halves / (responses[:, :, None] * responses[:, None, :].conj()), axis=1)


class Measuring:
    """One measurement under way, fed with samples or, where those are out of reach, with covariances.

    Args:
        channel: The part of the stream that holds the reference. Left out, all of it.
        remove_dc: Whether a constant is the receiver's offset.
        whole_band: Whether to keep the whole stream's bands beside the channel's.
        pieces: How many transforms make the measurement.

    Attributes:
        tags: The stream's state.
        offset: Hz from the tuned frequency to the channel.
    """

    def __init__(
        self, channel: Channel | None = None, remove_dc: bool = True, whole_band: bool = False, pieces: int = PIECES
    ) -> None:
        self._channel, self._remove_dc, self._whole_band, self._wanted = channel, remove_dc, whole_band, pieces
        self.tags, self.offset = StreamTags(), channel.offset if channel else 0.0
        self._pieces: list[list[tuple[np.ndarray, np.ndarray]]] = []  # covariances and their first moments in Hz
        self._waiting: list[np.ndarray] = []
        self._waiting_length = 0
        self._times: list[float] = []

    @property
    def piece_length(self) -> int:
        """Samples in one transform."""
        return min(PIECE << (self._channel.decimation - 1).bit_length(), LONGEST_PIECE) if self._channel else PIECE

    @property
    def middle_time(self) -> float:
        """In Unix seconds, or NaN if the samples have no time."""
        return (self._times[0] + self._times[-1]) / 2 if self._times else np.nan

    @property
    def frequency(self) -> float | None:
        """Of the channel, in Hz."""
        return None if self.tags.rx_freq is None else self.tags.rx_freq + self.offset

    @property
    def is_complete(self) -> bool:
        return len(self._pieces) >= self._wanted

    def add_samples(self, streams: Sequence[np.ndarray] | np.ndarray, tags: StreamTags) -> None:
        """Take what it needs of L ``streams`` whose state is ``tags``."""
        self._follow(tags)
        self._channel = self._channel and self._channel.at(tags.rx_rate)
        taken = 0
        while taken < len(streams[0]) and not self.is_complete:
            end = taken + self.piece_length - self._waiting_length
            part = np.array([stream[taken:end] for stream in streams])
            self._waiting.append(part)
            taken, self._waiting_length = taken + part.shape[1], self._waiting_length + part.shape[1]
            if self._waiting_length == self.piece_length:
                self._transform()
        if tags.rx_time and tags.rx_rate:
            self._times = [*(self._times[:1] or [float(tags.rx_time)]), float(tags.rx_time) + taken / tags.rx_rate]

    def add_windows(self, matrices: np.ndarray, run: WindowRun) -> None:
        """Take what it needs of the covariances [N, L, L] in ``run``."""
        if run.channel_offset != self.offset:
            self._pieces.clear()
        self._follow(run.tags)
        self.offset, self._wanted = run.channel_offset, max(PIECES * PIECE // run.snapshots, 2)
        for matrix in matrices[: max(self._wanted - len(self._pieces), 0), None].astype(complex):
            self._pieces.append([(matrix, self.offset * np.trace(matrix, axis1=1, axis2=2).real)])

    def bands(self, whole: bool = False) -> Bands:
        """What has been heard in the channel, or in the ``whole`` stream as far as that was kept."""
        if not self._pieces and self._waiting_length >= SHORTEST_PIECE:
            self._transform()
        if not self._pieces:
            raise CalibrationError("too few samples arrived: give a longer recording")
        matrices, moments = map(np.array, zip(*(piece[-1 if whole else 0] for piece in self._pieces), strict=True))
        if not np.isfinite(matrices).all() or not matrices.any():
            raise CalibrationError("no usable samples arrived: check the source")
        half, powers = max(len(matrices) // 2, 1), np.einsum("pbkk->b", matrices).real
        halves = np.array([matrices[:half].mean(axis=0), matrices[half % len(matrices) :].mean(axis=0)])
        heard = powers > 0
        return Bands(halves[:, heard], moments.sum(axis=0)[heard] / powers[heard])

    def _follow(self, tags: StreamTags) -> None:
        """A retune starts the measurement again."""
        if tags.overdrive:
            raise CalibrationError("a receiver is clipping: lower the gain or the reference's level")
        if any(getattr(tags, key) != getattr(self.tags, key) for key in ("rx_freq", "rx_rate", "phase_epoch")):
            self._pieces, self._waiting, self._waiting_length, self._times = [], [], 0, []
        self.tags = tags

    def _transform(self) -> None:
        from scipy import fft

        samples = np.concatenate(self._waiting, axis=1)
        self._waiting, self._waiting_length = [], 0
        length, edge = samples.shape[1], samples.shape[1] // TAPER
        fade = np.sin(np.pi / 2 * (np.arange(edge) + 0.5) / edge) ** 2
        with np.errstate(invalid="ignore", over="ignore"):  # samples that are not finite are refused later
            if self._remove_dc:
                samples -= samples.mean(axis=1, keepdims=True)
            samples[:, :edge] *= fade
            samples[:, -edge:] *= fade[::-1]
            spectra = fft.fft(samples, norm="forward", overwrite_x=True)
            bin_width = (self._channel.sample_rate if self._channel else self.tags.rx_rate or 0) / length
            selections = [self._channel, None] if self._channel and self._whole_band else [self._channel]
            self._pieces.append([_pool(spectra, bin_width, selection) for selection in selections])


def _pool(spectra: np.ndarray, bin_width: float, channel: Channel | None) -> tuple[np.ndarray, np.ndarray]:
    """Covariances [B, L, L] of ``spectra`` [L, n] over ``channel``, and each band's power times frequency [B]."""
    count, centre = spectra.shape[1], 0
    if channel:
        count, centre = max(round(channel.bandwidth / bin_width), 1), round(channel.offset / bin_width)
    bands = min(BANDS, count)
    steps = np.arange(-(-count // bands) * bands)
    bins = (centre - count // 2 + steps).reshape(bands, -1)
    banded = np.take(spectra, bins, axis=1, mode="wrap").swapaxes(0, 1)
    banded *= (steps < count).reshape(bands, 1, -1)
    powers = np.sum(banded.real**2 + banded.imag**2, axis=1)
    return (banded @ banded.conj().swapaxes(1, 2)).astype(complex), np.sum(powers * bins, axis=1) * bin_width
