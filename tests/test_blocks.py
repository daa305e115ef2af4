# SPDX-License-Identifier: GPL-3.0-or-later
import gc
import logging

import numpy as np
import pmt
import pytest
from flowgraphs import commander, feed, find, inbox, listen, run, running, tag, time_tag, wait_for
from gnuradio import blocks, gr, resdoa
from scenes import UCA5, ULA8, covariances, found, noise, samples, steering, text


@pytest.mark.parametrize("chunk", [None, 97])
@pytest.mark.parametrize(("snapshots", "overlap"), [(500, 0), (100, 60), (40_000, 0)])
def test_every_whole_window_comes_out_once(chunk, snapshots, overlap):
    x = samples(UCA5, [100], length=81_234)
    angles, reports = find(x, resdoa.direction_finder(text(UCA5), snapshots, overlap=overlap), chunk=chunk)
    assert [report["offset"] for report in reports] == list(range(0, x.shape[1] - snapshots + 1, snapshots - overlap))
    assert angles[:, 0] == pytest.approx(100, abs=4)


def test_stream_tags_messages_and_spectrum_agree():
    top, finder = gr.top_block(), resdoa.direction_finder(text(ULA8))
    sink, spectra, messages = blocks.vector_sink_f(7), blocks.vector_sink_f(360), inbox(top, finder, "doa")
    compass = inbox(top, finder, "angle")
    feed(top, samples(ULA8, [-30, 45], [15, 5], 5000), finder)
    top.connect(finder, sink)
    top.connect((finder, 1), spectra)
    run(top)
    rows, tagged = np.reshape(sink.data(), (10, 7)), [pmt.to_python(t.value) for t in sink.tags()]
    assert [t.offset for t in sink.tags()] == list(range(10))
    for row, in_tag, message in zip(rows, tagged, messages(), strict=True):
        assert in_tag.keys() == message.keys() == {"angles", "sigmas", "snr_db", "offset", "valid", "fit"}
        assert message["angles"].dtype == np.float32 and message["valid"] is True
        assert found(row).tolist() == sorted(in_tag["angles"]) == sorted(message["angles"])
        assert row[:2] == pytest.approx([-30, 45], abs=0.6)
    assert np.reshape(spectra.data(), (10, 360))[:, [330, 45]].min() > 0.5
    assert compass()[0][1] == pytest.approx(330, abs=0.5)


def test_messages_alone_need_no_stream_output():
    top, finder = gr.top_block(), resdoa.direction_finder(text(UCA5))
    messages = inbox(top, finder, "doa")
    feed(top, samples(UCA5, [100], length=5000), finder)
    run(top)
    assert len(messages()) == 10


def test_broken_windows_are_invalid_and_the_next_is_right():
    x = samples(ULA8, [20], length=3500)
    x[3, 700], x[0, 1600], x[:, 2500:3000] = np.nan, np.inf, 0
    angles, reports = find(x, resdoa.direction_finder(text(ULA8)))
    assert [report["valid"] for report in reports] == [True, False] * 3 + [True]
    assert np.isnan(angles[1::2]).all() and angles[::2, 0] == pytest.approx(20, abs=0.3)


def test_no_window_spans_a_retune_or_a_gap():
    x = np.hstack([samples(("uca", 5, 0.2), [50], length=1200), samples(("uca", 5, 0.4), [50], length=2800)])
    low, rate = 0.2 * 299_792_458, 1e6
    tags = [time_tag(0, 1.8e9), tag(0, "rx_rate", rate), tag(0, "rx_freq", low), tag(1200, "rx_freq", 2 * low)]
    tags += [tag(1400, "rx_freq", 2 * low), time_tag(2400, 1.8e9 + 0.5), tag(2450, "rx_freq", "junk")]
    angles, reports = find(x, resdoa.direction_finder("uca:5:1m"), tags)
    assert [report["offset"] for report in reports] == [0, 500, 1200, 1700, 2400, 2900, 3400]
    assert [report["rx_freq"] / low for report in reports] == [1, 1, 2, 2, 2, 2, 2]
    times = [report["rx_time"][0] - 1.8e9 + report["rx_time"][1] for report in reports]
    assert times == pytest.approx([0, 5e-4, 12e-4, 17e-4, 0.5, 0.5005, 0.501], abs=1e-9)
    assert angles[:, 0] == pytest.approx(50, abs=2)


