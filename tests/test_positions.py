# SPDX-License-Identifier: GPL-3.0-or-later
"""Positions from fixed values, files, NMEA receivers and the real gpsd."""

import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from functools import reduce

import numpy as np
import pytest
from flowgraphs import listen, running, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.locating import gps
from gnuradio.resdoa.locating.known_transmitter import angles_towards
from gnuradio.resdoa.locating.positions import Route, open_positions
from hunts import CIRCLE, degrees, route

START = 1.8e9
GPSD = shutil.which("gpsd", path=f"{os.environ['PATH']}:/usr/sbin")


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n".encode()


def rmc(seconds, knots=20.0, course=90.0, minutes=0.0, status="A"):
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    clock, place = f"{moment:%H%M%S.%f}"[:9], f"3330.0000,S,070{30 + minutes:07.4f},W"
    return sentence(f"GPRMC,{clock},{status},{place},{knots},{course},{moment:%d%m%y},,,A")


@contextmanager
def receiver(port=0):
    """An NMEA server that says ``state`` ten times a second."""
    state, done = {}, threading.Event()

    def talk():
        with suppress(OSError), server.accept()[0] as client:
            while not done.wait(0.1):
                client.sendall(rmc(time.time(), **state))

    with socket.create_server(("127.0.0.1", port)) as server:
        threading.Thread(target=talk, daemon=True).start()
        yield server.getsockname()[1], state
        done.set()


def fresh(source, when=time.time):
    positions = source.at(when())
    return None if positions.stale[0] else [float(values[0]) for values in positions[:3]]


def test_interpolation_across_north_and_the_date_line():
    positions = Route([0, 10], [10, 12], [179.5, -179.5], [350, 20]).at([2.5, 7.5])
    np.testing.assert_allclose(positions[:3], [[10.5, 11.5], [179.75, -179.75], [357.5, 12.5]])


def test_gaps_are_stale_and_never_0_0():
    track = Route([0, 1, 2, 100, 101, 900], [45, 45.001, 0, 45.02, 45.021, 45.021], [10, 10, 0, 10, 10, 10])
    positions = track.at([-9, 0.5, 2, 50, 500, 910])
    assert positions.stale.tolist() == [True, False, False, True, False, True] and (positions.latitude >= 45).all()
    assert np.isnan(Route([1], [0], [0]).at(1).latitude[0])


def test_a_standing_car_keeps_its_heading():
    wander = np.cumsum(np.random.default_rng(0).normal(0, 0.4, (60, 2)) @ [1, 1j])
    points = np.r_[12j * np.arange(20), 228j + wander]
    headings = Route(np.arange(80), *degrees(points)).at(np.arange(80)).heading
    np.testing.assert_allclose(headings, 90, atol=6)


@pytest.mark.parametrize("spec", ["-33.5, -70.5, 300", (-33.5, -70.5, 300), "33°30'S,70°30'W,300", "-33,5;-70,5;-60"])
def test_fixed_values(spec):
    assert fresh(open_positions(spec)) == [-33.5, -70.5, 300]


