# SPDX-License-Identifier: GPL-3.0-or-later
"""The errors that a user's input can cause. Each message is one line that names the cause and the remedy."""


class ResdoaError(Exception):
    """Base of every error that the user can put right."""


class ParameterError(ResdoaError, ValueError):
    """A parameter is missing, malformed or out of range."""


class ModelError(ResdoaError, ValueError):
    """A model is missing or damaged, or does not fit the array."""


class FileFormatError(ResdoaError, ValueError):
    """A file cannot be read as what it should be."""


class CalibrationError(ResdoaError):
    """A calibration measurement is not good enough to use."""


class ReceiverError(ResdoaError):
    """A receiver cannot be reached, or sends what its protocol does not allow."""
