# SPDX-License-Identifier: GPL-3.0-or-later
"""A KrakenSDR as a stream of calibrated chunks."""

import atexit
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

from .. import checks
from ..errors import ReceiverError
from ..streams.tags import Chunk, StreamTags, Time
from . import heimdall
from .kraken_control import KrakenControl
from .kraken_tuning import KrakenTuning
from .sockets import Connection, Stopped

DATA_PORTS = {1: 5000, 2: 8091}
OLD_V1_FRAMES = 2  # they wait in the server while no client is connected
MAX_QUEUED_BYTES = 48 << 20
WORTH_WAKING_BYTES = 1 << 20
FIRST_RETRY, LONGEST_RETRY = 0.1, 5.0
STALLED_SECONDS, PATIENCE_SECONDS = 3.0, 15.0
LONGEST_STALL = 60.0  # for frames of over a second, a stall is three frame times
SILENT_STEPS = 1.2  # rms; a converter that only flickers between two codes gives 0.7
SILENT_SECONDS = 10.0  # after the last louder frame, so that a keyed signal does not toggle the status


@dataclass(frozen=True)
class Status:
    """A client's ``state``: connecting, calibrating, streaming or stalled.

    Attributes:
        detail: Why, where there is more to say.
        withheld: Frames so far that were not calibrated antenna data.
        lost: Frames so far that the server skipped, or that found the queue full.
    """

    state: str = "connecting"
    detail: str = ""
    withheld: int = 0
    lost: int = 0


