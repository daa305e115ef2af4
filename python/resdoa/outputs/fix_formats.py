# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixes as text, GeoJSON and KML."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np

from ..locating.fixes import DECIMALS, Fix
from ..locating.geodesy import travel
from ..locating.hunt import Trail
from .station import is_writable

CSV_COLUMNS = (*DECIMALS, "has_range")
KML_NAMESPACE = "http://www.opengis.net/kml/2.2"


def describe(fix: Fix) -> str:
    """One line for a person."""
    channel = f"{fix.frequency / 1e6:.4f} MHz  " if fix.frequency else ""
    if not fix.has_range:
        return (
            f"{channel}no range yet: bearing {fix.bearing:.0f} from the last position; take bearings across that line"
        )
    text = f"{channel}{fix.latitude:.6f}, {fix.longitude:.6f}  within {length(fix.radius_m)}"
    text += f"  ({length(fix.distance_m)} from the last position, bearing {fix.bearing:.0f}"
    return text + (")" if fix.mounting_error is None else f"; mounting error {fix.mounting_error:+.1f} degrees)")


def length(metres: float) -> str:
    return f"{math.ceil(metres)} m" if metres < 1000 else f"{metres / 1000:.1f} km"


def table(fixes: Sequence[Fix], trails: Sequence[Trail] = ()) -> bytes:
    return "".join(describe(fix) + "\n" for fix in fixes).encode()


def json_lines(fixes: Sequence[Fix], trails: Sequence[Trail] = ()) -> bytes:
    return msgspec.json.Encoder().encode_lines([fix.as_json() for fix in fixes])


def csv_rows(fixes: Sequence[Fix], trails: Sequence[Trail] = ()) -> bytes:
    rows = [fix.as_json() | {"has_range": int(fix.has_range)} for fix in fixes]
    lines = [CSV_COLUMNS, *([str(row.get(column, "")) for column in CSV_COLUMNS] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines).encode()


def geojson(fixes: Sequence[Fix], trails: Sequence[Trail] = ()) -> bytes:
    """RFC 7946: each fix as a point and its 95% circle, then each station's trail."""
    features = [
        {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}
        for kind, coordinates, properties in _features(fixes, trails)
    ]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features}) + b"\n"


def kml(fixes: Sequence[Fix], trails: Sequence[Trail] = ()) -> bytes:
    """The features of :func:`geojson`, as KML 2.2."""

    def add(parent: ElementTree.Element, path: str, text: object = None, **attributes: str) -> ElementTree.Element:
        for tag in path.split("/"):
            parent = ElementTree.SubElement(parent, tag, attributes)
        parent.text = None if text is None else "".join(filter(is_writable, str(text)))
        return parent

    root = ElementTree.Element("kml", xmlns=KML_NAMESPACE)
    document = add(root, "Document")
    style = add(document, "Style", id="outline")
    line = add(style, "LineStyle")
    add(line, "color", "ff2d3cd6")
    add(line, "width", 2)
    add(style, "PolyStyle/color", "302d3cd6")
    for kind, coordinates, properties in _features(fixes, trails):
        placemark = add(document, "Placemark")
        add(placemark, "name", properties.pop("name"))
        add(placemark, "styleUrl", "#outline")
        extended = add(placemark, "ExtendedData")
        for name, value in properties.items():
            add(add(extended, "Data", name=name), "value", value)
        path = "Polygon/outerBoundaryIs/LinearRing" if kind == "Polygon" else kind
        pairs = (f"{east:.7f},{north:.7f}" for east, north in np.reshape(coordinates, (-1, 2)))
        add(placemark, f"{path}/coordinates", " ".join(pairs))
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


FORMATS = {"table": table, "csv": csv_rows, "jsonl": json_lines, "geojson": geojson, "kml": kml}


def _features(fixes: Sequence[Fix], trails: Sequence[Trail]) -> list[tuple[str, Any, dict[str, Any]]]:
    """Each one's kind of geometry, its coordinates as longitude and latitude, and its properties."""
    features: list[tuple[str, Any, dict[str, Any]]] = []
    for number, fix in enumerate(fixes, 1):
        name, values = f"Fix {number}" + ("" if fix.has_range else " (no range yet)"), fix.as_json()
        features.append(("Point", [values["longitude"], values["latitude"]], {"name": name, **values}))
        anticlockwise = np.linspace(360, 0, 73) % 360
        latitudes, longitudes = travel(fix.latitude, fix.longitude, anticlockwise, fix.radius_m)
        ring = np.c_[np.unwrap(longitudes, period=360), latitudes].round(7).tolist()
        features.append(("Polygon", [ring], {"name": f"{name}, 95% radius", "radius_m": values["radius_m"]}))
    for trail in trails:
        points, properties = trail.points[:, ::-1].round(7).tolist(), {"name": trail.name or "Bearings"}
        stands = not np.ptp(trail.points, axis=0).any()
        features.append(("Point", points[0], properties) if stands else ("LineString", points, properties))
    return features
