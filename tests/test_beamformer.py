# SPDX-License-Identifier: GPL-3.0-or-later
"""The beam against the best weights, through changes of scene and aim, and as a block."""

import numpy as np
import pmt
import pytest
from flowgraphs import commander, feed, run, running, tag, time_tag, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.arrays.pattern import Pattern
from gnuradio.resdoa.beamforming.beam import Beam
from gnuradio.resdoa.beamforming.downconverter import Downconverter
from gnuradio.resdoa.beamforming.receiver import BeamReceiver
from gnuradio.resdoa.calibration.files import Entry
from gnuradio.resdoa.simulation.physics import complex_normal
from gnuradio.resdoa.simulation.waveforms import Waveform
from gnuradio.resdoa.streams.channel import Channel
from gnuradio.resdoa.streams.reports import Reports
from gnuradio.resdoa.streams.tags import StreamTags

RATE, LENGTH, LATE = 25e3, 24_000, slice(-12_000, None)
CIRCLE = resdoa.UCA(5, radius=0.33)
BLOB = resdoa.CustomArray(np.random.default_rng(1).uniform(-0.7, 0.7, (7, 3)))


class Scene:
    """Sources of (angle, SNR in dB, waveform) on an array with phase errors that differ in each direction."""

    def __init__(self, sources, array=CIRCLE, error_deg=8, length=LENGTH, elevations=0):
        rng = np.random.default_rng(3)
        angles, snr_db, kinds = zip(*sources, strict=True)
        errors = np.exp(1j * np.radians(error_deg) * rng.standard_normal((array.elements, len(angles))))
        self.signatures = errors * array.steering(angles, None, elevations).T * 10 ** (np.array(snr_db) / 20)
        self.waves = np.array([Waveform(rng, kind, 10e3, RATE).next(np.arange(length) / RATE, 0.01) for kind in kinds])
        self.noise = complex_normal(rng, array.elements, length)

    @property
    def samples(self):
        return (self.signatures @ self.waves + self.noise).astype(np.complex64)

    def loss_db(self, output, source=0, span=LATE):
        """Under the SINR of the best weights. One gain must serve the whole span."""
        covariance = self.signatures @ self.signatures.conj().T + np.eye(len(self.noise))
        best = np.linalg.solve(covariance, self.signatures[:, source]).conj() @ self.samples
        return sinr_db(best[span], self.waves[source, span]) - sinr_db(output[span], self.waves[source, span])


def sinr_db(output, wave):
    wanted = wave * np.vdot(wave, output) / np.vdot(wave, wave)
    return power_db(wanted) - power_db(output - wanted)


def power_db(samples):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2))


@pytest.mark.parametrize(
    ("array", "error_deg", "sources", "most_loss"),
    [
        (CIRCLE, 25, [(30, 40, "fm")], 0.1),
        (CIRCLE, 8, [(30, -9, "qpsk")], 0.3),
        (CIRCLE, 8, [(30, 35, "fm"), (80, 35, "fm")], 0.5),
        (CIRCLE, 8, [(30, 5, "fm"), (-60, 65, "noise")], 0.3),
        (CIRCLE, 25, [(30, 20, "qpsk"), (120, 25, "fm"), (-70, 15, "melody"), (-150, 20, "chirp")], 0.5),
        (CIRCLE, 4, [(30, 12, "noise"), (130, 28, "noise")], 0.7),
        (CIRCLE, 4, [(30, 28, "noise"), (130, 8, "noise")], 1.5),
        (resdoa.ULA(2, 0.5), 5, [(30, 20, "fm"), (-20, 25, "fm")], 0.3),
        (resdoa.ULA(16, 0.5), 10, [(30, 20, "fm"), (15, 25, "qpsk")], 0.3),
        (BLOB, 10, [(30, 20, "noise"), (100, 25, "fm")], 1.0),
    ],
)
def test_it_comes_near_the_best_weights_when_aimed_four_degrees_off(array, error_deg, sources, most_loss):
    scene = Scene(sources, array, error_deg)
    output = Beam(array, 34).process(scene.samples)
    assert scene.loss_db(output) < most_loss
    assert power_db(np.vdot(scene.waves[0, LATE], output[LATE]) / 12_000) == pytest.approx(sources[0][1], abs=1)


