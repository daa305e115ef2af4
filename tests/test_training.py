# SPDX-License-Identifier: GPL-3.0-or-later
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from flowgraphs import find
from gnuradio import resdoa
from gnuradio.resdoa.arrays.directions import towards
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.estimation.judge.method import Inquiry
from gnuradio.resdoa.estimation.method import Directions
from gnuradio.resdoa.estimation.network.card import read_card, read_network
from gnuradio.resdoa.estimation.network.catalogue import SHIPPED, installed_models
from gnuradio.resdoa.estimation.network.runner import Runner
from gnuradio.resdoa.simulation.conditions import SceneConditions
from gnuradio.resdoa.simulation.scenes import staged_windows
from gnuradio.resdoa.training import proposer_task, triage_task
from gnuradio.resdoa.training.export import to_litert, weights_of
from gnuradio.resdoa.training.judge_cases import merits
from gnuradio.resdoa.training.model import residual_network
from gnuradio.resdoa.training.recipe import Architecture, recipe_of
from scenes import covariances, found, noise, samples

RECIPE = """\ufeffarray: UCA:3:0.2wl\r
samples: 6e4\r
network: {widths: [48], depth: 1}\r
optimiser: {batch: 256, learning_rate: 1e-2}\r
scenes: {snapshots: [500, 500]}\r
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "small.yaml").write_text(RECIPE, newline="")
    return str(tmp_path / "small.yaml")


def weights(folder):
    return weights_of(read_network(folder, read_card(folder)))


def test_a_new_model_serves_its_array_and_an_interrupted_run_resumes_to_the_same_weights(
    recipe, tmp_path, monkeypatch, capsys
):
    assert main(["train", "--recipe", recipe]) == 0
    folder = installed_models()["my-small"]
    assert {path.name for path in folder.iterdir()} == {"card.yaml", "network.tflite", "training.png"}
    angles, _ = find(samples(("uca", 3, 0.2), [130], 20, 10_000), resdoa.direction_finder("uca:3:0.2wl"))
    assert np.nanmedian(angles[:, 0]) == pytest.approx(130, abs=1)
    assert main(["train", "--recipe", recipe]) == 1 and "--overwrite" in capsys.readouterr().err

    batch, words = proposer_task.ProposerTask.batch, ["train", "--recipe", recipe, "--output", str(tmp_path / "again")]
    with monkeypatch.context() as patched:
        patched.setattr(
            proposer_task.ProposerTask,
            "batch",
            lambda task, step: (step == 70 and signal.raise_signal(signal.SIGINT)) or batch(task, step),
        )
        assert main(words) == 130
    assert main(words) == 1 and "--resume" in capsys.readouterr().err
    assert main([*words, "--resume"]) == 0
    assert all(np.allclose(a, b, atol=1e-4) for a, b in zip(weights(folder), weights(tmp_path / "again"), strict=True))


def test_fine_tuning_starts_from_a_shipped_model(tmp_path, monkeypatch):
    monkeypatch.setattr(proposer_task, "GATE_LENGTHS", (500,))
    assert main(["train", "--from", "ula2", "--samples", "1e4", "--output", str(tmp_path / "tuned")]) == 0
    parent, tuned = read_card(SHIPPED / "ula2"), read_card(tmp_path / "tuned")
    assert tuned.commands == [*parent.commands, "python train_model.py --from ula2 --samples 10000"]
    assert (
        tuned.samples_seen > parent.samples_seen and tuned.scores["validation_f"] > parent.scores["validation_f"] - 0.03
    )


def test_any_other_array_gets_the_judge_tuned_to_it(tmp_path):
    array = resdoa.CustomArray(positions_m=[[0, 0], [0.3, 0], [0, 0.3], [0.2, 0.35]])
    resdoa.save_array(array, tmp_path / "mine.yaml")
    assert main(["train", "--array", str(tmp_path / "mine.yaml"), "--samples", "2e4"]) == 0
    card = read_card(installed_models()["my-mine"])
    assert card.kind == "any" and card.commands[:-1] == read_card(SHIPPED / "judge").commands
    wave = array.steering(-110, 400e6)
    out = resdoa.Estimator(array, "my-mine").estimate(30 * np.outer(wave, wave.conj()) + np.eye(4), 500, 400e6)
    assert found(out.angles) == pytest.approx([-110], abs=0.5)


def test_triage_can_be_tuned_too_and_gets_a_gate_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(triage_task, "GATE_NOISES", ((2e-3, 1.0),))
    words = ["train", "--from", "triage", "--array", "uca:3:0.2wl", "--samples", "2e4", "--output", str(tmp_path / "t")]
    assert main(words) == 0
    assert [elements for elements, _ in read_card(tmp_path / "t").readout.gates] == [3]
    x = np.hstack([samples(("uca", 3, 0.2), [130], 20), noise(np.random.default_rng(0), 3, 500)])
    out = resdoa.Estimator("uca:3:0.2wl", tmp_path / "t").estimate(covariances(x))
    assert found(out.angles) == pytest.approx([130], abs=1) and out.counts[-1] == 0


def test_a_verdict_earns_by_its_hits_and_their_precision_and_pays_for_ghosts():
    array, rng = resdoa.UCA(5, 0.3), np.random.default_rng(0)
    drawn = staged_windows(rng, array, SceneConditions.plain(), np.tile([20.0, 150.0], (5, 1)), np.full((5, 2), 10))
    reported = [[20, 150, np.nan], [23, 150, np.nan], [20, np.nan, np.nan], [20, 150, 21], [np.nan] * 3]
    verdict = Directions.at(towards(reported))
    verdict.rates[:] = np.degrees(array.sensitivity(20.0))
    exact, imprecise, missing, doubled, silent = merits(Inquiry(array, False, None), verdict, drawn)
    assert (exact, missing, doubled, silent) == pytest.approx((1.1, 0.55, 0.65, 0)) and doubled < imprecise < exact


def test_a_model_recipe_and_checkpoint_of_version_1_still_serve(tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "data/training-v1", tmp_path / "stored")
    words = ["train", "--recipe", str(stored / "recipe.yaml"), "--output", str(stored / "interrupted"), "--resume"]
    assert main(words) == 0
    for folder in (stored / "model", stored / "interrupted"):
        out = resdoa.Estimator("ula:2:0.4wl", folder).estimate(covariances(samples(("ula", 2, 0.4), [20], 20)))
        assert found(out.angles) == pytest.approx([20], abs=1) and read_card(folder).samples_seen == 100_096
    assert recipe_of(stored / "interrupted").scenes.rough == 0
    for finished, resumed in zip(weights(stored / "model"), weights(stored / "interrupted"), strict=True):
        assert resumed == pytest.approx(finished, abs=0.02)


def test_the_exported_network_agrees_with_keras_and_holds_each_weight_once():
    rng, model = (
        np.random.default_rng(0),
        residual_network(50, 30, Architecture(widths=[128, 160], branch_dropout=0.1, input_gain=3)),
    )
    model.set_weights([weight + rng.normal(0, 0.05, weight.shape) for weight in model.get_weights()])
    network, features = to_litert(model), rng.standard_normal((171, 50)).astype(np.float32)
    assert np.allclose(Runner(network)(features), model(features), atol=1e-3)
    assert all(np.array_equal(a, b) for a, b in zip(weights_of(network), model.get_weights(), strict=True))
    assert len(network) < 1.2 * 4 * model.count_params()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("netwrok: {}", "netwrok"),
        ("version: 3", "upgrade"),
        ("seed: 1\nseed: 2", "duplicate"),
        ("scenes: {echo: 2}", "echo"),
        ("array: ula:20:0.5wl\nrole: proposer", "up to 16"),
    ],
)
def test_a_bad_recipe_gives_one_line(tmp_path, capsys, content, cause):
    (tmp_path / "bad.yaml").write_text(content)
    assert main(["train", "--recipe", str(tmp_path / "bad.yaml")]) == 1
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and cause in error


def test_training_without_tensorflow_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr("gnuradio.resdoa.cli.train.find_spec", lambda _: None)
    assert main(["train"]) == 1 and "[train]" in capsys.readouterr().err


def test_shipped_models_are_listed_whole_and_small(capsys):
    assert main(["models"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]]
    assert listed == ["judge", "paper-b", "triage", "uca4", "uca5", "uca8", *(f"ula{n}" for n in range(2, 9))]
    assert all(
        recipe_of(SHIPPED / name).samples and read_network(SHIPPED / name, read_card(SHIPPED / name)) for name in listed
    )
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*")) < 30e6


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        ("network.tflite", lambda content: content[:-100], "checksum"),
        ("card.yaml", lambda content: content.replace(b"version: 1", b"version: 3", 1), "upgrade"),
        ("card.yaml", lambda content: content.replace(b"bins: 48", b"bins: 64", 1), "does not describe"),
        ("card.yaml", lambda content: content[:60], "card.yaml"),
        ("card.yaml", lambda _: b"!!python/object/apply:os.getcwd []", "not valid"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, spoil, cause):
    folder = shutil.copytree(SHIPPED / "ula2", tmp_path / "model")
    (folder / file).write_bytes(spoil((folder / file).read_bytes()))
    with pytest.raises(resdoa.ModelError, match=cause):
        resdoa.Estimator("ula:2:0.5wl", model=folder)
