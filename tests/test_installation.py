# SPDX-License-Identifier: GPL-3.0-or-later
import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from gnuradio.resdoa.kernels.compiling import kernel

ROOT = Path(__file__).parent.parent
SOURCES = "CMakeLists.txt MANIFEST.yml LICENSE README.md pyproject.toml apps examples grc models python tools"
# Nothing here runs a kernel, since a copy in another place would compile them all again.
SCRIPT = """
from gnuradio import resdoa
resdoa.Estimator("uca:5:0.3wl"), resdoa.Estimator("grid:3x3:0.5wl", elevation=True), resdoa.Survey("uca:5:0.2m")
for name in resdoa.__all__:
    getattr(resdoa, name)
print(resdoa.__file__)
"""
BEARINGS = "latitude,longitude,bearing\n45,10,45\n45,10.02,315\n45.015,10.01,180\n"


def pip_install(source, folder):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)


def wheel(folder):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", folder]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, ROOT], check=True)
    pip_install(next(folder.glob("*-py3-none-any.whl")), folder)


def git(folder):
    """From a repository of the files as they are now, so that one which git ignores is missed."""
    repository = folder / "repository.git"
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    settings = ["user.name=test", "user.email=test@localhost", "commit.gpgsign=false", "core.compression=0"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), f"--git-dir={repository}"]
    for words in (["add", *SOURCES.split()], ["commit", "--quiet", "--message=test"]):
        subprocess.run([*command, f"--work-tree={ROOT}", *words], cwd=ROOT, check=True)
    pip_install(f"git+{repository.as_uri()}", folder)


def cmake(folder):
    configure = ["cmake", "-S", ROOT, "-B", folder / "build", "-G", "Ninja", f"-DPython3_EXECUTABLE={sys.executable}"]
    assert "packages are missing" not in subprocess.run(configure, check=True, capture_output=True, text=True).stderr
    subprocess.run(["cmake", "--install", folder / "build", "--prefix", folder / "installed"], check=True)


def files_in(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if "__pycache__" not in path.parts and path.name != "checkpoint.npz"}


@pytest.mark.parametrize("install", [wheel, git, cmake])
def test_an_installation_is_whole_and_works_outside_the_checkout(tmp_path, install):
    install(tmp_path)
    installed = tmp_path / "installed"
    (package,) = (path.parent for path in installed.rglob("gnuradio/resdoa/__init__.py"))
    shared = installed / "share/gnuradio"
    assert not (package.parent / "__init__.py").exists() and not (package / "models").is_symlink()
    assert files_in(package) >= files_in(ROOT / "python/resdoa")
    assert files_in(package / "models") == files_in(ROOT / "models")
    assert files_in(shared / "grc/blocks") == files_in(ROOT / "grc")
    assert files_in(shared / "examples/resdoa") == {
        path.relative_to(path.parent) for path in ROOT.glob("examples/*.grc")
    }

    def run(*words):
        blocks = f"{shared}/grc/blocks:{sys.prefix}/share/gnuradio/grc/blocks"
        settings = {"PYTHONPATH": str(package.parents[1]), "GRC_BLOCKS_PATH": blocks, "HOME": str(tmp_path)}
        done = subprocess.run(words, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert run(sys.executable, "-c", SCRIPT).strip() == str(package / "__init__.py")
    (tmp_path / "fox.csv").write_text(BEARINGS)
    assert "45.00" in run(installed / "bin/resdoa", "locate", "fox.csv", "--map", "fox.html")
    assert (ROOT / "python/resdoa/outputs/page/map.js").read_text() in (tmp_path / "fox.html").read_text()
    if install is wheel:  # the others hold the same files
        run("grcc", shared / "examples/resdoa/survey_and_listen.grc", "--output", tmp_path)
        assert "resdoa.survey(" in (tmp_path / "survey_and_listen.py").read_text()


def test_cmake_names_every_dependency_that_is_missing():
    tomllib = pytest.importorskip("tomllib")
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bare = subprocess.check_output([sys.executable, "-I", "-S", ROOT / "tools/missing_packages.py"], text=True)
    assert shlex.split(bare) == wanted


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
