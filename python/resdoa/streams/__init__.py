# SPDX-License-Identifier: GPL-3.0-or-later
"""From tagged samples to windows, and from estimates to reports."""
