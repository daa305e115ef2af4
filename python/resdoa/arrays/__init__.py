# SPDX-License-Identifier: GPL-3.0-or-later
"""Antenna arrays: their shapes, their responses and their bounds."""
