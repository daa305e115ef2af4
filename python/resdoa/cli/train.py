# SPDX-License-Identifier: GPL-3.0-or-later
"""Train a model for an array. ``python train_model.py`` is the same command."""

import argparse
import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError, ResdoaError

if TYPE_CHECKING:
    from ..training.recipe import Recipe

DEFAULT_MINUTES = 20
FINE_TUNING_RATE = 0.3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--array", help="such as ula:12:0.5wl, uca:6:0.2m or mine.yaml (default: the recipe's, ula:8:0.5wl)"
    )
    parser.add_argument("--recipe", help="a YAML file, or a built-in recipe such as default or paper-b")
    parser.add_argument(
        "--minutes", type=float, help=f"time to train for (default: the recipe's, or {DEFAULT_MINUTES})"
    )
    parser.add_argument("--samples", type=float, help="samples to train on; unlike a time, this repeats exactly")
    parser.add_argument("--seed", type=int, help="default: the recipe's, 0")
    parser.add_argument("--from", dest="start", metavar="MODEL", help="fine-tune this model: a name or a folder")
    parser.add_argument("--output", type=Path, help="model folder (default: my-ula8 or the like, among your models)")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on from the folder's checkpoint")
    existing.add_argument("--overwrite", action="store_true", help="replace the folder's model or checkpoint")


def run(args: argparse.Namespace) -> None:
    from ..arrays.text import parse_array
    from ..estimation.network.card import CARD_FILE
    from ..estimation.network.catalogue import SHIPPED_JUDGE, find_model, user_folder
    from ..training.checkpoint import CHECKPOINT_FILE
    from ..training.recipe import can_have_proposer

    start = find_model(args.start) if args.start else None
    if args.array and not (start or args.recipe or can_have_proposer(parse_array(args.array))):
        start, args.start = SHIPPED_JUDGE, SHIPPED_JUDGE.name
    recipe = _recipe(args, start)
    array = recipe.target()
    if args.recipe not in (None, "default") or not array:
        name = Path(args.recipe or "judge").stem
    else:
        name = Path(recipe.array).stem if Path(recipe.array).is_file() else f"{array.kind}{array.elements}"
    folder = (args.output or user_folder() / f"my-{name}").expanduser()
    if args.resume and not (folder / CHECKPOINT_FILE).is_file():
        raise ParameterError(f"{folder} holds no checkpoint: repeat the first run's options, or leave out --resume")
    if not args.resume and not args.overwrite:
        if (folder / CHECKPOINT_FILE).exists():
            raise ParameterError(f"{folder} holds an unfinished run: add --resume, --overwrite or another --output")
        if (folder / CARD_FILE).exists():
            raise ParameterError(f"{folder} already holds a model: add --overwrite or another --output")
    if not all(map(find_spec, ("keras", os.environ.get("KERAS_BACKEND", "tensorflow")))):
        raise ResdoaError("training needs TensorFlow and Keras: run `pip install '.[train]'` in gr-resdoa's folder")

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    from ..training.run import resume, train

    try:
        card = resume(folder) if args.resume else train(recipe, folder, _command(args), start)
    except KeyboardInterrupt:
        if (folder / CHECKPOINT_FILE).exists():
            print("stopped: the same command with --resume goes on from here", file=sys.stderr)
        raise
    print(f"validation F {card.scores['validation_f']:.3f} after {card.samples_seen:,} samples", file=sys.stderr)
    if card.kind == "any":
        print(f"to use this model, give --model {shlex.quote(str(folder))}", file=sys.stderr)
    print(folder)


def _recipe(args: argparse.Namespace, start: Path | None) -> "Recipe":
    """The named recipe, else the starting model's at a gentler rate, else the default; then the options on top."""
    from msgspec.structs import replace

    from ..training.recipe import load_recipe, recipe_of

    recipe = load_recipe(args.recipe or "default")
    if start and args.recipe:
        recipe.network = replace(recipe_of(start).network, both_ways=recipe.network.both_ways)
    elif start:
        recipe = recipe_of(start)
        recipe.optimiser.learning_rate *= FINE_TUNING_RATE
        recipe.seed, recipe.samples, recipe.minutes = recipe.seed + 1, None, None
    recipe.array = args.array or recipe.array
    recipe.seed = recipe.seed if args.seed is None else checks.whole("--seed", args.seed, 0, 2**32 - 1)
    if args.minutes is not None or args.samples is not None:
        recipe.minutes = None if args.minutes is None else checks.positive("--minutes", args.minutes)
        recipe.samples = None if args.samples is None else checks.whole("--samples", args.samples, 1)
    if not recipe.minutes and not recipe.samples:
        recipe.minutes = DEFAULT_MINUTES
    return recipe


def _command(args: argparse.Namespace) -> str:
    """The command that repeats this run, for the model's card."""
    options = {
        "--from": args.start,
        **{f"--{n}": getattr(args, n) for n in ("recipe", "array", "seed", "samples", "minutes")},
    }
    given = [
        (name, f"{value:.12g}" if isinstance(value, float) else str(value))
        for name, value in options.items()
        if value is not None
    ]
    return shlex.join(["python", "train_model.py", *(word for pair in given for word in pair)])
