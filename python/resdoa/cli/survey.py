# SPDX-License-Identifier: GPL-3.0-or-later
"""List every transmission in the band, with its direction."""

import argparse
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import checks
from ..errors import ParameterError
from ..surveying.scan import DWELL_SECONDS, Scan
from . import serving
from .running import interruptible, run_flowgraph
from .sources import Input, add_estimator_arguments, add_source_arguments, hertz, open_input, require_calibration

if TYPE_CHECKING:
    from ..surveying.records import Findings, Transmission
    from ..surveying.survey import Survey

Consumer = Callable[["Findings"], None]
PLOT_ROW_SECONDS = 0.003
KRAKEN_RATE = 2.4e6  # places a scan's first step, until the stream tells its own rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--show", type=str.lower, choices=("transmissions", "bearings", "emitters"), default="transmissions",
        help="a line for each transmission when it ends (default), for each half second of it, or for each emitter",
    )  # fmt: skip
    parser.add_argument(
        "--format", type=str.lower, choices=("table", "csv", "jsonl"), default="table", help="default: table"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw a waterfall coloured by bearing, as PNG, SVG or PDF"
    )
    parser.add_argument(
        "--annotate", action="store_true", help="also write the transmissions into a SigMF recording's metadata"
    )
    parser.add_argument("--seconds", type=float, metavar="S", help="stop after this much signal")
    parser.add_argument(
        "--scan", type=span, metavar="FROM:TO", help="step a live radio across this range, as 430M:440M"
    )
    parser.add_argument(
        "--dwell", type=float, metavar="S", help=f"seconds that a scan watches each step (default: {DWELL_SECONDS:g})"
    )
    parser.add_argument("--sweeps", type=float, metavar="N", help="stop after scanning the range this many times")
    add_estimator_arguments(parser)
    parser.add_argument(
        "--resolution",
        type=hertz,
        metavar="HZ",
        help="finer parts closer signals, coarser shorter ones (default: 2.4k)",
    )
    parser.add_argument(
        "--keep-dc", action="store_true", help="treat a constant as a signal, not as the receiver's offset"
    )
    serving.add_arguments(parser)


def span(text: str) -> tuple[float, float]:
    """Two frequencies, such as 430M:440M."""
    low, high = map(hertz, text.split(":"))
    return low, high


def run(args: argparse.Namespace) -> None:
    _check(args)
    if args.scan:
        args.frequency = Scan(*args.scan).centres(args.sample_rate or KRAKEN_RATE)[0]
    source = open_input(args, args.source, paced=bool(args.serve))
    source.require_rate("a survey")
    options = {
        "calibration": args.calibration, "resolution": args.resolution, "remove_dc": not args.keep_dc,
        "elevation": args.elevation, "sector": args.sector,
    }  # fmt: skip
    survey_in = _survey_flowgraph if source.live or args.serve else _survey_recording
    with ExitStack() as stack:
        interrupted = survey_in(args, source, options, stack)
        if interrupted and not source.live:
            raise KeyboardInterrupt


def _check(args: argparse.Namespace) -> None:
    live = "://" in args.source[0]
    if args.scan and not live:
        raise ParameterError("--scan steps a live radio: a recording is surveyed at each tuning that it holds")
    if args.scan and args.frequency:
        raise ParameterError("--scan sets the frequency: leave --frequency out")
    if not args.scan and (args.dwell is not None or args.sweeps is not None):
        raise ParameterError("--dwell and --sweeps belong to a scan: add --scan FROM:TO")
    if args.annotate and live:
        raise ParameterError("--annotate is for a recording: make one with `resdoa record`")
    if args.annotate and args.seconds is not None:
        raise ParameterError("--annotate replaces the whole recording's survey: leave --seconds out")
    if args.seconds is not None:
        checks.positive("--seconds", args.seconds)
    if args.sweeps is not None:
        checks.whole("--sweeps", args.sweeps, 1)
    require_calibration(args.calibration)


def _survey_recording(args: argparse.Namespace, source: Input, options: dict[str, Any], stack: ExitStack) -> bool:
    """Needs no GNU Radio. Returns whether it was interrupted."""
    from ..surveying.survey import Survey

    assert source.recording
    survey = Survey(source.array, source.sample_rate, source.frequency, positions=serving.positions(args), **options)
    take = _consumer(args, source, survey, stack)
    with interruptible() as interrupted:
        for samples, tags in source.recording.chunks():
            take(survey.push(samples, tags))
            if survey.is_over or interrupted.is_set():
                break
        take(survey.finish())
    if not survey.seconds and not interrupted.is_set():
        raise ParameterError("the recording is too short to survey: it needs some 5 ms, or a coarser --resolution")
    return interrupted.is_set()


