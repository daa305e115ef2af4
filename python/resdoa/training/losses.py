# SPDX-License-Identifier: GPL-3.0-or-later
"""Losses on a spectrum of sigmoid bins, summed over the bins as in Eq. 11."""

from typing import Any

from keras import ops


def spectrum_loss(name: str, labels: Any, logits: Any) -> Any:
    """Squared error |u - label|^2 of u = sigmoid(logits), or their cross-entropy, per sample."""
    if name == "squared-error":
        return ops.sum(ops.square(ops.sigmoid(logits) - labels), axis=-1)
    return ops.sum(ops.softplus(logits) - labels * logits, axis=-1)
