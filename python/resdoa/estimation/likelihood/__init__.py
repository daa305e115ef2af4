# SPDX-License-Identifier: GPL-3.0-or-later
"""Maximum-likelihood fits of given source counts."""
