# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the array is, and where the transmitters are."""
