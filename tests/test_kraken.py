# SPDX-License-Identifier: GPL-3.0-or-later
import io
import json
import logging
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from flowgraphs import commander, feed, inbox, listen, resdoa_command, run, running, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.radios import heimdall, kraken
from heimdall_server import Heimdall, v1_frame, v2_frame
from hypothesis import given, settings
from hypothesis import strategies as st

both_protocols = pytest.mark.parametrize("protocol", [1, 2])
SCHEMES = {1: "kraken", 2: "kraken2"}


def station(server, **options):
    top, finder = gr.top_block(), resdoa.direction_finder("uca:5:0.2m")
    source = resdoa.kraken_source(protocol=server.protocol, port=server.port, **options)
    feed(top, source, finder)
    return top, source, listen(finder), inbox(top, source, "status")


def more(reports, count=30):
    seen = len(reports)
    wait_for(lambda: len(reports) > seen + count)


def assert_all_at_72_degrees(reports):
    assert [report.angles[0] for report in reports] == pytest.approx([72] * len(reports), abs=2)
    assert all(report.calibrated for report in reports)


@both_protocols
def test_command_line_gives_the_compass_bearing_and_none_from_calibration(protocol):
    with Heimdall(protocol) as server:
        address = f"{SCHEMES[protocol]}://127.0.0.1:{server.port}"
        done = resdoa_command("estimate", address, "--array", "uca:5:0.2m", "--format", "jsonl", "--windows", 200)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and len(lines) == 200
    assert [line["angles"][0] for line in lines] == pytest.approx([72] * 200, abs=2)
    assert lines[0]["rx_freq"] == 433e6 and lines[0]["rx_time"] == pytest.approx(time.time(), abs=60)


def test_a_krakens_line_starts_on_the_left():
    with Heimdall(1, angle=30, spec=("ula", 5, 0.4)) as server:
        done = resdoa_command(
            "estimate",
            f"kraken://127.0.0.1:{server.port}",
            "--array",
            "ula:5:0.4wl",
            "--format",
            "jsonl",
            "--windows",
            1,
        )
    assert json.loads(done.stdout)["angles"] == pytest.approx([-30], abs=1)


@both_protocols
def test_retune_and_gain_while_running(protocol):
    with Heimdall(protocol) as server:
        top, source, reports, statuses = station(server, frequency=400e6, gain=20)
        tell = commander(top, source)
        with running(top):
            more(reports)
            tell({"freq": 600e6, "gain": 33.0})
            wait_for(lambda: reports[-1].rx_freq == 600e6 and len(server.commands) >= 4 + (protocol == 1))
    assert {report.rx_freq for report in reports} == {400e6, 600e6}
    assert_all_at_72_degrees(reports)
    assert {value for _, value in server.commands if value} == (
        {400e6, (197,) * 5, 600e6, (328,) * 5} if protocol == 1 else {400e6, 20, 600e6, 33}
    )
    assert {"connecting", "calibrating", "streaming"} == {status["state"] for status in statuses()}


def frequencies_sent(server):
    return [value for name, value in server.commands if name in ("FREQ", "set_frequency")]


@both_protocols
def test_a_slider_dragged_through_calibrations_ends_calibrated(protocol):
    with Heimdall(protocol, slowness=8) as server:
        top, source, reports, _ = station(server, frequency=400e6, gain=25)
        with running(top):
            wait_for(lambda: frequencies_sent(server))
            for megahertz in range(401, 421):
                source.set_frequency(megahertz * 1e6)
                time.sleep(0.01)
            wait_for(lambda: reports and reports[-1].rx_freq == 420e6)
    assert_all_at_72_degrees(reports)


@both_protocols
def test_the_frequency_in_force_is_never_sent_and_a_restart_says_everything_again(protocol):
    with Heimdall(protocol, frequency=433.825e6) as server:
        top, source, reports, _ = station(server, frequency=433.825e6, gain=30)
        with running(top):
            more(reports)
            source.set_frequency(433.825e6 + 500 * (protocol == 2))
            more(reports)
            top.lock()
            top.connect((source, 0), late := blocks.vector_sink_c())
            top.unlock()
            wait_for(lambda: server.connections == 2 and late.tags())
            more(reports)
    assert not frequencies_sent(server) and not server.killed
    assert_all_at_72_degrees(reports)
    assert {report.rx_freq for report in reports} == {433.825e6}
    assert {str(tag.key) for tag in late.tags()} >= {"rx_time", "rx_rate", "rx_freq", "rx_gap", "calibrated"}


def test_v2s_own_scan_never_passes_and_is_followed_by_a_calibration():
    with Heimdall(2) as server:
        top, source, reports, _ = station(server)
        with running(top):
            more(reports)
            server.scanning = True
            server.hop(500e6)
            withheld = source.status.withheld
            wait_for(lambda: source.status.withheld > withheld + 150)
            assert "scanner" in source.status.detail and not server.commands
            server.scanning = False
            wait_for(lambda: reports[-1].rx_freq == 500e6)
    assert_all_at_72_degrees(reports)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [({"state": 0x304}, "Recalibrate"), ({"spread": 1e6}, "wideband"), ({"noise": 1}, ""), ({"state": 5}, "")],
)
def test_v2_packets_that_are_not_calibrated_antenna_data(flags, advice):
    wire = io.BytesIO(v2_frame(np.zeros((5, 10)), 433e6, **flags))
    frame = heimdall.read_v2_frame(wire.read)
    assert not frame.calibrated and advice in frame.hindrance


