# SPDX-License-Identifier: GPL-3.0-or-later
"""What is on the air: every transmission in a band, with its direction."""
