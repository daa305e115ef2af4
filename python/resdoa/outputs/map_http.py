# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves the live map, the fixes, and the current bearings for mapping tools."""

import msgspec
import numpy as np

from ..arrays.array import Array
from ..arrays.view import mirror_axis_of
from ..errors import ParameterError
from ..locating.hunt import Hunt
from ..streams.reports import Reports
from ..tracking.tracker import Tracker
from . import fix_formats, map_formats
from .live_bearings import NOTHING, Choice, Heard, LiveBearings
from .map_page import map_page
from .map_state import map_state
from .station import Station
from .web_server import Page, Query, WebServer

JSON = "application/json"


class HuntServer(WebServer):
    """The map of a hunt at ``/``, and its fixes as ``/fixes.geojson`` and ``/fixes.kml``."""

    def __init__(self, host: str, port: int, hunt: Hunt, more_pages: dict[str, Page] | None = None) -> None:
        self.hunt = hunt
        pages: dict[str, Page] = {
            "/": lambda _: ("text/html; charset=utf-8", map_page()),
            "/map.json": self._state,
            "/fixes.geojson": lambda _: ("application/geo+json", fix_formats.geojson(hunt.fixes(), hunt.trails)),
            "/fixes.kml": lambda _: (
                "application/vnd.google-earth.kml+xml",
                fix_formats.kml(hunt.fixes(), hunt.trails),
            ),
        }
        super().__init__(host, port, pages | (more_pages or {}))

    def heard(self, choice: Choice) -> list[Heard]:
        """The bearings of the moment at this server's own station, if it has one."""
        return []

    def _state(self, query: Query) -> tuple[str, bytes]:
        state = map_state(self.hunt, _choice(query).frequency, self.heard(Choice()))
        return JSON, msgspec.json.encode(state)


class MapServer(HuntServer):
    """One station's map, and its bearings as ``/DOA_value.html``, ``/doa.xml`` and ``/doa.json``.

    It serves a finder's dwells, or else what has persisted; only while it is fresh; and never what is uncalibrated.
    """

    def __init__(self, host: str, port: int, station: Station, array: Array, sample_rate: float) -> None:
        self.station, self._array, self._sample_rate = station, array, sample_rate
        self._tracker, self._live = Tracker(rate=20, sample_rate=sample_rate), LiveBearings()
        self._latest = Reports.of([NOTHING])
        super().__init__(
            host, port, Hunt(), {"/DOA_value.html": self._csv, "/doa.xml": self._xml, "/doa.json": self._json}
        )

    def take(self, reports: Reports) -> None:
        """Take a batch from a finder, a tracker or a survey."""
        if len(reports):
            self._latest = reports[[-1]]
        slow = reports if reports.dwells is None else reports.dwells
        if not len(slow):
            return
        slow = self.station.stamp(slow)
        if not self._array.surrounds:
            slow = slow.with_fields(mirror_axis=mirror_axis_of(self._array))
        self.hunt.take(slow, self.station.name, self._sample_rate)
        if (slow["dwell"] == 1).all():  # it is smooth already, and a filter would only make it late
            self._live.take(slow.with_fields(ids=self._tracker.label(slow).astype(np.uint32)))
        else:
            self._live.take(self._tracker.take(slow))

    def heard(self, choice: Choice) -> list[Heard]:
        return self._live.channels(choice, self.station.stamp(self._latest)[0])

    def _csv(self, query: Query) -> tuple[str, bytes]:
        """Plain text despite its name, so that a browser runs nothing in a station's name."""
        name, channels = self.station.name, self.heard(_choice(query))
        lines = (map_formats.kraken_csv(name, heard, self._array.surrounds) for heard in channels)
        return "text/plain; charset=utf-8", "".join(lines).encode()

    def _xml(self, query: Query) -> tuple[str, bytes]:
        return "application/xml", map_formats.aggregator_xml(self.station.name, self.heard(_choice(query))[0])

    def _json(self, query: Query) -> tuple[str, bytes]:
        return JSON, map_formats.bearings_json(self.station.name, self.heard(_choice(query))[0])


def _choice(query: Query) -> Choice:
    try:
        return Choice(**{name: float(query[name]) for name in Choice._fields if name in query})
    except ValueError:
        raise ParameterError("frequency (Hz), track, bearing and within (degrees) must be numbers") from None
