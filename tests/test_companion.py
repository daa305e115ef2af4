# SPDX-License-Identifier: GPL-3.0-or-later
"""The GRC definitions against their classes, and every example compiled and run."""

import ast
import importlib.util
import inspect
import os
import re
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from flowgraphs import inbox, listen, running, wait_for
from gnuradio import blocks, gr, resdoa, uhd
from gnuradio.grc.core.utils.extract_docs import SubprocessLoader
from heimdall_server import Heimdall
from ruamel.yaml import YAML
from usrp_stand_in import StandIn
from windows import APPLICATION, close_windows  # noqa: F401

ROOT = Path(__file__).parent.parent
DEFINITIONS = {path.name.split(".")[0]: YAML(typ="safe").load(path) for path in sorted(ROOT.glob("grc/*.block.yml"))}
BLOCKS = [name.removeprefix("resdoa_") for name in DEFINITIONS if name.startswith("resdoa_")]
NO_SPEAKER = "audio.sink(16000, sound_card, True)", "blocks.null_sink(4)"


def test_every_block_has_a_definition():
    assert set(BLOCKS) == {
        name for name in resdoa.__all__ if isinstance(getattr(resdoa, name), type) and name.islower()
    }


@pytest.mark.parametrize("name", DEFINITIONS)
def test_definitions_are_documented_and_checked(name):
    definition = DEFINITIONS[name]
    headings = [
        "Inputs:",
        "Outputs:",
        "Parameters:",
        *(f"{parameter['label']}:" for parameter in definition["parameters"]),
    ]
    assert definition["id"] == name and definition["asserts"]
    assert [heading for heading in headings if heading not in definition["documentation"]] == []


@pytest.mark.parametrize("name", DEFINITIONS)
def test_documentation_has_one_line_a_paragraph(name):
    """Companion wraps the text to its dialog, so a break inside a sentence or an indent leaves it ragged."""
    lines = filter(None, DEFINITIONS[name]["documentation"].splitlines())
    assert [line for line in lines if line[0].isspace() or not line.endswith((".", ":"))] == []


@pytest.mark.parametrize("name", BLOCKS)
def test_zero_never_stands_for_unset(name):
    definition, arguments = DEFINITIONS[f"resdoa_{name}"], inspect.signature(getattr(resdoa, name)).parameters
    may_be_unset = {key for key, argument in arguments.items() if argument.default is None}
    defaults = {parameter["id"]: parameter.get("default") for parameter in definition["parameters"]}
    assert [key for key in may_be_unset if defaults.get(key) in ("0", "0.0", "-1")] == []
    assert not re.findall(
        r"[:;,.] 0 (?:for|if|to [a-z]+|keeps|leaves|means|takes|uses) .*", definition["documentation"]
    )


def test_companion_appends_no_python_docstring():
    """Those are broken into lines for an editor. Companion reads them with this loader."""
    found = {}
    loader = SubprocessLoader(found.__setitem__)
    loader.start()
    for name in BLOCKS:
        templates = DEFINITIONS[f"resdoa_{name}"]["templates"]
        loader.query(f"resdoa_{name}", templates["imports"], templates["make"])
    loader.finish()
    loader.wait()
    assert len(found) == len(BLOCKS) and [name for name, texts in found.items() if any(texts.values())] == []


