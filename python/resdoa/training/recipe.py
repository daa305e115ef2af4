# SPDX-License-Identifier: GPL-3.0-or-later
"""Recipes: everything that decides what a training run makes, as validated YAML."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert, field

from ..arrays.array import Array
from ..arrays.text import parse_array
from ..arrays.uniform import UniformArray
from ..errors import ModelError, ParameterError
from ..estimation.network.card import read_card
from ..simulation.conditions import SceneConditions
from ..simulation.paper import PaperConditions
from ..storage import read_yaml

VERSION = 2  # adds keys; a recipe of version 1 reads as it is
ANY_ARRAY = "any"
MOST_PROPOSER_ELEMENTS = 16
BUILT_IN = Path(__file__).parent / "recipes"

Dropout = Annotated[float, Meta(ge=0, lt=1)]
Width = Annotated[int, Meta(ge=4, le=4096)]


class Architecture(Struct, forbid_unknown_fields=True, kw_only=True):
    """The residual network. Widths and bins that are left out follow the number of elements."""

    widths: Annotated[list[Width], Meta(min_length=1, max_length=8)] | None = None
    depth: Annotated[int, Meta(ge=1, le=64)] = 2
    bins: Annotated[int, Meta(ge=16, le=3600, multiple_of=4)] | None = None
    branch_dropout: Dropout = 0.0
    stage_dropout: Dropout = 0.0
    initialiser: Literal["glorot", "paper"] = "glorot"
    both_ways: bool = False  # a paper model only: read it out as the mean over a scene and its mirror image
    input_gain: Annotated[float, Meta(gt=0, le=1000)] = 1.0


class Optimiser(Struct, forbid_unknown_fields=True, kw_only=True):
    """How the weights move. ``sgd`` follows the paper's schedule, ``muon`` a warm-up, a plateau and a linear fall."""

    name: Literal["muon", "sgd"] = "muon"
    loss: Literal["cross-entropy", "squared-error"] = "cross-entropy"
    learning_rate: Annotated[float, Meta(gt=0, le=10)] = 0.005
    weight_decay: Annotated[float, Meta(ge=0, le=1)] = 0.02
    batch: Annotated[int, Meta(ge=16, le=65536)] = 2048


class Recipe(Struct, forbid_unknown_fields=True, kw_only=True):
    """One training run. It ends after ``samples`` or ``minutes``, whichever comes first.

    Its ``role`` is that of the model it makes. Left out, a line or circle that can have a proposer gets one.
    """

    version: int = VERSION
    array: str = "ula:8:0.5wl"
    role: Literal["proposer", "judge", "triage"] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    samples: Annotated[int, Meta(ge=1)] | None = None
    minutes: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    network: Architecture = field(default_factory=Architecture)
    optimiser: Optimiser = field(default_factory=Optimiser)
    scenes: SceneConditions | PaperConditions = field(default_factory=SceneConditions)
    departures: list[str] = []

    def target(self) -> Array | None:
        """The array to train for, or None for every array."""
        return None if self.array == ANY_ARRAY else parse_array(self.array)

    def makes(self) -> str:
        """The role, filled in."""
        return self.role or ("proposer" if can_have_proposer(self.target()) else "judge")


def can_have_proposer(array: Array | None) -> bool:
    return isinstance(array, UniformArray) and not array.pattern and array.elements <= MOST_PROPOSER_ELEMENTS


def load_recipe(name_or_path: str) -> Recipe:
    """Read a built-in recipe by name, or a YAML file."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
    path = built_in.get(name_or_path.lower(), Path(name_or_path).expanduser())
    if not path.is_file():
        raise ParameterError(f"no recipe {name_or_path!r}: give a YAML file or one of {', '.join(built_in)}")
    return read_yaml(path, Recipe, VERSION, _with_scene_kind)


def _with_scene_kind(content: dict) -> dict:
    scenes = content.get("scenes")
    return content | {"scenes": {"kind": "field"} | scenes} if isinstance(scenes, dict) else content


def upgraded(stored: dict) -> dict:
    """The whole recipe that a card or checkpoint holds. Effects that came after its version stay off."""
    scenes = stored.get("scenes")
    if stored.get("version") == 1 and isinstance(scenes, dict) and scenes.get("kind") == "field":
        return stored | {
            "version": VERSION,
            "scenes": dict.fromkeys(("rough", "shadowing", "nearby_metal"), 0) | scenes,
        }
    return stored


def recipe_of(model: Path) -> Recipe:
    """The recipe that a model folder's card holds."""
    try:
        return convert(upgraded(read_card(model).recipe), Recipe, strict=False)
    except ValidationError as error:
        raise ModelError(f"the recipe in the card of {model} is damaged: {error}") from None
