"""The files that Spark lists for a path, as pyarrow sees them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from lzma import LZMAError
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import fs

from pyspark_energy.model.errors import EnergyError

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_BUCKET_SCHEMES = ("s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs")


class CannotServe(Exception):
    """Spark's reader must do this scan. The message says why."""


@dataclass(frozen=True)
class InputFile:
    name: str
    """For people: a path if the file is local, else a URI."""
    path: str
    """For the pyarrow file system."""
    size: int
    partition: dict[str, Any]
    """The values of the columns that its folders' names give."""


def display_name(uri: str) -> str:
    """The name of a file that Spark gives as a percent-encoded URI."""
    parts = urlsplit(uri)
    if parts.scheme == "file":
        return unquote(parts.path)
    return unquote(f"{parts.scheme}://{parts.netloc}{parts.path}")


def folder_values(uri: str) -> dict[str, str]:
    """The `key=value` folders above a file, by lower-case key."""
    folders = unquote(urlsplit(uri).path).split("/")[:-1]
    pairs = (folder.partition("=") for folder in folders)
    return {_unescape(key).lower(): value for key, equals, value in pairs if equals}


def _unescape(text: str) -> str:
    return re.sub("%([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), text)


def _partition_value(text: str, kind: pa.DataType) -> Any:
    if text == _NULL_PARTITION:
        return None
    if pa.types.is_string(kind):
        return _unescape(text)
    if pa.types.is_integer(kind):
        return int(text)
    if pa.types.is_floating(kind):
        return float(text)
    if pa.types.is_decimal(kind):
        return Decimal(text)
    if pa.types.is_date(kind):
        return date.fromisoformat(text)
    raise ValueError(f"its type is {kind}")


def partition_values(uri: str, columns: Sequence[pa.Field]) -> dict[str, Any]:
    folders = folder_values(uri)
    try:
        return {
            column.name: _partition_value(folders[column.name.lower()], column.type)
            for column in columns
        }
    except (KeyError, ValueError, ArithmeticError) as error:
        raise CannotServe(f"only Spark can read the partition of {uri}: {error}") from None


def default_filesystem(uris: Sequence[str]) -> fs.FileSystem:
    """The local file system. Another's endpoint and credentials are known only to Hadoop."""
    for uri in uris:
        if not uri.startswith("file:"):
            raise CannotServe(f"no pyarrow file system was given for {urlsplit(uri).scheme}:")
    return fs.LocalFileSystem()


def filesystem_path(uri: str) -> str:
    parts = urlsplit(uri)
    bucket = parts.netloc.partition("@")[0] if parts.scheme in _BUCKET_SCHEMES else ""
    return bucket + unquote(parts.path)


def describe(uris: Sequence[str], filesystem: fs.FileSystem) -> list[InputFile]:
    """Look each file up. Partition values are left for the caller to fill in."""

    def look_up(uri: str) -> InputFile:
        path = filesystem_path(uri)
        try:
            info = filesystem.get_file_info(path)
        except (OSError, pa.ArrowException) as error:
            raise CannotServe(f"pyarrow can't open {uri}: {error}") from None
        if not info.is_file:
            raise CannotServe(f"pyarrow doesn't find {uri} from this host")
        return InputFile(display_name(uri), path, info.size, {})

    if isinstance(filesystem, fs.LocalFileSystem):
        return [look_up(uri) for uri in uris]
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(look_up, uris))


@contextmanager
def reading(file: InputFile) -> Iterator[None]:
    """Name the file in whatever goes wrong while reading it."""
    try:
        yield
    except (OSError, EOFError, LZMAError, pa.ArrowException) as error:
        problem = " ".join(str(error).split()).rstrip(".")
        raise EnergyError(
            f"Can't read {file.name}: {problem}. Restore the file, or leave it out of the input."
        ) from error
