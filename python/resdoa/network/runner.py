# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs an exported network with LiteRT."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ..errors import ModelError

SIGNATURE = "network"
# LiteRT plans its memory for one batch size. Each of these gets its own interpreter, made when first needed.
BATCHES = (1, 8, 32, 128)


class Runner:
    """Maps feature vectors to logits. One instance serves one thread at a time."""

    def __init__(self, network: bytes) -> None:
        self._network = network
        self._interpreters: dict[int, tuple[Interpreter, int, int]] = {}
        try:
            with _without_greeting():
                interpreter, source, result = self._interpreter(BATCHES[0])
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"LiteRT cannot load the network ({error}): retrain the model") from None
        self.inputs, self.outputs = (interpreter.tensor(index)().shape[1] for index in (source, result))

    def expect(self, name: str, inputs: int, outputs: int) -> None:
        """Raise unless the network has the shape that its card implies."""
        if (inputs, outputs) != (self.inputs, self.outputs):
            raise ModelError(f"the card of model {name} does not describe its network: restore the card")

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """[N, inputs] to [N, outputs], float32."""
        logits, done = np.empty((len(features), self.outputs), np.float32), 0
        while left := len(features) - done:
            batch = max(size for size in BATCHES if size <= 1.5 * left or size == BATCHES[0])
            interpreter, source, result = self._interpreter(batch)
            count = min(batch, left)
            interpreter.tensor(source)()[:count] = features[done : done + count]
            interpreter.invoke()
            logits[done : done + count] = interpreter.tensor(result)()[:count]
            done += count
        return logits

    def _interpreter(self, batch: int) -> tuple[Interpreter, int, int]:
        if batch not in self._interpreters:
            interpreter = Interpreter(model_content=self._network, num_threads=1)
            (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
            interpreter.resize_tensor_input(source["index"], [batch, source["shape"][1]])
            interpreter.allocate_tensors()
            interpreter.tensor(source["index"])()[:] = 0
            self._interpreters[batch] = interpreter, source["index"], result["index"]
        return self._interpreters[batch]


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT announces its CPU delegate on standard error, from C++ and with no switch."""
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
