# SPDX-License-Identifier: GPL-3.0-or-later
"""What is said of each window: its tags, its length, its independent samples and its position."""

import itertools

import numpy as np
import pmt
import pytest
from flowgraphs import feed, find, listen, run, running, tag, time_tag, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.streams.channel import Channel
from gnuradio.resdoa.streams.channel_filter import ChannelFilter
from gnuradio.resdoa.streams.tags import StreamTags
from gnuradio.resdoa.streams.windowing import Windowing
from hypothesis import given
from hypothesis import strategies as st
from scenes import UCA5, noise, samples, steering, text

ULA2, RATE = ("ula", 2, 0.45), 1e6


@given(st.integers(1, 40), st.integers(1, 9000), st.integers(1, 500))
def test_the_channel_filter_is_a_convolution_however_the_samples_come(decimation, chunk, most):
    x, taps = samples(("ula", 3, 0.5), [20], length=20_000), Channel(RATE, 1e5, RATE / decimation / 1.5).taps()
    channel_filter, taken, pieces = ChannelFilter(3, taps, decimation), 0, []
    while taken < x.shape[1]:
        used, piece = channel_filter.push(list(x[:, taken : taken + chunk + 50]), most + 20)
        taken, pieces = taken + used, [*pieces, piece]
    assert np.allclose(np.hstack(pieces), [np.convolve(row, taps, "valid")[::decimation] for row in x], atol=1e-4)


