# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey as a library: what it finds, what it leaves alone, and how it follows a stream."""

import tracemalloc

import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa import ParameterError, Source, Survey
from gnuradio.resdoa.arrays.directions import wrap
from gnuradio.resdoa.calibration.files import Entry, save_calibration
from gnuradio.resdoa.simulation.physics import complex_normal
from gnuradio.resdoa.streams.tags import StreamTags, Time
from gnuradio.resdoa.surveying.colours import bearing_colours
from gnuradio.resdoa.surveying.emitters import MOST_EMITTERS, Emitters
from gnuradio.resdoa.surveying.filter_bank import INDEPENDENCE, FilterBank
from gnuradio.resdoa.surveying.records import Transmission
from gnuradio.resdoa.surveying.scan import Scan
from survey_scenes import ARRAY, RATE, TUNED, air, on_air


def survey(samples, array=ARRAY, rate=RATE, tuned=TUNED, **options):
    """The transmissions by frequency."""
    surveyor = Survey(array, rate, tuned, **options)
    lines = surveyor.push(samples).transmissions + surveyor.finish().transmissions
    return sorted(lines, key=lambda line: (round(line.frequency, -4), line.start))


def agrees(line, source, seconds, degrees=2.5):
    return (
        abs(line.start - source.start) < 0.0025
        and abs(line.duration - (source.duration or seconds - source.start)) < 0.004
        and abs(line.frequency - TUNED - source.offset) < max((source.bandwidth or 0) / 4, 600)
        and abs(wrap(line.angle - source.angle)) < degrees
    )


def check(sources, seconds=0.5, spoil=lambda samples: samples, **options):
    """Each source gives one line that agrees with it, and there is no other."""
    lines = survey(spoil(air(sources, seconds)))
    matches = [[line for line in lines if agrees(line, source, seconds, **options)] for source in sources]
    assert [len(found) for found in matches] == [1] * len(sources) and len(lines) == len(sources), lines
    return [found[0] for found in matches]


def test_the_filter_bank_is_its_equation_and_leaves_noise_nearly_independent():
    samples, bank = complex_normal(np.random.default_rng(0), 1, 64 * 1027), FilterBank(1, 64, 1024)
    for first in range(0, samples.shape[1], 1001):
        bank.push(samples[:, first : first + 1001], 0)
    cells, n = bank.take()[:, 0, :64], np.arange(256)
    taps = 1 + 2 * np.cos(2 * np.pi * np.outer((n + 0.5) / 256 - 0.5, [1, 2, 3])) @ [0.97196, 0.5**0.5, 0.235147]
    expected = (taps / np.linalg.norm(taps) * samples[0, 64 * 40 + n]) @ np.exp(
        -2j * np.pi * np.outer(n, n[:64] - 32) / 64
    )
    assert cells[40] == pytest.approx(expected, abs=1e-4)
    shifts = [(frames, bins) for frames in range(-3, 4) for bins in (-1, 0, 1)]
    correlations = [np.mean(cells * np.roll(cells, shift, (0, 1)).conj()) for shift in shifts]
    assert 1 / np.sum(np.abs(correlations) ** 2) == pytest.approx(INDEPENDENCE, abs=0.04)


def test_every_kind_of_transmission_is_one_line():
    burst, tone, voice, chirp, endless, faint = check(
        [
            on_air(30, 15, "noise", -200e3, 80e3, start=0.217, duration=0.002),
            on_air(-100, 25, "tone", -120.3e3, start=0.1, duration=0.03),
            on_air(170, 20, "melody", -60e3, 12.5e3, start=0.05, duration=0.4),
            on_air(75, 15, "chirp", 40e3, 60e3, start=0.15, duration=0.2),
            on_air(-20, 10, "qpsk", 130e3, 40e3),
            on_air(120, -6, "noise", 220e3, 40e3, start=0.2, duration=0.2),
        ]
    )
    assert tone.frequency == pytest.approx(TUNED - 120.3e3, abs=20) and tone.bandwidth < 3e3
    assert [line.bandwidth for line in (burst, chirp, faint)] == pytest.approx([80e3, 60e3, 40e3], rel=0.25)
    assert [line.snr_db for line in (chirp, endless, faint)] == pytest.approx([15, 10, -6], abs=1.5)
    assert (endless.start, endless.offset, endless.samples) == (0, 0, RATE / 2) and 0 < voice.sigma < 2


