# SPDX-License-Identifier: GPL-3.0-or-later
"""Scores and plots: any model beside the classical methods and the bound, and the paper's experiments."""
