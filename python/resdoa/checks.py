# SPDX-License-Identifier: GPL-3.0-or-later
"""Parameter checks, and the limits that they hold."""

import math
from collections.abc import Collection
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .errors import ParameterError

MAX_ELEMENTS = 64
MAX_SNAPSHOTS = 100_000_000


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return ``value`` as a finite float from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ParameterError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        span = f"at least {low:,.12g}" if high == math.inf else f"from {low:,.12g} to {high:,.12g}"
        raise ParameterError(f"{name} must be {span}, not {value}")
    return float(value)


def positive(name: str, value: object) -> float:
    """Return ``value`` as a finite float above zero."""
    checked = number(name, value)
    if checked <= 0:
        raise ParameterError(f"{name} must be above zero, not {value}")
    return checked


def whole(name: str, value: object, low: float = 0, high: float = math.inf) -> int:
    """Return ``value`` as an int from ``low`` to ``high``. A float such as ``1e6`` passes."""
    checked = number(name, value, low, high)
    if not checked.is_integer():
        raise ParameterError(f"{name} must be a whole number, not {value}")
    return int(checked)


def each(name: str, values: ArrayLike, count: int, low: float) -> np.ndarray:
    """Return ``count`` finite floats of at least ``low``, from one number or from as many."""
    given = np.asarray(values)
    if given.dtype.kind not in "fiu" or given.shape not in ((), (1,), (count,)):
        raise ParameterError(f"{name} must be a number, or one for each of the {count} windows, not {values!r:.60}")
    for value in given[~((given >= low) & (given < np.inf))][:1]:
        number(name, value.item(), low)
    return np.full(count, given, float)


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Return the option that ``value`` spells, in any letter case."""
    spelled = str(value).strip().lower()
    if spelled not in options:
        raise ParameterError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return spelled


def optional(name: str, value: object) -> float | None:
    """Return a positive float, or None for None and for zero, which is how Companion leaves a number out."""
    return None if value is None or value == 0 else positive(name, value)
