# SPDX-License-Identifier: GPL-3.0-or-later
"""The SOURCE and array options that the flowgraph commands share."""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .. import checks
from ..errors import ParameterError

if TYPE_CHECKING:
    from ..arrays.array import Array
    from ..recordings.pieces import Recording

KRAKEN_SCHEMES = {"kraken": 1, "kraken2": 2}
FIRST_WAIT_SECONDS = 1.5  # Heimdall refuses a client for a moment after another has left
PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


@dataclass(frozen=True)
class Input:
    """A source's array, its sample rate and frequency as far as they are known, and its ``recording`` unless live."""

    array: "Array"
    sample_rate: float | None
    frequency: float | None
    recording: "Recording | None"
    make_block: Callable[[], Any]

    @property
    def live(self) -> bool:
        return self.recording is None

    def require_rate(self, user: str) -> None:
        """Refuse a recording with no sample rate, which ``user`` needs. A radio tags its streams with its own."""
        if self.recording and not self.sample_rate:
            raise ParameterError(
                f"{user} needs the sample rate, which {self.recording.name} does not give: add --sample-rate"
            )

    @cached_property
    def block(self) -> Any:
        """Made on first use, since only it needs GNU Radio or connects to a radio."""
        return self.make_block()


def hertz(text: str) -> float:
    """A frequency such as 433.92e6, 433.92M or 12.5kHz."""
    match = re.fullmatch(r"\s*([-+\d.eE]+)\s*([kKMG]?)(?:[Hh]z)?\s*", text)
    if not match:
        raise ValueError(text)
    return float(match[1]) * PREFIXES[match[2]]


def sector(text: str) -> tuple[float, float]:
    """Two angles, such as -60:60."""
    start, end = map(float, re.split("[:,]", text))
    return start, end


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="+", metavar="SOURCE",
        help="a recording (SigMF or its folder, .npy, .iqf frames, or a file for each channel), "
        "kraken://HOST[:PORT] or kraken2://HOST[:PORT]",
    )  # fmt: skip
    parser.add_argument(
        "--array", help="such as ula:8:0.5wl, uca:5:0.2m, grid:4x4:6cm or an array file; a recording may hold its own"
    )
    parser.add_argument(
        "--frequency", type=hertz, metavar="HZ", help="tunes a KrakenSDR, or serves a recording that gives none"
    )
    parser.add_argument("--gain", type=float, metavar="DB", help="sets a KrakenSDR's gain")
    parser.add_argument("--sample-rate", type=hertz, metavar="HZ", help="for a recording that gives none")
    parser.add_argument(
        "--sample-type", metavar="TYPE", help="of raw files: cf32, ci16, ci8 or cu8 (default: by suffix, else cf32)"
    )


def add_channel_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--offset", type=hertz, default=0.0, metavar="HZ", help="the channel's centre, from the tuned frequency"
    )
    parser.add_argument("--bandwidth", type=hertz, metavar="HZ", help="the channel's width (default: the whole stream)")
    parser.add_argument(
        "--keep-dc", action="store_true", help="treat a constant as a signal, not as the receiver's offset"
    )


def add_estimator_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--calibration", metavar="FILE", help="from `resdoa calibrate`, or gr-doa's PHASES[,GAINS]")
    parser.add_argument("--elevation", action="store_true", help="also find elevation, on an array that is not a line")
    parser.add_argument(
        "--sector", type=sector, metavar="FROM:TO",
        help="degrees clockwise within which the sources lie, such as 20:90 or --sector=-45:45",
    )  # fmt: skip


def require_calibration(files: str | Path | None) -> None:
    """A block takes a missing file for one that is still to be made. For a command it is a mistake."""
    from ..calibration.files import calibration_paths

    for path in calibration_paths(files) if files else ():
        if not path.is_file():
            raise ParameterError(f"{path} is missing: make it with `resdoa calibrate`")


def open_input(args: argparse.Namespace, source: list[str], paced: bool = False, calibration: bool = False) -> Input:
    """Open ``source``.

    With ``paced``, a recording plays in real time if its rate is known. With ``calibration``, it plays the captures
    that are marked as a calibration signal, if it has any.
    """
    from ..arrays.planning import check_size

    for option, value in (("--frequency", args.frequency), ("--sample-rate", args.sample_rate)):
        checks.optional(option, value)
    opened = _kraken(args, source) if "://" in source[0] else _recorded(args, source, paced, calibration)
    if opened.frequency or not opened.array.in_metres:
        check_size(opened.array, opened.frequency)
    return opened


def _recorded(args: argparse.Namespace, source: list[str], paced: bool, calibration: bool) -> Input:
    from ..arrays.text import as_array
    from ..recordings.formats import open_recording

    if args.gain is not None:
        raise ParameterError("--gain is for a KrakenSDR, not a recording: leave it out")
    recording = open_recording(source, args.sample_type, calibration)
    array = as_array(args.array, first=recording.line_starts) if args.array else recording.array
    if array is None:
        raise ParameterError(
            f"{recording.name} {recording.why_no_array}; add --array, such as ula:{recording.channels}:0.5wl"
        )
    if array.elements != recording.channels:
        raise ParameterError(
            f"{recording.name} has {recording.channels} channels, not {array.elements}: correct --array"
        )
    if args.heading is not None and recording.placement:
        recording.placement.face(checks.number("--heading", args.heading))
    rate = _agreed("--sample-rate", args.sample_rate, recording.start.rx_rate)
    frequency = _agreed("--frequency", args.frequency, recording.start.rx_freq)
    if array.in_metres and not frequency:
        raise ParameterError(f"{array} is in metres and {recording.name} gives no frequency: add --frequency")

    def make_block() -> Any:
        from ..blocks.recording_source import recording_source

        return recording_source(recording, throttle=paced and bool(rate), sample_rate=rate)

    return Input(array, rate, frequency, recording, make_block)


def _kraken(args: argparse.Namespace, source: list[str]) -> Input:
    from ..arrays.text import as_array

    try:
        address = urlsplit(source[0])
        protocol, host, port = KRAKEN_SCHEMES[address.scheme], address.hostname, address.port
    except (KeyError, ValueError):
        host = None
    if not host or len(source) > 1:
        raise ParameterError(
            f"cannot read the source {' '.join(source)!r}: write kraken://HOST[:PORT] or kraken2://HOST[:PORT]"
        )
    if args.sample_type:
        raise ParameterError("--sample-type is for raw files, not a KrakenSDR: leave it out")
    if not args.array:
        raise ParameterError("a KrakenSDR does not know its antennas: add --array, such as uca:5:0.2m")
    array = as_array(args.array, first="left")  # as its makers' guide wires a line

    def make_block() -> Any:
        from ..blocks.kraken_source import kraken_source

        return kraken_source(host, array.elements, args.frequency, args.gain, protocol, port, FIRST_WAIT_SECONDS)

    return Input(array, args.sample_rate, args.frequency, None, make_block)


def _agreed(option: str, given: float | None, recorded: float | None) -> float | None:
    if given and recorded and abs(given / recorded - 1) > 1e-6:
        raise ParameterError(f"{option} is {given:.9g} but the recording says {recorded:.9g}: leave the option out")
    return recorded or given
