# SPDX-License-Identifier: GPL-3.0-or-later
"""The sweeps of ``resdoa calibrate``: live with prompts, from a table of recordings, or from a drive."""

import argparse
import glob
import itertools
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..arrays.files import load_array, writable_array_path
from ..calibration.corrector import Corrector
from ..calibration.measuring import Measuring
from ..calibration.progress import STEP, SweepInProgress, conclude, planned_angles, plot_path
from ..calibration.takes import Take, check_belongs, save_takes, take_from, takes_path
from ..errors import CalibrationError, FileFormatError, ParameterError
from ..locating.tables import parse_degrees, read_table
from ..storage import picture_path
from .reference_signal import ask, channel_of, recorded_measurements, reference_signal
from .serving import positions
from .sources import Input, open_input, require_calibration

DRIVE_TAKE_SECONDS = 0.4  # long enough for a moving car to see through a fade


class Row(NamedTuple):
    """One take in a table: its ``name`` for messages, and the seconds into its recording at which it starts."""

    name: str
    angle: float
    start: float
    calibration: Path | None


def sweep(args: argparse.Namespace) -> None:
    output = writable_array_path(args.output)
    plot = picture_path(args.plot or plot_path(output))
    live, kept = "://" in args.source[0], takes_path(output)
    measured = kept.exists() or (output.exists() and output.stat().st_size and load_array(output).pattern)
    if measured and not args.overwrite and not (live and kept.exists()):
        raise ParameterError(f"{output} has had a sweep: add --overwrite to replace it, or give another name")
    if live and args.transmitter:
        raise ParameterError("--transmitter takes a recording: make one with `resdoa record --position`")
    if not live and (args.first, args.last, args.step) != (None, None, None):
        raise ParameterError("--first, --last and --step plan a live sweep: leave them out")
    if live:
        report = _sweep_live(args, output, plot)
    else:
        array, takes, names = _takes_of_drive(args) if args.transmitter else _takes_of_table(args)
        report = conclude(array, takes, output, plot, names)
        save_takes(kept, takes)
    print(*report, sep="\n")


def _corrector(source: Input, files: str | Path | None) -> Corrector:
    require_calibration(files)
    return Corrector(source.array.with_pattern(None), files)


def _sweep_live(args: argparse.Namespace, output: Path, plot: Path) -> list[str]:
    source = open_input(args, args.source)
    plan = planned_angles(source.array, args.first, args.last, STEP if args.step is None else args.step)
    corrector, progress = _corrector(source, args.calibration), SweepInProgress(source.array, output, plan, plot)
    if args.overwrite:
        progress.takes = []
    if progress.takes:
        print(f"adding to the {len(progress.takes)} takes in {progress.takes_path}", file=sys.stderr)
    print("Enter takes the angle named; a number takes that angle instead; s skips; q finishes", file=sys.stderr)
    with reference_signal(args, source) as listen:
        while progress.to_go and (answer := ask(f"{progress.prompt()}:")) not in (None, "q"):
            if answer == "s":
                progress.to_go.pop(0)
                continue
            try:
                angle = checks.number("the angle", parse_degrees(answer), -360, 360) if answer else progress.to_go[0]
            except ValueError:
                print(f"{answer!r} is no angle from -360 to 360", file=sys.stderr)
                continue
            try:
                progress.add(take_from(listen(False), corrector, angle))
            except CalibrationError as refusal:
                print(f"refused: {refusal}", file=sys.stderr)
    return progress.conclude()


def _takes_of_table(args: argparse.Namespace) -> tuple[Array, list[Take], list[str]]:
    if len(args.source) != 1 or Path(args.source[0]).suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ParameterError("a sweep from recordings takes one .csv table, with the columns angle and recording")
    array, takes, names = None, list[Take](), []
    for files, rows in _read_rows(Path(args.source[0]).expanduser()).items():
        source = open_input(args, list(files))
        if array not in (None, source.array.with_pattern(None)):
            raise ParameterError(f"{files[0]} is of {source.array}, and the one before of {array}: add --array")
        array = source.array.with_pattern(None)
        for row, take in _takes_of_recording(args, source, rows):
            try:
                check_belongs(take, takes)
            except CalibrationError as error:
                raise CalibrationError(f"{row.name}: {error}") from None
            takes.append(take)
            names.append(row.name)
    assert array
    return array, takes, names