@pytest.mark.parametrize("chunk", [None, 700])
@pytest.mark.parametrize("options", [{}, {"averaging": 3}, {"bandwidth": 2e5}, {"bandwidth": 5e4, "calibration": True}])
def test_every_tag_reaches_the_right_window(chunk, options):
    length, tunings = 30_011, 4e8 + 5e7 * np.arange(5)
    x = np.hstack([samples(("uca", 5, 0.2 * f / 299_792_458), [50], 20, length, seed=i) for i, f in enumerate(tunings)])
    tags = [tag(i * length, "rx_freq", float(f)) for i, f in enumerate(tunings)]
    tags += [time_tag(0, 100.0), time_tag(45_000, 200.045), tag(70_003, "overdrive", True)]
    tags += [tag(70_010, "overdrive", False), tag(0, "calibrated", False), tag(100_017, "calibrated", True)]
    finder = resdoa.direction_finder("uca:5:0.2m", 100, sample_rate=RATE, **options)
    reports = listen(finder)
    find(x, finder, sorted(tags, key=lambda t: t.offset), chunk)
    span = round(reports[0].duration * RATE)
    reach = Channel(RATE, 0, options["bandwidth"]).length if "bandwidth" in options else 0
    assert len(reports) >= (x.shape[1] - 6 * reach) // span - 6
    for report in reports:
        start, end = report.offset, report.offset + span
        earliest = start - reach - span * (options.get("averaging", 1) - 1)
        assert report.rx_freq == tunings[start // length] == tunings[(end - 1) // length] and not start < 45_000 < end
        assert float(report.rx_time) == pytest.approx(100 * (1 + (start >= 45_000)) + start / RATE, abs=1e-8)
        assert report.angles[0] == pytest.approx(50, abs=2)
        if start < 70_010 and end > 70_003:
            assert report.overdrive
        if earliest >= 70_010 or end + reach <= 70_003:
            assert not report.overdrive
        if not earliest < 100_017 <= start:
            assert report.calibrated == (start >= 100_017)


def test_retunes_are_seen_while_the_width_changes():
    length, tunings = 20_000, (4e8, 6e8)
    x = np.hstack([samples(("uca", 5, 0.2 * f / 299_792_458), [50], 20, length) for f in tunings])
    top, finder = gr.top_block(), resdoa.direction_finder("uca:5:0.2m", 100, sample_rate=RATE, bandwidth=1e5)
    reports = listen(finder)
    feed(top, x, finder, [tag(i * length, "rx_freq", f) for i, f in enumerate(tunings)], repeat=True)
    with running(top):
        for width in itertools.islice(itertools.cycle((2e4, 4e5, 1e5)), 4):
            finder.set_bandwidth(width)
            wait_for(lambda width=width: len(reports) > 50 and reports[-50].bandwidth == reports[-1].bandwidth == width)
    assert all(report.rx_freq == tunings[report.offset // length % 2] for report in reports)
    assert np.array([report.angles[0] for report in reports]) == pytest.approx(50, abs=3)


def narrow(rng, rows, length, oversampling):
    in_band = np.abs(np.fft.fftfreq(length) - 0.1) < 0.5 / oversampling
    return np.fft.ifft(noise(rng, rows, length) * in_band) * np.sqrt(length * oversampling)


def snapshots_of(x, length, chunk=10**9):
    windowing, counts = Windowing(len(x), StreamTags(), length), []
    for first in range(0, x.shape[1], chunk):
        out = np.empty((x.shape[1] // length + 1, len(x), len(x)), np.complex64)
        _, made, runs = windowing.push(list(x[:, first : first + chunk].astype(np.complex64, order="C")), out)
        for (index, window_run), end in zip(runs, [*(index for index, _ in runs[1:]), made], strict=False):
            counts += [window_run.snapshots] * (end - index)
    return counts


@pytest.mark.parametrize("elements", [2, 8])
@pytest.mark.parametrize(("oversampling", "length"), [(1, 500), (2, 500), (12, 500), (100, 4000)])
def test_snapshots_count_the_independent_samples_of_the_noise(elements, oversampling, length):
    x = narrow(np.random.default_rng(0), elements, 16 * length, oversampling)
    x += 0.01 * noise(np.random.default_rng(1), *x.shape)
    counts = snapshots_of(x, length)
    assert counts == snapshots_of(x, length, chunk=777)
    assert counts[1:] == pytest.approx([length / oversampling] * 15, rel=0.25)


@pytest.mark.parametrize("amplitude", [0.3, 3, 300])
def test_narrow_signals_over_white_noise_cost_no_snapshots(amplitude):
    rng, times = np.random.default_rng(2), np.arange(8000)
    tones = np.exp(1j * np.outer([0.3, -1.1], times))
    moving = np.repeat(steering(ULA2, rng.uniform(-60, 60, 16)), 500, axis=1) * tones[0]
    for signal in (steering(ULA2, [20]) * narrow(rng, 1, 8000, 20), steering(ULA2, [20, -40]) @ tones, moving):
        assert set(snapshots_of(amplitude * signal + noise(rng, 2, 8000), 500)) == {500}


def test_narrow_noise_on_two_elements_makes_no_track():
    top, finder, tracker = gr.top_block(), resdoa.direction_finder(text(ULA2)), resdoa.Tracker(rate=1000)
    batches = []
    finder.estimator.listeners.append(batches.append)
    feed(top, narrow(np.random.default_rng(3), 2, 200_000, 20).astype(np.complex64), finder)
    run(top)
    assert sum(batch.counts.sum() for batch in batches) <= 8
    assert not any(tracker.take(batch).counts.any() for batch in batches)


def test_a_window_in_seconds_follows_the_rate_and_the_channel():
    x, tags = samples(UCA5, [50], length=10_000), [tag(0, "rx_rate", 1e5), tag(4000, "rx_rate", 3e5)]
    _, reports = find(x, resdoa.direction_finder(text(UCA5), window_seconds=0.01), tags)
    assert [report["offset"] for report in reports] == [0, 1000, 2000, 3000, 4000, 7000]
    finder = resdoa.direction_finder(text(UCA5), window_seconds=0.002, sample_rate=RATE, bandwidth=1e5)
    assert [(report["duration"], report["bandwidth"]) for report in find(x, finder)[1]] == [(0.002, 1e5)] * 4
    for timed in ({"window_seconds": 0.01}, {"bandwidth": 1e4}):
        find(x, finder := resdoa.direction_finder(text(UCA5), **timed))
        assert "needs the sample rate" in str(finder.stages[0].failure)


def test_a_channel_follows_the_stream_s_rate_unless_another_is_stated():
    x, tags = samples(UCA5, [50], length=40_000), [tag(0, "rx_rate", 1e5), tag(10_000, "rx_rate", 3e5)]
    _, reports = find(x, resdoa.direction_finder(text(UCA5), offset=2e4, bandwidth=2e4), tags)
    assert np.diff([report["offset"] for report in reports])[[0, -1]].tolist() == [2500, 7500]
    assert [report["angles"][0] for report in reports] == pytest.approx([50] * 6, abs=2)
    find(x, finder := resdoa.direction_finder(text(UCA5), bandwidth=2e4, sample_rate=1e5), tags)
    assert "runs at 300000 S/s, not 100000" in str(finder.stages[0].failure)


def test_reports_carry_the_position_from_tags_or_from_a_track(tmp_path):
    x, tags = samples(ULA2, [20], length=2000), [tag(offset, "position", 0) for offset in (0, 700, 1600)]
    for made, place in zip(tags, ([48, -3, 10], [49, -3, np.nan], [np.nan] * 3), strict=True):
        made.value = pmt.init_f64vector(3, place)
    _, reports = find(x, resdoa.direction_finder(text(ULA2)), tags)
    assert [(r.get("latitude"), r.get("heading"), r["stale_fix"]) for r in reports] == [
        (48, 10, False), (49, None, False), (49, None, False), (None, None, True),
    ]  # fmt: skip
    (track := tmp_path / "drive.csv").write_text(
        "time,latitude,longitude,heading\n1.8e9,48,-3,350\n1800000002,48.002,-3,30\n"
    )
    finder = resdoa.direction_finder(text(ULA2), sample_rate=1e3, position=track)
    _, reports = find(x, finder, [time_tag(0, 1.8e9)])
    assert [report["heading"] for report in reports] == [355, 5, 15, 25] and reports[0]["mirror_axis"] == 90
