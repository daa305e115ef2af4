# SPDX-License-Identifier: GPL-3.0-or-later
"""Losses and calibrations that the tasks share."""

from typing import Any

import numpy as np
from keras import ops

TAIL_CASES, LOWEST_GATE = 30, -3.0


def spectrum_loss(name: str, labels: Any, logits: Any) -> Any:
    """Squared error |u - label|^2 of u = sigmoid(logits), or their cross-entropy, summed over the bins (Eq. 11)."""
    if name == "squared-error":
        return ops.sum(ops.square(ops.sigmoid(logits) - labels), axis=-1)
    return ops.sum(ops.softplus(logits) - labels * logits, axis=-1)


def quantile_loss(excess: Any, quantile: float) -> Any:
    """Least where a share ``quantile`` of the values lie under the prediction; ``excess`` is value less prediction."""
    return ops.maximum(quantile * excess, (quantile - 1) * excess)


def rarely_passed(odds: np.ndarray, allowed: float) -> float:
    """The level that ``allowed`` of the values ``odds`` would pass. Their tail is exponential, so a few fix it."""
    highest = np.sort(odds)[-TAIL_CASES:]
    if len(highest) <= allowed:
        return LOWEST_GATE
    return max(float(highest[0] + np.mean(highest - highest[0]) * np.log(len(highest) / allowed)), LOWEST_GATE)
