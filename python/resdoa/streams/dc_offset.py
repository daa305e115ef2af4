# SPDX-License-Identifier: GPL-3.0-or-later
"""Each receiver's DC offset, told apart from a carrier that comes and goes on the tuned frequency.

The offset d is a slow mean of the blocks' means. Blocks count in inverse proportion to their power, since an even mean
would keep a trace of each strong burst and go on reporting its bearing after it ended.

A block whose mean lies far from d marks a step. A step towards zero is most likely a carrier that had been taken for
offset and has stopped, so the new level is subtracted at once. Any other step after a steady time is a carrier that
has come on, so d is held, for long enough to report it and short enough to follow a receiver whose offset has jumped.
A carrier a few hertz off the centre drags d about. When it stops, the new level is taken once two blocks agree.
"""

from typing import Any

import numpy as np

from ..kernels.compiling import helper

# Samples that the offset remembers. Its notch is 12 Hz wide at 2.4 MS/s, where one window's own mean would take
# 22 dB off a carrier 200 Hz from the centre.
MEMORY = 32768
HOLD_SECONDS, HOLD_SAMPLES = 5.0, 1 << 23  # the second serves when the sample rate is unknown
STEP = 12.0  # squared standard errors of a block's mean; one loud source exceeds it in one block of 160,000
SHORTEST_BLOCK = 16  # in fewer samples, the mean's standard error is not known
CALM, SETTLED, STEADY = 1024, 4096, 16384  # samples at one level that allow a fall, confirm it, and allow a hold
CURRENT, OTHER, LAST = 0, 1, 2

# For each of two levels, the weight of its evidence and the samples in a row that have matched it. The other level is
# a fall that is on trial or, if ``other_known``, the offset from before one too small to be sure of.
STATE = np.dtype(
    [
        ("weights", "f8", 2),
        ("runs", "i8", 2),
        ("hold", "i8"),
        ("hold_left", "i8"),
        ("may_fall", "?"),
        ("other_known", "?"),
    ],
    align=True,
)


@helper
def remove_offset(products: Any, sums: Any, length: int, levels: Any, state: Any) -> None:
    """Update the offsets, and turn the sum of x x^H into that of (x - d) (x - d)^H.

    Args:
        products: [L, L] upper triangle of the block's sum of x x^H.
        sums: [L] the block's sum of x.
        length: Samples in the block.
        levels: [3, L] the current offsets, the other level, and the last block's mean.
        state: A STATE.
    """
    n, raw, size = len(sums), 0.0, 0.0
    for i in range(n):
        raw += products[i, i].real
        size += _square(sums[i]) / (length * length)
    if not 0 < raw < np.inf:
        return
    spread = max(raw - length * size, 1e-6 * raw)
    level, learning = _choose_level(sums, length, size, spread, levels, state)
    offsets = levels[level]
    for i in range(n):
        levels[LAST, i] = sums[i] * (1 / length)
    if learning:
        weight = length * length / (spread + length * _distance(sums, length, offsets))
        state.weights[level] = state.weights[level] * (1 - length / MEMORY) + weight
        for i in range(n):
            offsets[i] += (sums[i] * (1 / length) - offsets[i]) * (weight / state.weights[level])
    left = 0.0
    for i in range(n):
        for j in range(i, n):
            products[i, j] -= (sums[i] - length * offsets[i]) * offsets[j].conjugate() + offsets[i] * sums[
                j
            ].conjugate()
        left += products[i, i].real
    if left < 1e-5 * raw:  # nothing but rounding error
        for i in range(n):
            for j in range(i, n):
                products[i, j] = 0
    if level == OTHER and (state.other_known or state.runs[OTHER] >= SETTLED):
        _swap_levels(levels, state)


@helper
def _choose_level(sums: Any, length: int, size: float, spread: float, levels: Any, state: Any) -> tuple[int, bool]:
    """The level to subtract from a block whose mean has the squared ``size``, and whether the block adds to it."""
    on_trial = state.weights[OTHER] > 0 and not state.other_known
    if length < SHORTEST_BLOCK or not state.weights[CURRENT] > 0:
        return OTHER if on_trial and state.may_fall else CURRENT, state.hold_left <= 0 or state.runs[CURRENT] > 0
    near = STEP * spread / (length * length)
    if _distance(sums, length, levels[CURRENT]) < near:
        state.runs[CURRENT] += length
        state.may_fall |= state.runs[CURRENT] >= CALM
        state.hold_left = state.hold if state.runs[CURRENT] >= STEADY else state.hold_left
        state.weights[OTHER] *= state.other_known
        return CURRENT, True
    state.runs[CURRENT] = 0
    if state.weights[OTHER] > 0 and _distance(sums, length, levels[OTHER]) < near:
        state.runs[OTHER] += length
        return OTHER, True
    falls = state.may_fall and size < _distance(sums, np.inf, levels[OTHER if on_trial else CURRENT])
    unconfirmed = on_trial and state.runs[OTHER] <= length
    stops = unconfirmed or _has_collapsed(sums, length, size, near, levels)
    state.weights[OTHER] *= state.other_known
    if falls or stops:
        for i in range(len(sums)):
            levels[OTHER, i] = sums[i] * (1 / length)
        state.weights[OTHER], state.runs[OTHER], state.other_known = length * length / spread, length, False
    if falls:
        return OTHER, False
    state.may_fall = False  # a carrier just off the centre falls and rises in turn
    state.hold_left -= length
    return CURRENT, state.hold_left <= 0


@helper
def _has_collapsed(sums: Any, length: int, size: float, near: float, levels: Any) -> bool:
    """Whether the mean has leapt towards the offset or towards zero, as when a turning carrier stops."""
    last_size, last_residue = _distance(sums, np.inf, levels[LAST]), _distance(levels[LAST], 1, levels[CURRENT])
    leapt = _distance(sums, length, levels[LAST]) > max(near, last_residue / 8)
    return leapt and (size < last_size or _distance(sums, length, levels[CURRENT]) < last_residue)


@helper
def _swap_levels(levels: Any, state: Any) -> None:
    """Make the other level the offset. The old one is remembered, unless it was plainly a carrier."""
    old = new = 0.0
    for i in range(levels.shape[1]):
        old, new = old + _square(levels[CURRENT, i]), new + _square(levels[OTHER, i])
        levels[CURRENT, i], levels[OTHER, i] = levels[OTHER, i], levels[CURRENT, i]
    state.other_known = new > old / 2
    state.weights[CURRENT], state.weights[OTHER] = state.weights[OTHER], state.weights[CURRENT] * state.other_known
    state.runs[CURRENT], state.runs[OTHER] = state.runs[OTHER], 0


@helper
def _distance(sums: Any, length: float, offsets: Any) -> float:
    """Squared, between the block's mean and ``offsets``."""
    total = 0.0
    for i in range(len(sums)):
        total += _square(sums[i] * (1 / length) - offsets[i])
    return total


@helper
def _square(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
