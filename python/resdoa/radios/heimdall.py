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
V1_HEADER = struct.Struct("<II16sIII4xQQQI4xQIIQIIII124xIIII768xI")
V1_SYNC_WORD, V1_VERSION, V1_DATA = 0x2BF7B95A, 7, 0
V1_LOCKED, V1_TRACKING = 5, 6
V1_COMMAND_BYTES = 128
V1_GAINS = (0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372, 386, 402,
            421, 434, 439, 445, 480, 496)  # fmt: skip
V2_HEADER = struct.Struct(">4s7I")
V2_MAGIC = b"MCHQ"
V2_CONVERGED, V2_COOLDOWN = 4, 5
V2_MANUAL, V2_STALE = 0x100, 0x200
LEVEL_VALUES = 1024


class Frame(NamedTuple):
    """One frame of either protocol.

    Attributes:
        payload: [L, n] complex64, or [L, 2 n] bytes that :func:`to_complex` converts.
        calibrated: Whether the header says that these are antenna samples, with the receiver's calibration in force.
        frequency: Hz.
        gain: Of channel 0, in dB.
        overdrive: Whether any channel reached full scale.
        tunable: Whether a new frequency would now be calibrated properly.
        rate: Samples per second (V1).
        decimation: The converter's rate over that (V1).
        end_time: When the last sample was taken (V1).
        number: Counts frames (V1).
        recalibrating: Whether the server knows that it needs a new calibration (V2).
        hops: Counts the retunes of the server's own scanner (V2).
        hopping: Whether one of them is under way (V2).
        hindrance: What keeps the server from calibrating, if the user must act (V2).
    """

    payload: np.ndarray
    calibrated: bool
    frequency: float
    gain: float
    overdrive: bool
    tunable: bool
    rate: float | None = None
    decimation: float = 1.0
    end_time: Time | None = None
    number: int | None = None
    recalibrating: bool = False
    hops: int = 0
    hopping: bool = False
    hindrance: str = ""

    @property
    def length(self) -> int:
        return self.payload.shape[1] // (2 if self.payload.dtype == np.uint8 else 1)


