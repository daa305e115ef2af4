# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the directions of radio signals."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .. import __version__
from ..errors import ResdoaError

COMMANDS = ("demo", "estimate", "survey", "locate", "array", "calibrate", "record", "train", "evaluate", "models")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"resdoa: {message} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A user's mistake gives one line on standard error and a non-zero status."""
    parser = _Parser(prog="resdoa", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f".{name}", __package__)
        command = commands.add_parser(
            name, help=str(module.__doc__).split(". ")[0].rstrip("."), description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")  # GNU Radio logs to standard output, which is for data
    os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "warn")
    logging.basicConfig(format="resdoa: %(message)s")
    try:
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has all that it wants
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("gnuradio", "pmt"):
            raise
        print(f"resdoa: this command needs GNU Radio 3.10 ({error}): install it, or start with ./run", file=sys.stderr)
        return 1
    except (ResdoaError, OSError) as error:
        known_file = isinstance(error, OSError) and error.filename and error.strerror
        print("resdoa:", f"{error.filename}: {error.strerror}" if known_file else error, file=sys.stderr)  # type: ignore[union-attr]
        return 1
    return 0
