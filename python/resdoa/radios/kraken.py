# SPDX-License-Identifier: GPL-3.0-or-later
"""A KrakenSDR as a stream of calibrated chunks."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from .. import checks
from ..errors import ReceiverError
from ..streams.tags import Chunk, StreamTags, Time
from . import heimdall
from .kraken_control import KrakenControl
from .sockets import Connection, Stopped

DATA_PORTS = {1: 5000, 2: 8091}
FREQUENCIES, GAINS = (24e6, 6e9), (0, 50)  # standard tuners end at 1766 MHz, and the wideband model at 6 GHz
OLD_V1_FRAMES = 2  # they wait in the server while no client is connected
MAX_QUEUED_BYTES = 48 << 20
WORTH_WAKING_BYTES = 1 << 20
FIRST_RETRY, LONGEST_RETRY = 0.1, 5.0
FREQUENCY_TOLERANCE = 1100.0  # V2 rounds to float32, and treats a step under 1 kHz as none
STALLED_SECONDS, PATIENCE_SECONDS = 3.0, 15.0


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
        first_wait: Seconds after which to give up if no frame has ever come. Left out, it never does.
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
        self._address = host.strip(), checks.whole("port", port or DATA_PORTS[self._protocol], 1, 65534)
        self._channels = checks.whole("channels", channels, 2, 8)
        self._control = KrakenControl(self._address[0], self._address[1] + 1, self._protocol, self._channels)
        self._on_status, self._first_wait = on_status, first_wait
        self.status = Status()
        self._queue: deque[tuple[heimdall.Frame, StreamTags] | ReceiverError] = deque()
        self._queued_bytes, self._arrival = 0, threading.Condition()
        self._stop, self._threads = threading.Event(), list[threading.Thread]()
        self._told: StreamTags | None = None  # None after a gap
        self._frames = 0

    def set_frequency(self, frequency: float) -> None:
        self._control.wanted["frequency"] = checks.number("frequency in Hz", frequency, *FREQUENCIES)

    def set_gain(self, gain: float) -> None:
        self._control.wanted["gain"] = checks.number("gain in dB", gain, *GAINS)

    def start(self) -> None:
        self._stop = stop = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(stop,), name="kraken data", daemon=True)]
        self._threads[0].start()

    def stop(self) -> None:
        """A thread that is still connecting ends by itself, and touches nothing."""
        self._stop.set()
        for thread in self._threads:
            thread.join(0.5)
        with self._arrival:
            self._queue.clear()
            self._queued_bytes = 0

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
            self._queued_bytes -= item[0].payload.nbytes
        return Chunk(heimdall.to_complex(item[0].payload), item[1])

    def _run(self, stop: threading.Event) -> None:
        started, pause = time.monotonic(), FIRST_RETRY
        self._on_status(self.status)
        while not stop.is_set():
            frames_before = self._frames
            try:
                with Connection(self._address, stop, PATIENCE_SECONDS, self._silence) as connection:
                    self._receive(connection)
            except Stopped:
                return
            except (OSError, UnicodeError, ReceiverError) as error:
                problem = self._explain(error)
                never_came = (
                    not self._frames and self._first_wait is not None and time.monotonic() - started > self._first_wait
                )
                if never_came or isinstance(error, _WrongChannels):
                    self._put(ReceiverError(problem))
                    return
                self._announce("connecting", problem)
                pause = FIRST_RETRY if self._frames > frames_before + OLD_V1_FRAMES else min(2 * pause, LONGEST_RETRY)
                stop.wait(pause)

    def _receive(self, connection: Connection) -> None:
        """Read one connection. Stopping waits for a frame that is flowing: V1 can die if cut off within one."""
        self._told, last_index, count = None, None, 0
        control_stop = threading.Event()
        control = threading.Thread(target=self._control.run, args=(control_stop,), name="kraken control", daemon=True)
        try:
            while not connection.stop.is_set():
                if self._protocol == 1:
                    connection.send(b"IQDownload" if count else b"streaming")
                frame = (heimdall.read_v1_frame if self._protocol == 1 else heimdall.read_v2_frame)(connection.read)
                if len(frame.payload) != self._channels:
                    raise _WrongChannels(
                        f"it has {len(frame.payload)} channels, not {self._channels}: correct the array"
                    )
                count, self._frames = count + 1, self._frames + 1
                if count == 1:
                    control.start()
                old = self._protocol == 1 and count <= OLD_V1_FRAMES
                skipped = 0 if last_index is None or frame.number is None else (frame.number - last_index - 1) % 2**32
                last_index = None if old else frame.number
                if not connection.stop.is_set():
                    self._take(frame, old, skipped)
            if self._protocol == 1:
                connection.send(b"q")
        finally:
            control_stop.set()

    def _take(self, frame: heimdall.Frame, old: bool, skipped: int) -> None:
        wanted = self._control.wanted.get("frequency", frame.frequency)
        if skipped:
            self._lose(skipped if skipped < 2**31 else 0)
        if old or not frame.calibrated or abs(frame.frequency - wanted) > FREQUENCY_TOLERANCE:
            self._told, self.status = None, replace(self.status, withheld=self.status.withheld + 1)
            tuning = frame.calibrated and not old
            self._announce("calibrating", f"waiting for it to tune to {wanted / 1e6:g} MHz" if tuning else "")
            return
        self._announce("streaming")
        if self._queue and self._queued_bytes + frame.payload.nbytes > MAX_QUEUED_BYTES:
            self._lose(1)
            return
        rate = frame.rate or self._control.rate
        state = StreamTags(rx_rate=rate, rx_freq=frame.frequency, calibrated=True, overdrive=frame.overdrive)
        marks = state.news_since(self._told) if self._told else state
        if marks.rx_rate or marks.rx_freq:  # host clocks jitter, so time is told only where the stream starts anew
            start = (frame.end_time or Time(0, 0.0).plus(time.time())).plus(-frame.length / rate)
            marks = replace(state, rx_time=start, rx_gap=True)
        self._told = state
        self._put((frame, marks))

    def _put(self, item: tuple[heimdall.Frame, StreamTags] | ReceiverError) -> None:
        with self._arrival:
            self._queue.append(item)
            self._queued_bytes += 0 if isinstance(item, ReceiverError) else item[0].payload.nbytes
            if self._queued_bytes >= WORTH_WAKING_BYTES:
                self._arrival.notify()

    def _lose(self, frames: int) -> None:
        continuing, self._told = self._told is not None, None
        self.status = replace(self.status, lost=self.status.lost + frames)
        if continuing:
            self._on_status(self.status)

    def _silence(self, seconds: float) -> None:
        if seconds > STALLED_SECONDS:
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


class _WrongChannels(ReceiverError):
    pass
