# SPDX-License-Identifier: GPL-3.0-or-later
import os

import numpy  # noqa: F401  (before TensorFlow, whose libstdc++ would otherwise break GNU Radio)
import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_model_folder(tmp_path, monkeypatch):
    """Keep the user's own models out of the tests, and the tests' out of theirs."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