@pytest.mark.parametrize("name", BLOCKS)
def test_definitions_match_their_classes(name):
    definition, block = DEFINITIONS[f"resdoa_{name}"], getattr(resdoa, name)
    signature, templates = inspect.signature(block), definition["templates"]
    signature.bind(**dict.fromkeys(re.findall(r"^    (\w+)=", templates["make"], re.MULTILINE)))
    for parameter in definition["parameters"]:
        default = signature.parameters[parameter["id"]].default if parameter["id"] in signature.parameters else None
        if parameter["dtype"] in ("int", "bool") and isinstance(default, int) and parameter["id"] != "throttle":
            assert ast.literal_eval(parameter["default"]) == default, parameter["id"]
    for callback in templates.get("callbacks", []):
        method, arguments = callback.split("(")[0], re.findall(r"\$\{(\w+)\}", callback)
        assert list(inspect.signature(getattr(block, method)).parameters)[1:] == arguments


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    paths = os.pathsep.join([str(ROOT / "grc"), f"{gr.prefix()}/share/gnuradio/grc/blocks"])
    done = subprocess.run(
        ["grcc", "-o", folder, *ROOT.glob("examples/*.grc"), *ROOT.glob("tests/data/flowgraphs-v1/*.grc")],
        env={**os.environ, "GRC_BLOCKS_PATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture
def example(compiled, tmp_path, monkeypatch):
    """Builds an example's flowgraph, with some of its text replaced."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def build(name, **replacements):
        code = (compiled / f"{name}.py").read_text().replace("port=8081", "port=int()")
        for old, new in replacements.values():
            assert old in code
            code = code.replace(old, new)
        (tmp_path / f"{name}.py").write_text(code)
        specification = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
        module = importlib.util.module_from_spec(specification)
        module.blocks = blocks  # for replacements
        specification.loader.exec_module(module)
        return getattr(module, name)()

    return build


def settle(reports, angles, tolerance=1.5):
    """Wait until a new report has ``angles``, with the display drawing meanwhile."""
    seen = len(reports)

    def arrived():
        APPLICATION.processEvents()
        return len(reports) > seen and sorted(reports[-1].angles) == pytest.approx(
            sorted(angles or reports[-1].truth), abs=tolerance
        )

    wait_for(arrived)


def test_every_example_is_run_here():
    assert all(f'"{path.stem}"' in Path(__file__).read_text() for path in ROOT.glob("examples/*.grc"))


@pytest.mark.parametrize(
    ("name", "finder", "slider", "value", "angles"),
    [
        ("simulation", "finder", "first_angle", -55, [-55, 20]),
        ("paper_six_sources", "paper_finder", "shift", 30, [-30, -29, 3, 5, 30, 40]),
        ("echo_against_music", "network_finder", "echo_angle", 40, [-5, 40]),
        ("tracking", "finder", "snr", 20, None),
    ],
)
def test_simulations(example, name, finder, slider, value, angles):
    top = example(name)
    reports = listen(getattr(top, finder))
    with running(top):
        getattr(top, f"set_{slider}")(value)
        settle(reports, angles)


@pytest.mark.parametrize(
    ("name", "spec", "expected"), [("kraken_uca", None, 30), ("kraken_ula", ("ula", 5, 0.362), -30)]
)
def test_krakens(example, name, spec, expected):
    with Heimdall(1, angle=30, spec=spec, length=30_000) as server:
        top = example(name, port=("port=None", f"port={server.port}"))
        reports = listen(top.finder)
        with running(top):
            settle(reports, [expected])
            top.set_offset_khz(-200)
            top.set_width_khz(100)
            wait_for(lambda: reports[-1].rx_freq == pytest.approx(433.62e6, abs=1))


def ear(top):
    """A function that waits until nearly all the audio lies in the tune's ``octave``."""
    probe = blocks.probe_signal_vf(2048)
    top.connect(top.fm_receiver, blocks.stream_to_vector(gr.sizeof_float, 2048), probe)

    def is_in(octave):
        APPLICATION.processEvents()
        powers = np.abs(np.fft.rfft(probe.level())) ** 2  # 7.8 Hz a bin; the first holds any mistuning
        return powers[24 * 2**octave : 60 * 2**octave].sum() > 0.98 * powers[1:].sum()

    return lambda octave: wait_for(lambda: is_in(octave))


def test_two_talkers(example):
    top = example("two_talkers", speaker=NO_SPEAKER)
    hear = ear(top)
    with running(top):
        hear(octave=0)
        top.display.widget.dial.clicked.emit(70, None)
        hear(octave=2)


def test_a_click_on_the_survey_tunes_the_finder_and_the_beamformer(example):
    top = example("survey_and_listen", speaker=NO_SPEAKER)
    hear, reports, table = ear(top), listen(top.finder), top.display.widget.table

    def row_at(angle):
        APPLICATION.processEvents()
        return [row for row, emitter in enumerate(table.emitters) if abs(emitter.angle - angle) < 5]

    with running(top):
        hear(octave=0)
        for angle, octave in ((100, 2), (-120, 1)):
            table.cellClicked.emit(wait_for(lambda angle=angle: row_at(angle))[0], 0)
            hear(octave)
        settle(reports, [100, -120], 4)


def test_the_sky_plot_follows_the_drone(example):
    top = example("drone", quicker=("t / 3", "t * 1.5"))
    sky = top.display.widget.sky
    with running(top):
        for height in (66, 24):
            wait_for(
                lambda h=height: APPLICATION.processEvents() or any(abs(b.elevation - h) < 5 for b in sky.bearings)
            )
    assert not sky.isHidden()


def test_usrp(example, monkeypatch):
    monkeypatch.setattr(StandIn, "random_phases", True)
    monkeypatch.setattr(uhd, "usrp_source", StandIn)
    top = example("usrp_calibration")
    reports = listen(top.finder)
    with running(top):
        wait_for(lambda: reports)
        top.ahead_button.click()
        settle(reports, [1e-9], 0.3)
    assert reports[0].calibrated is False and reports[-1].calibrated


def test_record_then_replay(example, tmp_path):
    recorder = example("record")
    live = listen(recorder.finder)
    with running(recorder):
        wait_for(lambda: len(live) > 60)
    assert "signal_bearing" in (tmp_path / "demo_recording.sigmf-meta").read_text()
    player = example("replay")
    replayed = listen(player.finder)
    with running(player):
        wait_for(lambda: len(replayed) > 40)
    assert [r.angles[0] for r in replayed[:40]] == pytest.approx([r.angles[0] for r in live[:40]], abs=1e-3)
    assert len((tmp_path / "bearings.csv").read_text().splitlines()) > 40


def test_a_remote_estimator_can_join_late(example):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = ("5570", str(probe.getsockname()[1]))
    with running(example("remote_station", port=port)):
        top, reports = example("remote_estimator", port=port), []
        top.estimator.listeners.append(reports.extend)
        with running(top):
            settle(reports, None)
    assert reports[-1].rx_freq == 433.92e6


def test_flowgraphs_that_version_0_1_saved_still_run(example):
    """Companion stored every default in them, with 0 for what was unset."""
    with Heimdall(1, angle=30, length=30_000) as server:
        kraken = example("saved_kraken_uca", port=("port=0", f"port={server.port}"))
        for top, angles in ((example("saved_record"), None), (kraken, [30])):
            reports = listen(top.finder)
            with running(top):
                settle(reports, angles)


def test_antenna_sweep(example, monkeypatch, tmp_path):
    radios = []
    monkeypatch.setattr(uhd, "usrp_source", lambda *made: radios.append(StandIn(*made)) or radios[0])
    top = example("antenna_sweep", plan=("range(-60, 61, 10)", "[-60, -20, 20]"), wait=("settling=0.5", "settling=0.3"))
    outcomes = inbox(top, top.sweep, "outcome")
    top.set_other_angle(45)
    presses = [(0, top.splitter_button), (45, top.other_button)]
    presses += [(angle, top.take_button) for angle in (-60, -20, 20)]
    with running(top):
        for done, (angle, button) in enumerate(presses):
            radios[0].angle = angle
            button.click()
            assert wait_for(lambda done=done: outcomes()[done:])[0]["ok"]
    assert "4 takes from -60 to 45" in outcomes()[-1]["message"] and resdoa.parse_array(tmp_path / "mine.yaml").pattern


def test_hunt(example, tmp_path):
    with Heimdall(1, angle=30, length=30_000) as server:
        top = example("hunt", port=("port=None", f"port={server.port}"), gps=("gpsd", "45,10,100"))
        with running(top):
            wait_for(lambda: (tmp_path / "hunt.kml").exists() and top.map_server.server.hunt.fixes())
    assert top.locator.fixes()[0].bearing == pytest.approx(130, abs=3) and "45.0" in (tmp_path / "hunt.csv").read_text()
