# SPDX-License-Identifier: GPL-3.0-or-later
"""Signals, flowgraphs and timers for the benchmarks."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import blocks, gr, resdoa

SECONDS = 0.5


def samples(array: str, length: int, most: int = 3) -> np.ndarray:
    """[L, length]: up to ``most`` 10 dB sources that jump every 500 samples, with 1.5 degrees of phase error."""
    geometry, rng = resdoa.parse_array(array), np.random.default_rng(1)
    count, pieces = min(geometry.elements // 2, most), []
    errors = np.exp(1j * np.radians(1.5) * rng.standard_normal((geometry.elements, 1)))
    for _ in range(-(-length // 500)):
        waves, noise = (rng.standard_normal((rows, 1000)).view(complex) for rows in (count, geometry.elements))
        pieces.append(errors * geometry.steering(rng.uniform(-65, 65, count)).T @ waves * 10**0.5 + noise)
    return np.hstack(pieces)[:, :length].astype(np.complex64)


def seconds_per_call(call: Callable[[], object]) -> float:
    """After one call to warm up, the mean over at least half a second."""
    call()
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        call()
        calls += 1
    return elapsed / calls


def endless(top: Any, streams: np.ndarray, block: Any) -> None:
    """Feed ``block`` the rows of ``streams`` again and again."""
    for channel, row in enumerate(streams):
        top.connect(blocks.vector_source_c(row, True), (block, channel))


def items_per_second(top: Any, counted: Callable[[], int]) -> float:
    """Run ``top``, and time ``counted`` from one of its steps to another at least half a second later."""

    def next_step() -> tuple[int, float]:
        before = counted()
        while counted() == before:
            time.sleep(0.002)
        return counted(), time.perf_counter()

    top.start()
    time.sleep(0.1)
    first, started = next_step()
    time.sleep(SECONDS)
    last, ended = next_step()
    top.stop()
    top.wait()
    return (last - first) / (ended - started)


def source_rate(source: Any) -> float:
    """Samples per second from a source block into null sinks."""
    top = gr.top_block()
    for channel in range(source.channels):
        top.connect((source, channel), blocks.null_sink(gr.sizeof_gr_complex))
    return items_per_second(top, lambda: source.nitems_written(0))
