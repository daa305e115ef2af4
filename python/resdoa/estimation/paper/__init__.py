# SPDX-License-Identifier: GPL-3.0-or-later
"""The method of Liu (2020), as published."""
