# SPDX-License-Identifier: GPL-3.0-or-later
"""The demonstration's hunt: a car closes in on a transmitter through a simulated suburb."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from . import serving
from .running import interruptible

if TYPE_CHECKING:
    import numpy as np

    from ..streams.reports import Reports

ARRAY, FREQUENCY = "uca:5:0.3wl", 433.92e6
MOUNTING_ERROR, SPEED = 6.0, 11.0  # degrees; metres a second
LEGS = ((100, 70), (10, 55), (100, 45), (10, 60), (280, 35), (10, 45), (100, 50), (190, 12))  # heading and seconds
TRANSMITTER = 1330 + 1560j  # metres north + 1j * metres east of the start
SECONDS_SHOWN = (5, 30, 60, 120, 180, 240, 300, 372)
SPEED_UP = 8


def in_terminal() -> None:
    from ..locating.geodesy import course
    from ..locating.hunt import Hunt
    from ..outputs.fix_formats import describe, length

    reports, transmitter = simulated_reports()
    print(
        f"\nA hunt through a simulated suburb, with a {ARRAY} that sits {MOUNTING_ERROR:g} degrees askew on the roof."
    )
    hunt = Hunt()
    for start, end in zip((0, *SECONDS_SHOWN), SECONDS_SHOWN, strict=False):
        hunt.take(reports[start:end])
        fix = hunt.fixes()[0]
        miss = float(course(fix.latitude, fix.longitude, *transmitter)[1])
        found = f"{length(fix.distance_m):>7} away, within {length(fix.radius_m):>7}; truly {length(miss):>7} off"
        print(f"  after {end:3d} s  bearing {fix.bearing:3.0f}  {found if fix.has_range else 'no range yet'}")
    print(describe(fix))
    print("To watch this hunt on the live map: resdoa demo --serve")


def on_the_map(address: str) -> None:
    """Play the hunt fast, and go on serving its end until Ctrl-C."""
    from ..arrays.text import parse_array
    from ..outputs.map_http import MapServer
    from ..outputs.station import Station

    reports, _ = simulated_reports()
    with ExitStack() as stack:
        interrupted = stack.enter_context(interruptible())
        server = MapServer(*serving.address(address), Station("Car"), parse_array(ARRAY), 1.0)
        serving.announce(server, stack)
        for second in range(len(reports)):
            server.take(reports[second : second + 1])
            if interrupted.wait(1 / SPEED_UP):
                return
        interrupted.wait()


def simulated_reports() -> tuple["Reports", "np.ndarray"]:
    """A dwell for each second of the drive, and the transmitter's latitude and longitude."""
    import numpy as np

    from ..arrays.text import parse_array
    from ..estimation.estimator import Estimator
    from ..simulation.drives import SNAPSHOTS, simulate_hunt
    from ..streams.reports import Reports

    array, headings = parse_array(ARRAY), np.repeat(*np.transpose(LEGS)).astype(float)
    points = np.cumsum(SPEED * np.exp(1j * np.radians(headings)))
    rng, transmitters = np.random.default_rng(0), np.array([TRANSMITTER])
    drive = simulate_hunt(rng, array, points, headings, transmitters, mounting_error=MOUNTING_ERROR)
    reports = Reports.from_estimates(
        Estimator(array).estimate(drive.covariances, snapshots=SNAPSHOTS),
        rx_time=np.c_[divmod(drive.times, 1)],
        rx_freq=FREQUENCY,
        latitude=drive.latitudes,
        longitude=drive.longitudes,
        heading=drive.headings,
        dwell=True,
    )
    return reports, drive.transmitters[0]
