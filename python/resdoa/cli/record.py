# SPDX-License-Identifier: GPL-3.0-or-later
"""Record a KrakenSDR, or convert a recording, as multi-channel SigMF."""

import argparse
import sys
from pathlib import Path

from ..errors import ParameterError
from .running import run_flowgraph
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


def run(args: argparse.Namespace) -> None:
    source = open_input(args, args.source)
    from ..blocks.sigmf_sink import sigmf_sink

    if args.seconds and not source.sample_rate:
        raise ParameterError("--seconds needs a sample rate, and the recording gives none: add --sample-rate")
    sink = sigmf_sink(
        args.output, source.array, source.sample_rate, source.frequency, args.description, args.overwrite, args.seconds
    )
    target = sink.writer.meta_path.resolve().with_suffix("")
    if any(target in (Path(name).resolve(), Path(name).resolve().with_suffix("")) for name in args.source):
        raise ParameterError("the output is the source itself: choose another --output")
    run_flowgraph(source.block, sink, [sink])
    if not sink.writer.length:
        raise ParameterError("no calibrated samples came, so nothing was recorded")
    print(f"recorded {sink.writer.length:,} samples of {source.array.elements} channels", file=sys.stderr)
    print(sink.writer.meta_path)
