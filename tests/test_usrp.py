# SPDX-License-Identifier: GPL-3.0-or-later
from unittest.mock import create_autospec

import pmt
import pytest
from flowgraphs import commander, feed, inbox, listen, running, wait_for
from gnuradio import blocks, gr, resdoa, uhd
from usrp_stand_in import LO_MISS, StandIn, accepts


@pytest.fixture
def radios(monkeypatch):
    made = []
    monkeypatch.setattr(uhd, "usrp_source", lambda *arguments: made.append(StandIn(*arguments)) or made[-1])
    return made


def calls(radio, name):
    return [call[1:] for call in radio.calls if call[0] == name]


def test_the_stand_in_holds_calls_to_the_real_signatures():
    assert accepts("set_lo_source", ("external", "lo1", 0))
    assert not accepts("set_lo_source", (0, "external", "lo1")) and not accepts("set_command_time", (0.1,))


def test_twinrx_is_set_up_in_order_and_tuned_at_one_instant(radios):
    resdoa.usrp_source("x310-twinrx", "addr=stand-in", 4, 1e6, 900e6, antennas="RX1, RX2, RX1, RX2")
    (radio,) = radios
    order = [name for name, *_ in radio.calls if not name.startswith("get_")]
    assert order == [
        "set_clock_source", "set_time_source", "set_subdev_spec", "set_samp_rate", "set_time_unknown_pps",
        *["set_antenna"] * 4, "set_lo_export_enabled", *["set_lo_source"] * 4, *["set_gain"] * 4,
        *["set_center_freq"] * 4, "set_command_time", *["set_center_freq"] * 4, "clear_command_time",
    ]  # fmt: skip
    assert [call[0] for call in calls(radio, "set_lo_source")] == ["internal", "companion", "external", "external"]
    assert calls(radio, "set_command_time")[0][1] == calls(radio, "clear_command_time")[0][0] == uhd.ALL_MBOARDS
    timed = calls(radio, "set_center_freq")[4:]
    assert [(request.dsp_freq, request.dsp_freq_policy, channel) for request, channel in timed] == [
        (LO_MISS, uhd.tune_request.POLICY_MANUAL, channel) for channel in range(4)
    ]
    assert list(radio.mixers) == [LO_MISS] * 4 and not radio.mixer_phases.any()


@pytest.mark.parametrize(("preset", "channels"), [("n310", 4), ("b210", 2), ("x440", 8), ("shared-clock", 4)])
def test_presets(radios, monkeypatch, preset, channels):
    monkeypatch.setattr(StandIn, "boxes", 2 if preset == "shared-clock" else 1)
    resdoa.usrp_source(preset, "addr=stand-in", channels, 1e6, 900e6)
    assert ("rx_lo_source=external" in radios[0].address) == (preset == "n310")
    assert calls(radios[0], "set_time_source") == (
        [("external", 0), ("external", 1)] if preset == "shared-clock" else [("internal", 0)]
    )
    assert not calls(radios[0], "set_lo_source")


def test_an_n321_exports_its_lo_on_all_four_outputs(radios, monkeypatch):
    import uhd as uhd_api

    device = create_autospec(uhd_api.usrp.MultiUSRP)
    tree = device.return_value.get_tree.return_value = create_autospec(uhd_api.libpyuhd.property_tree, instance=True)
    monkeypatch.setattr(uhd_api.usrp, "MultiUSRP", device)
    resdoa.usrp_source("n321", "addr=stand-in", 2, 1e6, 900e6)
    device.assert_called_once_with("addr=stand-in")
    assert calls(radios[0], "set_lo_source") == [("external", "lo1", 0), ("external", "lo1", 1)]
    assert [call.args[0][-15:] for call in tree.access_bool.call_args_list] == [f"LO_OUT_{n}/export" for n in range(4)]
    assert not calls(radios[0], "get_device")
    tree.exists.return_value = False
    with pytest.raises(resdoa.ReceiverError, match="N321 as addr0"):
        resdoa.usrp_source("n321", "addr=stand-in", 2, 1e6, 900e6)


