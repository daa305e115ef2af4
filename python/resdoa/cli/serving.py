# SPDX-License-Identifier: GPL-3.0-or-later
"""The position and map options that commands share."""

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ..errors import ParameterError

if TYPE_CHECKING:
    from ..arrays.array import Array
    from ..locating.route import PositionSource
    from ..outputs.map_http import MapServer


def add_position_arguments(parser: argparse.ArgumentParser) -> None:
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


def map_server(
    args: argparse.Namespace, array: "Array", stack: ExitStack, sample_rate: float | None = None
) -> "MapServer | None":
    """The server that ``--serve`` asks for, if any. It stops when ``stack`` closes."""
    if not args.serve:
        return None
    from ..outputs.map_formats import Station
    from ..outputs.map_http import MapServer

    host, _, port = args.serve.rpartition(":")
    if not port.isdecimal():
        raise ParameterError(f"cannot read --serve {args.serve}: write a port such as 8081, or 0.0.0.0:8081")
    station = Station(args.station, args.latitude or 0, args.longitude or 0, args.heading or 0)
    server = MapServer(host, int(port), station, array.surrounds, sample_rate or 1e6)
    stack.callback(server.stop)
    print(f"the map is on http://{host or '127.0.0.1'}:{server.port}", file=sys.stderr)
    return server


def serve(
    args: argparse.Namespace, array: "Array", sample_rate: float | None, stack: ExitStack
) -> Callable[[Any], None] | None:
    """What takes the reports for the map, if there is one."""
    server = map_server(args, array, stack, sample_rate)
    return server.take if server else None
