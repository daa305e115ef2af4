# SPDX-License-Identifier: GPL-3.0-or-later
"""The receivers' gains, phases and delays."""
