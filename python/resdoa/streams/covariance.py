# SPDX-License-Identifier: GPL-3.0-or-later
"""Sample covariances of a stream: R = X X^H / T, with channels as the rows of X.

Samples are summed in single precision in short blocks, and the blocks in double precision. Blocks are cut by position
in the stream, so the result does not depend on how the samples arrive.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from .. import checks
from ..errors import ParameterError
from ..kernels.compiling import helper, kernel
from .dc_offset import HOLD_SAMPLES, HOLD_SECONDS, STATE, remove_offset

BLOCK, BLOCK_PADDING = 512, 32
MAX_OPEN_WINDOWS = MAX_AVERAGING = 1000
POSITION, FILLED, IN_HISTORY = range(3)


class CovarianceStream:
    """Turns L streams into one covariance per window, keeping no more than one short block of samples.

    Args:
        channels: L.
        snapshots: Window length T.
        overlap: Samples that each window shares with the next.
        averaging: Each output is the mean of this many consecutive windows, or of as many as there have been.
        remove_dc: Track and subtract each receiver's constant offset, which would otherwise be a source.
        sample_rate: In Hz, if known. It times how long a carrier that comes on at 0 Hz is kept apart from the offset.
    """

    def __init__(
        self,
        channels: int,
        snapshots: int = 500,
        overlap: int = 0,
        averaging: int = 1,
        remove_dc: bool = True,
        sample_rate: float | None = None,
    ) -> None:
        self.channels = n = checks.whole("channels", channels, 2, checks.MAX_ELEMENTS)
        self.snapshots = checks.whole("snapshots", snapshots, 1, checks.MAX_SNAPSHOTS)
        least_step = -(-self.snapshots // MAX_OPEN_WINDOWS)
        self.step = self.snapshots - checks.whole("overlap, in samples,", overlap, 0, self.snapshots - least_step)
        self.averaging = checks.whole("averaging", averaging, 1, MAX_AVERAGING)
        self._remove_dc, self._hold = bool(remove_dc), HOLD_SECONDS * sample_rate if sample_rate else HOLD_SAMPLES
        self._counters = np.zeros(3, np.int64)
        self._block = _aligned_rows(2 * n, BLOCK + 16)  # the spare columns keep rows off one cache set
        self._open = np.zeros((-(-self.snapshots // self.step), n, n), complex)
        self._history = np.zeros((self.averaging, n, n), complex)
        self._dc_levels, self._dc_state = np.zeros((3, n), complex), np.zeros(1, STATE)
        self.restart()

    def restart(self) -> None:
        """Forget unfinished windows: the next sample does not follow the last."""
        for array in (self._counters, self._open, self._dc_levels, self._dc_state):
            array[:] = 0
        self._dc_state["hold"] = self._hold

    def push(self, streams: Sequence[np.ndarray], out: np.ndarray) -> tuple[int, np.ndarray]:
        """Take samples until they run out or ``out`` [N, L, L] complex64 is full.

        Args:
            streams: L contiguous complex64 arrays.
            out: Receives the covariances.

        Returns:
            How many samples were taken from each stream, and how many windows each new covariance is the mean of.
        """
        assert len(streams) == self.channels
        assert all(stream.dtype == np.complex64 and stream.flags.c_contiguous for stream in streams)
        addresses = np.array([stream.ctypes.data for stream in streams], np.uintp)
        averaged = np.empty(len(out), np.int64)
        taken, made = _push(
            addresses, min(map(len, streams)), self.snapshots, self.step, self._remove_dc,
            self._counters, self._block, self._open, self._history, self._dc_levels, self._dc_state, out, averaged,
        )  # fmt: skip
        return taken, averaged[:made]


def sample_covariances(
    samples: ArrayLike, snapshots: int = 500, overlap: int = 0, remove_dc: bool = False
) -> np.ndarray:
    """One covariance [L, L] for each whole window of ``samples`` [L, samples], as [N, L, L] complex64.

    >>> sample_covariances([[1, 1j], [1j, -1]], snapshots=2)[0, 0]
    array([1.+0.j, 0.-1.j], dtype=complex64)
    """
    streams = np.ascontiguousarray(samples, np.complex64)
    if streams.ndim != 2 or not 2 <= len(streams) <= checks.MAX_ELEMENTS:
        raise ParameterError(f"samples must have shape [channels, samples], not {list(streams.shape)}")
    stream = CovarianceStream(len(streams), snapshots, overlap, remove_dc=remove_dc)
    windows = max((streams.shape[1] - stream.snapshots) // stream.step + 1, 0)
    out = np.empty((windows, len(streams), len(streams)), np.complex64)
    stream.push(list(streams), out)
    return out


def _aligned_rows(rows: int, columns: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(rows * columns + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)


@intrinsic
def _floats_at(typing_context: Any, address: Any) -> Any:
    """Streams come as addresses because a tuple of arrays would be compiled anew for every channel count."""
    pointer = types.CPointer(types.float32)
    return pointer(address), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(pointer)
    )


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Start to load the cache line at ``address``, which need not be mapped."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        reading, second_level, data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [builder.inttoptr(values[0], cgutils.voidptr_t), reading, second_level, data])

    return types.void(address), lower


@partial(kernel, reorder_sums=True)
def _push(
    addresses: Any,
    available: int,
    snapshots: int,
    step: int,
    remove_dc: bool,
    counters: Any,
    block: Any,
    open_sums: Any,
    history: Any,
    dc_levels: Any,
    dc_state: Any,
    out: Any,
    averaged: Any,
) -> tuple[int, int]:
    n, taken, made = len(addresses), 0, 0
    products, sums = np.empty((n, n), np.complex128), np.empty(n, np.complex128)
    while taken < available and made < len(out):
        position, filled = counters[POSITION], counters[FILLED]
        oldest, newest = max(0, (position - snapshots) // step + 1), position // step
        length = min(oldest * step + snapshots, (newest + 1) * step, position + BLOCK) - position
        count = min(length - filled, available - taken)
        for channel in range(n):
            pairs = numba.carray(_floats_at(addresses[channel] + np.uintp(8 * taken)), 2 * count)
            _split(pairs, block[2 * channel, filled:], block[2 * channel + 1, filled:])
        taken += count
        counters[FILLED] += count
        if filled + count < length:
            break
        counters[POSITION], counters[FILLED] = position + length, 0
        _sum_products(block, length, products, sums, addresses, 8 * taken)
        if remove_dc:
            remove_offset(products, sums, length, dc_levels, dc_state[0])
        for window in range(oldest, newest + 1):
            slot = window % len(open_sums)
            for i in range(n):
                for j in range(i, n):
                    open_sums[slot, i, j] += products[i, j]
        if position + length == oldest * step + snapshots:
            slot = oldest % len(open_sums)
            averaged[made] = _finish(open_sums[slot], snapshots, history, oldest, counters, out[made])
            made += 1
    return taken, made


@helper
def _split(pairs: Any, real: Any, imag: Any) -> None:
    for t in range(len(pairs) // 2):
        real[t], imag[t] = pairs[2 * t], pairs[2 * t + 1]


@helper
def _sum_products(block: Any, length: int, products: Any, sums: Any, addresses: Any, next_byte: int) -> None:
    """The upper triangle of X X^H, and each channel's sum. Rows of ``block`` are real and imaginary parts in turn.

    Fetching a block from another core takes as long as multiplying it, so the next one is fetched meanwhile.
    """
    padded = length + -length % BLOCK_PADDING
    fetched, share = 0, 64 * (padded // 8 // ((len(sums) + 1) ** 2 // 4) + 1)
    for row in range(len(block)):
        for t in range(length, padded):
            block[row, t] = 0
    for i in range(len(sums)):
        real = imag = np.float32(0)
        for t in range(padded):
            real, imag = real + block[2 * i, t], imag + block[2 * i + 1, t]
        sums[i] = complex(real, imag)
        for j in range(i, len(sums), 2):  # two columns at once, since eight sums just fill the multipliers' pipelines
            for address in addresses:
                for byte in range(fetched, min(fetched + share, 8 * length), 64):
                    _prefetch(address + np.uintp(next_byte + byte))
            fetched += share
            k = min(j + 1, len(sums) - 1)
            ac = bd = bc = ad = ae = bf = be = af = np.float32(0)
            for t in range(padded):
                a, b, c, d = block[2 * i, t], block[2 * i + 1, t], block[2 * j, t], block[2 * j + 1, t]
                e, f = block[2 * k, t], block[2 * k + 1, t]
                ac, bd, bc, ad = ac + a * c, bd + b * d, bc + b * c, ad + a * d
                ae, bf, be, af = ae + a * e, bf + b * f, be + b * e, af + a * f
            products[i, j], products[i, k] = complex(ac + bd, bc - ad), complex(ae + bf, be - af)


@helper
def _finish(sums: Any, snapshots: int, history: Any, window: int, counters: Any, out: Any) -> int:
    """Write the mean of this window and those before it, and clear its sums. Returns how many went into the mean."""
    n, depth, trace = len(sums), len(history), 0.0
    for i in range(n):
        trace += sums[i, i].real
    sound = 0 < trace < np.inf
    averaged = min(counters[IN_HISTORY] + 1, depth) if sound else 1
    counters[IN_HISTORY] = averaged if sound else 0  # a broken window spoils no other
    slot, scale = window % depth, 1 / (snapshots * averaged)
    for i in range(n):
        for j in range(i, n):
            total = history[slot, i, j] = sums[i, j]
            for age in range(1, averaged):
                total += history[slot - age, i, j]
            out[j, i], out[i, j] = (total * scale).conjugate(), total * scale
            sums[i, j] = 0
    return averaged
