# SPDX-License-Identifier: GPL-3.0-or-later
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from gnuradio.resdoa.kernels.compiling import kernel

ROOT = Path(__file__).parent.parent
SCRIPT = "from gnuradio import resdoa; assert resdoa.Estimator('uca:5:0.3wl'); print(resdoa.__file__)"


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", folder, ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(folder.glob("*-py3-none-any.whl"))) as archive:
        archive.extractall(folder)


def cmake(folder):
    build = folder / "build"
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", f"-DPython3_EXECUTABLE={sys.executable}"], check=True
    )
    subprocess.run(["cmake", "--install", build, "--prefix", folder / "prefix"], check=True)


@pytest.mark.parametrize("install", [wheel, cmake])
def test_an_installation_holds_the_package_models_and_blocks(tmp_path, install):
    install(tmp_path)
    (package,) = (path.parent for path in tmp_path.rglob("gnuradio/resdoa/__init__.py"))
    assert not (package.parent / "__init__.py").exists()
    assert len(list(tmp_path.rglob("share/gnuradio/grc/blocks/*.block.yml"))) == len(list(ROOT.glob("grc/*")))
    assert (package / "training/recipes/default.yaml").is_file() and not (package / "models").is_symlink()
    (package.parent / "__init__.py").touch()  # hides the real GNU Radio, so that this copy is the one imported
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env={**os.environ, "PYTHONPATH": str(package.parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == str(package / "__init__.py"), done.stderr


def test_the_environment_links_the_checkout_where_no_installer_writes(tmp_path):
    packages = tmp_path / "lib/python3.11/site-packages"
    (packages / "gnuradio/resdoa").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    runpy.run_path(str(ROOT / "tools/build_environment.py"))["link_checkout"](tmp_path)
    searched = Path(next(packages.glob("*.pth")).read_text().strip())
    assert (searched / "gnuradio/resdoa").samefile(ROOT / "python/resdoa")
    assert not (packages / "gnuradio/resdoa").exists()


def test_kernels_run_where_no_folder_can_keep_them(monkeypatch):
    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", lambda _: os.mkdir("/"))
    assert kernel(lambda x: x + 1)(2) == 3
