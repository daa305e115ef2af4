# SPDX-License-Identifier: GPL-3.0-or-later
"""The network that proposes sources, and the folders that hold models."""
