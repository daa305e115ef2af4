# SPDX-License-Identifier: GPL-3.0-or-later
"""The training loop."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import keras
import numpy as np
from tqdm import tqdm

from ..errors import ModelError, ParameterError
from .checkpoint import Progress, save_checkpoint
from .model import residual_network
from .optimisers import build_optimiser, learning_rate
from .task import Task

CHECKPOINT_SECONDS = 30
VALIDATIONS = 20
EMPTY_BIN_LOGIT = -4.0


class Trainer:
    """Trains one network on one task, and keeps a checkpoint in ``folder``."""

    def __init__(self, task: Task, progress: Progress, folder: Path) -> None:
        self._task, self._progress, self._folder = task, progress, folder
        recipe = progress.recipe
        keras.utils.set_random_seed(recipe.seed)
        self.model = residual_network(task.inputs, task.outputs, recipe.network, EMPTY_BIN_LOGIT)
        self._optimiser = build_optimiser(recipe.optimiser)
        self._optimiser.build(self.model.trainable_variables)
        self.model.compile(self._optimiser, task.loss)
        self._variables = self.model.variables + self._optimiser.variables

    def start_from(self, weights: list[np.ndarray]) -> None:
        """Take another model's weights, to fine-tune them."""
        if [weight.shape for weight in weights] != [weight.shape for weight in self.model.get_weights()]:
            raise ModelError("the starting model has another array or network shape: leave those out of the recipe")
        self.model.set_weights(weights)

    def restore(self, values: list[np.ndarray]) -> None:
        """Take a checkpoint's weights and optimiser state."""
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(value)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.model.predict(features, batch_size=4096, verbose=0)

    def run(self) -> None:
        """Train until the budget is spent. Ctrl-C saves a checkpoint, then raises KeyboardInterrupt."""
        progress, losses = self._progress, []
        saved_at = progress.seconds
        layout = "{l_bar}{bar}| {elapsed} spent, {remaining} left{postfix}"
        bar = tqdm(desc="training", total=1, initial=min(progress.share, 1), bar_format=layout, disable=None)
        with bar, _deferred_interrupt() as interrupted:
            while progress.share < 1 and not interrupted.is_set():
                started = time.monotonic()
                losses.append(self._step())
                progress.seconds += time.monotonic() - started
                bar.update(min(progress.share, 1) - bar.n)
                if progress.share >= min((len(progress.history) + 1) / VALIDATIONS, 1):
                    self._validate(float(np.mean(losses)))
                    losses.clear()
                if progress.seconds - saved_at > CHECKPOINT_SECONDS:
                    saved_at = progress.seconds
                    self._save()
            self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def _step(self) -> float:
        progress = self._progress
        self._optimiser.learning_rate = learning_rate(progress.recipe.optimiser, progress.share)
        loss = float(self.model.train_on_batch(*self._task.batch(progress.steps)))
        self.model.reset_metrics()
        if not np.isfinite(loss):
            raise ParameterError("the loss is no longer finite: lower optimiser.learning_rate in the recipe")
        progress.steps += 1
        return loss

    def _validate(self, loss: float) -> None:
        progress, f_score = self._progress, self._task.validate(self.predict)
        progress.history.append((progress.samples, loss, f_score))
        tqdm.write(
            f"{min(progress.share, 1):4.0%}  {progress.samples:>12,} samples  "
            f"{progress.samples / progress.seconds:7,.0f}/s"
            f"  loss {loss:.4f}  validation F {f_score:.4f}",
            sys.stderr,
        )

    def _save(self) -> None:
        save_checkpoint(self._folder, self._progress, [variable.numpy() for variable in self._variables])


@contextmanager
def _deferred_interrupt() -> Iterator[Event]:
    """Hold Ctrl-C until the step is whole, so that the checkpoint is consistent."""
    interrupted = Event()
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
