# SPDX-License-Identifier: GPL-3.0-or-later
"""The tests' one Qt application."""

import gc

import pytest
from PyQt5 import QtCore, QtWidgets

APPLICATION = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
RETIRED = set()


@pytest.fixture(autouse=True)
def close_windows():
    """Stills a test's windows and keeps them, or the collector could take them apart in a later flowgraph's thread."""
    gc.disable()
    yield
    for window in set(APPLICATION.topLevelWidgets()) - RETIRED:
        RETIRED.add(window)
        window.hide()
        for timer in window.findChildren(QtCore.QTimer):
            timer.stop()
    gc.enable()
