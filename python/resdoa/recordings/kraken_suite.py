# SPDX-License-Identifier: GPL-3.0-or-later
"""What the KrakenSDR suite's SigMF recordings mean beyond the specification. The source is its SIGMF.md."""

import numpy as np

from ..radios.heimdall import V2_CONVERGED, V2_STALE
from .pieces import Piece, samples_of
from .sigmf_files import Streams
from .sigmf_meta import Capture

NOISE_LINGERS_SECONDS = 0.2  # Heimdall reports convergence up to this long before its noise source goes quiet
NOISE_BLOCK, NOISE_COHERENCE = 256, 0.8


def recorded_by_suite(streams: Streams) -> bool:
    collection, header = streams.collection, streams.members[0].header
    named = str(header.recorder).startswith("KrakenSDR")
    return named or bool(header.kraken_format or collection.kraken_format or collection.array_commands)


def is_unfinished(streams: Streams) -> bool:
    """Whether it is still being written, or its recorder crashed. The checksums are written last."""
    if streams.collection.complete is not None:
        return not streams.collection.complete
    return any(member.header.kraken_format and not member.header.sha512 for member in streams.members)


def is_converged(capture: Capture) -> bool:
    """Whether Heimdall had aligned the channels. Other recorders' captures count as aligned."""
    state = capture.phase_state
    return state is None or (state & 0xFF == V2_CONVERGED and not state & V2_STALE)


def setting(streams: Streams, name: str) -> str:
    """The value of one of the receiver's array commands, such as ``TOPOLOGY:ULA``; empty if it has none."""
    return dict(command.partition(":")[::2] for command in streams.collection.array_commands).get(name, "")


def array_offset(streams: Streams) -> float:
    """Degrees anticlockwise from the station's heading to antenna 0. Raises ValueError if it is malformed."""
    return float(setting(streams, "ARRAY_OFFSET") or 0)


def in_our_frame(streams: Streams, points: np.ndarray) -> np.ndarray:
    """The suite writes its line along x, though it stands across the forward direction with antenna 0 leftmost."""
    if not recorded_by_suite(streams) or setting(streams, "TOPOLOGY") == "CUSTOM" or points[:, 1:].any():
        return points
    return points[:, [1, 0, 2]] * [1, -1, 1]


def lingering_noise(piece: Piece, converged_at: int) -> int:
    """How many of a piece's first samples still hold the noise source, given the sample at which Heimdall converged.

    Once the channels are aligned it is the same on all, so their mean coherence is near one.
    """
    quiet_from = converged_at + int(NOISE_LINGERS_SECONDS * (piece.tags.rx_rate or 0))
    blocks = min(quiet_from - piece.file_index, piece.length) // NOISE_BLOCK
    if blocks <= 0:
        return 0
    x = samples_of(piece.part(0, blocks * NOISE_BLOCK)).reshape(-1, blocks, NOISE_BLOCK)
    x = x - x.mean(axis=2, keepdims=True)
    apart, together = np.sum(np.abs(x) ** 2, axis=(0, 2)), np.sum(np.abs(x.sum(axis=0)) ** 2, axis=1)
    noisy = np.flatnonzero(together - apart > NOISE_COHERENCE * (len(x) - 1) * apart)
    return min(int(noisy[-1] + 2) * NOISE_BLOCK, piece.length) if len(noisy) else 0  # it ends within the next block