GPX = """<?xml version="1.0"?><gpx version="1.1" creator="a" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>
<trkpt lat="-33.5" lon="-70.5"><time>2027-01-15T08:00:00Z</time></trkpt>
<trkpt lat="-33.5" lon="-70.501"><time>2027-01-15T09:00:04+01:00</time></trkpt></trkseg></trk></gpx>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.GPX", GPX.encode()),
        ("a.csv", b"time;lat;lon\n2027-01-15T08:00:00Z;-33,5;-70,5\n1800000004000;-33,5;-70,501\n"),
        (
            "a.nmea",
            rmc(START, 45, 270) + b"$GPRMC,08\xff\n" + rmc(START + 1, status="V") + rmc(START + 4, 45, 270, 0.06),
        ),
    ],
    ids=["gpx", "csv", "nmea"],
)
def test_track_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert fresh(open_positions(str(tmp_path / name)), lambda: START + 2)[1:] == [
        pytest.approx(-70.5005, abs=1e-6),
        pytest.approx(270, abs=0.01),
    ]


def test_mistakes_name_their_remedy(tmp_path):
    (tmp_path / "local.csv").write_text("time,lat,lon\n2027-01-15 08:00:00,45,10\n")
    (tmp_path / "cut.gpx").write_text(GPX[:150])
    for spec, words in [
        ("absent.gpx", "no file"),
        ("95,10", "latitude must be"),
        ("45,10,1,2", "like 48.5"),
        (tmp_path / "local.csv", "line 2.*its zone"),
        (tmp_path / "cut.gpx", "not GPX"),
        (f"nmea:{tmp_path}/tty", "cannot open the GPS"),
    ]:
        with pytest.raises(resdoa.ResdoaError, match=words):
            open_positions(spec).start()


def test_a_serial_receiver_with_a_compass_and_a_radio_clock_that_starts_at_zero():
    near, far = os.openpty()
    source = open_positions(f"nmea:{os.ttyname(far)}:4800")
    source.start()
    assert source.at(0).stale[0] and np.isnan(source.at(0).latitude[0])

    def position():
        os.write(near, sentence("HEHDT,123.5,T") + rmc(time.time() - 86400, knots=0))
        return fresh(source, time.monotonic)

    assert wait_for(position) == [-33.5, -70.5, 123.5]
    source.stop()
    os.close(near)
    os.close(far)


def test_a_lost_receiver_goes_stale_and_comes_back(monkeypatch):
    monkeypatch.setattr(gps, "EDGE_SECONDS", 0.5)
    monkeypatch.setattr(gps, "RETRY_SECONDS", 0.1)
    with receiver() as (port, _):
        source = open_positions(f"nmea://127.0.0.1:{port}")
        source.start()
        wait_for(lambda: fresh(source))
    wait_for(lambda: not fresh(source))
    assert source.at(time.time()).latitude[0] == pytest.approx(-33.5)
    with receiver(port):
        wait_for(lambda: fresh(source))
    source.stop()


@pytest.mark.skipif(not GPSD, reason="gpsd is not installed")
def test_the_real_gpsd_places_a_finder_s_reports():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    top, source = gr.top_block(), resdoa.simulated_source(CIRCLE, [(20, 15)], 1e4, throttle=True)
    finder = resdoa.direction_finder(CIRCLE, position=f"gpsd://127.0.0.1:{port}")
    for channel in range(5):
        top.connect((source, channel), (finder, channel))
    top.connect((finder, 0), blocks.null_sink(16))
    top.connect((finder, 1), blocks.null_sink(1440))
    reports = listen(finder)
    with (
        receiver() as (feed, state),
        subprocess.Popen([GPSD, "-N", "-n", "-b", "-S", str(port), f"tcp://127.0.0.1:{feed}"]) as daemon,
    ):
        try:
            wait_for(listening)
            with running(top):
                wait_for(lambda: reports and reports[-1].heading == 90 and not reports[-1].stale_fix)
                assert (reports[-1].latitude, reports[-1].longitude) == pytest.approx((-33.5, -70.5), abs=3e-4)
                state.update(knots=0.2, course=211.0, minutes=0.6)
                wait_for(lambda: reports[-1].longitude == pytest.approx(-70.51))
                assert reports[-1].heading == 90
                state.update(status="V")
                wait_for(lambda: reports[-1].stale_fix)
        finally:
            daemon.kill()


def test_a_drive_as_a_sweep_leaves_out_turns_stops_and_the_near_field():
    points, headings = route([0, 90], 30)
    order = np.r_[np.arange(45), np.full(10, 44), np.arange(45, 60)]
    times, transmitter = np.arange(70), 0 + 50j
    positions = Route(times, *degrees(points[order]), headings[order]).at(times)
    angles, usable = angles_towards(*degrees(transmitter), positions, times)
    assert np.flatnonzero(~usable).tolist() == [*range(7), 29, 30, *range(45, 55)]
    expected = np.angle((transmitter - points[order]) * np.exp(-1j * np.radians(headings[order])), deg=True)
    np.testing.assert_allclose(angles[usable], expected[usable], atol=0.05)
