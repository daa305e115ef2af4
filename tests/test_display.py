# SPDX-License-Identifier: GPL-3.0-or-later
"""What the display shows for given reports and pictures, and what a click sends."""

from itertools import combinations

import numpy as np
import pytest
from flowgraphs import commander, feed, inbox, running, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.blocks.survey_messages import table_to_pmt, waterfall_to_pmt
from gnuradio.resdoa.gui.bearing_widget import BearingWidget
from gnuradio.resdoa.gui.waterfall_view import COLUMNS, ROWS, WaterfallPicture
from gnuradio.resdoa.streams.reports import Reports
from gnuradio.resdoa.surveying.colours import bearing_colours
from gnuradio.resdoa.surveying.records import Emitter, Waterfall
from heimdall_server import Heimdall
from PyQt5 import QtCore, QtTest
from windows import APPLICATION, close_windows  # noqa: F401

ALL_ROUND, CIRCLE, NAN = (-180.0, 180.0), "uca:5:0.3wl", np.nan


def show(widget, now, angles=None, **fields):
    """The labels on the dial at ``now``, after a batch with ``angles``."""
    if angles is not None:
        widget.batches.append(Reports.from_fields(angles=angles, **{"sigmas": 0.5, "snr_db": 10} | fields))
    widget.refresh(now)
    widget.refresh(now)
    widget.grab()
    return [text for text, _ in widget.dial.labels]


def click(view, point):
    QtTest.QTest.mouseClick(view, QtCore.Qt.LeftButton, pos=QtCore.QPointF(point).toPoint())


def drawn(condition):
    return wait_for(lambda: APPLICATION.processEvents() or condition())


def stretch(start, signals, tuned=100e6):
    """A fifth of a second of 1 MHz, with ``signals`` as {(row, column): angle}."""
    levels, angles = np.zeros((20, 1000), np.float32), np.full((20, 1000), NAN, np.float32)
    for (row, column), angle in signals.items():
        levels[row, column], angles[row, column] = 30, angle
    return Waterfall(levels, angles, start, 0.01, tuned, 1e6)


@pytest.fixture
def widget():
    return BearingWidget(ALL_ROUND, "", 20)


def test_a_line_s_dial_opens_all_round_for_a_source_that_a_sector_puts_behind_it():
    widget = BearingWidget((-90.0, 90.0), "", 20)
    show(widget, 0, [[90, NAN]])
    assert widget.dial.field_of_view == (-90, 90)
    show(widget, 1, [[170, NAN]])
    assert widget.dial.rect().contains(widget.dial.point(170, 1).toPoint()) and widget.history.viewRange()[1][1] > 170


def test_a_burst_keeps_its_bearing_with_its_age(widget):
    steady, both = [20, NAN], [20, -100]
    assert show(widget, 0, [steady, both, both, steady]) == ["-100.0° ±0.5\n10 dB", "20.0° ±0.5\n10 dB"]
    assert show(widget, 7, [[60]]) == ["60.0° ±0.5\n10 dB", "-100.0° ±0.5\n7 s ago"]
    assert "1 source" in widget.status.text()
    assert show(widget, 300, [[NAN]]) == ["60.0° ±0.5\n4 min ago"] and "no signal" in widget.status.text()
    assert show(widget, 301, [[NAN]], rx_freq=1e8) == []


def test_a_chance_detection_is_not_kept(widget):
    show(widget, 0, [[NAN], [50], [NAN]], snr_db=-15)
    assert show(widget, 2, [[NAN]]) == []


def test_identities_that_take_turns_show_together(widget):
    labels = show(widget, 0, [[10], [80], [12]], ids=[[1], [2], [1]], rx_freq=[1e8, 2e8, 1e8])
    assert labels == ["12.0° ±0.5\n#1  10 dB", "80.0° ±0.5\n#2  10 dB"]


@pytest.mark.parametrize("field_of_view", [ALL_ROUND, (-90, 90), (45, 225)])
def test_labels_are_apart_and_inside_on_any_field_of_view(field_of_view):
    widget = BearingWidget(field_of_view, "", 20)
    angles = (field_of_view[1] - np.array([0, 1, 3, 5, 40, 42]) + 180) % 360 - 180
    assert len(show(widget, 0, [angles])) == 6
    plates, frame = [plate for _, plate in widget.dial.labels], QtCore.QRectF(widget.dial.rect())
    assert not any(first.intersects(second) for first, second in combinations(plates, 2))
    assert all(map(frame.contains, plates + [widget.dial.point(angle, 1) for angle in angles]))


