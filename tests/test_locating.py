# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings to places, through the library, the block and the command."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from flowgraphs import feed, inbox, run
from gnuradio import gr, resdoa
from gnuradio.resdoa.cli import demo_hunt
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.locating import tally
from gnuradio.resdoa.locating.bearings import make_bearings, report_bearings
from gnuradio.resdoa.locating.fixes import Locator
from gnuradio.resdoa.locating.hunt import Hunt
from gnuradio.resdoa.outputs.log_writer import ReportLog
from gnuradio.resdoa.outputs.map_http import MapServer
from gnuradio.resdoa.outputs.report_formats import csv_header, csv_rows
from gnuradio.resdoa.outputs.station import Station
from hunts import CIRCLE, LINE, NAME, degrees, drive, dwells, estimates, heard, locate, miss, route
from pyproj import Geod
from scenes import UCA5, samples, text

FOX, OTHER = 1500 + 900j, -300 - 1100j
STATIONS = np.array([0, 3200j, 2600 + 1500j])


@pytest.mark.parametrize("mounting", [0, 12, -90, 180])
def test_a_drive_survives_reflections_and_shows_the_mounting_error(mounting):
    points, headings = route()
    (fix,) = locate(points, headings, heard(points, headings, FOX, strays=0.4, mounting=mounting))
    assert fix.has_range and miss(fix, FOX) < fix.radius_m < 150
    assert abs((fix.mounting_error - mounting + 180) % 360 - 180) < 2
    assert fix.distance_m == pytest.approx(abs(FOX - points[-1]), abs=150)


def test_the_radius_holds_without_being_idle():
    points, headings = route(seconds=15)
    fixes = [
        locate(points, headings, heard(points, headings, FOX / 2, 6, 0.2, seed % 7 - 3, seed))[0] for seed in range(25)
    ]
    misses, radii = np.array([(miss(fix, FOX / 2), fix.radius_m) for fix in fixes]).T
    assert np.mean(misses < radii) >= 0.9 and np.median(radii) < 5 * np.median(misses)


def test_exact_bearings_give_an_exact_place():
    """On an arc, a change of range looks like an error of the pattern, so nothing else may favour one."""
    headings = np.linspace(0, 137, 120)
    points = 300 * np.exp(1j * np.radians(headings - 90))
    assert miss(locate(points, headings, heard(points, headings, 500 + 700j, sigma=0.15))[0], 500 + 700j) < 60


def test_a_straight_road_gives_a_range():
    """The array's pattern is learned too, and must not explain the bearing's change away."""
    points, headings = route([30], 200)
    (fix,) = locate(points, headings, heard(points, headings, 1500 - 500j, sigma=6))
    assert miss(fix, 1500 - 500j) < fix.radius_m < 400


@pytest.mark.parametrize("transmitter", [FOX, OTHER])
def test_a_line_s_front_and_back_are_settled(transmitter):
    points, headings = route()
    (fix,) = locate(points, headings, resdoa.parse_array(LINE).fold(heard(points, headings, transmitter)), LINE)
    assert miss(fix, transmitter) < fix.radius_m < 150


def test_a_line_along_a_straight_road_admits_both_sides():
    points, headings = route([0], 150)
    array = resdoa.CustomArray([[0, 0], [0.4, 0], [0.8, 0]])
    fix = locate(points, headings, array.fold(heard(points, headings, 900 + 600j)), array)[0]
    assert min(miss(fix, 900 + 600j), miss(fix, 900 - 600j)) < 100 and fix.radius_m > 1100


@pytest.mark.parametrize("legs", [None, [31]], ids=["standing", "straight at it"])
def test_it_says_when_there_is_no_range(legs):
    points, headings = route(legs, 20) if legs else (np.zeros(500, complex), np.zeros(500))
    (fix,) = locate(points, headings, heard(points, headings, 4 * FOX))
    assert not fix.has_range and miss(fix, 4 * FOX) < fix.radius_m and fix.bearing == pytest.approx(31, abs=4)


