# SPDX-License-Identifier: GPL-3.0-or-later
"""``python -m gnuradio.resdoa`` is the ``resdoa`` command."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
