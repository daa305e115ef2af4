# SPDX-License-Identifier: GPL-3.0-or-later
"""Each equation of Liu (2020) against values worked out by hand, and the shipped reproduction."""

import keras
import numpy as np
import pytest
from flowgraphs import find
from gnuradio import resdoa
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.estimation.network.card import read_card, read_network
from gnuradio.resdoa.estimation.network.runner import Runner
from gnuradio.resdoa.estimation.paper.equations import amplitude_offsets, read_angles, smoothed_labels
from gnuradio.resdoa.simulation.paper import ideal_windows, paper_windows
from gnuradio.resdoa.training.losses import spectrum_loss
from gnuradio.resdoa.training.model import residual_network
from gnuradio.resdoa.training.optimisers import learning_rate
from gnuradio.resdoa.training.recipe import BUILT_IN, Architecture, load_recipe
from scenes import ULA8, covariances, samples, text
from scipy.special import expit, logit

ARRAY = resdoa.ULA(8, 0.5)


def test_equations_1_to_5_drawn_covariances_have_the_statistics_of_sampled_ones():
    drawn = ideal_windows(np.random.default_rng(0), ARRAY, np.tile([-20.0, 35.0], (4000, 1)), 10, snapshots=20)
    sampled = covariances(samples(ULA8, [-20, 35], 10, 80_000), 20)
    assert np.allclose(drawn.mean(0), sampled.mean(0), atol=0.6) and np.allclose(
        drawn.std(0), sampled.std(0), rtol=0.08
    )
    assert np.linalg.eigvalsh(drawn).mean(0) == pytest.approx(np.linalg.eigvalsh(sampled).mean(0), rel=0.03)


def test_equations_6_to_8():
    covariance = np.array([[[1, 2 + 4j, 2j], [2 - 4j, 5, 1 - 3j], [-2j, 1 + 3j, 2]]])
    assert resdoa.paper_features(7 * covariance)[0] == pytest.approx(np.array([1, 2, 4, 0, 2, 5, 1, -3, 2]) / 8)


def test_equations_9_and_10():
    model, x = residual_network(3, 2, Architecture(widths=[4], depth=1)), np.array([[1.0, -2.0, 0.5]])
    first, _, w1, _, w2, _, _, _, head, _ = model.get_weights()
    stage = x @ first
    y = stage + np.maximum(stage @ w1, 0) @ w2
    assert np.allclose(model(x), (y - y.mean()) / np.sqrt(y.var() + 1e-3) @ head, atol=1e-5)


def test_the_architecture_dropout_and_initialisation():
    shape = load_recipe("paper-a").network
    model = residual_network(64, 180, shape, output_bias=-4)
    dense = [layer for layer in model.layers if isinstance(layer, keras.layers.Dense)]
    assert len(dense) - 1 == 6 * shape.depth + 3 and dense[-1].units == 180
    assert [layer.rate for layer in model.layers if isinstance(layer, keras.layers.Dropout)] == [0.1] * 10 + [0.5] + [
        0.1
    ] * 5 + [0.5]
    for layer in dense:
        kernel, bias = layer.get_weights()
        assert kernel.std() == pytest.approx(1 / len(kernel), rel=0.05) and not bias.any()


def test_equation_11_sums_over_the_outputs():
    assert float(
        spectrum_loss("squared-error", np.full((1, 180), 0.4, "f4"), np.zeros((1, 180), "f4"))[0]
    ) == pytest.approx(1.8, rel=1e-4)


def test_equation_12_adds_labels_and_wraps():
    alone, pair, none = smoothed_labels(np.array([[-89, np.nan], [0, 2], [np.nan, np.nan]]), 180)
    assert alone[[178, 179, 0, 1, 2, 3]] == pytest.approx([0.0125, 0.025, 0.05, 0.8, 0.05, 0.025])
    assert pair[89:94] == pytest.approx([0.0625, 0.825, 0.1, 0.825, 0.0625]) and not none.any()
    assert smoothed_labels(np.array([[0.5]]), 360).argmax() == 181


def test_equation_13():
    rates = [learning_rate(load_recipe("paper-b").optimiser, step / 2e6) for step in (1e5, 2e5, 4e5, 8e5, 2e6)]
    assert rates == pytest.approx([0.05, 0.1, 0.1, 0.025, 0.004])