def test_a_long_stop_in_a_reflection_does_not_outvote_the_drive():
    points, headings = route()
    angles = heard(points, headings, FOX)
    stop = np.r_[np.arange(100), np.full(5000, 100), np.arange(101, len(points))]
    angles[100] += 9
    assert miss(locate(points[stop], headings[stop], angles[stop])[0], FOX) < 60


def test_two_transmitters_on_a_drive():
    points, headings = route()
    angles = heard(points, headings, [FOX, OTHER], strays=0.15, mounting=5)
    fixes = locate(points, headings, np.where(np.arange(len(points)) // 8 % 2, *angles.T)[:, None])
    assert len(fixes) == 2 and all(min(miss(fix, point) for fix in fixes) < 100 for point in (FOX, OTHER))


def test_three_stations_make_no_ghosts():
    points, transmitters = np.tile(STATIONS, 30), [1100 + 800j, 700 + 2400j]
    fixes = locate(points, 0, heard(points, 0, transmitters), times=np.arange(90) // 3)
    assert len(fixes) == 2 and all(min(miss(fix, point) for fix in fixes) < 60 for point in transmitters)


def test_two_stations_pair_their_bearings_by_time_or_else_admit_the_doubt():
    points, times, transmitters = np.tile(STATIONS[:2], 60), np.arange(120) // 2, [1500 + 1000j, 1600 + 2100j]
    angles = heard(points, 0, transmitters)
    in_turn = locate(points, 0, np.where(times // 5 % 2, *angles.T)[:, None], times=times)
    assert len(in_turn) == 2 and all(min(miss(fix, point) for fix in in_turn) < 80 for point in transmitters)
    for fix in locate(points, 0, angles, times=times):
        assert min(miss(fix, point) for point in transmitters) < fix.radius_m


@pytest.mark.parametrize(("latitude", "longitude", "metres"), [(-17, 179.999, 2e3), (78, 15, 40e3), (50, 8, 400e3)])
def test_the_date_line_high_latitudes_and_long_ranges(latitude, longitude, metres):
    earth = Geod(ellps="WGS84")
    longitudes, latitudes, back = earth.fwd([longitude] * 4, [latitude] * 4, [20, 100, 170, 260], [metres] * 4)
    locator = Locator()
    locator.add_bearings(make_bearings(4, latitude=latitudes, longitude=longitudes, bearing=back, sigma=0.5))
    (fix,) = locator.fixes()
    assert earth.inv(longitude, latitude, fix.longitude, fix.latitude)[2] < metres / 500


def test_memory_is_bounded_and_pieces_give_the_same_answer(monkeypatch):
    bearings, whole, pieces = report_bearings(drive(FOX)), Locator(), Locator()
    whole.add_bearings(bearings)
    for row in range(len(bearings)):
        pieces.add_bearings(bearings[row : row + 1])
    assert miss(pieces.fixes()[0], FOX) == pytest.approx(miss(whole.fixes()[0], FOX), abs=1)
    monkeypatch.setattr(tally, "MOST_PLACES", 100)
    sizes = []
    for lap in range(1, 40):
        bearings["time"] += 240
        pieces.add_bearings(np.tile(bearings, 10))
        if lap in (9, 39):
            assert miss(pieces.fixes()[0], FOX) < 80
            sizes.append(len(pickle.dumps([pieces._tally, pieces._waiting, pieces._recent])))
    assert sizes[1] < 1.05 * sizes[0]


def test_missing_and_bad_positions():
    points, headings = route()
    found, (latitudes, longitudes) = estimates(heard(points, headings, FOX)), degrees(points)
    latitudes[:30], longitudes[:30], latitudes[50:60], headings[70:80] = 0, 0, np.nan, np.nan
    given = {"times": np.arange(240), "latitudes": latitudes, "longitudes": longitudes, "headings": headings}
    assert miss(resdoa.locate(CIRCLE, found, **given)[0], FOX) < 60
    assert resdoa.locate(CIRCLE, found, **given | {"latitudes": np.nan}) == []
    for wrong, words in (({"headings": [1, 2]}, "each of the 240"), ({"latitudes": 4500.0}, "latitude must be")):
        with pytest.raises(resdoa.ParameterError, match=words):
            resdoa.locate(CIRCLE, found, **given | wrong)


def test_each_channel_has_its_own_hunt_and_unsound_reports_have_none():
    hunt = Hunt()
    for reports in (drive(FOX), drive(FOX, frequency=433.921e6), drive(OTHER, frequency=433.5e6)):
        hunt.take(reports)
    hunt.take(drive(FOX, frequency=1e8, calibrated=False))
    hunt.take(drive(FOX, frequency=2e8, stale_fix=True))
    first, second = hunt.fixes()
    assert (first.frequency, second.frequency) == (433.92e6, 433.5e6) and max(
        miss(first, FOX), miss(second, OTHER)
    ) < 80


def test_the_block_crosses_the_bearings_of_several_finders(tmp_path):
    top, locator = gr.top_block(), resdoa.locator(path=tmp_path / "fox.geojson", sample_rate=1e4)
    for station in STATIONS:
        finder = resdoa.direction_finder(text(UCA5), sample_rate=1e4, position=(*degrees(station), 40))
        feed(top, samples(UCA5, [np.angle(FOX - station, deg=True) - 40], 15, 20_000), finder)
        top.msg_connect(finder, "doa", locator, "doa")
    messages = inbox(top, locator, "fixes")
    run(top)
    (fix,) = locator.fixes()
    assert miss(fix, FOX) < 20 and len(locator.hunt.trails) == 3
    assert miss(json.loads((tmp_path / "fox.geojson").read_text())["features"][0]["properties"], FOX) < 20
    assert miss({key: values[0] for key, values in messages()[-1].items()}, FOX) < 20


@pytest.fixture
def command(capsys):
    def run_locate(*words):
        status = main(["locate", "--format", "jsonl", *map(str, words)])
        printed = capsys.readouterr()
        return printed.err if status else [json.loads(line) for line in printed.out.splitlines()]

    return run_locate


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_our_logs_and_the_exports(command, tmp_path, name):
    reports = drive(OTHER, mirror_axis=90)
    ReportLog(tmp_path / name, station=NAME).add(
        reports.with_fields(angles=resdoa.parse_array(LINE).fold(reports["angles"]))
    )
    (fix,) = command(tmp_path / name, "--map", tmp_path / "a.geojson", "--map", tmp_path / "a.KML")
    assert miss(fix, OTHER) < fix["radius_m"] < 150 and fix["has_range"] and fix["frequency"] == 433.92e6
    point, circle, trail = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert (
        point["geometry"]["coordinates"] == [fix["longitude"], fix["latitude"]] and trail["properties"]["name"] == NAME
    )
    (ring,) = circle["geometry"]["coordinates"]
    assert ring[0] == ring[-1] and (ring[0][1] - fix["latitude"]) * 111_132 == pytest.approx(fix["radius_m"], abs=1)
    kml = ElementTree.parse(tmp_path / "a.KML")
    assert [element.text for element in kml.findall(".//{*}name")] == ["Fix 1", "Fix 1, 95% radius", NAME]
    assert kml.findtext(".//{*}Point/{*}coordinates") == f"{fix['longitude']:.7f},{fix['latitude']:.7f}"
    assert "on that frequency" in command(tmp_path / name, "--frequency", "100M")


def test_a_log_without_positions_takes_them_from_a_track(command, tmp_path):
    reports = drive(FOX)
    (tmp_path / "old.csv").write_bytes(csv_header(version=1) + csv_rows(reports, version=1))
    rows = zip(reports.times(), reports["latitude"], reports["longitude"], strict=True)
    (tmp_path / "track.csv").write_text("time,lat,lon\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    assert "add --position" in command(tmp_path / "old.csv")
    assert miss(command(tmp_path / "old.csv", "--position", tmp_path / "track.csv")[0], FOX) < 60


@pytest.mark.parametrize(("kind", "sense"), [("UCA", 1), ("UCA", -1), ("ULA", 1)], ids=["circle", "old", "line"])
def test_a_krakensdr_log(command, tmp_path, kind, sense):
    lines = []
    for report in drive(OTHER):
        angle = round(float(resdoa.parse_array(LINE if kind == "ULA" else CIRCLE).fold(report.angles[0])))
        cells = [int(float(report.rx_time) * 1000), sense * angle % 360, 3.1, -40.5, 433920000, kind, 437, "NOCALL"]
        cells += [report.latitude, report.longitude, report.heading, 0, "GPS", *"RRRR", *np.eye(360)[-angle % 360]]
        lines.append(", ".join(map(str, cells)) + " \n")
    (tmp_path / "kraken.csv").write_text("".join(lines) + lines[0][:30])
    assert miss(command(tmp_path / "kraken.csv")[0], OTHER) < 80


def test_a_survey_s_lines(command, tmp_path):
    lines = [
        {"start": index, "frequency": r.rx_freq, "bandwidth": 1e4, "angle": r.angles[0], "sigma": 1, "time": None}
        | {"latitude": r.latitude, "longitude": r.longitude, "heading": r.heading, "stale_fix": False}
        for index, r in enumerate([*drive(FOX), *drive(OTHER, frequency=434e6)])
    ]
    (tmp_path / "survey.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (fix,) = command(tmp_path / "survey.jsonl", "--frequency", "434M")
    assert miss(fix, OTHER) < 80


@pytest.mark.parametrize(
    "table",
    [
        "latitude,longitude,bearing\n45,10,45\n45,10.02,315\n45.015,10.01,180\n",
        "\ufeffFox hunt\r\n\r\nLat (deg);Lon;Note;Azimuth;Sigma\r\n"
        "45;10;a;45°;5\r\n45,0;10,02;;-45;5\r\n45,015;10,01;;180;\r\n",
        "bearing\tlatitude\tlongitude\n045\t45°00'N\t10 E\n315\tN 45 0 0\t10°01'12\"E\n180\t45 00.9\t10.01\n\t45\t10\n",
    ],
    ids=["plain", "spreadsheet", "typed"],
)
def test_a_plain_table(command, tmp_path, table):
    (tmp_path / "table.csv").write_bytes(table.encode())
    (fix,) = command(tmp_path / "table.csv")
    assert miss(fix, 788 + 788j) < 30 and fix["has_range"]
    assert command(tmp_path / "table.csv", "--declination", 10)[0]["latitude"] != fix["latitude"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("latitude,longitude\n45,10\n", "no column bearing"),
        ("latitude,longitude,bearing\n45,10,45\n45,10,north\n", "line 3: cannot use the bearing 'north'"),
        ("latitude,longitude,bearing\n#REF!,10,45\n", "line 2: cannot use the latitude"),
        ("latitude,longitude,bearing\n4984000,578800,45\n", "from -90 to 90"),
        ("latitude,longitude,bearing\n45,5,10,5,45\n", "more cells"),
        ("latitude,longitude,bearing\n", "no calibrated bearing"),
        ("", "table with the columns"),
    ],
)
def test_a_bad_table_names_its_fault(command, tmp_path, table, words):
    (tmp_path / "table.csv").write_text(table)
    assert words in command(tmp_path / "table.csv")


def test_live_stations(command, monkeypatch):
    monkeypatch.setattr("gnuradio.resdoa.outputs.live_bearings.FRESH_SECONDS", 60)
    servers = [MapServer("", 0, Station(), resdoa.parse_array(CIRCLE), 1e6) for _ in STATIONS]
    for server, point in zip(servers, STATIONS[:, None], strict=True):
        server.take(dwells(point, 70, heard(point, 70, FOX, sigma=0)))
    servers[2].stop()  # one that is down does not hold the others up
    printed = command(*(f"http://127.0.0.1:{server.port}" for server in servers), "--seconds", 2.5)
    for server in servers:
        server.stop()
    assert miss(printed[-1], FOX) < 30


def test_the_demo_s_hunt_closes_in(capsys):
    demo_hunt.in_terminal()
    lines = [line for line in capsys.readouterr().out.splitlines() if "after" in line]
    assert "no range yet" in lines[0] and float(lines[-1].removesuffix(" m off").split()[-1]) < 30