def test_a_time_tag_that_is_on_time_breaks_nothing():
    tags = [time_tag(0, 5.0), tag(0, "rx_rate", 1e6), time_tag(700, 5.0007)]
    _, reports = find(samples(UCA5, [50], length=1500), resdoa.direction_finder(text(UCA5)), tags)
    assert [report["offset"] for report in reports] == [0, 500, 1000]


def test_windows_are_invalid_until_the_frequency_is_known(caplog):
    tags = [tag(1000, "rx_freq", 0.3 * 299_792_458)]
    _, reports = find(samples(UCA5, [50], length=2000), resdoa.direction_finder("uca:5:1m"), tags)
    assert [report["valid"] for report in reports] == [False, False, True, True]
    assert "set the frequency" in caplog.text


def test_a_wild_retune_gives_invalid_windows_and_the_flowgraph_lives():
    tags = [tag(0, "rx_freq", 1e12), tag(1000, "rx_freq", 0.3 * 299_792_458)]
    _, reports = find(samples(UCA5, [50], length=2000), resdoa.direction_finder("uca:5:1m"), tags)
    assert [report["valid"] for report in reports] == [False, False, True, True]


def test_a_scan_over_many_frequencies_gives_each_window_its_own_wavelength():
    radii = [0.15, 0.3, 0.42] * 3
    x = np.hstack([samples(("uca", 5, radius), [50], 20, seed=i) for i, radius in enumerate(radii)])
    tags = [tag(500 * i, "rx_freq", radius * 299_792_458) for i, radius in enumerate(radii)]
    angles, reports = find(x, resdoa.direction_finder("uca:5:1m"), tags)
    assert angles[:, 0] == pytest.approx([50] * 9, abs=1) and min(report["fit"] for report in reports) > 0.95


def test_covariances_are_row_major_and_gr_doa_s_can_be_read():
    x, top, sink = samples(ULA8, [20], length=1000), gr.top_block(), blocks.vector_sink_c(64)
    block = resdoa.covariance(8, remove_dc=False)
    feed(top, x, block)
    top.connect(block, sink)
    run(top)
    assert np.allclose(np.reshape(sink.data(), (2, 8, 8)), covariances(x), atol=1e-3)
    top, sink = gr.top_block(), blocks.vector_sink_f(7)
    by_column = blocks.vector_source_c(covariances(x).transpose(0, 2, 1).ravel(), False, 64)
    top.connect(by_column, resdoa.angle_estimator(text(ULA8), column_major=True), sink)
    gc.collect()  # the estimator has no Python name, and must survive this
    run(top)
    assert sink.data()[::7] == pytest.approx([20, 20], abs=0.3)


def test_averaging_narrows_the_error_bars():
    x = samples(ULA8, [20], 0, 20_000)
    single, averaged = (
        [report["sigmas"][0] for report in find(x, resdoa.direction_finder(text(ULA8), averaging=count))[1]]
        for count in (1, 4)
    )
    assert len(averaged) == 40 and np.median(averaged) == pytest.approx(np.median(single) / 2, rel=0.3)


def test_an_error_inside_a_block_ends_the_flowgraph(caplog):
    finder = resdoa.direction_finder(text(UCA5), 16)
    finder.estimator.listeners.append(lambda _: 1 / 0)
    find(resdoa.simulated_source(text(UCA5)), finder)
    assert isinstance(finder.estimator.failure, ZeroDivisionError) and "angle_estimator stopped" in caplog.text


