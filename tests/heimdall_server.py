# SPDX-License-Identifier: GPL-3.0-or-later
"""A loopback server that speaks both of Heimdall's protocols, with the faults that the real servers show."""

import itertools
import json
import select
import socket
import struct
import threading
import time
from contextlib import suppress

import numpy as np
from scenes import samples

RADIUS = 0.2
WRONG_ANGLE = -120  # every frame that must not pass shows this bearing
V1_START = V1_CALIBRATION = [
    {"iq_sync": 0, "delay_sync": 0}, {"kind": 1, "length": 0, "state": 0}, {"delay_sync": 0, "state": 1},
    {"kind": 3, "noise": 1, "state": 2}, {"state": 4}, {"noise": 1, "state": 5},
]  # fmt: skip
V2_START = [{"state": 0, "noise": 1}] * 3 + [{"state": 1, "noise": 1}, {"state": 3, "noise": 1}]
V2_CALIBRATION = [{"state": 5}] * 3 + V2_START[3:]
V2_QUEUED_SAMPLES = 120_000  # taken with the noise source on, and sent as converged


def v1_frame(
    x, frequency, index, kind=0, noise=0, delay_sync=1, iq_sync=1, state=6, overdrive=0, length=None, gain=30,
    rate=2_400_000,
):  # fmt: skip
    header, length = bytearray(1024), x.shape[1] if length is None else length
    for offset, value in {
        0: 0x2BF7B95A, 4: kind, 28: len(x), 64: length, 84: index, 96: 3, 100: 32, 104: overdrive, 236: delay_sync,
        240: iq_sync, 244: state, 248: noise, 1020: 7,
    }.items():  # fmt: skip
        struct.pack_into("<I", header, offset, value)
    struct.pack_into(f"<{len(x)}I", header, 108, *[round(10 * gain)] * len(x))
    struct.pack_into("<QQQ", header, 40, int(frequency), 2_400_000, rate)
    struct.pack_into("<Q", header, 72, int(time.time() * 1000))
    return bytes(header) + x[:, :length].astype("<c8").tobytes()


def v2_frame(x, frequency, index=None, state=4, noise=0, retuning=0, spread=0, overdrive=0, gain=30, hops=0):
    header = b"MCHQ" + struct.pack(">7I", len(x), x.shape[1], state, noise, hops, 0, retuning)
    tuners = b"".join(struct.pack("<ff", frequency + k * spread, gain) for k in range(len(x)))
    payload = np.clip(np.rint(127 * x.astype(np.complex64).view(np.float32) + 128), 0, 254).astype(np.uint8)
    payload[0, 0] = 255 if overdrive else payload[0, 0]
    return header + tuners + payload.tobytes()