def test_a_frequency_that_the_server_refuses_is_an_error():
    with pytest.raises(resdoa.ParameterError, match="1,766,000,000"):
        resdoa.kraken_source(frequency=2.4e9)
    with Heimdall(2) as server:
        top, source, reports, _ = station(server, frequency=2.4e9, first_wait=5)
        run(top)
    assert "cannot tune to 2400 MHz" in str(source.failure) and not reports


def test_a_silent_input_is_reported_until_the_gain_is_raised():
    with Heimdall(1, gain=0) as server:
        top, source, _, _ = station(server)
        with running(top):
            wait_for(lambda: "nearly silent at a gain of 0 dB" in source.status.detail)
            source.set_gain(30)
            wait_for(lambda: server.gain > 29 and (source.status.state, source.status.detail) == ("streaming", ""))


@both_protocols
def test_the_first_samples_are_at_the_gain_asked_for(protocol):
    with Heimdall(protocol, gain=0, pause=0) as server:
        client = kraken.KrakenClient("127.0.0.1", server.port, protocol, 5, lambda _: None)
        client.tuning.set_gain(30)
        client.start()
        first = wait_for(lambda: client.get(0))
        client.stop()
    assert first.samples.std() > 0.1


def test_v1_outlives_a_stop_while_a_frame_is_owed():
    with Heimdall(1, pause=0.3) as server:
        top, source, _, _ = station(server)
        with running(top):
            wait_for(lambda: source.status.withheld)
        wait_for(lambda: server.goodbyes or server.killed)
    assert not server.killed


def test_v1_outlives_a_program_that_ends_without_stopping():
    program = (
        "import sys, threading; from gnuradio.resdoa.radios.kraken import KrakenClient; heard = threading.Event(); "
        "KrakenClient('127.0.0.1', int(sys.argv[1]), 1, 5, lambda status: status.withheld and heard.set()).start(); "
        "heard.wait()"
    )
    with Heimdall(1, pause=0.3) as server:
        subprocess.run([sys.executable, "-c", program, str(server.port)], check=True, timeout=60)
        wait_for(lambda: server.goodbyes or server.killed)
    assert not server.killed


@both_protocols
@pytest.mark.parametrize("fault", ["cut", b"\xff" * 2000], ids=["cut mid-frame", "garbage"])
def test_it_reconnects_and_no_window_spans_the_gap(protocol, fault):
    with Heimdall(protocol) as server:
        top, _, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults.append(fault)
            wait_for(lambda: server.connections == 2)
            more(reports)
    assert_all_at_72_degrees(reports)
    jumps = np.flatnonzero(np.diff([float(report.rx_time) for report in reports]) > 0.01)
    assert len(jumps) == 1 and reports[jumps[0] + 1].offset % server.length == 0


def test_lost_frames_are_counted_and_overdrive_is_flagged():
    with Heimdall(1) as server:
        top, source, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults += ["skip", None, "overdrive"]
            wait_for(lambda: any(report.overdrive for report in reports) and not reports[-1].overdrive)
        wait_for(lambda: server.goodbyes)
    assert source.status.lost == 3 and source.status.withheld == 8
    assert sum(bool(report.overdrive) for report in reports) in (9, 10)


@both_protocols
def test_a_stalled_server_is_reported_and_stopping_is_prompt(protocol, monkeypatch):
    monkeypatch.setattr(kraken, "STALLED_SECONDS", 0.2)
    with Heimdall(protocol) as server:
        top, source, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults += ["stall"] * 100
            wait_for(lambda: source.status.state == "stalled")
        assert len(server.faults) > 90


def test_a_slow_reader_costs_frames_and_not_memory(monkeypatch):
    monkeypatch.setattr(kraken, "MAX_QUEUED_BYTES", 200_000)
    with Heimdall(2) as server:
        client = kraken.KrakenClient("127.0.0.1", server.port, 2, 5, lambda _: None)
        client.start()
        wait_for(lambda: client.status.lost > 5)
        chunks = [wait_for(lambda: client.get(0)) for _ in range(6)]
        client.stop()
    assert [bool(chunk.tags.rx_gap) for chunk in chunks[:5]] == [True, False, False, False, True]


def test_a_refused_connection_names_the_eth_setting():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = resdoa_command("estimate", f"kraken://127.0.0.1:{unused.getsockname()[1]}", "--array", "uca:5:0.2m")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "out_data_iface_type = eth" in done.stderr


def test_a_wrong_channel_count_ends_the_flowgraph(caplog):
    with Heimdall(1) as server, caplog.at_level(logging.ERROR):
        top = gr.top_block()
        feed(top, resdoa.kraken_source(channels=4, port=server.port), resdoa.direction_finder("uca:4:0.2m"))
        run(top)
        wait_for(lambda: server.goodbyes)
    assert "5 channels, not 4" in caplog.text


@settings(max_examples=300)
@given(st.sampled_from([1, 2]), st.integers(0, 120), st.binary(max_size=40))
def test_the_parsers_take_any_bytes(protocol, position, damage):
    wire = bytearray((v1_frame if protocol == 1 else v2_frame)(np.zeros((5, 10)), 433e6, 1))
    wire[position : position + len(damage)] = damage

    def read(count):
        assert count <= heimdall.MAX_FRAME_BYTES
        if count > len(wire):
            raise EOFError
        taken, wire[:] = wire[:count], wire[count:]
        return taken

    try:
        frame = (heimdall.read_v1_frame if protocol == 1 else heimdall.read_v2_frame)(read)
    except (resdoa.ReceiverError, EOFError):
        return
    assert heimdall.to_complex(frame.payload).shape[1] == frame.length
