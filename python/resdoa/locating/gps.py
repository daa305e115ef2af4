# SPDX-License-Identifier: GPL-3.0-or-later
"""Live positions, from gpsd or from a receiver that speaks NMEA 0183."""

import logging
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Protocol

import numpy as np
import serial
from numpy.typing import ArrayLike

from ..arrays.directions import wrap
from ..errors import ReceiverError
from .geodesy import course, travel
from .gps_messages import Compass, GpsFix, parse_gpsd, parse_nmea
from .route import EDGE_SECONDS, LEAST_SPEED, Positions, PositionSource, Route

KEPT_FIXES, LONGEST_LINE = 600, 65536
POLL_SECONDS, RETRY_SECONDS, CONNECT_SECONDS, SILENT_SECONDS = 0.2, 1.0, 3.0, 15.0
LONGEST_GAP_SECONDS = 5.0  # a receiver reports at least once a second
LONGEST_LATENCY_SECONDS = 1.0  # reports that always seem older than this come from a clock that is not UTC
CLOCK_MEMORY_SECONDS = 30.0
LEAST_TURN_RATE = 5.0  # degrees a second, under which a change of course is noise

log = logging.getLogger(__name__)


class FixHistory:
    """Turns a receiver's messages into a route. A compass outranks the course, which is held while standing."""

    def __init__(self, kept: int | None = None) -> None:
        self.fixes: deque[tuple[GpsFix, float]] = deque(maxlen=kept)
        self._compass: float | None = None
        self._compass_time = -math.inf

    def add(self, message: GpsFix | Compass) -> None:
        last, heading = self.fixes[-1] if self.fixes else (None, math.nan)
        if isinstance(message, Compass):
            self._compass = message.heading
            return
        if self._compass is not None:
            heading, self._compass, self._compass_time = self._compass, None, message.time
        if last and math.isnan(message.speed) and message.time > last.time:
            bearing, distance = course(last.latitude, last.longitude, message.latitude, message.longitude)
            message = message._replace(course=float(bearing), speed=float(distance) / (message.time - last.time))
        has_compass = abs(message.time - self._compass_time) <= EDGE_SECONDS
        if not has_compass and message.speed > LEAST_SPEED and math.isfinite(message.course):
            heading = message.course
        if last and message.time == last.time:  # gpsd reports a fix again as it learns more of it
            self.fixes.pop()
        self.fixes.append((message, heading))

    def route(self, patience: float, ahead: float = 0.0) -> Route:
        """The route so far, and ``ahead`` seconds further by dead reckoning."""
        rows = [(*fix[:3], heading) for fix, heading in self.fixes]
        if ahead and rows:
            rows.append(self._reckoned(ahead))
        times, latitudes, longitudes, headings = np.reshape(rows, (-1, 4)).T
        return Route(times, latitudes, longitudes, headings, patience)

    def _reckoned(self, seconds: float) -> tuple[float, float, float, float]:
        fix, heading = self.fixes[-1]
        earlier, earlier_heading = self.fixes[max(len(self.fixes) - 2, 0)]
        interval, turn = fix.time - earlier.time, 0.0
        if 0 < interval <= EDGE_SECONDS and abs(rate := wrap(heading - earlier_heading) / interval) > LEAST_TURN_RATE:
            turn = float(rate) * seconds / 2  # a turn is as likely to end as to go on
        if not (fix.speed > LEAST_SPEED and math.isfinite(fix.course)):
            return fix.time + seconds, fix.latitude, fix.longitude, heading + turn
        latitude, longitude = travel(fix.latitude, fix.longitude, fix.course + turn / 2, fix.speed * seconds)
        return fix.time + seconds, float(latitude), float(longitude), heading + turn


class Link(Protocol):
    def read(self) -> bytes:
        """What has come, after a short wait. Raises OSError when the link is lost."""

    def close(self) -> None: ...


