# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs an exported network with LiteRT."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ...errors import ModelError

SIGNATURE = "network"
# LiteRT plans its memory for one batch size. Each of these gets its own interpreter, made when first needed.
BATCHES = (1, 8, 32, 256, 1024)

_GREETING_LOCK = threading.Lock()  # two threads that each save and restore standard error could lose it


class Runner:
    """Maps feature vectors to logits. Several threads may call it at once."""

    def __init__(self, network: bytes) -> None:
        self._network = network
        self._idle: dict[int, list[_Session]] = {batch: [] for batch in BATCHES}
        try:
            with _GREETING_LOCK, _without_greeting():
                session = _Session(network, BATCHES[0])
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"LiteRT cannot load the network ({error}): retrain the model") from None
        self._idle[BATCHES[0]].append(session)
        self.inputs, self.outputs = session.features().shape[1], session.logits().shape[1]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Runner, (self._network,)

    def expect(self, name: str, inputs: int, outputs: int) -> None:
        """Raise unless the network has the shape that its card implies."""
        if (inputs, outputs) != (self.inputs, self.outputs):
            raise ModelError(f"the card of model {name} does not describe its network: restore the card")

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """[N, inputs] to [N, outputs], float32."""
        logits, done = np.empty((len(features), self.outputs), np.float32), 0
        while left := len(features) - done:
            batch = max(size for size in BATCHES if size <= 1.5 * left)
            try:
                session = self._idle[batch].pop()
            except IndexError:
                session = _Session(self._network, batch)
            count = min(batch, left)
            session.features()[:count] = features[done : done + count]
            session.invoke()
            logits[done : done + count] = session.logits()[:count]
            self._idle[batch].append(session)
            done += count
        return logits


class _Session:
    """An interpreter for one batch size. ``features`` and ``logits`` give views of its own memory."""

    def __init__(self, network: bytes, batch: int) -> None:
        interpreter = Interpreter(model_content=network, num_threads=1)
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        interpreter.resize_tensor_input(source["index"], [batch, source["shape"][1]])
        interpreter.allocate_tensors()
        self.features, self.logits = interpreter.tensor(source["index"]), interpreter.tensor(result["index"])
        self.invoke = interpreter.invoke
        self.features()[:] = 0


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
