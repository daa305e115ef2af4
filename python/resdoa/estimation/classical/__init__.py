# SPDX-License-Identifier: GPL-3.0-or-later
"""MUSIC, Capon, Bartlett, root-MUSIC and ESPRIT."""
