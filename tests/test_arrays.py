# SPDX-License-Identifier: GPL-3.0-or-later
import doctest
import importlib

import numpy as np
import pytest
from gnuradio import resdoa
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
