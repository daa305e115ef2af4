# SPDX-License-Identifier: GPL-3.0-or-later
"""Training: the only package that imports Keras or TensorFlow."""
