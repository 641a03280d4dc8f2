"""Which hosts hold each block, in arrays that stay quick at millions of blocks."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from pyspark_energy.model.errors import EnergyError
from pyspark_energy.model.table import read_table
from pyspark_energy.model.text_files import encoding_of
from pyspark_energy.racks.plan.hosts import Names
from pyspark_energy.racks.words import printable

FORMAT = 1

Counts = NDArray[Any]

_COLUMNS = {
    "bytes": pa.int64(),
    "hosts": pa.string(),
    "replication": pa.int64(),
    "units_needed": pa.int64(),
    "path": pa.large_string(),
}
_HEAD = f"# pyspark-energy blocks format {FORMAT}\n{','.join(_COLUMNS)}\n".encode()
_VERSION = re.compile(r"pyspark-energy blocks format (\d+)")
_RANGES = {"bytes": (0, 2**40), "replication": (0, 32767), "units_needed": (1, 255)}


@dataclass(frozen=True)
class BlockMap:
    """An erasure-coded group is one block. Its units stand for replicas."""

    hosts: list[str]
    sizes: Counts
    """Bytes in one replica of each block."""
    replication: Counts
    """0 for an erasure-coded group."""
    units_needed: Counts
    """How many replicas it takes to read the block: 1, unless it is erasure-coded."""
    paths: pa.ChunkedArray
    replica_block: Counts
    """Ascending."""
    replica_host: Counts

    def __len__(self) -> int:
        return len(self.sizes)

    def path(self, block: int) -> str:
        return printable(self.paths[int(block)].as_py() or "") or f"block {block + 1}"

    def named_by(self, names: Names) -> BlockMap:
        """The same blocks, under the cluster file's names."""
        hosts, places = np.unique(names.require(self.hosts, "the blocks"), return_inverse=True)
        return replace(self, hosts=hosts.tolist(), replica_host=places[self.replica_host])

    @cached_property
    def replicas(self) -> Counts:
        return np.bincount(self.replica_block, minlength=len(self))

    @property
    def erasure_coded(self) -> NDArray[np.bool_]:
        return self.replication == 0

    @property
    def missing(self) -> NDArray[np.bool_]:
        return self.replicas < self.units_needed

    def replicas_on(self, hosts: Collection[str]) -> Counts:
        wanted = set(hosts)
        is_wanted = np.array([host in wanted for host in self.hosts], dtype=bool)
        return np.bincount(self.replica_block[is_wanted[self.replica_host]], minlength=len(self))

    def needed(self, min_replicas: int) -> Counts:
        """The replicas that must stay awake."""
        return np.maximum(self.units_needed, np.minimum(min_replicas, self.replication))

    def copies_without(self, hosts: Collection[str], min_replicas: int) -> Counts:
        """How often each block must be copied before the hosts can sleep."""
        needed = np.minimum(self.needed(min_replicas), self.replicas)
        return np.maximum(needed - (self.replicas - self.replicas_on(hosts)), 0)


def _from_table(table: pa.Table) -> BlockMap:
    lists = pc.utf8_split_whitespace(table["hosts"].cast(pa.large_string()).combine_chunks())
    names = pc.list_flatten(lists)
    present = pc.not_equal(names, "")
    coded = names.filter(present).dictionary_encode()
    return BlockMap(
        hosts=coded.dictionary.to_pylist(),
        sizes=table["bytes"].to_numpy(),
        replication=table["replication"].to_numpy(),
        units_needed=table["units_needed"].to_numpy(),
        paths=table["path"],
        replica_block=pc.list_parent_indices(lists).filter(present).to_numpy().astype(np.int64),
        replica_host=coded.indices.to_numpy().astype(np.int64),
    )


def _as_written(path: Path) -> pa.Table | None:
    """The quick way, for a listing that nobody has edited."""
    try:
        table = csv.read_csv(
            path,
            read_options=csv.ReadOptions(skip_rows=1),
            parse_options=csv.ParseOptions(newlines_in_values=True),
            convert_options=csv.ConvertOptions(column_types=_COLUMNS, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    for name, (least, most) in _RANGES.items():
        values = table[name].to_numpy()
        if not ((values >= least) & (values <= most)).all():
            return None
    return None if pc.any(pc.match_substring_regex(table["hosts"], "[,;|]")).as_py() else table


def _as_people_save_it(path: Path) -> pa.Table:
    table = read_table(path, ["bytes", "hosts"], optional=["replication", "units_needed", "path"])
    hosts = [re.sub("[,;|]", " ", cell) for cell in table.texts("hosts")]
    columns: dict[str, list] = {
        "hosts": hosts,
        "replication": [max(len(cell.split()), 1) for cell in hosts],
        "units_needed": [1] * len(table),
        "path": table.texts("path") if "path" in table else [""] * len(table),
    }
    for name, (least, most) in _RANGES.items():
        if name in table:
            values = table.numbers(name)
            for row, value in enumerate(values):
                if value % 1 or not least <= value <= most:
                    raise table.error(row, f"{name} must be a whole number from {least} to {most}")
            columns[name] = [int(value) for value in values]
    return pa.table({name: pa.array(columns[name], kind) for name, kind in _COLUMNS.items()})


def read_blocks(path: str | os.PathLike[str]) -> BlockMap:
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except OSError as error:
        raise EnergyError(f"cannot read {path}: {error.strerror}; check the path") from None
    version = _VERSION.search(head.decode(encoding_of(head), errors="replace"))
    if version and int(version[1]) > FORMAT:
        raise EnergyError(
            f"{path} has format {version[1]}, and this release reads up to {FORMAT}: "
            "upgrade pyspark-energy"
        )
    table = _as_written(path) if head.startswith(_HEAD) else None
    return _from_table(_as_people_save_it(path) if table is None else table)
