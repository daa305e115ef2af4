# SPDX-License-Identifier: GPL-3.0-or-later
"""Model folders and inference with LiteRT."""
