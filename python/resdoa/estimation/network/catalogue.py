# SPDX-License-Identifier: GPL-3.0-or-later
"""Where models live, and which one serves an array."""

import os
from itertools import chain
from pathlib import Path

import numpy as np

from ...arrays.uniform import UniformArray
from ...errors import ModelError
from .card import CARD_FILE, ProposerReadout, read_card

SHIPPED = Path(__file__).parents[2] / "models"
SHIPPED_JUDGE, SHIPPED_TRIAGE = SHIPPED / "judge", SHIPPED / "triage"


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


def default_proposer(array: UniformArray) -> Path | None:
    """The shipped proposer for this array, else one of the user's that covers it, if there is any."""
    shipped = SHIPPED / f"{array.kind}{array.elements}"
    own = (folder for folder in installed_models().values() if folder.parent != SHIPPED)
    return next((folder for folder in chain([shipped] * shipped.is_dir(), own) if _covers(folder, array)), None)


def _covers(folder: Path, array: UniformArray) -> bool:
    try:
        card = read_card(folder)
    except ModelError:
        if folder.parent == SHIPPED:
            raise
        return False  # a damaged model for another array must not stop this one; `resdoa models` names it
    if (card.kind, card.elements) != (array.kind, array.elements) or not isinstance(card.readout, ProposerReadout):
        return False
    return array.in_metres or bool(array.serves(card.readout.sizes, np.array(array.length)))
