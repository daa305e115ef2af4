# SPDX-License-Identifier: GPL-3.0-or-later
"""Where models live, and which one serves an array."""

import os
from pathlib import Path

from ...arrays.array import Array
from ...checks import MAX_NETWORK_ELEMENTS
from ...errors import ModelError
from .card import CARD_FILE, Card, ProposerReadout, read_card

SHIPPED = Path(__file__).parents[2] / "models"


def user_folder() -> Path:
    """Where ``train_model.py`` puts models unless told otherwise."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "gr-resdoa/models"


def installed_models() -> dict[str, Path]:
    """Model folders by name: the shipped ones, then the user's."""
    found: dict[str, Path] = {}
    for parent in (SHIPPED, user_folder()):
        for card in sorted(parent.glob(f"*/{CARD_FILE}")):
            found.setdefault(card.parent.name.lower(), card.parent)
    return found


def find_model(model: str | os.PathLike[str]) -> Path:
    """The folder of an installed model's name, or the folder itself."""
    installed, folder = installed_models(), Path(model).expanduser()
    if isinstance(model, str) and model.strip().lower() in installed:
        return installed[model.strip().lower()]
    if not folder.is_dir():
        raise ModelError(f"no model {str(model)!r}: give a model folder or one of {', '.join(installed)}")
    return folder


def default_model(array: Array) -> Path:
    """The shipped model for this array, else one of the user's that covers it."""
    shipped = SHIPPED / f"{array.kind}{array.elements}"
    if shipped.is_dir() and _covers(read_card(shipped), array):
        return shipped
    for folder in installed_models().values():
        if folder.parent != SHIPPED and _covers(read_card(folder), array):
            return folder
    if shipped.is_dir():
        return shipped  # loading it explains its range
    raise ModelError(f"no installed model serves {array}: {remedies(array, array.length)}")


def remedies(array: Array, size: float | None = None) -> str:
    """What to do about an array that no model covers."""
    wanted = array if size is None or size == array.length else f"{array.kind}:{array.elements}:{size:.3g}wl"
    method = "music" if array.circular else "root-music"
    if array.elements > MAX_NETWORK_ELEMENTS:
        return f"use the method {method}, since networks serve up to {MAX_NETWORK_ELEMENTS} elements"
    return (
        f"train one with `python train_model.py --array {wanted} --minutes 20` and pass it as the model, "
        f"or use the method {method}"
    )


def _covers(card: Card, array: Array) -> bool:
    if (card.kind, card.elements) != (array.kind, array.elements) or not isinstance(card.readout, ProposerReadout):
        return False
    return array.in_metres or not array.circular or card.readout.sizes[0] <= array.length <= card.readout.sizes[1]