@pytest.mark.parametrize("angle", range(0, 360, 60))
def test_uneven_noise_is_not_taken_for_a_neighbour(angle):
    scene = Scene([(angle, 20, "noise")])
    scene.noise *= np.array([[1], [0.75], [1.4], [0.8], [1.3]], np.float32)
    assert scene.loss_db(Beam(CIRCLE, angle).process(scene.samples)) < 0.3


def test_it_uses_a_measured_response_and_elevation():
    wiring = np.exp(2j * np.pi * np.random.default_rng(0).random((5, 1)))
    array = CIRCLE.with_pattern(Pattern(wiring))
    scene = Scene([(30, 20, "fm"), (30, 25, "fm"), (150, 25, "fm")], array, 3, elevations=[65, 0, 0])
    assert scene.loss_db(Beam(array, 30, elevation=65).process(scene.samples)) < 0.3
    assert scene.loss_db(Beam(array, 30).process(scene.samples), source=1) < 0.3


def test_a_neighbour_stays_nulled_through_a_pause_and_the_talker_returns_at_once():
    line = resdoa.ULA(8, 0.5)
    scene = Scene([(10, 20, "fm"), (22, 30, "fm")], line, length=70_000)
    scene.waves[0, 20_000:60_000] = 0
    output = Beam(line, 10).process(scene.samples)
    assert power_db(output[21_000:60_000]) < -6
    assert scene.loss_db(output, span=slice(60_000, None)) < 1


def test_an_empty_direction_is_quiet_and_a_new_interferer_is_nulled_within_60_ms():
    scene = Scene([(30, 20, "fm"), (110, 35, "fm")])
    scene.waves[1, :15_000] = 0
    assert scene.loss_db(Beam(CIRCLE, 30, sample_rate=RATE).process(scene.samples), span=slice(16_500, None)) < 1
    beam = Beam(CIRCLE, -70, sample_rate=RATE)
    assert power_db(beam.process(scene.samples)[16_500:]) < 0 and not beam.hears_source


def test_a_turn_to_another_source_does_not_click():
    scene, beam = Scene([(30, 50, "tone"), (130, 50, "tone")]), Beam(CIRCLE, 30)
    scene.waves *= np.exp(2j * np.pi * np.outer([0.004, -0.007], np.arange(LENGTH)))
    samples = scene.samples
    first = beam.process(samples[:, :9_000])
    beam.aim(130)
    output = np.append(first, beam.process(samples[:, 9_000:]))
    assert sinr_db(output[LATE], scene.waves[1, LATE]) > 40
    assert np.abs(np.diff(output, 2)).max() < 0.02 * 10**2.5


@pytest.mark.parametrize("snr_db", [20, 40])
def test_moving_sources_keep_their_gain_and_their_null(snr_db):
    scene, beam = Scene([(0, 20, "fm"), (0, 25, "fm")], length=100_000), Beam(CIRCLE, sample_rate=RATE)
    angles = np.array([[20], [150]]) + np.array([[10], [-5]]) * np.arange(100_000) / RATE
    samples = scene.noise + np.einsum(
        "knl,kn->ln", CIRCLE.steering(angles), [[10 ** (snr_db / 20)], [18]] * scene.waves
    )
    for start in range(0, 100_000, 2_500):
        beam.aim(angles[0, start])
        output = beam.process(samples[:, start : start + 2_500])
        assert start < 15_000 or sinr_db(output, scene.waves[0, start : start + 2_500]) > 20
        assert start < 15_000 or power_db(output) == pytest.approx(snr_db, abs=0.7)


def test_silence_bad_samples_and_a_dead_channel():
    scene = Scene([(30, 20, "fm"), (130, 25, "fm")])
    scene.signatures[2] = scene.noise[2] = 0
    samples = scene.samples
    samples[:, :3_000], samples[1, 5_000], samples[0, 6_000] = 0, np.nan, np.inf
    output = Beam(CIRCLE, 30).process(samples)
    assert np.isfinite(output).all() and scene.loss_db(output) < 0.3


