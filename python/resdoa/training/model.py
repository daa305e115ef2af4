# SPDX-License-Identifier: GPL-3.0-or-later
"""The residual network of Liu (2020), in Keras."""

import keras
from keras import layers

from .recipe import Architecture

HEAD = "head"


def residual_network(inputs: int, outputs: int, shape: Architecture, output_bias: float = 0.0) -> keras.Model:
    """Stages of one linear layer and ``depth`` residual layers, then a linear head.

    Each residual layer is Y = LayerNorm(X + ReLU(X W1) W2) (Eq. 9-10). The head gives logits: the sigmoid belongs to
    the loss and to the read-out.
    """
    assert shape.widths, "the task fills in the widths"

    def linear(x: keras.KerasTensor, width: int, bias: float = 0.0, **options: str) -> keras.KerasTensor:
        paper = shape.initialiser == "paper"
        return layers.Dense(
            width,
            kernel_initializer=keras.initializers.RandomNormal(stddev=1 / x.shape[-1]) if paper else "glorot_uniform",
            bias_initializer=keras.initializers.Constant(0.0 if paper else bias),
            **options,
        )(x)

    def dropout(x: keras.KerasTensor, rate: float) -> keras.KerasTensor:
        return layers.Dropout(rate)(x) if rate else x

    features = keras.Input((inputs,))
    x = features if shape.input_gain == 1 else layers.Rescaling(shape.input_gain)(features)
    for stage, width in enumerate(shape.widths):
        x = linear(x, width)
        for _ in range(shape.depth):
            branch = linear(linear(x, width, activation="relu"), width)
            x = layers.LayerNormalization()(x + dropout(branch, shape.branch_dropout))
        if stage > 0:
            x = dropout(x, shape.stage_dropout)
    return keras.Model(features, linear(x, outputs, output_bias, name=HEAD))
