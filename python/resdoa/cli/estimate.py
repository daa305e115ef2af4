# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the directions in a recording or from a KrakenSDR."""

import argparse
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from .running import run_flowgraph
from .sources import Input, add_channel_arguments, add_source_arguments, open_input

if TYPE_CHECKING:
    from ..streams.reports import Report, Reports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_channel_arguments(parser)
    parser.add_argument("--snapshots", type=float, default=500, metavar="N", help="samples in a window (default: 500)")
    parser.add_argument(
        "--overlap", type=float, default=0, metavar="N", help="samples that each window shares with the next"
    )
    parser.add_argument("--averaging", type=int, default=1, metavar="N", help="windows in each estimate (default: 1)")
    parser.add_argument("--windows", type=float, metavar="N", help="stop after this many")
    parser.add_argument(
        "--format", type=str.lower, choices=("table", "csv", "jsonl"), default="table", help="default: table"
    )
    parser.add_argument("--calibration", type=Path, metavar="FILE", help="from `resdoa calibrate`, or gr-doa's offsets")
    parser.add_argument("--model", help="a model's name or folder (default: the one for the array)")
    parser.add_argument(
        "--method", default="network", help="network (default), music, root-music, esprit, capon or bartlett"
    )
    parser.add_argument(
        "--sources", help="a classical method's source count, or its rule: mdl (default), threshold or gap"
    )
    parser.add_argument("--forward-backward", action="store_true", help="for a classical method")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw the bearings over time, as PNG, SVG or PDF"
    )
    parser.add_argument(
        "--serve", metavar="[HOST:]PORT", help="also serve bearings to mapping tools (default host: 127.0.0.1)"
    )
    parser.add_argument("--station", default="resdoa", help="the station's name on the map")
    for name, meaning in (
        ("latitude", "north"),
        ("longitude", "east"),
        ("heading", "from north to the array's forward"),
    ):
        parser.add_argument(
            f"--{name}", type=float, default=0.0, metavar="DEG", help=f"the station's degrees {meaning}"
        )


def run(args: argparse.Namespace) -> None:
    source = open_input(args, args.source, paced=bool(args.serve))
    from ..blocks.direction_finder import direction_finder
    from ..outputs.report_formats import csv_header, csv_rows, json_lines
    from ..outputs.report_table import ReportTable

    wanted = None if args.windows is None else checks.whole("--windows", args.windows, 1)
    if args.calibration and not args.calibration.expanduser().is_file():
        raise ParameterError(f"{args.calibration} is missing: make it with `resdoa calibrate`")
    finder = direction_finder(
        source.array,
        checks.whole("--snapshots", args.snapshots, 1),
        tags=False,
        messages=False,
        frequency=source.frequency,
        sample_rate=source.sample_rate,
        offset=args.offset,
        bandwidth=args.bandwidth,
        calibration=args.calibration or False,
        overlap=checks.whole("--overlap", args.overlap),
        averaging=args.averaging,
        remove_dc=not args.keep_dc,
        model=args.model,
        method=args.method,
        forward_backward=args.forward_backward,
        sources=int(args.sources) if args.sources and args.sources.isdecimal() else args.sources,
    )
    enough, count = threading.Event(), 0

    table = ReportTable(source.sample_rate)

    def take(reports: "Reports") -> None:
        nonlocal count
        batch = reports[: wanted and wanted - count]
        if args.format == "csv":
            sys.stdout.write((csv_header() * (count == 0) + csv_rows(batch)).decode())
        else:
            sys.stdout.write(table.lines(batch) if args.format == "table" else json_lines(batch).decode())
        sys.stdout.flush()
        count += len(batch)
        for consumer in consumers:
            for report in batch:
                consumer(report)
        if count == wanted:
            enough.set()

    finder.estimator.listeners.append(take)
    with ExitStack() as stack:
        stack.callback(lambda: sys.stdout.write(table.finish()))
        consumers = _consumers(args, source, stack)
        if run_flowgraph(source.block, finder, finder.stages, enough):
            if not source.live:
                raise KeyboardInterrupt
        elif not count:
            raise ParameterError(f"the recording is too short for one window of {args.snapshots:g}: lower --snapshots")


def _consumers(args: argparse.Namespace, source: Input, stack: ExitStack) -> list[Callable[["Report"], None]]:
    """What else wants every report. Each finishes when ``stack`` closes."""
    consumers: list[Callable[[Report], None]] = []
    if args.plot:
        from ..evaluation.bearing_plot import BearingPlot

        plot = BearingPlot(args.plot, source.array, source.sample_rate)
        stack.callback(plot.save)
        consumers.append(plot.add)
    if args.serve:
        from ..outputs.map_formats import Station
        from ..outputs.map_http import MapServer

        host, _, port = args.serve.rpartition(":")
        if not port.isdecimal():
            raise ParameterError(f"cannot read --serve {args.serve}: write a port such as 8081, or 0.0.0.0:8081")
        station = Station(args.station, args.latitude, args.longitude, args.heading)
        server = MapServer(host, int(port), station, source.array.surrounds, source.sample_rate or 1e6)
        stack.callback(server.stop)
        consumers.append(server.take)
        print(
            f"serving /DOA_value.html, /doa.xml and /doa.json on http://{host or '127.0.0.1'}:{server.port}",
            file=sys.stderr,
        )
    return consumers