def test_equation_14_moves_a_lone_source_and_leaves_neighbours_alone():
    outputs = np.full((1, 180), 1e-9)
    outputs[0, 97:104] = [0.01, 0.02, 0.04, 0.6, 0.2, 0.04, 0.02]
    assert amplitude_offsets(outputs)[0, 100] == pytest.approx((0.16 + 2 * 0.02 + 3 * 0.01) / 0.8)
    assert read_angles(logit(outputs), 0.3)[0] == pytest.approx([10.2875])
    truth = [-60, -59, -27, -25, 0, 10]
    assert np.sort(read_angles(logit(smoothed_labels(np.array([truth], float), 180)), 0.3)[0]) == pytest.approx(
        truth, abs=0.02
    )
    between = smoothed_labels(np.array([[20.0], [21.0]]), 180).mean(axis=0, keepdims=True)
    assert read_angles(logit(between), 0.3)[0] == pytest.approx([20.5], abs=0.1)


@pytest.mark.parametrize(("case", "counts", "size"), [("a", {5}, 2e6), ("b", set(range(8)), 4e6), ("c", {4}, 4e6)])
def test_the_data_sets(case, counts, size):
    recipe, rng = load_recipe(f"paper-{case}"), np.random.default_rng(0)
    (_, training), (_, validation) = (
        paper_windows(rng, ARRAY, c, 2000) for c in (recipe.scenes, recipe.scenes.for_validation())
    )
    assert set(np.isfinite(training).sum(axis=1)) == counts and recipe.scenes.set_size == size
    assert np.nanmax(np.abs(training)) == 89 and not np.nan_to_num(training % 1).any()
    assert np.nanmax(np.abs(validation)) < 75
    assert np.nanmax(np.abs(validation - np.rint(validation))) == pytest.approx(0 if case == "c" else 0.35, abs=0.01)
    assert (recipe.samples, recipe.optimiser.batch) == (2e6 * 800, 800)


def test_the_papers_recipe_trains_through_the_same_command(tmp_path):
    narrow = (
        (BUILT_IN / "paper-b.yaml")
        .read_text()
        .replace("[180, 360, 720]", "[16, 16, 16]")
        .replace("depth: 15", "depth: 1")
    )
    (tmp_path / "narrow.yaml").write_text(narrow)
    assert (
        main(
            [
                "train",
                "--recipe",
                str(tmp_path / "narrow.yaml"),
                "--samples",
                "8000",
                "--output",
                str(tmp_path / "model"),
            ]
        )
        == 0
    )
    assert read_card(tmp_path / "model").samples_seen == 8000
    card, matrices = read_card(tmp_path / "model"), covariances(samples(ULA8, [25]))
    outputs = expit(Runner(read_network(tmp_path / "model", card))(resdoa.paper_features(matrices)))
    drawn = resdoa.Estimator(ARRAY, model=tmp_path / "model").estimate(matrices).spectrum
    assert drawn[0, np.arange(-89, 90)] == pytest.approx(outputs[0, 1:] / 0.8, rel=1e-4)
    assert outputs.mean() < 0.49  # it starts at a half, and nearly every label is near zero


def test_paper_b_runs_in_the_blocks():
    angles, reports = find(samples(ULA8, [-40, 17], length=5000), resdoa.direction_finder(text(ULA8), model="paper-b"))
    assert np.sort(angles[:, :2]).ravel() == pytest.approx([-40, 17] * 10, abs=0.3)
    assert np.ptp(np.concatenate([report["sigmas"] for report in reports])) < 0.02


def test_evaluate_makes_the_papers_experiments(tmp_path, capsys):
    assert main(["evaluate", "--paper", "--windows", "102", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert all(f"Fig. {name}" in printed for name in ("3a", "3b", "4a", "4b")) and (tmp_path / "paper.png").exists()
    sweep = next(line for line in printed.splitlines() if line.startswith("| F "))
    assert float(sweep.split("|")[2]) > 0.99


@pytest.mark.parametrize("angles", [[-33], [-50, 4, 29]])
def test_paper_b_does_not_take_a_loud_source_for_several(angles):
    out = resdoa.Estimator(ARRAY, "paper-b").estimate(covariances(samples(ULA8, angles, 15, 25_000)))
    assert (out.counts == len(angles)).all()
    assert np.sort(out.angles)[:, : len(angles)] == pytest.approx(np.tile(angles, (50, 1)), abs=0.3)
