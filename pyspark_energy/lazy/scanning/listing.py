"""Ask Spark what a path holds, so that globs, folders and hidden files mean what they do there."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pyspark_energy.lazy.scanning.files import display_name
from pyspark_energy.model.errors import EnergyError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_PARQUET_MAGIC = b"PAR1"
_GLOB_CHARACTER = re.compile(r"[][{}*?\\]")


def escape_glob(path: str) -> str:
    return _GLOB_CHARACTER.sub(r"\\\g<0>", path)


def path_names(path: Paths) -> list[str]:
    several = [path] if isinstance(path, str | os.PathLike) else path
    return [os.fspath(one) for one in several]


def load(spark: SparkSession, path: Paths, format: str) -> DataFrame:
    """Spark's own view of the input, which settles its files and its schema."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    paths = path_names(path)
    if not paths or not all(paths):
        raise EnergyError("The input path is empty. Name a file, a folder or a glob.")
    try:
        frame = spark.read.format(format).load(paths[0] if len(paths) == 1 else paths)
        _ = frame.schema  # Spark Connect finds errors only now.
    except (PySparkException, Py4JJavaError) as error:
        raise EnergyError(
            f"Can't read {', '.join(paths)} as {format}: {_root_cause(error)}. "
            "Check the path and the format."
        ) from error
    return frame


def _root_cause(error: Exception) -> str:
    text = str(error)
    causes = re.findall(r"^(?:Caused by)?: [\w.$]+: (.+)$", text, re.MULTILINE)
    return (causes[-1] if causes else text.splitlines()[0]).partition(" SQLSTATE")[0].rstrip(". ")


def holds_parquet(spark: SparkSession, path: Paths) -> bool:
    """Whether the files are Parquet, by their names or else by how the first one starts."""
    uris = sorted(load(spark, path, "text").inputFiles())
    if not uris or any(uri.endswith(".parquet") for uri in uris):
        return bool(uris)
    first = display_name(uris[0])
    if uris[0].startswith("file:"):
        with suppress(OSError), open(first, "rb") as file:
            return file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC
        first = f"file:{first}"
    lines = spark.read.text(escape_glob(first)).selectExpr("cast(value AS binary)").take(1)
    return bool(lines) and lines[0][0].startswith(_PARQUET_MAGIC)
