# SPDX-License-Identifier: GPL-3.0-or-later
"""Qt widgets on pyqtgraph. They know reports, and nothing of GNU Radio."""
