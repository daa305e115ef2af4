# SPDX-License-Identifier: GPL-3.0-or-later
"""How ``resdoa calibrate`` hears its reference: in a recording, or from a radio that keeps running between prompts."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from ..calibration.measuring import PIECES, Measuring
from ..calibration.recorded import measure_at
from ..errors import CalibrationError
from ..streams.channel import Channel, selected_channel
from ..streams.tags import StreamTags
from .sources import Input

SETTLING_SECONDS = 1.0  # Heimdall holds up to two frames of 0.44 s, which date from before the array was turned
POLL_SECONDS = 0.05

Listen = Callable[[bool], Measuring]


def recorded_measurements(
    args: argparse.Namespace, source: Input, starts: Iterable[int], whole_band: bool = False, pieces: int = PIECES
) -> Iterator[Measuring | CalibrationError]:
    """One measurement or refusal from each of the rising sample indices ``starts``."""
    assert source.recording
    channel, known = channel_of(args, source), StreamTags(rx_rate=source.sample_rate, rx_freq=source.frequency)
    return measure_at(
        source.recording.chunks(), known, starts, lambda: Measuring(channel, not args.keep_dc, whole_band, pieces)
    )


def channel_of(args: argparse.Namespace, source: Input) -> Channel | None:
    if args.bandwidth:
        source.require_rate("--bandwidth")
    return selected_channel(source.sample_rate, args.offset, args.bandwidth)


@contextmanager
def reference_signal(args: argparse.Namespace, source: Input) -> Iterator[Listen]:
    """Gives a function that makes one measurement, and is told whether to keep the whole band beside the channel."""
    if not source.live:
        yield lambda whole_band: _accepted(next(recorded_measurements(args, source, [0], whole_band)))
        return
    from gnuradio import gr

    from ..blocks.reference_meter import reference_meter

    top, radio, channels = gr.top_block(), source.block, source.array.elements
    meter = reference_meter(
        channels, source.sample_rate, source.frequency, args.offset, args.bandwidth, not args.keep_dc
    )
    radio.quiet = meter.quiet = True
    for channel in range(channels):
        top.connect((radio, channel), (meter, channel))

    def listen(whole_band: bool) -> Measuring:
        outcomes: SimpleQueue[dict] = SimpleQueue()
        meter.measure(lambda measuring: {"measuring": measuring}, outcomes.put, whole_band, SETTLING_SECONDS)
        while not (failure := radio.failure or meter.failure):
            try:
                outcome = outcomes.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            return _accepted(outcome.get("measuring") or CalibrationError(outcome["message"]))
        raise failure

    top.start()
    try:
        yield listen
    finally:
        top.stop()
        top.wait()


def ask(question: str) -> str | None:
    """The user's answer, or None when standard input has ended."""
    print(question, end=" ", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer.strip().lower() if answer else None


def _accepted(measured: Measuring | CalibrationError) -> Measuring:
    if isinstance(measured, CalibrationError):
        raise measured
    return measured
