# SPDX-License-Identifier: GPL-3.0-or-later
"""The model folder: a versioned YAML card beside one LiteRT file. Loading it runs no code from it."""

import hashlib
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from ...errors import FileFormatError, ModelError
from ...storage import read_yaml, write_atomically, write_yaml

VERSION = 2  # adds judges and triage; a card of version 1 reads as it is
CARD_FILE = "card.yaml"
NETWORK_FILE = "network.tflite"


class ProposerReadout(Struct, tag_field="kind", tag="field", forbid_unknown_fields=True, kw_only=True):
    """How to read a network that proposes the sources of one line or circle.

    Attributes:
        sizes: Least and greatest spacing or radius trained on, in wavelengths.
        snapshots: Shortest and longest window trained on.
        bins: Length of the spectrum.
        gates: Pairs of a window length and the log-odds of any source that such a window must pass.
    """

    sizes: tuple[float, float]
    snapshots: tuple[int, int]
    bins: int
    gates: list[tuple[int, float]]


class PaperReadout(Struct, tag_field="kind", tag="paper", forbid_unknown_fields=True, kw_only=True):
    """How to read a network trained as the paper describes.

    Attributes:
        spacing: The one spacing it knows, in wavelengths.
        bins: Length of the spectrum.
        threshold: The output at which a bin is a detection.
        sigma: Rms validation error in degrees, given as every angle's standard error.
        both_ways: Whether the outputs are averaged with those of the mirrored scene.
    """

    spacing: float
    bins: int
    threshold: float
    sigma: float
    both_ways: bool = False


class JudgeReadout(Struct, tag_field="kind", tag="judge"):
    """Marks a judge, which chooses among a window's rival fits on any array."""


class TriageReadout(Struct, tag_field="kind", tag="triage", forbid_unknown_fields=True, kw_only=True):
    """How to read a triage network, which rules on each window's first fit on any array.

    Attributes:
        gates: Pairs of an element count and the log-odds of any source that a window must pass there.
    """

    gates: list[tuple[int, float]]


Readout = ProposerReadout | PaperReadout | JudgeReadout | TriageReadout


class Card(Struct, forbid_unknown_fields=True, kw_only=True):
    """What a model is for, how it was made and how it scored."""

    version: int = VERSION
    kind: Literal["ula", "uca", "any"]
    elements: int | None = None
    readout: Readout
    commands: list[str]
    samples_seen: int
    weights: int
    scores: dict[str, float]
    recipe: dict[str, Any]
    sha256: str


def read_card(folder: Path) -> Card:
    """Read and validate a model folder's card."""
    if not (folder / CARD_FILE).is_file():
        raise ModelError(f"{folder} holds no {CARD_FILE}: give a folder that train_model.py finished")
    try:
        return read_yaml(folder / CARD_FILE, Card, VERSION)
    except FileFormatError as error:
        raise ModelError(str(error)) from None


def read_network(folder: Path, card: Card) -> bytes:
    """The LiteRT file's content, if it is the one that ``card`` describes."""
    path = folder / NETWORK_FILE
    if not path.is_file():
        raise ModelError(f"{path} is missing: copy the whole model folder")
    content = path.read_bytes()
    if checksum(content) != card.sha256.lower():
        raise ModelError(f"{path} does not match the checksum in its card: copy the model again, or retrain it")
    return content


def write_model(folder: Path, card: Card, network: bytes) -> None:
    """Write a model folder. The card comes last, since it marks the folder as a model."""
    write_atomically(folder / NETWORK_FILE, network)
    write_yaml(folder / CARD_FILE, card)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