def _takes_of_recording(args: argparse.Namespace, source: Input, rows: list[Row]) -> Iterator[tuple[Row, Take]]:
    """A take that cannot be used is named, and left out."""
    assert source.recording
    rows = sorted(rows, key=lambda row: row.start)
    if rows[-1].start:
        source.require_rate(f"the start of {rows[-1].name}")
    starts = [round(row.start * (source.sample_rate or 0)) for row in rows]
    if starts[-1] >= source.recording.length:
        raise ParameterError(f"{rows[-1].name} starts after its recording ends: give the start in seconds")
    for row, next_row in itertools.pairwise(rows):
        if row.start == next_row.start:
            raise ParameterError(
                f"{row.name} and {next_row.name} are the same take: correct one, or add a start column"
            )
    correctors = {files: _corrector(source, files or args.calibration) for files in {row.calibration for row in rows}}
    for row, measured in zip(rows, recorded_measurements(args, source, starts), strict=True):
        try:
            if isinstance(measured, CalibrationError):
                raise measured
            yield row, take_from(measured, correctors[row.calibration], row.angle)
        except CalibrationError as refusal:
            print(f"left out {row.name} at {row.angle:g} degrees: {refusal}")


def _read_rows(path: Path) -> dict[tuple[str, ...], list[Row]]:
    """The table's takes, by their recording's files. Names are from the table's folder."""
    rows = defaultdict(list)
    for table in read_table(path, ["angle"], "a table with the columns angle and recording"):
        column = next((name for name in ("recording", "file") if name in table.names), None)
        if not column:
            raise FileFormatError(f"{path} has no column named recording")
        cells = table.numbers("angle", 360), table.texts(column), table.numbers("start"), table.texts("calibration")
        for index, (angle, cell, start, calibration) in enumerate(zip(*cells, strict=True)):
            if math.isnan(angle) and not cell.strip():
                continue
            if math.isnan(angle):
                raise table.error(index, "angle", "give the transmitter's angle in degrees")
            if start < 0 or math.isinf(start):
                raise table.error(index, "start", "give seconds from the recording's first sample")
            if not (files := _files(path.parent, cell.strip())):
                raise table.error(index, column, f"there is no such file in {path.parent.absolute()}")
            name = f"{cell.strip()} (line {table.lines[index]})"
            own = path.parent / Path(calibration.strip()).expanduser() if calibration.strip() else None
            rows[files].append(Row(name, float(angle), float(np.nan_to_num(start)), own))
    if not rows:
        raise FileFormatError(f"{path} lists no takes")
    return rows


def _files(folder: Path, name: str) -> tuple[str, ...]:
    """The recording ``name``; with a ``*`` in it, one file for each channel in the order of their numbers."""
    path = folder / Path(name).expanduser()
    if "*" not in name:
        found = [each for each in (path, Path(f"{path}.sigmf-meta")) if name and each.exists()]
        return tuple(map(str, found[:1]))
    matches = glob.glob("*".join(map(glob.escape, str(path).split("*"))))
    return tuple(sorted(matches, key=lambda match: re.sub(r"\d+", lambda digits: digits[0].zfill(12), match)))


def _takes_of_drive(args: argparse.Namespace) -> tuple[Array, list[Take], list[str]]:
    from ..locating.known_transmitter import angles_towards
    from ..locating.positions import parse_place

    latitude, longitude, *_ = parse_place(args.transmitter)
    source, route = open_input(args, args.source), positions(args)
    source.require_rate("--transmitter")
    recording, rate = source.recording, source.sample_rate
    assert recording and rate
    if not route and not recording.placement:
        raise ParameterError(f"{recording.name} holds no positions: add --position with the drive's track")
    if route and not recording.start.rx_time:
        raise ParameterError(f"{recording.name} gives no time, so a track cannot be matched to it")
    piece = Measuring(channel_of(args, source)).piece_length
    pieces = max(round(DRIVE_TAKE_SECONDS * rate / piece), 1)
    starts = np.arange(recording.length // (pieces * piece)) * pieces * piece
    middles = recording.indices(starts + pieces * piece // 2)
    corrector, takes, used, times, refusal = _corrector(source, args.calibration), list[Take](), [], [], None
    for index, measured in enumerate(recorded_measurements(args, source, starts.tolist(), pieces=pieces)):
        try:
            if isinstance(measured, CalibrationError):
                raise measured
            take = take_from(measured, corrector, 0.0, steady=False)
        except CalibrationError as error:
            refusal = error
            continue
        check_belongs(take, takes[-1:])
        takes.append(take)
        used.append(index)
        times.append(measured.middle_time)
    if not takes:
        raise refusal or CalibrationError(f"{recording.name} is shorter than one take")
    if route:
        places = route.at(times)
    else:
        assert recording.placement
        places = recording.placement.at(middles[used])
    angles, usable = angles_towards(latitude, longitude, places, middles[used] / rate)
    print(
        f"{usable.sum()} of {len(starts)} takes serve; the rest were clipped, had no position, or were made standing, "
        "turning or too near"
    )
    names = [f"the take {seconds:.1f} s in" for seconds in middles[used][usable] / rate]
    return source.array, [takes[index]._replace(angle=float(angles[index])) for index in np.flatnonzero(usable)], names
