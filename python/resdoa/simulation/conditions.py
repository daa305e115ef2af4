# SPDX-License-Identifier: GPL-3.0-or-later
"""The range of conditions that a model trains on. A recipe may change any of them."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from ..arrays.uniform import UniformArray

Share = Annotated[float, Meta(ge=0, le=1)]
Decibels = Annotated[float, Meta(ge=-100, le=100)]
Size = Annotated[float, Meta(ge=0.01, le=20)]
Snapshots = Annotated[int, Meta(ge=2, le=100_000_000)]

LINE_SPACINGS = (0.1, 1.0)
CIRCLE_NEIGHBOURS = (0.15, 0.5)
SQUARE_RADIUS_LIMIT = 0.33  # four elements on a circle turn ambiguous at 0.354 wavelengths


class SceneConditions(Struct, tag_field="kind", tag="field", forbid_unknown_fields=True, kw_only=True):
    """Ranges, and the share of scenes that has each effect. Shares after ``ideal`` count the other scenes only,
    but for ``weak_echo`` and ``elevation``.

    Attributes:
        sizes: A line's spacing or a circle's radius in wavelengths. Left out, it is the array's usable band.
        snapshots: Window lengths.
        snr_db: SNR of the strongest source. Sources too weak for the window to show are not drawn.
        max_sources: Left out, one fewer than the elements, and at most 15.
        empty: No source at all.
        close_pair: Two sources within a beamwidth.
        echo: A coherent echo within 6 dB of its parent, which counts as a source.
        correlated_sources: Sources so narrow in band that one window does not decorrelate them.
        oversampled: Several samples for each independent one, which the estimator is not told: up to 16, on arrays
            with elements enough to show it.
        ideal: A perfect array in free space with white noise.
        array_errors: Gain, phase, position and coupling errors of up to about 10 degrees.
        rough: Antennas as they come: patterns that differ by 6 to 40 degrees and up to 3.5 dB rms, some of them
            directive, shadowed or strongly coupled, on a mount that is a little askew.
        shadowing: A wave that weakens or builds up as it travels along a line, by up to 6 dB rms.
        nearby_metal: Posts or rails that re-radiate, within two wavelengths.
        uneven_noise: Noise floors that differ between channels.
        ambient_noise: Noise from all around, and so correlated between neighbours.
        scatter: A room or street: many stray rays, some coherent with their source and some delayed.
        scatter_db: Power of those rays together, relative to their source.
        weak_echo: Discrete coherent echoes 8.5 to 25 dB down, which are not sources.
        near_field: Curved wavefronts, from two apertures away or more.
        elevation: Sources off the horizon, mostly low but up to 85 degrees, on any array that is not a line.
        smear: Sources that move or have width, in angle or in frequency.
        faults: A dead, lossy, incoherent or turned channel, two swapped, or no phase calibration at all.
    """

    sizes: tuple[Size, Size] | None = None
    snapshots: tuple[Snapshots, Snapshots] = (16, 1_000_000)
    snr_db: tuple[Decibels, Decibels] = (-25, 65)
    max_sources: Annotated[int, Meta(ge=1)] | None = None
    empty: Share = 0.08
    close_pair: Share = 0.06
    echo: Share = 0.17
    correlated_sources: Share = 0.08
    oversampled: Share = 0.22
    ideal: Share = 0.25
    array_errors: Share = 0.85
    rough: Share = 0.38
    shadowing: Share = 0.3
    nearby_metal: Share = 0.1
    uneven_noise: Share = 0.8
    ambient_noise: Share = 0.1
    scatter: Share = 0.62
    scatter_db: tuple[Decibels, Decibels] = (-40, -3)
    weak_echo: Share = 0.16
    near_field: Share = 0.25
    elevation: Share = 0.25
    smear: Share = 0.15
    faults: Share = 0.05

    def __post_init__(self) -> None:
        if any(low > high for low, high in (self.sizes or (0, 0), self.snapshots, self.snr_db, self.scatter_db)):
            raise ValueError("a range must give its lower end first")

    @classmethod
    def plain(cls, **settings: Any) -> "SceneConditions":
        """Conditions with no effect but those in ``settings``."""
        shares: dict[str, Any] = {entry.name: 0.0 for entry in structs.fields(cls) if entry.type == Share}
        return cls(**shares | settings)

    def size_range(self, array: UniformArray) -> tuple[float, float]:
        """``sizes``, or the usable band widened to hold an array that is given in wavelengths."""
        if self.sizes:
            return self.sizes
        low, high = LINE_SPACINGS
        if array.surrounds:
            low, high = (apart / (2 * np.sin(np.pi / array.elements)) for apart in CIRCLE_NEIGHBOURS)
            high = SQUARE_RADIUS_LIMIT if array.elements == 4 else high
        if not array.in_metres:
            low, high = min(low, array.length), max(high, array.length)
        return float(np.floor(low * 1000) / 1000), float(np.ceil(high * 1000) / 1000)