def test_a_channel_is_found_beside_one_35_db_stronger():
    strong, weak = (
        on_air(angle, snr_db, "fm", offset, 10e3, start=start, duration=0.35)
        for angle, snr_db, offset, start in ((40, 47, 100e3, 0.05), (-65, 12, 112.5e3, 0.1))
    )
    check([strong, weak], degrees=4)


@pytest.mark.parametrize("starts", [(0.02, 0.2), (0.0, 0.0)])
def test_two_on_one_channel_are_parted(starts):
    pair = zip((10, 85), (22, 19), starts, strict=True)
    check([on_air(angle, snr, "noise", 80e3, 12e3, start=start, duration=0.28) for angle, snr, start in pair])


def test_a_narrow_signal_is_found_on_a_wide_one():
    check([on_air(0, 15, "noise", 0.0, 400e3), on_air(110, 10, "fm", 90e3, 12e3, start=0.1, duration=0.3)])


def test_channels_from_one_mast_stay_apart():
    check([on_air(50, snr_db, "fm", 25e3 * step, 10e3) for step, snr_db in enumerate((18, 35, 18, 27), 2)])


def test_unfiltered_keying_is_one_line_for_all_its_lobes():
    samples, count = air([], 0.5), int(0.3 * RATE)
    tones = np.repeat(np.random.default_rng(1).choice([70e3, 130e3], 1500), count // 1500)
    wave = 30 * np.exp(2j * np.pi * np.cumsum(tones) / RATE)
    samples[:, 60_000 : 60_000 + count] += np.outer(ARRAY.steering(-33, TUNED), wave)
    (line,) = survey(samples)
    assert agrees(line, on_air(-33, 0, "noise", 100e3, 60e3, start=0.1, duration=0.3), 0.5)


def test_a_receivers_own_faults_give_nothing():
    rng = np.random.default_rng(2)
    samples = air([], 0.7)
    all_round = ARRAY.steering(np.arange(0, 360, 15), TUNED).T / 5
    samples += all_round.astype(np.complex64) @ complex_normal(rng, 24, samples.shape[1])
    sag = 1 / np.sqrt(1 + (np.fft.fftfreq(samples.shape[1]) / 0.42) ** 24)
    samples = np.fft.ifft(np.fft.fft(samples) * sag) * [[1], [2], [0.6], [1.3], [0.8]]
    drifting_offsets = 5 * complex_normal(rng, 5, 1) * np.linspace(1, 1.2, samples.shape[1])
    assert survey(samples + drifting_offsets) == []


def test_iq_images_give_nothing():
    imbalance = 0.04 * complex_normal(np.random.default_rng(3), 5, 1)
    sources = [on_air(20, 45, "fm", 150e3, 20e3, start=0.05, duration=0.3), on_air(-80, 50, "tone", -71e3)]
    check([*sources, on_air(140, 15, "noise", -150e3, 40e3)], spoil=lambda x: x + imbalance * x.conj())


def test_a_carrier_on_the_tuned_frequency_is_kept_on_request():
    samples = air([on_air(45, 30, "tone", 0.0)], 0.3)
    assert survey(samples) == []
    assert [line.angle for line in survey(samples, remove_dc=False)] == pytest.approx([45], abs=1)


@pytest.mark.parametrize("fault", ["nan", "zeros", "dead channel", "tiny", "huge"])
def test_bad_samples_do_no_harm(fault):
    samples = air([on_air(60, 20, "noise", 50e3, 30e3)], 0.3)
    if fault == "nan":
        samples[2, 70_000], samples[0, 90_000] = np.nan, np.inf
    elif fault == "dead channel":
        samples[3] = 0
    else:
        samples *= {"zeros": 0, "tiny": 1e-9, "huge": 1e9}[fault]
    assert [line.angle for line in survey(samples)] == pytest.approx([60] * (fault != "zeros"), abs=3)


def test_each_signal_has_its_own_wavelength_and_calibration(tmp_path):
    array, rate, tuned = resdoa.parse_array("ula:4:1.4m"), 20e6, 100e6
    sources = [Source(55, 10, "tone", -8e6), Source(55, 10, "tone", 8.5e6)]
    entry = Entry(frequency=tuned, gain_db=[0, 1, -1, 2], phase_deg=[0, 70, -120, 30], delay_ns=[0, 8, -6, 12])
    samples = air(sources, 0.01, array, rate, tuned)
    samples = np.fft.ifft(np.fft.fft(samples) * entry.gains(np.fft.fftfreq(samples.shape[1], 1 / rate)).T)
    save_calibration(tmp_path / "calibration.yaml", entry)
    lines = survey(samples, array, rate, tuned, calibration=tmp_path / "calibration.yaml")
    assert [line.angle for line in lines] == pytest.approx([55, 55], abs=0.5) and lines[0].calibrated
    assert not survey(samples, array, rate, 101e6, calibration=tmp_path / "calibration.yaml")[0].calibrated


def test_elevation_on_an_array_of_more_channels_than_detection_uses():
    array = resdoa.parse_array("grid:3x4:0.3m")
    samples = air([on_air(-130, 15, "noise", 50e3, 30e3, elevation=40)], 0.1, array)
    (line,) = survey(samples, array, elevation=True)
    assert (line.angle, line.elevation) == pytest.approx((-130, 40), abs=2) and 0 < line.elevation_sigma < 3


def test_results_do_not_depend_on_how_the_samples_are_cut():
    samples, surveyor = (
        air([on_air(5, 15, "qpsk", 60e3, 30e3, start=0.1, duration=0.25)], 0.5),
        Survey(ARRAY, RATE, TUNED),
    )
    pieces = np.array_split(samples, np.sort(np.random.default_rng(4).integers(samples.shape[1], size=50)), axis=1)
    lines = [line for piece in pieces for line in surveyor.push(piece).transmissions]
    assert lines + surveyor.finish().transmissions == survey(samples)


def test_a_long_transmission_gives_two_bearings_a_second_and_one_line():
    surveyor = Survey(ARRAY, RATE, TUNED)
    first, last = surveyor.push(air([on_air(0, 20, "fm", 70e3, 12e3, speed=10)], 2)), surveyor.finish()
    bearings, (line,) = first.bearings + last.bearings, first.transmissions + last.transmissions
    assert len(bearings) == 5 and len({(each.emitter, each.frequency) for each in bearings}) == 1
    middles = [each.start + each.duration / 2 for each in bearings]
    assert [each.angle for each in bearings] == pytest.approx(10 * np.array(middles), abs=1)
    assert line.duration == 2 and line.sigma == pytest.approx(20 / 12**0.5, rel=0.25) and len(first.begun) == 1


def test_repeats_and_hops_share_an_emitter():
    surveyor, keyed = Survey(ARRAY, RATE, TUNED), {"duration": 0.02, "period": 0.1}
    sources = [
        on_air(20, 20, "qpsk", -200e3, 20e3, start=0.01, **keyed),
        on_air(-70, 20, "qpsk", -200e3, 20e3, start=0.06, **keyed),
        on_air(140, 20, "qpsk", 50e3, 20e3, start=0.01, duration=0.005, period=0.025, hops=(0, 150e3, 50e3, 100e3)),
    ]
    lines = surveyor.push(air(sources, 0.6)).transmissions + surveyor.finish().transmissions
    left, right, hopper = sorted(surveyor.emitters(), key=lambda emitter: emitter.angle)
    assert [(each.count, each.channels) for each in (left, right, hopper)] == [(6, 1), (6, 1), (24, 4)]
    assert (right.first_heard, right.last_heard, right.duty) == pytest.approx((0.01, 0.53, 0.2), abs=0.015)
    assert {line.emitter for line in lines if line.frequency > TUNED} == {hopper.id}


def test_an_emitter_keeps_its_identity_while_the_array_turns_and_the_table_is_bounded():
    emitters = Emitters()
    turning = [
        Transmission(second, 0.02, 1e8, 1e4, 50 - 40 * second, 1, 20, heading=40 * second) for second in range(3)
    ]
    assert {emitters.hear(line, ()).emitter for line in turning} == {1}
    for index in range(MOST_EMITTERS + 5):
        emitters.hear(Transmission(index, 1.0, 2e8 + 1e5 * index, 1e4, -90 + 37 * index % 180, 1, 20), ())
    assert len(emitters.table(())) == MOST_EMITTERS


def test_tags_are_honoured():
    source, surveyor = Source(35, 10, "noise", bandwidth=20e3, frequency=TUNED + 100e3), Survey(ARRAY)
    here, there = air([source], 0.1), air([source], 0.1, tuned=TUNED + 200e3)
    pushes = [
        (here, StreamTags(Time(1000, 0.5), RATE, TUNED, calibrated=True, position=(51.0, 4.0, 90.0))),
        (here, StreamTags(overdrive=True)),
        (there, StreamTags(Time(1003, 0.5), rx_freq=TUNED + 200e3, rx_gap=True, overdrive=False)),
        (there, StreamTags(calibrated=False)),
    ]
    lines = [line for push in pushes for line in surveyor.push(*push).transmissions] + surveyor.finish().transmissions
    times = [(line.start, line.duration, line.time - 1000.5, line.offset / RATE) for line in lines]
    assert np.ravel(times) == pytest.approx([0, 0.2, 0, 0, 3, 0.1, 3, 0.2, 3.1, 0.1, 3.1, 0.3])
    assert [(line.calibrated, line.overdrive) for line in lines] == [(True, True), (True, False), (False, False)]
    assert [line.frequency for line in lines] == pytest.approx([TUNED + 100e3] * 3, abs=2e3)
    assert {(line.emitter, line.latitude, line.heading, line.stale_fix) for line in lines} == {(1, 51, 90, False)}


def test_memory_stays_flat():
    sources = [on_air(0, 20, "noise", 60e3, 20e3), on_air(90, 20, "tone", -60e3, duration=0.02, period=0.05)]
    samples, surveyor, used = air(sources, 0.2), Survey(ARRAY, RATE, TUNED), []
    for _ in range(4):
        surveyor.push(samples)
    tracemalloc.start()
    for _ in range(2):
        for _ in range(8):
            surveyor.push(samples)
        surveyor.finish()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 100_000


def test_a_scan_counts_only_samples_from_the_step_that_it_asked_for():
    scan = Scan(430e6, 434e6, dwell=1)
    low, middle, high = scan.centres(2e6)
    assert scan.take(500, 100e6, 2e6) == (0, low) and scan.take(500, 100e6, 2e6) == (0, None)
    assert scan.take(1_500_000, low + 300, 2e6) == (1_500_000, None)
    assert scan.take(1_500_000, low, 2e6) == (500_000, middle) and scan.take(1000, low, 2e6) == (0, None)
    assert [scan.take(2_000_000, tuned, 2e6)[1] for tuned in (middle, high)] == [high, low] and scan.sweeps == 1
    covering = [sum(scan.covers(f, tuned, 2e6) for tuned in (low, middle, high)) for f in np.arange(430e6, 434e6, 1e4)]
    assert min(covering) == 1 and np.mean(covering) < 1.1


def test_hue_tells_the_angle_and_a_line_has_two_different_ends():
    behind, also_behind, unlocated = bearing_colours([-180, 179.9, np.nan]).astype(int)
    left, right = bearing_colours([-90, 90], field_of_view=(-90, 90)).astype(int)
    assert np.abs(behind - also_behind).max() < 3 and len(set(unlocated)) == 1 and np.abs(left - right).max() > 100


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Survey(ARRAY, frequency=TUNED).push(np.zeros((5, 9))), "sample rate"),
        (lambda: Survey(ARRAY, RATE).push(np.zeros((5, 9))), "set the frequency"),
        (lambda: Survey(ARRAY, RATE, TUNED).push(np.zeros((9, 5))), "5 equal rows"),
        (lambda: Survey(ARRAY, RATE, TUNED, resolution=-1), "resolution"),
        (lambda: Scan(440e6, 430e6), "upwards"),
        (lambda: Scan.of(440e6, 1), "two frequencies"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ParameterError, match=cause):
        call()


def test_a_weak_channel_is_found_between_two_strong_ones_of_similar_direction():
    raster = zip((-148, -121, -95), (26, 12, 32), (100e3, 112.5e3, 125e3), strict=True)
    check([on_air(angle, snr_db, "fm", offset, 9e3) for angle, snr_db, offset in raster], degrees=4)


def test_a_second_talker_who_leaves_no_pause_is_a_second_line():
    talkers = [on_air(angle, 20, "fm", 100e3, 12e3, start=start, duration=0.3) for angle, start in ((40, 0), (70, 0.3))]
    first, second = survey(air(talkers, 0.65))
    assert (first.angle, second.angle) == pytest.approx((40, 70), abs=2) and second.start == pytest.approx(
        0.3, abs=0.03
    )


def test_samples_with_no_noise_give_one_line():
    steps = np.arange(90_000)
    (line,) = survey(np.outer(ARRAY.steering(25, TUNED), np.exp(2j * np.pi * 0.1234 * steps) * (steps > 50_000)))
    assert (line.frequency, line.angle) == pytest.approx((TUNED + 0.1234 * RATE, 25), abs=1)
