"""Turn lines of text into columns of options: by pyarrow if they are regular, else one by one."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pyspark_energy.jobs.black_scholes import fields
from pyspark_energy.jobs.black_scholes.layout import Layout, split_cells
from pyspark_energy.model.cells import BadCell, parse_numbers

# A line of nothing else is blank: spreadsheets save an empty row as its separators.
_FILLER = b' \t\n,;|"\x1a'
_MAY_START_A_BLANK = np.isin(np.arange(256), list(_FILLER + b"#"))


@dataclass(frozen=True)
class Records:
    """The lines of a block that are neither blank nor comments."""

    text: bytes
    bounds: np.ndarray
    """Where each of the block's lines starts, and where the last ends."""
    lines: np.ndarray
    """Which lines are records, from 0."""

    @classmethod
    def of(cls, text: bytes) -> Records:
        data = np.frombuffer(text, np.uint8)
        bounds = np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1])
        is_record = ~_MAY_START_A_BLANK[data[bounds[:-1]]]
        for line in np.flatnonzero(~is_record).tolist():
            content = text[bounds[line] : bounds[line + 1]]
            is_record[line] = bool(content.strip(_FILLER)) and not content.startswith(b"# ")
        return cls(text, bounds, np.flatnonzero(is_record))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> Records:
        return Records(self.text, self.bounds, self.lines[part])

    def strings(self) -> list[str]:
        spans = zip(self.bounds[self.lines], self.bounds[self.lines + 1] - 1, strict=True)
        return [self.text[start:stop].decode(errors="replace") for start, stop in spans]


@dataclass(frozen=True)
class Parsed:
    columns: dict[str, pa.Array]
    unread: dict[int, str]
    """Why a row could not be read. Its fields are null."""


def parse(records: Records, layout: Layout, id_type: pa.DataType) -> Parsed:
    """One row for each record. There must be at least one."""
    special = {fields.ID: id_type, fields.IS_CALL: pa.string(), fields.TYPE: pa.string()}
    types = {name: special.get(name, pa.float64()) for name in layout.places}
    return parse_regular(records, layout, types) or _parse_each(records, layout, types)


def parse_regular(records: Records, layout: Layout, types: dict[str, Any]) -> Parsed | None:
    """All records at once, or None if pyarrow can't read each as one row of these types."""
    names = [f"_{place}" for place in range(layout.width)]
    for name, place in layout.places.items():
        names[place] = name
    text = pa.py_buffer(records.text)[int(records.bounds[records.lines[0]]) :]
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=layout.decimal_mark,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(records):
        return None
    columns = {name: table[name].combine_chunks() for name in types}
    if types.get(fields.ID) == pa.string():
        ids = pc.utf8_trim_whitespace(columns[fields.ID])
        columns[fields.ID] = pc.if_else(pc.equal(ids, ""), None, ids)
    return Parsed(columns, {})


def _parse_each(records: Records, layout: Layout, types: dict[str, Any]) -> Parsed:
    rows, unread = [], {}
    for index, line in enumerate(records.strings()):
        cells = split_cells(line, layout.separator)
        row: dict[str, Any] = {}
        try:
            _fill(row, cells, layout, types)
        except ValueError as problem:
            row, unread[index] = {fields.ID: row.get(fields.ID)}, str(problem)
        rows.append(row)
    batch = pa.RecordBatch.from_pylist(rows, pa.schema(types))
    return Parsed(dict(zip(types, batch.columns, strict=True)), unread)


def _fill(row: dict[str, Any], cells: list[str], layout: Layout, types: dict[str, Any]) -> None:
    if len(cells) <= max(layout.places.values()) or any(cells[layout.width :]):
        raise ValueError(f"expected {layout.width} fields but found {len(cells)}")
    for name, place in layout.places.items():
        cell = cells[place]
        if not cell:
            raise ValueError(f"{name} is missing")
        if types[name] == pa.string():
            row[name] = cell
        elif name == fields.ID:
            row[name] = _whole_id(cell)
        else:
            row[name] = _number(name, cell, layout)


def _whole_id(cell: str) -> int:
    whole = re.fullmatch(r"(-?[0-9]{1,19})(\.0)?", cell)
    if whole and abs(int(whole[1])) < 2**63:
        return int(whole[1])
    raise ValueError(f"{fields.ID} is {cell[:40]!r}, but the first ones are whole numbers")


def _number(name: str, cell: str, layout: Layout) -> float:
    if layout.decimal_mark == "." and "_" not in cell:
        with suppress(ValueError):
            return float(cell)
    with suppress(BadCell):
        example = f"0{layout.decimal_mark}5"
        (number,) = parse_numbers([cell.strip("$€£¥ ")], [example], "", layout.separator)
        if number is not None:
            return number
    raise ValueError(f"{name} is {cell[:40]!r}, which is not a number")
