# SPDX-License-Identifier: GPL-3.0-or-later
"""How fast the estimator is on arrays that no proposer serves, and on scenes that make it search."""

import time
from collections.abc import Iterator

import numpy as np
from common import seconds_per_call
from gnuradio import resdoa
from gnuradio.resdoa.arrays.array import Array
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.evaluation.trials import CONDITIONS


def measured(array: Array) -> Array:
    """``array`` after a sweep of 24 takes."""
    angles = np.arange(0, 360, 15.0)
    takes = array.steering(angles) * (
        1 + 0.2 * np.cos(np.radians(2 * angles[:, None] + 70 * np.arange(array.elements)))
    )
    return resdoa.measure_array(array, 1e3 * takes[:, :, None] * takes[:, None].conj() + np.eye(array.elements), angles)


def any_array() -> Iterator[str]:
    circle = resdoa.UCA(5, 0.3)
    cases = [
        ("line of 8", resdoa.ULA(8, 0.5), False),
        ("circle of 5", circle, False),
        ("the same as positions", resdoa.CustomArray(circle.points), False),
        ("the same, measured", measured(circle), False),
        ("the same, with elevation", circle, True),
        ("4 x 4, with elevation", resdoa.parse_array("grid:4x4:0.5wl"), True),
        ("line of 24", resdoa.ULA(24, 0.5), False),
        ("line of 64", resdoa.ULA(64, 0.5), False),
        ("8 x 8, with elevation", resdoa.parse_array("grid:8x8:0.5wl"), True),
    ]
    rows, rng = [], np.random.default_rng(0)
    for name, array, elevation in cases:
        estimator, rates = resdoa.Estimator(array, elevation=elevation), []
        estimator.warm_up()
        for scene in ("ideal", "rough antennas", "room"):
            matrices = CONDITIONS[scene].draw(rng, array, 500_000 // array.elements**2)[0].covariances
            started = time.perf_counter()
            estimator.estimate(matrices)
            rates.append(f"{len(matrices) / (time.perf_counter() - started):,.0f}")
        one = seconds_per_call(lambda e=estimator, m=matrices[0]: e.estimate(m))
        rows.append([name, *rates, f"{one * 1e3:.1f}"])
    yield table("Estimator.estimate, windows/s", ["array", "ideal", "rough", "room", "one room window, ms"], rows)