class LiveGps(PositionSource):
    """Listens to a receiver in the background, and connects again whenever it is lost.

    No clock but the receiver's needs to be right. A radio's may start at zero, and a small computer's be days off.
    """

    def __init__(
        self, name: str, connect: Callable[[], Link], parse: Callable[[bytes], GpsFix | Compass | None]
    ) -> None:
        self._name, self._connect, self._parse = name, connect, parse
        self._history, self._route = FixHistory(KEPT_FIXES), Route([], [], [])
        self._arrival_lag, self._report_lag = _LeastLag(), _LeastLag()
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        if self._thread:
            return
        try:
            link = self._connect()
        except (OSError, ValueError) as error:
            raise ReceiverError(f"cannot open {self._name}: {getattr(error, 'strerror', None) or error}") from None
        self._stopping.clear()
        self._thread = threading.Thread(target=self._listen, args=(link,), name="gps", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if thread := self._thread:
            self._thread = None
            self._stopping.set()
            thread.join()

    def at(self, times: ArrayLike) -> Positions:
        times = np.atleast_1d(np.asarray(times, float))
        with self._lock:
            if not (self._history.fixes and len(times)):
                return Positions.unknown(len(times))
            lag = self._report_lag.update(time.monotonic() - self._arrival_lag.least - times.max())
            route, newest = self._route, self._history.fixes[-1][0].time
        times = times + (lag if abs(lag) > LONGEST_LATENCY_SECONDS else 0.0)
        positions = route.at(times)
        return positions._replace(stale=positions.stale | (times > newest + EDGE_SECONDS))

    def _listen(self, link: Link | None) -> None:
        while not self._stopping.is_set():
            if link:
                try:
                    with closing(link):
                        self._read(link)
                except OSError as error:
                    log.warning("lost %s (%s): positions are stale until it is back", self._name, error)
            link = None
            if not self._stopping.wait(RETRY_SECONDS):
                with suppress(OSError):
                    link = self._connect()
        if link:
            link.close()

    def _read(self, link: Link) -> None:
        rest, heard = b"", time.monotonic()
        while not self._stopping.is_set():
            if arrived := link.read():
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENT_SECONDS:  # a phone that left the network never closes its socket
                return
            *lines, rest = (rest[-LONGEST_LINE:] + arrived).split(b"\n")
            for message in filter(None, map(self._parse, lines)):
                self._take(message)

    def _take(self, message: GpsFix | Compass) -> None:
        if isinstance(message, Compass):
            self._history.add(message)
        elif abs(message.latitude) <= 90 and abs(message.longitude) <= 180:
            with self._lock:
                if self._history.fixes and message.time < self._history.fixes[-1][0].time - EDGE_SECONDS:
                    self._history, self._arrival_lag = FixHistory(KEPT_FIXES), _LeastLag()  # its clock was set back
                self._history.add(message)
                self._arrival_lag.update(time.monotonic() - message.time)
                self._route = self._history.route(LONGEST_GAP_SECONDS, ahead=EDGE_SECONDS)


def gpsd(host: str, port: int) -> LiveGps:
    watch = b'?WATCH={"enable":true,"json":true};\n'
    return LiveGps(f"gpsd at {host}:{port}", lambda: _Socket(host, port, watch), parse_gpsd)


def nmea_server(host: str, port: int) -> LiveGps:
    return LiveGps(f"the NMEA server at {host}:{port}", lambda: _Socket(host, port, b""), parse_nmea)


def nmea_port(device: str, baud: int) -> LiveGps:
    return LiveGps(f"the GPS on {device}", lambda: _SerialPort(device, baud), parse_nmea)


class _LeastLag:
    """How far one clock is behind another: the least lag seen lately, as delays only ever add to it."""

    def __init__(self) -> None:
        self._candidates: deque[tuple[float, float]] = deque()

    @property
    def least(self) -> float:
        return self._candidates[0][1]

    def update(self, lag: float) -> float:
        now = time.monotonic()
        if self._candidates and lag > self.least + CLOCK_MEMORY_SECONDS:  # the clock has started again
            self._candidates.clear()
        while self._candidates and self._candidates[-1][1] >= lag:
            self._candidates.pop()
        self._candidates.append((now, lag))
        while self._candidates[0][0] < now - CLOCK_MEMORY_SECONDS:
            self._candidates.popleft()
        return self.least


class _Socket:
    def __init__(self, host: str, port: int, greeting: bytes) -> None:
        self._socket = socket.create_connection((host, port), CONNECT_SECONDS)
        self._socket.sendall(greeting)
        self._socket.settimeout(POLL_SECONDS)

    def read(self) -> bytes:
        try:
            arrived = self._socket.recv(LONGEST_LINE)
        except TimeoutError:
            return b""
        if not arrived:
            raise ConnectionError("it closed the connection")
        return arrived

    def close(self) -> None:
        self._socket.close()


class _SerialPort:
    def __init__(self, device: str, baud: int) -> None:
        self._port = serial.Serial(device, baud, timeout=POLL_SECONDS)

    def read(self) -> bytes:
        return self._port.read(self._port.in_waiting or 1)

    def close(self) -> None:
        self._port.close()
