# SPDX-License-Identifier: GPL-3.0-or-later
"""The ways of finding directions, behind one interface."""
