# SPDX-License-Identifier: GPL-3.0-or-later
"""The two wire formats of Heimdall, the KrakenSDR's acquisition server. Bytes in, frames out; no sockets here."""

import json
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import ReceiverError
from ..streams.tags import Time

Reader = Callable[[int], bytes | memoryview]  # returns exactly that many bytes, or raises

MAX_CHANNELS = 32
MAX_FRAME_BYTES = 256 << 20  # six times the default frame
V1_HEADER = struct.Struct("<II16sIII4xQQQI4xQIIQIII128xIIII768xI")
V1_SYNC_WORD, V1_VERSION, V1_DATA, V1_LOCKED = 0x2BF7B95A, 7, 0, (5, 6)
V1_COMMAND_BYTES = 128
V1_GAINS = (0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372, 386, 402,
            421, 434, 439, 445, 480, 496)  # fmt: skip
V2_HEADER = struct.Struct(">4s7I")
V2_MAGIC, V2_CONVERGED, V2_STALE = b"MCHQ", 4, 0x200


class Frame(NamedTuple):
    """One frame of either protocol.

    Attributes:
        payload: [L, n] complex64, or [L, 2 n] bytes that :func:`to_complex` converts.
        calibrated: Whether these are antenna samples with the receiver's calibration in force.
        frequency: Hz.
        rate: Samples per second, where the protocol gives it.
        end_time: When the last sample was taken, where the protocol gives it.
        number: Counts frames, where the protocol does.
        overdrive: Whether any channel reached full scale.
    """

    payload: np.ndarray
    calibrated: bool
    frequency: float
    rate: float | None
    end_time: Time | None
    number: int | None
    overdrive: bool

    @property
    def length(self) -> int:
        return self.payload.shape[1] // (2 if self.payload.dtype == np.uint8 else 1)


def read_v1_header(header: bytes | memoryview) -> tuple[Frame, int, int]:
    """A frame with no payload yet, and the payload's channels and samples."""
    (sync, kind, _, _, channels, _, frequency, _, rate, length, milliseconds, _, index, _, _, depth, overdrive,
     delay_synced, phase_synced, state, noise_on, version) = V1_HEADER.unpack(header)  # fmt: skip
    if sync != V1_SYNC_WORD or version != V1_VERSION:
        raise ReceiverError(
            f"this is no Heimdall frame of header version {V1_VERSION}: check the port and the protocol"
        )
    if length and (depth != 32 or not rate or not frequency):
        raise ReceiverError(
            f"a Heimdall frame claims {depth}-bit samples at {rate} S/s and {frequency} Hz: restart Heimdall"
        )
    _check_size(channels, length, 8)
    calibrated = (
        kind == V1_DATA and length > 0 and not noise_on and delay_synced == phase_synced == 1 and state in V1_LOCKED
    )
    end_time = Time(milliseconds // 1000, milliseconds % 1000 / 1000)
    return (
        Frame(np.zeros((channels, 0)), calibrated, float(frequency), float(rate), end_time, index, overdrive != 0),
        channels,
        length,
    )


def read_v1_frame(read: Reader) -> Frame:
    frame, channels, length = read_v1_header(read(V1_HEADER.size))
    return frame._replace(payload=np.frombuffer(read(8 * channels * length), "<c8").reshape(channels, length))


def read_v2_frame(read: Reader) -> Frame:
    magic, channels, length, state, noise_on, _, _, retuning = V2_HEADER.unpack(read(V2_HEADER.size))
    if magic != V2_MAGIC:
        raise ReceiverError("this is no Heimdall V2 packet: check the port and the protocol")
    _check_size(channels, length, 2)
    frequencies = np.frombuffer(read(8 * channels), "<f4")[::2]
    payload = np.frombuffer(read(2 * channels * length), np.uint8).reshape(channels, 2 * length)
    one_frequency = bool(0 < frequencies[0] < np.inf and (frequencies == frequencies[0]).all())
    settled = state & 0xFF == V2_CONVERGED and not state & V2_STALE and not noise_on and not retuning
    clipped = length > 0 and bool(payload.max() == 255)
    return Frame(payload, settled and one_frequency and length > 0, float(frequencies[0]), None, None, None, clipped)


def to_complex(payload: np.ndarray) -> np.ndarray:
    """A frame's samples as [L, n] complex64. V2 sends round(127 x + 128)."""
    if payload.dtype != np.uint8:
        return payload
    values = payload.astype(np.float32)
    values -= 128
    values *= np.float32(1 / 127)
    return values.view(np.complex64)


def v1_command(name: str, value: float | None = None, channels: int = 0) -> bytes:
    """``INIT``, ``FREQ`` in Hz, or ``GAIN`` in dB, which goes to the tuner's nearest step."""
    arguments = b""
    if name == "FREQ" and value is not None:
        arguments = struct.pack("<Q", round(value))
    elif name == "GAIN" and value is not None:
        arguments = struct.pack("<I", min(V1_GAINS, key=lambda step: abs(step - 10 * value))) * channels
    return (name.encode() + arguments).ljust(V1_COMMAND_BYTES, b"\0")


def v2_command(name: str, value: float) -> bytes:
    """Set ``frequency`` in Hz or ``gain`` in dB. The server matches substrings, so the JSON has no spaces."""
    setting = round(value) if name == "frequency" else value
    return json.dumps({"command": f"set_{name}", name: setting}, separators=(",", ":")).encode() + b"\n"


def _check_size(channels: int, length: int, sample_bytes: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS or channels * length * sample_bytes > MAX_FRAME_BYTES:
        raise ReceiverError(
            f"a Heimdall frame claims {channels} channels of {length} samples, beyond the limits of "
            f"{MAX_CHANNELS} channels "
            f"and {MAX_FRAME_BYTES >> 20} MB: lower cpi_size, or restart Heimdall"
        )
