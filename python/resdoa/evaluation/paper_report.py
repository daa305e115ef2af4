# SPDX-License-Identifier: GPL-3.0-or-later
"""The experiments of Liu (2020), for any estimator of an 8-element half-wave line."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ..arrays.uniform import ULA
from ..estimation.estimator import Estimator
from ..estimation.network.card import PaperReadout, read_card, read_network
from ..estimation.network.catalogue import SHIPPED, find_model
from ..estimation.network.runner import Runner
from ..estimation.paper.equations import bin_angles, paper_logits, read_angles
from ..simulation.paper import VALIDATION_LIMIT, PaperConditions, ideal_windows, paper_windows
from .scoring import Score, match, score_bins
from .tables import table

ARRAY, DEGREES = ULA(8, 0.5), bin_angles(180)
SIX_SOURCES = np.array([-60.0, -59, -27, -25, 0, 10]) + np.arange(51)[:, None]
CASES = {
    "A, 5 sources": PaperConditions(sources=(5, 5)).for_validation(),
    **{f"B, {k} source{'s' * (k > 1)}": PaperConditions(sources=(k, k)).for_validation() for k in (1, 3, 5, 7)},
    "C, 4 sources": PaperConditions(sources=(4, 4), validation_snr_db=(5, 20), validation_jitter=0).for_validation(),
}
SNRS_DB, OFFSETS = (7, 10, 15), np.arange(0, 0.51, 0.05)


class Contestant(NamedTuple):
    """Angles from covariances: ``fine`` as the blocks give them, ``whole`` before any interpolation."""

    fine: Callable[[np.ndarray], np.ndarray]
    whole: Callable[[np.ndarray], np.ndarray]
    samples_seen: int | None


def contestant(model: str | None) -> Contestant:
    """A model by name or folder, ``"root-music"``, or with None the default estimator."""
    estimator = Estimator(ARRAY, method=model) if model == "root-music" else Estimator(ARRAY, model)

    def fine(covariances: np.ndarray) -> np.ndarray:
        return estimator.estimate(covariances).angles

    if model == "root-music":
        return Contestant(fine, fine, None)
    folder = find_model(model) if model else SHIPPED / "ula8"
    card = read_card(folder)
    if not isinstance(readout := card.readout, PaperReadout):
        return Contestant(fine, fine, card.samples_seen)
    runner = Runner(read_network(folder, card))
    return Contestant(
        fine,
        lambda r: read_angles(paper_logits(runner, r, readout.both_ways), readout.threshold, False),
        card.samples_seen,
    )


def paper_report(models: list[str], windows: int, seed: int, folder: Path | None) -> Iterator[str]:
    """Markdown tables for ``models``, the default estimator and root-MUSIC. With a ``folder``, the figures too."""
    entrants = {Path(model).name: contestant(model) for model in models}
    entrants |= {"default": contestant(None), "root-music": contestant("root-music")}
    rng = np.random.default_rng([seed, 200])

    def on_bins(covariances: np.ndarray, truths: np.ndarray) -> list[Score]:
        return [score_bins(entry.whole(covariances), truths, DEGREES) for entry in entrants.values()]

    rows: list[list[object]] = [
        ["samples seen", *(f"{c.samples_seen:,}" if c.samples_seen else "-" for c in entrants.values())]
    ]
    for name, conditions in CASES.items():
        scores = on_bins(*paper_windows(rng, ARRAY, conditions, windows))
        rows.append([name, *(f"{s.precision:.3f} / {s.recall:.3f} / {s.f:.3f}" for s in scores)])
    yield table(f"Precision / recall / F on whole-degree bins, {windows:,} windows each", ["case", *entrants], rows)

    rows = []
    for name, conditions in CASES.items():
        covariances, truths = paper_windows(rng, ARRAY, conditions, windows)
        rows.append([name, *(match(entry.fine(covariances), truths, 1.0).f for entry in entrants.values())])
    yield table("F within one degree, after interpolation", ["case", *entrants], rows)

    sets = [(k, snr) for snr in SNRS_DB for k in (1, 3, 5, 7)]
    by_snr = [
        [
            s.f
            for s in on_bins(
                *paper_windows(
                    rng, ARRAY, PaperConditions(sources=(k, k), validation_snr_db=(snr, snr)).for_validation(), windows
                )
            )
        ]
        for k, snr in sets
    ]
    yield table(
        "Fig. 3a: F against SNR",
        ["sources", "SNR, dB", *entrants],
        [[*key, *f] for key, f in zip(sets, by_snr, strict=True)],
    )

    sweep = np.tile(SIX_SOURCES, (max(windows // len(SIX_SOURCES), 1), 1))
    swept = ideal_windows(rng, ARRAY, sweep, 10)
    yield table(
        f"Fig. 3b: six sources, the sweep made {len(sweep) // len(SIX_SOURCES)} times",
        ["", *entrants],
        [["F", *(f"{s.f:.4f}" for s in on_bins(swept, sweep))]],
    )

    pairs = rng.uniform(-VALIDATION_LIMIT, VALIDATION_LIMIT, (windows, 2))
    paired = ideal_windows(rng, ARRAY, pairs, 10)
    errors = [match(entry.fine(paired), pairs, 1.0) for entry in entrants.values()]
    measures: dict[str, Callable[[np.ndarray], Any]] = {
        "mean absolute error, degrees": np.mean,
        "its deviation": np.std,
        "share under 0.25 degrees": lambda e: np.mean(e < 0.25),
    }
    rows = [
        [name, *(float(measure(s.errors)) if len(s.errors) else np.nan for s in errors)]
        for name, measure in measures.items()
    ]
    yield table(
        "Fig. 4a: two 10 dB sources at any angles",
        ["", *entrants],
        [*rows, ["F within 1 degree", *(s.f for s in errors)]],
    )

    _, whole = paper_windows(rng, ARRAY, PaperConditions(sources=(2, 2), limit=VALIDATION_LIMIT), windows)
    shifted = [whole + min(offset, 0.4999) * rng.choice([-1, 1], whole.shape) for offset in OFFSETS]
    by_offset = [[s.f for s in on_bins(ideal_windows(rng, ARRAY, truths, 10), truths)] for truths in shifted]
    yield table(
        "Fig. 4b: F against the offset from a whole degree",
        ["offset", *entrants],
        [[f"{o:.2f}", *f] for o, f in zip(OFFSETS, by_offset, strict=True)],
    )

    if folder:
        first_sweep = next(iter(entrants.values())).whole(swept[: len(SIX_SOURCES)])
        _plot(list(entrants), np.array(by_snr), first_sweep, errors, np.array(by_offset), folder / "paper.png")


def _plot(
    names: list[str], by_snr: np.ndarray, sweep: np.ndarray, errors: list[Score], by_offset: np.ndarray, path: Path
) -> None:
    figure = Figure(figsize=(10, 7), dpi=90, layout="constrained")
    (snr_axes, sweep_axes), (error_axes, offset_axes) = figure.subplots(2, 2)
    for snr, f_scores in zip(SNRS_DB, by_snr[:, 0].reshape(len(SNRS_DB), -1), strict=True):
        snr_axes.plot((1, 3, 5, 7), f_scores, marker="o", label=f"{snr} dB")
    snr_axes.set(title=f"Fig. 3a: {names[0]}", xlabel="sources", ylabel="F-score", xticks=(1, 3, 5, 7))
    sweep_axes.plot(SIX_SOURCES, color="0.7", linewidth=0.8)
    sweep_axes.plot(sweep, "C0.", markersize=3)
    sweep_axes.set(title=f"Fig. 3b: {names[0]} (dots) and the truth", xlabel="shift, degrees", ylabel="angle, degrees")
    for index, name in enumerate(names):
        weights = np.full(len(errors[index].errors), 1 / max(len(errors[index].errors), 1))
        error_axes.hist(errors[index].errors, np.arange(0, 0.61, 0.025), weights=weights, histtype="step", label=name)
        offset_axes.plot(OFFSETS, by_offset[:, index], marker=".", label=name)
    error_axes.set(title="Fig. 4a", xlabel="absolute error, degrees", ylabel="share")
    offset_axes.set(title="Fig. 4b", xlabel="offset from a whole degree", ylabel="F-score")
    for axes in (snr_axes, error_axes, offset_axes):
        axes.legend()
        axes.grid(alpha=0.3)
    figure.savefig(path)
