# SPDX-License-Identifier: GPL-3.0-or-later
"""Measure the receivers from a splitter or one known angle, or the antennas by a sweep of angles."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from .serving import add_position_arguments
from .sources import add_channel_arguments, add_source_arguments, open_input

if TYPE_CHECKING:
    from ..calibration.files import Entry

# Each option that serves only some references, and those references.
ONLY_WITH = {
    **dict.fromkeys(("first", "last", "step"), ("sweep",)),
    **dict.fromkeys(("calibration", "plot", "overwrite"), ("sweep", "transmitter")),
    **dict.fromkeys(("position", "latitude", "longitude", "heading"), ("transmitter",)),
    **dict.fromkeys(("second_angle", "second_source"), ("angle",)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_channel_arguments(parser)
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="FILE.yaml",
        help="the calibration, whose other frequencies are kept; or a sweep's array file",
    )  # fmt: skip
    reference = parser.add_argument_group("the reference").add_mutually_exclusive_group(required=True)
    reference.add_argument(
        "--splitter", action="store_true", help="one signal feeds every channel through equal cables"
    )
    reference.add_argument("--angle", type=float, metavar="DEG", help="a transmitter stands at this angle")
    reference.add_argument(
        "--sweep", action="store_true",
        help="a transmitter at many angles: a radio prompts for each, or SOURCE is a CSV table of angle and recording",
    )  # fmt: skip
    reference.add_argument(
        "--transmitter", metavar="LAT,LON", help="SOURCE is the recording of a drive round a transmitter at this place"
    )
    wiring = parser.add_argument_group("with --angle")
    wiring.add_argument(
        "--second-angle", type=float, metavar="DEG", help="measure here too, to find reversed or swapped cables"
    )
    wiring.add_argument(
        "--second-source", nargs="+", metavar="SOURCE", help="its recording; a live source waits for Enter"
    )
    sweep = parser.add_argument_group("with --sweep or --transmitter")
    sweep.add_argument("--first", type=float, metavar="DEG", help="of a live sweep (default: 0, or -70 on a line)")
    sweep.add_argument("--last", type=float, metavar="DEG", help="clockwise from there (default: all round, or 70)")
    sweep.add_argument("--step", type=float, metavar="DEG", help="between its takes (default: 10)")
    sweep.add_argument("--calibration", metavar="FILE", help="the receivers' splitter calibration, to take out")
    sweep.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf (default: beside the output)")
    sweep.add_argument("--overwrite", action="store_true", help="replace the response and takes of an earlier sweep")
    add_position_arguments(parser)


def run(args: argparse.Namespace) -> None:
    given = {name for name, value in vars(args).items() if value is not None and value is not False}
    for option, references in ONLY_WITH.items():
        if option in given and not given & set(references):
            raise ParameterError(f"--{option.replace('_', '-')} needs --{' or --'.join(references)}: leave it out")
    if args.sweep or args.transmitter:
        from .calibrate_antennas import sweep

        sweep(args)
    else:
        _calibrate_receivers(args)


def _calibrate_receivers(args: argparse.Namespace) -> None:
    import numpy as np

    from ..arrays.files import YAML_SUFFIXES
    from ..calibration.corrector import Corrector
    from ..calibration.files import save_calibration
    from ..calibration.procedure import calibration_from
    from ..calibration.wiring import check_wiring
    from .reference_signal import ask, reference_signal

    angles = [
        checks.number("the angle", each, -360, 360) for each in (args.angle, args.second_angle) if each is not None
    ]
    source, output = open_input(args, args.source, calibration=args.splitter), args.output.expanduser()
    if (len(angles) == 2) != bool(args.second_source) and not (source.live and len(angles) == 2):
        raise ParameterError("a wiring check needs --angle, --second-angle and, for recordings, --second-source")
    if output.suffix.lower() not in YAML_SUFFIXES or not output.parent.is_dir():
        raise ParameterError(f"cannot save to {output}: give a name that ends in .yaml, in a folder that exists")
    corrector = Corrector(source.array, output)
    with reference_signal(args, source) as listen:
        heard = [listen(args.splitter)]
        calibration = calibration_from(heard[0], corrector, args.angle)
        if len(angles) == 2 and not args.second_source:
            ask(f"move the transmitter to {args.second_angle:g} degrees, then press Enter")
            heard.append(listen(False))
    if args.second_source:
        with reference_signal(args, open_input(args, args.second_source)) as listen:
            heard.append(listen(False))
    if len(angles) == 2:
        entries = calibration.entry, calibration_from(heard[1], corrector, args.second_angle).entry
        if not entries[0].covers(entries[1].frequency) or entries[0].phase_epoch != entries[1].phase_epoch:
            raise ParameterError("the receiver was started or tuned between the two angles: measure both in one run")
        expected = source.array.steering(angles, heard[0].frequency)
        gains = np.array([entry.gains(heard[0].offset) for entry in entries])
        print(check_wiring(gains * expected, expected), file=sys.stderr)
    save_calibration(output, calibration.entry)
    _print_channels(calibration.entry)
    print(f"{calibration.summary}; saved to {args.output}", file=sys.stderr)


def _print_channels(entry: "Entry") -> None:
    print("channel  gain dB  phase deg" + "  delay ns" * bool(entry.delay_ns))
    for channel, (gain, phase) in enumerate(zip(entry.gain_db, entry.phase_deg, strict=True)):
        print(
            f"{channel:7d}  {gain:7.2f}  {phase:9.2f}" + (f"  {entry.delay_ns[channel]:8.2f}" if entry.delay_ns else "")
        )
