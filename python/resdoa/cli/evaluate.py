# SPDX-License-Identifier: GPL-3.0-or-later
"""Score a model beside the classical methods and the bound. The tables are Markdown."""

import argparse
from pathlib import Path

from .. import checks
from ..errors import ParameterError
from .sources import hertz


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--array", help="such as uca:5:0.3wl (default: the model's, or ula:8:0.5wl)")
    parser.add_argument("--frequency", type=hertz, metavar="HZ", help="for an array in metres")
    parser.add_argument(
        "--model", action="append", default=[], help="a name or folder; with --paper, it may be repeated"
    )
    parser.add_argument("--paper", action="store_true", help="make the paper's experiments (default model: paper-b)")
    parser.add_argument(
        "--windows", type=float, default=1000, metavar="N", help="for each scene or point (default: 1000)"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--output", "-o", type=Path, metavar="FOLDER", help="draw the plots there")


def run(args: argparse.Namespace) -> None:
    from ..arrays.text import parse_array
    from ..estimation.network.catalogue import find_model
    from ..evaluation.comparison import comparison_report
    from ..evaluation.paper_report import ARRAY, paper_report
    from ..training.recipe import recipe_of

    windows, seed = checks.whole("--windows", args.windows, 10, 100_000), checks.whole("--seed", args.seed)
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
    if args.paper:
        if args.array and parse_array(args.array) != ARRAY:
            raise ParameterError(f"the paper's experiments are on {ARRAY}: leave out --array")
        tables = paper_report(args.model or ["paper-b"], windows, seed, args.output)
    else:
        if len(args.model) > 1:
            raise ParameterError("give one --model at a time, or add --paper")
        model = args.model[0] if args.model else None
        array = parse_array(args.array) if args.array else (model and recipe_of(find_model(model)).target()) or ARRAY
        array = array.in_wavelengths(args.frequency)
        tables = comparison_report(array, model, windows, seed, args.output)
    for text in tables:
        print(text, flush=True)