def read_v1_header(header: bytes | memoryview) -> tuple[Frame, int, int]:
    """A frame with no payload yet, and the payload's channels and samples."""
    (sync, kind, _, _, channels, _, frequency, adc_rate, rate, length, milliseconds, _, index, _, _, depth, overdrive,
     gain_tenths, delay_synced, phase_synced, state, noise_on, version) = V1_HEADER.unpack(header)  # fmt: skip
    if sync != V1_SYNC_WORD or version != V1_VERSION:
        raise ReceiverError(
            f"this is no Heimdall frame of header version {V1_VERSION}: check the port and the protocol"
        )
    if length and (depth != 32 or not rate or not frequency):
        raise ReceiverError(
            f"a Heimdall frame claims {depth}-bit samples at {rate} S/s and {frequency} Hz: restart Heimdall"
        )
    _check_size(channels, length, 8)
    from_antennas = kind == V1_DATA and length > 0 and not noise_on
    calibrated = from_antennas and delay_synced == phase_synced == 1 and state in (V1_LOCKED, V1_TRACKING)
    frame = Frame(
        payload=np.zeros((channels, 0)),
        calibrated=calibrated,
        frequency=float(frequency),
        gain=gain_tenths / 10,
        overdrive=overdrive != 0,
        tunable=calibrated and state == V1_TRACKING,  # in any other state, it would not notice a new frequency
        rate=float(rate),
        decimation=max(adc_rate / max(rate, 1), 1),
        end_time=Time(milliseconds // 1000, milliseconds % 1000 / 1000),
        number=index,
    )
    return frame, channels, length


def read_v1_frame(read: Reader) -> Frame:
    frame, channels, length = read_v1_header(read(V1_HEADER.size))
    return frame._replace(payload=np.frombuffer(read(8 * channels * length), "<c8").reshape(channels, length))


def read_v2_frame(read: Reader) -> Frame:
    magic, channels, length, flags, noise_on, hops, _, hopping = V2_HEADER.unpack(read(V2_HEADER.size))
    if magic != V2_MAGIC:
        raise ReceiverError("this is no Heimdall V2 packet: check the port and the protocol")
    _check_size(channels, length, 2)
    frequencies, gains = np.frombuffer(read(8 * channels), "<f4").reshape(channels, 2).T
    payload = np.frombuffer(read(2 * channels * length), np.uint8).reshape(channels, 2 * length)
    state, manual = flags & 0xFF, bool(flags & V2_MANUAL)
    converged = state == V2_CONVERGED and not flags & V2_STALE
    one_frequency = bool(0 < frequencies[0] < np.inf and (frequencies == frequencies[0]).all())
    listening = one_frequency and not noise_on and not hopping
    hindrance = ""
    if not one_frequency:
        hindrance = "its tuners are spread for a wideband scan: return it to coherent mode"
    elif manual and listening and not converged:
        hindrance = "a KerberosSDR calibrates by hand: take the antennas off and press Recalibrate in Heimdall"
    return Frame(
        payload=payload,
        calibrated=listening and converged and length > 0,
        frequency=float(str(frequencies[0])),  # the shortest decimal for this float32 is what was asked for
        gain=float(gains[0]),
        overdrive=length > 0 and bool(payload.max() == 255),
        tunable=listening and (manual or state in (V2_CONVERGED, V2_COOLDOWN)),  # a setting cuts a calibration short
        recalibrating=not converged,
        hops=hops,
        hopping=bool(hopping),
        hindrance=hindrance,
    )


def to_complex(payload: np.ndarray) -> np.ndarray:
    """A frame's samples as [L, n] complex64. V2 sends round(127 x + 128)."""
    if payload.dtype != np.uint8:
        return payload
    values = payload.astype(np.float32)
    values -= 128
    values *= np.float32(1 / 127)
    return values.view(np.complex64)


def input_level(frame: Frame) -> float:
    """The rms of the strongest channel at its converter, in converter steps, supposing that it is noise."""
    samples = to_complex(frame.payload[:, :LEVEL_VALUES])
    with np.errstate(all="ignore"):
        return float(127 * samples.std(axis=1).max() * np.sqrt(frame.decimation))


def v1_gain_tenths(gain: float) -> int:
    """The tuner's step nearest to ``gain`` dB. V1 takes no other value."""
    return min(V1_GAINS, key=lambda step: abs(step - 10 * gain))


def v1_command(name: str, value: float, channels: int) -> bytes:
    """``init``, ``exit``, ``frequency`` in Hz, or ``gain`` in dB."""
    command = name[:4].upper().encode()
    if name == "frequency":
        command += struct.pack("<Q", round(value))
    elif name == "gain":
        command += struct.pack("<I", v1_gain_tenths(value)) * channels
    return command.ljust(V1_COMMAND_BYTES, b"\0")


def v2_command(name: str, value: float) -> bytes:
    """Set ``frequency`` in Hz or ``gain`` in dB, or ask about the ``scanner``."""
    command: dict[str, object] = {"command": "get_scanner_status"}
    if name != "scanner":
        command = {"command": f"set_{name}", name: round(value) if name == "frequency" else value}
    return json.dumps(command, separators=(",", ":")).encode() + b"\n"  # it matches substrings, so no spaces


def _check_size(channels: int, length: int, sample_bytes: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS or channels * length * sample_bytes > MAX_FRAME_BYTES:
        raise ReceiverError(
            f"a Heimdall frame claims {channels} channels of {length} samples, beyond the limits of "
            f"{MAX_CHANNELS} channels "
            f"and {MAX_FRAME_BYTES >> 20} MB: lower cpi_size, or restart Heimdall"
        )
