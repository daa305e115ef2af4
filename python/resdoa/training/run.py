# SPDX-License-Identifier: GPL-3.0-or-later
"""A whole training run, from a recipe to a model folder."""

import sys
from pathlib import Path

import msgspec

from ..arrays.array import Array
from ..arrays.text import parse_array
from ..checks import MAX_NETWORK_ELEMENTS
from ..errors import ModelError, ParameterError
from ..estimation.network.card import Card, checksum, read_card, read_network, write_model
from ..simulation.paper import PaperConditions
from .checkpoint import CHECKPOINT_FILE, Progress, load_checkpoint
from .curves import plot_curves
from .loop import Trainer
from .paper_task import PaperTask
from .proposer_task import ProposerTask
from .recipe import Recipe
from .task import Task

CURVES_FILE = "training.png"


def train(recipe: Recipe, folder: Path, command: str, start: Path | None = None) -> Card:
    """Train from scratch, or from the model in the folder ``start``, and write the model to ``folder``."""
    array = parse_array(recipe.array)
    progress = Progress(recipe=recipe, commands=[command])
    if start:
        from .export import weights_of

        parent = read_card(start)
        if (parent.kind, parent.elements) != (array.kind, array.elements):
            raise ModelError(f"{start} is for {parent.kind}:{parent.elements}, not {array}: start from another model")
        weights = weights_of(read_network(start, parent))
        progress.commands[:0], progress.inherited_samples = parent.commands, parent.samples_seen
    task = _task(recipe, array)
    trainer = Trainer(task, progress, folder)
    if start:
        trainer.start_from(weights)
    folder.mkdir(parents=True, exist_ok=True)
    return _complete(trainer, task, progress, folder)


def resume(folder: Path) -> Card:
    """Go on from the checkpoint in ``folder``, with the recipe that it holds."""
    progress, variables = load_checkpoint(folder)
    task = _task(progress.recipe, parse_array(progress.recipe.array))
    trainer = Trainer(task, progress, folder)
    trainer.restore(variables)
    return _complete(trainer, task, progress, folder)


def _task(recipe: Recipe, array: Array) -> Task:
    """The recipe's task. Fills in the recipe's defaults, so that checkpoints and cards hold the whole of it."""
    if array.elements > MAX_NETWORK_ELEMENTS:
        raise ParameterError(f"networks serve up to {MAX_NETWORK_ELEMENTS} elements: use the method music for {array}")
    scenes = recipe.scenes
    task = (
        PaperTask(recipe, array, scenes) if isinstance(scenes, PaperConditions) else ProposerTask(recipe, array, scenes)
    )
    recipe.network.widths, recipe.network.bins = recipe.network.widths or task.widths, task.bins
    return task


def _complete(trainer: Trainer, task: Task, progress: Progress, folder: Path) -> Card:
    trainer.run()
    from .export import to_litert  # late, so that a machine with another Keras backend can do the training itself

    print("calibrating and exporting", file=sys.stderr)
    readout, scores = task.finish(trainer.predict)
    network, array = to_litert(trainer.model), parse_array(progress.recipe.array)
    card = Card(
        kind="uca" if array.circular else "ula",
        elements=array.elements,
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
