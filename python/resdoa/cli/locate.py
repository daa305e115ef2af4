# SPDX-License-Identifier: GPL-3.0-or-later
"""Find where the transmitters are, from logs, tables of bearings or live stations."""

import argparse
import logging
import math
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from . import serving
from .running import interruptible
from .sources import hertz

if TYPE_CHECKING:
    from ..locating.hunt import Hunt
    from ..locating.route import PositionSource
    from ..streams.reports import Reports

UPDATE_SECONDS = 1.0
STREAMED_FORMATS = ("table", "jsonl")  # the others are whole documents

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="LOG",
        help="a log of ours or of the KrakenSDR software, a CSV table with latitude, longitude, bearing and optionally "
        "sigma, or a live station's http://HOST:PORT",
    )  # fmt: skip
    parser.add_argument(
        "--format", type=str.lower, choices=("table", "csv", "jsonl", "geojson", "kml"), default="table",
        help="default: table",
    )  # fmt: skip
    parser.add_argument(
        "--map", action="append", default=[], metavar="FILE", help="also write a .html page, .geojson or .kml"
    )
    parser.add_argument("--serve", metavar="[HOST:]PORT", help="also serve the map (host: 127.0.0.1)")
    parser.add_argument("--frequency", type=hertz, metavar="HZ", help="use only this channel")
    parser.add_argument(
        "--declination", type=float, default=0.0, metavar="DEG", help="degrees east, for a table's magnetic bearings"
    )
    parser.add_argument("--seconds", type=float, help="stop following stations, or serving, after this long")
    unplaced = parser.add_argument_group("for a log of ours that has no positions")
    serving.add_position_arguments(unplaced)
    unplaced.add_argument("--array", help="such as ula:5:0.3m, if it was a line")


def run(args: argparse.Namespace) -> None:
    from ..locating.hunt import Hunt
    from ..outputs.hunt_files import map_path

    args.map = [map_path(path) for path in args.map]
    hunt = Hunt(only=args.frequency)
    urls = [name for name in args.inputs if "://" in name]
    positions = serving.positions(args)
    for name in dict.fromkeys(name for name in args.inputs if name not in urls):
        _read(Path(name).expanduser(), hunt, positions, args)
    if urls or args.serve:
        _follow(urls, hunt, args)
    if not hunt.locators:
        raise ParameterError("no bearings came" + (" on that frequency" if args.frequency else " with a position"))
    if not (urls or args.serve) or args.format not in STREAMED_FORMATS:
        _show(hunt, args, printed=True)


def _read(path: Path, hunt: "Hunt", positions: "PositionSource | None", args: argparse.Namespace) -> None:
    from ..locating.bearing_files import read_bearings
    from ..outputs.report_log import is_log, read_log

    if path.suffix.lower().startswith(".sigmf"):
        raise ParameterError(f"{path} is a recording: make its log with `resdoa estimate --dwells --format csv`")
    usable, declination = 0, checks.number("--declination", args.declination, -180, 180)
    if is_log(path):
        for station, reports in read_log(path):
            usable += hunt.take(_placed(reports, positions, args), station or str(path))
    else:
        for station, bearings in read_bearings(path, declination, _mirror_axis(args)):
            usable += hunt.add(bearings, station or str(path))
    if not usable:
        remedy = ": for a log without them, add --position, or --latitude, --longitude and --heading"
        complaint = f"{path} has no calibrated bearing with a position and a heading" + remedy * is_log(path)
        if len(args.inputs) == 1:
            raise ParameterError(complaint)
        log.warning("%s", complaint)


def _placed(reports: "Reports", positions: "PositionSource | None", args: argparse.Namespace) -> "Reports":
    """``reports`` with what the options say of their array, where they do not say it themselves."""
    import numpy as np

    from ..outputs.station import Station

    if math.isfinite(mirror_axis := _mirror_axis(args)):
        reports = reports.with_fields(mirror_axis=mirror_axis)
    if positions and not np.isfinite(reports["latitude"]).any():
        times = reports.times() + np.nan_to_num(reports["duration"]) / 2
        latitudes, longitudes, headings, stale = positions.at(np.nan_to_num(times))
        reports = reports.with_fields(latitude=latitudes, longitude=longitudes, heading=headings, stale_fix=stale)
    return Station(heading=args.heading).stamp(reports)


def _mirror_axis(args: argparse.Namespace) -> float:
    from ..arrays.text import parse_array
    from ..arrays.view import mirror_axis_of

    return mirror_axis_of(parse_array(args.array)) if args.array else math.nan


def _follow(urls: list[str], hunt: "Hunt", args: argparse.Namespace) -> None:
    """Until Ctrl-C, show the fixes again whenever there are new bearings."""
    from ..locating.remote_stations import RemoteStations

    deadline = time.monotonic() + (math.inf if args.seconds is None else checks.positive("--seconds", args.seconds))
    with ExitStack() as stack:
        stations = RemoteStations(urls, hunt)
        interrupted = stack.enter_context(interruptible())
        if args.serve:
            from ..outputs.map_http import HuntServer

            serving.announce(HuntServer(*serving.address(args.serve), hunt), stack)
        stations.start()
        stack.callback(stations.stop)
        shown = 0
        while not interrupted.is_set() and (now := time.monotonic()) < deadline:
            if hunt.count != shown:
                shown = hunt.count
                _show(hunt, args, printed=args.format in STREAMED_FORMATS)
            interrupted.wait(min(now + UPDATE_SECONDS, deadline) - time.monotonic())


def _show(hunt: "Hunt", args: argparse.Namespace, printed: bool) -> None:
    from ..outputs.fix_formats import FORMATS
    from ..outputs.hunt_files import save_hunt

    for path in args.map:
        save_hunt(hunt, path)
    if printed:
        sys.stdout.write(FORMATS[args.format](hunt.fixes(), hunt.trails).decode())
        sys.stdout.flush()
