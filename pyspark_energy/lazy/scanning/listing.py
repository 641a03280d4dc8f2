"""Ask Spark what a path holds, so that globs, folders and hidden files mean what they do there."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from pyspark_energy.lazy.scanning.files import display_name
from pyspark_energy.model.errors import EnergyError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_PARQUET_MAGIC = b"PAR1"
_PLAIN_TYPES = (pa.bool_(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.string())
_GLOB_CHARACTER = re.compile(r"[][{}*?\\]")


def escape_glob(path: str) -> str:
    return _GLOB_CHARACTER.sub(r"\\\g<0>", path)


def path_names(path: Paths) -> list[str]:
    several = [path] if isinstance(path, str | os.PathLike) else path
    return [os.fspath(one) for one in several]


def load(
    spark: SparkSession, path: Paths, format: str, schema: StructType | None = None
) -> DataFrame:
    """Spark's own view of the input, which settles its files and its schema."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    paths = path_names(path)
    if not paths or not all(paths):
        raise EnergyError("The input path is empty. Name a file, a folder or a glob.")
    try:
        frame = spark.read.load(paths[0] if len(paths) == 1 else paths, format, schema)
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


def data_files(frame: DataFrame) -> list[str]:
    """The URIs of the files behind a frame, in order. Spark lists Parquet's summaries too."""
    summaries = ("_metadata", "_common_metadata")
    uris = frame.inputFiles()
    return sorted(uri for uri in uris if not uri.rpartition("/")[2].startswith(summaries))


def load_parquet_or_text(spark: SparkSession, path: Paths) -> tuple[DataFrame, str]:
    """`load` and the format, which is told by the files' names or by how the first one starts."""
    as_text = load(spark, path, "text")
    uris = data_files(as_text)
    if not (any(uri.endswith(".parquet") for uri in uris) or uris and _is_parquet(spark, uris[0])):
        return as_text, "text"
    merging = str(spark.conf.get("spark.sql.parquet.mergeSchema")).lower() == "true"
    return load(spark, path, "parquet", None if merging else _plain_schema(uris[0])), "parquet"


def _is_parquet(spark: SparkSession, uri: str) -> bool:
    name = display_name(uri)
    if uri.startswith("file:"):
        with suppress(OSError), open(name, "rb") as file:
            return file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC
        name = f"file:{name}"
    lines = spark.read.text(escape_glob(name)).selectExpr("cast(value AS binary)").take(1)
    return bool(lines) and lines[0][0].startswith(_PARQUET_MAGIC)


def _plain_schema(uri: str) -> StructType | None:
    """A local file's schema if it leaves no doubt. This saves Spark a job to find it out."""
    from pyspark.sql.pandas.types import from_arrow_schema

    if uri.startswith("file:"):
        with suppress(OSError, pa.ArrowException), pa.OSFile(display_name(uri)) as file:
            schema = pq.read_schema(file)
            if all(field.type in _PLAIN_TYPES for field in schema):
                return from_arrow_schema(schema)
    return None
