# SPDX-License-Identifier: GPL-3.0-or-later
"""What the training loop needs to know about a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..estimation.network.card import Readout

Predictor = Callable[[np.ndarray], np.ndarray]


class Task(ABC):
    """Inputs, labels, loss and validation of one kind of model.

    Attributes:
        inputs: Length of the feature vector.
        outputs: Number of logits.
        bins: How many of the logits are the spectrum.
        widths: Stage widths for a recipe that gives none.
    """

    inputs: int
    outputs: int
    bins: int
    widths: list[int]

    @abstractmethod
    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Features and labels of one step, a function of the seed and ``step`` alone, so that a resumed run agrees."""

    @abstractmethod
    def loss(self, labels: Any, logits: Any) -> Any:
        """Loss per sample, in Keras operations."""

    @abstractmethod
    def validate(self, predict: Predictor) -> float:
        """A quick F-score on scenes that are never trained on."""

    @abstractmethod
    def finish(self, predict: Predictor) -> tuple[Readout, dict[str, float]]:
        """Calibrate the read-out of the trained network, and score it for the model card."""
