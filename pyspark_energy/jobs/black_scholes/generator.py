"""Seeded options, in the sizes of Loghin et al. (2015), table 1."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from pyspark_energy.jobs.black_scholes import fields
from pyspark_energy.jobs.protocol import Generator
from pyspark_energy.jobs.shares import CHUNK_ROWS, add_size_arguments, parts, records

SIZES = {"S": 12_000_000, "M": 120_000_000, "L": 360_000_000}
_SUFFIXES = {"parquet": ".parquet", "csv": ".csv", "parsec": ".txt"}


def _configure(parser: ArgumentParser) -> None:
    add_size_arguments(parser, "--options", SIZES)
    parser.add_argument(
        "--output-format", choices=_SUFFIXES, default="parquet", help="default: %(default)s"
    )


def _chunk(seed: int, number: int) -> pa.Table:
    """Numbers have as many decimals as PARSEC's format, so every format holds the same options."""
    random = np.random.default_rng([seed, number])
    spot = random.integers(500, 20_000, CHUNK_ROWS, endpoint=True) / 100
    return pa.table(
        {
            fields.ID: number * CHUNK_ROWS + np.arange(CHUNK_ROWS),
            "spot": spot,
            "strike": np.rint(spot * random.uniform(70, 130, CHUNK_ROWS)) / 100,
            "rate": random.integers(100, 1000, CHUNK_ROWS, endpoint=True) / 10_000,
            "volatility": random.integers(5, 65, CHUNK_ROWS, endpoint=True) / 100,
            "years": random.integers(5, 200, CHUNK_ROWS, endpoint=True) / 100,
            fields.IS_CALL: random.random(CHUNK_ROWS) < 0.5,
        }
    )


def _as_parsec(options: pa.Table) -> pa.Table:
    """With reference prices from SciPy, so that they check the kernel and don't echo it."""
    from scipy.special import ndtr

    spot, strike, rate, volatility, years = (options[name].to_numpy() for name in fields.NUMBERS)
    sign = np.where(options[fields.IS_CALL].to_numpy(), 1.0, -1.0)
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + rate * years) / spread + spread / 2
    discounted = strike * np.exp(-rate * years)
    prices = sign * (spot * ndtr(sign * d1) - discounted * ndtr(sign * (d1 - spread)))

    def fixed(numbers: np.ndarray, decimals: int = 2) -> pa.Array:
        return pa.array(numbers).cast(pa.decimal128(24, decimals))

    zero = fixed(np.zeros(len(options)))
    # Arrow would write a price below 1e-6 with an exponent.
    reference = pa.array(map("{:.18f}".format, np.abs(prices).tolist()), pa.string())
    columns = [fixed(spot), fixed(strike), fixed(rate, 4), zero, fixed(volatility), fixed(years)]
    columns += [pa.array(np.where(sign > 0, "C", "P")), zero, reference]
    return pa.table(columns, fields.PARSEC_FIELDS)


def _write_file(
    path: Path, format: str, count: int, tables: Iterable[pa.Table], like: pa.Schema
) -> None:
    if format == "parquet":
        few_values = list(fields.NUMBERS)
        with pq.ParquetWriter(path, like, use_dictionary=few_values) as writer:
            for table in tables:
                writer.write_table(table)
        return
    parsec = format == "parsec"
    style = csv.WriteOptions(
        include_header=False, delimiter=" " if parsec else ",", quoting_style="none"
    )
    with path.open("wb") as file:
        file.write(f"{count if parsec else ','.join(like.names)}\n".encode())
        for table in tables:
            csv.write_csv(_as_parsec(table) if parsec else table, file, style)


def _write(args: Namespace, target: Path) -> str:
    total = args.options or SIZES[args.size]
    chunk = lru_cache(maxsize=1)(partial(_chunk, args.seed))
    schema = chunk(0).schema
    for path, rows in parts(args, total, target, _SUFFIXES[args.output_format]):
        _write_file(path, args.output_format, len(rows), records(rows, chunk), schema)
    return f"{total:,} options"


GENERATOR = Generator(_configure, _write)
