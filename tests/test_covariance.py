# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.streams.covariance import CovarianceStream
from hypothesis import given
from hypothesis import strategies as st
from scenes import ULA8, covariances, found, noise, samples, steering, text


def pushed(stream, x, cuts=()):
    out, made = np.empty((min(x.shape[1], 3000), len(x), len(x)), np.complex64), 0
    for piece in np.split(x, sorted(cuts), axis=1):
        taken, spans = stream.push([np.ascontiguousarray(row) for row in piece], out[made:])
        assert taken == piece.shape[1]
        made += len(spans)
    return out[:made]


@given(st.integers(1, 1300), st.floats(0, 0.9), st.integers(1, 4), st.lists(st.integers(0, 3000), max_size=8))
def test_any_window_in_any_chunks_matches_the_definition(snapshots, overlap, averaging, cuts):
    x, overlap = samples(("ula", 3, 0.5), [20], length=3000), int(overlap * snapshots)
    starts = range(0, 3001 - snapshots, snapshots - overlap)
    single = [covariances(x[:, start : start + snapshots], snapshots)[0] for start in starts]
    expected = [np.mean(single[max(index + 1 - averaging, 0) : index + 1], axis=0) for index in range(len(single))]
    made = pushed(CovarianceStream(3, snapshots, overlap, averaging, remove_dc=False), x, cuts)
    assert np.allclose(made, expected, atol=1e-4)
    whole, chunked = (pushed(CovarianceStream(3, snapshots, overlap, averaging), x, c) for c in ((), cuts))
    assert np.array_equal(whole, chunked)


def test_a_broken_window_spoils_no_other_even_with_averaging():
    x = samples(ULA8, [20], length=3000)
    x[2, 1100] = np.nan
    assert np.isfinite(pushed(CovarianceStream(8, averaging=3), x)).all(axis=(1, 2)).tolist() == [1, 1, 0, 1, 1, 1]


def test_a_long_loud_window_keeps_its_noise_floor():
    eigenvalues = np.linalg.eigvalsh(
        resdoa.sample_covariances(samples(ULA8, [20], 50, 300_000), 300_000)[0].astype(complex)
    )
    assert eigenvalues[:-1] == pytest.approx(1, abs=0.05)


def estimate(x):
    return resdoa.Estimator(text(ULA8)).estimate(resdoa.sample_covariances(x, remove_dc=True))


def test_a_dc_offset_is_no_transmitter_but_a_carrier_200_hz_away_is():
    rng, length = np.random.default_rng(1), 150_000
    offset = 10 * noise(rng, 8, 1) + noise(rng, 8, length)
    assert not estimate(offset).counts.any()
    carrier = steering(ULA8, [25]) * np.exp(2j * np.pi * 200 / 2.4e6 * np.arange(length))
    settled = estimate(offset + carrier).angles[100:]
    assert np.mean([found(row) == pytest.approx([25], abs=0.6) for row in settled]) > 0.98


def test_a_strong_burst_leaves_no_ghost_in_the_dc_estimate():
    x = samples(ULA8, [], length=100_000)
    x[:, 20_000:60_000] = samples(ULA8, [25], 60, 40_000, seed=1)
    assert np.flatnonzero(estimate(x).counts).tolist() == list(range(40, 120))


@pytest.mark.parametrize(("offset", "cycles"), [(0, 0), (3, 0), (30, 0), (0, 2e-6), (1, 1e-5), (1, 1e-4)])
def test_a_carrier_on_or_near_0_hz_leaves_no_ghost(offset, cycles):
    rng, on = np.random.default_rng(2), np.arange(100_000) < 40_123
    carrier = 10 * on * np.exp(2j * np.pi * cycles * np.arange(len(on)))
    x = steering(ULA8, [25]) * carrier + offset * 1j * steering(ULA8, [-50]) + noise(rng, 8, len(on))
    assert not estimate(x).counts[83 if cycles else 81 :].any()


@pytest.mark.parametrize("cycles", [0, 1e-5])
def test_a_carrier_that_comes_on_at_0_hz_is_found_for_as_long_as_it_lasts(cycles):
    rng, times = np.random.default_rng(3), np.arange(400_000)
    carrier = 3 * np.exp(2j * np.pi * cycles * times) * ((times >= 30_000) & (times < 350_000))
    estimates = estimate(steering(ULA8, [25]) * carrier + noise(rng, 8, 1) + noise(rng, 8, len(times)))
    assert estimates.angles[60:700, 0] == pytest.approx(25, abs=0.5) and estimates.counts[700:].sum() <= 1


def test_an_offset_that_jumps_is_followed_once_the_hold_has_passed():
    rng = np.random.default_rng(4)
    x = 2 * noise(rng, 8, 1) * (np.arange(400_000) >= 30_000) + noise(rng, 8, 400_000)
    powers = np.einsum("nii->n", pushed(CovarianceStream(8, sample_rate=1e4), x.astype(np.complex64))).real / 8
    assert powers[60:160].min() > 2 and powers[-100:].max() < 1.1
