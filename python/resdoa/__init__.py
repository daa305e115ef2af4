# SPDX-License-Identifier: GPL-3.0-or-later
"""Directions of radio signals from an antenna array: a residual network proposes, the likelihood confirms.

Names load on first use, so the library imports without GNU Radio and a flowgraph imports without Qt.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "ULA": "arrays.uniform",
    "UCA": "arrays.uniform",
    "CustomArray": "arrays.shapes",
    "parse_array": "arrays.text",
    "measure_array": "calibration.sweep",
    "locate": "locating.fixes",
    "save_array": "arrays.files",
    "Survey": "surveying.survey",
    "Fix": "locating.fixes",
    "Locator": "locating.fixes",
    "open_positions": "locating.positions",
    "Report": "streams.reports",
    "Reports": "streams.reports",
    "read_log": "outputs.report_log",
    "Beam": "beamforming.beam",
    "Estimator": "estimation.estimator",
    "Estimates": "estimation.estimates",
    "cramer_rao_bound": "arrays.bounds",
    "sample_covariances": "streams.covariance",
    "paper_features": "estimation.paper.equations",
    "Source": "simulation.source",
    "Tracker": "tracking.tracker",
    "open_recording": "recordings.formats",
    "ResdoaError": "errors",
    "ParameterError": "errors",
    "ModelError": "errors",
    "FileFormatError": "errors",
    "CalibrationError": "errors",
    "ReceiverError": "errors",
}
_BLOCKS = (
    "simulated_source", "recording_source", "kraken_source", "usrp_source", "direction_finder", "covariance",
    "calibrator", "angle_estimator", "tracker", "display", "map_server", "log_sink", "sigmf_sink",
    "antenna_sweep", "survey", "beamformer", "locator",
)  # fmt: skip
_HOMES |= {name: f"blocks.{name}" for name in _BLOCKS}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