class Heimdall:
    """Serves a source at ``angle`` on a 5-element circle, or ``air(frequency, length, index)``, once calibrated.

    As on the real servers, every write of a frequency spoils the phases, and only some writes start a calibration.
    ``slowness`` lengthens the calibrations. ``faults`` is a list of what to do with the next frames: "cut", "skip",
    "stall", "overdrive", bytes to send, or a dictionary of header flags for a frame that must not pass.
    """

    def __init__(
        self, protocol, angle=72, frequency=433e6, length=4200, spec=None, pause=0.004, air=None, gain=30, slowness=1
    ):
        self.protocol, self.angle, self.frequency, self.length, self.spec = protocol, angle, frequency, length, spec
        self.air, self.gain, self.scanning, self.hops, self.killed = air, gain, False, 0, False
        self.commands, self.faults, self.connections, self.goodbyes = [], [], 0, 0
        self._pause, self._slowness, self._index = pause, slowness, 0
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._aligned, self.rate = True, 2_400_000
        self._calibrate(V1_START if protocol == 1 else V2_START)
        while True:
            self._data = socket.create_server(("127.0.0.1", 0))
            self.port = self._data.getsockname()[1]
            try:
                self._control = socket.create_server(("127.0.0.1", self.port + 1))
                break
            except OSError:
                self._data.close()
        for listener, serve in ((self._data, self._serve_data), (self._control, self._serve_control)):
            listener.settimeout(0.05)
            threading.Thread(target=self._accept, args=(listener, serve), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()

    def _accept(self, listener, serve):
        with listener:
            while not self._closed.is_set():
                with suppress(OSError), listener.accept()[0] as client:
                    client.settimeout(20)
                    serve(client)

    def hop(self, frequency):
        """One step of V2's own scanner."""
        with self._lock:
            self.frequency, self.hops, self._in_phase = frequency, self.hops + 1, False
            self.faults.insert(0, {"retuning": 1})

    def _calibrate(self, frames):
        self._calibration = [flags for flags in frames for _ in range(self._slowness)]
        self._calibration += [{}] * (V2_QUEUED_SAMPLES // self.length if self.protocol == 2 else 0)
        self._in_phase = True

    def _frame(self, sound, **flags):
        self._index += 1
        if sound and self.air:
            x = np.ascontiguousarray(self.air(self.frequency, self.length, self._index))
        else:
            spec = self.spec or ("uca", 5, RADIUS * self.frequency / 299_792_458)
            level = 0.05 * 10 ** (min(self.gain - 30, 0) / 20)
            x = level * samples(spec, [self.angle if sound else WRONG_ANGLE], 10, self.length, self._index)
        if self.protocol == 1:
            return v1_frame(x, self.frequency, self._index, gain=self.gain, rate=self.rate, **flags)
        return v2_frame(x, self.frequency, gain=self.gain, hops=self.hops, **flags)

    def _next_frame(self, old):
        """The frame, and the fault that goes with it."""
        with self._lock:
            if old or self._calibration:
                return self._frame(False, **({} if old else self._calibration.pop(0))), None
            fault = self.faults.pop(0) if self.faults else None
            if isinstance(fault, bytes):
                return fault, None
            if isinstance(fault, dict):
                return self._frame(False, **fault), None
            self._index += 3 * (fault == "skip")
            return self._frame(self._in_phase and self._aligned, overdrive=int(fault == "overdrive")), fault

    def _serve_data(self, client):
        self.connections += 1
        for count in itertools.count():
            if self.protocol == 1 and (request := client.recv(1024)) != (b"IQDownload" if count else b"streaming"):
                self.goodbyes += request == b"q"
                return
            if self._closed.wait(self._pause):
                return
            frame, fault = self._next_frame(old=self.protocol == 1 and count < 2)
            if fault == "stall":
                self._closed.wait(1.0)
            if self.protocol == 1 and select.select([client], [], [], 0)[0]:  # it has left with this frame owed
                self.killed = True
                self._closed.set()
            client.sendall(frame[: len(frame) // 2] if fault == "cut" else frame)
            if fault == "cut":
                return

    def _serve_control(self, client):
        reader = client.makefile("rb")
        if self.protocol == 2:
            client.sendall(b'{"settings":{"center_freq":433000000,"gain":30,"sample_rate":2400000}}\n')
        while request := (reader.read(128) if self.protocol == 1 else reader.readline()):
            if request.startswith(b"EXIT"):
                return
            with self._lock:
                reply = (self._answer_v1 if self.protocol == 1 else self._answer_v2)(request)
            client.sendall(reply)

    def _answer_v1(self, request):
        name, value = request[:4].decode(), None
        if name == "GAIN":
            value = struct.unpack_from("<5I", request, 4)
            self.gain = value[0] / 10
        if name == "FREQ":
            (value,) = struct.unpack_from("<Q", request, 4)
            self._in_phase = False
            if value != self.frequency and not self._calibration:
                self._calibrate(V1_CALIBRATION)
            self.frequency = value
        self.commands.append((name, value))
        return b"FNSD".ljust(128, b"\0")

    def _answer_v2(self, request):
        assert b" " not in request
        name, value = [*json.loads(request).values(), None][:2]
        reply, changed = {"status": "success"}, False
        if name == "get_scanner_status":
            reply |= {"enabled": self.scanning, "frequency_change_counter": self.hops}
        else:
            self.commands.append((name, value))
        if name == "set_gain":
            changed, self.gain = value != self.gain, value
        elif name == "set_frequency" and value > 1766e6:
            reply = {"status": "error", "message": "Frequency out of range (24-1766 MHz)"}
        elif name == "set_frequency":
            changed, self.frequency, self._in_phase = abs(value - self.frequency) > 1000, value, False
        if changed:
            self._aligned &= V2_START[0] not in self._calibration
            self._calibrate(V2_CALIBRATION)
        return json.dumps(reply).encode() + b"\n"
