# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a survey's transmissions into the metadata of the recording that it was run on."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..errors import FileFormatError, ParameterError
from ..storage import write_atomically
from .annotations import SURVEY, annotation_of
from .pieces import Recording
from .sigmf_files import COLLECTION, META, stem_of
from .sigmf_meta import EXTENSIONS

if TYPE_CHECKING:
    from ..surveying.records import Transmission


def check_annotatable(recording: Recording) -> None:
    """Raise unless :func:`annotate_recording` can change this recording."""
    if not (paths := _files(recording, META)):
        raise ParameterError(
            f"{recording.name} has no SigMF metadata file to annotate: unpack it, or convert it with `resdoa record`"
        )
    for path in paths:
        if not os.access(path, os.W_OK):
            raise ParameterError(f"{path} is read-only: annotate a copy")
        _others_annotations(json.loads(path.read_bytes()), path)


def annotate_recording(recording: Recording, transmissions: Iterable["Transmission"]) -> None:
    """Replace an earlier survey's annotations in each metadata file, and keep all else."""
    check_annotatable(recording)
    annotations = [annotation_of(transmission) for transmission in transmissions]
    for annotation in annotations:
        first, last = recording.indices([annotation.start, annotation.start + annotation.count - 1]).tolist()
        annotation.start, annotation.count = first, last + 1 - first
    hashes = {path.stem: _annotate(path, msgspec.to_builtins(annotations)) for path in _files(recording, META)}
    for path in _files(recording, COLLECTION):
        _rehash(path, hashes)


def _files(recording: Recording, suffix: str) -> list[Path]:
    return [path for path in recording.files if path.suffix.lower() == suffix]


def _others_annotations(document: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    annotations = document.get("annotations") or []
    if not all(
        isinstance(each, dict) and isinstance(each.get("core:sample_start"), int | float) for each in annotations
    ):
        raise FileFormatError(f"{path} has an annotation with no core:sample_start: correct or remove it")
    return [each for each in annotations if each.get("core:generator") != SURVEY]


def _annotate(path: Path, annotations: list[dict[str, Any]]) -> str:
    """Returns the new file's hash."""
    document = json.loads(path.read_bytes())
    header = document["global"]
    origin = int(header.get("core:offset", 0))
    placed = [each | {"core:sample_start": each["core:sample_start"] + origin} for each in annotations]
    document["annotations"] = sorted(
        [*_others_annotations(document, path), *placed], key=lambda each: each["core:sample_start"]
    )
    if isinstance(declared := header.setdefault("core:extensions", []), list):
        names = [extension.get("name") for extension in declared if isinstance(extension, dict)]
        declared += [msgspec.to_builtins(extension) for extension in EXTENSIONS if extension.name not in names]
    return hashlib.sha512(_save(path, document)).hexdigest()


def _rehash(path: Path, hashes: dict[str, str]) -> None:
    """A collection holds the hash of each metadata file."""
    document = json.loads(path.read_bytes())
    for entry in document["collection"]["core:streams"]:
        if isinstance(entry, dict) and stem_of(entry["name"]) in hashes:
            entry["hash"] = hashes[stem_of(entry["name"])]
        elif isinstance(entry, list) and stem_of(entry) in hashes:
            entry[1:] = [hashes[stem_of(entry)]]
    _save(path, document)


def _save(path: Path, document: dict[str, Any]) -> bytes:
    content = json.dumps(document, indent=1).encode() + b"\n"
    write_atomically(path, content)
    return content
