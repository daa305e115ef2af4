# SPDX-License-Identifier: GPL-3.0-or-later
"""One physical model of sources, rooms and imperfect arrays, for the source block, training and evaluation."""
