# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts the default method together from model folders."""

import os
from pathlib import Path

from ..arrays.array import Array
from ..arrays.uniform import UniformArray
from ..errors import ModelError
from .judge.inputs import INPUT_COUNT
from .judge.method import Inquiry, Judged
from .judge.verdict import OUTPUTS
from .method import Method
from .network.card import Card, JudgeReadout, PaperReadout, ProposerReadout, TriageReadout, read_card, read_network
from .network.catalogue import SHIPPED_JUDGE, SHIPPED_TRIAGE, default_proposer, find_model
from .network.proposer import Proposer
from .network.runner import Runner
from .paper.method import PaperNetwork


def load_method(array: Array, model: str | os.PathLike[str] | None, elevation: bool) -> Method:
    """The shipped triage and judge, and any proposer that fits ``array``, with ``model`` in place of its own kind."""
    if not model:
        return _judged(default_inquiry(array, elevation))
    folder = find_model(model)
    card = read_card(folder)
    if isinstance(card.readout, JudgeReadout):
        return _judged(default_inquiry(array, elevation), judge=folder)
    if isinstance(card.readout, TriageReadout):
        return _judged(default_inquiry(array, elevation), triage=folder)
    if not isinstance(array, UniformArray) or (card.kind, card.elements) != (array.kind, array.elements):
        raise ModelError(f"model {folder.name} is for {card.kind}:{card.elements}, not {array}: leave the model out")
    if elevation or array.pattern:
        raise ModelError(f"model {folder.name} knows neither elevation nor measured antennas: leave the model out")
    if isinstance(card.readout, PaperReadout):
        return PaperNetwork(array, folder.name, card.readout, Runner(read_network(folder, card)))
    return _judged(Inquiry(array, elevation, _proposer(array, folder, card)))


def default_inquiry(array: Array, elevation: bool) -> Inquiry:
    """With the installed proposer for ``array``, if it is a plain line or circle that has one."""
    if isinstance(array, UniformArray) and not elevation and not array.pattern and (folder := default_proposer(array)):
        return Inquiry(array, elevation, _proposer(array, folder, read_card(folder)))
    return Inquiry(array, elevation, None)


def load_judge(folder: Path, card: Card) -> Runner:
    """The network of a judge, or of a triage, which has the same inputs and outputs."""
    runner = Runner(read_network(folder, card))
    runner.expect(folder.name, INPUT_COUNT, OUTPUTS)
    return runner


def _judged(inquiry: Inquiry, triage: Path = SHIPPED_TRIAGE, judge: Path = SHIPPED_JUDGE) -> Judged:
    card = read_card(triage)
    assert isinstance(card.readout, TriageReadout)
    return Judged(inquiry, load_judge(triage, card), card.readout, load_judge(judge, read_card(judge)))


def _proposer(array: UniformArray, folder: Path, card: Card) -> Proposer:
    assert isinstance(card.readout, ProposerReadout)
    return Proposer(array, folder.name, card.readout, Runner(read_network(folder, card)))
