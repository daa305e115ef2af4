# SPDX-License-Identifier: GPL-3.0-or-later
"""What a click means, as commands for a finder and a beamformer."""

from collections.abc import Sequence

from ..arrays.directions import wrap
from ..surveying.records import Emitter
from .recent_sources import Bearing

Command = dict[str, float]

WIDTH_MARGIN = 1.3  # a channel's filter starts to fall before its edge
NARROWEST_HZ = 6e3  # leaves room for a carrier to drift, or to be modulated
SAME_EMITTER_DEG = 15.0


def emitter_at(emitters: Sequence[Emitter], frequency: float, angle: float | None, reach: float) -> Emitter | None:
    """The emitter within ``reach`` Hz of ``frequency``. Of two on one channel, it is the one nearer ``angle``."""

    def degrees_off(emitter: Emitter) -> float:
        return 0.0 if angle is None else abs(float(wrap(emitter.angle - angle)))

    near = [emitter for emitter in emitters if abs(emitter.frequency - frequency) <= emitter.bandwidth / 2 + reach]
    near = [emitter for emitter in near if degrees_off(emitter) <= SAME_EMITTER_DEG]
    return min(near, key=lambda emitter: (degrees_off(emitter), abs(emitter.frequency - frequency)), default=None)


def commands_for(
    angle: float | None, bearing: Bearing | None = None, offset: float | None = None, width: float | None = None
) -> list[Command]:
    """Commands to send in order. They are kept apart so that a block which refuses one still takes the others.

    Args:
        angle: Where to aim.
        bearing: The source there, which is followed if it has an identity.
        offset: Hz from the tuned frequency to the signal.
        width: The signal's, in Hz.
    """
    settings = {
        "angle": angle,
        "elevation": bearing and bearing.elevation,
        "offset": offset,
        "bandwidth": width and max(WIDTH_MARGIN * width, NARROWEST_HZ),
        "track": bearing and bearing.identity,
    }
    return [{key: value} for key, value in settings.items() if isinstance(value, int | float)]