@pytest.mark.parametrize("scale", [1e-18, 1, 1e18])
def test_signals_with_no_noise_pass_whole(scale):
    tones = np.exp(2j * np.pi * np.outer([0, 0.125, 0.25], np.arange(6_000)))
    for count in (1, 2, 3):
        samples = scale * CIRCLE.steering([0, 90, -120][:count]).T @ tones[:count]
        output = Beam(CIRCLE).process(samples)[3_000:].astype(complex) / scale
        assert np.abs(output) == pytest.approx(1, abs=0.02)
    impulse = np.zeros((5, 3_000))
    impulse[3, 10] = scale
    assert np.isfinite(Beam(CIRCLE).process(impulse)).all()


@pytest.mark.parametrize("decimation", [1, 7, None])
def test_the_channel_is_mixed_to_zero_on_time_however_it_is_cut_and_retuned(decimation):
    converter, times = Downconverter(2, Channel(1e6, -210e3, 25e3), decimation), np.arange(14_000)
    pulse = np.exp(-(((times - 7_000) / 200) ** 2) - 2j * np.pi * 0.207 * times)
    samples = np.array([pulse, 1j * pulse + 100 * np.exp(-2j * np.pi * 0.18 * times)], np.complex64)
    lag = converter.lag
    pieces = np.split(samples, [3, 4, 1_000, 7_001], axis=1)
    output = np.hstack([converter.tune(converter.channel) or converter.process(piece) for piece in pieces])
    moments = np.arange(output.shape[1]) * converter.decimation - lag
    expected = np.exp(-(((moments - 7_000) / 200) ** 2) + 2j * np.pi * 0.003 * moments)
    assert output.shape[1] == 14_000 // converter.decimation
    assert np.abs(output[0] - expected * np.vdot(expected, output[0]) / np.vdot(expected, expected)).max() < 1e-3
    assert np.abs(output[1] - 1j * output[0])[moments > 2_000].max() < 0.03


def through(block, samples, tags=(), chunk=None):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    feed(top, samples, block, tags, chunk=chunk)
    top.connect(block, sink)
    run(top)
    return np.array(sink.data()), {(t.offset, str(t.key)): pmt.to_python(t.value) for t in sink.tags()}


def test_the_block_gives_every_sample_whatever_the_scheduler_does():
    samples = Scene([(30, 20, "fm"), (130, 25, "fm")], length=9_001).samples
    output, _ = through(resdoa.beamformer(CIRCLE, angle=30), samples, chunk=333)
    assert output == pytest.approx(Beam(CIRCLE, 30).process(samples), abs=0.01)


def test_the_block_tags_its_channel_and_follows_a_retune():
    samples = Scene([(30, 20, "fm")], length=20_000).samples
    block = resdoa.beamformer("uca:5:0.2m", 30, sample_rate=RATE, offset=2e3, bandwidth=5e3)
    tags = [time_tag(0, 100), tag(0, "rx_freq", 450e6), tag(10_000, "rx_freq", 440e6)]
    output, found = through(block, samples, tags)
    assert len(output) == 10_000 and found[0, "rx_rate"] == RATE / 2
    assert (found[0, "rx_freq"], found[5_000, "rx_freq"]) == (450.002e6, 440.002e6)
    assert sum(found[5_000, "rx_time"]) == pytest.approx(100.398, abs=0.002)


