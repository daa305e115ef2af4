# SPDX-License-Identifier: GPL-3.0-or-later
"""Watch simulated sources being found, and a transmitter being hunted. With a screen, the live display follows."""

import argparse
import os
import signal
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import demo_hunt
from .running import run_flowgraph

if TYPE_CHECKING:
    from ..streams.reports import Report

ARRAY = "ula:8:0.45wl"
SAMPLE_RATE = 100e3
FLAWS = {"gain_error_db": 0.2, "phase_error_deg": 1.0}
SCENES = {
    "noise alone": [],
    "one source, 10 dB under the noise": [(-35.0, -10)],
    "three sources": [(-50.0, 20), (8.0, 5), (41.5, 12)],
    "a pair, a third of a beamwidth apart": [(10.0, 10), (15.0, 10)],
    "a source and its echo": [(-20.0, 15), {"angle": 33.0, "snr_db": 11, "echo_of": 0}],
    "five sources": [(-62.0, 10), (-28.0, 12), (0.0, 8), (21.0, 14), (50.0, 10)],
}
MOVING = [{"angle": -40, "snr_db": 12, "speed": 4.5}, {"angle": 30, "snr_db": 0, "speed": -3.5}, (-68, 5)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--text", action="store_true", help="use the terminal even where there is a screen")
    parser.add_argument(
        "--serve", nargs="?", const="8081", metavar="[HOST:]PORT", help="play only the hunt, on the live map"
    )


def run(args: argparse.Namespace) -> None:
    if args.serve:
        demo_hunt.on_the_map(args.serve)
        return
    _in_terminal()
    demo_hunt.in_terminal()
    if not args.text and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        _on_screen()


def _in_terminal() -> None:
    from ..blocks.direction_finder import direction_finder
    from ..blocks.simulated_source import simulated_source

    def show(reports: Iterable["Report"]) -> None:
        for report in reports:
            found = sorted(zip(report.angles, report.sigmas, strict=True))
            print(
                "  true     ",
                "".join(f"{angle:7.2f}{'':9}" for angle in sorted(report.truth or ())).rstrip() or "   none",
            )
            print("  estimated", " ".join(f"{angle:7.2f} +- {sigma:.2f}" for angle, sigma in found) or "   none")

    print(f"A slightly miscalibrated {ARRAY}, one window of 500 samples a scene. The source count is not given.")
    for seed, (title, sources) in enumerate(SCENES.items()):
        source = simulated_source(ARRAY, sources, SAMPLE_RATE, seed=seed, length=500, **FLAWS)  # type: ignore[arg-type]
        finder = direction_finder(ARRAY)
        finder.estimator.listeners.append(show)
        print(f"\n{title}")
        if run_flowgraph(source, finder, finder.stages):
            raise KeyboardInterrupt


def _on_screen() -> None:
    from gnuradio import gr
    from PyQt5 import QtWidgets

    from ..blocks.direction_finder import direction_finder
    from ..blocks.display import display
    from ..blocks.simulated_source import simulated_source

    application, top = QtWidgets.QApplication(["resdoa demo"]), gr.top_block()
    source = simulated_source(ARRAY, MOVING, SAMPLE_RATE, throttle=True, **FLAWS)  # type: ignore[arg-type]
    finder, screen = direction_finder(ARRAY), display(ARRAY, "Three simulated sources, two of them moving")
    for channel in range(source.channels):
        top.connect((source, channel), (finder, channel))
    for port in ("doa", "spectrum"):
        top.msg_connect(finder, port, screen, port)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.quit())
    screen.widget.resize(1200, 480)
    screen.widget.show()
    top.start()
    application.exec_()
    top.stop()
    top.wait()
