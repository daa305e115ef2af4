# SPDX-License-Identifier: GPL-3.0-or-later
"""Validated YAML documents, and writes that never leave half a file."""

import io
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

from .errors import FileFormatError, ParameterError

MAX_YAML_BYTES = 4 << 20
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

Document = TypeVar("Document")


def read_yaml(path: Path, schema: type[Document], version: int, complete: Callable[[dict], dict] = dict) -> Document:
    """Read a YAML mapping into ``schema``, refusing one whose ``version`` key is newer than ``version``.

    ``complete`` fills in whatever the schema cannot default by itself, and may refuse another kind of file.
    """
    if path.stat().st_size > MAX_YAML_BYTES:
        raise FileFormatError(f"{path} is over {MAX_YAML_BYTES >> 20} MB, too large for a YAML file of this kind")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    try:
        content = yaml.load(path.read_bytes())
    except (YAMLError, ValueError, RecursionError) as error:
        raise FileFormatError(f"{path} is not valid UTF-8 YAML: {' '.join(str(error).split())}") from None
    try:
        written_as = msgspec.convert(content, _Versioned, strict=False).version
        content = complete(content)  # first, as another kind of file has versions of its own
        if written_as > version:
            raise FileFormatError(f"{path} has format version {written_as}, newer than {version}: upgrade gr-resdoa")
        return msgspec.convert(content, schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{path}: {error}") from None


def picture_path(path: Path) -> Path:
    """``path``, if a figure can be saved there. Ask before the work that the figure is to show."""
    if path.suffix.lower() not in PICTURE_SUFFIXES or not path.expanduser().parent.is_dir():
        raise ParameterError(
            f"cannot draw to {path}: give a {', '.join(PICTURE_SUFFIXES)} file in a folder that exists"
        )
    return path.expanduser()


def write_yaml(path: Path, document: Any) -> None:
    """Write a msgspec struct as YAML, with its keys in their declared order."""
    yaml, text = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 120
    yaml.dump(msgspec.json.decode(msgspec.json.encode(document)), text)
    write_atomically(path, text.getvalue())


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves the old file whole.

    A link stays a link, and the file keeps its permissions. A device or a pipe is simply written to.
    """
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # there is no old file, or its file system has no permissions
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def append_whole(file: io.FileIO, content: bytes | memoryview) -> None:
    """Add all of ``content`` to a file opened with ``open(path, "ab", buffering=0)``, or else none of it.

    A full disk thus never leaves half a row or half a sample. The OSError names the file.
    """
    rest = memoryview(content).cast("B")
    size = len(rest)
    try:
        while rest:
            rest = rest[os.write(file.fileno(), rest) :]
    except OSError as error:
        if (written := size - len(rest)) and file.seekable():
            file.seek(file.truncate(file.tell() - written))
        raise OSError(error.errno, error.strerror, str(file.name)) from None


class _DatesAsText(SafeConstructor):
    """Leaves it to the schema to say whether ``2027-01-02`` is a date or a text."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class _Versioned(msgspec.Struct):
    version: int = 1
