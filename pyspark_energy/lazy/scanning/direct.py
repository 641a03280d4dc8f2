"""Tasks whose Python workers open the files themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
from pyarrow import fs

from pyspark_energy.lazy.scanning import parquet_reader, text_reader
from pyspark_energy.lazy.scanning.batches import LINE
from pyspark_energy.lazy.scanning.files import (
    CannotServe,
    InputFile,
    default_filesystem,
    describe,
    folder_values,
    partition_values,
)
from pyspark_energy.lazy.scanning.listing import data_files
from pyspark_energy.lazy.scanning.settings import check_settings, size_setting, task_slots
from pyspark_energy.lazy.scanning.splits import Split, plan_tasks
from pyspark_energy.lazy.task_latency import hurry
from pyspark_energy.model.errors import EnergyError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

T = TypeVar("T")


@dataclass(frozen=True)
class DirectPlan:
    spark: SparkSession
    filesystem: fs.FileSystem
    tasks: list[list[Split]]

    def run(
        self,
        read: Callable[[fs.FileSystem, Split], Iterator[T]],
        kernel: Callable[[Iterator[T]], Iterator[pa.RecordBatch]],
        schema: StructType | str,
    ) -> DataFrame:
        filesystem, tasks, stride = self.filesystem, self.tasks, self._stride()

        def worker_side_scan(numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            hurry()
            mine = [number // stride for batch in numbers for number in batch["id"].to_pylist()]
            splits = (split for task in mine for split in tasks[task])
            yield from kernel(item for split in splits for item in read(filesystem, split))

        numbers = self.spark.range(0, len(tasks) * stride, 1, len(tasks))
        return numbers.where(f"id % {stride} = 0").mapInArrow(worker_side_scan, schema)

    def _stride(self) -> int:
        """How many numbers to give each task, of which it keeps the first.

        Spark judges the result's size by the range's, at 8 bytes a number. With one number a
        task it would broadcast any scan in a join, however large.
        """
        total = sum(split.stop - split.start for task in self.tasks for split in task)
        threshold = size_setting(self.spark, "spark.sql.autoBroadcastJoinThreshold")
        return max(1, min(total, 2 * threshold) // (8 * len(self.tasks)))


def plan_direct(
    frame: DataFrame, format: str, schema: pa.Schema, filesystem: fs.FileSystem | None
) -> DirectPlan:
    """Plan to read `schema` from the files behind `frame`, or raise `CannotServe`."""
    spark = frame.sparkSession
    if format not in ("parquet", "text"):
        raise CannotServe(f"only Spark reads the format {format}")
    check_settings(spark)
    uris = data_files(frame)
    filesystem = filesystem or default_filesystem(uris)
    files = describe(uris, filesystem)
    most_bytes = size_setting(spark, "spark.sql.files.maxPartitionBytes")

    if format == "text":
        _check_codecs(files, most_bytes)
        from_folders = [field for field in schema if field.name != LINE]
    else:
        _check_types(filesystem, files, schema)
        from_folders = _partition_columns(filesystem, uris, files, schema)
    if from_folders or any(map(folder_values, uris)):
        # Spark lists, but doesn't read, a file that lies beside the partitions' folders.
        if len({frozenset(folder_values(uri)) for uri in uris}) > 1:
            raise CannotServe("some files lie outside the partitions' folders")
        files = [
            replace(file, partition=partition_values(uri, from_folders))
            for uri, file in zip(uris, files, strict=True)
        ]
    splittable = text_reader.is_plain if format == "text" else lambda _: True
    tasks = plan_tasks(files, splittable, task_slots(spark), max(1, most_bytes))
    return DirectPlan(spark, filesystem, tasks)


def _check_codecs(files: list[InputFile], most_bytes: int) -> None:
    for file in files:
        extension = text_reader.extension(file.name)
        if extension in ("zip", "7z", "rar"):
            raise EnergyError(f"{file.name} is an archive, not text. Unpack it first.")
        if extension in ("lz4", "snappy"):
            raise CannotServe(f"{file.name} has Hadoop's own framing")
        if extension == "bz2" and file.size > most_bytes:
            raise CannotServe(f"only Spark can split {file.name}")


def _partition_columns(
    filesystem: fs.FileSystem, uris: list[str], files: list[InputFile], schema: pa.Schema
) -> list[pa.Field]:
    keys = {key for uri in uris for key in folder_values(uri)}
    columns = [field for field in schema if field.name.lower() in keys]
    if columns:
        stored = parquet_reader.stored_columns(filesystem, files[0])
        if both := [field.name for field in columns if field.name.lower() in stored]:
            raise CannotServe(f"{both[0]} is both a column of the files and a folder's key")
    return columns


def _leaf_types(kind: Any) -> Iterator[pa.DataType]:
    if kind.num_fields == 0:
        yield kind
    for index in range(kind.num_fields):
        yield from _leaf_types(kind.field(index).type)


def _check_types(filesystem: fs.FileSystem, files: list[InputFile], schema: pa.Schema) -> None:
    leaves = [leaf for field in schema for leaf in _leaf_types(field.type)]
    for leaf in leaves:
        if pa.types.is_duration(leaf) or pa.types.is_interval(leaf) or pa.types.is_time(leaf):
            raise CannotServe(f"only Spark reads its own encoding of {leaf}")
    if any(map(pa.types.is_temporal, leaves)):
        parquet_reader.check_calendar(filesystem, files)
