# SPDX-License-Identifier: GPL-3.0-or-later
"""Latency, load, start-up and memory."""

import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from common import endless, samples
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.evaluation.tables import table
from throughput import COMMAND, UCA5, ULA8, record

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from heimdall_server import v1_frame, v2_frame

PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""
KRAKEN_RATE = 2.4e6
FRAME_LENGTHS = {1: 1 << 20, 2: 1 << 14}


class Paced(gr.sync_block):
    """Hands over 100 samples every 4 ms, which is 25 kS/s, and notes when."""

    def __init__(self, streams: np.ndarray) -> None:
        super().__init__("paced", None, [np.complex64] * len(streams))
        self.streams, self.sent = streams, []

    def work(self, inputs: list, outputs: list) -> int:
        start = 100 * len(self.sent)
        if start == self.streams.shape[1]:
            return -1
        time.sleep(0.004)
        for output, stream in zip(outputs, self.streams, strict=True):
            output[:100] = stream[start : start + 100]
        self.sent.append(time.perf_counter())
        return 100


def latency() -> Iterator[str]:
    top, source, finder, answered = gr.top_block(), Paced(samples(ULA8, 100_000)), resdoa.direction_finder(ULA8), []
    finder.estimator.listeners.append(lambda reports: answered.extend(time.perf_counter() for _ in reports))
    for channel in range(8):
        top.connect((source, channel), (finder, channel))
    top.run()
    delays = 1e3 * (np.array(answered) - source.sent[4::5])
    row = [f"{value:.1f}" for value in np.percentile(delays, [50, 99, 100])]
    yield table(
        "From a window's last sample to its report at 25 kS/s, ms", ["median", "99th percentile", "worst"], [row]
    )


def serve(listener: socket.socket, protocol: int, sources: int) -> None:
    """Heimdall's default frames at their real rate, to one client."""
    length, client = FRAME_LENGTHS[protocol], listener.accept()[0]
    frame = bytearray((v1_frame if protocol == 1 else v2_frame)(0.05 * samples(UCA5, length, sources), 433e6, 0))
    started = time.monotonic()
    for index in range(10**6):
        if protocol == 1:
            client.recv(64)
            frame[84:88] = index.to_bytes(4, "little")
        time.sleep(max(started + index * length / KRAKEN_RATE - time.monotonic(), 0))
        with suppress(ConnectionError):
            client.sendall(frame)


def kraken() -> Iterator[str]:
    rows = []
    for protocol, sources in ((1, 1), (1, 2), (2, 1), (2, 2)):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener, protocol, sources))
            server.start()
            source = resdoa.kraken_source(protocol=protocol, port=listener.getsockname()[1])
        top, finder = gr.top_block(), resdoa.direction_finder(UCA5)
        for channel in range(5):
            top.connect((source, channel), (finder, channel))
        top.connect(finder, blocks.null_sink(16))
        top.msg_connect(finder, "doa", blocks.message_debug(), "store")
        top.start()
        while source.status.state != "streaming":
            time.sleep(0.05)
        time.sleep(0.7)
        cpu, wall = time.process_time(), time.perf_counter()
        time.sleep(8 * FRAME_LENGTHS[1] / KRAKEN_RATE)
        load = (time.process_time() - cpu) / (time.perf_counter() - wall)
        rows.append([protocol, sources, f"{load:.0%}", source.status.lost])
        top.stop()
        top.wait()
        server.kill()
    yield table(
        "A KrakenSDR at 2.4 MS/s, tags and messages on", ["protocol", "sources", "of one core", "frames lost"], rows
    )


def resident_megabytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def memory() -> Iterator[str]:
    array = "ula:4:0.5wl"
    top, finder, rows = gr.top_block(), resdoa.direction_finder(array, snapshots=16), []
    endless(top, samples(array, 100_000), finder)
    top.connect(finder, blocks.null_sink(12))
    top.start()
    for windows in (10**5, 10**6, 10**7):
        while finder.estimator.nitems_read(0) < windows:
            time.sleep(0.05)
        rows.append([f"a flowgraph with tags, after {windows:,} windows", resident_megabytes()])
    top.stop()
    top.wait()
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (30, 300):
            words = [sys.executable, "-c", PEAK_OF_CHILD, *COMMAND, "estimate", record(folder, ULA8, repeats)]
            rows.append(
                [f"resdoa estimate on {repeats * 6.4:,.0f} MB, at its peak", int(subprocess.check_output(words))]
            )
    yield table("Resident memory", ["what", "MB"], rows)


def compilation() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        words, started = [*COMMAND, "estimate", record(folder, ULA8, 1)], time.perf_counter()
        subprocess.run(words, check=True, capture_output=True, env={**os.environ, "NUMBA_CACHE_DIR": folder})
        yield table(
            "The first run",
            ["what", "seconds"],
            [["resdoa estimate, compiling", f"{time.perf_counter() - started:.0f}"]],
        )
