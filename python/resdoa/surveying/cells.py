# SPDX-License-Identifier: GPL-3.0-or-later
"""Sums over boxes of a slab's cells, which are [frames, L, bins] complex64."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..kernels.compiling import kernel

summing_kernel = partial(kernel, reorder_sums=True)


class Box(NamedTuple):
    """Frames from ``start`` up to ``stop``, and bins from ``low`` up to ``high``."""

    start: int
    stop: int
    low: int
    high: int

    @property
    def frames(self) -> int:
        return self.stop - self.start

    @property
    def bins(self) -> int:
        return self.high - self.low

    @property
    def size(self) -> int:
        start, stop, low, high = self
        return (stop - start) * (high - low) if stop > start and high > low else 0

    def padded(self, frames: int, bins: int) -> "Box":
        return Box(self.start - frames, self.stop + frames, self.low - bins, self.high + bins)

    def shifted(self, frames: int) -> "Box":
        return Box(self.start + frames, self.stop + frames, self.low, self.high)

    def mirrored(self, bins: int) -> "Box":
        """At the opposite frequencies, in a slab of so many ``bins``. The first bin has no opposite."""
        return Box(self.start, self.stop, bins + 1 - self.high, bins + 1 - max(self.low, 1))

    def meets(self, other: "Box") -> bool:
        return self.low < other.high and other.low < self.high and self.start < other.stop and other.start < self.stop

    def within(self, other: "Box") -> "Box":
        """The part inside ``other``, which may have no size."""
        start, stop, low, high = other
        return Box(max(self.start, start), min(self.stop, stop), max(self.low, low), min(self.high, high))

    def hull(self, other: "Box") -> "Box":
        start, stop, low, high = other
        return Box(min(self.start, start), max(self.stop, stop), min(self.low, low), max(self.high, high))

    def slices(self, origin: "Box") -> tuple[slice, slice]:
        """Where it lies in a [frames, bins] array that covers ``origin``."""
        return (
            slice(self.start - origin.start, self.stop - origin.start),
            slice(self.low - origin.low, self.high - origin.low),
        )


def covariance(cells: np.ndarray, box: Box, most: int, wanted: np.ndarray | None = None) -> tuple[np.ndarray, int]:
    """The mean of x x^H over about ``most`` cells of ``box`` at most, and their number.

    ``wanted`` [frames, bins] picks among the box's cells.
    """
    step = -(-(box.size if wanted is None else np.count_nonzero(wanted)) // most)
    block = cells[box.start : box.stop : step, :, box.low : box.high].transpose(1, 0, 2)
    rows = block.reshape(len(block), -1) if wanted is None else block[:, wanted[::step]]
    count = rows.shape[1]
    return (rows @ rows.conj().T).astype(complex) / max(count, 1), count


def beam(cells: np.ndarray, box: Box, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """y = w^H x as [frames, bins], and the mean of |y|^2 in each frame and in each bin."""
    output = np.zeros((box.frames, box.bins), np.complex64)
    envelope, spectrum = np.zeros(box.frames, np.float32), np.zeros(box.bins, np.float32)
    _beam(cells, box.start, box.low, weights.conj().astype(np.complex64), output, envelope, spectrum)
    return output, envelope / box.bins, spectrum / box.frames


def correlate(
    cells: np.ndarray, box: Box, reference: np.ndarray, expected: np.ndarray, frames: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sums over each run of ``frames``, to regress r = x - ``expected`` y on the ``reference`` y [frames, bins].

    Returns:
        r conj(y) as [runs, L, bins]; and as [runs, 1, bins], |y|^2 and the first one's variance, |r|^2 |y|^2.
    """
    runs = -(-box.frames // frames)
    products = np.zeros((runs, cells.shape[1], box.bins), np.complex64)
    energies, variances = np.zeros((2, runs, 1, box.bins), np.float32)
    _correlate(
        cells, box.start, box.low, reference, expected.astype(np.complex64), frames, products, energies, variances
    )
    return products, energies, variances


@summing_kernel
def _beam(cells: Any, start: int, low: int, weights: Any, output: Any, envelope: Any, spectrum: Any) -> None:
    for frame in range(output.shape[0]):
        out = output[frame]
        for channel in range(len(weights)):
            row, weight = cells[start + frame, channel, low:], weights[channel]
            for k in range(len(out)):
                out[k] += weight * row[k]
        total = np.float32(0)
        for k in range(len(out)):
            power = out[k].real * out[k].real + out[k].imag * out[k].imag
            spectrum[k] += power
            total += power
        envelope[frame] = total


@summing_kernel
def _correlate(
    cells: Any, start: int, low: int, reference: Any, expected: Any, frames: int, sums: Any, energies: Any, spreads: Any
) -> None:
    for frame in range(reference.shape[0]):
        run = frame // frames
        y, energy, spread = reference[frame], energies[run, 0], spreads[run, 0]
        for channel in range(cells.shape[1]):
            row, total, gain = cells[start + frame, channel, low:], sums[run, channel], expected[channel]
            for k in range(len(y)):
                product = (row[k] - gain * y[k]) * y[k].conjugate()
                total[k] += product
                spread[k] += product.real * product.real + product.imag * product.imag
        for k in range(len(y)):
            energy[k] += y[k].real * y[k].real + y[k].imag * y[k].imag


@summing_kernel
def replace_along(cells: Any, start: int, low: int, signatures: Any, frames: int, noise: Any, change: Any) -> None:
    """x += a (n - a^H x), for unit ``signatures`` [runs, L, bins] and ``noise`` [frames, bins]. ``change`` is room."""
    for frame in range(noise.shape[0]):
        for k in range(len(change)):
            change[k] = noise[frame, k]
        for channel in range(cells.shape[1]):
            row, signature = cells[start + frame, channel, low:], signatures[frame // frames, channel]
            for k in range(len(change)):
                change[k] -= row[k] * signature[k].conjugate()
        for channel in range(cells.shape[1]):
            row, signature = cells[start + frame, channel, low:], signatures[frame // frames, channel]
            for k in range(len(change)):
                row[k] += signature[k] * change[k]