class KrakenClient:
    """Receives on its own thread, reconnects with back-off, and queues a bounded amount of calibrated data.

    Args:
        host: Where Heimdall runs.
        port: Its data port. Control is on the next.
        protocol: 1 for heimdall_daq_fw, 2 for the V2 suite.
        channels: How many the server must have.
        on_status: Called, from the client's thread, when the state changes or frames are lost.
        first_wait: Seconds after which to give up if no frame has ever come. With it, a refused frequency is an error
            too. Left out, it never gives up.

    Attributes:
        tuning: Takes the frequency and the gain.
    """

    def __init__(
        self,
        host: str,
        port: int | None,
        protocol: int,
        channels: int,
        on_status: Callable[[Status], None],
        first_wait: float | None = None,
    ) -> None:
        self._protocol = checks.whole("protocol", protocol, 1, 2)
        host, port = host.strip(), checks.whole("port", port or DATA_PORTS[self._protocol], 1, 65534)
        self._address, self._channels = (host, port), checks.whole("channels", channels, 2, 8)
        self.tuning = KrakenTuning(self._protocol)
        self._control = KrakenControl(host, port + 1, self._protocol, self._channels, self.tuning)
        self._on_status, self._first_wait = on_status, first_wait
        self.status = Status()
        self._queue: deque[tuple[heimdall.Frame, StreamTags] | ReceiverError] = deque()
        self._queued_bytes, self._arrival = 0, threading.Condition()
        self._stop, self._connected = threading.Event(), threading.Lock()
        self._tagged: StreamTags | None = None  # None after a gap
        self._frames = 0
        self._stall_seconds, self._last_loud = STALLED_SECONDS, -math.inf

    def start(self) -> None:
        self._stop = stop = threading.Event()
        self.status = replace(self.status, state="connecting", detail="")
        atexit.register(self.stop)  # a program that just ends must not take the server with it
        threading.Thread(target=self._run, args=(stop,), name="kraken data", daemon=True).start()

    def stop(self) -> None:
        """Return once the server has been left in good order. A thread that is still connecting ends by itself."""
        self._stop.set()
        with self._connected, self._arrival:
            self._queue.clear()
            self._queued_bytes = 0
        atexit.unregister(self.stop)

    def get(self, timeout: float) -> Chunk | None:
        """The next chunk, or None. Raises what reconnecting cannot mend.

        With none queued, it waits up to ``timeout`` seconds for several: V2's packets are so short that handling each
        alone would double the work downstream.
        """
        with self._arrival:
            if not self._queue:
                self._arrival.wait(timeout)
            if not self._queue:
                return None
            item = self._queue.popleft()
            if isinstance(item, ReceiverError):
                raise item
            frame, tags = item
            self._queued_bytes -= frame.payload.nbytes
        return Chunk(heimdall.to_complex(frame.payload), tags)

    def _run(self, stop: threading.Event) -> None:
        started, pause = time.monotonic(), FIRST_RETRY
        self._on_status(self.status)
        while not stop.is_set():
            frames_before = self._frames
            try:
                connection = Connection(self._address, stop, PATIENCE_SECONDS, on_silence=self._note_silence)
                with self._connected, connection:
                    self._receive(connection)
            except Stopped:
                return
            except (OSError, UnicodeError, ReceiverError) as error:
                if stop.is_set():
                    return
                problem = self._explain(error)
                waited_enough = self._first_wait is not None and time.monotonic() - started > self._first_wait
                if (waited_enough and not self._frames) or isinstance(error, _Hopeless):
                    self._put(ReceiverError(problem))
                    return
                self._announce("connecting", problem)
                pause = FIRST_RETRY if self._frames > frames_before + OLD_V1_FRAMES else min(2 * pause, LONGEST_RETRY)
                stop.wait(pause)

    def _receive(self, connection: Connection) -> None:
        """Serve one connection until it fails or we stop."""
        self._tagged, last_number = None, None
        self.tuning.forget_frames()
        frames = self._v1_frames(connection) if self._protocol == 1 else self._v2_frames(connection)
        with ExitStack() as stack:
            for count, frame in enumerate(frames):
                self._frames += 1
                if hopeless := self._hopeless(frame):
                    self._say_goodbye(connection)
                    raise _Hopeless(hopeless)
                if not count:
                    stack.enter_context(self._control.serving())
                if self._protocol == 1 and count < OLD_V1_FRAMES:
                    self._withhold("")
                    continue
                if frame.number is not None and last_number is not None:
                    self._note_skip((frame.number - last_number - 1) % 2**32)
                last_number = frame.number
                self._take(frame)

    def _v1_frames(self, connection: Connection) -> Iterator[heimdall.Frame]:
        """V1 dies of SIGPIPE if its client leaves while a frame is owed, so each that is asked for is waited for."""
        request = b"streaming"
        while True:
            connection.grace = self._stall_seconds
            connection.send(request)
            frame = heimdall.read_v1_frame(connection.read)
            if connection.stop.is_set():
                self._say_goodbye(connection)
                return
            request, connection.patience = b"IQDownload", math.inf
            if frame.rate:
                self._stall_seconds = max(self._stall_seconds, min(3 * frame.length / frame.rate, LONGEST_STALL))
            yield frame

    def _v2_frames(self, connection: Connection) -> Iterator[heimdall.Frame]:
        while not connection.stop.is_set():
            yield heimdall.read_v2_frame(connection.read)

    def _say_goodbye(self, connection: Connection) -> None:
        if self._protocol == 1:
            connection.send(b"q")

    def _hopeless(self, frame: heimdall.Frame) -> str:
        """What reconnecting cannot mend, if anything."""
        if len(frame.payload) != self._channels:
            return f"it has {len(frame.payload)} channels, not {self._channels}: correct the array"
        return "" if self._first_wait is None else self.tuning.refusal

    def _take(self, frame: heimdall.Frame) -> None:
        rate = frame.rate or self._control.rate
        if (reason := self.tuning.reason_to_withhold(frame, frame.length / rate)) is not None:
            self._withhold(reason)
            return
        self._announce("streaming", self._level_advice(frame))
        if self._queue and self._queued_bytes + frame.payload.nbytes > MAX_QUEUED_BYTES:
            self._lose(1)
            return
        state = StreamTags(rx_rate=rate, rx_freq=frame.frequency, calibrated=True, overdrive=frame.overdrive)
        tags = state.news_since(self._tagged) if self._tagged else state
        if tags.rx_rate or tags.rx_freq:  # host clocks jitter, so time is told only where the stream starts anew
            end = frame.end_time or Time(0, 0.0).plus(time.time())
            tags = replace(state, rx_time=end.plus(-frame.length / rate), rx_gap=True)
        self._tagged = state
        self._put((frame, tags))

    def _level_advice(self, frame: heimdall.Frame) -> str:
        """Heimdall V1 starts at a gain of 0 dB, where a KrakenSDR hears next to nothing."""
        now = time.monotonic()
        if heimdall.input_level(frame) >= SILENT_STEPS:
            self._last_loud = now
        if now - self._last_loud < SILENT_SECONDS:
            return ""
        gain = f"a gain of {frame.gain:.3g} dB" if frame.gain >= 0 else "automatic gain"
        return f"the input is nearly silent at {gain}: set a higher gain, or check the antennas"

    def _put(self, item: tuple[heimdall.Frame, StreamTags] | ReceiverError) -> None:
        with self._arrival:
            self._queue.append(item)
            self._queued_bytes += 0 if isinstance(item, ReceiverError) else item[0].payload.nbytes
            if self._queued_bytes >= WORTH_WAKING_BYTES:
                self._arrival.notify()

    def _withhold(self, reason: str) -> None:
        self._tagged, self.status = None, replace(self.status, withheld=self.status.withheld + 1)
        self._announce("calibrating", reason)

    def _note_skip(self, frames: int) -> None:
        if frames:
            self._lose(frames if frames < 2**31 else 0)  # a count that went back is a gap of unknown length

    def _lose(self, frames: int) -> None:
        continuing, self._tagged = self._tagged is not None, None
        self.status = replace(self.status, lost=self.status.lost + frames)
        if continuing:
            self._on_status(self.status)

    def _note_silence(self, seconds: float) -> None:
        if seconds > self._stall_seconds:
            self._announce("stalled", "connected, but no data comes: is another program reading from it?")

    def _announce(self, state: str, detail: str = "") -> None:
        if (state, detail) != (self.status.state, self.status.detail):
            self.status = replace(self.status, state=state, detail=detail)
            self._on_status(self.status)

    def _explain(self, error: Exception) -> str:
        where = f"the KrakenSDR at {self._address[0]}:{self._address[1]}"
        if not isinstance(error, ConnectionRefusedError):
            return f"{where}: {getattr(error, 'strerror', None) or error}"
        if self._protocol == 2:
            return (
                f"{where} refused the connection: start Heimdall V2, or use protocol 1 (kraken://) with "
                "its `eth` setting"
            )
        return (
            f"{where} refused the connection: set `out_data_iface_type = eth` in daq_chain_config.ini and "
            "restart Heimdall"
        )


class _Hopeless(ReceiverError):
    pass
