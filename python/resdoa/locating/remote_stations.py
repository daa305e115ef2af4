# SPDX-License-Identifier: GPL-3.0-or-later
"""Other stations' bearings, from their ``/doa.json``."""

import logging
import math
import threading
from collections.abc import Sequence
from http.client import HTTPException
from typing import Annotated
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import msgspec

from ..errors import ParameterError
from ..streams.reports import Report, Reports
from ..streams.tags import Time
from .hunt import Hunt

POLL_SECONDS, TIMEOUT_SECONDS = 0.4, 2.0  # a station has a new dwell every half second
LARGEST_PAGE = 1 << 20

log = logging.getLogger(__name__)


class _Station(msgspec.Struct):
    name: str
    latitude: Annotated[float, msgspec.Meta(ge=-90, le=90)] | None
    longitude: Annotated[float, msgspec.Meta(ge=-180, le=180)] | None
    heading: float | None


class _Page(msgspec.Struct):
    """The keys that are of use here. After ``time``, they are a report's."""

    station: _Station
    time: Annotated[float, msgspec.Meta(ge=0, le=1e11)]
    angles: list[float]
    sigmas: list[float]
    snr_db: list[float]
    fit: float
    rx_freq: float | None = None
    bandwidth: float | None = None
    aliases: list[list[float]] | None = None
    mirror_axis: float | None = None
    stale_fix: bool | None = None


class RemoteStations:
    """Between :meth:`start` and :meth:`stop`, gives ``hunt`` what the stations at ``urls`` hear.

    A station that cannot be reached is reported once, and asked again until it answers.
    """

    def __init__(self, urls: Sequence[str], hunt: Hunt) -> None:
        self._urls, self._hunt = list(dict.fromkeys(map(_page_url, urls))), hunt
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self._stopping.clear()
        self._threads = [threading.Thread(target=self._poll, args=(url,), daemon=True) for url in self._urls]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(TIMEOUT_SECONDS)

    def _poll(self, url: str) -> None:
        opener = build_opener(ProxyHandler({}))  # stations are on one's own network, which a web proxy cannot reach
        last_time, reachable = math.nan, True
        while not self._stopping.is_set():
            try:
                with opener.open(url, timeout=TIMEOUT_SECONDS) as reply:
                    page = msgspec.json.decode(reply.read(LARGEST_PAGE), type=_Page)
                if page.time != last_time:  # a held bearing is served again, with the same time
                    self._hunt.take(_reports(page), f"{page.station.name} ({urlsplit(url).netloc})")
                last_time, reachable = page.time, True
            except (OSError, HTTPException, ValueError) as error:
                if reachable:
                    log.warning("cannot use %s (%s): trying again", url, getattr(error, "reason", error))
                reachable = False
            self._stopping.wait(POLL_SECONDS)


def _page_url(url: str) -> str:
    try:
        address = urlsplit(url.strip())
        sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ParameterError(f"cannot read the station {url!r}: write it like http://roof.local:8081")
    path = address.path if address.path.endswith(".json") else address.path.rstrip("/") + "/doa.json"
    return address._replace(path=path).geturl()


def _reports(page: _Page) -> Reports:
    values = msgspec.structs.asdict(page) | msgspec.structs.asdict(page.station)
    known = {name: value for name, value in values.items() if name in Report._fields}
    return Reports.of([Report(offset=0, valid=True, rx_time=Time(int(page.time), page.time % 1), **known)])
