# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading and writing recordings, in processor time, so that the disk's own speed does not count."""

import hashlib
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import samples
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.recordings.sigmf_writer import SigmfWriter
from gnuradio.resdoa.streams.reports import Reports
from gnuradio.resdoa.streams.tags import StreamTags

ARRAY, RATE, LENGTH, WINDOWS = "uca:5:0.3wl", 2.4e6, 4_000_000, 50_000


def processor_seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def stored(folder: Path, x: np.ndarray, datatype: str, dtype: str, checksum: bool) -> Path:
    """A folder with a pair for each channel."""
    folder.mkdir()
    for channel, row in enumerate(x):
        content = np.resize(row.view(np.float32) + 128 * (dtype == "u1"), 2 * LENGTH).astype(dtype).tobytes()
        header = {"core:datatype": datatype, "core:sample_rate": RATE}
        header |= {"core:sha512": hashlib.sha512(content).hexdigest()} if checksum else {}
        (folder / f"ch{channel}.sigmf-data").write_bytes(content)
        (folder / f"ch{channel}.sigmf-meta").write_text(json.dumps({"global": header}))
    return folder


def read(path: Path) -> None:
    for _ in resdoa.open_recording(path).chunks():
        pass


def record(path: Path, x: np.ndarray) -> None:
    top, sink = gr.top_block(), resdoa.sigmf_sink(path, ARRAY, RATE, seconds=LENGTH / RATE)
    for channel, row in enumerate(x):
        top.connect(blocks.vector_source_c(row, True), (sink, channel))
    top.run()


def new_writer(path: Path) -> SigmfWriter:
    return SigmfWriter(path, resdoa.parse_array(ARRAY), StreamTags(rx_rate=RATE), "", True)


def retune(path: Path, x: np.ndarray, times: int) -> None:
    writer = new_writer(path)
    for step in range(times):
        writer.tag(StreamTags(rx_freq=1e8 + 1e3 * step))
        writer.write(x[:, :10])
    writer.close()


def annotate(path: Path, windows: int) -> None:
    """Two sources, of which one moves, in batches of 200 windows."""
    steps = np.arange(windows)
    angles = np.column_stack([0 * steps, 40 + 0.002 * steps]) + np.random.default_rng(1).normal(0, 0.2, (windows, 2))
    reports = Reports.from_fields(angles=angles, sigmas=0.2, snr_db=10, offset=500 * steps, duration=500 / RATE)
    writer = new_writer(path)
    for first in range(0, windows, 200):
        writer.annotate(reports[first : first + 200])


def recordings() -> Iterator[str]:
    x, rows = samples(ARRAY, 100_000), []
    with tempfile.TemporaryDirectory() as name:
        take = Path(name) / "take"
        streams = [("sigmf_sink", partial(record, take, x)), ("reading that", partial(read, take))]
        for kind in ("cf32", "<f4", False), ("ci16", "<i2", False), ("cu8", "u1", False), ("cu8", "u1", True):
            label = f"reading a pair a channel, {kind[0]}" + ", with checksums" * kind[2]
            streams.append((label, partial(read, stored(Path(name) / label, x, *kind))))
        rows += [[label, f"{LENGTH / processor_seconds(call) / 1e6:.0f} MS/s"] for label, call in streams]
        for times in 1000, 10_000:
            rows.append([f"writing {times:,} retunes", f"{processor_seconds(partial(retune, take, x, times)):.2f} s"])
            rows.append(["reading them", f"{processor_seconds(partial(read, take)):.2f} s"])
        annotate(take, 1)  # loads the tracker's kernel
        rows.append(["annotating", f"{WINDOWS / processor_seconds(partial(annotate, take, WINDOWS)):,.0f} windows/s"])
    yield table(f"Recordings of {ARRAY}", ["what", "speed"], rows)
