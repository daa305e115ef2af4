# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the directions in a recording or from a KrakenSDR."""

import argparse
import re
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from . import serving
from .running import run_flowgraph
from .sources import (
    Input,
    add_channel_arguments,
    add_estimator_arguments,
    add_source_arguments,
    open_input,
    require_calibration,
)

if TYPE_CHECKING:
    from ..streams.reports import Reports

PREFIXES = {"": 1, "m": 1e-3, "u": 1e-6}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_channel_arguments(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--snapshots", type=float, default=500, metavar="N", help="samples in a window (default: 500)")
    length.add_argument("--window-seconds", type=seconds, metavar="TIME", help="a window's length, such as 0.5 or 20ms")
    parser.add_argument(
        "--overlap", type=float, default=0, metavar="N", help="samples that each window shares with the next"
    )
    parser.add_argument("--averaging", type=int, default=1, metavar="N", help="windows in each estimate (default: 1)")
    parser.add_argument("--windows", type=float, metavar="N", help="stop after this many")
    parser.add_argument(
        "--dwells", action="store_true", help="give a line for each half second or burst, not for each window"
    )
    parser.add_argument(
        "--format", type=str.lower, choices=("table", "csv", "jsonl"), default="table", help="default: table"
    )
    add_estimator_arguments(parser)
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
    serving.add_arguments(parser)


def seconds(text: str) -> float:
    """A time such as 0.5, 2s, 20ms or 500us."""
    match = re.fullmatch(r"\s*([-+\d.eE]+)\s*(?:([mu]?)s)?\s*", text)
    if not match:
        raise ValueError(text)
    return float(match[1]) * PREFIXES[match[2] or ""]


def run(args: argparse.Namespace) -> None:
    source = open_input(args, args.source, paced=bool(args.serve))
    from ..blocks.direction_finder import direction_finder
    from ..streams.dwells import DWELL_SECONDS

    wanted = None if args.windows is None else checks.whole("--windows", args.windows, 1)
    require_calibration(args.calibration)
    timed = {"--window-seconds": args.window_seconds, "--dwells": args.dwells, "--bandwidth": args.bandwidth}
    for option, given in timed.items():
        if given:
            source.require_rate(option)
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
        elevation=args.elevation,
        sector=args.sector,
        window_seconds=None
        if args.window_seconds is None
        else checks.positive("--window-seconds", args.window_seconds),
        position=serving.positions(args),
        dwell_seconds=DWELL_SECONDS if args.serve or args.dwells else None,
    )
    enough, count = threading.Event(), 0

    def take(reports: "Reports") -> None:
        nonlocal count
        dwells = None if count == wanted else reports.dwells
        reports = reports[: wanted and wanted - count]
        reports.dwells, count = dwells, count + len(reports)
        for consumer in consumers:
            consumer(reports)
        if count == wanted:
            enough.set()

    finder.estimator.listeners.append(take)
    with ExitStack() as stack:
        consumers = _consumers(args, source, stack)
        if run_flowgraph(source.block, finder, finder.stages, enough):
            if not source.live:
                raise KeyboardInterrupt
        elif not count:
            length = f"{args.window_seconds:g} s" if args.window_seconds else f"{args.snapshots:g}"
            option = "--window-seconds" if args.window_seconds else "--snapshots"
            raise ParameterError(f"the recording is too short for one window of {length}: lower {option}")


def _consumers(args: argparse.Namespace, source: Input, stack: ExitStack) -> list[Callable[["Reports"], None]]:
    """What wants every batch. Each finishes when ``stack`` closes."""
    shown = [_printer(args.format, source.sample_rate, stack)]
    if args.plot:
        from ..evaluation.bearing_plot import BearingPlot

        plot = BearingPlot(args.plot, source.array, source.sample_rate)
        stack.callback(plot.save)
        shown.append(plot.add)

    def show(reports: "Reports") -> None:
        if chosen := reports.dwells if args.dwells else reports:
            for output in shown:
                output(chosen)

    serve = serving.serve(args, source.array, source.sample_rate, stack)
    return [serve, show] if serve else [show]


def _printer(style: str, sample_rate: float | None, stack: ExitStack) -> Callable[["Reports"], None]:
    from ..outputs.report_formats import csv_header, csv_rows, json_lines
    from ..outputs.report_table import ReportTable

    def write(text: str) -> None:
        if text:
            sys.stdout.write(text)
            sys.stdout.flush()

    if style == "table":
        table = ReportTable(sample_rate)
        stack.callback(lambda: write(table.finish()))
        return lambda reports: write(table.lines(reports))
    if style == "csv":
        header = iter([csv_header()])
        return lambda reports: write((next(header, b"") + csv_rows(reports)).decode())
    return lambda reports: write(json_lines(reports).decode())
