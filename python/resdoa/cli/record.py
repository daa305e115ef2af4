# SPDX-License-Identifier: GPL-3.0-or-later
"""Record a KrakenSDR, or convert a recording, as multi-channel SigMF."""

import argparse
import os
import sys
from pathlib import Path

from ..errors import ParameterError
from .running import run_flowgraph
from .serving import add_position_arguments, positions
from .sources import add_source_arguments, open_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="NAME", help="makes NAME.sigmf-meta and -data"
    )
    parser.add_argument(
        "--seconds", type=float, help="stop after this much signal (default: at Ctrl-C, or the source's end)"
    )
    parser.add_argument("--description", default="", help="stored in the metadata")
    parser.add_argument("--overwrite", action="store_true", help="replace a recording of that name")
    add_position_arguments(parser)


def run(args: argparse.Namespace) -> None:
    source, position = open_input(args, args.source), positions(args)
    if args.heading is not None and not (position or (source.recording and source.recording.placement)):
        raise ParameterError("--heading needs the array's place too: add --position, or --latitude and --longitude")
    for option, value in (("--seconds", args.seconds), ("a position", position)):
        if value:
            source.require_rate(option)
    from ..blocks.sigmf_sink import sigmf_sink

    sink = sigmf_sink(
        args.output, source.array, source.sample_rate, source.frequency, args.description, args.overwrite, args.seconds,
        position,
    )  # fmt: skip
    interrupted = run_flowgraph(source.block, sink, [sink])
    if not sink.writer.length:
        raise ParameterError("no calibrated samples came, so nothing was recorded")
    print(f"recorded {sink.writer.length:,} samples of {source.array.elements} channels", file=sys.stderr)
    if position and not sink.writer.located:
        print("resdoa: no position was stored, as there was no fix at the recording's times", file=sys.stderr)
    if interrupted and not source.live:
        raise KeyboardInterrupt
    sys.stdout.buffer.write(os.fsencode(sink.writer.meta_path) + b"\n")  # a file's name need not be text