def test_a_head_downstream_ends_an_endless_flowgraph():
    top, finder, sink = gr.top_block(), resdoa.direction_finder(text(UCA5), 16), blocks.vector_sink_f(4)
    feed(top, resdoa.simulated_source(text(UCA5)), finder)
    top.connect(finder, blocks.head(16, 7), sink)
    run(top)
    assert len(sink.data()) == 28


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"snapshots": 4}, "at least 8"),
        ({"elevation": True}, "is a line"),
        ({"sector": (5, 5)}, "empty"),
        ({"position": "nowhere"}, "no file"),
        ({"window_seconds": 1e-9, "sample_rate": 1e6}, "lengthen"),
        ({"snapshots": 1e9}, "from 1 to"),
        ({"overlap": 500}, "overlap"),
        ({"model": "uca5"}, "is for uca:5"),
        ({"offset": 1e3}, "needs a bandwidth"),
        ({"bandwidth": -1e3}, "bandwidth"),
        ({"bandwidth": 1e3, "sample_rate": 1e6, "offset": 9e5}, "offset"),
    ],
)
def test_wrong_parameters_raise_in_the_constructor(options, remedy):
    with pytest.raises(resdoa.ResdoaError, match=remedy):
        resdoa.direction_finder(text(ULA8), **options)


@pytest.mark.parametrize("channel", [{}, {"sample_rate": 1e6, "bandwidth": 2e5}])
def test_changes_bad_messages_restarts_and_locks_under_load(caplog, channel):
    top, source = gr.top_block(), resdoa.simulated_source("uca:5:0.2m", [(40, 15)], frequency=450e6)
    finder = resdoa.direction_finder("uca:5:0.2m", **channel)
    reports, tell_finder, tell_source = listen(finder), commander(top, finder), commander(top, source)
    feed(top, source, finder)
    with caplog.at_level(logging.WARNING), running(top):
        for junk in (5, "x", {"freq": "loud"}, {"freq": -1}, {"calibrate": 0}, pmt.cons(pmt.PMT_T, pmt.PMT_T)):
            tell_finder(junk)
        tell_source(pmt.cons(pmt.intern("freq"), pmt.from_double(600e6)))
        source.set_sources([(-100, 15)])
        wait_for(lambda: reports and reports[-1].rx_freq == 600e6 and reports[-1].truth == (-100,))
        for _ in range(3):
            top.lock()
            top.unlock()
        wait_for(lambda: caplog.text.count("dropped a message") == 6)
    for _ in range(3):
        seen = len(reports)
        with running(top):
            wait_for(lambda seen=seen: len(reports) > seen + 20)
    # Only the window in which the source jumped holds both; every other one has the angle that it is tagged with.
    wrong = [r for r in reports if not r.angles or abs(r.angles[0] - r.truth[0]) > 2]
    assert len(wrong) <= 1 and sum(len(r.angles) == 1 for r in reports) > 0.95 * len(reports)
    assert np.all(np.diff([report.offset for report in reports]) >= 500)


@pytest.mark.parametrize("waveform", ["noise", "tone", "qpsk", "fm"])
def test_the_simulated_source_gives_what_it_tags(waveform):
    sources = [(-35, 12, waveform), resdoa.Source(20, 6, waveform, bandwidth=3e5, offset=2e5)]
    _, reports = find(resdoa.simulated_source(text(ULA8), sources, length=20_000), resdoa.direction_finder(text(ULA8)))
    assert len(reports) == 40 and reports[0]["truth"].tolist() == [-35, 20]
    assert np.median([report["angles"][:2] for report in reports], axis=0) == pytest.approx([-35, 20], abs=0.2)
    assert np.median([report["snr_db"][:2] for report in reports], axis=0) == pytest.approx([12, 6], abs=0.7)


def test_the_simulated_source_is_seeded_and_has_echoes_and_errors():
    def make(**options):
        top, sinks = gr.top_block(), [blocks.vector_sink_c() for _ in range(8)]
        source = resdoa.simulated_source(
            text(ULA8), [(0, 30), {"angle": 30, "snr_db": 30, "echo_of": 0}], length=999, **options
        )
        for channel, sink in enumerate(sinks):
            top.connect((source, channel), sink)
        run(top)
        return np.array([sink.data() for sink in sinks])

    x, estimator = make(seed=1), resdoa.Estimator(text(ULA8))
    assert np.array_equal(x, make(seed=1)) and not np.allclose(x, make(seed=2))
    assert np.linalg.eigvalsh(covariances(x))[0, -2] < 2
    assert estimator.estimate(covariances(x)).fit > 0.98 > estimator.estimate(covariances(make(phase_error_deg=10))).fit


