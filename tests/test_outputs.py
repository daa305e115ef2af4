# SPDX-License-Identifier: GPL-3.0-or-later
import csv
import json
import socket
import struct
import time
from urllib.error import HTTPError
from xml.etree import ElementTree

import numpy as np
import pytest
from flowgraphs import commander, feed, inbox, run, running, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.arrays.directions import wrap
from gnuradio.resdoa.outputs import live_bearings
from gnuradio.resdoa.outputs.map_http import MapServer
from gnuradio.resdoa.outputs.station import Station
from gnuradio.resdoa.streams.reports import Report, Reports
from gnuradio.resdoa.streams.tags import WindowRun
from hunts import CIRCLE, NAME, dwells, get
from scenes import UCA5, ULA8, covariances, samples, text


def follow(spec, paths, snr_db, seconds, silent=(0, 0)):
    """Window and track reports for sources at ``paths(t)``, at 100 windows a second."""
    times = np.arange(0, seconds, 0.01)
    x = np.hstack(
        [samples(spec, [] if silent[0] < t < silent[1] else paths(t), snr_db, seed=i) for i, t in enumerate(times)]
    )
    estimates = resdoa.Estimator(text(spec)).estimate(covariances(x))
    windows = list(Reports.from_estimates(estimates, **WindowRun(0, 500, 500).describe(len(estimates))))
    return windows, [tracks for tracks in map(resdoa.Tracker(sample_rate=5e4).update, windows) if tracks]


def errors(reports, paths):
    return [np.abs(wrap(angle - np.array(paths(r.offset / 5e4)))).min() for r in reports for angle in r.angles]


def test_tracks_at_least_halve_the_error_of_slow_weak_sources():
    def paths(t):
        return [-30 + 2 * t, 25 + 5 * np.sin(t / 3)]

    windows, tracks = follow(ULA8, paths, -5, 8)
    assert len(tracks) == 79 and np.mean(errors(tracks, paths)) < 0.5 * np.mean(np.minimum(errors(windows, paths), 1))


@pytest.mark.parametrize(
    ("spec", "paths", "silent"),
    [
        (ULA8, lambda t: [-15 + 8 * t, 15 - 7 * t], (0, 0)),
        (UCA5, lambda t: [150 + 15 * t, 20], (0, 0)),
        (UCA5, lambda t: [-40 + 3 * t, 90], (1, 3)),
    ],
    ids=["crossing", "wrap", "pause"],
)
def test_identities_survive(spec, paths, silent):
    _, tracks = follow(spec, paths, 5, 4, silent)

    def identities(report):
        return [
            report.ids[np.abs(wrap(np.array(report.angles) - true)).argmin()] for true in paths(report.offset / 5e4)
        ]

    assert identities(tracks[2]) == identities(tracks[-1]) and {i for report in tracks for i in report.ids} == {1, 2}
    assert not any(report.angles for report in tracks if silent[0] + 0.2 < report.offset / 5e4 < silent[1])


def test_each_map_format_turns_its_own_way_and_an_idle_channel_draws_nothing(monkeypatch):
    monkeypatch.setattr(live_bearings, "FRESH_SECONDS", 0.5)
    top, source = gr.top_block(), resdoa.simulated_source("uca:5:0.2m", [], 1e5, 433.92e6, throttle=True)
    finder, block = (
        resdoa.direction_finder("uca:5:0.2m"),
        resdoa.map_server("uca:5:0.2m", 0, station=NAME, latitude=48.5, longitude=-3.25),
    )
    feed(top, source, finder)
    top.msg_connect(finder, "doa", block, "doa")
    tell, server = commander(top, block), block.server
    assert (
        ElementTree.fromstring(get(server, "/doa.xml")).findtext("CONF") == "0" and get(server, "/DOA_value.html") == ""
    )
    with running(top):
        tell({"heading": 300.0})
        source.set_sources([(72, 20)])
        fields = wait_for(lambda: get(server, "/DOA_value.html")).split(", ")
        xml, ours = ElementTree.fromstring(get(server, "/doa.xml?x=1")), json.loads(get(server, "/doa.json"))
        source.set_sources([])
        wait_for(lambda: not get(server, "/DOA_value.html"))
    assert len(fields) == 377 and fields[1] == "72" and np.argmax(np.array(fields[17:], float)) == 288
    assert (
        fields[4:6] == ["433920000", "UCA"]
        and fields[7].startswith("'=A1")
        and fields[8:11] == ["48.5", "-3.25", "300.0"]
    )
    assert int(fields[0]) == pytest.approx(1000 * time.time(), abs=60_000)
    assert float(xml.findtext("DOA")) == pytest.approx(288, abs=0.3) and int(xml.findtext("CONF")) > 10
    assert (xml.findtext("STATION_ID"), xml.findtext("FREQUENCY"), xml.findtext("LOCATION/HEADING")) == (
        NAME,
        "433.92",
        "300.0",
    )
    assert ours["bearings"] == pytest.approx([12], abs=0.3) and ours["station"]["name"] == NAME


