# SPDX-License-Identifier: GPL-3.0-or-later
"""A whole training run, from a recipe to a model folder."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from ..arrays.uniform import UniformArray
from ..errors import ModelError, ParameterError
from ..estimation.network.card import Card, checksum, read_card, read_network, write_model
from ..simulation.paper import PaperConditions
from .checkpoint import CHECKPOINT_FILE, Progress, load_checkpoint
from .curves import plot_curves
from .judge_task import JudgeTask
from .loop import Trainer
from .paper_task import PaperTask
from .proposer_task import ProposerTask
from .recipe import MOST_PROPOSER_ELEMENTS, Recipe, can_have_proposer
from .task import Task
from .triage_task import TriageTask

CURVES_FILE = "training.png"


def train(recipe: Recipe, folder: Path, command: str, start: Path | None = None) -> Card:
    """Train from scratch, or from the model in the folder ``start``, and write the model to ``folder``."""
    progress = Progress(recipe=recipe, commands=[command])
    if start:
        from .export import weights_of

        parent = read_card(start)
        if (parent.kind, parent.elements) != _serves(recipe):
            made_for = "for any array" if parent.kind == "any" else f"for {parent.kind}:{parent.elements}"
            raise ModelError(f"{start} is {made_for}, which does not suit {recipe.array}: start from another model")
        weights = weights_of(read_network(start, parent))
        progress.commands[:0], progress.inherited_samples = parent.commands, parent.samples_seen
    task = _task(recipe)
    trainer = Trainer(task, progress, folder)
    if start:
        trainer.start_from(weights)
    folder.mkdir(parents=True, exist_ok=True)
    return _complete(trainer, task, progress, folder)


def resume(folder: Path) -> Card:
    """Go on from the checkpoint in ``folder``, with the recipe that it holds."""
    progress, variables = load_checkpoint(folder)
    task = _task(progress.recipe)
    trainer = Trainer(task, progress, folder)
    trainer.restore(variables)
    return _complete(trainer, task, progress, folder)


def _task(recipe: Recipe) -> Task:
    """The recipe's task. Fills in the recipe's defaults, so that checkpoints and cards hold the whole of it."""
    array, scenes = recipe.target(), recipe.scenes
    task: Task
    if isinstance(scenes, PaperConditions):
        task = PaperTask(recipe, array, scenes)
    elif recipe.makes() == "judge":
        task = JudgeTask(recipe, array, scenes)
    elif recipe.makes() == "triage":
        task = TriageTask(recipe, array, scenes)
    elif isinstance(array, UniformArray) and can_have_proposer(array):
        task = ProposerTask(recipe, array, scenes)
    else:
        raise ParameterError(
            f"a proposer needs a uniform line or circle of up to {MOST_PROPOSER_ELEMENTS} ideal antennas, not "
            f"{recipe.array}: leave the role out, to tune a judge"
        )
    recipe.network.widths, recipe.network.bins = recipe.network.widths or task.widths, task.bins or None
    return task


def _serves(recipe: Recipe) -> tuple[Any, int | None]:
    """The kind of array and the element count that the recipe's card states."""
    array = recipe.target()
    return ("any", None) if recipe.makes() != "proposer" or not array else (array.kind, array.elements)


def _complete(trainer: Trainer, task: Task, progress: Progress, folder: Path) -> Card:
    trainer.run()
    from .export import to_litert  # late, so that a machine with another Keras backend can do the training itself

    print("calibrating and exporting", file=sys.stderr)
    readout, scores = task.finish(trainer.predict)
    network, (kind, elements) = to_litert(trainer.model), _serves(progress.recipe)
    card = Card(
        kind=kind,
        elements=elements,
        readout=readout,
        commands=progress.commands,
        samples_seen=progress.inherited_samples + progress.samples,
        weights=trainer.model.count_params(),
        scores={name: round(score, 4) for name, score in scores.items()},
        recipe=msgspec.to_builtins(progress.recipe),
        sha256=checksum(network),
    )
    write_model(folder, card, network)
    plot_curves(progress.history, folder / CURVES_FILE)
    (folder / CHECKPOINT_FILE).unlink()
    return card
