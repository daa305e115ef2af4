# SPDX-License-Identifier: GPL-3.0-or-later
"""Optimisers and their learning-rate schedules, as functions of the share of the run that is done."""

import keras

from .model import HEAD
from .recipe import Optimiser

PAPER_STEPS, PAPER_WARM_UP, PAPER_DECAY_START = 2_000_000, 200_000, 400_000
WARM_UP, DECAY_START = 0.02, 0.3


def build_optimiser(settings: Optimiser) -> keras.Optimizer:
    """Plain SGD, or Muon on the hidden matrices with AdamW on the rest."""
    if settings.name == "sgd":
        return keras.optimizers.SGD(settings.learning_rate)
    # On a CPU each Newton-Schulz step costs a tenth of the batch's own arithmetic, and three orthogonalise enough.
    return keras.optimizers.Muon(
        settings.learning_rate, weight_decay=settings.weight_decay, exclude_layers=[HEAD], ns_steps=3, momentum=0.9
    )


def learning_rate(settings: Optimiser, progress: float) -> float:
    """The rate at ``progress`` in 0..1. For SGD it is Eq. 13, with the paper's steps scaled to the run."""
    if settings.name == "sgd":
        step = max(progress * PAPER_STEPS, 1)
        return settings.learning_rate * min(step / PAPER_WARM_UP, 1, (PAPER_DECAY_START / step) ** 2)
    return settings.learning_rate * max(min(progress / WARM_UP, 1, (1 - progress) / (1 - DECAY_START)), 0.003)
