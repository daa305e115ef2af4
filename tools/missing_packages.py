# SPDX-License-Identifier: GPL-3.0-or-later
"""Prints the dependencies in pyproject.toml that this Python lacks, quoted for a shell. CMake installs none itself."""

import re
import shlex
from importlib import metadata
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"


def requirements() -> list[str]:
    """Python 3.10 has no TOML reader."""
    listed = PYPROJECT.read_text("utf-8").partition("\ndependencies = [")[2].partition("\n]")[0]
    return re.findall(r'^\s*"([^"]+)"', listed, re.MULTILINE)


def is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))


if __name__ == "__main__":
    print(shlex.join(requirement for requirement in requirements() if not is_installed(requirement)))
