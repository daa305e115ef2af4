# SPDX-License-Identifier: GPL-3.0-or-later
"""Listening to one source while the others are nulled. No GNU Radio here."""
