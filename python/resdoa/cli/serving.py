# SPDX-License-Identifier: GPL-3.0-or-later
"""The position and map options that commands share."""

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ..errors import ParameterError

if TYPE_CHECKING:
    from ..arrays.array import Array
    from ..locating.route import PositionSource
    from ..outputs.web_server import WebServer
    from ..streams.reports import Reports


def add_position_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--position", metavar="FROM",
        help="where the array is: gpsd[://HOST[:PORT]], nmea:DEVICE[:BAUD], nmea://HOST[:PORT], or a GPX, CSV or NMEA "
        "track (default: what a recording says)",
    )  # fmt: skip
    parser.add_argument("--latitude", type=float, metavar="DEG", help="a fixed station's degrees north")
    parser.add_argument("--longitude", type=float, metavar="DEG", help="a fixed station's degrees east")
    parser.add_argument(
        "--heading", type=float, metavar="DEG", help="a fixed array's forward direction, in degrees from true north"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_position_arguments(parser)
    parser.add_argument(
        "--serve", metavar="[HOST:]PORT", help="serve the live map, and bearings to mapping tools (host: 127.0.0.1)"
    )
    parser.add_argument("--station", default="resdoa", help="the station's name on the map")


def positions(args: argparse.Namespace) -> "PositionSource | None":
    """The source of position that the options name, if any."""
    fixed = args.latitude, args.longitude
    if fixed == (None, None) and not args.position:
        return None
    if args.position and fixed != (None, None):
        raise ParameterError("give either --position, or --latitude and --longitude")
    if not args.position and None in fixed:
        raise ParameterError("give both --latitude and --longitude")
    from ..locating.positions import open_positions

    return open_positions(args.position or (*fixed, 0.0), args.heading)


def serve(
    args: argparse.Namespace, array: "Array", sample_rate: float | None, stack: ExitStack
) -> Callable[["Reports"], None] | None:
    """What takes the reports for the map that ``--serve`` asks for, if any. It stops when ``stack`` closes."""
    if not args.serve:
        return None
    from ..outputs.map_http import MapServer
    from ..outputs.station import Station

    station = Station(args.station, args.latitude, args.longitude, args.heading)
    server = MapServer(*address(args.serve), station, array, sample_rate or 1e6)
    announce(server, stack)
    return server.take


def address(text: str) -> tuple[str, int]:
    """The host and port of ``--serve``."""
    host, _, port = text.rpartition(":")
    if not port.isdecimal():
        raise ParameterError(f"cannot read --serve {text}: write a port such as 8081, or 0.0.0.0:8081")
    return host, int(port)


def announce(server: "WebServer", stack: ExitStack) -> None:
    """Say where ``server`` is, and stop it when ``stack`` closes."""
    stack.callback(server.stop)
    print(f"serving the map on http://{server.host}:{server.port}", file=sys.stderr)
