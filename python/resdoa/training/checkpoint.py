# SPDX-License-Identifier: GPL-3.0-or-later
"""Checkpoints: the weights, the optimiser's state and the run so far, in one NumPy archive with no pickles."""

import io
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from ..errors import FileFormatError
from ..storage import write_atomically
from .recipe import Recipe, upgraded

VERSION = 2  # holds a recipe of version 2
CHECKPOINT_FILE = "checkpoint.npz"


class Progress(msgspec.Struct, kw_only=True):
    """A run so far.

    Attributes:
        recipe: The recipe, with every default filled in.
        commands: The commands that made the starting weights, then this run's.
        inherited_samples: Samples that the starting weights had seen.
        steps: Batches done.
        seconds: Time spent training.
        history: Samples seen, mean loss and validation F at each validation.
    """

    version: int = VERSION
    recipe: Recipe
    commands: list[str]
    inherited_samples: int = 0
    steps: int = 0
    seconds: float = 0.0
    history: list[tuple[int, float, float]] = []

    @property
    def samples(self) -> int:
        return self.steps * self.recipe.optimiser.batch

    @property
    def share(self) -> float:
        """How much of the budget is spent; 1 or more at the end."""
        return max(self.samples / (self.recipe.samples or np.inf), self.seconds / 60 / (self.recipe.minutes or np.inf))


def save_checkpoint(folder: Path, progress: Progress, variables: list[np.ndarray]) -> None:
    archive = io.BytesIO()
    np.savez(archive, np.frombuffer(msgspec.json.encode(progress), np.uint8), *variables)
    write_atomically(folder / CHECKPOINT_FILE, archive.getvalue())


def load_checkpoint(folder: Path) -> tuple[Progress, list[np.ndarray]]:
    path = folder / CHECKPOINT_FILE
    try:
        with np.load(path) as archive:
            text, *variables = (archive[f"arr_{index}"] for index in range(len(archive)))
        stored = msgspec.json.decode(text.tobytes(), type=dict)
        progress = msgspec.convert(stored | {"recipe": upgraded(stored["recipe"])}, Progress)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, msgspec.MsgspecError) as error:
        raise FileFormatError(f"{path} is damaged ({error}): start again with --overwrite") from None
    if progress.version > VERSION:
        raise FileFormatError(f"{path} has format version {progress.version}, newer than {VERSION}: upgrade gr-resdoa")
    return progress, variables
