"""Read one split of a Parquet file as the batches that Spark's reader would give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from pyspark_energy.lazy.scanning.batches import assemble, place_columns
from pyspark_energy.lazy.scanning.files import CannotServe, InputFile, reading
from pyspark_energy.lazy.scanning.splits import Split

_BATCH_ROWS = 1 << 17
_BATCH_BYTES = 16 << 20
_LEGACY_CALENDAR_KEYS = (b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96")


def stored_columns(filesystem: fs.FileSystem, file: InputFile) -> set[str]:
    """The lower-case names of the columns in the file itself."""
    return {name.lower() for name in _footer(filesystem, file).schema.to_arrow_schema().names}


def check_calendar(filesystem: fs.FileSystem, files: Sequence[InputFile]) -> None:
    """Only Spark knows how to shift the old dates that it wrote in the Julian calendar."""
    for file in files:
        notes = _footer(filesystem, file).metadata or {}
        by_spark_2 = notes.get(b"org.apache.spark.version", b"").startswith(b"2.")
        if by_spark_2 or any(key in notes for key in _LEGACY_CALENDAR_KEYS):
            raise CannotServe(f"{file.name} has dates in Spark's legacy calendar")


def _footer(filesystem: fs.FileSystem, file: InputFile) -> pq.FileMetaData:
    try:
        with filesystem.open_input_file(file.path) as raw:
            return pq.read_metadata(raw)
    except (OSError, pa.ArrowException) as error:
        raise CannotServe(f"pyarrow can't read {file.name}: {error}") from None


def read_batches(
    filesystem: fs.FileSystem, split: Split, schema: pa.Schema, places: bool
) -> Iterator[pa.RecordBatch]:
    """The row groups whose middle lies in the split. A column that the file lacks is null."""
    file = split.file
    with reading(file), filesystem.open_input_file(file.path) as raw:
        parquet = pq.ParquetFile(raw, coerce_int96_timestamp_unit="us", pre_buffer=False)
        spellings = {name.lower(): name for name in parquet.schema_arrow.names}
        spellings.update({name: name for name in parquet.schema_arrow.names})
        stored = {
            name: spelling
            for name in schema.names
            if name not in file.partition
            and (spelling := spellings.get(name) or spellings.get(name.lower()))
        }
        for group, row in _row_groups(parquet.metadata, split):
            size = _batch_rows(parquet.metadata.row_group(group))
            for batch in parquet.iter_batches(size, [group], [*stored.values()], use_threads=False):
                columns = {name: batch.column(spelling) for name, spelling in stored.items()}
                if places:
                    columns.update(place_columns(file.name, row + 1, len(batch)))
                yield assemble(schema, len(batch), columns, file.partition)
                row += len(batch)


def _row_groups(footer: pq.FileMetaData, split: Split) -> Iterator[tuple[int, int]]:
    """Each row group of the split, with the number of rows before it."""
    before = 0
    for group in range(footer.num_row_groups):
        rows = footer.row_group(group).num_rows
        # Its place is judged by rows, as some writers record wrong byte offsets.
        if rows and split.start <= split.file.size * (before + rows // 2) // footer.num_rows < (
            split.stop
        ):
            yield group, before
        before += rows


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
