# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds the environment that ``./run`` uses: conda-forge's GNU Radio, the Python packages, and links to this checkout.

It starts on any Python 3.8 or later with nothing installed. Each step leaves its mark only when it has finished, so
an interrupted set-up is done again.
"""

from __future__ import annotations

import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OURS, CONDA_DONE, READY = "resdoa-environment", "resdoa-conda", "resdoa-ready"
INSTALL_WITH_RATTLER = """
import asyncio, sys
from rattler import VirtualPackage, install, solve
async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
asyncio.run(main(*sys.argv[1:]))
"""
LIST_REQUIREMENTS = """
import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))["project"]
print(*project["dependencies"], *sum(project["optional-dependencies"].values(), []), sep="\\n")
"""


def conda_packages() -> list[str]:
    """The dependencies in environment.yml, without those marked ``# [machine]`` for another processor."""
    listed = (ROOT / "environment.yml").read_text().split("dependencies:")[1]
    entries = re.findall(r"^ *- ([^#\n]*[^#\s])(?: +# \[(\w+)\])?", listed, re.MULTILINE)
    return [package for package, machine in entries if machine in ("", platform.machine())]


def install_conda_packages(prefix: Path, packages: list[str]) -> None:
    """With micromamba, mamba or conda where there is one, else with py-rattler from PyPI."""
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if manager:
        (prefix / "conda-meta").mkdir()
        (prefix / "conda-meta/history").touch()
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([manager, "install", "--yes", "--quiet", "--prefix", prefix, *channel, *packages], check=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        python = Path(sys.executable)
        if subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode:
            subprocess.run([python, "-m", "venv", f"{folder}/venv"], check=True)
            python = Path(folder) / "venv/bin/python"
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "--target", f"{folder}/lib", "py-rattler"], check=True
        )
        environment = {**os.environ, "PYTHONPATH": f"{folder}/lib"}
        subprocess.run([python, "-c", INSTALL_WITH_RATTLER, prefix, *packages], check=True, env=environment)


def install_python_packages(prefix: Path) -> None:
    python = [str(prefix / "bin/python"), "-I"]
    listed = subprocess.check_output([*python, "-c", LIST_REQUIREMENTS, ROOT / "pyproject.toml"], text=True)
    options = ["--quiet", "--root-user-action=ignore", "--no-warn-script-location"]
    subprocess.run([*python, "-m", "pip", "install", *options, *listed.splitlines()], check=True)


def link_checkout(prefix: Path) -> None:
    """An editable pip install would hide the rest of ``gnuradio``, so the source folder is linked in instead.

    The link lies outside site-packages, where installing or uninstalling the module would write through it.
    """
    packages, link = next(prefix.glob("lib/python3.*/site-packages")), prefix / "checkout/gnuradio/resdoa"
    shutil.rmtree(packages / "gnuradio/resdoa", ignore_errors=True)  # an installed copy would come first
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(ROOT / "python/resdoa")
    (packages / "resdoa-checkout.pth").write_text(f"{link.parents[1]}\n")
    command = prefix / "bin/resdoa"
    command.write_text(
        (ROOT / "apps/resdoa.in").read_text().replace("@Python3_EXECUTABLE@", str(prefix / "bin/python"))
    )
    command.chmod(0o755)


def holds(mark: Path, text: str) -> bool:
    return mark.is_file() and mark.read_text() == text


def build(prefix: Path, fingerprint: str) -> None:
    if holds(prefix / READY, fingerprint):  # another ./run finished it while this one waited
        return
    if prefix.exists() and any(prefix.iterdir()) and not (prefix / OURS).exists():
        sys.exit(f"run: {prefix} holds other files: move them, or set RESDOA_ENV to another folder")
    packages = conda_packages()
    conda_state = "\n".join([str(prefix), *packages])
    if not holds(prefix / CONDA_DONE, conda_state):
        print(f"run: installing GNU Radio into {prefix}; this takes a few minutes, once", flush=True)
        prefix.mkdir(parents=True, exist_ok=True)
        (prefix / OURS).touch()
        for mark in (READY, CONDA_DONE):
            (prefix / mark).unlink(missing_ok=True)
        for entry in prefix.iterdir():
            if entry.name != OURS:
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        install_conda_packages(prefix, packages)
    print("run: installing Python packages", flush=True)
    for mark in (READY, CONDA_DONE):  # pip cannot mend a package that it half installed
        (prefix / mark).unlink(missing_ok=True)
    install_python_packages(prefix)
    link_checkout(prefix)
    (prefix / CONDA_DONE).write_text(conda_state)
    (prefix / READY).write_text(fingerprint)


if __name__ == "__main__":
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            build(Path(sys.argv[1]).absolute(), sys.argv[2])
        except subprocess.CalledProcessError:
            sys.exit(
                "run: the set-up failed for the reason above. It needs the network, and python3's pip or venv module"
            )
        except KeyboardInterrupt:
            sys.exit("run: the set-up was interrupted; the next ./run does it again")
