# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF recordings laid out as other recorders write them, and a plain way to tell which angle samples hold."""

import hashlib
import json

import numpy as np
from scenes import write_sigmf

TUNED = 433.92e6
WAVELENGTH = 299_792_458 / TUNED


def edit(path, change):
    """Apply ``change`` to a JSON file's content, in place."""
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def write_collection(folder, x, captures=lambda channel: [{}], fields=None, **header):
    """A pair for each row of ``x``, and the collection, which lists them out of order. Returns its path."""
    folder.mkdir(exist_ok=True)
    for channel, row in enumerate(x):
        own = [{"core:sample_start": 0, "core:frequency": TUNED} | capture for capture in captures(channel)]
        described = {"core_sample_rate": 1e5, "spatial_num_elements": len(x), "spatial_channel_index": channel}
        write_sigmf(folder / f"ch{channel}", row[None], own, **described | header)
    streams = [{"name": meta.stem, "hash": sha512(meta)} for meta in sorted(folder.glob("ch*-meta"), reverse=True)]
    path = folder / "all.sigmf-collection"
    path.write_text(json.dumps({"collection": {"core:version": "1.2.0", "core:streams": streams, **(fields or {})}}))
    return path


def write_suite(folder, x, captures=({},), points=None, **fields):
    """As the KrakenSDR suite records the full band: unsigned bytes, with checksums once it is complete."""
    fields = {"format": "full", "complete": True, "array_commands": ["TOPOLOGY:UCA"]} | fields
    described = {f"krakensdr:{name}": value for name, value in fields.items()}
    described["spatial:element_geometry"] = [{"point": point} for point in points or []]
    flagged = [{"krakensdr:phase_state": 4, "krakensdr:noise_source": False} | capture for capture in captures]
    header = {"core_datatype": "cu8", "core_collection": "all", "krakensdr_format": "full"}
    write_collection(folder, x, lambda channel: flagged, described, **header)
    for channel, row in enumerate(x):
        data = folder / f"ch{channel}.sigmf-data"
        np.clip(np.rint(128 + 127 * row.astype(complex).view(float)), 0, 255).astype("u1").tofile(data)
        if fields["complete"]:
            checksum = {"core:sha512": sha512(data)}
            edit(data.with_suffix(".sigmf-meta"), lambda document, more=checksum: document["global"].update(more))
    return folder


def sha512(path):
    return hashlib.sha512(path.read_bytes()).hexdigest()


def strongest_angle(array, x):
    """Where a beam gathers most power, to a tenth of a degree."""
    angles = np.arange(*array.field_of_view, 0.1)
    beams = array.steering(angles, TUNED)
    return angles[np.argmax(np.sum((beams.conj() @ (x @ x.conj().T) * beams).real, axis=1))]


def tags_by_offset(recording):
    """The tags that it plays, by the sample that they are on."""
    found, offset = {}, 0
    for samples, tags in recording.chunks():
        if tags.known():
            found[offset] = tags
        offset += samples.shape[1]
    return found
