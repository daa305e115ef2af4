# SPDX-License-Identifier: GPL-3.0-or-later
"""What the compiled loops are made of: lanes, small matrices, compiling and threads."""
