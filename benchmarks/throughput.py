# SPDX-License-Identifier: GPL-3.0-or-later
"""How fast each feature runs, through the interface that users call."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import endless, items_per_second, samples, seconds_per_call, source_rate
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.recordings.sigmf_writer import SigmfWriter
from gnuradio.resdoa.streams.tags import StreamTags

ULA8, UCA5 = "ula:8:0.5wl", "uca:5:0.3wl"
COMMAND = [sys.executable, "-m", "gnuradio.resdoa"]


def library() -> Iterator[str]:
    cases = [(f"ula:{n}:0.5wl", "network") for n in (2, 4, 8)] + [(UCA5, "network"), ("uca:8:0.5wl", "network")]
    cases += [(ULA8, method) for method in ("paper-b", "music", "root-music", "esprit", "capon", "bartlett")]
    rows = []
    for array, method in [*cases, ("ula:16:0.5wl", "music"), ("ula:16:0.5wl", "esprit")]:
        estimator = resdoa.Estimator(array, **{"model" if method == "paper-b" else "method": method})
        matrices = resdoa.sample_covariances(samples(array, 250_000))
        many = np.tile(matrices, (200 if method == "network" else 20, 1, 1))
        estimator.estimate(matrices)
        started = time.perf_counter()
        estimator.estimate(many)
        rate = len(many) / (time.perf_counter() - started)
        one = seconds_per_call(lambda e=estimator, m=matrices[0]: e.estimate(m))
        rows.append([array, method, f"{one * 1e3:.2f}", f"{len(many):,}", f"{rate:,.0f}"])
    yield table("Estimator.estimate", ["array", "method", "one window, ms", "batch", "windows/s"], rows)


def flowgraphs() -> Iterator[str]:
    cases: list[tuple[str, dict]] = [(array, {}) for array in ("ula:2:0.5wl", UCA5, ULA8)]
    cases += [("ula:16:0.5wl", {"method": "music"}), *((ULA8, {"snapshots": t}) for t in (16, 10_000, 1_000_000))]
    cases += [(UCA5, {"sample_rate": 2.4e6, "offset": 1e5, "bandwidth": width}) for width in (12.5e3, 200e3)]
    cases += [(UCA5, {"elevation": True}), ("uca:64:4wl", {}), (UCA5, {"position": (48, 2, 0), "tags": True})]
    cases += [(ULA8, {"tags": True}), (ULA8, {"calibration": True}), (ULA8, {"spectrum": True})]
    rows = []
    for array, options in cases:
        settings = {"tags": False, **options}
        with_spectrum, streams = settings.pop("spectrum", False), samples(array, 100_000)
        top, finder = gr.top_block(), resdoa.direction_finder(array, **settings)
        endless(top, streams, finder)
        top.connect(finder, blocks.null_sink(4 * (len(streams) - 1)))
        if with_spectrum:
            top.connect((finder, 1), blocks.null_sink(4 * 360))
        windows = items_per_second(top, lambda block=finder.estimator: block.nitems_written(0))
        step = options.get("snapshots", 500) * int(options.get("sample_rate", 1) / options.get("bandwidth", 1))
        shown = ", ".join(f"{key}={value}" for key, value in options.items() if key not in ("sample_rate", "offset"))
        rows.append([array, shown or "defaults", f"{windows:,.0f}", f"{windows * step / 1e6:.1f}"])
    yield table("direction_finder", ["array", "options", "windows/s", "MS/s a channel"], rows)


def reports() -> Iterator[str]:
    """Each way that reports leave a finder whose streams have a rate, so that it makes dwells too."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        receivers = {
            "dwell, to a tracker": ("dwell", resdoa.tracker),
            "batch, to a tracker": ("batch", resdoa.tracker),
            "doa, to a CSV log": ("doa", lambda: resdoa.log_sink(Path(folder) / "log.csv")),
            "doa, to a JSON log": ("doa", lambda: resdoa.log_sink(Path(folder) / "log.jsonl")),
            "doa, as dictionaries": ("doa", blocks.message_debug),
        }
        for label, (port, make) in receivers.items():
            top, finder, receiver = gr.top_block(), resdoa.direction_finder(UCA5, sample_rate=2.4e6), make()
            endless(top, samples(UCA5, 100_000, 1), finder)
            top.msg_connect(finder, port, receiver, "store" if make is blocks.message_debug else "doa")
            rows.append([label, f"{items_per_second(top, lambda block=finder.estimator: block.nitems_read(0)):,.0f}"])
        steady = np.random.default_rng(1).normal([-40, 0, 40], 0.3, (100_000, 3))
        many = resdoa.Reports.from_fields(angles=steady, sigmas=0.3, snr_db=10, offset=500 * np.arange(len(steady)))
        tracker = resdoa.Tracker()
        rows.append(["Tracker.take, 3 sources", f"{len(many) / seconds_per_call(lambda: tracker.take(many)):,.0f}"])
        for name in ("log.csv", "log.jsonl"):
            started = time.perf_counter()
            count = sum(len(batch) for _, batch in resdoa.read_log(Path(folder) / name))
            rows.append([f"read_log, {name}", f"{count / (time.perf_counter() - started):,.0f}"])
    yield table(f"Reports on {UCA5}", ["path", "windows/s"], rows)


def record(folder: str, array: str, repeats: int) -> Path:
    """A recording of 100,000 samples, ``repeats`` times over."""
    writer = SigmfWriter(Path(folder) / f"take{repeats}", resdoa.parse_array(array), StreamTags(rx_rate=1e6), "", False)
    streams = list(samples(array, 100_000))
    for _ in range(repeats):
        writer.write(streams)
    writer.close()
    return writer.meta_path


def files() -> Iterator[str]:
    rows = [
        [f"simulated_source, {a}", f"{source_rate(resdoa.simulated_source(a, [10, 40])) / 1e6:.1f} MS/s"]
        for a in (UCA5, ULA8)
    ]
    with tempfile.TemporaryDirectory() as folder:
        small, large = record(folder, ULA8, 1), record(folder, ULA8, 100)
        rows.append(
            [f"recording_source, {ULA8}", f"{source_rate(resdoa.recording_source(large, repeat=True)) / 1e6:.1f} MS/s"]
        )
        for path, label, style in (
            (small, "200 windows", "table"),
            (large, "20,000 windows", "jsonl"),
            (large, "20,000 windows", "csv"),
        ):
            started = time.perf_counter()
            subprocess.run([*COMMAND, "estimate", path, "--format", style], check=True, stdout=subprocess.DEVNULL)
            rows.append([f"resdoa estimate, {label}, {style}", f"{time.perf_counter() - started:.1f} s"])
    yield table("Sources and the command line", ["what", "speed"], rows)


def training() -> Iterator[str]:
    rows = []
    for array in (UCA5, ULA8, "ula:16:0.5wl"):
        with tempfile.TemporaryDirectory() as folder:
            words = [*COMMAND, "train", "--array", array, "--minutes", "0.4", "--output", folder]
            with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
                assert process.stderr
                reports = {
                    line.split()[0]: line.split()
                    for line in iter(process.stderr.readline, "calibrating and exporting\n")
                    if "%" in line
                }
                process.kill()
        (early, early_rate), (late, late_rate) = (
            [float(word.replace(",", "").removesuffix("/s")) for word in words[1:4:2]]
            for words in list(reports.values())[-9::8]
        )
        rows.append([array, f"{(late - early) / (late / late_rate - early / early_rate):,.0f}"])
    yield table("Training", ["array", "samples/s"], rows)
