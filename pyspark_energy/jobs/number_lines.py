"""Parse lines of numbers strictly: by pyarrow if they are regular, else one by one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pyspark_energy.jobs.black_scholes.layout import split_cells
from pyspark_energy.jobs.black_scholes.parsing import Records
from pyspark_energy.lazy.resident_chunk import BadRow
from pyspark_energy.model.cells import BadCell, parse_numbers


@dataclass(frozen=True)
class NumberLayout:
    separator: str
    """A space stands for any run of white space."""
    width: int
    wanted: Sequence[int]
    """The places of the cells to read."""
    decimal_mark: str = "."
    spreadsheet: bool = False
    """Whether a number may have thousands separators, a percent sign and the like."""


def parse_numbers_of(records: Records, layout: NumberLayout) -> np.ndarray:
    """A row of doubles for each record. Raises `BadRow`, which counts records."""
    if not len(records):
        return np.empty((0, len(layout.wanted)))
    regular = _parse_regular(records, layout)
    if regular is not None:
        return regular
    return np.array([_parse(row, line, layout) for row, line in enumerate(records.strings())])


def _parse_regular(records: Records, layout: NumberLayout) -> np.ndarray | None:
    names = [str(place) for place in range(layout.width)]
    wanted = [names[place] for place in layout.wanted]
    text = pa.py_buffer(records.text)[int(records.bounds[records.lines[0]]) :]
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.float64()),
                include_columns=wanted,
                null_values=[],
                decimal_point=layout.decimal_mark,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(records):
        return None
    return np.column_stack([column.to_numpy() for column in table.columns])


def _parse(row: int, line: str, layout: NumberLayout) -> list[float]:
    cells = split_cells(line, layout.separator)
    if len(cells) < layout.width or any(cells[layout.width :]):
        raise BadRow(row, f"expected {layout.width} fields but found {len(cells)}.")
    return [_number(row, place, cells[place], layout) for place in layout.wanted]


def _number(row: int, place: int, cell: str, layout: NumberLayout) -> float:
    if layout.decimal_mark == "." and "_" not in cell:
        with suppress(ValueError):
            return float(cell.replace("D", "e").replace("d", "e"))  # Fortran writes 1.5D+02.
    if layout.spreadsheet:
        with suppress(BadCell):
            (number,) = parse_numbers([cell], [f"0{layout.decimal_mark}5"], "", layout.separator)
            if number is not None:
                return number
    problem = f"{cell[:40]!r}, which is not a number" if cell else "empty"
    raise BadRow(row, f"field {place + 1} is {problem}.")
