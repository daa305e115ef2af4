# SPDX-License-Identifier: GPL-3.0-or-later
"""Directions of radio signals from an antenna array: a residual network proposes, the likelihood confirms.

Names load on first use, so the library imports without GNU Radio and a flowgraph imports without Qt.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "ULA": "dsp.arrays",
    "UCA": "dsp.arrays",
    "parse_array": "dsp.arrays",
    "Estimator": "estimator",
    "Estimates": "estimates",
    "cramer_rao_bound": "dsp.bounds",
    "ResdoaError": "errors",
    "ParameterError": "errors",
    "ModelError": "errors",
    "FileFormatError": "errors",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
