# SPDX-License-Identifier: GPL-3.0-or-later
import doctest
import importlib
import json
import os
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gr, resdoa
from gnuradio.resdoa.arrays.files import save_array
from gnuradio.resdoa.arrays.planning import usable_band
from gnuradio.resdoa.cli.main import main
from scenes import UCA5, ULA8, steering, text


@pytest.mark.parametrize("spec", [ULA8, UCA5])
def test_steering_follows_the_documented_convention(spec):
    assert np.allclose(resdoa.parse_array(text(spec)).steering([35.0, -60.0]).T, steering(spec, [35, -60]))


def test_a_source_in_line_with_antenna_one_of_a_kraken_is_at_72_degrees():
    assert np.angle(resdoa.UCA(5, 0.2).steering(72.0)).argmax() == 1


def test_a_line_that_starts_on_the_left_is_the_mirror_image():
    assert np.allclose(resdoa.ULA(4, 0.5, first="left").steering(30.0), resdoa.ULA(4, 0.5).steering(-30.0))


@pytest.mark.parametrize("written", ["uca:5:0.2m", "UCA:5:20cm", " uca : 5 : 200 mm", "uca:5:.2M", "uca:5:2e-1m"])
def test_text_forms(written):
    array = resdoa.parse_array(written)
    assert array == resdoa.UCA(5, radius_m=0.2) == resdoa.parse_array(str(array))
    assert array.size(449_688_687) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: resdoa.parse_array("ula:8:0.5"), "0.5wl for wavelengths"),
        (lambda: resdoa.parse_array("ula:8:0,5wl"), "write it like"),
        (lambda: resdoa.parse_array("uca:5:0.2m:left"), "remove"),
        (lambda: resdoa.ULA(8), "either spacing"),
        (lambda: resdoa.ULA(8, 0.5, spacing_m=1), "either spacing"),
        (lambda: resdoa.ULA(1, 0.5), "from 2 to 64"),
        (lambda: resdoa.ULA(4.5, 0.5), "whole"),
        (lambda: resdoa.UCA(5, float("nan")), "finite"),
        (lambda: resdoa.UCA(5, -1), "above zero"),
        (lambda: resdoa.UCA(5, radius_m=1).size(), "give the frequency"),
    ],
)
def test_mistakes_name_the_remedy(make, remedy):
    with pytest.raises(resdoa.ParameterError, match=remedy):
        make()


def test_cramer_rao_bound():
    one, close = (resdoa.cramer_rao_bound(text(ULA8), angles, 10, 200) for angles in ([0], [0, 1]))
    closed_form = np.degrees(np.sqrt(6 * (1 + 1 / 80) / (200 * 10 * 8 * 63)) / np.pi)
    assert one == pytest.approx([closed_form]) and one == pytest.approx([0.0448], abs=1e-4)
    assert close == pytest.approx([0.924, 0.924], abs=1e-3)


@pytest.mark.parametrize("name", ["estimation.estimator", "arrays.bounds", "streams.covariance"])
def test_docstring_examples(name):
    result = doctest.testmod(importlib.import_module(f"gnuradio.resdoa.{name}"))
    assert result.attempted and not result.failed


@pytest.mark.parametrize(
    ("written", "metres"),
    [
        ("grid:2x2:10x15cm", [(0, 0), (0, 0.15), (0.1, 0), (0.1, 0.15)]),
        ("Grid: 2 x 2 : 0.1 m : left", [(0, 0), (0, -0.1), (0.1, 0), (0.1, -0.1)]),
        ("custom:3:0,0,0;0.3,0,0;0,-0.4,1e-1:m", [(0, 0, 0), (0.3, 0, 0), (0, -0.4, 0.1)]),
        ("custom: (0, 0); (\N{MINUS SIGN}10, 0) in", [(0, 0), (-0.254, 0)]),
    ],
)
def test_grids_and_lists_of_positions(written, metres):
    array = resdoa.parse_array(written)
    assert array == resdoa.CustomArray(positions_m=metres) == resdoa.parse_array(str(array))


@pytest.mark.parametrize("written", ["ula:5:25cm:left", "uca:5:0.3wl", "grid:2x3:0.5wl", "custom:0,0,1;1,2,3;4,0,0:cm"])
def test_any_array_survives_its_file(tmp_path, written):
    save_array(array := resdoa.parse_array(written), path := tmp_path / "Mine: 2.YML")
    assert resdoa.parse_array(path) == resdoa.parse_array(str(path)) == array
    assert type(resdoa.parse_array(path)) is type(array)


