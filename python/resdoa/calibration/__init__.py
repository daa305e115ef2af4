# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures the receivers' gains, phases and delays, and the antennas' response."""
