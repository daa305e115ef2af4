# SPDX-License-Identifier: GPL-3.0-or-later
"""The features combined as the manual combines them, on a live source behind real antennas."""

import json
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from air import RATE, TUNED, Air
from flowgraphs import feed, listen, run, running, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.cli.main import main
from scenes import write_sigmf

CIRCLE = "uca:5:0.2m"
FIRST, SECOND = 433.92e6, 433.75e6
CHANNEL = ["--offset", "100k", "--bandwidth", "20k"]
PLACE = 48.5, -3.25, 300.0


def swept(air, array, angles):
    return resdoa.measure_array(array, air.antennas.takes(angles), angles, frequency=TUNED)


def lines_of(capsys, *words):
    assert main([*map(str, words), "--format", "jsonl"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_calibration_on_a_decimating_kraken_survives_a_small_retune_and_names_a_large_one(tmp_path, capsys, caplog):
    air, file = Air({FIRST: 40, 440.1e6: 40}), tmp_path / "cables.yaml"
    with air.served() as server:
        radio = [f"kraken://127.0.0.1:{server.port}", "--array", CIRCLE]
        assert main(["calibrate", *radio, *CHANNEL, "--angle", "40", "-o", str(file)]) == 0
        capsys.readouterr()
        estimate = ["estimate", *radio, "--calibration", file, "--windows", 4, "--bandwidth", "20k"]
        near = lines_of(capsys, *estimate, "--frequency", "433.85M", "--offset", "70k", "--plot", tmp_path / "a.svg")
        assert "does not apply" not in caplog.text
        far = lines_of(capsys, *estimate, "--frequency", "440M", "--offset", "100k")
    assert [(line["rx_freq"], line["calibrated"], line["duration"]) for line in near] == [(FIRST, True, 0.025)] * 4
    assert [line["angles"][0] for line in near] == pytest.approx([40] * 4, abs=1)
    assert "<!-- seconds -->" in (tmp_path / "a.svg").read_text()
    assert not any(line["calibrated"] for line in far) and "it is for 433.82 MHz" in caplog.text


def test_a_heading_outranks_the_one_in_a_recording(tmp_path, capsys):
    place = {"core:geolocation": {"type": "Point", "coordinates": [-3.25, 48.5]}, "spatial:aperture_azimuth": 10}
    captures = [{"core:sample_start": 0, "core:frequency": TUNED} | place]
    take = write_sigmf(tmp_path / "take", Air({FIRST: 40})(TUNED, 30_000, 0), captures, core_sample_rate=RATE)
    for words in (["estimate", "--windows", 1], ["survey"]):
        first = lines_of(capsys, *words, take, "--array", CIRCLE, "--heading", 90)[0]
        assert (first["latitude"], first["heading"]) == (48.5, 90)


def test_a_survey_names_a_dead_channel_and_gives_a_line_s_mirror(tmp_path, capsys, caplog):
    """The line lies along the forward direction, as on a roof rail, and so looks to one side."""
    rail = np.column_stack([np.linspace(-0.6, 0.6, 5), np.zeros(5)])
    air, array = Air({FIRST: 120, SECOND: 50}, rail, reradiation=0.02), resdoa.CustomArray(positions_m=rail)
    air.antennas.cables, air.gains[3] = (np.ones(5), np.zeros(5)), 0
    take = write_sigmf(tmp_path / "take", air(TUNED, 400_000, 0), core_sample_rate=RATE)
    lines = lines_of(capsys, "survey", take, "--array", array, "--frequency", TUNED, "--position", "48.5,-3.25,0")
    assert sorted(line["angle"] for line in lines) == pytest.approx([50, 120], abs=2)
    assert {line["mirror_axis"] for line in lines} == {180} and "channel 3 is dead" in caplog.text


@pytest.mark.parametrize("length", [100, 40_001])
def test_a_sweep_s_block_takes_a_finite_stream_to_its_end(tmp_path, length):
    top, sweep = gr.top_block(), resdoa.antenna_sweep(CIRCLE, tmp_path / "mine.yaml", frequency=TUNED)
    feed(top, np.ones((5, length), np.complex64), sweep)
    run(top, 10)
    assert sweep.nitems_read(0) == length


def test_a_file_of_another_kind_is_named_for_what_it_is(tmp_path, capsys):
    (tmp_path / "cables.yaml").write_text("version: 2\nentries: []\n")
    assert main(["array", str(tmp_path / "cables.yaml")]) == 1
    assert "this is a calibration" in capsys.readouterr().err
    assert main(["locate", str(write_sigmf(tmp_path / "take", np.ones((5, 9))))]) == 1
    assert "is a recording" in capsys.readouterr().err


def test_every_block_on_one_live_source_agrees_with_the_replay_of_its_recording(tmp_path, capfd):
    air, path = Air({FIRST: 40, SECOND: -100}), tmp_path / "mine.yaml"
    resdoa.save_array(swept(air, CIRCLE, np.arange(-175, 180, 15)), path)
    channel = {"offset": 100e3, "bandwidth": 20e3}
    with air.served() as server:
        top, source = gr.top_block(), resdoa.kraken_source("127.0.0.1", port=server.port)
        finder = resdoa.direction_finder(path, position=PLACE, **channel)
        survey, beam = resdoa.survey(path, position=PLACE), resdoa.beamformer(path, sample_rate=RATE, **channel)
        tracker, log, locator = resdoa.tracker(), resdoa.log_sink(tmp_path / "log.csv"), resdoa.locator()
        recorder, maps = resdoa.sigmf_sink(tmp_path / "take", path), resdoa.map_server(path, 0)
        live, audio = listen(finder), blocks.vector_sink_c()
        for block in (finder, survey, beam, recorder):
            feed(top, source, block)
        top.connect(beam, audio)
        top.msg_connect(finder, "doa", tracker, "doa")
        top.msg_connect(finder, "doa", recorder, "doa")
        top.msg_connect(tracker, "tracks", log, "doa")
        top.msg_connect(survey, "transmissions", recorder, "transmissions")
        for block in (beam, maps, locator):
            top.msg_connect(survey, "doa", block, "doa")

        def served(frequency):
            address = f"http://127.0.0.1:{maps.server.port}/doa.json?frequency={frequency}"
            return json.load(build_opener(ProxyHandler({})).open(address, timeout=20))["bearings"]

        with running(top):
            assert wait_for(lambda: served(FIRST), 60) == pytest.approx([340], abs=1)
            assert wait_for(lambda: served(SECOND)) == pytest.approx([200], abs=1)
            beam.set_track(survey.surveyor.emitters()[0].id)
            wait_for(lambda: abs(beam.receiver.aim[0] + 100) < 1)
            source.set_frequency(TUNED - 170e3)
            finder_lines = len(live)
            wait_for(lambda: sum(report.rx_freq == SECOND for report in live[finder_lines:]) > 30)
    assert not any(block.failure for block in (source, *finder.stages, survey, beam, tracker, log, recorder, maps))
    assert not capfd.readouterr().out

    truth = {FIRST: 40, SECOND: -100}
    assert [report.angles[0] for report in live] == pytest.approx([truth[each.rx_freq] for each in live], abs=2)
    logged = [report for _, batch in resdoa.read_log(tmp_path / "log.csv") for report in batch if report.angles]
    assert {(each.rx_freq, each.latitude, each.heading) for each in logged} == {(f, 48.5, 300) for f in truth}
    assert sorted(fix.bearing for fix in locator.fixes()) == pytest.approx([200, 340], abs=2)
    assert len(audio.data())

    recording, top = resdoa.open_recording(tmp_path / "take"), gr.top_block()
    replayed = listen(finder := resdoa.direction_finder(recording.array, **channel))
    feed(top, resdoa.recording_source(recording), finder)
    run(top)
    both = list(zip(live, replayed, strict=False))
    assert len(both) > finder_lines
    assert all((one.offset, one.rx_freq) == (two.offset, two.rx_freq) for one, two in both)
    assert [one.angles[0] for one, _ in both] == pytest.approx([two.angles[0] for _, two in both], abs=0.02)
    assert (replayed[5].latitude, replayed[5].heading) == pytest.approx((48.5, 300))