@pytest.mark.parametrize(("windows", "calibrated", "served"), [(2, None, False), (40, None, True), (40, False, False)])
def test_only_persistent_calibrated_bearings_reach_the_map(windows, calibrated, served):
    server = resdoa.map_server(text(UCA5), 0).server
    for index in range(200):
        seen = [[value] * (50 <= index < 50 + windows) for value in (30.0, 0.5, 10.0)]
        server.take(Reports.of([Report(*seen, index * 500, True, 1.0, calibrated=calibrated)]))
    assert bool(get(server, "/DOA_value.html")) == served
    with pytest.raises(resdoa.ParameterError, match="another port"):
        resdoa.map_server(text(UCA5), server.port)
    server.stop()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(live_bearings, "FRESH_SECONDS", 60)
    server = MapServer("", 0, Station(), resdoa.parse_array(CIRCLE), 1e6)
    yield server
    server.stop()


def dwell(angles, heading=0.0, **fields):
    return dwells(np.zeros(1), heading, np.array([angles or [np.nan]], float), **fields)


def aggregated(server, query=""):
    """The bearing as DF Aggregator works it out, or None if its confidence gate drops it."""
    xml = ElementTree.fromstring(get(server, "/doa.xml" + query))
    bearing = (float(xml.findtext("LOCATION/HEADING")) - float(xml.findtext("DOA"))) % 360
    return bearing if int(xml.findtext("CONF")) >= 10 else None


def test_one_short_burst_is_served(monkeypatch):
    monkeypatch.setattr(live_bearings, "FRESH_SECONDS", 60)
    x = np.hstack([samples(UCA5, [], length=9000), samples(UCA5, [-60], 15, 1000), samples(UCA5, [], length=40_000)])
    top, block = gr.top_block(), resdoa.map_server(text(UCA5), 0, latitude=45, longitude=10, heading=10)
    finder = resdoa.direction_finder(text(UCA5), sample_rate=5e4)
    feed(top, x, finder)
    top.msg_connect(finder, "doa", block, "doa")
    run(top)
    assert block.server.heard(live_bearings.Choice())[0].bearings == pytest.approx([310], abs=1)


def test_a_held_bearing_stays_true_in_a_turn(server):
    server.take(dwell([30], heading=10))
    server.take(dwell([], heading=54))
    fields = get(server, "/DOA_value.html").split(", ")
    assert (fields[1], fields[10]) == ("346", "54.0") and aggregated(server) == 40
    assert json.loads(get(server, "/doa.json"))["bearings"] == [40]


@pytest.mark.parametrize("fields", [{"sigmas": 51}, {"fit": 0.11}, {"stale_fix": True}, {"heading": np.nan}], ids=str)
def test_a_doubtful_bearing_draws_no_line(server, fields):
    server.take(dwell([30], **fields))
    assert aggregated(server) is None and not get(server, "/DOA_value.html")


def test_a_missing_position_is_never_0_0(server):
    server.take(dwell([30], latitude=np.nan, longitude=np.nan, stale_fix=True))
    ours = json.loads(get(server, "/doa.json"))
    assert ours["station"]["latitude"] is None and ours["stale_fix"]
    assert np.isnan(float(ElementTree.fromstring(get(server, "/doa.xml")).findtext("LOCATION/LATITUDE")))


def test_the_user_chooses_what_df_aggregator_gets(server):
    server.take(dwell([30, -100], snr_db=[[20, 10]]))
    server.take(dwell([170], frequency=145e6))
    second = json.loads(get(server, "/doa.json"))["ids"][1]
    queries = ["", f"?track={second}", "?bearing=250&within=15", "?frequency=145e6", "?bearing=100"]
    assert [aggregated(server, query) for query in queries] == [30, 260, 260, 170, None]
    with pytest.raises(HTTPError, match="400"):
        get(server, "/doa.xml?track=strongest")


def test_on_loopback_it_answers_only_to_loopback_names(server):
    for name in (f"localhost:{server.port}", "127.0.0.1", "[::1]:8081"):
        assert get(server, "/doa.json", Host=name)
    for name in ("maps.example", "127.0.0.1.example:8081"):
        with pytest.raises(HTTPError, match="403"):
            get(server, "/map.json", Host=name)


def test_a_client_that_resets_leaves_no_traceback(server, capfd):
    for request in (b"GET /doa", b"GET / HTTP/1.0\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.sendall(request)
    assert get(server, "/") and get(server, "/") and not capfd.readouterr().err


@pytest.mark.parametrize("name", ["two\nlines", "bell\a", " ", "half\udc80"], ids=ascii)
def test_a_name_that_no_format_can_hold_is_refused(name):
    with pytest.raises(resdoa.ParameterError, match="one line"):
        Station(name)


def test_logs_append_every_report_and_keep_the_name_as_text(tmp_path):
    for _ in range(2):
        top, finder, tracker = gr.top_block(), resdoa.direction_finder(text(ULA8)), resdoa.tracker(rate=200)
        feed(top, samples(ULA8, [-30, 20], [20, 10], 25_000), finder)
        top.msg_connect(finder, "doa", tracker, "doa")
        tracks = inbox(top, tracker, "tracks")
        for name in ("log.csv", "log.jsonl"):
            top.msg_connect(finder, "doa", resdoa.log_sink(tmp_path / name, station=NAME), "doa")
        run(top)
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    lines = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert len(lines) == 100 and len(rows) == sum(len(line["angles"]) for line in lines)
    assert [float(row["angle"]) for row in rows[:2]] == lines[0]["angles"] == pytest.approx([-30, 20], abs=0.3)
    assert rows[0]["station"] == "'" + NAME and lines[0]["station"] == NAME
    assert tracks()[-1]["ids"].tolist() == [1, 2]
    with pytest.raises(resdoa.ParameterError, match="another file"):
        resdoa.log_sink(tmp_path / "log.csv")
