# SPDX-License-Identifier: GPL-3.0-or-later
"""A loopback server that speaks both of Heimdall's protocols, written from their description."""

import json
import socket
import struct
import threading
import time
from contextlib import suppress

import numpy as np
from scenes import samples

RADIUS = 0.2
NOISE_SOURCE_ANGLE = -120  # every frame that must not pass shows this bearing
V1_WITHHELD = [
    {"kind": 3, "noise": 1}, {"kind": 1, "length": 0}, {"delay_sync": 0}, {"iq_sync": 0}, {"state": 4}, {"noise": 1},
]  # fmt: skip
V2_WITHHELD = [{"state": 0}, {"state": 5}, {"state": 0x204}, {"noise": 1}, {"retuning": 1}, {"spread": 1e6}]


def v1_frame(x, frequency, index, kind=0, noise=0, delay_sync=1, iq_sync=1, state=6, overdrive=0, length=None):
    header, length = bytearray(1024), x.shape[1] if length is None else length
    for offset, value in {
        0: 0x2BF7B95A, 4: kind, 28: len(x), 64: length, 84: index, 96: 3, 100: 32, 104: overdrive, 236: delay_sync,
        240: iq_sync, 244: state, 248: noise, 1020: 7,
    }.items():  # fmt: skip
        struct.pack_into("<I", header, offset, value)
    struct.pack_into("<QQQ", header, 40, int(frequency), 2_400_000, 2_400_000)
    struct.pack_into("<Q", header, 72, int(time.time() * 1000))
    return bytes(header) + x[:, :length].astype("<c8").tobytes()


def v2_frame(x, frequency, index=None, state=4, noise=0, retuning=0, spread=0, overdrive=0):
    header = b"MCHQ" + struct.pack(">7I", len(x), x.shape[1], state, noise, 0, 0, retuning)
    tuners = b"".join(struct.pack("<ff", frequency + k * spread, 30) for k in range(len(x)))
    payload = np.clip(np.rint(127 * x.astype(np.complex64).view(np.float32) + 128), 0, 254).astype(np.uint8)
    payload[0, 0] = 255 if overdrive else payload[0, 0]
    return header + tuners + payload.tobytes()


class Heimdall:
    """Serves a source at ``angle`` on a 5-element circle, after a calibration that follows each start and retune.

    ``faults`` is a list of what to do before the next frames: "cut", "skip", "stall", "overdrive" or bytes to send.
    """

    def __init__(self, protocol, angle=72, frequency=433e6, length=4200, spec=None, pause=0.004):
        self.protocol, self.angle, self.frequency, self.length, self.spec = protocol, angle, frequency, length, spec
        self.commands, self.faults, self.connections, self.goodbyes = [], [], 0, 0
        self._pause, self._closed, self._calibration, self._index = pause, threading.Event(), [], 0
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

    def _frame(self, angle, **flags):
        self._index += 1
        spec = self.spec or ("uca", 5, RADIUS * self.frequency / 299_792_458)
        x = 0.05 * samples(spec, [angle], 10, self.length, self._index)
        return (v1_frame if self.protocol == 1 else v2_frame)(x, self.frequency, self._index, **flags)

    def _recalibrate(self):
        self._calibration = list(V1_WITHHELD if self.protocol == 1 else V2_WITHHELD)

    def _serve_data(self, client):
        self.connections += 1
        self._recalibrate()
        self._calibration[:0] = [{}, {}] * (self.protocol == 1)  # two old frames, which look sound
        expected = b"streaming"
        while not self._closed.wait(self._pause):
            if self.protocol == 1 and (request := client.recv(1024)) != expected:
                self.goodbyes += request == b"q"
                return
            expected = b"IQDownload"
            if self._calibration:
                client.sendall(self._frame(NOISE_SOURCE_ANGLE, **self._calibration.pop(0)))
                continue
            fault = self.faults.pop(0) if self.faults else None
            self._index += 3 * (fault == "skip")
            frame = fault if isinstance(fault, bytes) else self._frame(self.angle, overdrive=int(fault == "overdrive"))
            if fault == "stall":
                self._closed.wait(1.0)
            client.sendall(frame[: len(frame) // 2] if fault == "cut" else frame)
            if fault == "cut":
                return

    def _serve_control(self, client):
        reader = client.makefile("rb")
        if self.protocol == 2:
            client.sendall(b'{"settings":{"center_freq":433000000,"gain":30,"sample_rate":2400000}}\n')
        while request := (reader.read(128) if self.protocol == 1 else reader.readline()):
            if self.protocol == 2:
                assert b" " not in request
                name, value = json.loads(request).values()
            else:
                name = request[:4].decode()
                value = {
                    "FREQ": struct.unpack_from("<Q", request, 4)[0],
                    "GAIN": struct.unpack_from("<5I", request, 4),
                }.get(name)
            self.commands.append((name, value))
            if name in ("FREQ", "set_frequency") and value != self.frequency:
                self._recalibrate()
                self.frequency = value
            if name == "EXIT":
                return
            client.sendall(b"FNSD".ljust(128, b"\0") if self.protocol == 1 else b'{"status":"success"}\n')