def test_a_file_that_changes_is_read_again(tmp_path):
    for count in (3, 4):
        (path := tmp_path / "mine.yaml").write_text(f"shape: uca:{count}:1m")
        assert resdoa.parse_array(path).elements == count


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("positions: [[0, 0], [1, 0]]", "need a unit"),
        ("unit: feet\npositions: [[0, 0], [1, 0]]", "'feet' is no unit"),
        ("unit: m\npositions: [[0, 0], [1, 0], [0, 0]]", "elements 0 and 2 have the same position"),
        ("unit: m\npositions: [[0, 0], [0,5, 0,5]]", "a point for decimals"),
        ("unit: m\npositions: [[0, 0], [0,5, 0]]", "a point for decimals"),
        ("unit: m\npositions: [[0, 0]]", "from 2 to 64"),
        ("shape: uca:5:1m\npositions: [[0, 0], [1, 0]]", "either a shape"),
        ("shape: custom:3:0,0;1,0:m", "counts 3 elements but has 2"),
        ("shape: uca:3:1m\nantennas: {responses: [{real: [[1]], imag: [[0]], error: [0]}]}", "of 1 elements"),
        ("version: 2\nshape: uca:3:1m", "upgrade"),
        ("version: 1\nentries: []", "calibration of the receivers"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause_and_never_replaced(tmp_path, content, cause):
    (path := tmp_path / "mine.yaml").write_text(content)
    for use in (resdoa.parse_array, lambda name: save_array(resdoa.ULA(2, 0.5), name)):
        with pytest.raises(resdoa.FileFormatError, match=cause):
            use(path)
    assert path.read_text() == content


def test_a_lines_band_ends_where_its_grating_lobe_comes_into_view():
    low, high = usable_band(resdoa.ULA(16, spacing_m=0.1))
    assert high == pytest.approx(299_792_458 / 0.1 / (1 + np.sin(np.radians(60))), rel=0.02)
    phase_slope = 2 * np.pi * np.std(np.arange(16)) * 0.1 * low / 299_792_458 * np.cos(np.radians(30))
    assert phase_slope * np.sqrt(16) == pytest.approx(1, rel=0.02)


def test_the_array_command(tmp_path, capsys):
    files = ["--plot", str(tmp_path / "plan.png"), "-o", str(tmp_path / "line.yaml")]
    assert main(["array", "ula:8:1m", "--frequency", "299.792458M", "--snapshots", "200", *files]) == 0
    told = capsys.readouterr().out
    assert told.splitlines()[2].split() == list("76543210") and "beamwidth    6.37 degrees" in told
    assert "ambiguity    yes" in told and "too large here" in told and "0.022 to 0.045 degrees rms" in told
    assert (tmp_path / "plan.png").stat().st_size and resdoa.parse_array(tmp_path / "line.yaml").elements == 8
    assert main(["array", "uca:5:20m", "--frequency", "5G"]) == 1 and "check its unit" in capsys.readouterr().err


def test_companions_variable_makes_every_form(tmp_path):
    save_array(resdoa.UCA(3, 0.2), path := tmp_path / "my array.yaml")
    forms = {
        "ula:4:0.15m:left": {"shape": "ula", "elements": "4", "size": "0.15m", "first": ":left"},
        "grid:2x3:10x15cm": {"shape": "grid", "columns": "3", "size": "10x15cm"},
        "custom:0,0;30,0;0,-0.5:cm": {"shape": "custom", "positions": "[(0, 0), (30, 0), (0, -1 / 2)]", "unit": "cm"},
        "uca:3:0.2wl": {"shape": "file", "path": str(path)},
    }
    made = [
        {"name": f"array{index}", "id": "variable_resdoa_array", "parameters": form, "states": {"state": "enabled"}}
        for index, form in enumerate(forms.values())
    ]
    options = {"parameters": {"id": "forms", "generate_options": "no_gui"}, "states": {"state": "enabled"}}
    flowgraph = {"options": options, "blocks": made, "connections": [], "metadata": {"file_format": 1}}
    (tmp_path / "forms.grc").write_text(json.dumps(flowgraph))
    paths = os.pathsep.join([str(Path(__file__).parent.parent / "grc"), f"{gr.prefix()}/share/gnuradio/grc/blocks"])
    subprocess.run(
        ["grcc", "-o", tmp_path, tmp_path / "forms.grc"], env=os.environ | {"GRC_BLOCKS_PATH": paths}, check=True
    )
    top = runpy.run_path(str(tmp_path / "forms.py"))["forms"]()
    assert [getattr(top, block["name"]) for block in made] == list(map(resdoa.parse_array, forms))
