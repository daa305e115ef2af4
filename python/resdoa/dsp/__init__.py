# SPDX-License-Identifier: GPL-3.0-or-later
"""Array signal processing on NumPy arrays. Nothing here knows of networks, files or GNU Radio."""
