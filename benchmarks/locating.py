# SPDX-License-Identifier: GPL-3.0-or-later
"""How fast and how well bearings become places."""

import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gnuradio import resdoa
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.locating.geodesy import course
from gnuradio.resdoa.locating.hunt import Hunt
from gnuradio.resdoa.outputs.log_writer import ReportLog
from gnuradio.resdoa.outputs.map_state import map_state
from gnuradio.resdoa.simulation import drives
from gnuradio.resdoa.streams.reports import Reports
from throughput import COMMAND, UCA5

TRANSMITTER, DAY = 1500 + 900j, 86_400
# The array, route, terrain, the transmitter's distances from the route's middle, and its share of the time.
SCENES = [
    (UCA5, "streets", "open", (400, 2000), 1.0),
    (UCA5, "winding", "suburb", (400, 2000), 1.0),
    (UCA5, "streets", "city", (400, 2000), 1.0),
    (UCA5, "straight", "suburb", (500, 3000), 1.0),
    (UCA5, "streets", "suburb", (3000, 7000), 1.0),
    (UCA5, "streets", "suburb", (400, 2000), 0.12),
    ("ula:4:0.45wl", "streets", "suburb", (400, 2000), 1.0),
]
HUNTS, HUNT_SECONDS = 40, 420


def _drive(count: int, seconds: int) -> tuple[resdoa.Estimates, dict[str, np.ndarray]]:
    """``count`` windows, spread over a drive, with 4 degrees of error and a fifth of them reflections."""
    rng, times = np.random.default_rng(0), np.linspace(0, seconds, count, endpoint=False)
    points, headings = drives.drive(rng, "streets", seconds)
    points, headings = np.interp(times, np.arange(seconds), points), headings[times.astype(int)]
    angles = np.angle(TRANSMITTER - points, deg=True) - headings + rng.normal(0, 4, count)
    angles = (np.where(rng.random(count) < 0.2, rng.uniform(0, 360, count), angles)[:, None] + 180) % 360 - 180
    ones = np.ones(count, np.float32)
    estimates = resdoa.Estimates(angles, 3 * ones[:, None], 15 * ones[:, None], ones > 0, ones, np.ndarray)
    latitudes, longitudes = drives.degrees_of(points)
    return estimates, {"times": times, "latitudes": latitudes, "longitudes": longitudes, "headings": headings % 360}


def _reports(estimates: resdoa.Estimates, places: dict[str, np.ndarray]) -> Reports:
    fields = {name: places[f"{name}s"] for name in ("latitude", "longitude", "heading")}
    times = np.c_[divmod(places["times"], 1)]
    return Reports.from_estimates(estimates, offset=np.arange(len(times)), rx_time=times, dwell=True, **fields)


def _miss(fix: resdoa.Fix, latitude: float, longitude: float) -> float:
    return float(course(fix.latitude, fix.longitude, latitude, longitude)[1])


def places() -> Iterator[str]:
    rows, truth = [], drives.degrees_of(np.array(TRANSMITTER))
    for count, seconds in ((500, 500), (20_000, 3600), (1_000_000, 3600)):
        estimates, where = _drive(count, seconds)
        started = time.perf_counter()
        fix = resdoa.locate(UCA5, estimates, **where)[0]
        library = time.perf_counter() - started
        with tempfile.TemporaryDirectory() as folder:
            ReportLog(log := Path(folder) / "log.csv").add(_reports(estimates, where))
            started = time.perf_counter()
            subprocess.run([*COMMAND, "locate", log], check=True, stdout=subprocess.DEVNULL)
            command = time.perf_counter() - started
        rows.append([f"{count:,}", f"{library:.2f}", f"{command:.1f}", f"{_miss(fix, *truth):.0f}"])
    yield table("Locating", ["bearings", "resdoa.locate, s", "resdoa locate LOG.csv, s", "miss, m"], rows)


def day() -> Iterator[str]:
    """Two dwells a second, taken a minute at a time."""
    reports, hunt, rows = _reports(*_drive(2 * DAY, DAY)), Hunt(), []
    tracemalloc.start()
    for minute in range(1, DAY // 60 + 1):
        hunt.take(reports[120 * (minute - 1) : 120 * minute])
        if minute in (60, 360, 720, 1440):
            hunt.fixes()
            rows.append([f"{minute // 60}", f"{tracemalloc.get_traced_memory()[0] / 1e6:.0f}"])
    tracemalloc.stop()
    yield table("A day's hunt", ["hours", "memory held, MB"], rows)
    map_state(hunt)
    hunt.take(reports[-1:])
    started = time.perf_counter()
    map_state(hunt)
    yield f"An update of the map then takes {time.perf_counter() - started:.2f} s."


def misses() -> Iterator[str]:
    rows = []
    for seed, (text, route, terrain, distances, duty) in enumerate(SCENES):
        rng, array, results = np.random.default_rng([77, seed]), resdoa.parse_array(text), []
        estimator = resdoa.Estimator(array)
        for _ in range(HUNTS):
            transmitter = rng.uniform(*distances, 1) * np.exp(2j * np.pi * rng.random())
            on = np.repeat(rng.permutation(HUNT_SECONDS // 6) < duty * HUNT_SECONDS / 6, 6)[None]
            points, headings = drives.drive(rng, route, HUNT_SECONDS)
            hunt = drives.simulate_hunt(rng, array, points, headings, transmitter, on, terrain, rng.normal(0, 4))
            estimates = estimator.estimate(hunt.covariances, snapshots=drives.SNAPSHOTS)
            where = {name: getattr(hunt, name) for name in ("times", "latitudes", "longitudes", "headings")}
            fix = resdoa.locate(array, estimates, **where)[0]
            results.append((_miss(fix, *hunt.transmitters[0]), fix.radius_m))
        missed, radii = np.transpose(results)
        scene = [text, f"{route}, {terrain}", "{} to {}".format(*distances), f"{duty:.0%}"]
        rows.append([*scene, f"{np.median(missed):.0f}", f"{np.median(radii):.0f}", f"{np.mean(missed <= radii):.0%}"])
    columns = ["array", "drive", "distance, m", "on the air", "median miss, m", "median radius, m", "inside"]
    yield table("Simulated hunts", columns, rows)
