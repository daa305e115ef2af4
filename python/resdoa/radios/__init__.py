# SPDX-License-Identifier: GPL-3.0-or-later
"""The KrakenSDR and the USRP."""