def test_commands_and_a_tracker_steer_the_running_block():
    sources = [resdoa.Source(angle, 20, "tone", offset) for angle, offset in ((30, 21e3), (130, 23e3), (-80, -28e3))]
    source = resdoa.simulated_source(CIRCLE, sources, 1e5, 100e6, phase_error_deg=5, throttle=True)
    top, probe = gr.top_block(), blocks.probe_signal_vc(1_000)
    block = resdoa.beamformer(CIRCLE, 30, sample_rate=1e5, offset=20e3, bandwidth=10e3)
    feed(top, source, block)
    top.connect(block, blocks.stream_to_vector(gr.sizeof_gr_complex, 1_000), probe)
    command, report = commander(top, block), commander(top, block, "doa")

    def hears(hertz):
        powers = np.abs(np.fft.fft(probe.level())) ** 2
        return powers[hertz // 20] > 0.99 * powers.sum()

    with running(top):
        wait_for(lambda: hears(1_000))
        command({"angle": 130})
        wait_for(lambda: hears(3_000))
        command({"track": 7})
        wait_for(lambda: block.receiver.track)
        block.take(Reports.from_fields(angles=[[5, -80]], sigmas=1, snr_db=9, ids=[[2, 7]], rx_freq=99.97e6))
        wait_for(lambda: hears(2_000))
        report("not a report")
    assert block.failure is None


def test_a_calibration_tells_which_source_is_which_until_the_phases_change():
    scene = Scene([(30, 20, "fm"), (130, 25, "fm")], error_deg=2)
    gains = CIRCLE.steering(30) / CIRCLE.steering(130)  # which disguise the second source as the first
    receiver = BeamReceiver(CIRCLE, None, None, 0, None, None, None)
    receiver.turn(30, 0)
    receiver.take_tags(StreamTags(phase_epoch=1))
    receiver.take_calibration(Entry(gain_db=[0] * 5, phase_deg=np.angle(gains, deg=True).tolist()))
    assert scene.loss_db(receiver.process(gains[:, None] * scene.samples).samples[0]) < 0.3
    receiver.take_tags(StreamTags(phase_epoch=2))
    assert scene.loss_db(receiver.process(scene.samples).samples[0]) < 0.3


def test_a_live_calibration_s_delays_follow_the_beam_to_another_channel():
    scene, rate, offset = Scene([(30, 20, "fm"), (130, 25, "fm")], error_deg=2), 1e6, 3e5
    gains = CIRCLE.steering(30) / CIRCLE.steering(130)  # all from delays, which leave the tuned frequency alone
    delays = -np.angle(gains) / (2 * np.pi * offset)
    receiver = BeamReceiver(CIRCLE, None, rate, 0, 2e5, 1, None)
    receiver.turn(30, 0)
    receiver.take_calibration(Entry(gain_db=[0] * 5, phase_deg=[0] * 5, delay_ns=(1e9 * delays).tolist()))
    receiver.change_channel(offset=offset)
    tones = [[10], [30]] * np.exp(2j * np.pi * np.outer([0.31, 0.27], np.arange(LENGTH)))
    samples = ((gains * CIRCLE.steering([30, 130])).T @ tones + scene.noise).astype(np.complex64)
    heard = [receiver.process(samples).samples[0] for _ in range(3)][-1]
    assert np.median(np.abs(heard)) == pytest.approx(10, rel=0.1)


def test_it_shares_the_finder_s_calibration_live_and_from_its_file(tmp_path):
    scene, path = Scene([(30, 20, "fm"), (130, 25, "fm")], error_deg=2), tmp_path / "channels.yaml"
    gains = (CIRCLE.steering(30) / CIRCLE.steering(130))[:, None]
    splitter = gains * 30 * complex_normal(np.random.default_rng(0), 1, LENGTH) + scene.noise
    top, finder = gr.top_block(), resdoa.direction_finder(CIRCLE, calibration=path)
    live = resdoa.beamformer(CIRCLE, 30)
    feed(top, splitter, finder, repeat=True)
    feed(top, splitter, live, repeat=True)
    top.connect(live, blocks.null_sink(gr.sizeof_gr_complex))
    top.msg_connect(finder, "calibration", live, "calibration")
    with running(top):
        finder.calibrate()
        wait_for(lambda: live.receiver._corrector.calibrations.entries)
    samples = (gains * scene.samples).astype(np.complex64)
    assert scene.loss_db(live.receiver.process(np.tile(samples, 2)).samples[0]) < 0.3
    assert scene.loss_db(through(resdoa.beamformer(CIRCLE, 30, calibration=path), samples)[0]) < 0.3
    assert scene.loss_db(through(resdoa.beamformer(CIRCLE, 30), samples)[0], source=1) < 0.3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"angle": float("nan")}, "angle"),
        ({"elevation": 100}, "elevation"),
        ({"track": 0}, "track"),
        ({"offset": 1e3}, "needs a bandwidth"),
        ({"bandwidth": 1e3}, "sample rate"),
        ({"bandwidth": 1e3, "sample_rate": 1e4, "decimation": 20}, "lower the decimation"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(resdoa.ParameterError, match=cause):
        resdoa.beamformer(CIRCLE, **settings)
