# SPDX-License-Identifier: GPL-3.0-or-later
"""The SOURCE and array options that the flowgraph commands share."""

import argparse
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..errors import ParameterError

if TYPE_CHECKING:
    from ..arrays.array import Array

KRAKEN_SCHEMES = {"kraken": 1, "kraken2": 2}
KRAKEN_RATE = 2.4e6
FIRST_WAIT_SECONDS = 1.5  # Heimdall refuses a client for a moment after another has left
PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


@dataclass(frozen=True)
class Input:
    """A source ``block``, with its array, and the sample rate and frequency as far as they are known."""

    block: Any
    array: "Array"
    sample_rate: float | None
    frequency: float | None
    live: bool


def hertz(text: str) -> float:
    """A frequency such as 433.92e6, 433.92M or 12.5kHz."""
    match = re.fullmatch(r"\s*([-+\d.eE]+)\s*([kKMG]?)(?:[Hh]z)?\s*", text)
    if not match:
        raise ValueError(text)
    return float(match[1]) * PREFIXES[match[2]]


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="+", metavar="SOURCE",
        help="a recording (SigMF, .npy, .iqf frames, or a raw complex file for each channel), kraken://HOST[:PORT] or "
        "kraken2://HOST[:PORT]",
    )  # fmt: skip
    parser.add_argument("--array", help="such as ula:8:0.5wl or uca:5:0.2m; a recording may hold its own")
    parser.add_argument(
        "--frequency", type=hertz, metavar="HZ", help="tunes a KrakenSDR, or serves a recording that gives none"
    )
    parser.add_argument("--gain", type=float, metavar="DB", help="sets a KrakenSDR's gain")
    parser.add_argument("--sample-rate", type=hertz, metavar="HZ", help="for a recording that gives none")


def add_channel_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--offset", type=hertz, default=0.0, metavar="HZ", help="the channel's centre, from the tuned frequency"
    )
    parser.add_argument("--bandwidth", type=hertz, metavar="HZ", help="the channel's width (default: the whole stream)")
    parser.add_argument(
        "--keep-dc", action="store_true", help="treat a constant as a signal, not as the receiver's offset"
    )


def open_input(args: argparse.Namespace, source: list[str], paced: bool = False) -> Input:
    """Open ``source``. With ``paced``, a recording plays in real time if its rate is known."""
    if "://" in source[0]:
        return _kraken(args, source)
    from ..arrays.text import parse_array
    from ..recordings.formats import open_recording

    recording = open_recording(source)
    array = parse_array(args.array) if args.array else recording.array
    if array is None:
        raise ParameterError(
            f"{recording.name} holds no line or circle that we know: add --array, such as "
            f"ula:{recording.channels}:0.5wl"
        )
    if args.array and args.array.count(":") == 2 and source[0].lower().endswith(".iqf"):
        array = parse_array(args.array, first="left")
    if args.gain is not None:
        raise ParameterError("--gain is for a KrakenSDR, not a recording: leave it out")
    rate = _agreed("--sample-rate", args.sample_rate, recording.start.rx_rate)
    frequency = _agreed("--frequency", args.frequency, recording.start.rx_freq)
    if array.in_metres and not frequency:
        raise ParameterError(f"{array} is in metres and {recording.name} gives no frequency: add --frequency")
    from ..blocks.recording_source import recording_source

    block = recording_source(recording, array.elements, throttle=paced and bool(rate), sample_rate=rate)
    return Input(block, array, rate, frequency, live=False)


def _kraken(args: argparse.Namespace, source: list[str]) -> Input:
    from ..arrays.text import parse_array
    from ..blocks.kraken_source import kraken_source

    try:
        address = urlsplit(source[0])
        protocol, host, port = KRAKEN_SCHEMES[address.scheme], address.hostname, address.port
    except (KeyError, ValueError):
        host = None
    if not host or len(source) > 1:
        raise ParameterError(
            f"cannot read the source {' '.join(source)!r}: write kraken://HOST[:PORT] or kraken2://HOST[:PORT]"
        )
    if not args.array:
        raise ParameterError("a KrakenSDR does not know its antennas: add --array, such as uca:5:0.2m")
    array = parse_array(args.array, first="left")  # as its makers' guide wires a line
    block = kraken_source(host, array.elements, args.frequency, args.gain, protocol, port, FIRST_WAIT_SECONDS)
    return Input(block, array, args.sample_rate or KRAKEN_RATE, args.frequency, live=True)


def _agreed(option: str, given: float | None, recorded: float | None) -> float | None:
    if given and recorded and abs(given / recorded - 1) > 1e-6:
        raise ParameterError(f"{option} is {given:.9g} but the recording says {recorded:.9g}: leave the option out")
    return recorded or given
