# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings for the map."""

from dataclasses import replace
from functools import partial

from ..arrays.array import Array
from ..arrays.text import as_array
from ..outputs.map_formats import Station
from ..outputs.map_http import MapServer
from .base import Block
from .messages import DOA, report_from_pmt


class map_server(Block):
    """Serves the bearings in the messages on ``doa`` over HTTP, for the KrakenSDR app and DF Aggregator.

    It takes a finder's reports or a tracker's. A bearing is served only once it has persisted. Message input
    ``command`` takes ``latitude``, ``longitude`` and ``heading``.

    Args:
        array: The array, or text such as ``"uca:5:0.2m"``.
        port: The TCP port; 0 picks a free one.
        host: The address to listen on. ``"0.0.0.0"`` lets the whole network read the bearings and the position.
        station: The station's name.
        latitude: In degrees north.
        longitude: In degrees east.
        heading: Compass bearing of the array's forward direction, in degrees.
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(
        self,
        array: Array | str,
        port: int = 8081,
        host: str = "127.0.0.1",
        station: str = "resdoa",
        latitude: float = 0.0,
        longitude: float = 0.0,
        heading: float = 0.0,
        sample_rate: float = 1e6,
    ) -> None:
        place = Station(station, latitude, longitude, heading)
        self.server = MapServer(host, port, place, as_array(array).surrounds, sample_rate)
        super().__init__()
        self.listen(DOA, lambda message: self.server.take(report_from_pmt(message)))
        self.obey({key: partial(self._move, key) for key in ("latitude", "longitude", "heading")})

    def set_position(self, latitude: float, longitude: float) -> None:
        self.server.station = replace(self.server.station, latitude=latitude, longitude=longitude)

    def set_heading(self, heading: float) -> None:
        self._move("heading", heading)

    def start(self) -> bool:
        try:
            self.server.start()
        except ValueError as error:
            self.fail(error)
        return True

    def stop(self) -> bool:
        self.server.stop()
        return True

    def _move(self, key: str, value: float) -> None:
        self.server.station = replace(self.server.station, **{key: value})  # type: ignore[arg-type]
