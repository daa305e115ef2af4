# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts the default method together from model folders."""

import os
from pathlib import Path

from ..arrays.array import Array
from ..arrays.uniform import UniformArray
from ..errors import ModelError
from .judge.method import Inquiry, Judged
from .method import Method
from .network.card import Card, JudgeReadout, PaperReadout, ProposerReadout, read_card, read_network
from .network.catalogue import SHIPPED_JUDGE, default_proposer, find_model
from .network.proposer import Proposer
from .network.runner import Runner
from .paper.method import PaperNetwork


def load_method(array: Array, model: str | os.PathLike[str] | None, elevation: bool) -> Method:
    """The shipped judge and any proposer that fits ``array``, with ``model`` in the place of its own kind."""
    folder = find_model(model) if model else SHIPPED_JUDGE
    card = read_card(folder)
    if isinstance(card.readout, JudgeReadout):
        return _judged(default_inquiry(array, elevation), folder, card)
    if not isinstance(array, UniformArray) or (card.kind, card.elements) != (array.kind, array.elements):
        raise ModelError(f"model {folder.name} is for {card.kind}:{card.elements}, not {array}: leave the model out")
    if elevation or array.pattern:
        raise ModelError(f"model {folder.name} knows neither elevation nor measured antennas: leave the model out")
    if isinstance(card.readout, PaperReadout):
        return PaperNetwork(array, folder.name, card.readout, Runner(read_network(folder, card)))
    return _judged(Inquiry(array, elevation, _proposer(array, folder, card)), SHIPPED_JUDGE, read_card(SHIPPED_JUDGE))


def default_inquiry(array: Array, elevation: bool) -> Inquiry:
    """With the installed proposer for ``array``, if it is a plain line or circle that has one."""
    if isinstance(array, UniformArray) and not elevation and not array.pattern and (folder := default_proposer(array)):
        return Inquiry(array, elevation, _proposer(array, folder, read_card(folder)))
    return Inquiry(array, elevation, None)


def _judged(inquiry: Inquiry, folder: Path, card: Card) -> Judged:
    assert isinstance(card.readout, JudgeReadout)
    return Judged(inquiry, folder.name, card.readout, Runner(read_network(folder, card)))


def _proposer(array: UniformArray, folder: Path, card: Card) -> Proposer:
    assert isinstance(card.readout, ProposerReadout)
    return Proposer(array, folder.name, card.readout, Runner(read_network(folder, card)))
