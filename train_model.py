# SPDX-License-Identifier: GPL-3.0-or-later
"""Train a model for your array: ``python train_model.py --help``."""

import sys

from gnuradio.resdoa.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
