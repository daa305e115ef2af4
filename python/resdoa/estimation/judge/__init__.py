# SPDX-License-Identifier: GPL-3.0-or-later
"""The default method: fits of several source counts compete, and one shape-free network judges them."""
