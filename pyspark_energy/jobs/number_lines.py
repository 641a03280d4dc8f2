"""Parse lines of numbers strictly: by pyarrow if they are regular, else one by one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pyspark_energy.jobs.black_scholes.layout import Layout, split_cells
from pyspark_energy.jobs.black_scholes.parsing import Records, parse_regular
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
    places = {str(place): place for place in layout.wanted}
    columns = Layout(layout.separator, layout.width, places, 0, decimal_mark=layout.decimal_mark)
    if regular := parse_regular(records, columns, dict.fromkeys(places, pa.float64())):
        return np.column_stack([np.asarray(column) for column in regular.columns.values()])
    return np.array([_parse(row, line, layout) for row, line in enumerate(records.strings())])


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