def test_an_n310_shares_no_lo_below_300_mhz(radios):
    resdoa.usrp_source("n310", "addr=stand-in", 4, 1e6, 145e6).set_frequency(433e6)
    assert radios[0].address == "addr=stand-in"
    with pytest.raises(resdoa.ParameterError, match="below 300 MHz"):
        resdoa.usrp_source("n310", "addr=stand-in", 4, 1e6, 433e6).set_frequency(145e6)
    assert radios[1].frequency == 433e6


def test_an_x440_has_no_gain_and_may_have_no_ddc(radios, monkeypatch):
    monkeypatch.setattr(StandIn, "gains", (0.0, 0.0))
    resdoa.usrp_source("x440", "addr=stand-in", 8, 1e6, 900e6).set_gain(10)
    assert not calls(radios[0], "set_gain")
    monkeypatch.setattr(StandIn, "lowest_rate", 368.64e6)
    with pytest.raises(resdoa.ReceiverError, match="X4_200"):
        resdoa.usrp_source("x440", "addr=stand-in", 8, 1e6, 900e6)


def test_a_frequency_out_of_reach_is_refused_and_not_clipped(radios):
    with pytest.raises(resdoa.ParameterError, match="6,000,000,000"):
        resdoa.usrp_source("b210", "", 2, 1e6, 7e9)


@pytest.mark.parametrize("repeatable", [False, True])
def test_each_start_retune_and_change_of_gain_begins_a_phase_epoch(radios, repeatable):
    source = resdoa.usrp_source("b210", "", 2, 1e5, 900e6, repeatable=repeatable)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect((source, 0), sink)
    top.connect((source, 1), blocks.null_sink(gr.sizeof_gr_complex))

    def values(key):
        return [pmt.to_python(tag.value) for tag in sink.tags() if str(tag.key) == key]

    def overflow_with_nothing_changed():
        source.set_frequency(900e6)
        source.set_gain(30)
        radios[0].overflow = True

    steps = [
        overflow_with_nothing_changed,
        lambda: source.set_frequency(700e6),
        lambda: source.set_frequency(900e6),
        lambda: source.set_gain(40),
        lambda: (top.lock(), top.unlock()),
        lambda: (top.stop(), top.wait(), top.start()),
        lambda: None,
    ]
    with running(top):
        for count, step in enumerate(steps, 1):
            wait_for(lambda count=count: len(values("rx_gap")) >= count)
            step()
    assert values("rx_freq") == [900e6, 900e6, 700e6, *[900e6] * 4] and values("calibrated") == [False] * 7
    epochs = values("phase_epoch")
    assert not epochs if repeatable else (epochs[0] == epochs[1] and len(set(epochs)) == 6)


def test_too_many_channels_are_refused_before_the_device_is_opened(radios):
    with pytest.raises(resdoa.ParameterError, match="at most 2"):
        resdoa.usrp_source("b210", "", 4, 1e6, 900e6)
    assert not radios


def test_nothing_unsettled_passes_and_each_tune_needs_its_own_calibration(radios, monkeypatch):
    monkeypatch.setattr(StandIn, "random_phases", True)
    top, source = gr.top_block(), resdoa.usrp_source("x310-twinrx", "addr=stand-in", 4, 2e5, 900e6)
    finder = resdoa.direction_finder("ula:4:0.15m", calibration=True)
    reports, outcomes = listen(finder), inbox(top, finder, "calibration")
    tell_source, tell_finder = commander(top, source), commander(top, finder)
    feed(top, source, finder)
    with running(top):
        for frequency in (900e6, 700e6):
            wait_for(lambda f=frequency: reports and reports[-1].rx_freq == f)
            assert reports[-1].calibrated is False
            tell_finder({"calibrate": 20.0})
            wait_for(lambda: reports[-1].calibrated)
            radios[0].overflow, seen = True, len(reports)
            wait_for(lambda seen=seen: len(reports) > seen + 30)
            tell_source({"freq": 700e6 if frequency == 900e6 else 900e6})
        wait_for(lambda: reports[-1].rx_freq == 900e6)
    assert [outcome["ok"] for outcome in outcomes()] == [True, True] and not reports[-1].calibrated
    trusted = [report.angles[0] for report in reports if report.calibrated]
    assert trusted == pytest.approx([20] * len(trusted), abs=0.5)
