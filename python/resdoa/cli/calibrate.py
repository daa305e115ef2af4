# SPDX-License-Identifier: GPL-3.0-or-later
"""Measure each channel's gain and phase, from a splitter or from a transmitter at a known angle."""

import argparse
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from .running import run_flowgraph
from .sources import add_channel_arguments, add_source_arguments, open_input

if TYPE_CHECKING:
    from ..calibration.procedure import Measuring

SNAPSHOTS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_channel_arguments(parser)
    reference = parser.add_mutually_exclusive_group(required=True)
    reference.add_argument(
        "--splitter", action="store_true", help="one signal feeds every channel through equal cables"
    )
    reference.add_argument("--angle", type=float, metavar="DEG", help="a transmitter stands at this angle")
    parser.add_argument(
        "--second-angle", type=float, metavar="DEG", help="measure here too, to find reversed or swapped cables"
    )
    parser.add_argument(
        "--second-source", nargs="+", metavar="SOURCE", help="its recording; a live source waits for Enter"
    )
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="FILE.yaml", help="its other frequencies are kept"
    )


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from ..calibration.files import Entry, save_calibration
    from ..calibration.gains import check_wiring

    live = "://" in args.source[0]
    if (args.second_source or args.second_angle is not None) and (
        None in (args.angle, args.second_angle) or not (live or args.second_source)
    ):
        raise ParameterError("a wiring check needs --angle, --second-angle and, for recordings, --second-source")
    first = _measure(args, args.source, args.angle)
    measurement = first.result()
    if args.second_angle is not None:
        if not args.second_source:
            print(f"move the transmitter to {args.second_angle:g} degrees, then press Enter", file=sys.stderr)
            sys.stdin.readline()
        second = _measure(args, args.second_source or args.source, args.second_angle)
        expected = np.array([first.expected(), second.expected()])
        error = check_wiring(np.array([measurement.gains, second.result().gains]) * expected, expected)
        print(f"the wiring is right: the two angles agree within {error:.1f} degrees of phase", file=sys.stderr)
    entry = Entry.of(measurement, first.run.marks.rx_freq if first.run else None)
    save_calibration(args.output.expanduser(), entry)
    print("channel  gain dB  phase deg")
    for channel, (gain, phase) in enumerate(zip(entry.gain_db, entry.phase_deg, strict=True)):
        print(f"{channel:7d}  {gain:7.2f}  {phase:9.2f}")
    print(
        f"residual {measurement.residual_deg:.2f} degrees at {measurement.snr_db:.0f} dB; saved to {args.output}",
        file=sys.stderr,
    )


def _measure(args: argparse.Namespace, names: list[str], angle: float | None) -> "Measuring":
    from ..blocks.reference_meter import reference_meter

    source, enough = open_input(args, names), threading.Event()
    meter = reference_meter(
        source.array, None if angle is None else checks.number("the angle", angle, -360, 360), enough.set, SNAPSHOTS,
        source.frequency, source.sample_rate, args.offset, args.bandwidth, not args.keep_dc,
    )  # fmt: skip
    if run_flowgraph(source.block, meter, meter.stages, enough):
        raise KeyboardInterrupt
    return meter.measuring