def test_faults_and_aliases_are_named(widget):
    faults = {"calibrated": False, "overdrive": True, "fit": 0.2, "bad_channels": [[1, 3]]}
    assert show(widget, 0, [[-26.7]], sigmas=40, aliases=[[[60, NAN, NAN]]], **faults) == ["-27° ±40\n10 dB\nor 60°"]
    for words in ("uncalibrated", "overdrive", "poor fit", "channels 1, 3 dead or incoherent"):
        assert words in widget.status.text()
    show(widget, 2, [[5]])
    assert widget.status.text() == "1 source   |   fit 1.00"


def test_the_sky_plot_appears_with_elevations(widget):
    show(widget, 0, [[90]])
    assert widget.sky.isHidden()
    show(widget, 1, [[90]], elevations=[[60]], elevation_sigmas=2)
    assert [text for text, _ in widget.sky.labels] == ["60.0° ±2.0 up"]
    place = widget.sky.centre + QtCore.QPointF(widget.sky.radius / 3, 0)
    assert widget.sky.grab().toImage().pixelColor(place.toPoint()).name() == "#ffb52e"


def test_the_waterfall_loses_no_cell_and_spans_a_scan():
    picture = WaterfallPicture(10)
    picture.add(stretch(0, {(7, 251): 70}))
    picture.add(stretch(4.8, {}, tuned=101e6))
    colours = picture.colours(ALL_ROUND).astype(int)
    ((row, column),) = np.argwhere(np.ptp(colours, axis=2))
    assert picture.span == (99.5e6, 101.5e6) and (row / ROWS, column / COLUMNS) == pytest.approx(
        (0.493, 0.126), abs=0.005
    )
    assert colours[row, column] == pytest.approx(bearing_colours(70), abs=1)
    assert picture.angle_near(99.75e6, 4.9) == pytest.approx(70, abs=0.01) and picture.angle_near(100e6, 4.9) is None
    picture.add(stretch(10.3, {}, tuned=101e6))
    assert picture.span == (100.5e6, 101.5e6) and not np.ptp(picture.colours(ALL_ROUND), axis=2).any()


def test_a_click_tunes_to_an_emitter():
    top, display = gr.top_block(), resdoa.display(CIRCLE)
    emitters = [Emitter(n, 100.2e6, 10e3, angle, 1, 20, 0, 1, 1, 1, 1, True, 0) for n, angle in ((1, 30), (2, -90))]
    send_table, send_picture = commander(top, display, "emitters"), commander(top, display, "waterfall")
    commands, widget = inbox(top, display, "command"), display.widget
    widget.show()
    with running(top):
        send_table(table_to_pmt(Emitter, emitters))
        send_picture(waterfall_to_pmt(stretch(0, {(row, 700): -88 for row in range(20)})))
        drawn(lambda: widget.table.isVisible() and widget.waterfall.isVisible() and widget.frames > 3)
        place = widget.waterfall.getViewBox().mapViewToScene(QtCore.QPointF(100.203, 0.1))
        click(widget.waterfall.viewport(), widget.waterfall.mapFromScene(place))
        click(widget.table.viewport(), widget.table.visualItemRect(widget.table.item(0, 1)).center())
        click(widget.dial, widget.dial.point(135, 0.9))
        wait_for(lambda: len(commands()) == 7)
    channel = [{"offset": 200e3}, {"bandwidth": 13e3}]
    assert commands() == [{"angle": -90}, *channel, {"angle": 30}, *channel, {"angle": pytest.approx(135, abs=1)}]
    widget.close()


def watch(source, array=CIRCLE):
    top, finder, display = gr.top_block(), resdoa.direction_finder(array), resdoa.display(array)
    feed(top, source, finder)
    for port in ("doa", "spectrum"):
        top.msg_connect(finder, port, display, port)
    return top, display.widget


def test_it_follows_a_stream_at_full_speed():
    top, widget = watch(resdoa.simulated_source(CIRCLE, [(-30, 10), (60, 10)]))
    widget.show()
    drawn(lambda: "has not started" in widget.status.text())
    with running(top):
        drawn(lambda: "2 sources" in widget.status.text() and widget.dial.spectrum is not None and widget.dial.labels)
    assert sorted(bearing.angle for bearing in widget.dial.bearings)[0] == pytest.approx(-30, abs=2)
    widget.close()


def test_it_says_why_no_data_comes():
    top, widget = watch(resdoa.simulated_source(CIRCLE, [lambda t: 0 if t == 0 else "north"]))
    with running(top):
        drawn(lambda: "simulated_source stopped: a source's angle must be" in widget.status.text())
    with Heimdall(1) as server:
        top, widget = watch(resdoa.kraken_source(channels=4, port=server.port), "ula:4:0.5wl")
        with running(top):
            drawn(lambda: "waiting for data: " in widget.status.text() and "channels" in widget.status.text())
