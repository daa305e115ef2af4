# SPDX-License-Identifier: GPL-3.0-or-later
"""Validated YAML documents, and writes that never leave half a file."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML, YAMLError

from .errors import FileFormatError

MAX_YAML_BYTES = 4 << 20

Document = TypeVar("Document")


def read_yaml(path: Path, schema: type[Document], version: int, complete: Callable[[dict], dict] = dict) -> Document:
    """Read a YAML mapping into ``schema``, refusing one whose ``version`` key is newer than ``version``.

    ``complete`` fills in whatever the schema cannot default by itself.
    """
    if path.stat().st_size > MAX_YAML_BYTES:
        raise FileFormatError(f"{path} is over {MAX_YAML_BYTES >> 20} MB, too large for a YAML file of this kind")
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, ValueError, RecursionError) as error:
        raise FileFormatError(f"{path} is not valid UTF-8 YAML: {' '.join(str(error).split())}") from None
    try:
        written_as = msgspec.convert(content, _Versioned, strict=False).version
        if written_as > version:
            raise FileFormatError(f"{path} has format version {written_as}, newer than {version}: upgrade gr-resdoa")
        return msgspec.convert(complete(content), schema, strict=False)
    except msgspec.ValidationError as error:
        raise FileFormatError(f"{path}: {error}") from None


def write_yaml(path: Path, document: Any) -> None:
    """Write a msgspec struct as YAML, with its keys in their declared order."""
    yaml, text = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 120
    yaml.dump(msgspec.json.decode(msgspec.json.encode(document)), text)
    write_atomically(path, text.getvalue())


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves the old file whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


class _Versioned(msgspec.Struct):
    version: int = 1
