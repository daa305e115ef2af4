# SPDX-License-Identifier: GPL-3.0-or-later
"""Draw an array, and tell its beamwidth, ambiguities, usable band and bound."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks
from ..errors import ParameterError
from .sources import hertz

if TYPE_CHECKING:
    from ..arrays.array import Array
    from ..arrays.planning import Appraisal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "array",
        metavar="ARRAY",
        help="such as uca:5:0.2m, grid:4x4:0.5wl, 'custom:3:0,0;0.3,0;0,0.4:m' or a .yaml file",
    )
    parser.add_argument(
        "--frequency", type=hertz, metavar="HZ", help="default: where it was measured, or one that suits it"
    )
    parser.add_argument("--snr", type=float, default=10.0, metavar="DB", help="for the bound (default: %(default)s)")
    parser.add_argument("--snapshots", type=int, default=500, metavar="T", help="for the bound (default: %(default)s)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw it in a .png, .svg or .pdf")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE.yaml", help="write it as a new array file")


def run(args: argparse.Namespace) -> None:
    from ..arrays.drawing import plot_array, text_plan
    from ..arrays.files import save_array
    from ..arrays.planning import LINE_REACH, appraise, check_size, separations, usable_band
    from ..arrays.text import parse_array
    from ..storage import picture_path

    array, plot = parse_array(args.array), args.plot and picture_path(args.plot)
    if args.output and args.output.expanduser().exists():
        raise ParameterError(f"{args.output} exists: give another name")
    band = usable_band(array)
    frequency = (
        _usual_frequency(array, band) if args.frequency is None else checks.positive("frequency", args.frequency)
    )
    check_size(array, frequency)
    across = separations(array).max()
    aperture = across * array.scale(frequency)
    appraisal = appraise(array, frequency, checks.number("--snr", args.snr, -50, 100), args.snapshots)
    bounds, conditions = appraisal.bounds[appraisal.judged], f"at {args.snr:g} dB and {args.snapshots} snapshots"
    judged = "" if array.surrounds else f", within {LINE_REACH:g} degrees of broadside"
    facts = {
        "elements": f"{array.elements}, {aperture:.3g} wavelengths across" + f" ({across:.3g} m)" * array.in_metres,
        "frequency": frequency and f"{frequency / 1e6:.6g} MHz",
        "antennas": _antennas(array, appraisal, frequency),
        "angles": "all round"
        if array.surrounds
        else "{:.4g} to {:.4g} degrees; a source on its other side is mirrored".format(*array.field_of_view),
        "elevation": _elevation(array),
        "beamwidth": f"{array.beamwidth(frequency):.3g} degrees at its narrowest",
        "ambiguity": _ambiguity(appraisal) + judged,
        "usable band": _band(array, band, frequency),
        "bound": f"{' to '.join(dict.fromkeys(f'{each:.2g}' for each in (bounds.min(), bounds.max())))} degrees rms "
        f"{conditions}{judged}",
    }
    print(*text_plan(array), "", *(f"{name:<13}{fact}" for name, fact in facts.items() if fact), sep="\n")
    if plot:
        plot_array(plot, array, frequency, appraisal, conditions)
    if args.output:
        save_array(array, args.output)


def _usual_frequency(array: "Array", band: tuple[float, float] | None) -> float | None:
    """Where it was measured; or where its nearest elements are half a wavelength apart, if that is in its band."""
    from ..arrays.array import SPEED_OF_LIGHT
    from ..arrays.planning import separations

    if array.pattern and array.pattern.frequencies:
        return array.pattern.frequencies[len(array.pattern.frequencies) // 2]
    if not array.in_metres:
        return None
    half_wave = SPEED_OF_LIGHT / (2 * separations(array).min())
    return float(f"{max(min(half_wave, 0.9 * band[1]), band[0]) if band else half_wave:.3g}")


def _antennas(array: "Array", appraisal: "Appraisal", frequency: float | None) -> str:
    import numpy as np

    if not (pattern := array.pattern):
        return "ideal"
    cover = "from {:g} to {:g} degrees".format(*pattern.sector) if pattern.sector else "all round"
    where = f" at {', '.join(f'{each / 1e6:.6g}' for each in pattern.frequencies)} MHz" * bool(pattern.frequencies)
    errors = np.degrees(pattern.uncertainty(appraisal.angles, frequency))
    known = f"known to between {errors.min():.1f} and {errors.max():.1f} degrees of phase"
    return f"measured {cover}{where}{', with the receivers' * pattern.includes_receivers}; {known}"


def _elevation(array: "Array") -> str:
    if not array.sees_elevation:
        return "no: a line cannot tell it"
    return "yes, but above and below look alike" if array.is_flat else "yes"


def _ambiguity(appraisal: "Appraisal") -> str:
    from ..arrays.planning import CONFUSING

    likeness, angle, lobe = (each[appraisal.worst] for each in (appraisal.likeness, appraisal.angles, appraisal.lobes))
    if not likeness:
        return "none: the beam has no other lobe"
    verdict = "yes" if likeness >= CONFUSING else "none"
    return f"{verdict}: at worst, {round(angle)} degrees looks like {round(lobe)} with a likeness of {likeness:.2f}"


def _band(array: "Array", band: tuple[float, float] | None, frequency: float | None) -> str:
    if not band:
        return "none: angles look alike before the array is large enough to tell them well"
    low, high = band
    here = frequency if array.in_metres and frequency else 1.0
    verdict = "; it is too small here" if here < low else "; it is too large here" if here > high else ""
    if array.in_metres or frequency:
        megahertz = (1 if array.in_metres or not frequency else frequency) / 1e6
        return f"{low * megahertz:.4g} to {high * megahertz:.4g} MHz{verdict}"
    return f"{low:.2g} to {high:.3g} times its frequency{verdict}"
