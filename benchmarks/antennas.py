# SPDX-License-Identifier: GPL-3.0-or-later
"""How well a sweep follows simulated antennas, and what sweeps and calibrations cost."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import endless, items_per_second, samples, seconds_per_call
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.arrays.pattern import Pattern

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from installations import Installation, bearing_errors, rms

INSTALLATIONS = 10
ROUGH = {"stray_db": -12, "turntable": 2, "length": 300}
PATCH = {"reradiation": 0.06}
# The antennas, their array, how they are built, and the number of takes.
SWEEPS = [
    ("Five dipoles", "uca:5:0.3wl", {}, 6),
    ("Five dipoles", "uca:5:0.3wl", {}, 36),
    ("The same among three posts", "uca:5:0.3wl", {"posts": 3}, 12),
    ("The same among three posts", "uca:5:0.3wl", {"posts": 3}, 18),
    ("The same among three posts", "uca:5:0.3wl", {"posts": 3}, 36),
    ("The same on a drive", "uca:5:0.3wl", {"posts": 3}, 500),
    ("Four patches in a line", "ula:4:0.5wl", {"facing": 0, **PATCH}, 15),
    ("Eight patches facing outward", "uca:8:0.6wl", {"facing": 45 * np.arange(8), **PATCH}, 36),
]


def sweep_accuracy() -> Iterator[str]:
    yield "| Antennas | Takes | Calibrated at one angle | Swept |\n|---|---|---|---|"
    for name, shape, build, count in SWEEPS:
        array, before, after = resdoa.parse_array(shape), [], []
        angles = np.arange(count) * 360 / count if array.surrounds else np.linspace(-70, 70, count)
        unseen = np.arange(-178.5, 180, 3.7) if array.surrounds else np.arange(-59.5, 60, 1.7)
        for seed in range(INSTALLATIONS):
            antennas, true = Installation(array.points, seed, **build), angles.copy()
            if count > 100:
                true[::7] = np.random.default_rng(seed).uniform(0, 360, len(true[::7]))
            takes = antennas.takes(true, seed, **(ROUGH if count > 100 else {}))
            one_angle = array.with_pattern(Pattern((antennas(0) / array.steering(0.0)).T))
            before.append(bearing_errors(one_angle, antennas, unseen))
            after.append(bearing_errors(resdoa.measure_array(array, takes, angles), antennas, unseen))
        yield f"| {name} | {count} | {rms(before):.1f} | {rms(after):.2f} |"


def calibration() -> Iterator[str]:
    yield "| Calibration | Cost |\n|---|---|"
    for shape, count in [("uca:5:0.3wl", 36), ("uca:5:0.3wl", 720), ("grid:4x4:0.5wl", 72), ("grid:8x8:0.5wl", 72)]:
        array, angles = resdoa.parse_array(shape), np.arange(count) * 360 / count
        takes = Installation(array.points, reradiation=0.03).takes(angles, length=200)
        seconds = seconds_per_call(partial(resdoa.measure_array, array, takes, angles))
        yield f"| `measure_array`, {shape}, {count} takes | {seconds:.2f} s |"
    with tempfile.TemporaryDirectory() as folder:
        path, top = Path(folder) / "delays.yaml", gr.top_block()
        entry = {"gain_db": [0] * 8, "phase_deg": [0] * 8, "delay_ns": [0, 5] * 4}
        path.write_text(json.dumps({"version": 1, "entries": [entry]}))
        finder = resdoa.direction_finder("ula:8:0.5wl", tags=False, sample_rate=2.4e6, calibration=path)
        endless(top, np.tile(samples("ula:8:0.5wl", 500), 100), finder)  # steady, since the filter shifts the windows
        top.connect(finder, blocks.null_sink(4 * 7))
        rate = items_per_second(top, partial(finder.estimator.nitems_read, 0))
        yield f"| A finder on a line of 8 that takes delays out | {rate:,.0f} windows/s |"


if __name__ == "__main__":
    print(*sweep_accuracy(), sep="\n")