def _survey_flowgraph(args: argparse.Namespace, source: Input, options: dict[str, Any], stack: ExitStack) -> bool:
    from ..blocks.survey import survey

    dwell = DWELL_SECONDS if args.dwell is None else args.dwell
    block = survey(
        source.array, source.sample_rate, source.frequency, scan=args.scan, dwell=dwell,
        position=serving.positions(args), **options,
    )  # fmt: skip
    enough, scan = threading.Event(), block.surveyor.scan
    if scan:
        low, high = source.block.frequency_range
        for centre in scan.centres(source.sample_rate or KRAKEN_RATE):
            checks.number("each step of --scan", centre, low, high)

    def steer(findings: "Findings") -> None:
        if block.surveyor.is_over:
            enough.set()
        elif findings.tune:
            source.block.set_frequency(findings.tune)

    block.listeners += [_consumer(args, source, block.surveyor, stack), steer]
    return run_flowgraph(source.block, block, [block], enough)


def _consumer(args: argparse.Namespace, source: Input, survey: "Survey", stack: ExitStack) -> Consumer:
    """Gives the findings to all that want them. Each finishes when ``stack`` closes."""
    survey.most_seconds, survey.most_sweeps = args.seconds, args.sweeps
    consumers = [_annotator(source, stack)] if args.annotate else []
    if args.plot:
        from ..surveying.plot import WaterfallPlot

        name = Path(source.recording.name).name if source.recording else args.source[0]
        plot, survey.row_seconds = WaterfallPlot(args.plot, source.array, name), PLOT_ROW_SECONDS
        stack.callback(lambda: plot.save(survey.emitters()))
        consumers.append(plot.take)
    if serve := serving.serve(args, source.array, source.sample_rate, stack):
        from ..surveying.reports import bearing_reports

        consumers.append(lambda findings: serve(bearing_reports(findings.bearings)))
    consumers.append(_printer(args, source, survey, stack))

    def take(findings: "Findings") -> None:
        if findings.transmissions or findings.bearings or findings.waterfalls:
            for consumer in consumers:
                consumer(findings)

    return take


def _annotator(source: Input, stack: ExitStack) -> Consumer:
    from ..recordings.metadata_edit import annotate_recording, check_annotatable

    recording = source.recording
    found: list[Transmission] = []
    assert recording
    check_annotatable(recording)

    def annotate(error: object, *_: object) -> None:
        if error is None:  # half a survey would replace a whole one
            annotate_recording(recording, found)

    stack.push(annotate)
    return lambda findings: found.extend(findings.transmissions)


def _printer(args: argparse.Namespace, source: Input, survey: "Survey", stack: ExitStack) -> Consumer:
    from ..surveying import formats
    from ..surveying.records import Emitter, Transmission

    def write(text: str) -> None:
        sys.stdout.write(text)
        sys.stdout.flush()

    def summarise(error: object, *_: object) -> None:
        if error not in (None, KeyboardInterrupt):
            return
        emitters = survey.emitters()
        if args.show == "emitters" or (args.format == "table" and emitters):
            parting = "" if args.show == "emitters" else "\n"
            write(parting + formats.header(args.format, Emitter) + formats.lines(args.format, emitters))
        if not emitters and args.format == "table":
            print(f"nothing was on the air in {survey.seconds:.3g} s", file=sys.stderr)

    stack.push(summarise)
    if args.show == "emitters":
        return lambda findings: None
    write(formats.header(args.format, Transmission))
    # A signal that never stops would never be shown, so a live table also says when one has come on.
    announces = source.live and args.format == "table" and args.show == "transmissions"

    def show(findings: "Findings") -> None:
        ended = {(each.emitter, each.offset) for each in findings.transmissions}
        going = [each for each in findings.begun if announces and (each.emitter, each.offset) not in ended]
        begun = "".join(formats.transmission_line(each, ended=False) for each in going)
        write(formats.lines(args.format, getattr(findings, args.show)) + begun)

    return show