def narrowband(spec, angle, snr_db, offset, length, seed):
    """A 10 kHz signal at 1 MS/s."""
    spectrum = noise(np.random.default_rng(seed), length) * (np.abs(np.fft.fftfreq(length, 1e-6) - offset) < 5e3)
    wave = np.fft.ifft(spectrum)
    return steering(spec, [angle]) * wave / np.std(wave) * 10 ** (snr_db / 20)


def test_a_channel_30_db_under_its_neighbour_gets_its_own_bearing_at_its_own_wavelength():
    length, centre = 400_000, 2e6
    weak, strong = (("uca", 5, 45 * (centre + offset) / 299_792_458) for offset in (200e3, 100e3))
    x = (
        samples(weak, [], length=length)
        + narrowband(weak, 70, 0, 200e3, length, 1)
        + narrowband(strong, -40, 30, 100e3, length, 2)
        + 3
    )
    finder = resdoa.direction_finder("uca:5:45m", frequency=centre, sample_rate=1e6, offset=200e3, bandwidth=25e3)
    angles, reports = find(x.astype(np.complex64), finder, [time_tag(0, 0.0)])
    assert len(reports) == 19 and {report["rx_freq"] for report in reports} == {2.2e6}
    assert all(found(row) == pytest.approx([70], abs=1) for row in angles) and min(r["fit"] for r in reports) > 0.95
    assert [r["rx_time"][1] * 1e6 for r in reports] == pytest.approx([r["offset"] for r in reports])


def test_a_20_ms_burst_is_caught_where_it_is():
    x = samples(UCA5, [], length=400_000)
    x[:, 210_000:230_000] += narrowband(UCA5, 70, 0, -150e3, 20_000, 1)
    _, reports = find(x, resdoa.direction_finder(text(UCA5), sample_rate=1e6, offset=-150e3, bandwidth=25e3))
    hits = [report for report in reports if len(report["angles"])]
    assert [report["offset"] // 20_000 for report in hits] == [10, 11]
    assert [report["angles"][0] for report in hits] == pytest.approx([70, 70], abs=2)


def test_the_channel_changes_while_running_with_no_wrong_angle_between():
    length, bearings = 200_000, {-200e3: -40, 100e3: 70}
    x = samples(UCA5, [], length=length) + sum(narrowband(UCA5, a, 10, f, length, 1) for f, a in bearings.items())
    top, finder = (
        gr.top_block(),
        resdoa.direction_finder(text(UCA5), frequency=1e8, sample_rate=1e6, offset=100e3, bandwidth=50e3),
    )
    reports, tell = listen(finder), commander(top, finder)
    feed(top, x.astype(np.complex64), finder, repeat=True)
    with running(top):
        for offset, bandwidth in [(-200e3, 20e3), (100e3, 150e3), (-200e3, 3e3), (100e3, 50e3)] * 2:
            tell({"offset": offset, "bandwidth": bandwidth})
            wait_for(lambda offset=offset: len(reports) > 3 and all(r.rx_freq == 1e8 + offset for r in reports[-3:]))
        with pytest.raises(resdoa.ParameterError, match="bandwidth must be"):
            finder.set_bandwidth(2e6)
    assert [report.angles[0] for report in reports] == pytest.approx(
        [bearings[r.rx_freq - 1e8] for r in reports], abs=1
    )


def test_elevation_aliases_and_bad_channels_reach_the_reports(caplog):
    def reported(x, array, **options):
        return find(x.astype(np.complex64), resdoa.direction_finder(array, **options))[1]

    raised = samples(("uca", 5, 0.3 * np.cos(np.radians(40))), [60], 20)
    assert reported(raised, text(UCA5), elevation=True)[0]["elevations"] == pytest.approx([40], abs=2)
    wide = ("ula", 5, 0.76)
    [report] = reported(samples(wide, [60], 20), text(wide))
    assert sorted([*report["angles"], report["aliases"][0]]) == pytest.approx([-26.7, 60], abs=0.5)
    assert reported(samples(wide, [60], 20), text(wide), sector=(30, 90))[0]["angles"] == pytest.approx([60], abs=0.5)
    dead = samples(ULA8, [20], 20, 30_000) * (np.arange(8) != 3)[:, None]
    assert reported(dead, text(ULA8))[0]["bad_channels"].tolist() == [3]
    assert caplog.text.count("channel 3 is dead") == 1
