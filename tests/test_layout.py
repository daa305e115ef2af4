# SPDX-License-Identifier: GPL-3.0-or-later
"""The order of the folders, and the manual's links."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "python/resdoa"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}


def folders_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            for name in node.names:
                target = path.parents[node.level - 1].joinpath(*(node.module or name.name).split("."))
                yield from FOLDERS.intersection(target.relative_to(PACKAGE).parts[:1])


def test_a_folder_imports_only_from_those_above_it_in_the_architecture_s_table():
    listed = re.findall(r"^\| `(\w+)/", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert set(listed) == FOLDERS
    upwards = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__main__.py"}:
        folder = path.relative_to(PACKAGE).parts[0]
        allowed = listed[: listed.index(folder) + 1] if folder in FOLDERS else []
        upwards += [f"{path} imports {other}" for other in folders_imported_by(path) if other not in allowed]
    assert not upwards


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_links_and_the_files_that_it_names_exist(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    named = re.findall(r"\b(?:examples|benchmarks|tests|tools)/\w+\.\w+", page.read_text())
    assert not broken + [name for name in named if not (ROOT / name).exists()]
