# SPDX-License-Identifier: GPL-3.0-or-later
"""The live map, and bearings for mapping tools."""

from dataclasses import replace
from functools import partial

from ..arrays.array import Array
from ..arrays.text import as_array
from ..outputs.map_http import MapServer
from ..outputs.station import Station
from ..streams.reports import Reports
from .report_block import ReportBlock


class map_server(ReportBlock):
    """Serves the reports on ``doa`` over HTTP: as a live map with fixes, and for the KrakenSDR app and DF Aggregator.

    It takes a finder's reports, a tracker's or a survey's. A report's own position and heading outrank those given
    here. Message input ``command`` takes ``latitude``, ``longitude``, ``heading`` and ``reset``.

    Args:
        array: The array, or text such as ``"uca:5:0.2m"``.
        port: The TCP port; 0 picks a free one.
        host: The address to listen on. ``"0.0.0.0"`` lets the whole network read the bearings and the position.
        station: The station's name.
        latitude: Of a fixed station, in degrees north.
        longitude: In degrees east.
        heading: Compass bearing of a fixed array's forward direction, in degrees.
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(
        self,
        array: Array | str,
        port: int = 8081,
        host: str = "127.0.0.1",
        station: str = "resdoa",
        latitude: float | None = None,
        longitude: float | None = None,
        heading: float | None = None,
        sample_rate: float = 1e6,
    ) -> None:
        place = Station(station, latitude, longitude, heading)
        self.server = MapServer(host, port, place, as_array(array), sample_rate)
        super().__init__()
        moves = {key: partial(self._move, key) for key in ("latitude", "longitude", "heading")}
        self.accept_commands({**moves, "reset": lambda _: self.server.hunt.reset()})

    def take(self, reports: Reports) -> None:
        self.server.take(reports)

    def set_position(self, latitude: float | None, longitude: float | None) -> None:
        self.server.station = replace(self.server.station, latitude=latitude, longitude=longitude)

    def set_heading(self, heading: float | None) -> None:
        self._move("heading", heading)

    def start(self) -> bool:
        try:
            self.server.start()
        except ValueError as error:
            self.fail(error)
        return super().start()

    def stop(self) -> bool:
        stopped = super().stop()
        self.server.stop()
        return stopped

    def _move(self, key: str, value: float | None) -> None:
        self.server.station = replace(self.server.station, **{key: value})  # type: ignore[arg-type]
