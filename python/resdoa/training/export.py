# SPDX-License-Identifier: GPL-3.0-or-later
"""Keras to LiteRT and back. The file holds each weight once, and serves both inference and fine-tuning."""

import contextlib
import io
import tempfile

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from ..estimation.network.runner import SIGNATURE

WEIGHTS_SIGNATURE = "weights"


def to_litert(model: keras.Model) -> bytes:
    """A LiteRT file with two signatures: the network, and one that returns its weights."""

    def run(features: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": model(features, training=False)}

    def weights(unused: tf.Tensor) -> dict[str, tf.Tensor]:
        # Transposed, they are the very buffers that the network's layers hold, and the converter shares them.
        return {f"{index:04}": tf.transpose(weight.value) + unused for index, weight in enumerate(model.weights)}

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(SIGNATURE, run, [tf.TensorSpec(model.input_shape, name="features")])
    archive.add_endpoint(WEIGHTS_SIGNATURE, weights, [tf.TensorSpec((), name="unused")])
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        archive.write_out(folder, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[SIGNATURE, WEIGHTS_SIGNATURE])
        return converter.convert()


def weights_of(network: bytes) -> list[np.ndarray]:
    """The weights in a file that :func:`to_litert` made, in Keras's order and layout."""
    named = Interpreter(model_content=network).get_signature_runner(WEIGHTS_SIGNATURE)(unused=np.zeros((), np.float32))
    return [named[name].T for name in sorted(named)]
