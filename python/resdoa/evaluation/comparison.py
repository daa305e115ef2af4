# SPDX-License-Identifier: GPL-3.0-or-later
"""A model beside the classical methods and the Cramer-Rao bound."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..arrays.array import Array
from ..arrays.bounds import cramer_rao_bound
from ..arrays.uniform import ULA
from ..estimation.estimator import Estimator
from ..simulation.scenes import Windows
from . import trials
from .scoring import Score, coverage, match
from .tables import table

NOISE_FACTOR = 20  # false alarms are rare, so they get this many times the windows
MODEL = "network"


def rivals(array: Array) -> dict[str, Estimator]:
    """The classical estimators that suit ``array``. None is told the count. The first three appear in sweeps."""
    uniform_line = isinstance(array, ULA) and not array.pattern
    music = "root-music" if uniform_line else "music"
    made = {
        f"{music} mdl": Estimator(array, method=music),
        f"{music} threshold": Estimator(array, method=music, sources="threshold"),
    }
    if array.opposites is not None:
        made[f"{music} mdl FB"] = Estimator(array, method=music, forward_backward=True)
    made[f"{music} gap"] = Estimator(array, method=music, sources="gap")
    others = ("esprit", "capon", "bartlett") if uniform_line else ("capon", "bartlett")
    return made | {f"{method} mdl": Estimator(array, method=method) for method in others}


def comparison_report(array: Array, model: str | None, windows: int, seed: int, folder: Path | None) -> Iterator[str]:
    """Markdown tables, one at a time. With a ``folder``, the sweeps are also drawn there."""
    estimators = {MODEL: Estimator(array, model), **rivals(array)}
    limit, rng = trials.tolerance(array), np.random.default_rng([seed, 100])
    yield f"{array}, {windows:,} windows a scene. A hit is within {limit:g} degrees.\n"

    scores, honesty = [], []
    for name, trial in trials.CONDITIONS.items():
        if trial.sources[0] < array.elements:
            drawn, _ = trial.draw(rng, array, windows)
            found = estimators[MODEL].estimate(drawn.covariances, trial.snapshots)
            hits = match(found.angles, drawn.angles, limit)
            scores.append([name, *(_score(estimator, drawn, limit).f for estimator in estimators.values())])
            honesty.append(
                [
                    name,
                    hits.precision,
                    hits.recall,
                    hits.rms,
                    coverage(found.angles, found.sigmas, drawn.angles),
                    float(found.fit.mean()),
                ]
            )
    scores.append(["mean 1 - F", *(1 - np.array([row[1:] for row in scores], float).mean(axis=0))])
    yield table("F-score", ["scene", *estimators], scores)
    yield table(
        "The network in detail",
        ["scene", "precision", "recall", "rms error, degrees", "within 2 sigma", "fit"],
        honesty,
    )

    alarms = []
    for name, trial in trials.NOISES.items():
        drawn, _ = trial.draw(rng, array, NOISE_FACTOR * windows)
        shown = list(estimators.values())[:3]
        alarms.append([name, *(f"{np.count_nonzero(e.estimate(drawn.covariances).counts):,}" for e in shown)])
    yield table(
        f"Windows of noise that report a source, of {NOISE_FACTOR * windows:,}",
        ["noise", *list(estimators)[:3]],
        alarms,
    )

    shown_estimators = dict(list(estimators.items())[:4])
    for setting, effects in (("ideal", {}), ("room", trials.ROOM)):
        results = [
            (sweep, _sweep(sweep, shown_estimators, rng, windows, not effects))
            for sweep in trials.sweeps(array, effects)
        ]
        for sweep, (f_scores, errors, bound) in results:
            head = [
                sweep.label,
                *(f"F {name}" for name in shown_estimators),
                *(f"rms {name}" for name in shown_estimators),
                "bound",
            ]
            rows = [
                [f"{value:g}", *f, *rms, least]
                for value, f, rms, least in zip(sweep.values, f_scores, errors, bound, strict=True)
            ]
            yield table(f"Against {sweep.label}: {setting}", head, rows)
        if folder:
            _plot(
                results,
                list(shown_estimators),
                f"{array}, {setting}",
                folder / f"{array.kind}{array.elements}-{setting}.png",
            )


Curves = tuple[np.ndarray, np.ndarray, np.ndarray]  # F and rms error [points, estimators], and the bound [points]


def _score(estimator: Estimator, drawn: Windows, limit: float) -> Score:
    return match(estimator.estimate(drawn.covariances, int(drawn.snapshots[0])).angles, drawn.angles, limit)


def _sweep(
    sweep: trials.Sweep, estimators: dict[str, Estimator], rng: np.random.Generator, windows: int, ideal: bool
) -> Curves:
    array = estimators[MODEL].array
    limit, scores, bound = trials.tolerance(array), [], []
    for value in sweep.values:
        trial = sweep.trial(value)
        drawn, snr_db = trial.draw(rng, array, windows)
        scores.append([_score(estimator, drawn, limit) for estimator in estimators.values()])
        least = (
            cramer_rao_bound(array, drawn.angles[:300, : snr_db.shape[1]], snr_db[:300], trial.snapshots)
            if ideal
            else np.zeros(0)
        )
        least = least[least < limit]  # the rms error counts hits only, so the bound counts the sources that can be hit
        bound.append(np.sqrt(np.mean(least**2)) if len(least) else np.nan)
    return (
        np.array([[s.f for s in row] for row in scores]),
        np.array([[s.rms for s in row] for row in scores]),
        np.array(bound),
    )


def _plot(results: list[tuple[trials.Sweep, Curves]], names: list[str], title: str, path: Path) -> None:
    figure = Figure(figsize=(3.3 * len(results), 5.6), dpi=90, layout="constrained")
    for (top, bottom), (sweep, (f_scores, errors, bound)) in zip(
        figure.subplots(2, len(results)).T, results, strict=True
    ):
        for index, name in enumerate(names):
            look = {"label": name, "marker": ".", "linewidth": 1.0 if index else 2.5, "zorder": -index}
            top.plot(sweep.values, f_scores[:, index], **look)
            bottom.plot(sweep.values, errors[:, index], **look)
        if np.isfinite(bound).any():
            bottom.plot(sweep.values, bound, "k--", linewidth=1, label="Cramer-Rao bound")
        scale = "log" if sweep.logarithmic else "linear"
        top.set(xscale=scale, ylim=(-0.02, 1.02), ylabel="F-score")
        bottom.set(xscale=scale, xlabel=sweep.label, ylabel="rms error of hits, degrees")
        low, high = bottom.dataLim.intervaly
        bottom.set_yscale("log" if high > 20 * low else "linear")
        bottom.yaxis.set_major_formatter("{x:g}")
        for axes in (top, bottom):
            axes.grid(alpha=0.3)
            if sweep.logarithmic:
                axes.set_xticks(sweep.values[::2], [f"{value:,.10g}" for value in sweep.values[::2]])
    figure.suptitle(title)
    figure.legend(*bottom.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path)
